"""The management port gets its address and VLAN first. Then the ports that should have none are cleared."""

from collections.abc import Iterator
from functools import partial

from pydantic import JsonValue

from shared.facts.cluster import MEMBERSHIP, is_member
from shared.facts.node import Node
from shared.facts.ports import (
    BMC_LEFT_ALONE,
    PORTS,
    Adapter,
    Port,
    cidr_of,
    describe_addressing,
    find_port,
    has_static_address,
    is_bmc_port,
    management_adapter,
    management_blocked,
    port_called,
)
from shared.facts.vlan import SET_ON_THE_SWITCH, carriers, describe_vlan, wanted_vlan
from shared.guards.way_out import holds_management, selects, way_out, way_out_blocked, wrong_vlan
from shared.items import Action, Item, Operation
from shared.spec.model import AddressMode, PortSpec
from shared.steps.step import Step

_item = partial(Item, step="Network")
_CLEARED = describe_addressing(dhcp=False, addresses=(), gateways=())
_ADDRESSED_LATER = "The deployment gives this port its address, and wants DHCP off."


def compare(node: Node) -> Iterator[Item]:
    yield from _as_one_change(node, _management(node), list(_vlans(node)))
    others = [_other_port(node, spec) for spec in node.spec.ports if not spec.is_management]
    others += _unlisted_ports(node)
    to_clear = [item for item in others if item.action is Action.CHANGE]
    yield from (item for item in others if item.action is not Action.CHANGE)
    yield from (item.model_copy(update={"operation": _clear(node, to_clear)}) for item in to_clear)
    yield from _second_gateways(node)
    if node.fact(PORTS).undo_pending:
        yield _item(
            id="interrupted change",
            action=Action.BLOCKED,
            current="waiting to be undone",
            desired="none",
            reason="The node undoes it within minutes, as does the next network change. If this stays, read "
            r"C:\Program Files\rackready\network\undo.log, repair the port, and delete journal.json beside it.",
        )


def _management(node: Node) -> Item:
    spec, adapter = node.spec.management, management_adapter(node)
    item = partial(
        _item,
        id=spec.name,
        port=adapter.mac if adapter else spec.mac,
        current=adapter.addressing if adapter else "no such port",
        desired=_wanted(spec),
    )
    if (problem := management_blocked(node)) or adapter is None:
        return item(action=Action.BLOCKED, reason=problem or "")
    if spec.mode is not AddressMode.STATIC:
        remark = _remark(spec, adapter)
        if adapter.dhcp and not adapter.addresses and (cause := wrong_vlan(node, adapter)):
            remark = f"The port has no lease. The likely cause is its VLAN: {cause}"
        return item(action=Action.INFO if remark else Action.OK, reason=remark or "")
    if has_static_address(node, adapter):
        return item(action=Action.OK)
    arguments: dict[str, JsonValue] = {
        "Address": cidr_of(spec),
        "Gateway": spec.gateway,
        "DnsServers": [*spec.dns_servers],
        "WayOut": way_out(node),
    }
    return item(
        action=Action.CHANGE,
        reason=_dns_with_address(spec, adapter),
        disruptive=True,
        operation=Operation(function="Set-ManagementAddress", arguments=arguments),
    )


def _dns_with_address(spec: PortSpec, adapter: Adapter) -> str:
    """`Set-ManagementAddress` sets DNS servers too, even in a run without the Dns step."""
    servers, present = ", ".join(spec.dns_servers or adapter.dns_servers), ", ".join(adapter.dns_servers)
    replaced = f", in place of {present}" if present not in ("", servers) else ""
    return servers and f"Set together with the DNS servers {servers}{replaced}."


def sets_address(item: Item) -> bool:
    """Whether the item is about the management port's static address."""
    return item.step == STEP.name and item.is_planned and item.desired.startswith("static ")


