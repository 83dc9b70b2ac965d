"""Running one command at one address over WinRS, and the ways in which that can fail."""

import base64
import logging
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import chain
from ssl import SSLCertVerificationError
from typing import Any
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, ParseError

import requests
import spnego
from pypsrp.exceptions import AuthenticationError, WinRMError, WinRMTransportError, WSManFaultError
from pypsrp.shell import CommandState, Process, WinRS
from pypsrp.wsman import WSMan
from spnego.exceptions import SpnegoError
from urllib3.exceptions import NewConnectionError, ProtocolError

from shared.scripts.winrm import BOOTSTRAP
from shared.settings import Settings

# pypsrp's debug log holds every message before encryption, and we report its errors ourselves.
logging.getLogger("pypsrp").setLevel(logging.CRITICAL)

_CONNECT_SECONDS = 10
_READ_SECONDS = 30
_ANSWER_SECONDS = 5 * 60
_SHELL_IDLE_SECONDS = 120
_ACCESS_DENIED = 5
_NETBIOS_NAME = 1
# If an answer is not from WinRM, pypsrp raises whichever error its parsing runs into.
_ERRORS = (requests.RequestException, WinRMError, SpnegoError, ParseError, LookupError, ValueError, struct.error)

_ARGUMENTS = [
    "-NoProfile",
    "-NonInteractive",
    "-EncodedCommand",
    base64.b64encode(BOOTSTRAP.encode("utf-16-le")).decode(),
]


class WinRmFailure(Exception):
    """WinRM failed. The message is written for an operator."""


class Unreachable(WinRmFailure):
    """Nothing was sent. Waiting can help."""


class LogonUnanswered(Unreachable):
    """No command was sent, but the logon may have been."""


class Dropped(WinRmFailure):
    """The command may or may not have run."""


class Forbidden(WinRmFailure):
    """Someone must fix the cause, so a retry will not help."""


class Denied(Forbidden):
    """The node denied access, and a retry could lock the account."""


class LogonRefused(Denied):
    """Windows may have counted a failed logon. It does not tell a wrong password from missing rights."""


@dataclass(frozen=True)
class Account:
    username: str
    password: str = field(repr=False)


class _SingleTry(WSMan):
    def invoke(self, *arguments: Any, retries_on_read_timeout: int = 0, **named: Any) -> Element:
        """pypsrp would log on five more times, over minutes, at an address that the node has left."""
        return super().invoke(*arguments, **named)


