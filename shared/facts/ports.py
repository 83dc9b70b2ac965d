"""The node's network ports, and which of them the master file means. Shared by every step that touches a port."""

from itertools import chain

from pydantic import JsonValue

from shared.facts.cluster import is_member
from shared.facts.node import Fact, Node, Target, UnreadableFact
from shared.model import Model
from shared.spec.model import AddressMode, PortSpec


class Adapter(Model):
    mac: str
    """In upper case, with colons."""
    name: str
    enabled: bool = True
    has_ip: bool = True
    """IPv4 is bound to the adapter. It is not while the adapter is disabled or under a virtual switch."""
    dhcp: bool = False
    addresses: tuple[str, ...] = ()
    """As `ip/prefix`, without the 169.254 address that an idle port gives itself."""
    gateways: tuple[str, ...] = ()
    dns_servers: tuple[str, ...] = ()
    dns_is_static: bool = False
    vlan_id: int = 0
    """For a virtual switch's adapter, the tag that the switch gives it."""
    vlan_error: str | None = None
    """Why the tag could not be read from the virtual switch."""

    @property
    def ips(self) -> list[str]:
        return [address.partition("/")[0] for address in self.addresses]

    def holds(self, address: str | None) -> bool:
        return address in self.ips

    @property
    def addressing(self) -> str:
        if not self.enabled:
            return "disabled"
        return describe_addressing(self.dhcp, self.addresses, self.gateways)


class InstalledDriver(Model):
    provider: str = ""
    version: str = ""

    @property
    def is_inbox(self) -> bool:
        return self.provider.casefold().startswith("microsoft")


class Port(Adapter):
    """A physical adapter. Its MAC is the burnt-in one."""

    description: str = ""
    hardware_ids: tuple[str, ...] = ()
    compatible_ids: tuple[str, ...] = ()
    driver: InstalledDriver = InstalledDriver()
    can_tag: bool = True
    """Its driver has the VlanID property. Read only when VLANs are to be set."""


class BmcPort(Model):
    """The BMC's USB port, as the node last saw it. It comes and goes, so nothing else of it is read."""

    mac: str
    name: str


class Ports(Model):
    physical: tuple[Port, ...]
    virtual: tuple[Adapter, ...] = ()
    """The virtual adapters that hold an address, such as a deployed cluster's management adapter."""
    undo_pending: bool = False
    """A script died in a network change. The ports that it touched are given as the undo will leave them."""
    bmc: tuple[BmcPort, ...] = ()
    """Given only if the file lists its MAC, or gives its name to a port."""

    @property
    def adapters(self) -> tuple[Adapter, ...]:
        return (*self.physical, *self.virtual)

    def holder_of(self, address: str | None) -> str | None:
        """The MAC of the first adapter that holds the address."""
        return next((each.mac for each in self.adapters if each.holds(address)), None)


class Links(Model):
    up: tuple[str, ...]
    """The MACs of the ports that have a link."""


def _questions(target: Target) -> dict[str, JsonValue]:
    listed: list[JsonValue] = [each for port in target.spec.ports if port.mac for each in (port.mac, port.name)]
    return {"Listed": listed, "ForTagging": target.options.set_vlan}


PORTS = Fact("Ports", Ports, _questions)
LINKS = Fact("Links", Links, steady=False)

BMC_LEFT_ALONE = "A USB port is the BMC's, and is left alone. The file need not list it."
ON_A_VIRTUAL_ADAPTER = (
    "The management address is on a virtual adapter, whose settings rackready does not change. "
    "Make this change by hand, or correct the file."
)


def describe_addressing(dhcp: bool, addresses: tuple[str, ...], gateways: tuple[str, ...]) -> str:
    source = "DHCP" if dhcp else "static" if addresses else "DHCP off,"
    held = ", ".join(addresses) or ("with no lease" if dhcp else "no address")
    return f"{source} {held}, " + (f"gateway {', '.join(gateways)}" if gateways else "no gateway")


