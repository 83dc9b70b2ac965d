import pytest

from sandbox.lab import parse_lab
from sandbox.pace import time_settings


def limits(**lab):
    """The script timeout, the call deadline, and how long a change then has to start."""
    settings = time_settings(parse_lab(lab))
    timeout, deadline = settings["script_timeout_seconds"], settings["call_deadline_seconds"]
    return timeout, deadline, deadline - timeout if deadline > timeout else deadline


def test_without_call_and_restart_times_a_lost_call_is_given_up_after_a_minute():
    assert limits(timing={"restart_seconds": 0}) == (120, 60, 60)


@pytest.mark.parametrize("settings", [{}, {"script_timeout_seconds": 59}, {"script_timeout_seconds": "600"}])
@pytest.mark.parametrize(("call", "restart"), [(0, 0), (10, 20), (10, 20.5), (12, 30), (240, 600)])
def test_a_change_has_ample_time_to_start_at_every_timing(call, restart, settings):
    *_, to_start = limits(timing={"call_seconds": call, "restart_seconds": restart}, settings=settings)
    assert to_start == 60 + 2 * (call + restart)


@pytest.mark.parametrize("deadline", [8, 120, 121, 3600])
def test_a_change_has_at_least_half_of_the_labs_own_deadline_to_start(deadline):
    _, kept, to_start = limits(settings={"call_deadline_seconds": deadline})
    assert kept == deadline
    assert to_start >= deadline / 2


@pytest.mark.parametrize(("nodes", "seconds"), [(0, 0.15), (4, 0.15), (8, 0.3), (100, 0.6)])
def test_more_nodes_are_polled_less_often(nodes, seconds):
    assert time_settings(parse_lab({}), nodes)["poll_seconds"] == seconds
