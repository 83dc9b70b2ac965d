"""One loopback port that stands for every lab address. The address is in the URL's path, so none is ever dialled."""

import base64
import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, cast

from pypsrp.encryption import WinRMEncryption
from pypsrp.exceptions import WinRMError
from spnego.exceptions import SpnegoError

from sandbox.azure.listener import LoopbackServer
from sandbox.azure.tls import LOOPBACK, Certificate
from sandbox.winrm.logon import Logon
from sandbox.winrm.node import Node
from sandbox.winrm.shells import Drop, Shells

_PATH = re.compile(r"/([\d.]+)/(598[56])/wsman")
_TLS_HANDSHAKE = b"\x16"
_NTLM_OPENING = b"NTLMSSP\x00\x01"
_BOUNDARY = "Encrypted Boundary"
_ENCRYPTED = f'multipart/encrypted;protocol="{WinRMEncryption.SPNEGO}";boundary="{_BOUNDARY}"'
_PLAIN = "application/soap+xml;charset=UTF-8"


class Gateway(LoopbackServer):
    def __init__(self, certificate: Certificate) -> None:
        super().__init__(_Connection)
        self.url_template = f"{{scheme}}://{LOOPBACK}:{self.port}/{{address}}/{{port}}/wsman"
        self.nodes: dict[str, Node] = {}
        self.addresses: list[str] = []
        """The one that each connection so far has asked for."""
        self._holders: dict[str, Node] = {}
        self._tls = certificate.server_context()

    def stop(self) -> None:
        super().stop()
        for node in self.nodes.values():
            node.close()

    def holder_of(self, address: str) -> tuple[Node, int] | None:
        """With the boot that it is in."""
        self.addresses.append(address)
        for node in filter(None, (self._holders.get(address), *self.nodes.values())):
            if (boot := node.boot_at(address)) is not None:
                self._holders[address] = node
                return node, boot
        return None

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(ConnectionError, ssl.SSLError, Drop):
            if request.recv(1, socket.MSG_PEEK) != _TLS_HANDSHAKE:
                super().finish_request(request, client_address)
                return
            with self._tls.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, client_address)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _holder: tuple[Node, int] | None = None
    _logon: Logon | None = None
    _shells: Shells | None = None

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not (path := _PATH.fullmatch(self.path)):
            return self._reply(HTTPStatus.NOT_FOUND)
        self._address, self._is_tls = path[1], isinstance(self.connection, ssl.SSLSocket)
        if self._holder is None:
            if (holder := cast(Gateway, self.server).holder_of(self._address)) is None:
                return self._reply(HTTPStatus.GATEWAY_TIMEOUT)
            if self._is_tls != (path[2] == "5986") or not holder[0].listens(https=self._is_tls):
                return self._reply(HTTPStatus.BAD_GATEWAY)
            self._holder = holder
        self._require_contact()
        try:
            return self._serve(self._holder[0], body)
        except (SpnegoError, WinRMError, ValueError, IndexError):
            return self._reply(HTTPStatus.BAD_REQUEST)

    def _serve(self, node: Node, body: bytes) -> None:
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Negotiate":
            self._shells, token = None, base64.b64decode(encoded)
            if token.startswith(_NTLM_OPENING):
                self._logon = Logon(node.machine, token)
                return self._ask_for_logon(f"Negotiate {base64.b64encode(self._logon.challenge).decode()}")
            if self._logon and self._logon.finish(token):
                self._shells = Shells(node, is_elevated=self._logon.is_elevated)
        if not (self._logon and self._shells):
            self._logon = None
            return self._ask_for_logon("Negotiate")
        if not body:
            return self._reply(HTTPStatus.OK)
        if self.headers.get("Content-Type") == _ENCRYPTED:
            encryption = WinRMEncryption(self._logon.context, WinRMEncryption.SPNEGO)
            status, envelope = self._shells.answer(encryption.unwrap_message(body, _BOUNDARY))
            return self._reply(status, {"Content-Type": _ENCRYPTED}, encryption.wrap_message(envelope)[1])
        if not self._is_tls:
            return self._reply(HTTPStatus.INTERNAL_SERVER_ERROR)  # AllowUnencrypted is off.
        status, envelope = self._shells.answer(body)
        return self._reply(status, {"Content-Type": _PLAIN}, envelope)

    def _ask_for_logon(self, challenge: str) -> None:
        self._reply(HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": challenge})

    def _require_contact(self) -> None:
        if self._holder:
            node, boot = self._holder
            if node.boot_at(self._address) != boot or not node.listens(https=self._is_tls):
                raise Drop

    def _reply(self, status: int, headers: Mapping[str, str] | None = None, body: bytes = b"") -> None:
        self._require_contact()
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
