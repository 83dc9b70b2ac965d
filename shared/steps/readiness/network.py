"""What Microsoft's validation asks of a node's ports and addresses."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network
from urllib.parse import urlsplit

from shared.facts.cluster import is_member, way_in
from shared.facts.hardware import is_virtual
from shared.facts.miscabling import whereabouts
from shared.facts.node import Node
from shared.facts.ports import LINKS, PORTS, Adapter, Port, management_adapter, port_called
from shared.facts.vlan import SET_ON_THE_SWITCH, carriers, describe_vlan, wanted_vlan
from shared.items import Severity
from shared.spec.model import Intent
from shared.steps.readiness.directory import quoted
from shared.steps.readiness.node_check import OURS, Cure, Finding, NodeCheck, on_port

_TRAFFIC = frozenset({"management", "compute", "storage"})
_PODS, _SERVICES = IPv4Network("10.244.0.0/16"), IPv4Network("10.96.0.0/12")
_INBOX_PROVIDER = re.compile("Microsoft|Windows", re.IGNORECASE)
_PUBLIC_RESOLVERS = {
    "AdGuard": ("94.140.14.0/23",),
    "Cloudflare": ("1.1.1.0/24", "1.0.0.0/24"),
    "Comodo": ("8.26.56.26", "8.20.247.20"),
    "Google": ("8.8.8.8", "8.8.4.4"),
    "Level 3": ("4.2.2.0/29",),
    "OpenDNS": ("208.67.220.0/22",),
    "Quad9": ("9.9.9.0/24", "149.112.112.0/24"),
    "UltraDNS": ("64.6.64.6", "64.6.65.6"),
}


def intent_ports(node: Node, intent: Intent) -> dict[str, Port]:
    """Returns the intent's ports that the node has, by the names that the intent gives them."""
    return {name: port for name in intent.adapters if (port := port_called(node, name))}


def _named_for_the_cluster(node: Node) -> list[str]:
    by_intent = [name for intent in node.spec.intents for name in intent.adapters]
    return by_intent + [network.adapter for network in node.spec.deployment.cluster_networks if network.adapter]


def _cluster_ports(node: Node) -> dict[str, Port]:
    """Returns the ports that the deployment will use. In a file without intents, the ports' roles decide."""
    by_role = [spec.name for spec in node.spec.ports if _TRAFFIC.intersection(spec.roles) and not spec.is_unused]
    return {name: port for name in _named_for_the_cluster(node) or by_role if (port := port_called(node, name))}


def renaming(node: Node) -> str:
    if node.options.rename_adapters:
        return "Apply the AdapterNames step, or rename the port with Rename-NetAdapter."
    return "Apply without --no-rename-adapters."


@NodeCheck(
    "port-name", "HostNetworkConfigurationReadiness", fix="Apply the AdapterNames step.", cure=on_port("AdapterNames")
)
def adapter_names(node: Node) -> Iterator[Finding]:
    """An intent or a cluster network names a port, and no port of the node has that name. It is only a warning
    if `--no-rename-adapters` lets the run's parameter file carry the name that the port has."""
    # A cluster that is running has its names already.
    is_carried = not node.options.rename_adapters and not way_in(node)
    listed = {spec.name.casefold() for spec in node.spec.ports if not spec.is_unnamed}
    for name in dict.fromkeys(_named_for_the_cluster(node)):
        port = port_called(node, name)
        if port is None:
            fix = f"List the port in network_adapters with its MAC. {renaming(node)}"
            yield Finding(f"name of {name}", "no such port", name, fix=fix)
        elif port.name.casefold() == name.casefold():
            continue
        elif is_carried and name.casefold() in listed:
            fix = f"Deploy with this run's parameter file, which has {port.name}. Or drop --no-rename-adapters."
            yield Finding(f"name of {name}", port.name, name, port.mac, fix, Severity.WARNING)
        else:
            yield Finding(f"name of {name}", port.name, name, port.mac, renaming(node))


@NodeCheck(
    "inbox-driver",
    "InboxDriver",
    fix="Apply with the OEM's SBE package, or install its driver by hand.",
    cure=on_port("Drivers"),
    on_members=True,
)
def inbox_drivers(node: Node) -> Iterator[Finding]:
    """A port that the cluster will use has a driver from "Microsoft" or "Windows". A virtual machine is exempt."""
    package = node.package
    fix = f"If the Drivers step cannot take one from {package.name}, install the OEM's by hand." if package else None
    for name, port in _cluster_ports(node).items():
        if _INBOX_PROVIDER.search(port.driver.provider) and not is_virtual(node):
            yield Finding(f"driver of {name}", f"inbox {port.driver.version}", "the OEM's driver", port.mac, fix)


