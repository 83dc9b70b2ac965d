"""Where each port's cable ends, held against where it should. Findings and the report's map both come from this."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from shared.facts.lldp import LLDP, Neighbour
from shared.facts.node import Node
from shared.facts.ports import LINKS, PORTS, find_port, port_called
from shared.facts.switch_names import is_called, is_on_port, is_same_switch, port_name
from shared.grouping import grouped
from shared.spec.model import SwitchPort


class CableState(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    NOT_KNOWN = "not_known"


@dataclass(frozen=True, eq=False)
class Cable:
    node: Node
    name: str
    """The file's name for the port, if it has one."""
    mac: str
    slot: str | None
    neighbours: tuple[Neighbour, ...]
    """There is one, unless the port is silent or shares its wire."""
    wanted: SwitchPort | None
    """The file's switch port or, if it gives none, the switch that most other nodes have this port on."""
    heard: SwitchPort | None = None
    """The switch has the file's name for it, if it is one of the file's."""
    state: CableState = CableState.NOT_KNOWN

    @property
    def label(self) -> str:
        """What a person at the rack finds the port by."""
        slot = "" if not self.slot or self.slot.casefold() in self.name.casefold() else f"{self.slot}, "
        return f"{self.name} ({slot}MAC {self.mac})"

    @property
    def why_not_known(self) -> str:
        lldp = self.node.fact(LLDP)
        if self.mac not in self.node.fact(LINKS).up:
            return "The port has no link."
        if lldp.heard is None:
            return f"The node did not listen to LLDP. {lldp.problem or ''}".strip()
        if not self.neighbours:
            return "No LLDP frame was heard. The switch may send none, or the card may keep them to itself."
        if not self.heard:
            return "LLDP did not name one switch port."
        if not self.wanted:
            return "The file gives no switch_port."
        return "What LLDP announces cannot be compared with the file's switch_port."

    def ends_at(self, place: SwitchPort) -> bool | None:
        """None if nothing that was heard differs from the place, but not all of it can be compared."""
        if not self.heard:
            return None
        (neighbour,), answers = self.neighbours, list[bool | None]()
        if place.switch:
            answers.append(is_same_switch(place.switch, self.heard.switch or ""))
        if place.port:
            answers.append(is_on_port(neighbour, place.port))
        return False if False in answers else None if None in answers else True


def describe_place(place: SwitchPort | None) -> str:
    return " ".join(filter(None, (place.switch, place.port))) if place else ""


def cables_of(nodes: Sequence[Node]) -> list[Cable]:
    """The more nodes there are, the more can be told."""
    cables = [cable for node in nodes for cable in _unjudged(node)]
    switches = list(dict.fromkeys(cable.wanted.switch for cable in cables if cable.wanted and cable.wanted.switch))
    cables = _with_nicknames([_placed(cable, switches) for cable in cables], switches)
    heard = {cable.heard.switch for cable in cables if cable.heard}
    found = [name for name in switches if any(is_same_switch(name, other or "") for other in heard)]
    return _against_each_other([_against_the_file(cable, found) for cable in cables])


def _unjudged(node: Node) -> Iterator[Cable]:
    listed = {port.mac: spec for spec in node.spec.ports if (port := find_port(node, spec))}
    of_intents = (name for intent in node.spec.intents for name in intent.adapters)
    names = {port.mac: name for name in of_intents if (port := port_called(node, name))}
    ports = {port.mac: port for port in node.fact(PORTS).physical}
    for mac in listed | names | ports:
        spec, neighbours = listed.get(mac), node.fact(LLDP).neighbours(mac)
        if (spec or mac in names or neighbours) and not (spec and spec.is_unused):
            name = spec.name if spec and not spec.is_unnamed else names.get(mac, ports[mac].name)
            wanted = spec.switch_port if spec and describe_place(spec.switch_port) else None
            yield Cable(node, name, mac, spec.slot if spec else None, neighbours, wanted)


def _placed(cable: Cable, switches: Sequence[str]) -> Cable:
    """Beside its switch, a port can hear hosts whose frames that switch has flooded."""
    own = [cable.wanted.switch] if cable.wanted and cable.wanted.switch else []
    neighbours = (
        tuple(each for each in cable.neighbours if any(is_called(each, name) for name in own))
        or tuple(each for each in cable.neighbours if each.name and not each.is_host)
        or cable.neighbours
    )
    cable = replace(cable, neighbours=neighbours)
    if len(neighbours) != 1 or not (announced := neighbours[0].name or neighbours[0].chassis):
        return cable
    switch = next((name for name in (*own, *switches) if is_called(neighbours[0], name)), announced)
    return replace(cable, heard=SwitchPort(switch=switch, port=port_name(neighbours[0]) or None))


def _with_nicknames(cables: list[Cable], switches: Sequence[str]) -> list[Cable]:
    """A file can call a switch something that the switch does not. Most of the ports meant for it then show which."""
    pairs = [(each.wanted.switch, each.heard.switch) for each in cables if each.wanted and each.heard]
    pairs = [(wanted, heard) for wanted, heard in pairs if wanted and heard]
    nicknames = {}
    for name in set(switches) - {cable.heard.switch for cable in cables if cable.heard}:
        usual = _most_usual(heard for wanted, heard in pairs if wanted == name)
        if usual and usual not in switches and name == _most_usual(wanted for wanted, heard in pairs if heard == usual):
            nicknames[usual] = name
    return [
        replace(cable, heard=SwitchPort(switch=nicknames[cable.heard.switch], port=cable.heard.port))
        if cable.heard and cable.heard.switch in nicknames
        else cable
        for cable in cables
    ]


def _against_the_file(cable: Cable, switches_found: Sequence[str]) -> Cable:
    if not (cable.wanted and cable.heard):
        return cable
    is_right = cable.ends_at(cable.wanted)
    # A switch that no port has heard of may be the very one that this port hears under another name.
    if cable.wanted.switch and not {cable.wanted.switch, cable.heard.switch} & {*switches_found}:
        is_right = cable.ends_at(SwitchPort(port=cable.wanted.port)) and None
    states = {True: CableState.RIGHT, False: CableState.WRONG, None: CableState.NOT_KNOWN}
    return replace(cable, state=states[is_right])


def _against_each_other(cables: list[Cable]) -> list[Cable]:
    """A node that has no port on the usual switch may be in another rack, so nothing is asked of it."""
    placed = [(cable, switch) for cable in cables if (switch := switch_of(cable))]
    namesakes = grouped((cable.name.casefold(), switch) for cable, switch in placed)
    usual = {name: _most_usual(switches) for name, switches in namesakes.items()}
    reached = {(cable.node.spec.name, switch) for cable, switch in placed}

    def judged(cable: Cable) -> Cable:
        switch = usual.get(cable.name.casefold())
        if cable.wanted or switch_of(cable) in (None, switch) or (cable.node.spec.name, switch) not in reached:
            return cable
        return replace(cable, wanted=SwitchPort(switch=switch), state=CableState.WRONG)

    return [judged(cable) for cable in cables]


def switch_of(cable: Cable) -> str | None:
    """Some switches give each port a chassis ID of its own, so only a name tells whether two ports share a switch."""
    is_named_switch = cable.heard and cable.neighbours[0].name and not cable.neighbours[0].is_host
    return cable.heard.switch if cable.heard and is_named_switch else None


def _most_usual(values: Iterable[str | None]) -> str | None:
    """None unless two or more have it, and more than have any other."""
    (usual, count), (_, rival), *_ = (*Counter(values).most_common(2), (None, 0), (None, 0))
    return usual if count > max(rival, 1) else None
