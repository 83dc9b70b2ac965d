"""A node: what a run wants of it, and the facts that one call found on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from pydantic import JsonValue, ValidationError

from shared.facts.secret_use import SecretUse, SignInNote
from shared.facts.site import SiteState
from shared.facts.subscription import Subscription
from shared.model import Model
from shared.options import RunOptions
from shared.sbe.package import Package
from shared.scripts.protocol import FactReply
from shared.spec.model import Delivery, NodeSpec, PackageTerms, TemplateSettings


@dataclass(frozen=True, kw_only=True)
class Target:
    """What a run wants of one node, and all else that its comparison takes besides its own facts."""

    spec: NodeSpec
    template_settings: TemplateSettings = field(default_factory=TemplateSettings)
    """The site's settings for Microsoft's template. They can cause findings, but never a change."""
    package_terms: PackageTerms = field(default_factory=PackageTerms)
    options: RunOptions = field(default_factory=RunOptions)
    package: Package | None = None
    package_is_downloadable: bool = False
    """Packages are in a storage account, so that a node can be given a link to one."""
    allows_winrm_at: Callable[[str], bool] = lambda _: True
    is_unattended: bool = False
    """A schedule started the run, and it has only that schedule's standing approval."""
    contested: frozenset[tuple[str, str]] = frozenset()
    """The step and ID of each item that an unattended run must leave alone, because its drift keeps coming back."""
    site: SiteState = field(default_factory=SiteState)
    """What the other nodes have shown. Until they have all been read, it forbids wiping a pool."""
    subscription: Subscription = field(default_factory=Subscription)
    """What Azure said. Only a plan or a report is given it, so it decides nothing that is done to a node."""
    speaks_for: tuple[NodeSpec, ...] = ()
    """All of the run's nodes, if this is the one that asks Active Directory for them."""

    @property
    def delivery(self) -> Delivery:
        return self.options.sbe_delivery or self.spec.sbe.delivery


@dataclass(frozen=True)
class Fact[T: Model]:
    """A part of a node's state, as the PowerShell function `Read-<name>Fact` returns it."""

    name: str
    model: type[T]
    arguments: Callable[[Target], dict[str, JsonValue]] = lambda _: {}
    steady: bool = True
    """The fact changes only if someone changes the node, so a script checks that it is the same before acting."""
    once: bool = False
    """It is slow, so a run keeps its plan's answer for as long as facts keep. Unread, it has its defaults."""
    renewed: Callable[[Any, Any], T] = lambda _, later: later
    """For such a fact, what the plan's answer and a later one come to."""
    head_start: str | None = None
    """A function that is given the fact's arguments before any fact is read. It never throws, and may return the
    uptime from which the fact is ready."""


class UnreadableFact(Exception):
    """Turns the step that needed the fact into one Blocked item."""


@dataclass(frozen=True, kw_only=True)
class Node(Target):
    """A target, and what one call found on it."""

    facts: Mapping[str, FactReply]
    password_problem: str | None = None
    """Why the vault's secret cannot be the local administrator's password."""
    unapproved_uses: tuple[SecretUse, ...] = ()
    """The places that the run's secrets may not be sent to until a plan that names them is approved."""
    sign_in: SignInNote = field(default_factory=SignInNote)
    _parsed: dict[str, Model] = field(default_factory=dict, init=False, repr=False, compare=False)

    def fact[T: Model](self, fact: Fact[T]) -> T:
        if fact.name not in self._parsed:
            self._parsed[fact.name] = _parse(fact, self.facts.get(fact.name))
        return cast(T, self._parsed[fact.name])

    def fact_if_known[T: Model](self, fact: Fact[T]) -> T | None:
        """None means that the fact could not be read, and never that the node has none of what it lists."""
        try:
            return self.fact(fact)
        except UnreadableFact:
            return None


def _parse[T: Model](fact: Fact[T], reply: FactReply | None) -> T:
    if reply is None and fact.once:
        return fact.model()
    if reply is None or reply.error is not None:
        raise UnreadableFact(f"{fact.name} could not be read: {reply.error if reply else 'the node did not report it'}")
    try:
        return fact.model.model_validate(reply.value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UnreadableFact(f"{fact.name} came back in an unexpected form ({place}: {first['msg']})") from None