def inbox_findings(node: Node, intent: Intent) -> tuple[str, ...]:
    """The IDs of those that are about the intent's ports."""
    macs = {port.mac for port in intent_ports(node, intent).values()}
    return tuple(found.id for found in inbox_drivers.findings(node) if found.port in macs)


@NodeCheck(
    "mixed-drivers",
    "DriverConsistency",
    fix="Install the same driver on every port of the intent.",
    cure=Cure(("Drivers",)),
    on_members=True,
)
def mixed_drivers(node: Node) -> Iterator[Finding]:
    """The ports of one intent have different driver versions."""
    for intent in node.spec.intents:
        versions = {name: port.driver.version for name, port in intent_ports(node, intent).items()}
        if len(set(versions.values())) > 1:
            current = ", ".join(f"{name} {version}" for name, version in versions.items())
            causes = inbox_findings(node, intent)
            yield Finding(f"drivers of intent {intent.name}", current, "one version", caused_by=causes)


@NodeCheck(
    "no-link",
    "HostNetworkConfigurationReadiness",
    fix="Check the cable, the transceiver and the switch port.",
    on_members=True,
)
def links(node: Node) -> Iterator[Finding]:
    """A port that the cluster will use is disabled or has no link."""
    for name, port in _cluster_ports(node).items():
        if not port.enabled:
            fix = f"Run Enable-NetAdapter -Name {quoted(port.name)}, or mark it unused and take it out of any intent."
            yield Finding(f"link of {name}", "disabled", "up", fix=fix)
        elif port.mac not in node.fact(LINKS).up:
            fix = f"{links.fix} {whereabouts(node, port.mac) or f'The port is {name} (MAC {port.mac}).'}"
            yield Finding(f"link of {name}", "down", "up", fix=fix)


@NodeCheck(
    "management-vlan",
    "InfraIP-IPReadiness",
    fix="Apply the Network step without --no-set-vlan, or correct the file.",
    cure=Cure(("Network",), lambda change, finding: change.id == finding.id),
)
def management_vlan(node: Node) -> Iterator[Finding]:
    """The VLAN tag of a management port is not the one in the file."""
    for subject, name, adapter in carriers(node):
        if adapter.vlan_id != (wanted := wanted_vlan(node, adapter) or 0):
            current = f"{describe_vlan(adapter.vlan_id)} on {name}"
            yield Finding(subject, current, describe_vlan(wanted), adapter.mac, _tagging(node, adapter))


def _tagging(node: Node, adapter: Adapter) -> str | None:
    if not isinstance(adapter, Port):
        return SET_ON_THE_SWITCH
    if node.spec.management_vlan_id is None:
        return "Set networking.management.vlan_id to this tag, or to 0 and apply."
    return None


@NodeCheck(
    "storage-vlan",
    "StorageAdapterReadiness",
    fix="Remove it with Set-NetAdapter -VlanID 0. The deployment tags storage traffic itself.",
)
def storage_vlan(node: Node) -> Iterator[Finding]:
    """A storage port that does not also carry management traffic has a VLAN tag."""
    names = [spec.name for spec in node.spec.ports if "storage" in spec.roles]
    names += node.spec.storage_ports
    names += [network.adapter for network in node.spec.deployment.cluster_networks if network.adapter]
    # Where storage shares the management ports, the management VLAN belongs there.
    shared = [carrier.adapter for carrier in carriers(node)]
    for name in dict.fromkeys(names):
        port = port_called(node, name)
        if port and port.vlan_id and port not in shared:
            fix = storage_vlan.fix.replace("Set-NetAdapter", f"Set-NetAdapter -Name {quoted(port.name)}")
            yield Finding(f"VLAN of {name}", describe_vlan(port.vlan_id), describe_vlan(0), fix=fix)


@NodeCheck(
    "no-gateway",
    "NetworkDefaultGatewayRequirement",
    fix="Apply the Network step or, under DHCP, give the scope a router.",
    cure=on_port("Network"),
    on_members=True,
)
def default_gateway(node: Node) -> Iterator[Finding]:
    """The management port has no default gateway."""
    adapter = management_adapter(node)
    if adapter is None or not adapter.gateways:
        fix = "Give the management adapter its gateway back by hand." if is_member(node) else None
        yield Finding("default gateway", "none", "one, on the management port", adapter.mac if adapter else None, fix)


