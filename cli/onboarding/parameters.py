"""What an ARM deployment parameter file says about a site."""

from collections.abc import Iterator
from typing import Any

from cli.files.document import listed
from cli.onboarding import networks
from cli.onboarding.arm_file import Given, get, is_true, word
from cli.onboarding.draft import KEYS, Draft, DraftNode, accepted, carried, nested, said, translated
from shared.spec.keys import network_keys, values
from shared.spec.keys.shapes import UNDECIDED, Value
from shared.spec.keys.template_keys import DIRECT_KEYS, LABELS
from shared.spec.loading.tree import plain_text
from shared.spec.model import AddressMode, Architecture, ArcMachine, Connectivity, Identity, Intent
from shared.spec.problems import refusal

_AS_THEY_ARE = {name: name for name in DIRECT_KEYS if name not in ("partnerProperties", *LABELS)} | {
    "location": "location",
    "tenant_id": "tenantId",
    "resource_provider_id": "hciResourceProviderObjectID",
    "cluster_vault": "keyVaultName",
    "create_vault": "createNewKeyVault",
    "diagnostics_account": "diagnosticStorageAccountName",
    "witness_account": "clusterWitnessStorageAccountName",
    "custom_location": "customLocation",
    "naming_prefix": "namingPrefix",
    "chap_user": "chapUsername",
    "pool_start": "startingIPAddress",
    "pool_end": "endingIPAddress",
    "storage_auto_ip": "enableStorageAutoIp",
}
_IN_A_DOMAIN = {"domain": "domainFqdn", "ou_path": "adouPath", "user": "AzureStackLCMAdminUsername"}
# Older templates spell "Password" with three letters s.
_USER_PASSWORDS = ("AzureStackLCMAdminPassword", "AzureStackLCMAdminPasssword")
_PASSWORDS = ("localAdminPassword", *_USER_PASSWORDS, "chapCredential")

type _Fields = Iterator[tuple[str, Any]]


def read_parameters(data: bytes | str) -> Draft:
    """Raises SpecError. A password is taken only as a reference to Key Vault."""
    given = Given(plain_text(data))
    # The template for iSCSI has one list for the nodes and their machines.
    ids = given["arcNodeResourceIds"] or [get(node, "arcNodeResourceId") for node in listed(given["nodes"])]
    machines = _all(values.ARC_RESOURCE, ids)
    groups = {(machine.subscription_id, machine.resource_group.lower()) for machine in machines}
    if len(groups) > 1:
        raise refusal("the machines are in several resource groups; a master file has one", path="arcNodeResourceIds")
    if not (nodes := _nodes(given, machines)):
        raise refusal("no node is listed in physicalNodesSettings or arcNodeResourceIds; is it for Azure Local?")

    gateway = accepted(values.ADDRESS, given["defaultGateway"])
    entries = [(intent, entry) for entry in listed(given["intentList"]) if (intent := _intent(entry))]
    intents = tuple(intent for intent, _ in entries)
    address = networks.interface(gateway or nodes[0].address, given["subnetMask"])
    return Draft(
        subscription_id=machines[0].subscription_id if machines else None,
        resource_group=machines[0].resource_group if machines else None,
        cluster=accepted(values.SITE_NAME, given["clusterName"]),
        architecture=_architecture(given, intents),
        nodes=nodes,
        mode=AddressMode.DHCP_RESERVATION if is_true(given["useDhcp"]) else AddressMode.STATIC,
        subnet=address.network if address else None,
        gateway=gateway,
        dns_servers=_all(values.ADDRESS, given["dnsServers"]) or None,
        intents=intents,
        username=accepted(values.USER_NAME, given["localAdminUserName"]),
        password=given.secret("localAdminPassword"),
        keys=_site_keys(given),
        intent_keys={intent.name: networks.intent_keys(entry) for intent, entry in entries},
        # This comes last, once all the others have been asked for.
        left_out=given.unread(*_PASSWORDS, "deploymentMode"),
    )


def _all(kind: Value, found: object) -> tuple[Any, ...]:
    """Returns no entries unless all are valid, since part of a list would pass for the whole."""
    entries = tuple(accepted(kind, entry) for entry in listed(found))
    return () if None in entries else entries


def _architecture(given: Given, intents: tuple[Intent, ...]) -> Architecture | None:
    if given["infraVolLunId"] or given["sanNetworkList"]:
        return Architecture.SAN
    is_s2d = given["storageNetworkList"] is not None or any("storage" in intent.traffic for intent in intents)
    return Architecture.S2D if is_s2d else None


def _nodes(given: Given, machines: tuple[ArcMachine, ...]) -> list[DraftNode]:
    if not (settings := listed(given["physicalNodesSettings"] or given["nodes"])):
        return [DraftNode(accepted(values.NODE_NAME, machine.name), machine.name) for machine in machines]
    # `rackready parameters` says whose each machine is, where their names do not.
    paired = [get(node, "name") for node in listed(given["nodes"])]
    owners = _all(values.NODE_NAME, given.metadata("arcNodeResourceIds", "nodes") or paired)
    if len(owners) != len(machines):
        owners = tuple(machine.name for machine in machines)
    arc_names = {owner.lower(): machine.name for owner, machine in zip(owners, machines, strict=True)}
    nodes = []
    for entry in settings:
        name = accepted(values.NODE_NAME, get(entry, "name"))
        # The two lists need not be in the same order, so a machine of another name is left to decide.
        arc_name = arc_names.get(name.lower()) if name and machines else name
        address = accepted(values.ADDRESS, get(entry, "ipv4Address"))
        nodes.append(DraftNode(name, arc_name, address, keys=_node_keys(given, name) if name else {}))
    return nodes


