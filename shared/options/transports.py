"""The transports, and all that the rest of the app may ask about one. Nothing else compares their names."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

# Whoever reads only a master file must not wait for the settings' library.
if TYPE_CHECKING:
    from shared.settings import Settings


class TransportName(StrEnum):
    ARC = "arc"
    WINRM = "winrm"

    @property
    def traits(self) -> "Traits":
        return _TRANSPORTS[self]


@dataclass(frozen=True, kw_only=True)
class Traits:
    client: str
    """Its `Transport` class. By name, so that pure code and a cold start import no SDK."""
    poll_seconds: Callable[["Settings"], float]
    uses_arm: bool
    """Its calls count against ARM's allowance, so its nodes are paced with those of other runs."""
    dials_nodes: bool
    """The app connects to the nodes' own addresses, which must be in the allowed ranges."""
    logs_on_to_winrm: bool
    """WinRM must stay open to the run's account. A package's copy shares that logon, and need not wait for it."""


_TRANSPORTS = {
    TransportName.ARC: Traits(
        client="shared.clients.arc.transport:ArcTransport",
        poll_seconds=lambda settings: settings.poll_seconds,
        uses_arm=True,
        dials_nodes=False,
        logs_on_to_winrm=False,
    ),
    TransportName.WINRM: Traits(
        client="shared.clients.winrm.transport:WinRmTransport",
        poll_seconds=lambda settings: settings.winrm_poll_seconds,
        uses_arm=False,
        dials_nodes=True,
        logs_on_to_winrm=True,
    ),
}