class Endpoint:
    def __init__(self, settings: Settings, address: str, account: Account, *, https: bool, hint: str = "") -> None:
        """`hint` names a likely cause, should the node not answer."""
        scheme, port = ("https", 5986) if https else ("http", 5985)
        self.label = f"WinRM at {address}:{port}"
        self._url = settings.winrm_url_template.format(scheme=scheme, address=address, port=port)
        self._verify = str(settings.winrm_ca_bundle) if settings.winrm_ca_bundle else True
        self._account, self._https, self._hint = account, https, hint

    def computer_name(self) -> str:
        """What the machine calls itself in its NTLM challenge. Asking for one is not an attempt to log on."""
        opening = spnego.client(self._account.username, self._account.password, protocol="ntlm").step() or b""
        headers = {"Authorization": f"Negotiate {base64.b64encode(opening).decode()}"}
        with self._explained(self._why_not_open), self._confined(requests.Session()) as session:
            response = session.post(self._url, headers=headers, timeout=(_CONNECT_SECONDS, _READ_SECONDS))
            if response.status_code != HTTPStatus.UNAUTHORIZED:
                raise WinRMTransportError("http", response.status_code, "")
            return _name_in(base64.b64decode(response.headers["WWW-Authenticate"].split()[1]))

    def run(
        self, script: str, request: str, attachment: Iterable[bytes] | None, logged_on: Callable[[], None]
    ) -> tuple[str, str]:
        """Runs a script from `assemble`, and returns its output and errors. The attachment is its `$Attached`."""
        lines = chain([base64.b64encode(script.encode()), request.encode()], map(base64.b64encode, attachment or ()))
        with self._client() as client:
            shell = WinRS(client, idle_time_out=_SHELL_IDLE_SECONDS)
            with self._explained(self._why_not_open):
                if attachment:
                    client.update_max_payload_size()
                shell.open()
            logged_on()
            with self._explained(self._why_lost):
                process = Process(shell, "powershell.exe", _ARGUMENTS)
                process.begin_invoke()
                _send(process, lines, client.max_payload_size)
                deadline = time.monotonic() + _ANSWER_SECONDS
                while process.state != CommandState.DONE and time.monotonic() < deadline:
                    process.poll_invoke()
            with suppress(*_ERRORS):
                shell.close()
        if process.state != CommandState.DONE:
            raise Dropped(f"{self.label} took a command and did not finish it")
        return process.stdout.decode(errors="replace"), process.stderr.decode(errors="replace")

    def _client(self) -> WSMan:
        url = urlsplit(self._url)
        is_tls = url.scheme == "https"
        client = _SingleTry(
            url.hostname or "",
            port=url.port or (443 if is_tls else 80),
            path=url.path.lstrip("/"),
            ssl=is_tls,
            username=self._account.username,
            password=self._account.password,
            auth="ntlm",  # It is sent as Negotiate. Kerberos cannot be used with a bare address.
            encryption="auto" if self._https else "always",  # A gateway's own TLS does not reach the node.
            connection_timeout=_CONNECT_SECONDS,
            read_timeout=_READ_SECONDS,
        )
        client.transport.session = self._confined(client.transport._build_session())
        return client

    def _confined(self, session: requests.Session) -> requests.Session:
        """Neither a proxy from the environment nor a redirect may take us anywhere but the address."""
        session.trust_env, session.proxies, session.max_redirects, session.verify = False, {}, 0, self._verify
        return session

    @contextmanager
    def _explained(self, explain: Callable[[Exception], WinRmFailure]) -> Iterator[None]:
        try:
            yield
        except _ERRORS as error:
            if isinstance(error, AuthenticationError):
                raise LogonRefused(self._denial()) from None
            is_denial = isinstance(error, WSManFaultError) and error.code == _ACCESS_DENIED
            raise Denied(self._denial()) if is_denial else explain(error) from None

    def _denial(self) -> str:
        return (
            f"{self.label} denied access to {self._account.username}, and is not asked again in case the account "
            "locks: check the password, that the account is an enabled administrator, and that "
            "LocalAccountTokenFilterPolicy is 1"
        )

    def _why_not_open(self, error: Exception) -> WinRmFailure:
        causes = list(_causes(error))
        # A gateway gives these two statuses for what we would otherwise see ourselves.
        status = error.code if isinstance(error, WinRMTransportError) else None
        if status == HTTPStatus.BAD_GATEWAY or any(isinstance(cause, ConnectionRefusedError) for cause in causes):
            advice = "check that the WinRM service is running and has a listener on that port"
            return Unreachable(f"{self.label} refused the connection: {advice}")
        if untrusted := next((cause for cause in causes if isinstance(cause, SSLCertVerificationError)), None):
            advice = "it must name the address, and come from an authority in RACKREADY_WINRM_CA_BUNDLE"
            return Forbidden(
                f"{self.label} has a certificate that cannot be trusted ({untrusted.verify_message}): {advice}"
            )
        was_cut_off = any(isinstance(cause, requests.ReadTimeout | ProtocolError) for cause in causes)
        kind = LogonUnanswered if was_cut_off else Unreachable
        has_no_route = any(isinstance(cause, NewConnectionError) for cause in causes)
        if status == HTTPStatus.GATEWAY_TIMEOUT or has_no_route or isinstance(error, requests.Timeout):
            advice = "check that the node is on and has that address (see --node-address), the route, and firewalls"
            return kind(f"{self.label} timed out: {advice}{self._hint}")
        advice = "check that WinRM is what listens there, and that it allows Negotiate and remote shells"
        return kind(f"{self.label} did not open a shell ({_in_brief(error)}): {advice}")

    def _why_lost(self, error: Exception) -> WinRmFailure:
        return Dropped(f"the connection to {self.label} was lost ({_in_brief(error)})")


def _send(process: Process, lines: Iterable[bytes], limit: int) -> None:
    waiting = bytearray()
    for line in lines:
        waiting += line + b"\r\n"
        while len(waiting) > limit:
            process.send(bytes(waiting[:limit]), end=False)
            del waiting[:limit]
    process.send(bytes(waiting), end=True)


def _name_in(challenge: bytes) -> str:
    """Reads the computer's name from an NTLM CHALLENGE_MESSAGE, as [MS-NLMP] 2.2.1.2 lays it out."""
    (place,) = struct.unpack_from("<I", challenge, 44)
    while True:
        kind, length = struct.unpack_from("<HH", challenge, place)
        place += 4 + length
        if kind == _NETBIOS_NAME:
            return challenge[place - length : place].decode("utf-16-le").upper()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _in_brief(error: Exception) -> str:
    if isinstance(error, WSManFaultError):
        return " ".join(str(error.reason).split())[:300]
    return f"HTTP {error.code}" if isinstance(error, WinRMTransportError) else type(error).__name__
