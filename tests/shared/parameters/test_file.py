import re

import pytest

from cli.onboarding.draft import render
from cli.onboarding.parameters import read_parameters
from shared.options import RunOptions
from shared.parameters.file import parameter_file
from shared.parameters.templates import Template
from shared.report.building.digest import plan_digest
from shared.report.model import NodeReport, Observed, PackageReport
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.shared.parameters.declared import disagreements
from tests.shared.parameters.sites import (
    CHAP,
    ISCSI,
    LOCAL,
    LUN_IDS,
    PROVIDER,
    RACKS,
    STORAGE,
    SWITCHLESS,
    UPLINKS,
    deployable,
)
from tests.support import reports
from tests.support.sites import REMOVE, SUBSCRIPTION, master_text

PORT = "nodes.n01.network_adapters"
LEASED = {f"nodes.{name}.network_adapters.mgmt1.ip_assignment": "dhcp" for name in ("n01", "n02")}
FORWARDER = {
    "identity.local_identity.dns_server_config": "use_forwarder",
    "identity.local_identity.dns_forwarders": ["192.0.2.4"],
}
SCENARIOS = {
    "switched": (Template.DOMAIN, deployable()),
    "one node": (Template.DOMAIN, deployable({"networking.intents": [UPLINKS]}, nodes=1)),
    "switchless": (Template.DOMAIN, deployable(SWITCHLESS, nodes=3)),
    "leased": (Template.DOMAIN, deployable(LEASED)),
    "other Arc names": (
        Template.DOMAIN,
        deployable({"nodes.n01.arc_machine_name": "WIN-1", "nodes.n02.arc_machine_name": "n01"}),
    ),
    "hybrid": (Template.DOMAIN, deployable({"scenario.storage_architecture": "hybrid"})),
    "racks": (Template.DOMAIN_RACKS, deployable(RACKS)),
    "SAN": (Template.DOMAIN_SAN, deployable(LUN_IDS, san=True)),
    "iSCSI": (Template.DOMAIN_ISCSI, deployable(ISCSI | {"nodes.n01.arc_machine_name": "WIN-1"}, san=True)),
    "CHAP": (
        Template.DOMAIN_ISCSI,
        deployable(ISCSI | CHAP | {"nodes.n02.san.initiator_iqn": "iqn.2026-01.x:b"}, san=True),
    ),
    "local iSCSI": (Template.LOCAL_SAN, deployable(LOCAL | ISCSI, san=True)),
    "local": (Template.LOCAL, deployable(LOCAL)),
    "forwarder": (Template.LOCAL, deployable(LOCAL | FORWARDER)),
    "local racks": (Template.LOCAL_RACKS, deployable(LOCAL | RACKS)),
    "local SAN": (Template.LOCAL_SAN, deployable(LOCAL | LUN_IDS, san=True)),
}


def values(text, report=None):
    parameters = parameter_file(read_site(text), report, PROVIDER).document["parameters"]
    return {name: given.get("value", given.get("reference")) for name, given in parameters.items()}


def problems(text, report=None):
    site = read_site(text)
    with pytest.raises(SpecError) as refused:
        parameter_file(site, report, PROVIDER)
    return {problem.path: problem.message for problem in refused.value.problems}


def report_of(**observed):
    nodes = (NodeReport(name=name, ready=True, observed=Observed(**seen)) for name, seen in observed.items())
    return reports.report(*nodes)


@pytest.mark.parametrize(("template", "text"), SCENARIOS.values(), ids=SCENARIOS)
def test_each_scenario_agrees_with_its_template(template, text):
    made = parameter_file(read_site(text), None, PROVIDER)

    assert made.template is template
    assert disagreements(template, made.document) == []


@pytest.mark.parametrize("text", [text for _, text in SCENARIOS.values()], ids=SCENARIOS)
def test_init_gives_the_same_site_back(text):
    site = read_site(text)
    made = parameter_file(site, None, PROVIDER)

    again = read_site(render(read_parameters(made.render().data)).replace("TODO", ""))

    assert parameter_file(again).document == made.document
    for node, wanted in zip(again.nodes, site.nodes, strict=True):
        for field in ("name", "arc", "intents", "local_admin"):
            assert getattr(node, field) == getattr(wanted, field)


