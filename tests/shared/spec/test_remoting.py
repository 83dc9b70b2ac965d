import pytest

from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.spec.model import Https, Remoting
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.support.sites import master_text

JUMP_HOSTS = {"allowed_source_cidrs": ["198.51.100.0/24"]}
NO_INTENTS = {"networking.intents": []}


def site(remoting=None, changes=None):
    return read_site(master_text(changes=NO_INTENTS | {"os_configuration.remoting": remoting} | (changes or {})))


def test_the_sites_own_networks_join_the_listed_sources():
    networks = {
        "networking.oob": {"subnet": "10.0.0.0/24"},
        "networking.storage": {"auto_ip": False, "networks": [{"subnet": "10.1.0.0/24"}]},
        "networking.cluster_networks": [{"subnet": "10.2.0.0/24"}],
        "networking.vlans": [{"subnet": "10.3.0.0/24", "purpose": "OOB"}, {"subnet": "10.8.0.0/24", "purpose": "vm"}],
        "networking.logical_networks": [{"address_prefix": "10.9.0.0/24", "purpose": "compute"}],
    }
    listed = {"allowed_source_cidrs": "2001:DB8::/64, 198.51.100.7; 192.0.2.0/255.255.255.0"}

    assert site(listed, networks).nodes[0].remoting.sources == (
        *("10.0.0.0/24", "10.1.0.0/24", "10.2.0.0/24", "10.3.0.0/24"),
        *("192.0.2.0/24", "198.51.100.7/32", "2001:db8::/64"),
    )


def test_so_do_the_storage_networks_that_network_atc_will_choose():
    intents = {"networking.intents": [{"name": "storage", "traffic": ["storage"], "adapters": ["stor1", "prov1"]}]}

    assert site(JUMP_HOSTS, intents).nodes[0].remoting.sources[:2] == ("10.71.1.0/24", "10.71.2.0/24")


def test_so_does_each_direct_link_between_nodes():
    storage = {"auto_ip": False, "networks": [{"subnet": "10.1.1.0/30"}]}
    links = {"networking.storage": storage, "nodes.n01.storage_ips": ["10.1.2.1", "10.1.3.1/29"]}

    assert site(JUMP_HOSTS, links).nodes[0].remoting.sources[:3] == ("10.1.1.0/30", "10.1.2.0/30", "10.1.3.0/29")


def test_so_does_a_network_that_only_a_storage_port_names():
    port = "nodes.n01.network_adapters.stor1"
    own = {f"{port}.ip_assignment": "static", f"{port}.ip_address": "10.1.4.5/24"}

    assert site(JUMP_HOSTS, own).nodes[0].remoting.sources[0] == "10.1.4.0/24"


OWN = ("192.0.2.0/24",)


@pytest.mark.parametrize(
    ("remoting", "kind", "expected"),
    [
        (None, None, Remoting()),
        (None, "lab", Remoting()),
        (JUMP_HOSTS | {"allow_any_source": True}, None, Remoting()),
        ({"allow_any_source": False}, "lab", Remoting(sources=OWN)),
        (None, "production", Remoting(sources=OWN, https=Https.IF_USED)),
        ({"use_https": False}, "dev", Remoting(sources=OWN)),
        ({"use_https": "auto", "transport": "winrm_https"}, None, Remoting(https=Https.REQUIRED)),
        ({"use_https": True}, "lab", Remoting(https=Https.REQUIRED)),
    ],
)
def test_what_the_keys_and_the_class_come_to(remoting, kind, expected):
    assert site(remoting, {"scenario.environment_class": kind}).nodes[0].remoting == expected


@pytest.mark.parametrize(
    ("remoting", "changes", "says"),
    [
        ({"allowed_source_cidrs": ["198.51.100.7/24"]}, {}, "did you mean 198.51.100.0/24 or 198.51.100.7"),
        ({"allowed_source_cidrs": ["0.0.0.0/0"]}, {}, "set allow_any_source"),
        ({"allowed_source_cidrs": ["jump01"]}, {}, "is not an address or a network"),
        *(
            ({"allowed_source_cidrs": [source]}, {}, "is not an address that a connection comes from")
            for source in ("::1", "ff02::/16", "224.0.0.0/4", "fe80::1%12", "::ffff:198.51.100.7")
        ),
        ({"allowed_source_cidr": ["198.51.100.0/24"]}, {}, "did you mean allowed_source_cidrs"),
        ({"allow_any_source": True}, {"scenario.environment_class": "dmz"}, "only for the classes lab and test"),
        ({"transport": "winrm_https", "use_https": False}, {}, "change one of them"),
        (JUMP_HOSTS, {"networking.oob.subnet": "10.0.0"}, "networking.oob.subnet"),
        (None, {"os_configuration.allowed_source_cidrs": ["198.51.100.0/24"]}, "Check the indentation"),
    ],
)
def test_a_limit_is_never_guessed(remoting, changes, says):
    with pytest.raises(SpecError, match=says):
        site(remoting, changes)


def test_an_approval_covers_the_sources():
    assert plan_digest(site(JUMP_HOSTS), RunOptions(), []) != plan_digest(site(), RunOptions(), [])
