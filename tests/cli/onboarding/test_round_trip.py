"""`init --parameters` and then `parameters` give every parameter back."""

import json
import random
import re

import pytest
import yaml

from cli.onboarding.draft import render
from cli.onboarding.parameters import read_parameters
from shared.parameters.file import parameter_file
from shared.parameters.templates import Template
from shared.spec.loading.older_files import with_real_names
from shared.spec.loading.parsing import parse
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.shared.parameters.declared import DECLARED
from tests.support.sites import SUBSCRIPTION

GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups"
PASSWORDS = ("localAdminPassword", "AzureStackLCMAdminPassword", "chapCredential")
SWITCHES = (
    *("driftControlEnforced", "credentialGuardEnforced", "smbSigningEnforced", "smbClusterEncryption", "wdacEnforced"),
    *("bitlockerBootVolume", "bitlockerDataVolumes", "streamingDataClient", "euLocation", "episodicDataUpload"),
    *("createNewKeyVault", "useDhcp"),
)
TEXTS = ("plain", "no", "1.10", "a: b # c", 'it\'s "x"', "Größe {1}", "null", "*x")


def flip(rng):
    return rng.random() < 0.5


def intent(rng, name, traffic, ports):
    cluster, smb = rng.sample("01234567", 2)
    qos, switch, adapter = flip(rng), flip(rng), flip(rng)
    technology = rng.choice(["", "iWARP", "RoCE", "RoCEv2"])
    return {
        "name": name,
        "trafficType": traffic,
        "adapter": ports,
        "overrideVirtualSwitchConfiguration": switch,
        "virtualSwitchConfigurationOverrides": {
            "enableIov": rng.choice(["true", "false", *[""] * (not switch)]),
            "loadBalancingAlgorithm": rng.choice(["", "Dynamic", "HyperVPort"]),
        },
        "overrideQosPolicy": qos,
        "qosPolicyOverrides": {
            "priorityValue8021Action_Cluster": cluster if qos else rng.choice([cluster, smb, ""]),
            "priorityValue8021Action_SMB": smb,
            "bandwidthPercentage_SMB": str(rng.randint(1, 99)),
        },
        "overrideAdapterProperty": adapter,
        "adapterPropertyOverrides": {
            "jumboPacket": rng.choice(["1514", "4088", "9014", *[""] * (not adapter)]),
            "networkDirect": "Disabled" if not technology and (adapter or flip(rng)) else "Enabled",
            "networkDirectTechnology": technology,
        },
    }


def local_disks(rng, names, is_rack_aware):
    switchless = not is_rack_aware and flip(rng)
    own_links = switchless and len(names) > 2
    auto_ip = not own_links and flip(rng)
    ports = [f"SMB {number}" for number in range(len(names) - 1 if own_links else 2)]
    networks = []
    for number, port in enumerate(ports):
        masks = rng.choice([["255.255.255.0"], ["255.255.255.248"], ["255.255.255.0", "255.255.255.128"]])
        addresses = [
            {
                "physicalNode": name,
                "ipv4Address": f"10.{number}.{place * own_links}.{place + 1}",
                "subnetMask": rng.choice(masks),
            }
            for place, name in enumerate(names)
        ]
        network = {"name": f"{rng.choice(TEXTS)}{number}", "networkAdapterName": port, "vlanId": str(720 + number)}
        networks.append(network | ({} if auto_ip else {"storageAdapterIPInfo": addresses}))
    return {
        "configurationMode": rng.choice(["Express", "InfraOnly", *["KeepStorage"] * (len(names) == 1)]),
        "storageConnectivitySwitchless": switchless,
        "enableStorageAutoIp": auto_ip,
        "storageNetworkList": networks,
        "intentList": [
            intent(rng, rng.choice(TEXTS), ["Management", "Compute"], ["NIC 1", "NIC 2"]),
            intent(rng, "storage", ["Storage"], ports),
        ],
    }


def san(rng):
    cluster, smb = rng.sample(range(8), 2)
    properties = {
        "bandwidthPercentageSmb": rng.randint(1, 97),
        "jumboPacket": rng.choice([1514, 9014]),
        "priorityValue8021ActionCluster": cluster,
        "priorityValue8021ActionSmb": smb,
    }
    ports = [
        {"name": f"net{n}", "networkAdapterName": f"CL {n}", "vlanId": n * 711, "addressPrefix": f"10.9.{n}.0/24"}
        for n in range(rng.randint(1, 2))
    ]
    return {
        "configurationMode": "InfraOnly",
        "storageConnectivitySwitchless": False,
        "infraVolLunId": "624A9370AAAA0001",
        "infraPerfLunId": "60001234567890120000",
        "sanNetworkList": {"clusterNetworkConfig": {"adapterProperties": properties, "adapterIPConfig": ports}},
        "intentList": [intent(rng, "uplinks", ["Compute", "Management"], ["NIC 1", "NIC 2"])],
    }


