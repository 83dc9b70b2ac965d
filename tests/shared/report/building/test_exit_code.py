import pytest

from shared.facts.node import Target
from shared.items import Item
from shared.options import Mode, RunOptions
from shared.report.building.node_records import NodeRecords
from shared.report.building.reports import build_plan
from shared.report.formats.junit import junit
from shared.report.judging.verdict import verdict
from shared.report.wording.sections import sections
from shared.run.reading import Reading
from shared.run.record import Run, Stage
from shared.run.state import NodeState, StageResult
from shared.scripts.protocol import Reply
from tests.support.reports import REQUESTER, START
from tests.support.sites import site_spec

INBOX = Item(
    step="Readiness", id="driver of mgmt1", action="Blocked", port="A", code="inbox-driver", severity="critical"
)


@pytest.mark.parametrize(("port", "exit_code"), [("A", 0), ("B", 1)], ids=["cured", "left"])
def test_a_strict_plan_fails_only_for_findings_that_it_leaves(port, exit_code):
    site, options = site_spec(1), RunOptions(strict=True, steps=("Drivers",))
    items = (Item(step="Drivers", id="mgmt1", action="Change", port=port), INBOX)
    reading = Reading.model_construct(reply=Reply.model_construct(facts={}), items=items)
    records = NodeRecords(
        Target(spec=site.nodes[0], options=options),
        {Stage.PLAN: StageResult(state=NodeState(needs_read=False))},
        reading,
    )
    run = Run.model_construct(
        run_id="r", site="lab", mode=Mode.PLAN, options=options, requested_by=REQUESTER, requested_at=START
    )

    plan = build_plan(run, site, [records], START)
    assert (plan.exit_code, "<failure" in junit(plan)) == (exit_code, bool(exit_code))
    assert [section.key for section in sections(plan)] == ["consequences", *["findings"] * exit_code, "changes"]
    assert verdict(plan).next_step.startswith("Fix or accept" if exit_code else "Run apply")
    assert verdict(plan.model_copy(update={"mode": Mode.APPLY})).next_step == "Approve or reject the plan."
