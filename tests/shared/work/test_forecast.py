"""How long a plan says that it will take."""

from itertools import compress, product

import pytest

from shared.items import Item
from shared.options import RunOptions
from shared.run.state import Assessment, Policy
from shared.run.timeline import Forecast
from shared.work.forecast import node_forecast, site_forecast
from tests.support import reports as r

DRIVER = Item(step="Drivers", id="stor1", action="Skipped", restarts=True)
CLAIM = Item(step="Mpio", id="hardware ID", action="Skipped", restarts=True)
FRESH = "changes delivery may_restart", [r.rename("n01"), DRIVER]


@pytest.mark.parametrize(
    ("flags", "items", "policy", "minutes", "restarts"),
    [
        ("changes", [r.DNS], {}, 5, 0),
        (*FRESH, {}, 25, 1),
        (*FRESH, {"no_sbe_first": True}, 45, 2),
        (*FRESH, {"no_restart": True}, 10, 0),
        (f"{FRESH[0]} delivery_waits", FRESH[1], {}, 30, 1),
        (FRESH[0], [*FRESH[1], CLAIM], {}, 45, 2),
        ("member changes may_restart", [r.rename("n01")], {}, 35, 1),
    ],
)
def test_a_node_takes_its_calls_restarts_and_download(flags, items, policy, minutes, restarts):
    facts = Assessment(reading_id="r", boot="1", **dict.fromkeys(flags.split(), True))
    assert node_forecast(facts, items, Policy(**policy)) == Forecast(minutes=minutes, restarts=restarts)


def test_a_restart_that_a_guard_forbids_is_not_waited_for():
    facts = Assessment(reading_id="r", boot="1", changes=True, may_restart=False)
    assert node_forecast(facts, [r.rename("n01")], Policy()) == Forecast(minutes=5, restarts=0)


@pytest.mark.parametrize("policy", [{}, {"no_restart": True}, {"no_sbe_first": True}])
def test_every_node_has_a_forecast_that_ends(policy):
    flags = "changes disruptive restart may_restart may_undo delivery delivery_is_copied delivery_waits member drained"
    for choice in product([False, True], repeat=len(flags.split())):
        facts = Assessment(reading_id="r", boot="1", **dict.fromkeys(compress(flags.split(), choice), True))
        assert node_forecast(facts, [*FRESH[1], CLAIM], Policy(**policy)).minutes < 120


def test_each_wave_takes_as_long_as_its_slowest_node():
    five, forty_five, twenty_five = ("changes", [r.DNS]), (FRESH[0], [*FRESH[1], CLAIM]), FRESH
    nodes = {
        index: (Assessment(reading_id="r", boot="1", **dict.fromkeys(flags.split(), True)), items)
        for index, (flags, items) in enumerate((five, forty_five, twenty_five))
    }
    assert site_forecast(nodes, RunOptions(batch_size=2)) == Forecast(minutes=70, restarts=2)
    assert site_forecast({}, RunOptions()) is None


def test_both_orders_at_once_are_refused():
    with pytest.raises(ValueError, match="opposite things"):
        RunOptions(sbe_first=True, no_sbe_first=True)
