from datetime import timedelta

import pytest

from shared.report.formats.markdown import markdown
from shared.report.judging.endings import NO_TERMINAL
from shared.report.judging.verdict import verdict
from shared.report.wording.view import View
from tests.support import reports as r

USED = r.found("n01", r.WIPE, r.DNS, r.rename("n01"))
CANCEL = {"by": r.REQUESTER, "at": r.START + timedelta(minutes=90)}


def closed(outcome, answer, **decision):
    return r.applied(USED, outcome=outcome, decision=r.APPROVAL.model_dump() | {"answer": answer} | decision)


def result(item, what):
    return {"step": item.step, "id": item.id, "result": what}


@pytest.mark.parametrize(
    ("report", "headline"),
    [
        (
            closed("rejected", "reject", comment="Wrong rack"),
            'The plan was rejected at 2026-11-07 10:00:00 UTC by approver@example.com, who wrote "Wrong rack".',
        ),
        (closed("expired", "expire", by=None), "The plan expired at 2026-11-07 10:00:00 UTC"),
        (closed("cancelled", "cancel"), "The run was cancelled at 2026-11-07 10:00:00 UTC by approver@example.com."),
    ],
)
def test_a_plan_that_was_never_approved_is_told_in_the_past(report, headline):
    shown = View(report)

    assert shown.verdict.headline.startswith(headline)
    assert "approve the" not in shown.verdict.next_step
    assert [section.title for section in shown.sections] == ["Not destroyed", "Changes that were not made"]
    assert set(shown.grid[0].states) == {"Not tried"}
    assert "DESTROY" not in markdown(report)


@pytest.mark.parametrize(
    ("decision", "advice"),
    [
        ({}, "settle the objection with approver@example.com"),
        ({"by": r.REQUESTER}, "change the file or the options"),
        ({"by": r.REQUESTER, "comment": NO_TERMINAL}, "--approve-digest"),
    ],
)
def test_what_follows_a_rejection_depends_on_who_said_no(decision, advice):
    assert advice in verdict(closed("rejected", "reject", **decision)).next_step


def test_a_change_that_is_made_at_once_says_that_its_restart_waits():
    plan = r.plan(r.found("n01", r.rename("n01"), ahead_of_window=[("Hostname", "name")]))
    assert View(plan).sections[-1].rows[0][-1] == "at once, restart in the window"


def test_a_verify_does_not_threaten_a_wipe():
    assert [section.title for section in View(r.report(USED)).sections] == ["An apply would destroy", "Changes to make"]


def test_a_cancelled_run_says_who_stopped_it_and_what_it_had_done():
    wiped = r.changed("n01", r.WIPE, changes=[result(r.WIPE, "done")], restarts=0)
    lost = r.found("n02", r.WIPE, r.DNS, changes=[result(r.WIPE, "unknown"), result(r.DNS, "not_tried")])
    shown = View(r.applied(wiped, lost, outcome="cancelled", cancellation=CANCEL))

    assert shown.verdict.headline == (
        "The run was cancelled at 2026-11-07 10:30:00 UTC by operator@example.com. By then it had made 1 of 3 changes. "
        "It DESTROYED DATA on n01. It MAY HAVE DESTROYED DATA on n02. The result of 1 change is unknown."
    )
    assert dict(shown.record)["Cancelled"] == "by operator@example.com at 2026-11-07 10:30:00 UTC"


def test_results_show_an_approval_whose_record_is_lost():
    report = r.applied(r.changed("n01", r.WIPE, changes=[result(r.WIPE, "done")]), outcome="cancelled", decision=None)
    assert "DESTROYED DATA on n01" in verdict(report).headline


DONE = r.changed("n01", r.DNS, changes=[result(r.DNS, "done")])
NEXT_STEPS = {
    "only a person can mend it": (r.report(r.found("n01", r.BLOCKED)), "then run verify."),
    "there are changes too": (r.report(r.found("n01", r.BLOCKED, r.DNS)), "then run apply."),
    "a verify could not read a node": (r.report(r.found("n01", r.TIME), r.found("n02", error="Off")), "run verify."),
    "an apply could not read a node": (r.applied(DONE, r.found("n02", error="Off")), "then run apply."),
    "the last read was lost": (r.applied(r.changed("n01", r.DNS, error="No reply")), "then run verify."),
    "a plan has nothing to change": (r.plan(r.found("n01", r.BLOCKED)), "then run verify."),
    "cancelled after the last change": (r.applied(DONE, outcome="cancelled"), "since nothing is left to change."),
    "a verify finds a restart due": (
        r.report(r.found("n01", r.TIME, restart_required=[{"system": "n01"}])),
        "Run apply to make the restart that is due.",
    ),
}


@pytest.mark.parametrize(("report", "ending"), NEXT_STEPS.values(), ids=NEXT_STEPS)
def test_the_next_step_fits_the_cause(report, ending):
    assert verdict(report).next_step.endswith(ending)
