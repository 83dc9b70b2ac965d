"""What a master file asks of each node, with every default filled in and every spelling made canonical."""

from enum import StrEnum
from typing import Any

from pydantic import Field

from shared.model import Model

_KEYS_NAMED = 50


class AddressMode(StrEnum):
    STATIC = "static"
    DHCP_RESERVATION = "dhcp_reservation"
    DHCP = "dhcp"
    PRECONFIGURED = "preconfigured"
    NONE = "none"


class Architecture(StrEnum):
    S2D = "s2d"
    SAN = "san"
    HYBRID = "hybrid"


class SanType(StrEnum):
    FIBRE_CHANNEL = "fibre_channel"
    ISCSI = "iscsi"


class Delivery(StrEnum):
    SKIP = "skip"
    NODE_PULL = "node_pull"
    WINRM_COPY = "winrm_copy"


class ArcMachine(Model):
    subscription_id: str
    resource_group: str
    name: str

    @property
    def resource_id(self) -> str:
        return (
            f"/subscriptions/{self.subscription_id}/resourceGroups/{self.resource_group}"
            f"/providers/Microsoft.HybridCompute/machines/{self.name}"
        )


class SecretReference(Model):
    vault: str
    name: str

    def __str__(self) -> str:
        return f"keyvault://{self.vault}/{self.name}"


class SwitchPort(Model):
    """Where a port's cable should end."""

    switch: str | None = None
    port: str | None = None


class PortSpec(Model):
    name: str
    """The name that the port is to have in Windows, which is its `os_name_override` if it has one."""
    mac: str | None = None
    """The address is in upper case, with colons. Only the management port can lack one."""
    roles: tuple[str, ...] = ()
    mode: AddressMode = AddressMode.NONE
    address: str | None = None
    prefix_length: int | None = None
    gateway: str | None = None
    dns_servers: tuple[str, ...] = ()
    is_access: bool = False
    """Its switch port adds the VLAN tag, so the host must not."""
    is_unnamed: bool = False
    """The file's older form gives the port no name, so `name` is only our word for it."""
    slot: str | None = None
    switch_port: SwitchPort | None = None

    @property
    def is_management(self) -> bool:
        return "management" in self.roles and self.mode is not AddressMode.NONE

    @property
    def is_unused(self) -> bool:
        return "unused" in self.roles


PORT_HINTS = {"ports": {"__all__": {"is_access", "is_unnamed", "slot", "switch_port"}}}
"""None of these causes a change, so hashes leave them out and a file keeps the hash that it had without them."""


class Intent(Model):
    name: str
    traffic: tuple[str, ...] = ()
    adapters: tuple[str, ...] = ()


class Proxy(Model):
    url: str
    bypass: tuple[str, ...] = ()


class LocalAdmin(Model):
    username: str
    password: SecretReference
    allowed_administrators: tuple[str, ...] | None = None
    """The other local users that may be in Administrators. None if any may."""


class SbeSpec(Model):
    path: str | None = None
    """The path is as the file gives it. Only the command line ever opens it."""
    delivery: Delivery = Delivery.SKIP
    node_pull_url: str | None = None


class MsdsmId(Model):
    vendor_id: str
    product_id: str


class SanSpec(Model):
    type: SanType = SanType.FIBRE_CHANNEL
    vendor: str | None = None
    model: str | None = None
    msdsm: MsdsmId | None = None
    infra_lun: str | None = None
    """A LUN number or a disk's unique ID, like `performance_history_lun`."""
    performance_history_lun: str | None = None
    wwpns: tuple[str, ...] = ()
    """Sixteen upper-case hex digits each, with colons."""


class Identity(StrEnum):
    ACTIVE_DIRECTORY = "active_directory"
    LOCAL_IDENTITY = "local_identity"


class Topology(StrEnum):
    STANDARD = "standard"
    RACK_AWARE = "rack_aware"


class Connectivity(StrEnum):
    SWITCHED = "switched"
    SWITCHLESS = "switchless"


class Network(Model):
    name: str | None = None
    adapter: str | None = None
    vlan_id: int | None = None
    subnet: str | None = None


class Fault(Model):
    """A key that is there but cannot be used, and so counts as absent."""

    key: str
    message: str


class Deployment(Model):
    """What Microsoft's validation will be told. It decides findings, and never a change."""

    cluster_name: str | None = None
    node_count: int | None = None
    """How many nodes the file has, whichever of them a run selects."""
    identity: Identity | None = None
    topology: Topology | None = None
    connectivity: Connectivity | None = None
    subnet: str | None = None
    pool_start: str | None = None
    pool_end: str | None = None
    use_dhcp: bool | None = None
    storage_auto_ip: bool | None = None
    storage_networks: tuple[Network, ...] = ()
    cluster_networks: tuple[Network, ...] = ()
    intents_without_rdma: tuple[str, ...] = ()
    """The intents for which the file says `rdma: none`, on the intent or on its ports."""
    domain: str | None = None
    user: str | None = None
    faults: tuple[Fault, ...] = ()


