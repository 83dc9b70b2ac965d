import html
import re

import pytest

from shared.report.formats.page import page
from shared.report.wording.cable_map import cable_map
from tests.support import reports as r

A1, B1, B2 = ({"switch": switch, "port": f"Eth1/{n}"} for switch, n in (("tor-a", 1), ("tor-b", 1), ("tor-b", 2)))


def cable(state, heard=None, wanted=None, port="stor1", note=""):
    return {"port": port, "mac": "00:00:5E:00:53:13", "state": state, "heard": heard, "wanted": wanted, "note": note}


def plan(*cablings):
    return r.plan(*(r.found(f"n0{number}", r.TIME, cabling=each) for number, each in enumerate(cablings, 1)))


def drawn(report):
    (section,) = re.findall(r'(?s)<section id="cabling">.*?</section>', page(report))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", section)).split())


@pytest.mark.parametrize(
    ("one", "legend", "drawing"),
    [
        (cable("right", A1, A1), "as the file says", "tor-a stor1 Eth1/1"),
        (cable("wrong", B1, A1, note="Move it."), "wrong", "1 wrong tor-b stor1 Eth1/1 Move to tor-a Eth1/1 Move it."),
        (cable("wrong", B1, {"switch": "tor-a"}), "wrong", "1 wrong tor-b stor1 Eth1/1 Move to tor-a"),
        (cable("wrong", note="Swap."), "wrong", "1 wrong Switch not known stor1 port not known Swapped Swap."),
        (cable("not_known", A1, note="No key."), "heard, with no switch_port to compare", "tor-a stor1 Eth1/1"),
        (cable("not_known", None, A1, note="Silent."), "not confirmed", "tor-a stor1 Eth1/1 Not heard stor1: Silent."),
        (
            cable("not_known", B1, A1, note="Spelt otherwise."),
            "not confirmed",
            "tor-b stor1 Eth1/1 The file has tor-a Eth1/1 stor1: Spelt otherwise.",
        ),
    ],
)
def test_a_cable_is_drawn_where_it_ends_and_marked_with_where_it_should(one, legend, drawing):
    assert drawn(plan([one])) == f"Cabling 1 cable {legend} n01 {drawing}"


def test_wrong_nodes_come_first_and_a_swap_is_told_once():
    swapped = [cable("wrong", B1, A1, "stor1", "Swapped."), cable("wrong", A1, B1, "stor2", "Swapped.")]
    found = cable_map(plan([cable("right", B2, B2)], [], swapped))
    assert [(each.node, each.wrong, each.notes) for each in found.nodes] == [("n03", 2, ["Swapped."]), ("n01", 0, [])]
    ports = [(switch, wire.cable.port) for switch, wires in found.nodes[0].switches.items() for wire in wires]
    assert ports == [("tor-a", "stor2"), ("tor-b", "stor1")]
    assert (found.wrong, found.left_out) == (2, "n02")


def test_a_report_without_cables_has_no_map():
    assert 'id="cabling"' not in page(plan([], []))


def test_what_a_switch_announces_stays_text():
    place = {"switch": "<b>tor-a</b>", "port": '"><script>a-very-long-name/of/a/port</script>'}
    report = plan([cable("wrong", place, place, note="<img src=x>")])
    assert drawn(report).count("<b>tor-a</b>") == drawn(report).count(place["port"]) == 2
    assert "<script" not in page(report) and "<img" not in page(report)