def test_a_forwarder_is_written_with_its_addresses():
    given = values(deployable(LOCAL | FORWARDER))

    assert (given["dnsServerConfig"], given["dnsZones"][0]["dnsForwarder"]) == ("UseForwarder", ["192.0.2.4"])


def test_the_site_is_in_the_templates_words():
    given = values(deployable())

    assert given["physicalNodesSettings"][1] == {"name": "n02", "ipv4Address": "192.0.2.12"}
    assert (given["subnetMask"], given["endingIPAddress"], given["useDhcp"]) == ("255.255.255.0", "192.0.2.29", False)
    assert given["intentList"][0]["trafficType"] == ["Management", "Compute"]
    assert given["storageNetworkList"][1] == {"name": "StorageNetwork2", "networkAdapterName": "prov1", "vlanId": "712"}
    vault = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/rg-secrets/providers/Microsoft.KeyVault/vaults/kv-lab"
    assert given["AzureStackLCMAdminPassword"] == {"keyVault": {"id": vault}, "secretName": "lcm"}


@pytest.mark.parametrize("name", ["lab", "A-Long-Name-015", "0-1"])
def test_derived_names_are_valid_said_and_particular_to_the_site(name):
    text = deployable({"cluster.name": name})
    given, notes = values(text), " ".join(parameter_file(read_site(text)).notes)
    elsewhere = values(deployable({"cluster.name": name, "azure.resource_group": "rg-other"}))

    rules = dict.fromkeys(("diagnosticStorageAccountName", "clusterWitnessStorageAccountName"), r"[a-z0-9]{3,24}")
    for parameter, rule in (rules | {"keyVaultName": r"(?!.*--)[a-z][a-z0-9-]{1,22}[a-z0-9]"}).items():
        assert re.fullmatch(rule, given[parameter])
        assert given[parameter] in notes
        assert given[parameter] != elsewhere[parameter]


@pytest.mark.parametrize(("nodes", "witness"), [(1, "No Witness"), (2, "Cloud"), (4, "Cloud"), (5, "No Witness")])
def test_the_usual_witness(nodes, witness):
    assert values(deployable(nodes=nodes))["witnessType"] == witness


def test_a_vault_that_exists_is_not_created_again():
    changes = {"key_vaults": [{"name": "kv-lab", "resource_group": "rg-lab"}], "cluster.key_vault.name": "KV-lab"}
    assert values(deployable(changes))["createNewKeyVault"] is False
    assert values(deployable())["createNewKeyVault"] is True


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({}, (False, "1514", "Enabled", "")),
        ({f"{PORT}.stor1.rdma": "iWARP"}, (True, "1514", "Enabled", "iWARP")),
        ({f"{PORT}.stor1.rdma": "none"}, (True, "1514", "Disabled", "")),
        (
            {"networking.intents.storage.rdma": "RoCEv2", "networking.intents.storage.jumbo_packet": 9014},
            (True, "9014", "Enabled", "RoCEv2"),
        ),
    ],
)
def test_only_storage_uses_rdma(changes, wanted):
    uplinks, storage = (
        (intent["overrideAdapterProperty"], *intent["adapterPropertyOverrides"].values())
        for intent in values(deployable(changes))["intentList"]
    )
    assert (uplinks, storage) == ((True, "1514", "Disabled", ""), wanted)


def test_direct_links_have_their_own_addresses_and_one_vlan():
    given = values(deployable(SWITCHLESS, nodes=3))
    first, second = given["storageNetworkList"]

    assert (given["storageConnectivitySwitchless"], given["enableStorageAutoIp"]) == (True, False)
    assert first["vlanId"] == second["vlanId"] == "711"
    assert second["storageAdapterIPInfo"][1] == {
        "physicalNode": "n02",
        "ipv4Address": "10.0.3.2",
        "subnetMask": "255.255.255.0",
    }


def test_storage_addresses_come_from_a_shared_subnet():
    networks = [{"adapter": "stor1", "subnet": "10.0.1.0/28"}, {"adapter": "prov1", "subnet": "10.0.2.0/28"}]
    given = values(deployable({"networking.storage": {"auto_ip": False, "networks": networks}}))

    listed = [entry["ipv4Address"] for each in given["storageNetworkList"] for entry in each["storageAdapterIPInfo"]]
    assert listed == ["10.0.1.1", "10.0.1.2", "10.0.2.1", "10.0.2.2"]