class Rdma(StrEnum):
    """The values are spelt as Microsoft's templates spell them."""

    OFF = "Disabled"
    ON = "Enabled"
    """RDMA is on, with whichever technology the ports have."""
    IWARP = "iWARP"
    ROCE = "RoCE"
    ROCE_V2 = "RoCEv2"


class VolumeMode(StrEnum):
    EXPRESS = "Express"
    INFRA_ONLY = "InfraOnly"
    KEEP_STORAGE = "KeepStorage"


class VaultPlace(Model):
    subscription_id: str | None = None
    resource_group: str | None = None


class OutboundPath(StrEnum):
    DIRECT = "direct"
    PROXY = "proxy"
    ARC_GATEWAY = "arc_gateway"
    PROXY_ARC_GATEWAY = "proxy_arc_gateway"
    PRIVATE_PATH = "private_path"


class LinkSettings(Model):
    """The network settings of a port."""

    rdma: Rdma | None = None
    vlan_id: int | None = None


class Qos(Model):
    """The priorities of cluster and storage traffic. A value that is None is Network ATC's default."""

    cluster_priority: int | None = None
    smb_priority: int | None = None
    smb_bandwidth_percent: int | None = None


class VirtualSwitch(Model):
    enable_iov: bool | None = None
    load_balancing_algorithm: str | None = None
    """The word is spelt as Microsoft's templates spell it."""


class IntentOverrides(Model):
    rdma: Rdma | None = None
    """What `network_direct` and `network_direct_technology` say together."""
    jumbo_packet: int | None = None
    qos: Qos = Qos()
    virtual_switch: VirtualSwitch = VirtualSwitch()


class Chap(StrEnum):
    NONE = "None"
    ONE_WAY = "OneWay"
    MUTUAL = "Mutual"


class IscsiPort(Model):
    subnet: str | None = None
    vlan_id: int | None = None
    portals: tuple[str, ...] = ()
    next_hop: str | None = None


class IscsiNetwork(Model):
    fabric: str
    """The letter is small, as in the role `iscsi:a`."""
    subnet: str | None = None
    vlan_id: int | None = None
    next_hop: str | None = None


class IscsiTarget(Model):
    fabric: str | None = None
    portals: tuple[str, ...] = ()


class ClusterNetworkProperties(Model):
    bandwidth_percentage_smb: int | None = None
    jumbo_packet: int | None = None
    priority_cluster: int | None = None
    priority_smb: int | None = None


class NodeSettings(Model):
    zone: str | None = Field(default=None, alias="rack")
    initiator_iqn: str | None = None
    storage_ips: tuple[str, ...] = Field(default=(), alias="storage_addresses")
    """An address may have its prefix length."""
    network_adapters: dict[str, LinkSettings] = Field(default_factory=dict)


class TemplateSettings(Model):
    """What only the deployment's parameter file needs. `template_keys.py` describes each."""

    cloud: str | None = None
    is_disconnected: bool | None = None
    outbound_path: OutboundPath | None = None
    arc_gateway: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    location: str | None = None
    tenant_id: str | None = None
    resource_provider_id: str | None = None
    deployer: str | None = None
    vaults: dict[str, VaultPlace] = Field(default_factory=dict)
    cluster_vault: str | None = None
    create_vault: bool | None = None
    diagnostics_account: str | None = None
    cloud_witness: bool | None = None
    witness_account: str | None = None
    custom_location: str | None = None
    naming_prefix: str | None = None
    ou_path: str | None = None
    user_password: SecretReference | None = None
    dns_zone: str | None = None
    uses_dns_forwarder: bool | None = None
    dns_forwarders: tuple[str, ...] = ()
    volumes: VolumeMode | None = None
    direct: dict[str, Any] = Field(default_factory=dict)
    """The values of `template_keys.DIRECT_KEYS`, by the names of their parameters."""
    cluster_network_properties: ClusterNetworkProperties = ClusterNetworkProperties()
    iscsi_networks: tuple[IscsiNetwork, ...] = ()
    iscsi_targets: tuple[IscsiTarget, ...] = ()
    iscsi_ports: dict[str, IscsiPort] = Field(default_factory=dict)
    iscsi_jumbo_packet: int | None = None
    chap: Chap | None = None
    chap_user: str | None = None
    chap_secret: SecretReference | None = None
    intents: dict[str, IntentOverrides] = Field(default_factory=dict)
    unused_overrides: dict[str, dict[str, str]] = Field(default_factory=dict)
    nodes: dict[str, NodeSettings] = Field(default_factory=dict)
    rdma_of_cards: dict[str, Rdma] = Field(default_factory=dict)
    """What the file says once for all nodes, by the ports' names in small letters."""
    left_out: tuple[str, ...] = ()
    """The keys that ask for something beside the cluster, which no template has a parameter for."""
    faults: tuple[Fault, ...] = ()

    def vault(self, name: str) -> VaultPlace | None:
        return next((place for known, place in self.vaults.items() if known.lower() == name.lower()), None)

    @property
    def region(self) -> str | None:
        """The location as Resource Manager names it, so that `East US` is `eastus`."""
        return self.location and self.location.replace(" ", "").lower()

    def intent(self, name: str) -> IntentOverrides:
        return self.intents.get(name, IntentOverrides())

    def rdma_of_ports(self, intent: Intent) -> set[Rdma]:
        """What the file says on the intent's ports themselves, on any node."""
        ports = (self.port(node, name) for node in self.nodes or [""] for name in intent.adapters)
        return {port.rdma for port in ports if port.rdma}

    def rdma_of(self, intent: Intent) -> Rdma:
        """Network ATC turns RDMA on unless it is told not to, and fails on a port that has none. Storage needs it."""
        own = self.intent(intent.name).rdma
        if own is Rdma.ON:
            return min(self.rdma_of_ports(intent) - {Rdma.ON, Rdma.OFF}, default=own)
        return own or (min(self.rdma_of_ports(intent), default=Rdma.ON) if "storage" in intent.traffic else Rdma.OFF)

    def node(self, name: str) -> NodeSettings:
        return self.nodes.get(name, NodeSettings())

    def port(self, node: str, name: str) -> LinkSettings:
        ports = self.node(node).network_adapters
        own = ports.get(name) or next((ports[each] for each in ports if each.casefold() == name.casefold()), None)
        return own or LinkSettings(rdma=self.rdma_of_cards.get(name.casefold()))


