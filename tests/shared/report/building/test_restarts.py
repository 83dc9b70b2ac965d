"""The count of restarts, and when it is open."""

from datetime import timedelta

import pytest

from shared.report.building.node_records import NodeRecords
from shared.run.record import Stage
from shared.run.sent import SentChange
from shared.run.state import Assessment, NodeState, StageResult
from shared.run.timeline import Span
from tests.support.reports import START

TIMED_OUT = Span(activity="boot", started=START, ended=START, problem="It is still in the same boot.")


def at(minute):
    return START + timedelta(minutes=minute)


def change(minute, boot, reply_boot, results=({"label": "A task"},), **more):
    results = results if reply_boot else None
    return SentChange(
        nonce="n", issued_at=at(minute), tasks={}, boot=boot, reply_boot=reply_boot, results=results, **more
    )


def stage(minute, boot, needs_read=False, timeline=()):
    read = Assessment(reading_id="n", boot=boot, read_at=at(minute))
    return StageResult(state=NodeState(assessment=read, needs_read=needs_read), timeline=timeline)


TOLD = change(1, "a", "a", restarting=True)
CASES = {
    "it came back": ([TOLD], stage(9, "b"), 1, False),
    "it never came back, or the run was cancelled": ([TOLD], stage(2, "a", needs_read=True), 0, True),
    "it was read just before it went down": ([TOLD], stage(3, "a"), 0, True),
    "it ignored the request": ([TOLD], stage(40, "a", timeline=[TIMED_OUT]), 0, False),
    "it lost power in a wipe": ([change(1, "a", "b"), change(9, "b", "b")], stage(10, "b"), 1, False),
    "it lost power, and was restarted": ([change(1, "a", "b"), change(9, "b", "b")], stage(20, "c"), 2, False),
    "no reply came": ([change(1, "a", None)], stage(0, "a", needs_read=True), 0, True),
    "no reply came, but a later read did": ([change(1, "a", None)], stage(50, "b"), 1, False),
    "it restarted at the gate": ([change(1, "a", "b", results=()), change(2, "b", "b")], stage(3, "b"), 0, False),
    "it was never changed": ([], stage(9, "b", needs_read=True), 0, False),
}


@pytest.mark.parametrize(("sent", "last", "restarts", "unconfirmed"), CASES.values(), ids=CASES)
def test_a_restart_is_counted_or_said_to_be_unconfirmed(sent, last, restarts, unconfirmed):
    node = NodeRecords(target=None, stages={Stage.PLAN: stage(0, "a"), Stage.APPLY: last}, reading=None, sent=sent)
    assert (node.restarts_seen, node.is_restart_unconfirmed) == (restarts, unconfirmed)
