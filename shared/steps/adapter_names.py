"""Ports get the names that the file uses, which are the names that the deployment's intents ask for."""

from collections.abc import Iterator
from functools import partial

from pydantic import JsonValue

from shared.facts.cluster import MEMBERSHIP, is_member, left_to_the_cluster
from shared.facts.node import Node
from shared.facts.ports import PORTS, find_port
from shared.items import Action, Item, Operation
from shared.steps.step import Step

_item = partial(Item, step="AdapterNames")


def compare(node: Node) -> Iterator[Item]:
    reason = "A deployed cluster's intents go by the names that the ports have."
    return (left_to_the_cluster(item, reason) if is_member(node) else item for item in _names(node))


def _names(node: Node) -> Iterator[Item]:
    ports = node.fact(PORTS)
    # A port with no MAC in the file has no name there either.
    named = (spec for spec in node.spec.ports if spec.mac and not spec.is_unnamed)
    listed = [(spec, port) for spec in named if (port := find_port(node, spec))]
    listed_macs = {port.mac for _, port in listed}
    unlisted = {port.name.casefold(): port for port in ports.physical if port.mac not in listed_macs}
    virtual = {adapter.name.casefold() for adapter in ports.virtual}
    of_the_bmc = {port.name.casefold() for port in ports.bmc}

    renames: list[Item] = []
    for spec, port in listed:
        item = partial(_item, id=spec.name, port=port.mac, current=port.name, desired=spec.name)
        if port.name == spec.name:
            yield item(action=Action.OK)
        elif spec.name.casefold() in of_the_bmc:
            reason = "The BMC's USB port has that name, and is left alone. Rename it by hand, or use another name."
            yield item(action=Action.BLOCKED, reason=reason)
        elif spec.name.casefold() in virtual:
            yield item(action=Action.BLOCKED, reason="A virtual adapter has that name. Rename or remove it.")
        else:
            if holder := unlisted.get(spec.name.casefold()):
                renames.append(
                    _item(
                        id=holder.mac,
                        port=holder.mac,
                        action=Action.CHANGE,
                        current=holder.name,
                        desired=f"Port-{holder.mac.replace(':', '')}",
                        reason="The file does not list this port, and gives its name to another.",
                    )
                )
            renames.append(item(action=Action.CHANGE))

    names: list[JsonValue] = [{"mac": item.port, "name": item.desired} for item in renames]
    operation = Operation(function="Rename-Ports", arguments={"Names": names})
    yield from (item.model_copy(update={"operation": operation}) for item in renames)


STEP = Step(
    name="AdapterNames",
    facts=(PORTS, MEMBERSHIP),
    compare=compare,
    applies=lambda target: target.options.rename_adapters,
    before_deployment_only=True,
    repairs=("Rename-Ports",),
)
