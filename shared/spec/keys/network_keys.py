"""What the deployment is to make of the ports: the intents' overrides, the cluster networks and iSCSI."""

from shared.spec.keys import values
from shared.spec.keys.shapes import WORDS, Key, ListOf, MapOf, SectionOf, Value
from shared.spec.model import Rdma

JUMBO_PACKET = values.whole_number(1514, 9614)
IQN = values.matching(r"(?i:iqn|eui|naa)\.\S{1,219}", "an iSCSI name, such as iqn.1991-05.com.microsoft:n01")
OVERRIDE_VALUE = values.matching(r"\w{1,32}", "a word or a number")
BLANK = "blank"
"""Stands for an empty text, which a master file cannot tell from a key that is left out."""

_ISCSI = "storage.san.iscsi"
_ISCSI_PORT = "3260"
_PRIORITY = values.whole_number(0, 7)
_FABRIC = values.choice({"A": "a", "B": "b"})
_TECHNOLOGIES = {"roce_v2": Rdma.ROCE_V2, "roce": Rdma.ROCE, "iwarp": Rdma.IWARP}
_RDMA = Key(
    values.choice(
        _TECHNOLOGIES
        | dict.fromkeys(("none", "disabled", "false"), Rdma.OFF)
        | dict.fromkeys(("enabled", "true"), Rdma.ON)
    ),
    "The kind of RDMA that the port has, or none.",
)


def _storage_address(text: str) -> str:
    address, length = values.PORT_ADDRESS.convert(text)
    return f"{address}/{length}" if length else str(address)


def _portal(text: str) -> object:
    address, _, port = text.partition(":")
    if port.isdecimal() and port != _ISCSI_PORT:
        raise ValueError(f"is not on port {_ISCSI_PORT}, and Microsoft's template takes no other")
    return values.ADDRESS.convert(address if port == _ISCSI_PORT else text)


def _section(description: str, /, **keys: Key) -> Key:
    """Each key of such a section changes the deployment, so one that is not known cannot be passed over."""
    return Key(SectionOf(keys, is_closed=True), description)


def each_named(description: str, /, *, limit: int = 256, **keys: Key) -> Key:
    return Key.sections(description, limit=limit, name=Key(values.NAME, "Its name.", required=True), **keys)


_PORTALS = Key(ListOf(Value(_portal), WORDS), "The array's addresses.")
_NEXT_HOP = Key(values.ADDRESS, "The router on the way to portals that are in another subnet.")
_OVERRIDES = _section(
    "What differs from Network ATC's defaults.",
    qos=_section(
        "The priorities of cluster and storage traffic.",
        cluster_priority=Key(_PRIORITY, "The default is 7."),
        smb_priority=Key(_PRIORITY, "The default is 3."),
        smb_bandwidth_percent=Key(values.whole_number(1, 100), "The default is 50."),
    ),
    adapter=_section(
        "The settings of the intent's ports.",
        jumbo_packet=Key(JUMBO_PACKET, "In bytes: 1514, 4088 or 9014."),
        network_direct=Key(values.YES_OR_NO, "Whether the ports use RDMA. By default, only for storage."),
        network_direct_technology=Key(values.choice(_TECHNOLOGIES), "By default, the ports' own rdma."),
    ),
    virtual_switch=_section(
        "The settings of the intent's virtual switch.",
        enable_iov=Key(values.YES_OR_NO, "Whether it uses SR-IOV."),
        load_balancing_algorithm=Key(
            values.choice({"dynamic": "Dynamic", "hyper_v_port": "HyperVPort"}), "How it spreads traffic over ports."
        ),
    ),
)
_NODES = each_named(
    "The machines.",
    limit=1000,
    zone=Key(values.NAME, "In a rack-aware cluster, its local availability zone."),
    san=Key.section("Its side of the SAN.", initiator_iqn=Key(IQN, "Its iSCSI name, as the array knows it.")),
    storage_ips=Key(ListOf(Value(_storage_address), WORDS), "One for each storage network, in their order."),
    network_adapters=each_named(
        "Its ports.",
        os_name_override=Key(values.NAME, "Its name in Windows."),
        rdma=_RDMA,
        vlan_id=Key(values.VLAN, "Its traffic's VLAN."),
    ),
)

KEYS: dict[str, tuple[str, Key]] = {
    "intents": ("networking.intents", each_named("The intents.", overrides=_OVERRIDES)),
    "unused_overrides": (
        "extensions.rackready.unused_overrides",
        each_named(
            "For each intent, what the parameter file shows in the overrides that are switched off.",
            values=Key(MapOf(OVERRIDE_VALUE), f"By their names in the template. {BLANK} is an empty one."),
        ),
    ),
    "nodes": ("nodes", _NODES),
    "cards": (
        "hardware.network_cards",
        Key.sections(
            "The cards that every node has. A port's rdma counts unless the node's own port has one.",
            limit=32,
            ports=each_named("The card's ports.", rdma=_RDMA),
        ),
    ),
    "cluster_network_properties": (
        "networking.cluster_network_properties",
        _section(
            "The settings of the cluster networks' ports.",
            bandwidth_percentage_smb=Key(values.whole_number(1, 97), "The default is 50."),
            jumbo_packet=Key(JUMBO_PACKET, "In bytes. The default is 9014."),
            priority_cluster=Key(_PRIORITY, "The default is 7."),
            priority_smb=Key(_PRIORITY, "The default is 3."),
        ),
    ),
    "iscsi_targets": (
        f"{_ISCSI}.targets",
        Key.sections(
            "The array's targets.", portals=_PORTALS, fabric=Key(_FABRIC, "By default, the one of its subnet.")
        ),
    ),
    "iscsi_networks": (
        f"{_ISCSI}.networks",
        Key.sections(
            "The network of each path to the array.",
            limit=2,
            fabric=Key(_FABRIC, "A for the ports with the role iscsi:a, B for iscsi:b.", required=True),
            subnet=Key(values.SUBNET_TEXT, "By default, that of those ports' addresses."),
            vlan_id=Key(values.VLAN, "By default, that of those ports."),
            next_hop=_NEXT_HOP,
        ),
    ),
    "iscsi_ports": (
        "extensions.rackready.iscsi_ports",
        each_named(
            "The ports that carry iSCSI, alike on every node, for a file whose nodes do not list them with roles.",
            limit=32,
            subnet=Key(values.SUBNET_TEXT, "Such as 203.0.113.0/26.", required=True),
            vlan_id=Key(values.VLAN, "Its VLAN tag."),
            portals=_PORTALS,
            next_hop=_NEXT_HOP,
        ),
    ),
    "iscsi_jumbo_packet": (f"{_ISCSI}.jumbo_packet", Key(JUMBO_PACKET, "Of the iSCSI ports. The default is 1514.")),
    "uses_chap": (f"{_ISCSI}.chap.enabled", Key(values.YES_OR_NO, "By default, if CHAP has a name or a secret.")),
    "has_mutual_chap": (f"{_ISCSI}.chap.mutual", Key(values.YES_OR_NO, "Whether the array must prove itself too.")),
    "chap_user": (f"{_ISCSI}.chap.username", Key(values.NAME, "The name with which the nodes sign in to the array.")),
    "chap_secret": (
        f"{_ISCSI}.chap.secret",
        Key(values.SECRET_REFERENCE, "Its secret, as keyvault://<vault>/<secret>."),
    ),
}