def _vlans(node: Node) -> Iterator[Item]:
    if not node.options.set_vlan or node.spec.management_vlan_id is None:
        return
    if is_member(node):
        yield _item(id="management VLAN", action=Action.INFO, reason="A deployed cluster keeps its own VLANs.")
        return
    for carrier in carriers(node):
        adapter, wanted = carrier.adapter, wanted_vlan(node, carrier.adapter)
        current, desired = describe_vlan(adapter.vlan_id), describe_vlan(wanted)
        item = partial(_item, id=carrier.id, port=adapter.mac, current=current, desired=desired)
        if adapter.vlan_id == wanted:
            yield item(action=Action.OK)
        elif not isinstance(adapter, Port):
            yield item(action=Action.BLOCKED, reason=f"{adapter.name} is on a virtual switch. {SET_ON_THE_SWITCH}")
        elif not adapter.can_tag:
            reason = f"The driver of {adapter.name} has no VlanID property. Install the OEM's driver first."
            yield item(action=Action.BLOCKED, reason=reason)
        elif problem := way_out_blocked(node):
            yield item(action=Action.BLOCKED, reason=problem)
        else:
            yield item(action=Action.CHANGE, disruptive=True)


def _as_one_change(node: Node, address: Item, vlans: list[Item]) -> list[Item]:
    """The address and the VLAN tags share one operation, because neither can be tested without the other."""
    changes = [item for item in vlans if item.action is Action.CHANGE]
    if not changes:
        return [address, *vlans]
    # The operation sets one tag, and an access port wants another than a trunk.
    later = [item for item in changes if item.desired != changes[0].desired]
    vlans = [
        item.withheld(Action.SKIPPED, "Waits for the other ports' VLAN") if item in later else item for item in vlans
    ]
    macs: list[JsonValue] = [item.port for item in changes if item not in later]
    wanted = next(wanted_vlan(node, each.adapter) for each in carriers(node) if each.id == changes[0].id)
    traffic = describe_vlan(wanted) if wanted else "untagged traffic"
    vlan: JsonValue = {"id": wanted, "macs": macs, "likely_cause": f"check that its switch port carries {traffic}."}
    base = address.operation or Operation(
        function="Set-ManagementVlan", arguments={"DnsServers": _coming_dns_servers(node), "WayOut": way_out(node)}
    )
    shared = {"operation": Operation(function=base.function, arguments=base.arguments | {"Vlan": vlan})}
    return [item.model_copy(update=shared) if item.action is Action.CHANGE else item for item in (address, *vlans)]


def _remark(spec: PortSpec, adapter: Adapter) -> str | None:
    """How a port that is left alone differs from the file."""
    if spec.mode is AddressMode.DHCP_RESERVATION:
        if not adapter.dhcp:
            return "DHCP is off, so the reservation is not in use. Turn it on, or set ip_assignment to static."
        if spec.address and not adapter.holds(spec.address):
            return f"Check the DHCP reservation for {adapter.mac}."
    if spec.mode is AddressMode.STATIC and (adapter.dhcp or not adapter.holds(spec.address)):
        return "Only the management port is given its address. Set this one by hand, or leave it to the deployment."
    return None if adapter.addresses else "The port has no address."


