"""A change that could cut a node off must prove that Azure is still reachable. This prepares that proof."""

from urllib.parse import urlsplit

from pydantic import JsonValue

from shared.facts.node import Node
from shared.facts.ports import Adapter, Port, management_adapter, management_blocked
from shared.facts.vlan import SET_ON_THE_SWITCH, describe_vlan, wanted_vlan
from shared.spec.model import AddressMode, Proxy


def selects(node: Node, step: str) -> bool:
    return not node.options.steps or step.casefold() in (name.casefold() for name in node.options.steps)


def _may_change_network(node: Node) -> bool:
    """The Network step's changes are disruptive, so a standing approval covers none of them."""
    return selects(node, "Network") and not node.is_unattended


def network_sets_address(node: Node) -> bool:
    """Whether the Network step will have set the file's management address by the time a later change runs."""
    return node.spec.management.mode is AddressMode.STATIC and _may_change_network(node)


def _network_sets_vlan(node: Node, adapter: Adapter) -> bool:
    """Whether the Network step is about to change the management port's VLAN tag."""
    can_be_tagged = isinstance(adapter, Port) and adapter.can_tag
    differs = wanted_vlan(node, adapter) not in (None, adapter.vlan_id)
    return differs and node.options.set_vlan and _may_change_network(node) and can_be_tagged


def way_out_blocked(node: Node) -> str | None:
    """Why no way to Azure could be proved from the management port in this run."""
    if problem := management_blocked(node):
        return f"Left alone while the management port is Blocked. {problem}"
    adapter = management_adapter(node)
    if adapter is None or adapter.addresses or network_sets_address(node) or _network_sets_vlan(node, adapter):
        return None
    is_static = node.spec.management.mode is AddressMode.STATIC
    fix = "Run the Network step too." if is_static else f"Check its cable, and the DHCP server for {adapter.mac}."
    if not is_static and (cause := wrong_vlan(node, adapter)):
        fix = f"The likely cause is its VLAN: {cause}"
    return f"The management port has no address from which to prove a way to Azure. {fix}"


def holds_management(node: Node, port: Port) -> str | None:
    """The objection to clearing or disabling the port, if it is the management port."""
    if port is management_adapter(node):
        return f"{port.name} holds the management address. Correct its role or its mac_address in the file."
    return None


def way_out(node: Node) -> JsonValue:
    """Builds the argument of `Get-AzureRoute`. Call it only if `way_out_blocked` found nothing."""
    adapter = management_adapter(node)
    return {
        "mac": adapter.mac if adapter else None,
        "virtual_adapter": adapter.name if adapter and not isinstance(adapter, Port) else None,
        "address": node.spec.management.address,
        "proxy": proxy_argument(node.spec.proxy),
        "likely_cause": wrong_vlan(node, adapter) if adapter else None,
    }


def wrong_vlan(node: Node, adapter: Adapter) -> str | None:
    """How the management adapter's tag differs from the file's, unless this run sets it."""
    wanted = wanted_vlan(node, adapter)
    if wanted in (None, adapter.vlan_id) or adapter.vlan_error or _network_sets_vlan(node, adapter):
        return None
    fix = "Apply the Network step without --no-set-vlan." if isinstance(adapter, Port) else SET_ON_THE_SWITCH
    return f"{adapter.name} has {describe_vlan(adapter.vlan_id)}, and the file says {describe_vlan(wanted)}. {fix}"


def proxy_argument(proxy: Proxy | None) -> JsonValue:
    """The argument of `Get-ProxyFor`. Requests are visible to every Reader, so credentials are left out."""
    if proxy is None:
        return None
    parts = urlsplit(proxy.url if "://" in proxy.url else f"http://{proxy.url}")
    return {"url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", "bypass": [*proxy.bypass]}
