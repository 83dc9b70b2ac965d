"""What the switches announce of their ports, held against what the deployment will need of them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from inspect import getdoc

from shared.facts.cables import Cable, CableState, cables_of, describe_place, switch_of
from shared.facts.cluster import is_member
from shared.facts.lldp import LLDP, Neighbour
from shared.facts.miscabling import move
from shared.facts.node import Node
from shared.facts.port_needs import PortNeeds, needs_of
from shared.facts.ports import port_called
from shared.items import Severity
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

_USUAL_PAYLOAD, _USUAL_FRAME = 1500, 1514
_VLANS_LISTED_BY_JUNOS = 5
"""Unless it is set to transmit-max-vlan-name-tlv."""

type Fault = tuple[str, str, str]
"""What is announced, what is needed, and what the switch's owner is to do."""
type _Look = Callable[[Cable, PortNeeds, Neighbour], Fault | None]

_warning = partial(NodeCheck, source=OURS, severity=Severity.WARNING, on_members=True)


def _cables(node: Node) -> list[Cable]:
    return cables_of([node]) if node.fact(LLDP).heard else []


def _misplaced(cables: Iterable[Cable | None]) -> tuple[str, ...]:
    return tuple(f"cable of {cable.name}" for cable in cables if cable and cable.state is CableState.WRONG)


def _on_each(node: Node, subject: str, look: _Look) -> Iterator[Finding]:
    """If a port hears several neighbours, any could be its switch, so all must have the fault."""
    for cable in _cables(node):
        faults = [look(cable, needs_of(node, cable.name), each) for each in cable.neighbours if not each.is_host]
        if faults and all(faults) and faults[0]:
            current, wanted, work = faults[0]
            place = describe_place(cable.heard) or "its switch port"
            fix = f"On {place}, {work}. It is cabled to {node.spec.name} {cable.label}."
            found = Finding(f"{subject} of {cable.name}", f"{current} on {place}", wanted, cable.mac, fix)
            if cable.state is CableState.WRONG:
                found = found._replace(fix=f"Put its cable right first. {move(cable)}", caused_by=_misplaced([cable]))
            yield found


def _port_check(code: str, subject: str, fix: str) -> Callable[[_Look], NodeCheck]:
    """Declares a warning about each switch port in which the decorated function finds a fault."""

    def declare(look: _Look) -> NodeCheck:
        return _warning(code, fix=fix, meaning=getdoc(look) or "", look=lambda node: _on_each(node, subject, look))

    return declare


def _lacking(switch: Neighbour, vlan: int | None) -> Fault | None:
    if not (vlan and switch.lacks_vlan(vlan)):
        return None
    return f"only VLAN {', '.join(map(str, switch.vlans))}", f"VLAN {vlan}", f"allow VLAN {vlan}, tagged"


@NodeCheck("switch-storage-vlan", OURS, fix="Allow the VLAN on the switch port.", on_members=True)
def storage_vlans(node: Node) -> Iterator[Finding]:
    """A switch port lists fewer than eight VLANs, and its port's storage VLAN is not among them.

    It is a warning on a single node, once the cluster is deployed, if the list has exactly five VLANs, and if no port
    of the node hears more than one.
    """
    stops_nothing = is_member(node) or node.spec.deployment.node_count == 1
    cables = _cables(node)
    # Some switches name only one of a trunk's VLANs.
    lists_all = any(len(each.vlans) > 1 for cable in cables for each in cable.neighbours)
    of_five = {cable.mac for cable in cables for each in cable.neighbours if len(each.vlans) == _VLANS_LISTED_BY_JUNOS}
    for found in _on_each(node, "storage VLAN on the switch", lambda _, needs, it: _lacking(it, needs.storage_vlan)):
        limit = "five VLANs" if found.port in of_five else None if lists_all else "one VLAN"
        is_certain = limit is None or found.caused_by  # A misplaced cable explains it.
        fix = found.fix if is_certain else f"{found.fix} If it is allowed already, the switch names only {limit}."
        yield found._replace(fix=fix, severity=None if is_certain and not stops_nothing else Severity.WARNING)