def _other_port(node: Node, spec: PortSpec) -> Item:
    port = find_port(node, spec)
    item = partial(
        _item,
        id=spec.name,
        port=spec.mac,
        current=port.addressing if port else "not on the node",
        desired=_wanted(spec),
    )
    if is_bmc_port(node, spec):
        return item(action=Action.INFO, current="the BMC's port", desired="", reason=BMC_LEFT_ALONE)
    if spec.is_unused and (port is None or not port.enabled or spec.mode is not AddressMode.NONE):
        return item(action=Action.OK)
    if port is None:
        return item(action=Action.BLOCKED, reason=f"No port has the MAC {spec.mac}. Correct it, or check the card.")
    if not port.enabled:
        return item(action=Action.INFO, reason=f"{port.name} is disabled, though the file does not mark it unused.")
    if spec.name in node.spec.ports_without_dhcp and _asks_in_vain(node, port):
        return item(action=Action.CHANGE, desired=_CLEARED, reason=_ADDRESSED_LATER, disruptive=True)
    if spec.mode is not AddressMode.NONE:
        remark = _remark(spec, port)
        return item(action=Action.INFO if remark else Action.OK, reason=remark or "")
    if not (port.dhcp or port.addresses or port.gateways):
        return item(action=Action.OK)
    if not (port.dhcp or port.gateways) and is_member(node):
        return item(action=Action.INFO, reason="A deployed cluster gives its storage and cluster ports addresses.")
    if problem := way_out_blocked(node) or holds_management(node, port):
        return item(action=Action.BLOCKED, reason=problem)
    return item(action=Action.CHANGE, disruptive=True)


def _unlisted_ports(node: Node) -> Iterator[Item]:
    """The storage and cluster ports that the file knows only by their names in Windows."""
    listed = {spec.mac for spec in node.spec.ports}
    for name in node.spec.ports_without_dhcp:
        if (port := port_called(node, name)) and port.mac not in listed and _asks_in_vain(node, port):
            item = partial(_item, id=name, port=port.mac, current=port.addressing, desired=_CLEARED)
            yield item(action=Action.CHANGE, reason=_ADDRESSED_LATER, disruptive=True)


def _asks_in_vain(node: Node, port: Port) -> bool:
    """DHCP is on, but the port has no address. So nothing uses it, and turning DHCP off takes nothing away."""
    is_idle = port.enabled and port.dhcp and not (port.addresses or port.gateways)
    return is_idle and not (is_member(node) or way_out_blocked(node) or holds_management(node, port))


def _clear(node: Node, items: list[Item]) -> Operation:
    """Clears all the ports in one operation."""
    return Operation(
        function="Clear-Ports",
        arguments={
            "Macs": [item.port for item in items],
            "DnsServers": _coming_dns_servers(node),
            "WayOut": way_out(node),
        },
    )


def _coming_dns_servers(node: Node) -> list[JsonValue]:
    """Testing a network change needs DNS, so the change also sets the servers that the Dns step is about to set."""
    spec, is_physical = node.spec.management, isinstance(management_adapter(node), Port)
    return [*spec.dns_servers] if spec.mode is AddressMode.STATIC and selects(node, "Dns") and is_physical else []


def _second_gateways(node: Node) -> Iterator[Item]:
    ports, management = node.fact(PORTS), management_adapter(node)
    if management is None:
        return
    removed = {spec.mac for spec in node.spec.ports if spec.is_unused or spec.mode is AddressMode.NONE}
    for adapter in (*(port for port in ports.physical if port.mac not in removed), *ports.virtual):
        if adapter.gateways and adapter is not management:
            yield _item(
                id=f"gateway on {adapter.mac}",
                action=Action.BLOCKED,
                current=f"{adapter.name}: {adapter.addressing}",
                desired="no gateway",
                reason="Only the management port may have a default gateway. Remove this one, or list the port in "
                "the file with ip_assignment none.",
            )


def _wanted(spec: PortSpec) -> str:
    match spec.mode:
        case AddressMode.NONE:
            return _CLEARED
        case AddressMode.STATIC:
            return f"static {cidr_of(spec)}" + (f", gateway {spec.gateway}" if spec.gateway else "")
        case AddressMode.DHCP_RESERVATION:
            return f"DHCP, reserved {spec.address or 'address'}"
        case _:
            return f"left alone ({spec.mode})"


STEP = Step(
    name="Network",
    facts=(PORTS, MEMBERSHIP),
    compare=compare,
    before_deployment_only=True,
    repairs=("Set-ManagementAddress", "Set-ManagementVlan", "Clear-Ports"),
)
