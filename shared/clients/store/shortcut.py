"""Plain reads and writes of a blob, for a quarter of the processor time that the SDK takes. A node needs about ninety.

They go over the SDK's own connections, signed as its last good request was. Whatever goes wrong is left to the SDK to
try again, so it alone signs in, retries and words errors.
"""

import time
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import quote, urlsplit

import requests
import urllib3
from azure.core.pipeline import PipelineResponse
from azure.core.pipeline.transport import RequestsTransport

_BORROWED = ("Authorization", "User-Agent", "x-ms-date", "x-ms-version")
# The SDK renews a token five minutes early, and Storage takes a request's date for fifteen.
_BORROWED_FOR_SECONDS = 60


class Shortcut:
    def __init__(self, endpoint: str, transport: RequestsTransport) -> None:
        self._endpoint, self._transport = endpoint.rstrip("/"), transport
        self._headers, self._open_until = dict[str, str](), -float("inf")

    def borrow_from(self, exchange: PipelineResponse[Any, Any]) -> None:
        if exchange.http_response.status_code < HTTPStatus.MULTIPLE_CHOICES:
            self._headers = {name: exchange.http_request.headers.get(name, "") for name in _BORROWED}
            self._open_until = time.monotonic() + _BORROWED_FOR_SECONDS

    def get(self, key: str) -> urllib3.BaseHTTPResponse | None:
        return self._send("GET", key, {}, None, HTTPStatus.OK, HTTPStatus.NOT_FOUND)

    def put(self, key: str, data: bytes, headers: dict[str, str]) -> bool:
        usual = {"x-ms-blob-type": "BlockBlob", "x-ms-blob-content-type": "application/json"}
        return self._send("PUT", key, usual | headers, data, HTTPStatus.CREATED) is not None

    def delete(self, key: str, headers: dict[str, str]) -> bool:
        return self._send("DELETE", key, headers, None, HTTPStatus.ACCEPTED, HTTPStatus.NOT_FOUND) is not None

    def _send(
        self, method: str, key: str, headers: dict[str, str], body: bytes | None, *expected: HTTPStatus
    ) -> urllib3.BaseHTTPResponse | None:
        if time.monotonic() < self._open_until:
            path, limits = f"{urlsplit(self._endpoint).path}/{quote(key)}", self._transport.connection_config
            timeout = urllib3.Timeout(connect=limits.timeout, read=limits.read_timeout)
            with suppress(urllib3.exceptions.HTTPError):
                answer = self._pool.urlopen(method, path, body, self._headers | headers, retries=False, timeout=timeout)
                if answer.status in expected:
                    return answer
            self._open_until = -float("inf")  # So an outage costs one more try in all, and not one for each request.
        return None

    @cached_property
    def _pool(self) -> urllib3.HTTPConnectionPool:
        """The pool that `requests` has chosen for the SDK, with the proxy and the CA bundle that are in force."""
        session, request = self._transport.session, requests.Request("GET", self._endpoint).prepare()
        way = session.merge_environment_settings(request.url, {}, None, self._transport.connection_config.verify, None)
        pool = session.get_adapter(request.url).get_connection_with_tls_context(request, way["verify"], way["proxies"])
        return cast(urllib3.HTTPConnectionPool, pool)
