"""The keys that a run acts on. A wrong value in one makes the file invalid."""

from shared.spec.keys import values
from shared.spec.keys.shapes import WORDS, Key, ListOf, SectionOf, Value
from shared.spec.model import AddressMode, Architecture, Delivery, SanType

MAX_NODES = 1000

_MODES = {mode.value: mode for mode in AddressMode}
_DNS_SERVERS = ListOf(values.ADDRESS, WORDS, unique=True)


def _auto_yes_or_no(text: str) -> object:
    try:
        return "auto" if text.lower() == "auto" else values.YES_OR_NO.convert(text)
    except ValueError:
        raise ValueError("is not one of auto, true, false") from None


_NODE = {
    "name": Key(values.NODE_NAME, "The computer name that the node is to have.", required=True),
    "arc_machine_name": Key(values.ARC_NAME, "The Arc machine's name, if it is not the node's.", mistaken=("arcname",)),
    "arc_resource_name": Key(values.ARC_NAME, "The older key for arc_machine_name."),
    "serial_number": Key(values.TEXT, "A machine with another serial number is left alone.", mistaken=("serial",)),
    "network_adapters": Key.sections(
        "The node's ports. Those that are not listed are left alone.",
        name=Key(values.TEXT, "The port's name, as the intents use it.", required=True),
        os_name_override=Key(values.TEXT, "The port's name in Windows, if that is not to be its name."),
        mac_address=Key(values.MAC, "The MAC address by which the port is found.", required=True, mistaken=("mac",)),
        roles=Key(ListOf(values.ROLE, WORDS), "What the port is for. An unused port is disabled."),
        ip_assignment=Key(values.choice(_MODES), "How the port gets its address. With none, any address is removed."),
        ip_address=Key(values.PORT_ADDRESS, "The static or reserved IPv4 address.", mistaken=("ip", "address")),
        vlan_mode=Key(values.choice({"access": "access", "tagged": "tagged"}), "An access port is never tagged."),
        prefix_length=Key(values.whole_number(1, 32), "Replaces the length of the site's subnet."),
        gateway=Key(values.ADDRESS, "Replaces the site's gateway.", mistaken=("defaultgateway",)),
        dns_servers=Key(_DNS_SERVERS, "Replaces the site's DNS servers.", mistaken=("dns",)),
        slot=Key(values.TEXT, "Where the port is in the server, such as Slot 3."),
        switch_port=Key.section(
            "Where the port's cable should end.",
            switch=Key(values.TEXT, "The switch's name."),
            port=Key(values.TEXT, "The switch's port, such as Ethernet1/11."),
        ),
    ),
    "management": Key.section(
        "The older form of the management port.",
        ip_address=Key(values.PORT_ADDRESS, "The static or reserved IPv4 address.", mistaken=("ip", "address")),
        mac_address=Key(values.MAC, "Without it, the port is the one that holds the address.", mistaken=("mac",)),
    ),
    "san": Key.section(
        "The node's side of the SAN.",
        hbas=Key.sections(
            "Host bus adapters.",
            ports=Key.sections("The adapter's ports.", wwpn=Key(values.WWPN, "A WWPN that the node must have.")),
        ),
    ),
}

_NETWORKING = Key.section(
    "The site's networks.",
    management=Key.section(
        "The management network.",
        subnet=Key(values.SUBNET, "The subnet, such as 192.0.2.0/24."),
        gateway=Key(values.ADDRESS, "The default gateway.", mistaken=("defaultgateway",)),
        dns_servers=Key(_DNS_SERVERS, "The DNS servers, in order.", mistaken=("dns",)),
        vlan_id=Key(values.VLAN, "The management ports' VLAN tag, or 0."),
        ip_assignment=Key(
            values.choice(
                {word: mode for word, mode in _MODES.items() if mode is not AddressMode.NONE}
                | {"dhcp": AddressMode.DHCP_RESERVATION}
            ),
            "The mode of a management address that has none of its own. Here dhcp means a reservation.",
        ),
    ),
    outbound=Key.section(
        "How the nodes reach Azure.",
        proxy=Key.section(
            "Without it, the Arc agent's proxy is used, if it has one.",
            url=Key(values.PROXY_URL, "The proxy, as http://host:port."),
            bypass=Key(ListOf(values.TEXT, WORDS), "Hosts that are reached directly.", mistaken=("bypasslist",)),
        ),
    ),
    ntp_servers=Key(
        # A comma before 0x belongs to the flags that w32tm prints.
        ListOf(values.TIME_SERVER, r"(?:,(?!0[xX])|[;\s])+", unique=True),
        "The time servers. Without any, time is only reported.",
        mistaken=("ntp", "timeservers"),
    ),
    intents=Key.sections(
        "The Network ATC intents that the deployment will create.",
        name=Key(values.TEXT, "The intent's name.", required=True),
        traffic=Key(ListOf(values.ROLE, WORDS), "The kinds of traffic that it carries."),
        adapters=Key(ListOf(values.TEXT, "[,;]", unique=True), "The names of its ports, in order."),
    ),
)

_SBE = Key.section(
    "The Solution Builder Extension.",
    bundle_path=Key(values.TEXT, "A folder, relative to this file, or the OEM's bundle zip."),
    source_path=Key(values.TEXT, "The same as bundle_path, and wins over it."),
    delivery=Key(
        values.one_of(Delivery, none=Delivery.SKIP),
        "How the package gets to the nodes. The default is skip, unless --sbe names the package.",
    ),
    node_pull_url=Key(values.DOWNLOAD_URL, "Where the nodes download the package. No credentials and no query."),
)

