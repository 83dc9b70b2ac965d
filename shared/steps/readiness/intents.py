"""What Network ATC needs of the ports of each intent, and of the virtual switch if one was made beforehand."""

import re
from collections.abc import Iterator

from shared.facts.hardware import PORT_ABILITIES, PortAbility, is_virtual, rdma_override
from shared.facts.node import Node
from shared.facts.ports import Adapter, Port, management_adapter, port_called
from shared.items import Severity
from shared.spec.model import AddressMode, Identity, Intent, NodeSpec, Rdma
from shared.steps.readiness.network import intent_ports
from shared.steps.readiness.node_check import Finding, NodeCheck, on_port

_SLOWEST_STORAGE_MBPS = 10_000
LEASED = (AddressMode.DHCP, AddressMode.DHCP_RESERVATION)


def storage_only(spec: NodeSpec) -> list[Intent]:
    return [
        intent for intent in spec.intents if {"management", "compute", "storage"} & {*intent.traffic} == {"storage"}
    ]


def abilities(node: Node, intent: Intent) -> dict[str, PortAbility]:
    """Returns what each of the intent's ports can do. Ports without a link are left out."""
    known = node.fact(PORT_ABILITIES).ports
    return {name: known[port.mac] for name, port in intent_ports(node, intent).items() if port.mac in known}


def describe_speed(mbps: int) -> str:
    return f"{mbps / 1000:g} Gbps"


def _chip(port: Port) -> str:
    found = re.search(r"VEN_\w{4}&DEV_\w{4}", " ".join(port.hardware_ids).upper())
    return found[0] if found else "not PCI"


@NodeCheck(
    "mixed-ports",
    "HostNetworkConfigurationReadiness",
    fix="Give the intent ports of one model, and check their cables and switch ports.",
)
def symmetry(node: Node) -> Iterator[Finding]:
    """The ports of one intent have different chips or link speeds."""
    for intent in node.spec.intents:
        chips = {name: _chip(port) for name, port in intent_ports(node, intent).items()}
        speeds = {name: describe_speed(port.mbps) for name, port in abilities(node, intent).items()}
        for subject, values, causes in (("models", chips, ()), ("speeds", speeds, too_slow(node, intent))):
            if len(set(values.values())) > 1:
                current = ", ".join(f"{name} {value}" for name, value in values.items())
                yield Finding(f"{subject} of intent {intent.name}", current, "one", caused_by=causes)


@NodeCheck(
    "port-feature",
    "HostNetworkConfigurationReadiness",
    fix="Install the OEM's driver, or use another port.",
    cure=on_port("Drivers"),
)
def features(node: Node) -> Iterator[Finding]:
    """A port of an intent lacks VLAN ID, RSS or full duplex."""
    for intent in node.spec.intents:
        ports = intent_ports(node, intent)
        for name, port in abilities(node, intent).items():
            if port.lacks:
                current, wanted = f"no {', no '.join(port.lacks)}", "VLAN ID, RSS and full duplex"
                yield Finding(f"features of {name}", current, wanted, ports[name].mac)


_RDMA_FIX = "Turn RDMA on in the ports' firmware and in Windows, or set the intent's `network_direct` to false."
RDMA_OVERRIDE = NodeCheck(
    "rdma-override",
    "HostNetworkConfigurationReadiness",
    fix=_RDMA_FIX,
    severity=Severity.WARNING,
    meaning="An intent that does not need RDMA has a port without it, so the deployment must turn RDMA off.",
)
SLOW_STORAGE = NodeCheck(
    "slow-storage",
    "HostNetworkConfigurationReadiness",
    fix="Check the cables and the switch ports, or use faster ports.",
    meaning="A storage port of a physical server runs below 10 Gbps, and the file does not turn its RDMA off.",
)


@NodeCheck("no-rdma", "HostNetworkConfigurationReadiness", fix=_RDMA_FIX)
def rdma(node: Node) -> Iterator[Finding]:
    """A port has no working RDMA, though its intent asks for it, as a physical server's storage does by default."""
    for intent in node.spec.intents:
        if intent.name in node.spec.deployment.intents_without_rdma:
            continue
        ports, subject = abilities(node, intent), f"of intent {intent.name}"
        is_needed = "storage" in intent.traffic and not is_virtual(node)
        if unfit := [f"{name} {port.rdma}" for name, port in ports.items() if port.rdma]:
            check = None if is_needed or rdma_override(node, intent) else RDMA_OVERRIDE
            yield Finding(f"RDMA {subject}", ", ".join(unfit), "working, or `network_direct: false`", check=check)
        slow = {name: port.mbps for name, port in ports.items() if port.mbps < _SLOWEST_STORAGE_MBPS}
        if is_needed and slow:
            current, fix = describe_speed(min(slow.values())), f"{SLOW_STORAGE.fix} Too slow: {', '.join(slow)}."
            yield Finding(f"speed {subject}", current, "10 Gbps or more", fix=fix, check=SLOW_STORAGE)


def too_slow(node: Node, intent: Intent) -> tuple[str, ...]:
    """The ID of the intent's `slow-storage` finding, if it has one. That explains any difference in its speeds."""
    subject = f"speed of intent {intent.name}"
    return tuple(found.id for found in rdma.findings(node) if found.id == subject)


