"""A machine is known by its serial number or its MACs, and MACs that cannot be read are not taken for none."""

import pytest

from shared.facts.node import Node
from shared.guards.machine import is_identified
from shared.scripts.protocol import FactReply
from tests.support.sites import node_spec

SYSTEM = {"name": "n01", "serial_number": "SN1", "manufacturer": "Contoso", "model": "R1", "os_build": 26100}
OWN = FactReply(value={"addresses": [node_spec().management.mac]})
OTHERS = FactReply(value={"addresses": ["00:00:5E:00:53:FF"]})
NONE = FactReply(value={"addresses": []})
UNREADABLE = FactReply(error="Access is denied.")


@pytest.mark.parametrize(
    ("serial_number", "macs", "is_ours"),
    [
        ("sn1", UNREADABLE, True),
        ("SN1", OTHERS, False),
        ("SN1", NONE, False),
        ("SN2", OWN, False),
        (None, OWN, True),
        (None, UNREADABLE, False),
    ],
)
def test_only_a_matching_serial_number_excuses_macs_that_cannot_be_read(serial_number, macs, is_ours):
    node = Node(spec=node_spec(serial_number=serial_number), facts={"System": FactReply(value=SYSTEM), "Macs": macs})
    assert is_identified(node) is is_ours
