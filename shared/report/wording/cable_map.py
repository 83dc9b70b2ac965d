"""The cabling map: each node beside the switches that its cables reach, so that no two lines cross."""

from collections import Counter
from dataclasses import dataclass

from shared.facts.cables import CableState, describe_place
from shared.grouping import grouped
from shared.report.model import CableReport, NodeReport, Report
from shared.report.text import count, name_list
from shared.spec.model import SwitchPort

_UNCOMPARED = "heard"
_TALLY = {
    CableState.WRONG: "wrong",
    CableState.NOT_KNOWN: "not confirmed",
    CableState.RIGHT: "as the file says",
    _UNCOMPARED: "heard, with no switch_port to compare",
}


@dataclass(frozen=True)
class Wire:
    cable: CableReport
    look: str
    end: SwitchPort
    """Where the cable was heard to end or, failing that, where the file has it."""
    remark: str = ""
    place: str = ""
    """The switch port that ends the remark."""


@dataclass(frozen=True)
class NodeWiring:
    node: str
    switches: dict[str, list[Wire]]
    wrong: int
    notes: list[str]


@dataclass(frozen=True)
class CableMap:
    nodes: list[NodeWiring]
    tally: dict[str, str]
    """For each look that a wire has, how many have it and what it means."""
    wrong: int
    left_out: str


def cable_map(report: Report) -> CableMap | None:
    """Nodes with a wrong cable come first."""
    nodes = sorted((_wiring(node) for node in report.nodes if node.cabling), key=lambda node: not node.wrong)
    looks = Counter(_look(cable) for node in report.nodes for cable in node.cabling)
    tally = {look: f"{count(looks[look], 'cable')} {words}" for look, words in _TALLY.items() if looks[look]}
    left_out = name_list(node.name for node in report.nodes if not node.cabling)
    return CableMap(nodes, tally, looks[CableState.WRONG], left_out) if nodes else None


def _wiring(node: NodeReport) -> NodeWiring:
    wires = [_wire(cable) for cable in node.cabling]
    in_order = sorted(wires, key=lambda wire: (not wire.end.switch, wire.end.switch))
    switches = grouped((wire.end.switch or "Switch not known", wire) for wire in in_order)
    wrong = [wire.cable.note for wire in wires if wire.look == CableState.WRONG]
    silent = grouped((wire.cable.note, wire.cable.port) for wire in wires if wire.look == CableState.NOT_KNOWN)
    notes = [*dict.fromkeys(wrong), *(f"{', '.join(ports)}: {why}" for why, ports in silent.items())]
    return NodeWiring(node.name, switches, len(wrong), notes)


def _wire(cable: CableReport) -> Wire:
    look, wanted = _look(cable), describe_place(cable.wanted)
    if look == CableState.WRONG:
        # A lease can show a swap without LLDP. The cable is then not where the file has it, and nothing says where.
        return Wire(cable, look, cable.heard or SwitchPort(), "Move to" if wanted else "Swapped", wanted)
    if not cable.heard:
        return Wire(cable, look, cable.wanted or SwitchPort(), "Not heard")
    if look == CableState.NOT_KNOWN:
        return Wire(cable, look, cable.heard, "The file has", wanted)
    return Wire(cable, look, cable.heard)


def _look(cable: CableReport) -> str:
    return _UNCOMPARED if cable.state is CableState.NOT_KNOWN and cable.heard and not cable.wanted else cable.state