@NodeCheck(
    "rdma-technology",
    "HostNetworkConfigurationReadiness",
    fix="Set the intent's `network_direct_technology` to one that its ports have, or install the OEM's driver.",
    cure=on_port("Drivers"),
)
def rdma_technology(node: Node) -> Iterator[Finding]:
    """An intent asks for an RDMA technology that a port lacks, or has a `jumbo_packet` and RDMA of no technology."""
    for intent in node.spec.intents:
        wanted, ports = rdma_override(node, intent), intent_ports(node, intent)
        if wanted is Rdma.ON:
            fix = "Its jumbo_packet makes an override. Give it a `network_direct_technology`, or turn RDMA off."
            yield Finding(f"RDMA technology of intent {intent.name}", "not named", "named", fix=fix)
        elif wanted:
            for name, port in abilities(node, intent).items():
                if port.rdma_technologies is not None:
                    offered = ", ".join(port.rdma_technologies) or "none"
                    yield Finding(f"RDMA technology of {name}", offered, wanted.value, ports[name].mac)


@NodeCheck(
    "storage-address",
    "StorageAdapterReadiness",
    fix="List the port with ip_assignment: none, then apply. The deployment gives it its address.",
    cure=on_port("Network"),
)
def storage_addresses(node: Node) -> Iterator[Finding]:
    """A port that carries only storage or cluster traffic has an address, or has DHCP on."""
    deployment = node.spec.deployment
    names = [name for intent in storage_only(node.spec) for name in intent.adapters]
    for name in dict.fromkeys(names + [each.adapter for each in deployment.cluster_networks if each.adapter]):
        port = port_called(node, name)
        if port is None or not (port.dhcp or port.addresses):
            continue
        listed = next((spec for spec in node.spec.ports if spec.mac == port.mac), None)
        # Validation accepts the address that the deployment is told to give the port.
        if deployment.storage_auto_ip is False and listed and port.holds(listed.address) and not port.dhcp:
            continue
        is_cleared = name in node.spec.ports_without_dhcp or (listed and listed.mode is AddressMode.NONE)
        mac = port.mac if is_cleared else None
        yield Finding(f"address of {name}", port.addressing, "DHCP off, no address", mac)


def _management_intent(spec: NodeSpec) -> Intent | None:
    return next((intent for intent in spec.intents if "management" in intent.traffic), None)


def _leases(node: Node, management: Adapter) -> tuple[bool, bool]:
    """Whether the file's management port has a lease, and whether the deployment expects one."""
    mode, use_dhcp = node.spec.management.mode, node.spec.deployment.use_dhcp
    by_the_file = management.dhcp if mode is AddressMode.PRECONFIGURED else mode in LEASED
    return by_the_file, by_the_file if use_dhcp is None else use_dhcp


@NodeCheck(
    "local-identity-dhcp",
    "the Environment Checker",
    fix="Give the management port ip_assignment: static, set networking.management.use_dhcp to false, and apply.",
)
def static_addresses(node: Node) -> Iterator[Finding]:
    """The site has local identity, which needs static addresses, and is to be deployed with DHCP."""
    if node.spec.deployment.identity is Identity.LOCAL_IDENTITY and (management := management_adapter(node)):
        _, wants_lease = _leases(node, management)
        if wants_lease:
            yield Finding("addresses under local identity", "DHCP", "static")


@NodeCheck(
    "address-source",
    "ManagementAdapterReadiness",
    fix="Make networking.management.use_dhcp and the port's ip_assignment agree, then apply.",
    cure=on_port("Network"),
)
def address_source(node: Node) -> Iterator[Finding]:
    """A management port has a lease in a static deployment, or a static address in a DHCP deployment."""
    spec, management = node.spec.management, management_adapter(node)
    if management is None:
        return
    by_the_file, wants_lease = _leases(node, management)
    intent = _management_intent(node.spec)
    partners = intent_ports(node, intent) if intent else {}
    adapters: dict[str, Adapter] = {name: port for name, port in partners.items() if port != management}
    for name, adapter in ({spec.name: management} | adapters).items():
        file_is_at_odds = adapter is management and by_the_file != wants_lease
        if (adapter.addresses or file_is_at_odds) and adapter.dhcp != wants_lease:
            wanted = "a lease, in a DHCP deployment" if wants_lease else "no lease, in a static deployment"
            mac = None if file_is_at_odds else adapter.mac
            yield Finding(f"source of {name}'s address", adapter.addressing, wanted, mac)


@NodeCheck(
    "virtual-switch",
    "ManagementAdapterReadiness",
    fix="Remove the switch, add the missing ports to it, or rename its adapter, as the finding says.",
)
def virtual_switch(node: Node) -> Iterator[Finding]:
    """A virtual switch is not for management, lacks a port of that intent, or has a misnamed adapter."""
    management, intent = management_adapter(node), _management_intent(node.spec)
    if management is None or intent is None:
        return
    if isinstance(management, Port):
        ports = {name: port for each in node.spec.intents for name, port in intent_ports(node, each).items()}
        # A port that is enabled and has no IPv4 is under a virtual switch.
        if taken := [name for name, port in ports.items() if port.enabled and not port.has_ip]:
            fix = f"Remove the virtual switch, or bind IPv4 to {', '.join(taken)} again."
            current, wanted = f"{', '.join(taken)} without IPv4", "none, or one for management"
            yield Finding("virtual switch", current, wanted, fix=fix)
        return
    if management.name.casefold() != (name := f"vManagement({intent.name})").casefold():
        fix = "Rename it with both Rename-VMNetworkAdapter and Rename-NetAdapter."
        yield Finding("virtual management adapter", management.name, name, fix=fix)
    if outside := [name for name, port in intent_ports(node, intent).items() if port.has_ip]:
        current, wanted = f"without {', '.join(outside)}", f"every port of the intent {intent.name}"
        yield Finding("virtual switch", current, wanted, fix=f"Run Add-VMSwitchTeamMember for {', '.join(outside)}.")
