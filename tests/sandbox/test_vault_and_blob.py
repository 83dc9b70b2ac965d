import io
import random
from datetime import timedelta

import pytest
import requests
from azure.core.exceptions import HttpResponseError
from azure.storage.blob import BlobServiceClient

from sandbox.environment import Sandbox
from sandbox.lab import GET_SECRET
from shared.clients import Clients
from shared.clients.store import Conflict
from shared.clients.vault import SecretUnavailable, VaultOutage
from shared.spec.model import SecretReference
from tests.support.azure import simulated_azure

PASSWORD = SecretReference(vault="kv-lab", name="local-admin")


def clients(sandbox):
    return Clients(sandbox.settings, sandbox.credential)


def blob_service(sandbox):
    settings = sandbox.settings
    return BlobServiceClient(
        settings.blob_endpoint, sandbox.credential, connection_verify=str(settings.ca_bundle), retry_total=0
    )


def test_the_vault_holds_the_same_strong_password_in_every_run():
    passwords = set()
    for _ in range(2):
        with simulated_azure() as azure:
            passwords.add(clients(azure.sandbox).vault.read(PASSWORD))
    (password,) = passwords
    assert len(password) >= 14
    assert all(any(map(kind, password)) for kind in (str.isupper, str.islower, str.isdigit, "-".__eq__))


def test_the_lab_sets_and_removes_secrets():
    with simulated_azure(secrets={"kv-lab/local-admin": None, "KV-Other/Extra": "é '\"^"}) as azure:
        vault = clients(azure.sandbox).vault
        assert vault.read(SecretReference(vault="kv-other", name="extra")) == "é '\"^"
        with pytest.raises(SecretUnavailable, match="does not exist"):
            vault.read(PASSWORD)


def test_the_vault_can_be_down_or_closed_to_the_caller():
    with simulated_azure() as azure:
        vault = clients(azure.sandbox).vault
        azure.sandbox.outage("vault", requests=1)
        with pytest.raises(VaultOutage):
            vault.read(PASSWORD)
        assert vault.read(PASSWORD) == azure.sandbox.secrets["kv-lab/local-admin"]
        azure.sandbox.deny(GET_SECRET)
        with pytest.raises(SecretUnavailable, match="denied"):
            vault.read(PASSWORD)


def test_a_delegated_link_opens_its_blob_and_nothing_else_does():
    with Sandbox([]) as sandbox:
        store, verify = clients(sandbox).store, str(sandbox.settings.ca_bundle)
        store.put("packages/a", b"content")
        store.put("packages/b", b"other")
        link = store.link("packages/a", timedelta(hours=1))
        assert requests.get(link, verify=verify).content == b"content"
        for wrong in (link.partition("?")[0], link.replace("/a?", "/b?")):
            assert requests.get(wrong, verify=verify).status_code == 403


def test_sandboxes_share_neither_blobs_nor_outages():
    with Sandbox([]) as one, Sandbox([]) as other:
        clients(one).store.put("records/a", b"{}")
        one.outage("blob", requests=2)
        assert clients(other).store.get("records/a") is None
        for _ in range(2):
            with pytest.raises(HttpResponseError, match="ServerBusy"):
                list(blob_service(one).list_containers())
        assert [container.name for container in blob_service(one).list_containers()] == [
            "packages",
            "records",
            "reports",
        ]


def test_the_lab_state_has_each_blob_as_soon_as_it_is_stored_and_gives_it_to_the_next_sandbox(tmp_path):
    in_blocks = random.Random(1).randbytes(9 * 2**20)
    with Sandbox([], state=tmp_path) as sandbox:
        store = clients(sandbox).store
        store.put("records/runs/kept", b"first")
        store.replace("records/runs/kept", b"second", store.get("records/runs/kept").etag)
        with pytest.raises(Conflict):
            store.create("records/runs/kept", b"refused")
        store.put("records/leases/ended", b"{}")
        store.delete("records/leases/ended")
        store.upload("packages/a/Café 100%.zip", io.BytesIO(in_blocks), len(in_blocks))
        assert (tmp_path / "record_store/records/runs/kept").read_bytes() == b"second"

    with Sandbox([], state=tmp_path) as sandbox:
        store = clients(sandbox).store
        assert {entry.key: store.get(entry.key).data for entry in store.list("records/")} == {
            "records/runs/kept": b"second"
        }
        assert store.get("packages/a/Café 100%.zip").data == in_blocks


def test_a_netrc_file_does_not_take_the_place_of_the_token(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login anonymous password guest\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with simulated_azure(secrets={"kv-lab/local-admin": "Quayside-7"}) as azure:
        assert clients(azure.sandbox).vault.read(PASSWORD) == "Quayside-7"
