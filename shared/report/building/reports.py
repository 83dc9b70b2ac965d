"""Builds the plan and the report from the nodes' records, and decides who is ready and what the run exits with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from shared.facts.system import SYSTEM
from shared.grouping import grouped
from shared.guards.lifecycle import with_lifecycle
from shared.items import Action, Item
from shared.options import Mode
from shared.plan.compare import compare_across
from shared.report.building.change_results import change_reports, hook_results
from shared.report.building.digest import plan_digest
from shared.report.building.doubts import doubts, not_checked
from shared.report.building.joins import joins
from shared.report.building.node_records import NodeRecords, nodes_read
from shared.report.building.observed import cabling, observe
from shared.report.judging.disruption import refused_drains
from shared.report.judging.findings import items_that_remain
from shared.report.judging.verdict import verdict
from shared.report.model import NOT_READ, NOT_VERIFIED, NodeReport, PackageReport, Report
from shared.run.record import Answer, CanDeploy, Decision, Outcome, Run, Stage
from shared.scripts.assembly import sha256_of
from shared.spec.model import SiteSpec
from shared.spec.problems import SpecProblem
from shared.steps.order import STEPS, steps_for
from shared.steps.readiness import in_azure
from shared.work.forecast import Compared, ahead_of_window, site_forecast


def build_plan(
    run: Run,
    site: SiteSpec,
    site_records: Sequence[NodeRecords],
    now: datetime,
    file_problems: Sequence[SpecProblem] = (),
) -> Report:
    site_records = _placed(site_records)
    nodes = [
        _node_report(records, items, items, Stage.PLAN, halted=False) for records, items in _with_items(site_records)
    ]
    digest = plan_digest(site, run.options, nodes)
    plan = _report(run, site_records, nodes, now, Outcome.PLANNED)
    expected = None if refused_drains(plan) else site_forecast(_compared(site_records, nodes), run.options)
    return _answered(plan.model_copy(update={"plan_digest": digest, "expected": expected}), site_records, file_problems)


def is_blocked_by_peers(site_records: Sequence[NodeRecords], name: str) -> bool:
    """Whether a comparison with the other nodes blocks this one, and the work that they still have will not cure it."""
    nodes = [
        NodeReport(name=records.target.spec.name, ready=False, items=items)
        for records, items in _with_items(site_records)
    ]
    return any(node.name == name and item.action is Action.BLOCKED for node, item in items_that_remain(nodes))


def build_report(
    run: Run,
    site_records: Sequence[NodeRecords],
    now: datetime,
    plan: Report | None,
    decision: Decision | None,
    outcome: Outcome | None,
    error: str | None,
    verified: bool = False,
    file_problems: Sequence[SpecProblem] = (),
) -> Report:
    """Without an outcome, the nodes decide it. Once the run is `verified`, every node's last facts stand."""
    site_records = _placed(site_records)
    # The nodes' own records show an approval whose record has been damaged since.
    has_begun = any(Stage.APPLY in records.stages for records in site_records)
    approved = has_begun or (decision is not None and decision.answer is Answer.APPROVE)
    planned = {node.name: node.items for node in plan.nodes} if plan else {}
    last_stage = Stage.VERIFY if (approved or error) and not verified else Stage.PLAN
    halted = approved and bool(error or outcome)
    nodes = []
    for records, items in _with_items(site_records):
        node = _node_report(records, planned.get(records.target.spec.name, items), items, last_stage, halted)
        if approved and not records.damage:
            node = node.model_copy(update={"changes": change_reports(node, records.state, records.sent)})
        nodes.append(node)
    if outcome is None and run.mode is Mode.PLAN and not error:
        outcome = Outcome.PLANNED
    elif outcome is None:
        outcome = Outcome.READY if not error and all(node.ready for node in nodes) else Outcome.NOT_READY
    report = _report(run, site_records, nodes, now, outcome).model_copy(update={"decision": decision, "error": error})
    if plan:
        expected = plan.expected if outcome is Outcome.PLANNED else None
        report = report.model_copy(update={"plan_digest": plan.plan_digest, "expected": expected})
    return _answered(report, site_records, file_problems)


def _placed(site_records: Sequence[NodeRecords]) -> list[NodeRecords]:
    """Where the site stands goes by the last facts, since a member that the plan could not read may have answered."""
    names = (records.target.spec.name for records in site_records)
    site = with_lifecycle(site_records[0].target.site, nodes_read(site_records), names)
    return [replace(records, target=replace(records.target, site=site)) for records in site_records]


def _compared(site_records: Sequence[NodeRecords], nodes: Sequence[NodeReport]) -> Compared:
    assessments = enumerate(records.state.assessment for records in site_records)
    return {index: (found, nodes[index].items) for index, found in assessments if found}


def _answered(report: Report, site_records: Sequence[NodeRecords], file_problems: Sequence[SpecProblem]) -> Report:
    """The doubts are stored with the report, so that it keeps its answer under any later release."""
    target, answer = site_records[0].target, verdict(report).can_deploy
    if answer is CanDeploy.YES:
        found = doubts(report, target, file_problems)
        report = report.model_copy(update={"doubts": found, "joins": tuple(joins(nodes_read(site_records)))})
        answer = verdict(report).can_deploy
    unchecked = not_checked(report, target) if answer is CanDeploy.YES else ()
    return report.model_copy(update={"can_deploy": answer, "not_checked": unchecked})


