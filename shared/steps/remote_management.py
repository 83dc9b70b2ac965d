"""WinRM, Remote Desktop and ping. Windows' own firewall rules are switched on, for the sources that the file allows."""

from collections.abc import Iterator

from pydantic import JsonValue

from shared.facts.cluster import MEMBERSHIP, is_member, left_to_the_cluster
from shared.facts.logon import uses_https
from shared.facts.node import Fact, Node, Target
from shared.guards.machine import withheld
from shared.items import Action, Item, Operation
from shared.model import Model
from shared.spec.model import Delivery, Https
from shared.steps.step import Step, setting

_NAME = "RemoteManagement"
_RULE_SETS = {"winrm": "WinRM firewall rules", "rdp": "RDP firewall rules", "icmp": "ICMP echo rules"}
_OWNED_BY_THE_BASELINE = ("LocalAccountTokenFilterPolicy", "RDP", _RULE_SETS["rdp"])
_SOURCES_KEY = "os_configuration.remoting.allowed_source_cidrs"
_LINK_LOCAL = "169.254.0.0/16"
"""Microsoft's validation pings between the storage ports' automatic addresses. No router forwards these."""
_POLL_SECONDS = 180
"""How long a node waits for the app to get through its new WinRM rules. This is over two of the slowest polls."""


class Rule(Model):
    name: str
    purpose: str
    enabled: bool
    sources: tuple[str, ...] = ()
    """They are read only if the file limits them. Networks are in CIDR form."""


class RemoteManagement(Model):
    winrm_status: str
    winrm_start_type: str
    listeners: tuple[str, ...] | None
    """The transports of the enabled listeners. They are unknown while the service is stopped."""
    token_filter_policy: bool
    rdp_allowed: bool
    rdp_set_by_policy: bool = False
    rules: tuple[Rule, ...]
    undo_pending: bool = False
    """A change to the rules' sources was cut short, and the node will put them back."""
    shut_out: tuple[str, ...] | None = None
    """The addresses outside the file's sources that had WinRM open as the call began. None if it saw no caller."""


def _allowed_sources(target: Target) -> dict[str, JsonValue]:
    return {"Sources": [*sources]} if (sources := target.spec.remoting.sources) else {}


REMOTE_MANAGEMENT = Fact(_NAME, RemoteManagement, _allowed_sources)


def compare(node: Node) -> Iterator[Item]:
    for item in _settings(node) if node.spec.remoting.sources is None else _limited(node):
        if item.id in _OWNED_BY_THE_BASELINE and is_member(node):
            yield left_to_the_cluster(item, "On a deployed cluster, its security settings decide this.")
        else:
            yield item


def _limited(node: Node) -> Iterator[Item]:
    """The rules come first, so that nothing starts to listen behind a rule that is still open to all."""
    settings = {item.id: item for item in _settings(node)}
    rules = [_limited_rules(node, purpose, settings.pop(name)) for purpose, name in _RULE_SETS.items()]
    yield from rules
    if any(item.action is Action.BLOCKED for item in rules):
        yield from withheld(settings.values(), Action.BLOCKED, "Nothing is opened while a firewall rule is Blocked.")
    else:
        yield from settings.values()


def _limited_rules(node: Node, purpose: str, unlimited: Item) -> Item:
    state, remoting = node.fact(REMOTE_MANAGEMENT), node.spec.remoting
    if not (rules := [rule for rule in state.rules if rule.purpose == purpose]):
        return unlimited
    sources = list(remoting.sources or ())
    if purpose == "icmp":  # The echo rules are for IPv4 alone.
        sources = [source for source in dict.fromkeys((*sources, _LINK_LOCAL)) if ":" not in source]
    others = sorted({", ".join(rule.sources) for rule in rules if set(rule.sources) != set(sources)})
    scope = "sources that wait to be undone" if state.undo_pending else " or ".join(others) or ", ".join(sources)
    is_our_way_in = purpose == "winrm" and node.options.transport.traits.logs_on_to_winrm
    item = _item(
        unlimited.id,
        f"{unlimited.current}, for {scope}",
        f"enabled, for {', '.join(sources)}",
        "Limit-ManagementRules",
        Purpose=purpose,
        Sources=[*sources],
        PollSeconds=_POLL_SECONDS if is_our_way_in else 0,
    )
    if is_member(node):
        return left_to_the_cluster(item, "On a deployed cluster, its own firewall rules decide this.")
    if remoting.lacks_management_network:
        return item.withheld(Action.BLOCKED, "The nodes would shut each other out. Give networking.management.subnet.")
    if item.is_settled:
        return item
    if is_our_way_in and (objection := _shuts_us_out(state)):
        return item.withheld(Action.BLOCKED, objection)
    if purpose == "winrm" and node.delivery is Delivery.WINRM_COPY and not is_our_way_in:
        return item.model_copy(update={"reason": "winrm_copy works only if rackready runs at one of these addresses."})
    return item


