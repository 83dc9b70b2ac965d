"""`init --cabling`: what a run heard goes into the master file."""

import pytest
import yaml

from cli.errors import BadInput
from cli.onboarding.switch_ports import fill_in, places_heard
from shared.report.building.observed import cabling
from shared.spec.model import SwitchPort
from shared.spec.reader import read_site
from tests.support import reports as r
from tests.support.cabling import PORTS, cabled, cabled_spec
from tests.support.sites import master_document

AWKWARD = SwitchPort(switch='no: "a" #\\ \u00e9\U0001f600}', port="010")
PLACES = {"00005E005311": SwitchPort(switch="tor-a", port="Eth1/1"), "00005E005312": AWKWARD, "00005E005313": AWKWARD}


def report_of(*nodes):
    found = cabling(nodes)
    return r.report(*(r.found(name).model_copy(update={"cabling": cables}) for name, cables in found.items()))


@pytest.mark.parametrize(
    ("flow", "newline", "start", "encoding"),
    [
        (False, "\n", "", "utf-8"),
        (True, "\n", "\ufeff", "utf-8"),
        (False, "\r\n", "\ufeff", "utf-16-le"),
        (None, "\r\n", "", "cp1252"),
    ],
)
def test_only_the_missing_keys_are_added(tmp_path, flow, newline, start, encoding):
    own = {"switch": "mine", "port": "7"}
    document = master_document(1)
    document["nodes"][0]["network_adapters"][2]["switch_port"] = own
    text = f"{start}# Z\u00fcrich\n{yaml.safe_dump(document, default_flow_style=flow)}".replace("\n", newline)
    (path := tmp_path / "site.yml").write_bytes(before := text.encode(encoding))

    fill_in(path, PLACES)

    after = path.read_bytes()
    places = [port.switch_port for port in read_site(after).nodes[0].ports]
    assert places == [PLACES["00005E005311"], AWKWARD, SwitchPort(**own), None, None]
    rest = iter(after)
    assert all(byte in rest for byte in before), "a byte of the file was changed or removed"
    fill_in(path, PLACES)
    assert path.read_bytes() == after


def test_a_wrong_or_silent_cable_is_not_written_down():
    node = cabled(mgmt2=None, stor1={"switch": "tor-b"}, stor2={"switch": "tor-a"})

    assert places_heard(report_of(node)) == {"00005E005311": SwitchPort(switch="tor-a", port="Ethernet1/1")}


def test_a_run_that_heard_nothing_is_refused():
    with pytest.raises(BadInput, match="heard no switch port"):
        places_heard(report_of(cabled(spec=cabled_spec(), **dict.fromkeys(PORTS))))
