"""One harmless call that shows whether a node can run our scripts. `shared/scripts/probe.ps1` is the other end."""

import base64
import random

from shared.facts.node import Fact, Target
from shared.model import Model
from shared.plan.requests import read_request
from shared.scripts.assembly import assemble, changing_code, readers_of
from shared.scripts.framing import Page, checksum_of
from shared.scripts.protocol import FactQuery, Request, as_parameter
from shared.steps.order import steps_for

# More than a pass that wipes 26 disks takes, and than a password with a package's links.
_REQUEST_FILLER = 4600
_SECRETS_FILLER = 1600


class Shell(Model):
    version: str
    language_mode: str
    compiles: bool
    """Add-Type works."""


class Arrived(Model):
    """The checksums of what the node was given."""

    script: str
    request: str
    secrets: str


class Commands(Model):
    needed: int
    lacking: dict[str, tuple[str, ...]]
    """The parameters that each command lacks, or none if the node lacks the command."""
    syntax_errors: tuple[str, ...] = ()


class Kept(Model):
    things: tuple[str, ...]


SHELL = Fact("Shell", Shell)
ARRIVED = Fact("Arrived", Arrived)
COMMANDS = Fact("Commands", Commands)
KEPT = Fact("Kept", Kept)


class _FilledRequest(Request):
    filler: str


class _NoSecrets(Model):
    filler: str
    password_version: str = "none"


class Probe:
    def __init__(self, nonce: str, target: Target, page_size: int) -> None:
        own = (FactQuery(name=fact.name) for fact in (SHELL, ARRIVED, COMMANDS, KEPT))
        facts = (*read_request(nonce, target, steps_for(target), page_size).facts, *own)
        self.request = _FilledRequest(nonce=nonce, page_size=page_size, facts=facts, filler=_filler(_REQUEST_FILLER))
        self.script = assemble("Invoke-ProbeRequest", readers_of(facts), texts={"ChangingCode": changing_code()})
        self.secrets = as_parameter(_NoSecrets(filler=_filler(_SECRETS_FILLER)))

    @property
    def sent(self) -> Arrived:
        parts = {"script": changing_code(), "request": as_parameter(self.request), "secrets": self.secrets}
        return Arrived(**{name: checksum_of(text) for name, text in parts.items()})

    def is_whole(self, output: str, page: Page) -> bool:
        """Whether output as long as a full page has come back uncut."""
        return self.request.filler[: max(0, self.request.page_size - len(page.text))] in output

    def has_second_page(self, error: str, page: Page) -> bool:
        """Whether a page has come back whole on the error stream."""
        return bool(page.extra) or self.request.filler[: self.request.page_size] in error


def _filler(length: int) -> str:
    """Text that compression cannot shorten."""
    return base64.b64encode(random.Random(length).randbytes(length)).decode()[:length]
