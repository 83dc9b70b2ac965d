import pytest

from shared.facts.lldp import Neighbour
from shared.facts.switch_names import is_called, is_on_port

MAC = "00:00:5E:00:53:01"


@pytest.mark.parametrize(
    ("given", "announced", "is_same"),
    [
        ("tor-a", "TOR_A", True),
        ("ToR A", "tor-a.corp.example.com", True),
        ("tor-a.corp.example.com", "tor-a", True),
        ("leaf1", "Leaf-01(FDO12345678)", True),
        ("0000.5e00.5301", "", True),
        ("tor-a", "tor-b", False),
        ("leaf1", "leaf10", False),
        ("sw-1-11", "sw-11-1", False),
        ("tor.rack1", "tor.rack2", False),
        ("192.0.2.1", "192.0.2.10", False),
        ("tor-a", "", False),
    ],
)
def test_a_switchs_name(given, announced, is_same):
    assert is_called(Neighbour(name=announced, chassis=MAC), given) is is_same


@pytest.mark.parametrize(
    ("given", "port", "description", "answer"),
    [
        ("Ethernet1/1", "Eth1/1", "", True),
        ("ethernet 1/01", "Et1/1", "", True),
        ("1/21", "Ethernet1/21", "", True),
        ("21", "Ethernet1/21", "", True),
        ("Ethernet1/21", "ethernet1/1/21", "", True),
        ("Twe1/0/3", "TwentyFiveGigE1/0/3", "", True),
        ("Ethernet1/0/3", "25GE1/0/3", "", True),
        ("Ethernet1/1", MAC, "Ethernet1/1", True),
        ("xe-0/0/1", "512", "xe-0/0/1.0", True),
        ("Gi0/13", "Uplink to S1", "GigabitEthernet0/13", True),
        ("leaf0b-eth10", "leaf0b-eth10", "", True),
        ("uplink", MAC, "Uplink", True),
        ("Ethernet1/1", "Ethernet1/11", "", False),
        ("Ethernet1/11", "Ethernet11/1", "", False),
        ("Ethernet1/1", "Eth1/2", "Ethernet1/1", False),
        ("Ethernet1/1", MAC, "Eth1/2", False),
        ("Gi1/0/1", "Te1/0/1", "", False),
        ("leaf0b-eth10", "leaf0b-eth11", "", False),
        ("swp1", "swp2", "", False),
        ("Ethernet1", MAC, "n02", None),
        ("Ethernet1/1", MAC, "", None),
        ("21", "512", "", None),
        ("Ethernet1/21", "Ethernet1/21/1", "", None),
        ("1", "Ethernet21/1", "", None),
    ],
)
def test_a_switchs_port(given, port, description, answer):
    assert is_on_port(Neighbour(port=port, description=description), given) is answer
