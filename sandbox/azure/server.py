"""A JSON service over HTTPS on a free loopback port."""

import contextlib
import json
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from sandbox.azure.listener import LoopbackServer
from sandbox.azure.tls import LOOPBACK, Certificate


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    authorization: str
    content_type: str
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int
    body: Any = None
    headers: Mapping[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """An error in the shape that Resource Manager and Key Vault share."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None, **more: Any
    ) -> None:
        super().__init__(message)
        self.response = Response(status, {"error": {"code": code, "message": message, **more}}, headers or {})


def unavailable(status: int = 503) -> Refusal:
    return Refusal(status, "ServiceUnavailable", "The service cannot answer now. Try again later.")


class Service:
    def __init__(self, certificate: Certificate) -> None:
        self._outage: list[int] = []
        self._server = _Server(self, certificate)
        self.url = f"https://{LOOPBACK}:{self._server.port}"

    def start(self) -> None:
        self._server.start()

    def stop(self) -> None:
        self._server.stop()
        for connection in list(self._server.connections):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # Beneath TLS, whose state its thread is using.

    def fail_next(self, requests: int, status: int) -> None:
        self._outage = [status] * requests

    def respond(self, request: Request) -> Response:
        try:
            with contextlib.suppress(IndexError):
                raise unavailable(self._outage.pop())
            return self.answer(request)
        except Refusal as refusal:
            return refusal.response

    def answer(self, request: Request) -> Response:
        raise NotImplementedError


class _Server(LoopbackServer):
    def __init__(self, service: Service, certificate: Certificate) -> None:
        self.service = service
        self.connections: set[socket.socket] = set()
        self._tls = certificate.server_context()
        super().__init__(_Handler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        return self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        try:
            with contextlib.suppress(ConnectionError, ssl.SSLError):  # A client may hang up at any moment.
                super().finish_request(request, client_address)
        finally:
            self.connections.discard(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self) -> None:
        url = urlsplit(self.path)
        request = Request(
            self.command,
            unquote(url.path),
            dict(parse_qsl(url.query)),
            self.headers.get("Authorization", ""),
            self.headers.get_content_type(),
            self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        response = cast(_Server, self.server).service.respond(request)
        content = b"" if response.body is None else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if content:
            self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_: Any) -> None:
        pass
