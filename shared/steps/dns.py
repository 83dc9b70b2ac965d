"""The DNS servers on the management port, in order. They cannot be changed after deployment."""

from collections.abc import Iterator
from functools import partial

from shared.facts.node import Node
from shared.facts.ports import ON_A_VIRTUAL_ADAPTER, PORTS, Port, management_adapter
from shared.guards.way_out import way_out, way_out_blocked
from shared.items import Action, Item, Operation
from shared.spec.model import AddressMode
from shared.steps.step import Step


def compare(node: Node) -> Iterator[Item]:
    spec, adapter = node.spec.management, management_adapter(node)
    item = partial(Item, step="Dns", id="servers", desired=", ".join(spec.dns_servers))
    if adapter is None:
        yield item(action=Action.BLOCKED, current="no management port", reason=way_out_blocked(node) or "")
        return

    source = " (from DHCP)" if adapter.dns_servers and not adapter.dns_is_static else ""
    item = partial(item, port=adapter.mac, current=(", ".join(adapter.dns_servers) or "none") + source)
    is_static = spec.mode is AddressMode.STATIC
    if not spec.dns_servers:
        yield item(action=Action.INFO, reason="The file names no servers in networking.management.dns_servers.")
    elif adapter.dns_servers == spec.dns_servers and (adapter.dns_is_static or not is_static):
        yield item(action=Action.OK)
    elif not is_static:
        where = "on the port" if adapter.dns_is_static else "in the DHCP scope"
        reason = f"With ip_assignment {spec.mode} they are left alone. Correct them {where}."
        yield item(action=Action.INFO, reason=reason)
    elif problem := way_out_blocked(node):
        yield item(action=Action.BLOCKED, reason=problem)
    elif not isinstance(adapter, Port):
        yield item(action=Action.BLOCKED, reason=ON_A_VIRTUAL_ADAPTER)
    else:
        operation = Operation(
            function="Set-ManagementDns", arguments={"Servers": [*spec.dns_servers], "WayOut": way_out(node)}
        )
        yield item(action=Action.CHANGE, operation=operation)


STEP = Step(
    name="Dns",
    facts=(PORTS,),
    compare=compare,
    before_deployment_only=True,
    repairs=("Set-ManagementDns",),
)
