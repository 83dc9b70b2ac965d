import pytest
import yaml

from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.spec.keys.schema import master_file_schema
from shared.spec.model import Connectivity, Deployment, Identity, Network, Topology
from shared.spec.reader import read_site
from shared.spec.selection import select


def site(management=(), networking=(), **sections):
    file = {
        "azure": {"subscription_id": "00000000-0000-0000-0000-000000000000", "resource_group": "rg"},
        "cluster": {"name": "lab"},
        "nodes": [{"name": f"n0{n}", "management": {"ip_address": f"192.0.2.1{n}"}} for n in (1, 2)],
        "networking": {
            "management": {"subnet": "192.0.2.0/24", "gateway": "192.0.2.1", "dns_servers": ["192.0.2.4"]}
            | dict(management),
            **dict(networking),
        },
    }
    return read_site(yaml.safe_dump(file | sections))


def described():
    return site(
        {"infrastructure_pool": {"start": "192.0.2.20", "end": "192.0.2.29"}, "use_dhcp": False},
        {
            "storage": {"auto_ip": "yes", "networks": [{"name": "S1", "adapter": "stor1", "vlan_id": 711}]},
            "cluster_networks": [{"name": "A", "subnet": "198.51.100.0/26"}],
        },
        scenario={"identity": "Active Directory", "topology": "rack-aware", "storage_connectivity": "switched"},
        identity={"active_directory": {"domain_fqdn": "corp.example.com", "lcm_user": {"username": "lcm"}}},
    )


def test_every_node_knows_the_whole_deployment_even_when_it_is_selected_alone():
    (node,) = select(described(), ["n02"], {}).nodes
    assert node.deployment == Deployment(
        cluster_name="lab",
        node_count=2,
        identity=Identity.ACTIVE_DIRECTORY,
        topology=Topology.RACK_AWARE,
        connectivity=Connectivity.SWITCHED,
        subnet="192.0.2.0/24",
        pool_start="192.0.2.20",
        pool_end="192.0.2.29",
        use_dhcp=False,
        storage_auto_ip=True,
        storage_networks=(Network(name="S1", adapter="stor1", vlan_id=711),),
        cluster_networks=(Network(name="A", subnet="198.51.100.0/26"),),
        domain="corp.example.com",
        user="lcm",
    )


@pytest.mark.parametrize("value", ["TODO", "192.0.2.300", ["192.0.2.20"], {"a": "b"}])
def test_a_faulty_value_is_remembered_and_leaves_the_file_valid(value):
    deployment = site({"infrastructure_pool": {"start": value, "end": "192.0.2.29"}}).nodes[0].deployment
    assert (deployment.pool_start, deployment.pool_end) == (None, "192.0.2.29")
    assert [fault.key for fault in deployment.faults] == ["networking.management.infrastructure_pool.start"]


def test_very_many_networks_are_one_fault():
    deployment = site(networking={"cluster_networks": [{"name": f"n{n}"} for n in range(300)]}).nodes[0].deployment
    assert (deployment.cluster_networks, len(deployment.faults)) == ((), 1)


def test_an_intent_that_goes_without_rdma_is_known():
    intents = [{"name": "a", "rdma": "none"}, {"name": "b", "rdma": "iwarp"}, {"name": "c"}]
    assert site(networking={"intents": intents}).nodes[0].deployment.intents_without_rdma == ("a",)


def test_the_digest_does_not_depend_on_it():
    assert plan_digest(described(), RunOptions(), []) == plan_digest(site(), RunOptions(), [])


def test_editors_are_told_of_the_keys():
    assert (
        "racks" in master_file_schema()["properties"]["scenario"]["anyOf"][0]["properties"]["topology"]["description"]
    )
