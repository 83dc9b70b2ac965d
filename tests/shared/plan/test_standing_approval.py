"""What a run with only a standing approval may do to a node."""

from datetime import UTC, datetime

import pytest

from shared.facts.node import Target
from shared.items import Action, Item, Operation
from shared.loop.waves import has_failed
from shared.options import RunOptions
from shared.plan.approval import within_standing_approval
from shared.plan.assess import compared, judge
from shared.run.reading import Reading
from shared.run.state import NodeState, Policy
from shared.scripts.protocol import Reply, Status
from tests.support.bench import node_from
from tests.support.sites import node_spec


def change(name, function=None, **marks):
    return Item(step="Step", id=name, action=Action.CHANGE, operation=Operation(function=function or name), **marks)


def left(*items, contested=()):
    return [item.id for item in within_standing_approval(items, contested) if item.operation is None]


@pytest.mark.parametrize("mark", ["restarts", "disruptive", "destructive"])
def test_what_would_be_felt_is_left_with_all_that_shares_its_operation(mark):
    assert left(change("a", "One"), change("b", "One", **{mark: True}), change("c")) == ["a", "b"]


def test_a_contested_item_is_left():
    assert left(change("a"), change("b"), contested={("Step", "b")}) == ["b"]


def test_a_restart_and_a_resume_that_an_earlier_run_left_are_no_work_and_halt_no_rollout():
    facts = {
        "Restarts": {"system": ["Drivers"], "services": ["W32Time"]},
        "Membership": {"member": True},
        "ClusterHealth": {"state": "Paused", "drained_by_us": True},
    }
    reply = Reply(status=Status.DONE, boot="1", uptime=1, facts=node_from(**facts).facts)

    def verdict(is_unattended):
        target = Target(spec=node_spec(), options=RunOptions(steps=["Hostname"]), is_unattended=is_unattended)
        return judge(target, "1", compared(target, Reading(reply=reply, received_at=datetime.now(UTC))), None, False)

    assert verdict(False).has_work
    assert not (verdict(True).has_work or verdict(True).matches)
    assert not has_failed(NodeState(assessment=verdict(True), needs_read=False), Policy(is_unattended=True))
