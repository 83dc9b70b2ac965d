"""Ports that the file marks unused are disabled, unless the node depends on one."""

from collections.abc import Iterator
from functools import partial

from shared.facts.node import Node
from shared.facts.ports import BMC_LEFT_ALONE, PORTS, Port, find_port, is_bmc_port, management_adapter
from shared.guards.way_out import holds_management, network_sets_address, way_out, way_out_blocked
from shared.items import Action, Item, Operation
from shared.steps.step import Step


def compare(node: Node) -> Iterator[Item]:
    to_disable = []
    for spec in node.spec.ports:
        if not spec.is_unused:
            continue
        port = find_port(node, spec)
        item = partial(Item, step="UnusedAdapters", id=spec.name, port=spec.mac, desired="disabled")
        if is_bmc_port(node, spec):
            yield item(action=Action.INFO, current="the BMC's port", desired="", reason=BMC_LEFT_ALONE)
        elif port is None or not port.enabled:
            yield item(action=Action.OK, current="disabled" if port else "not on the node")
        elif problem := way_out_blocked(node) or holds_management(node, port) or _is_way_out(node, port):
            yield item(action=Action.BLOCKED, current="enabled", reason=problem)
        else:
            to_disable.append((item, port))

    # The ports share one operation, so the node's connection is tested only once before and once after.
    for item, _ in to_disable:
        operation = Operation(
            function="Disable-Ports",
            arguments={"Macs": [port.mac for _, port in to_disable], "WayOut": way_out(node)},
        )
        yield item(action=Action.CHANGE, current="enabled", disruptive=True, operation=operation)


def _is_way_out(node: Node, port: Port) -> str | None:
    management = management_adapter(node)
    if port.gateways and management and not management.gateways and not network_sets_address(node):
        return f"{port.name} is the node's way out. Give the management port a default gateway first."
    return None


STEP = Step(
    name="UnusedAdapters",
    facts=(PORTS,),
    compare=compare,
    before_deployment_only=True,
    repairs=("Disable-Ports",),
)