class Acceptance(Model):
    """A kind of finding that is not to count against a node."""

    code: str
    reason: str
    only: str | None = Field(default=None, exclude_if=lambda only: only is None)
    """The ID of the one finding that it covers, in lower case. Without it, it covers all of that kind."""

    def covers(self, code: str | None, finding: str) -> bool:
        return code == self.code and self.only in (None, finding.lower())


class PackageTerms(Model):
    """What the file expects of the SBE package. `package_terms.py` describes each. No digest covers them."""

    solution_version: str | None = None
    os_version: str | None = None
    version: str | None = None
    sha256: str | None = None
    is_required: bool | None = None
    says_skip: bool = False
    """The delivery is skip because the file says so, and not for want of the key."""
    faults: tuple[Fault, ...] = ()

    @property
    def solution(self) -> str | None:
        """The version of Azure Local that will be deployed, if the file gives one in numbers."""
        return next((each for each in (self.solution_version, self.os_version) if each and each[0].isdigit()), None)


class Https(StrEnum):
    IF_USED = "if_used"
    """If rackready uses WinRM, it does so over HTTPS."""
    REQUIRED = "required"
    """The node must also have a listener for it in any case."""


class Remoting(Model):
    sources: tuple[str, ...] | None = None
    """The networks that may reach WinRM, Remote Desktop and ping, the site's own included. None sets no limit."""
    lacks_management_network: bool = False
    """The file sets a limit, and does not say which network the nodes share."""
    https: Https | None = None


class NodeSpec(Model):
    name: str
    arc: ArcMachine
    serial_number: str | None = None
    ports: tuple[PortSpec, ...]
    ports_without_dhcp: tuple[str, ...] = ()
    """The storage and cluster ports that are static or not listed. A stored spec without this leaves them alone."""
    management_vlan_id: int | None = None
    intents: tuple[Intent, ...] = ()
    proxy: Proxy | None = None
    ntp_servers: tuple[str, ...] = ()
    time_zone: str | None = None
    """The zone is as the file gives it. Only a node can tell whether Windows knows it."""
    local_admin: LocalAdmin | None = None
    remoting: Remoting = Remoting()
    sbe: SbeSpec = SbeSpec()
    architecture: Architecture = Architecture.S2D
    san: SanSpec | None = None
    """Set unless the architecture is `s2d`."""
    clear_storage: bool = False
    keep_storage: bool = False
    """The deployment is to use the pool that is there."""
    deployment: Deployment = Deployment()
    """The same for every node of a site."""
    accepted: tuple[Acceptance, ...] = ()

    @property
    def management(self) -> PortSpec:
        return next(port for port in self.ports if port.is_management)

    @property
    def storage_ports(self) -> list[str]:
        """The names of the ports of the intents that carry storage, in the file's order."""
        return [name for intent in self.intents if "storage" in intent.traffic for name in intent.adapters]


class SiteSpec(Model):
    name: str
    nodes: tuple[NodeSpec, ...]
    ignored_keys: tuple[str, ...] = ()
    """The keys under `os_configuration` that no step acts on."""
    template_settings: TemplateSettings = TemplateSettings()
    package_terms: PackageTerms = PackageTerms()
    replaced_machines: tuple[ArcMachine, ...] = ()
    """The file's own, where a hand-off names others. The site's cluster may still be beside them."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes that every run of this file shows."""
        if not self.ignored_keys:
            return ()
        named, more = self.ignored_keys[:_KEYS_NAMED], len(self.ignored_keys) - _KEYS_NAMED
        return (f"rackready does not act on {', '.join(named)}" + (f" and {more:,} more" if more > 0 else ""),)
