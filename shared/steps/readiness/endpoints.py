"""What stands between a node and the endpoints that its site needs, in words for the team that can move it."""

from collections.abc import Iterator

from shared.endpoints.catalogue import Need, asks_for_gateway, catalogue
from shared.facts.cluster import is_member
from shared.facts.endpoints import ENDPOINTS, Obstacle, Unreached
from shared.facts.node import Node
from shared.facts.ports import management_adapter
from shared.facts.surroundings import AZURE_NAME, PROBES, PROXIES
from shared.items import Severity
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck, on_port
from shared.steps.readiness.surroundings import GATEWAY_PROXY

_SOURCE = "External-Connectivity"
_REQUEST = "`rackready endpoints` prints the whole request."
_NEW_WAY_OUT = on_port("Network", "Dns")
_NOT_THERE = (Obstacle.NO_NAME, Obstacle.BEYOND_PROXY, Obstacle.UNAVAILABLE)
"""What a name that does not exist can look like."""


def _kind(code: str, meaning: str, fix: str) -> NodeCheck:
    return NodeCheck(code, _SOURCE, meaning=meaning, fix=fix, on_members=True, cure=_NEW_WAY_OUT)


NO_NAME = _kind(
    "endpoint-no-name",
    "The name of an endpoint that the site needs does not resolve.",
    "Ask the DNS team to let these public names resolve. If public DNS has dropped one, accept that one with `only`.",
)
REFUSED = _kind(
    "endpoint-refused",
    "The proxy refuses an endpoint that the site needs.",
    f"Ask the proxy's team to allow these from the nodes and the infrastructure pool, without a logon. {_REQUEST}",
)
INSPECTED = _kind(
    "endpoint-inspected",
    "An endpoint's certificate chain does not end at Microsoft or DigiCert or, for an OEM's, at a public authority.",
    f"Ask the firewall team to exempt these from TLS inspection, which Azure Local does not support. {_REQUEST}",
)
PRIVATE = _kind(
    "endpoint-private",
    "One of Arc's names resolves to a private address.",
    "Ask the DNS team to let these resolve publicly for the nodes. Azure Local does not support Arc's private link.",
)
UNAVAILABLE = _kind(
    "endpoint-unavailable",
    "An endpoint that the site needs answers that it is unavailable.",
    "Try again later. If it lasts, ask the firewall team whether the answer is their block page.",
)
PROXY_SILENT = _kind(
    "proxy-silent",
    "The node cannot connect to the proxy that Windows is set to use.",
    "Check the proxy's name and port, and that it takes connections from the nodes.",
)
NOT_NEEDED_YET = NodeCheck(
    "endpoint-optional",
    OURS,
    meaning="An endpoint that only some features or a deployed cluster need cannot be reached.",
    fix=f"The deployment does not depend on these. Have them allowed before you need them. {_REQUEST}",
    severity=Severity.WARNING,
    on_members=True,
)
NOT_CHECKED = NodeCheck(
    "endpoints-not-checked",
    OURS,
    meaning="The endpoints could not be tried, or there is no list for the site's region. The answer cannot be Yes.",
    fix="See to the cause and run verify. `rackready endpoints` lists what to test by hand.",
    severity=Severity.WARNING,
    on_members=True,
)
UNTRIED = NodeCheck(
    "endpoint-untried",
    OURS,
    meaning="The name that stands for a wildcard, or for a resource that is yet to be made, does not exist.",
    fix="Ask the firewall team to confirm their rules for these, since no connection could show it.",
    severity=Severity.INFORMATIONAL,
)