def test_all_that_is_missing_is_named_at_once():
    assert set(problems(master_text())) == {
        "key_vaults[kv-lab].resource_group",
        "networking.intents",
        *(f"networking.management.infrastructure_pool.{key}" for key in ("start", "end")),
        *(
            f"identity.active_directory.{key}"
            for key in ("domain_fqdn", "ou_path", "lcm_user.username", "lcm_user.password")
        ),
    }


POOL = "networking.management.infrastructure_pool"
REFUSED = [
    ({"cluster.name": "sixteen-letters-"[:-1] + "x"}, "cluster.name", "3 to 15"),
    ({"cluster.name": "N02"}, "cluster.name", "a node's name"),
    ({"scenario.cloud": "usgov"}, "scenario.cloud", "not public"),
    ({"cluster.witness.type": "none"}, "cluster.witness.type", "must be cloud"),
    ({"cluster.witness.type": "share"}, "cluster.witness.type", "not one of"),
    ({"cluster.diagnostics.storage_account": "st-diag"}, "cluster.diagnostics.storage_account", "small letters"),
    ({"cluster.key_vault.name": "kv-lab"}, "cluster.key_vault.name", "rg-secrets"),
    ({"cluster.key_vault.create_new": False}, "cluster.key_vault.name", "missing"),
    ({"identity.local_admin": REMOVE}, "identity.local_admin", "missing"),
    (
        {"identity.active_directory.lcm_user.username": "corp\\lcm"},
        "identity.active_directory.lcm_user.username",
        "without its domain",
    ),
    ({"scenario.identity": "local_identity"}, "identity.local_identity.dns_zone", "missing"),
    ({f"{POOL}.end": "192.0.2.24"}, POOL, "fewer than 6"),
    ({f"{POOL}.end": "192.0.3.9"}, POOL, "not within"),
    ({f"{POOL}.start": "192.0.2.12"}, POOL, "holds 192.0.2.12"),
    ({f"{POOL}.start": "TODO"}, f"{POOL}.start", "still to be decided"),
    ({f"{PORT}.mgmt1.ip_assignment": "dhcp"}, "networking.management.use_dhcp", "only some"),
    ({f"{PORT}.mgmt1.dns_servers": ["192.0.2.6"]}, "nodes[].network_adapters[].dns_servers", "differs"),
    ({f"{PORT}.stor1.rdma": "roce", f"{PORT}.prov1.rdma": "iwarp"}, "nodes[].network_adapters[].rdma", "differs"),
    ({"networking.intents": [UPLINKS]}, "networking.intents", "storage traffic"),
    ({"networking.storage.networks": [{"adapter": "stor1"}]}, "networking.storage.networks", "stor1, prov1"),
    ({"storage.configuration_mode": "keep_storage"}, "storage.configuration_mode", "single node"),
    (RACKS | {"nodes.n02.zone": "east"}, "nodes[].zone", "two zones"),
    (RACKS | {"nodes.n02.zone": ""}, "nodes[1].zone", "missing"),
    (RACKS | {"scenario.storage_connectivity": "switchless"}, "scenario, networking", "must be switched"),
    (
        {"networking.intents": [UPLINKS, STORAGE, UPLINKS | {"name": "more"}]},
        "scenario, networking",
        "intents of mgmt1",
    ),
    (
        {
            "scenario.storage_connectivity": "switchless",
            "networking.storage.networks": [{"adapter": "stor1", "vlan_id": 712}, {"adapter": "prov1"}],
        },
        "networking.storage.networks",
        "of their own",
    ),
    ({"networking.management.subnet": "192.0.2.0/23", f"{POOL}.end": "192.0.3.19"}, POOL, "more than 255"),
]


@pytest.mark.parametrize(("changes", "key", "says"), REFUSED)
def test_what_the_deployment_would_refuse_stops_only_the_parameter_file(changes, key, says):
    found = problems(deployable(changes))

    assert list(found) == [key]
    assert says in found[key]


def test_a_san_takes_no_storage_intent_and_no_workload_volumes():
    changes = LUN_IDS | {"networking.intents": [UPLINKS, STORAGE], "storage.configuration_mode": "express"}
    assert set(problems(deployable(changes, san=True))) == {
        "networking.intents[1].traffic",
        "storage.configuration_mode",
    }