def iscsi(rng, machines, hosts):
    ports = []
    for n in range(2):
        routed = [{"ipAddress": f"10.30.{n}.{each}", "nextHop": f"10.20.{n}.1"} for each in (5, 6)]
        direct = [dict.fromkeys(("ipAddress", "nextHop"), f"10.20.{n}.{each}") for each in (5, 6)]
        port = {"networkAdapterName": f"iSCSI {n}", "vlanId": n * 41, "addressPrefix": f"10.20.{n}.0/24"}
        ports.append(port | rng.choice([{}, {"targetPortalAddresses": routed}, {"targetPortalAddresses": direct}]))
    config = {"adapterProperties": {"jumboPacket": rng.choice([1514, 9014])}, "adapterIPConfig": ports}
    nodes = [
        {"arcNodeResourceId": machine, **host, "initiatorIqn": f"iqn.2026-01.x:{n}", "iScsiNetworkConfig": config}
        for n, (machine, host) in enumerate(zip(machines, hosts, strict=True))
    ]
    kind = rng.choice(["None", "OneWay", "Mutual"])
    return {"nodes": nodes, "chapType": kind} | ({} if kind == "None" else {"chapUsername": "a", "chapCredential": ""})


def draw(rng, template):
    """A value for each parameter of the template, for a site that validation would take."""
    declared = DECLARED[template]
    is_rack_aware = "clusterPattern" in declared
    names = [f"Node-{n}" for n in range(rng.choice([2, 4]) if is_rack_aware else rng.randint(1, 4))]
    machines = [f"{GROUP}/rg-lab/providers/Microsoft.HybridCompute/machines/{name}" for name in names]
    hosts = [{"name": name, "ipv4Address": f"192.0.2.{11 + n}"} for n, name in enumerate(names)]
    forwards = flip(rng)
    zones = zip(rng.sample(TEXTS, 2), (names[::2], names[1::2]), strict=True)
    scenario = {
        "arcNodeResourceIds": machines,
        "physicalNodesSettings": hosts,
        "domainFqdn": "Corp.example.com",
        "adouPath": "OU=Lab 1,DC=corp,DC=example,DC=com",
        "AzureStackLCMAdminUsername": "deployer",
        "AzureStackLCMAdminPassword": "",
        "identityProvider": "LocalIdentity",
        "dnsServerConfig": "UseForwarder" if forwards else "UseDnsServer",
        "dnsZones": [{"dnsZoneName": "edge.example.com", "dnsForwarder": ["192.0.2.9"] * (forwards or flip(rng))}],
        "securityLevel": rng.choice(["Recommended", "Customized"]),
        "networkingType": rng.choice(["switchedMultiServerDeployment", "singleServerDeployment"]),
        "networkingPattern": rng.choice(["hyperConverged", "convergedComputeStorage", "custom"]),
        "clusterPattern": "RackAware",
        "localAvailabilityZones": [{"localAvailabilityZoneName": zone, "nodes": nodes} for zone, nodes in zones],
    }
    values = {name: flip(rng) for name in SWITCHES} | {
        "deploymentMode": "Validate",
        "clusterName": rng.choice(["Lab-1", "yes", "1e3"]),
        "location": rng.choice(["eastus", "West Europe"]),
        "tenantId": "11111111-2222-3333-4444-555555555555",
        "hciResourceProviderObjectID": "AAAAAAAA-2222-3333-4444-555555555555",
        "keyVaultName": "kv-Cluster",
        "softDeleteRetentionDays": rng.randint(7, 90),
        "diagnosticStorageAccountName": "0012345",
        "logsRetentionInDays": rng.choice([0, 30, 365]),
        "storageAccountType": "Standard_LRS" if flip(rng) or template.takes_only_standard_lrs else "Standard_GZRS",
        "witnessType": "Cloud" if len(names) == 2 or is_rack_aware or flip(rng) else "No Witness",
        "clusterWitnessStorageAccountName": "witness1",
        "customLocation": "cl-lab",
        "namingPrefix": rng.choice(["hci", "007"]),
        "localAdminUserName": "azl admin",
        "localAdminPassword": "",
        "subnetMask": rng.choice(["255.255.255.0", "255.255.255.192"]),
        "defaultGateway": "192.0.2.1",
        "dnsServers": rng.sample(["192.0.2.4", "192.0.2.5", "198.51.100.4"], 2),
        "startingIPAddress": "192.0.2.20",
        "endingIPAddress": f"192.0.2.{rng.randint(25, 60)}",
        **{f"sbe{name}": rng.choice(TEXTS) for name in ("Version", "Family", "Publisher", "ManifestSource")},
        "sbeManifestCreationDate": "2026-10-01T00:00:00Z",
        "partnerProperties": [{"name": "a", "value": rng.choice(["", *TEXTS])}],
    }
    values |= {name: value for name, value in scenario.items() if name in declared}
    values |= san(rng) if "sanNetworkList" in declared else local_disks(rng, names, is_rack_aware)
    return values | (iscsi(rng, machines, hosts) if "nodes" in declared else {})