def find_port(node: Node, spec: PortSpec) -> Port | None:
    """The port with the file's MAC or, where the file gives none, the one that already holds the address."""
    ports = node.fact(PORTS)
    mac = spec.mac or ports.holder_of(spec.address)
    return next((port for port in ports.physical if port.mac == mac), None)


def is_bmc_port(node: Node, spec: PortSpec) -> bool:
    return any(port.mac == spec.mac for port in node.fact(PORTS).bmc)


def port_called(node: Node, name: str) -> Port | None:
    """Finds the port that an intent names, first among the file's port names and then among the node's."""
    for spec in node.spec.ports:
        if spec.name.casefold() == name.casefold():
            return find_port(node, spec)
    return port_in_windows(node, name)


def port_in_windows(node: Node, name: str) -> Port | None:
    """Finds the port that has this name on the node now, whatever the file calls it."""
    return next((port for port in node.fact(PORTS).physical if port.name.casefold() == name.casefold()), None)


def management_adapter(node: Node) -> Adapter | None:
    """The adapter for the management address: its port or, once a virtual switch has that, the switch's adapter."""
    spec = node.spec.management
    port = find_port(node, spec)
    if port and (port.has_ip or not port.enabled):
        return port
    if not port and spec.mac:
        return None
    virtual = node.fact(PORTS).virtual
    by_address = (adapter for adapter in virtual if adapter.holds(spec.address))
    by_mac = (adapter for adapter in virtual if port and adapter.mac == port.mac)
    by_route = (adapter for adapter in virtual if port and adapter.gateways)
    return next(chain(by_address, by_mac, by_route), port)


def management_address(node: Node) -> str | None:
    """The address that the management adapter holds. Of several, it is the file's."""
    adapter = management_adapter(node)
    held = adapter.ips if adapter else []
    return node.spec.management.address if node.spec.management.address in held else next(iter(held), None)


def cidr_of(spec: PortSpec) -> str:
    return f"{spec.address}/{spec.prefix_length}" if spec.prefix_length else spec.address or ""


def has_static_address(node: Node, adapter: Adapter) -> bool:
    spec = node.spec.management
    extras = set(adapter.addresses) - {cidr_of(spec)}
    return (
        not adapter.dhcp
        and cidr_of(spec) in adapter.addresses
        and (not spec.gateway or adapter.gateways == (spec.gateway,))
        # A cluster puts its own addresses beside that of whichever member owns them.
        and (not extras or is_member(node))
    )


def management_blocked(node: Node) -> str | None:
    """Names a fault of the management port that no step fixes. While there is one, no port or disk is cleared."""
    try:
        ports = node.fact(PORTS)
    except UnreadableFact as error:
        return str(error)
    spec, adapter = node.spec.management, management_adapter(node)
    if is_bmc_port(node, spec):
        return f"The management MAC {spec.mac} is a USB port's, which counts as the BMC's. Name a network card's port."
    if adapter is None and spec.mac:
        found = ", ".join(f"{port.mac} ({port.name})" for port in ports.physical)
        return f"No port has the management MAC {spec.mac}. Correct mac_address in the file; the node has {found}."
    if adapter is None:
        return f"No port holds {spec.address}. Add nodes[].management.mac_address to say which port should."
    if not adapter.enabled:
        return f"The management port {adapter.name} is disabled. Enable it with Enable-NetAdapter."
    if not adapter.has_ip:
        return (
            f"The management port {adapter.name} has no IPv4, and no virtual adapter has its address. "
            "If a virtual switch holds the port, check the address and VLAN of the switch's adapter by hand."
        )
    if spec.mode is AddressMode.STATIC:
        for other in ports.adapters:
            if other is not adapter and other.holds(spec.address):
                return (
                    f"{other.name} ({other.mac}) already holds the management address {spec.address}. "
                    "Correct mac_address in the file, or take the address off that port."
                )
        if not isinstance(adapter, Port) and not has_static_address(node, adapter):
            return ON_A_VIRTUAL_ADAPTER
    return None
