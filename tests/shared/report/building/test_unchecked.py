"""A "Yes" says what it does not vouch for."""

import pytest

from shared.facts.node import Target
from shared.items import Item
from shared.options import Mode, RunOptions
from shared.report.building.doubts import unchecked
from shared.report.building.node_records import NodeRecords
from shared.report.building.reports import build_plan
from shared.report.wording.sections import sections
from shared.run.reading import Reading
from shared.run.record import Run, Stage
from shared.run.state import NodeState, StageResult
from shared.scripts.protocol import Reply
from tests.shared.steps.readiness.cases import deploying
from tests.support.reports import REQUESTER, START
from tests.support.sites import node_spec, site_spec


def subjects(spec, **run):
    return {line.partition(":")[0] for line in unchecked(Target(spec=spec), **run)}


def test_what_the_file_leaves_out_is_listed():
    whole = deploying("stor1", pool_start="192.0.2.20", pool_end="192.0.2.29", domain="corp.example.com")

    lacking = subjects(node_spec()) - subjects(node_spec(**whole))

    assert lacking == {"The infrastructure pool", "The storage ports", "The domain's name in DNS"}


def test_microsofts_checker_takes_its_own_tests_off_the_list():
    assert subjects(node_spec()) - subjects(node_spec(), checker_ran=True) == {"TPM certificates and GPUs"}


def test_a_site_without_a_domain_is_not_told_of_one():
    assert not {"Active Directory", "The domain's name in DNS"} & subjects(
        node_spec(**deploying(identity="local_identity"))
    )


@pytest.mark.parametrize(("action", "is_listed"), [("Ok", True), ("Change", False)])
def test_only_a_yes_has_the_list(action, is_listed):
    site, options = site_spec(1), RunOptions()
    items = (Item(step="Dns", id="servers", action=action),)
    reading = Reading.model_construct(reply=Reply.model_construct(facts={}), items=items)
    stages = {Stage.PLAN: StageResult(state=NodeState(needs_read=False))}
    run = Run.model_construct(
        run_id="r", site="lab", mode=Mode.PLAN, options=options, requested_by=REQUESTER, requested_at=START
    )

    plan = build_plan(run, site, [NodeRecords(Target(spec=site.nodes[0]), stages, reading)], START)

    assert (plan.can_deploy == "yes", "Not checked" in [section.title for section in sections(plan)]) == (
        is_listed,
    ) * 2