def _report(
    run: Run, site_records: Sequence[NodeRecords], nodes: Sequence[NodeReport], now: datetime, outcome: Outcome
) -> Report:
    package = site_records[0].target.package
    restarts = (restart for node in nodes for restart in node.restart_required)
    cables = cabling(nodes_read(site_records))
    if outcome is Outcome.PLANNED and run.options.window:
        made = ahead_of_window(_compared(site_records, nodes), run.options)
        nodes = [
            node.model_copy(update={"ahead_of_window": tuple(item.key for item in made.get(index, ()))})
            for index, node in enumerate(nodes)
        ]
    return Report(
        run_id=run.run_id,
        site=run.site,
        mode=run.mode,
        outcome=outcome,
        lifecycle=site_records[0].target.site.lifecycle,
        exit_code=_exit_code(run, site_records, nodes, outcome),
        held_by=run.held_by if outcome is Outcome.REJECTED else None,
        notes=run.notes,
        saved_plan=run.saved_plan.run_id if run.saved_plan else None,
        options=run.options,
        hooks={hook: sha256_of(text) for hook, text in run.options.hooks.items()},
        package=PackageReport.model_validate(package, from_attributes=True) if package else None,
        standing_approval=run.mandate.approval if run.mandate else None,
        requested_by=run.requested_by,
        requested_at=run.requested_at,
        written_at=now,
        restart_required=tuple(dict.fromkeys(restarts)),
        nodes=tuple(node.model_copy(update={"cabling": tuple(cables.get(node.name, ()))}) for node in nodes),
    )


def _exit_code(run: Run, site_records: Sequence[NodeRecords], nodes: Sequence[NodeReport], outcome: Outcome) -> int:
    if all(records.reading is None and records.state.error and not records.damage for records in site_records):
        return 2
    if outcome is not Outcome.PLANNED:
        return 0 if outcome is Outcome.READY else 1
    if run.options.fail_on_changes:
        return 0 if all(node.ready for node in nodes) else 1
    return int(
        any(node.error for node in nodes) or any(item.action is Action.BLOCKED for _, item in items_that_remain(nodes))
    )


def _node_report(
    records: NodeRecords, planned: tuple[Item, ...], items: tuple[Item, ...], last_stage: Stage, halted: bool
) -> NodeReport:
    state, node = records.state, records.node
    system = node.fact_if_known(SYSTEM) if node else None
    restarts = records.reading.restart_required if records.reading else ()
    is_unconfirmed = records.is_restart_unconfirmed
    errors = (state.hook_error, state.error, state.delivery_error, *records.damage)
    error = "; ".join(dict.fromkeys(filter(None, errors))) or None
    # Only a read that comes after everything we did can show a node ready.
    if not error and (last_stage not in records.stages or state.needs_read or is_unconfirmed):
        error = NOT_VERIFIED if records.reading else NOT_READ
    return NodeReport(
        name=records.target.spec.name,
        ready=not error and not restarts and all(item.is_settled for item in items),
        error=error,
        passes=state.passes,
        restarts=records.restarts_seen,
        restart_unconfirmed=is_unconfirmed,
        restart_required=() if is_unconfirmed else restarts,
        drifted=state.drifted,
        never_touched=halted and records.had_work and Stage.APPLY not in records.stages,
        cluster_member=state.assessment is not None and state.assessment.member,
        joining=records.target.site.joining.get(records.target.spec.name),
        left_paused=state.is_out_of_service or (state.assessment is not None and state.assessment.drained),
        after_hook_is_missing=state.hook_error is not None,
        accepted=records.target.spec.accepted,
        hooks=hook_results(records.sent),
        planned=planned,
        items=items,
        timeline=records.timeline,
        arc_id=records.target.spec.arc.resource_id,
        serial_number=system.serial_number if system else None,
        os_build=system.os_build if system else None,
        calls=tuple(records.calls),
        spec=records.target.spec.payload(),
        facts={name: fact.value for name, fact in node.facts.items()} if node else {},
        observed=observe(node) if node else None,
    )


def _with_items(site_records: Sequence[NodeRecords]) -> Iterator[tuple[NodeRecords, tuple[Item, ...]]]:
    """Pairs each node with its items. Those from comparing it with the other nodes are sorted in by step."""
    nodes = nodes_read(site_records)
    peers = grouped((name, node) for node in nodes for name in {step.name for step in steps_for(node)})
    across = (each for step in STEPS for each in compare_across(peers.get(step.name, []), step))
    found = grouped((*across, *in_azure(nodes)))
    place = {step.name: index for index, step in enumerate(STEPS)}
    for records in site_records:
        items = (*(records.reading.items if records.reading else ()), *found.get(records.target.spec.name, ()))
        yield records, tuple(sorted(items, key=lambda item: place.get(item.step, -1)))