def test_iscsi_goes_into_each_nodes_entry():
    given = values(deployable(ISCSI | CHAP, san=True))
    node = given["nodes"][1]

    assert (node["name"], node["ipv4Address"]) == ("n02", "192.0.2.12")
    assert node["initiatorIqn"] == "iqn.1991-05.com.microsoft:n02"
    assert node["iScsiNetworkConfig"]["adapterIPConfig"] == [
        {
            "networkAdapterName": "iSCSI-A",
            "vlanId": 41,
            "addressPrefix": "203.0.113.0/26",
            "targetPortalAddresses": [{"ipAddress": "10.9.0.1", "nextHop": "203.0.113.1"}],
        },
        {"networkAdapterName": "iSCSI-B", "vlanId": 0, "addressPrefix": "203.0.113.64/26"},
    ]
    assert (given["chapType"], given["chapCredential"]["secretName"]) == ("OneWay", "chap")
    assert values(deployable(ISCSI, san=True))["chapType"] == "None"


def test_what_iscsi_lacks_is_named():
    text = deployable(LUN_IDS | {"storage.san.type": "iscsi", "storage.san.iscsi.chap.mutual": True}, san=True)
    assert set(problems(text)) == {
        *(f"storage.san.iscsi.chap.{key}" for key in ("username", "secret")),
        *(f"nodes[{index}].network_adapters[].roles" for index in (0, 1)),
    }


def test_a_literal_password_is_neither_kept_nor_shown():
    text = deployable({"identity.active_directory.lcm_user.password": "Lantern-Quay-77"})

    assert "put the password in Key Vault" in problems(text)["identity.active_directory.lcm_user.password"]
    assert "Lantern" not in read_site(text).model_dump_json()


@pytest.mark.parametrize("odd", ["text", ["a", {"b": []}], {"name": {"x": 1}}, [{"name": "v", "resource_group": []}]])
def test_no_value_of_these_keys_makes_a_file_invalid_or_changes_a_digest(odd):
    keys = ("key_vaults", "cluster.witness", "azure.location", "nodes.n01.zone", "nodes.n01.storage_ips")
    keys += ("nodes.n01.initiator_iqn", "storage.san.iscsi.ports", "storage.san.iscsi.chap.secret")
    site = read_site(master_text(san=True, changes=dict.fromkeys(keys, odd)))

    assert plan_digest(site, RunOptions(), []) == plan_digest(read_site(master_text(san=True)), RunOptions(), [])


def test_lun_numbers_become_the_ids_that_the_nodes_saw():
    text, luns = deployable(san=True), {"0": "624A9370A", "1": "624A9370B"}
    given = values(text, report_of(n01={"luns": luns}, n02={"luns": luns}))

    assert (given["infraVolLunId"], given["infraPerfLunId"]) == ("624A9370A", "624A9370B")
    assert "--report" in problems(text)["storage.san.infra_volume_lun_id"]
    (problem,) = problems(text, report_of(n01={"luns": luns}, n02={"luns": luns | {"1": "other"}})).values()
    assert "LUN 1 is not the same disk" in problem


def test_a_lease_comes_from_the_report_and_a_static_address_never_does():
    report = report_of(n01={"address": "192.0.2.101"}, n02={"address": "192.0.2.102"})
    unknown = deployable(LEASED | {f"{PORT}.mgmt1.ip_address": REMOVE})

    def addresses(text):
        return [node["ipv4Address"] for node in values(text, report)["physicalNodesSettings"]]

    assert list(problems(unknown)) == ["nodes[0].network_adapters[].ip_address"]
    assert addresses(unknown) == ["192.0.2.101", "192.0.2.102"]
    assert addresses(deployable()) == ["192.0.2.11", "192.0.2.12"]


def test_the_package_comes_from_the_report():
    package = PackageReport(name="SBE_Contoso_17G-Intel_5.0.2610.1", sha256="0" * 64)
    given = values(deployable(), report_of(n01={}).model_copy(update={"package": package}))

    assert [given[f"sbe{part}"] for part in ("Publisher", "Family", "Version")] == [
        "Contoso",
        "17G-Intel",
        "5.0.2610.1",
    ]
