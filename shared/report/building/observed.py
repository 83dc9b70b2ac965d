"""What only a node can tell the deployment's parameter file."""

from contextlib import suppress

from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import find_port, management_address
from shared.guards.machine import another_machine
from shared.report.model import Observed
from shared.steps.san_verify import lun_ids


def observe(node: Node) -> Observed:
    address, names, luns = None, {}, {}
    with suppress(UnreadableFact):
        if not another_machine(node):
            address, names = _address(node), _port_names(node)
            luns = lun_ids(node)
    return Observed(address=address, luns=luns, port_names=names)


def _address(node: Node) -> str | None:
    with suppress(UnreadableFact):
        return management_address(node)
    return None


def _port_names(node: Node) -> dict[str, str]:
    with suppress(UnreadableFact):
        ports = {spec.name.casefold(): find_port(node, spec) for spec in node.spec.ports if not spec.is_unnamed}
        return {name: port.name for name, port in ports.items() if port and port.name.casefold() != name}
    return {}