def document(values):
    vault = {"id": f"{GROUP}/rg-vaults/providers/Microsoft.KeyVault/vaults/kv-lab"}
    references = {name: {"reference": {"keyVault": vault, "secretName": name}} for name in PASSWORDS if name in values}
    return {"parameters": {name: {"value": value} for name, value in values.items()} | references}


def master_file(given):
    """What no parameter file can say is left empty."""
    return re.sub(r"(mac_address|ntp_servers|vendor|model): TODO", r"\1:", render(read_parameters(json.dumps(given))))


@pytest.mark.parametrize("template", Template)
def test_every_parameter_comes_back(template):
    drawn = set()
    for seed in range(25):
        given = document(draw(random.Random(seed), template))
        text = master_file(given)

        made = parameter_file(read_site(text))

        assert (made.template, made.document["parameters"]) == (template, given["parameters"]), seed
        root = parse(text, [])
        assert with_real_names(root) == (root, ()), "init wrote a name of release 0.1.0"
        drawn |= given["parameters"].keys()
    assert drawn >= DECLARED[template].keys()


def lab(template=Template.DOMAIN, **changes):
    return draw(random.Random(0), template) | changes


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"diagnosticStorageAccountName": "GEN-UNIQUE"}, "cluster.diagnostics.storage_account"),
        ({"AzureStackLCMAdminUsername": "REPLACE_WITH_USER"}, "lcm_user.username"),
        ({"euLocation": "perhaps"}, "security.telemetry.eu_location"),
        ({"configurationMode": "Quick"}, "storage.configuration_mode"),
    ],
)
def test_a_value_that_the_file_cannot_hold_is_asked_for_and_never_replaced(changes, key):
    with pytest.raises(SpecError, match=f"{key}: still to be decided"):
        parameter_file(read_site(master_file(document(lab(**changes)))))


def test_labels_are_kept_from_the_template_that_does_not_declare_them():
    text = master_file(document(lab(Template.DOMAIN_ISCSI, securityLevel="Customized", networkingPattern="custom")))

    assert yaml.safe_load(text)["security"]["level"] == "customized"
    assert parameter_file(read_site(text)).document["parameters"] == document(lab(Template.DOMAIN_ISCSI))["parameters"]


def test_the_values_of_an_unused_override_never_reach_one_that_is_switched_on():
    site = yaml.safe_load(master_file(document(lab())))
    site["networking"]["intents"][1]["overrides"] = {"qos": {"smb_priority": 4}}
    unused = {"name": "storage", "values": {"bandwidthPercentage_SMB": 1, "priorityValue8021Action_SMB": 5}}
    site["extensions"]["rackready"]["unused_overrides"] = [unused]

    storage = parameter_file(read_site(yaml.safe_dump(site))).document["parameters"]["intentList"]["value"][1]

    assert [*storage["qosPolicyOverrides"].values()] == ["7", "4", "50"]


@pytest.mark.parametrize("template", [Template.DOMAIN_SAN, Template.LOCAL_RACKS])
def test_an_account_type_that_the_pinned_template_lacks_is_refused(template):
    text = master_file(document(lab(template, storageAccountType="Standard_GRS")))

    with pytest.raises(SpecError, match="storage_account_type: must be Standard_LRS"):
        parameter_file(read_site(text))


def test_iscsi_ports_that_differ_between_nodes_are_left_to_decide():
    values = lab(Template.DOMAIN_ISCSI)
    values["nodes"][1]["iScsiNetworkConfig"] = {"adapterIPConfig": [{"networkAdapterName": "other"}]}

    assert yaml.safe_load(master_file(document(values)))["extensions"]["rackready"]["iscsi_ports"] == "TODO"


def test_parameters_without_a_key_are_named_but_not_their_values():
    values = lab(partnerCredentiallist=[{"secretValue": "hunter2"}], sdnEnabled=True, unused="")

    draft = read_parameters(json.dumps(document(values)))

    assert draft.left_out == ("partnerCredentiallist", "sdnEnabled")
    assert "hunter2" not in render(draft)


def test_a_templates_defaults_are_read_but_not_its_expressions_or_passwords():
    values = lab(location="[resourceGroup().location]", sbeFamily="[[x]", localAdminPassword="hunter2")
    template = {"parameters": {name: {"type": "string", "defaultValue": value} for name, value in values.items()}}

    text = master_file(template)

    site = yaml.safe_load(text)
    assert (site["cluster"]["name"], site["hardware"]["sbe"]["family"]) == (values["clusterName"], "[x]")
    assert "location" not in site["azure"]
    assert "hunter2" not in text


def test_bicep_is_sent_to_its_compiler_whose_output_is_read():
    with pytest.raises(SpecError, match="az bicep build-params"):
        read_parameters("// Ours.\nusing 'site.bicep'\nparam clusterName = 'lab'\n")
    plain = json.dumps(document(lab()))
    assert read_parameters(json.dumps({"parametersJson": plain, "templateJson": "{}"})) == read_parameters(plain)
