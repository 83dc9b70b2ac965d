import pytest

from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.spec.model import Rdma, SwitchPort, TemplateSettings
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.support.sites import master_text

PORTS = "nodes.n01.network_adapters"
USES = {
    "networking.intents": [{"name": "storage", "traffic": ["storage"], "adapters": ["STOR1", "prov1"]}],
    "networking.storage.networks": [{"adapter": "Stor1"}, {"adapter": "prov1"}],
}


def test_intents_and_networks_use_the_name_that_a_port_has_in_windows():
    site = read_site(
        master_text(changes=USES | {f"{PORTS}.stor1.os_name_override": "SMB 1", f"{PORTS}.stor1.rdma": "none"})
    )

    for node, name in zip(site.nodes, ("SMB 1", "stor1"), strict=True):
        assert name in [port.name for port in node.ports]
        assert node.intents[0].adapters == (name, "prov1")
        assert node.deployment.storage_networks[0].adapter == name
    assert site.template_settings.port("n01", "SMB 1").rdma is Rdma.OFF
    assert site.nodes[0].deployment.intents_without_rdma == ("storage",)


@pytest.mark.parametrize("changes", [{"stor1": "MGMT1"}, {"mgmt1": "stor1"}, {"stor1": "x", "prov1": "X"}])
def test_a_name_in_windows_is_unique_on_its_node(changes):
    with pytest.raises(SpecError, match="duplicate port name"):
        read_site(master_text(changes={f"{PORTS}.{port}.os_name_override": name for port, name in changes.items()}))


def test_where_a_port_is_and_where_its_cable_ends_change_no_digest():
    cable = {"switch": "tor-a", "port": "Ethernet1/1", "description": "blue"}
    site = read_site(master_text(changes={f"{PORTS}.mgmt1.slot": 3, f"{PORTS}.mgmt1.switch_port": cable}))
    port = site.nodes[0].management

    assert (port.slot, port.switch_port) == ("3", SwitchPort(switch="tor-a", port="Ethernet1/1"))
    assert plan_digest(site, RunOptions(), []) == plan_digest(read_site(master_text()), RunOptions(), [])


@pytest.mark.parametrize(("assignment", "wanted"), [("static", ("stor1", "x")), ("dhcp", ("x",)), ("none", ("x",))])
def test_the_storage_ports_whose_dhcp_the_file_leaves_open(assignment, wanted):
    changes = {
        "networking.intents": [
            {"name": "s", "traffic": "storage", "adapters": ["Stor1"]},
            {"name": "c", "traffic": "compute", "adapters": "y"},
        ],
        "networking.cluster_networks": [{"adapter": "x"}, {"adapter": "mgmt1"}],
        f"{PORTS}.stor1.ip_assignment": assignment,
        f"{PORTS}.stor1.ip_address": "10.0.1.5/24",
    }
    assert read_site(master_text(changes=changes)).nodes[0].ports_without_dhcp == wanted


@pytest.mark.parametrize(
    ("mode", "site", "wanted"), [("tagged", "", 7), ("tagged", 0, 0), ("access", "", None), ("", "", None)]
)
def test_a_tagged_management_port_gives_its_own_vlan(mode, site, wanted):
    changes = {f"{PORTS}.mgmt1.vlan_id": 7, f"{PORTS}.mgmt1.vlan_mode": mode, "networking.management.vlan_id": site}
    assert read_site(master_text(changes=changes)).nodes[0].management_vlan_id == wanted


@pytest.mark.parametrize(
    "converged",
    [
        {f"{PORTS}.mgmt1.roles": ["management", "storage"]},
        {"networking.intents": [{"name": "all", "traffic": ["management", "storage"], "adapters": ["MGMT1"]}]},
    ],
)
def test_a_storage_vlan_is_never_taken_for_the_management_vlan(converged):
    changes = {f"{PORTS}.mgmt1.vlan_id": 711, f"{PORTS}.mgmt1.vlan_mode": "tagged"} | converged
    assert read_site(master_text(changes=changes)).nodes[0].management_vlan_id is None


def test_settings_that_0_1_0_stored_are_written_as_they_were_read():
    """A schedule's digest covers them."""
    stored = {
        "intents": {"storage": {"rdma": "RoCE", "jumbo_packet": 9014}},
        "nodes": {"n01": {"rack": "east", "storage_addresses": ["10.0.1.5/24"], "initiator_iqn": "iqn.a:b"}},
        "iscsi_ports": {"A": {"subnet": "10.0.2.0/24", "portals": ["10.0.2.1"]}},
        "chap": "Mutual",
    }
    settings = TemplateSettings.model_validate(stored)

    assert (settings.node("n01").zone, settings.payload()) == ("east", stored)