@_port_check(
    "switch-management-vlan",
    "management VLAN on the switch",
    fix="Allow the VLAN on the switch port, or correct the file.",
)
def management_vlans(cable: Cable, needs: PortNeeds, switch: Neighbour) -> Fault | None:
    """A management port's switch port lacks the management VLAN or, for an access port, has another native VLAN."""
    spec = cable.node.spec
    vlan, access = spec.management_vlan_id, {port.mac: port.is_access for port in spec.ports}
    if not (vlan and needs.carries_management):
        return None
    if not access.get(cable.mac, spec.management.is_access):
        return _lacking(switch, vlan)
    if switch.native_vlan in (None, vlan):
        return None
    return f"native VLAN {switch.native_vlan}", f"VLAN {vlan}", f"make {vlan} the access VLAN"


@_port_check("switch-aggregation", "link aggregation", fix="Take the switch port out of its port channel.")
def aggregation(cable: Cable, needs: PortNeeds, switch: Neighbour) -> Fault | None:
    """A switch port is in a link aggregation, which Azure Local's teams do not take part in."""
    of_intents = {name.casefold() for intent in cable.node.spec.intents for name in intent.adapters}
    is_used = needs.carries_management or needs.joins_nodes or cable.name.casefold() in of_intents
    if not (is_used and switch.is_aggregated):
        return None
    return "in a link aggregation", "a port on its own", "leave the port channel, and turn LACP off"


@_port_check(
    "switch-frame-size", "largest frame", fix="Raise the switch port's MTU, or lower the intent's `jumbo_packet`."
)
def frame_size(cable: Cable, needs: PortNeeds, switch: Neighbour) -> Fault | None:
    """A switch port's largest frame is smaller than its intent's."""
    size = needs.jumbo_packet or _USUAL_FRAME
    # Some switches announce the usual size without its header.
    if not switch.max_frame or switch.max_frame >= (size if size > _USUAL_FRAME else _USUAL_PAYLOAD):
        return None
    return f"{switch.max_frame} bytes", f"{size} or more", f"raise the MTU to {size} or more"


@_port_check(
    "switch-pfc",
    "PFC",
    fix="Turn PFC on for that priority on the switch port, or set the intent's `overrides.qos.smb_priority`.",
)
def flow_control(cable: Cable, needs: PortNeeds, switch: Neighbour) -> Fault | None:
    """A switch port of a RoCE intent announces priority flow control (PFC), but not for storage's priority."""
    if not needs.roce or switch.pfc is None or needs.roce.priority in switch.pfc:
        return None
    current = f"for priority {', '.join(map(str, switch.pfc))}" if switch.pfc else "off"
    wanted = f"for priority {needs.roce.priority}"
    return current, wanted, f"turn PFC on {wanted}"


@_port_check(
    "switch-ets",
    "ETS",
    fix="Give that priority its share on the switch port, or set the intent's `overrides.qos.smb_bandwidth_percent`.",
)
def bandwidth(cable: Cable, needs: PortNeeds, switch: Neighbour) -> Fault | None:
    """A switch port of a RoCE intent announces shares of its bandwidth (ETS), and storage's is not the intent's."""
    if not needs.roce or switch.ets is None or (share := switch.ets.get(needs.roce.priority)) == needs.roce.percent:
        return None
    priority, current = f"for priority {needs.roce.priority}", "no share" if share is None else f"{share}%"
    return f"{current} {priority}", f"{needs.roce.percent}%", f"reserve {needs.roce.percent}% {priority} by ETS"


@_warning(
    "team-on-one-switch",
    fix="Move one of the cables to the second switch. If the site has only one, or a stack, accept this finding.",
)
def teams(node: Node) -> Iterator[Finding]:
    """All the ports of an intent are on one switch, so that switch's failure or upgrade cuts the node off."""
    cables = {cable.mac: cable for cable in _cables(node)}
    for intent in node.spec.intents if cables else ():
        team = [cables.get(port.mac) if (port := port_called(node, name)) else None for name in intent.adapters]
        switches = {cable and switch_of(cable) for cable in team}
        if len(team) > 1 and len(switches) == 1 and (switch := switches.pop()):
            moves = " ".join(move(cable) for cable in team if cable and cable.state is CableState.WRONG)
            current = f"{' and '.join(intent.adapters)} on one switch, {switch}"
            subject = f"switches of intent {intent.name}"
            yield Finding(subject, current, "two switches", fix=moves or None, caused_by=_misplaced(team))