@NodeCheck(
    "endpoint-dropped",
    _SOURCE,
    fix=f"Ask the firewall team to allow these from the nodes and the infrastructure pool. {_REQUEST}",
    on_members=True,
    cure=_NEW_WAY_OUT,
)
def reachable(node: Node) -> Iterator[Finding]:
    """A connection to an endpoint that the site needs gets no answer, or is cut off."""
    reach = node.fact(ENDPOINTS)
    if reach.error:
        yield Finding("the endpoints", f"not tried: {reach.error.rstrip('.')}", "tried", check=NOT_CHECKED)
    elif reach.region not in catalogue().regions and not node.template_settings.is_disconnected:
        cause = f"there is no list for {reach.region}" if reach.region else "the region is not known"
        choose = f"Set azure.location to one of {', '.join(catalogue().regions)}, and run verify."
        yield Finding("the endpoints", f"not tried: {cause}", "tried", fix=choose, check=NOT_CHECKED)
    port = _port_to_mend(node) if reach.none_answered else None
    for fault in (fault for fault in reach.faults if fault.obstacle is Obstacle.PROXY_SILENT):
        fix = "Start the service Azure Arc Proxy on the node." if _is_carried(fault) else None
        yield Finding(f"proxy {fault.proxy}", fault.detail, "an answer", port, fix, check=PROXY_SILENT)
    can_wait = (Need.OPTIONAL,) if is_member(node) else (Need.OPTIONAL, Need.AFTERWARDS)
    for endpoint, fault in reach.unreached(node):
        is_past = endpoint.need is Need.DEPLOYMENT and is_member(node)
        if is_past or fault.obstacle is Obstacle.PROXY_SILENT:
            continue
        if endpoint.may_not_exist and fault.obstacle in _NOT_THERE:
            if not is_member(node):
                yield Finding(str(endpoint), "not tried: there is no host to try", "an answer", check=UNTRIED)
            continue
        check, current, desired = _WORDS[fault.obstacle]
        check = NOT_NEEDED_YET if endpoint.need in can_wait else check
        fix = f"Mend the way to {reach.gateway}, or ask why it does not carry these." if _is_carried(fault) else None
        yield Finding(str(endpoint), _described(current, fault), desired, port, fix, check=check)


@NodeCheck(
    "arc-gateway-unused",
    OURS,
    fix="Register the node with the gateway, or correct scenario.outbound_path. A cluster cannot be given one later.",
    severity=Severity.WARNING,
)
def arc_gateway(node: Node) -> Iterator[Finding]:
    """The file asks for an Arc gateway and the node's Arc agent uses none, so the node needs every endpoint."""
    if asks_for_gateway(node.template_settings) and not node.fact(PROXIES).arc_gateway:
        yield Finding("Arc gateway", "none", node.template_settings.arc_gateway or "one")


_WORDS = {
    Obstacle.NO_NAME: (NO_NAME, "no such name in DNS", "an address"),
    Obstacle.DROPPED: (reachable, "dropped", "an answer"),
    Obstacle.BEYOND_PROXY: (reachable, "dropped or unresolved", "an answer"),
    Obstacle.REFUSED: (REFUSED, "refused", "an answer"),
    Obstacle.INSPECTED: (INSPECTED, "inspected", "the endpoint's own certificate"),
    Obstacle.PRIVATE: (PRIVATE, "a private address", "a public address"),
    Obstacle.UNAVAILABLE: (UNAVAILABLE, "unavailable (HTTP 503)", "any other answer"),
}


def _is_carried(fault: Unreached) -> bool:
    return fault.proxy == GATEWAY_PROXY


def _described(what: str, fault: Unreached) -> str:
    proxy = "the Arc gateway" if _is_carried(fault) else fault.proxy and f"the proxy {fault.proxy}"
    match fault.obstacle:
        case Obstacle.INSPECTED if fault.detail:
            return f"{what}, with a certificate issued by {fault.detail}"
        case Obstacle.REFUSED:
            what = f"{what} by {proxy or 'a firewall or a transparent proxy'}"
        case _ if proxy:
            what = f"{what} beyond {proxy}"
    return f"{what} ({fault.detail})" if fault.detail else what


def _port_to_mend(node: Node) -> str | None:
    """If the node's own gateway or DNS is at fault, a planned change may open the way. Otherwise none will."""
    if (adapter := management_adapter(node)) is None:
        return None
    probes = node.fact(PROBES)
    has_gateway = bool({*adapter.gateways} - {*probes.silent_gateways})
    has_dns = any(AZURE_NAME not in probes.unresolved.get(server, ()) for server in adapter.dns_servers)
    return None if has_gateway and has_dns else adapter.mac