def _shuts_us_out(state: RemoteManagement) -> str | None:
    if state.shut_out is None:
        return "The node cannot see where this run connects from, so the change could shut it out. Run over Arc."
    if state.shut_out:
        return (
            f"The change would shut out {', '.join(state.shut_out)}, from where this run or another client is using "
            f"WinRM. Add it to {_SOURCES_KEY}, or run over Arc."
        )
    return None


def _settings(node: Node) -> Iterator[Item]:
    state = node.fact(REMOTE_MANAGEMENT)
    uses_winrm = node.delivery is Delivery.WINRM_COPY or node.options.transport.traits.logs_on_to_winrm

    service = f"{state.winrm_status}, {state.winrm_start_type}"
    yield _item("WinRM service", service, "Running, Automatic", "Enable-NodeService", Name="WinRM")
    https = node.spec.remoting.https
    if https is Https.REQUIRED or (https and uses_winrm):
        yield _https_listener(node, state)
    else:
        yield _listener(state, needs_http=uses_winrm and not uses_https(node) and not is_member(node))
    yield _rules(state, "winrm")
    if uses_winrm:
        # Without it, any local administrator but the built-in one connects with no rights.
        policy = "1" if state.token_filter_policy else "0"
        yield _item("LocalAccountTokenFilterPolicy", policy, "1", "Enable-RemoteAdminToken")
    yield _remote_desktop(state)
    yield _rules(state, "rdp")
    yield _rules(state, "icmp")


def _listener(state: RemoteManagement, needs_http: bool) -> Item:
    if state.listeners is None:
        current = "unknown while WinRM is stopped"
    elif "HTTP" in state.listeners or (state.listeners and not needs_http):
        current = "enabled"
    else:
        current = "HTTPS only" if state.listeners else "none"
    return _item("WinRM listener", current, "enabled", "Enable-WinRmListener", NeedsHttp=needs_http)


def _https_listener(node: Node, state: RemoteManagement) -> Item:
    """A listener needs a certificate that the app trusts, which only the site's own authority can issue."""
    current = "unknown while WinRM is stopped" if state.listeners is None else ", ".join(state.listeners) or "none"
    item = Item(step=_NAME, id="WinRM listener", action=Action.OK, current=current, desired="HTTPS")
    if "HTTPS" in (state.listeners or ()):
        return item
    is_required = node.spec.remoting.https is Https.REQUIRED
    return item.withheld(
        Action.BLOCKED,
        f"{'os_configuration.remoting' if is_required else 'scenario.environment_class'} asks for WinRM over HTTPS, "
        "and the node shows no HTTPS listener. rackready makes none: add one whose certificate names the node's "
        "address, and open port 5986.",
    )


def _remote_desktop(state: RemoteManagement) -> Item:
    item = _item("RDP", "allowed" if state.rdp_allowed else "denied", "allowed", "Enable-RemoteDesktop")
    if state.rdp_set_by_policy and not state.rdp_allowed:
        reason = "Group Policy denies Remote Desktop. Allow it there, or leave the step out with --step."
        return item.withheld(Action.BLOCKED, reason)
    return item


def _rules(state: RemoteManagement, purpose: str) -> Item:
    rules = [rule for rule in state.rules if rule.purpose == purpose]
    off = [rule.name for rule in rules if not rule.enabled]
    current = "missing" if not rules else f"{len(off)} of {len(rules)} disabled" if off else "enabled"
    item = _item(_RULE_SETS[purpose], current, "enabled", "Enable-ManagementRules", Purpose=purpose)
    if not rules:
        reason = "Windows' own rules have been deleted. Restore them with 'netsh advfirewall reset'."
        return item.withheld(Action.BLOCKED, reason)
    return item


def _item(name: str, current: str, desired: str, function: str, **arguments: JsonValue) -> Item:
    return setting(_NAME, name, current, desired, Operation(function=function, arguments=arguments))


STEP = Step(name=_NAME, facts=(REMOTE_MANAGEMENT, MEMBERSHIP), compare=compare)
