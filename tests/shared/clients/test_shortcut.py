"""The Blob store's reads and writes that go past the SDK."""

import pytest
from azure.core.exceptions import HttpResponseError
from azure.storage.blob import BlobClient

from sandbox.environment import Sandbox
from shared.clients import Clients

KEY = "reports/a b/100% é?#+.html"


@pytest.fixture
def sandbox():
    with Sandbox([]) as sandbox:
        yield sandbox


@pytest.fixture
def store(sandbox):
    store = Clients(sandbox.settings, sandbox.credential).store
    store.put("records/first", b"")
    return store


def test_after_one_request_the_sdk_is_not_needed_and_would_see_the_same(store, monkeypatch):
    with monkeypatch.context() as without_sdk:
        without_sdk.delattr(BlobClient, "download_blob")
        without_sdk.delattr(BlobClient, "upload_blob")
        without_sdk.delattr(BlobClient, "delete_blob")
        store.put(KEY, b"gone")
        store.delete(KEY, store.get(KEY).etag)
        assert store.get(KEY) is None
        store.create(KEY, b"")
        store.replace(KEY, b"one", store.get(KEY).etag)
        store.put(KEY, b"two", "text/html")
        stored = store.get(KEY)

    seen = store._blob(KEY).download_blob()
    assert (stored.data, stored.etag) == (seen.readall(), seen.properties.etag)
    assert (stored.data, seen.properties.content_settings.content_type) == (b"two", "text/html")


def test_it_shares_the_sdks_connections_and_so_its_proxy_and_ca_bundle(store):
    pools = store._shortcut._transport.session.get_adapter("https://").poolmanager.pools
    assert store.get("records/first").data == b""
    assert [pools[key].num_connections for key in pools.keys()] == [1]  # noqa: SIM118


@pytest.mark.parametrize("status", [401, 403, 503])
def test_a_refusal_is_neither_a_missing_blob_nor_a_write(sandbox, store, status):
    for attempt in (store.get, store.delete, lambda key: store.put(key, b"lost")):
        sandbox.outage("blob", requests=9, status=status)
        with pytest.raises(HttpResponseError, match="The server cannot answer now"):
            attempt("records/first")
        sandbox.outage("blob", requests=0)
        assert store.get("records/first").data == b""