def _intent(entry: object) -> Intent | None:
    name = accepted(values.TEXT, get(entry, "name"))
    traffic, adapters = _all(values.ROLE, get(entry, "trafficType")), _all(values.TEXT, get(entry, "adapter"))
    return Intent(name=name, traffic=traffic, adapters=adapters) if name else None


def _site_keys(given: Given) -> dict[str, Any]:
    """What only the deployment needs, nested as in the master file. A value that it could not hold is marked."""
    fields = (*_as_they_are(given, _AS_THEY_ARE), *_identity(given), *_cluster(given), *_storage(given))
    return nested(
        {KEYS[field][0]: value for field, value in fields}
        | {
            "storage.san.type": "iscsi" if networks.uses_iscsi(given) else None,
            "storage.san.infra_volume_lun_id": carried(values.LUN, given["infraVolLunId"]),
            "storage.san.performance_history_lun_id": carried(values.LUN, given["infraPerfLunId"]),
        }
    )


def _node_keys(given: Given, name: str) -> dict[str, Any]:
    zones = listed(given["localAvailabilityZones"])
    zone = next((zone for zone in zones if name.lower() in map(word, listed(get(zone, "nodes")))), None)
    own = next((node for node in listed(given["nodes"]) if word(get(node, "name")) == name.lower()), None)
    return nested(
        {
            "zone": carried(values.NAME, get(zone, "localAvailabilityZoneName")),
            "storage_ips": networks.storage_ips(given, name),
            "san.initiator_iqn": carried(network_keys.IQN, get(own, "initiatorIqn")),
        }
    )


def _as_they_are(given: Given, parameters: dict[str, str]) -> _Fields:
    for field, name in parameters.items():
        shape = KEYS[field][1].shape
        assert isinstance(shape, Value)
        yield field, carried(shape, given[name])


def _identity(given: Given) -> _Fields:
    if word(given["identityProvider"]) != "localidentity":
        yield "identity", Identity.ACTIVE_DIRECTORY if given["domainFqdn"] else None
        yield from _as_they_are(given, _IN_A_DOMAIN)
        yield "user_password", next(filter(None, map(given.secret, _USER_PASSWORDS)), None)
        return
    zones = listed(given["dnsZones"])
    zone = next(iter(zones), None)
    forwarders = [each for found in listed(get(zone, "dnsForwarder")) if (each := carried(values.ADDRESS, found))]
    config = given["dnsServerConfig"] or ("UseDnsServer" if forwarders else None)
    yield "identity", Identity.LOCAL_IDENTITY
    yield "dns_zone", UNDECIDED if len(zones) > 1 else carried(values.DOMAIN, get(zone, "dnsZoneName"))
    yield "uses_dns_forwarder", translated(config, UseDnsServer="use_dns_server", UseForwarder="use_forwarder")
    yield "dns_forwarders", forwarders


def _cluster(given: Given) -> _Fields:
    topology = translated(given["clusterPattern"], Standard="standard", RackAware="rack_aware")
    # The templates' default is no witness, and ours is one. Two nodes and two racks cannot do without.
    can_do_without = len(listed(given["physicalNodesSettings"] or given["nodes"])) > 2 and topology != "rack_aware"
    witness = given["witnessType"] or ("No Witness" if can_do_without else None)
    yield "topology", topology
    yield "cloud_witness", translated(witness, Cloud="cloud", NoWitness="none", FileShare="file_share")
    yield "vaults", _vaults(given)
    for name, (_, words) in LABELS.items():
        yield name, translated(given[name], **{theirs: ours for ours, theirs in words.items()})
    properties = [
        said(name=carried(values.TEXT, get(each, "name")), value=carried(values.TEXT, get(each, "value")))
        for each in listed(given["partnerProperties"])
    ]
    yield "partnerProperties", properties


def _storage(given: Given) -> _Fields:
    mode, switchless = given["configurationMode"], given["storageConnectivitySwitchless"]
    yield "volumes", translated(mode, Express="express", InfraOnly="infra_only", KeepStorage="keep_storage")
    if switchless is not None:
        yield "connectivity", Connectivity.SWITCHLESS if is_true(switchless) else Connectivity.SWITCHED
    yield from networks.site_fields(given)
    if chap := word(given["chapType"]):
        yield "uses_chap", {"none": False, "oneway": True, "mutual": True}.get(chap, UNDECIDED)
        yield "has_mutual_chap", chap == "mutual" or None
    yield "chap_secret", given.secret("chapCredential") or (UNDECIDED if chap not in ("", "none") else None)


def _vaults(given: Given) -> list[dict[str, str]]:
    vaults = {}
    for name in _PASSWORDS:
        match str(given.reference(name, "keyVault", "id")).split("/"):
            case ["", _, subscription, _, group, _, _, _, vault] if given.secret(name):
                vaults[vault.lower()] = said(
                    name=vault,
                    subscription_id=carried(values.SUBSCRIPTION, subscription),
                    resource_group=carried(values.RESOURCE_GROUP, group),
                )
    return list(vaults.values())