@NodeCheck("first-adapter", "MgmtIP-On-Correct-Adapter", fix="List that port first among the intent's adapters.")
def first_adapter(node: Node) -> Iterator[Finding]:
    """The management address is on a port that is not the first of the management intent."""
    if not isinstance(adapter := management_adapter(node), Port):
        return
    for intent in node.spec.intents:
        if "management" in intent.traffic and intent.adapters:
            first = intent.adapters[0]
            if port_called(node, first) not in (adapter, None):
                name = adapter.name if node.spec.management.is_unnamed else node.spec.management.name
                fix = f"List {name} first among the adapters of the intent {intent.name}."
                current = f"address on {adapter.name}"
                yield Finding(f"first adapter of {intent.name}", current, f"on {first}", fix=fix)


@NodeCheck(
    "many-gateways",
    "NetworkDefaultGatewayRequirement",
    fix="List the port with ip_assignment: none and apply, or run Remove-NetRoute.",
    cure=on_port("Network", "UnusedAdapters"),
)
def other_gateways(node: Node) -> Iterator[Finding]:
    """The node has more than one default gateway."""
    ports, management = node.fact(PORTS), management_adapter(node)
    own = management.gateways[:1] if management else ()
    for adapter in ports.adapters if own else ():
        if others := [gateway for gateway in adapter.gateways if gateway not in own]:
            current, wanted = ", ".join(others), f"only {own[0]}"
            fix = f"List {adapter.name} with ip_assignment: none and apply, or remove its gateway with Remove-NetRoute."
            yield Finding(f"gateway of {adapter.name}", current, wanted, adapter.mac, fix)


@NodeCheck(
    "no-dns-server",
    "ManagementAdapterReadiness",
    fix="Apply the Dns step or, under DHCP, give the scope its servers.",
    cure=on_port("Dns"),
)
def dns_servers(node: Node) -> Iterator[Finding]:
    """The management port has an address but no DNS server."""
    adapter = management_adapter(node)
    if adapter and adapter.addresses and not adapter.dns_servers:
        yield Finding("DNS servers", "none", "one or more", adapter.mac)


@NodeCheck(
    "public-dns",
    OURS,
    fix="Use only servers that resolve the site's own domain, and let them forward.",
    cure=on_port("Dns"),
)
def public_dns(node: Node) -> Iterator[Finding]:
    """The file or the management port names a well-known public resolver as a DNS server."""
    adapter = management_adapter(node)
    for server in dict.fromkeys((*node.spec.management.dns_servers, *(adapter.dns_servers if adapter else ()))):
        for operator, networks in _PUBLIC_RESOLVERS.items():
            if any(IPv4Address(server) in IPv4Network(network) for network in networks):
                port = adapter.mac if adapter and server not in node.spec.management.dns_servers else None
                current = f"{operator}'s public resolver"
                yield Finding(f"DNS server {server}", current, "the site's own", port)


KUBERNETES_RANGE = NodeCheck(
    "kubernetes-range",
    "AKS-ServiceCidr, AKS-DnsServer, AKS-ProxyServer",
    fix="Azure Local keeps this range for Kubernetes. Use an address outside it.",
    severity=Severity.WARNING,
    cure=on_port("Network", "Dns"),
    meaning="An address is in 10.96.0.0/12, or one that `reserved-address` does not cover is in 10.244.0.0/16. "
    "For a DNS server or a proxy, Microsoft's own rating is only Informational.",
)


@NodeCheck("reserved-address", "AKS-PodCidr", fix=KUBERNETES_RANGE.fix, cure=on_port("Network"))
def reserved_ranges(node: Node) -> Iterator[Finding]:
    """The infrastructure pool, the management address or its gateway is in 10.244.0.0/16."""
    spec, proxy, deployment = node.spec.management, node.spec.proxy, node.spec.deployment
    adapter = management_adapter(node)
    beside_the_pool = (spec.address, spec.gateway, deployment.pool_start, deployment.pool_end)
    in_the_file = (*beside_the_pool, *spec.dns_servers, urlsplit(proxy.url).hostname if proxy else None)
    holders: dict[str, str | None] = dict.fromkeys(filter(None, in_the_file))
    for port in node.fact(PORTS).physical:
        for text in (*port.ips, *port.gateways, *port.dns_servers):
            holders.setdefault(text, port.mac)
    for text, mac in holders.items():
        try:
            address = IPv4Address(text)
        except ValueError:
            continue  # A proxy can go by name.
        for network in (_PODS, _SERVICES):
            if address in network:
                # Validation stops only for a pool in the pods' range, and the pool is in the management subnet.
                stops = network is _PODS and (text in beside_the_pool or (adapter and adapter.holds(text)))
                check = None if stops else KUBERNETES_RANGE
                yield Finding(f"address {address}", f"in {network}", f"outside {network}", mac, check=check)