_SAN = Key.section(
    "The external array.",
    type=Key(
        values.one_of(SanType, fiber_channel=SanType.FIBRE_CHANNEL, fc=SanType.FIBRE_CHANNEL),
        "The default is fibre_channel.",
    ),
    array=Key.section(
        "Selects the multipath settings.",
        vendor=Key(values.TEXT, "The array's maker."),
        model=Key(values.TEXT, "The array's model."),
        msdsm=Key.section(
            "The hardware ID of an array that is not known by vendor and model.",
            vendor_id=Key(values.matching("[ -~]{1,8}", "1 to 8 ASCII characters"), "The SCSI vendor ID.", True),
            product_id=Key(values.matching("[ -~]{1,16}", "1 to 16 ASCII characters"), "The SCSI product ID.", True),
        ),
    ),
    infra_volume_lun_id=Key(values.LUN, "The infrastructure volume's LUN number or unique ID."),
    performance_history_lun_id=Key(values.LUN, "The performance history volume's LUN number or unique ID."),
)

_ACCEPT = Key.sections(
    "Findings that are not to make a node not ready.",
    limit=64,
    code=Key(values.TEXT, "The finding's code, such as mounted-media.", required=True),
    reason=Key(
        values.matching(".{1,160}", "a reason of up to 160 characters"),
        "Why it is accepted. The approver and the report show this.",
        required=True,
    ),
    node=Key(values.NODE_NAME, "The one node on which it is accepted. By default, it is on all."),
    only=Key(
        values.matching(".{1,300}", "a finding's name of up to 300 characters"),
        "The one finding that is accepted, as a report names it, such as s.symcd.com:80. By default, all are.",
    ),
)

_REMOTING = Key.section(
    "How the nodes' remote management is secured.",
    allowed_source_cidrs=Key(
        ListOf(values.SOURCE, WORDS, limit=64),
        "Who may use WinRM, Remote Desktop and ping, besides the site's own networks.",
        mistaken=("allowedsources", "sourcecidrs", "allowedcidrs"),
    ),
    allow_any_source=Key(values.YES_OR_NO, "With true, the firewall rules keep the sources that they have."),
    transport=Key(
        values.choice({word: word for word in ("winrm", "winrm_https", "arc")}),
        "winrm_https is the same as use_https: true. Only --transport chooses between Arc and WinRM.",
    ),
    use_https=Key(
        Value(_auto_yes_or_no, {"type": ["boolean", "string"], "examples": ["auto", True, False]}),
        "Whether WinRM is to use HTTPS. With auto, scenario.environment_class decides.",
    ),
)

OS_CONFIGURATION = {
    "clear_storage": Key(values.YES_OR_NO, "Wipe leftover pools and local data disks. The default is false."),
    "remoting": _REMOTING,
}

_IS_GUARDED = Key(
    values.choice(dict.fromkeys(("lab", "test"), False) | dict.fromkeys(("dev", "production", "dmz"), True)),
    "In dev, production and dmz, remote management is limited to known sources, and rackready uses WinRM over HTTPS.",
)

MASTER_FILE = SectionOf(
    {
        "scenario": Key.section(
            "The kind of deployment.",
            storage_architecture=Key(
                values.one_of(Architecture, iscsi=SanType.ISCSI),
                "The default is s2d. iscsi is san with storage.san.type iscsi.",
            ),
            environment_class=_IS_GUARDED,
        ),
        "azure": Key.section(
            "Where the Arc machines are.",
            required=True,
            subscription_id=Key(values.SUBSCRIPTION, "The subscription of the Arc machines.", required=True),
            resource_group=Key(values.RESOURCE_GROUP, "The resource group of the Arc machines.", required=True),
        ),
        "cluster": Key.section(
            "The cluster to be.", required=True, name=Key(values.SITE_NAME, "The site's name.", required=True)
        ),
        "nodes": Key(ListOf(SectionOf(_NODE), limit=MAX_NODES), "The machines to prepare.", required=True),
        "networking": _NETWORKING,
        "identity": Key.section(
            "Accounts.",
            local_admin=Key.section(
                "The local administrator that every node is to have.",
                username=Key(values.USER_NAME, "The account's name.", required=True),
                password=Key(values.SECRET_REFERENCE, "The secret, as keyvault://<vault>/<secret>.", required=True),
                allowed_administrators=Key(
                    ListOf(values.OTHER_USER_NAME, r"[,;]", may_be_empty=True),
                    "Any other local user is taken out of Administrators; [] allows none. Without it, all stay.",
                    mistaken=("allowedadmins", "administrators", "allowedusers"),
                ),
            ),
        ),
        "hardware": Key.section("The servers.", sbe=_SBE),
        "storage": Key.section(
            "The cluster's storage.",
            configuration_mode=Key(values.KEEPS_STORAGE, "With keep_storage, pools and data disks are never wiped."),
            san=_SAN,
        ),
        "os_configuration": Key(SectionOf(OS_CONFIGURATION), "Choices for this phase."),
        "extensions": Key.section(
            "Keys that belong to one tool.",
            rackready=Key.section("The keys that only rackready reads.", accept=_ACCEPT),
        ),
    }
)
