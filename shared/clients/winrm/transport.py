"""The transport over WinRM. A script is launched apart from the connection, and leaves its outcome on the node."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from shared.clients import Clients
from shared.clients.transport import Command
from shared.clients.vault import VaultOutage
from shared.clients.winrm.link import Link, NodeError
from shared.clients.winrm.shell import Dropped, Forbidden, WinRmFailure
from shared.facts.node import Target
from shared.loop.answers import Done, Pending, Refused, Unknown
from shared.model import Model
from shared.scripts.nonce import new_nonce
from shared.scripts.protocol import ErrorOrigin
from shared.scripts.winrm import runner_script

_LAUNCHES = "records/launches/"
"""Each call is marked here before it is sent, in case it reaches its node and the node then goes offline."""


class _Launch(Model):
    state: Literal["absent", "running", "ended", "died"]
    output: str = ""
    error: str = ""
    origin: ErrorOrigin | None = None


class WinRmTransport:
    page_size = 4 * 2**20

    def __init__(self, clients: Clients) -> None:
        self._clients, self._settings = clients, clients.settings

    @classmethod
    def of(cls, clients: Clients) -> "WinRmTransport":
        return cls(clients)

    def start(self, target: Target, command: Command) -> Pending | Unknown | Refused:
        order = json.dumps({"request": command.request, "seconds": self._settings.script_timeout_seconds})
        link, was_sent = Link(self._clients, target), self._may_be_sent(command.nonce)
        self._clients.store.put(_LAUNCHES + command.nonce, b"{}")
        try:
            link.ask(
                "Start-LaunchedScript",
                is_guarded=True,
                Nonce=command.nonce,
                Files={
                    "runner.ps1": runner_script(),
                    "script.ps1": command.script,
                    "order.json": order,
                },
                EncodedSecrets=command.secrets,
                NotesCallers=target.spec.remoting.sources is not None,
            )
        except Dropped as failure:
            return Unknown(str(failure))
        except WinRmFailure as failure:
            if was_sent and not isinstance(failure, NodeError):
                # The script itself may have taken the address or changed the password. Polls will tell.
                return Pending()
            self._clients.store.delete(_LAUNCHES + command.nonce)
            return _refusal(failure)
        return Pending()

    def poll(self, target: Target, nonce: str) -> Pending | Done | Unknown | Refused:
        link = Link(self._clients, target)
        try:
            launch = _Launch.model_validate(link.ask("Get-LaunchState", is_guarded=True, Nonce=nonce))
        except Dropped as failure:
            return Unknown(str(failure))
        except WinRmFailure as failure:
            return _refusal(failure, was_sent=self._may_be_sent(nonce))
        match launch.state:
            case "absent" if self._may_be_sent(nonce):
                # It could still start. The loop next reads the change's outcome, which stops it from starting late.
                return Done("", "the connection was lost as it was being started")
            case "absent":
                return Unknown("the node does not show the script", absent=True)
            case "running":
                return Pending()
            case "ended":
                return Done(launch.output, launch.error, launch.origin)
            case "died":
                return Done("", "it was cut short by a restart or by its time limit, or PowerShell could not start it")

    def discard(self, target: Target, nonce: str) -> None:
        self._clients.store.delete(_LAUNCHES + nonce)
        # If this removal fails, a later call removes the files along with its own.
        oldest = new_nonce(datetime.now(UTC) - timedelta(seconds=self._settings.call_deadline_seconds, days=1), "")
        with suppress(WinRmFailure, VaultOutage):
            Link(self._clients, target).ask("Remove-Launch", is_guarded=True, Nonce=nonce, AbandonedBefore=oldest)

    def _may_be_sent(self, nonce: str) -> bool:
        return self._clients.store.get(_LAUNCHES + nonce) is not None


def _refusal(failure: WinRmFailure, was_sent: bool = False) -> Refused:
    return Refused(str(failure), lasting=isinstance(failure, Forbidden), was_sent=was_sent)
