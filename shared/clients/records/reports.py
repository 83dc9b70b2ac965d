"""Gathering a run's records into its plan or its report, and ending the run."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter

from shared.clients import Clients
from shared.clients.records.work import stage_result
from shared.clients.store.documents import as_listing, in_parallel
from shared.clients.webhook import tell_webhook
from shared.contract.events import run_ended
from shared.facts.site import SiteState
from shared.items import Item
from shared.options import Mode
from shared.parameters.file import file_problems
from shared.parameters.of_run import parameter_file_of
from shared.report.building.node_records import NodeRecords
from shared.report.building.reports import build_report
from shared.report.formats.render import Kind, Rendered, files
from shared.report.model import PARAMETER_FILE, NodeReport, Report
from shared.report.text import moment
from shared.run.reading import Reading
from shared.run.record import CanDeploy, Outcome, Run, Stage
from shared.run.store_errors import Damaged, Unreadable
from shared.spec.problems import SpecError
from shared.version import VERSION

_NODE_STAGES = (Stage.PLAN, Stage.APPLY, Stage.VERIFY)


class _Damage:
    """Collects the records that could not be read, so that the report can still be written and can name them."""

    def __init__(self) -> None:
        self.problems: list[str] = []

    def readable[T](self, records: Iterable[T | Unreadable]) -> list[T]:
        listing = as_listing((str(place), record) for place, record in enumerate(records))
        self.problems += (record.problem for record in listing.unreadable.values())
        return list(listing.found.values())

    def read[**P, T](self, read: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T | None:
        try:
            return read(*arguments, **named)
        except Damaged as damage:
            self.problems.append(str(damage))
            return None


def node_records(clients: Clients, run_id: str, stages: tuple[Stage, ...] = _NODE_STAGES) -> list[NodeRecords]:
    records, in_order = clients.records, partial(sorted, key=attrgetter("issued_at"))
    ended, sent, calls = records.stage_records(run_id), records.sent(run_id), records.calls(run_id)
    known: dict[Item, Item] = {}
    subscription, site = records.subscription(run_id), records.site_state(run_id) or SiteState()

    def of_node(node: int) -> NodeRecords:
        target, damage = replace(clients.target(run_id, node, site), subscription=subscription), _Damage()
        name = target.spec.name
        damage.readable(ended[name].values())
        results = {stage: stage_result(ended[name][stage]) for stage in stages if stage in ended[name]}
        nonces = [result.state.assessment.reading_id for result in results.values() if result.state.assessment]
        last = damage.read(lambda: _sharing_items(records.reading(run_id, nonces[-1]), known)) if nonces else None

        def find_reading(nonce: str) -> Reading | None:
            return last if nonce in nonces[-1:] else damage.read(records.find_reading, run_id, nonce)

        changes = [change.with_results(find_reading) for change in in_order(damage.readable(sent[name].values()))]
        made = in_order(damage.readable(calls[name].values()))
        return NodeRecords(target, results, last, changes, made, damage=tuple(damage.problems))

    return list(in_parallel(of_node, range(len(records.definition(run_id).site.nodes))))


def _sharing_items[T: (Reading, NodeReport)](stored: T, known: dict[Item, Item]) -> T:
    """Makes equal items one object. Most are the same on every node, and copies would fill a large site's memory."""
    return stored.model_copy(update={"items": tuple(known.setdefault(item, item) for item in stored.items)})


def _with_items_only(plan: Report | None) -> Report | None:
    """Drops all but the items from the plan's nodes, since the report needs no more and facts take much memory."""
    if plan is None:
        return None
    known: dict[Item, Item] = {}
    bare = (NodeReport(name=node.name, ready=node.ready, items=node.items) for node in plan.nodes)
    return plan.model_copy(update={"nodes": tuple(_sharing_items(node, known) for node in bare)})


def publish(clients: Clients, run: Run, report: Report, kind: Kind) -> None:
    report = clients.records.compared(report)
    beside: dict[str, Rendered | None] = {}
    if kind == "report":
        # An earlier try's parameter file must not stay beside a report that has none.
        beside[PARAMETER_FILE] = None
        with suppress(SpecError, Damaged):
            made = parameter_file_of(clients.records.definition(run.run_id).site, report)
            beside[PARAMETER_FILE], report = made.render(), report.model_copy(update={"template": made.template.value})
    host = {"label": clients.settings.label, "rackready_version": VERSION, "settings": clients.settings.harmless()}
    clients.records.publish(run, beside | files(report.model_copy(update=host), kind))
    if kind == "report":
        clients.records.note_read(report)
        clients.records.keep_summary(report)
        clients.records.weigh(report)


def end_run(clients: Clients, run_id: str, outcome: Outcome | None, error: str | None, verified: bool = False) -> None:
    """Publishes the report, marks the run done, then ends its lease. In that order, upkeep can finish after a crash."""
    records, damage = clients.records, _Damage()
    if (run := damage.read(records.require_run, run_id)) is None:
        records.mend_run(run_id)
        run = records.require_run(run_id)
    report = _Damage().read(records.report, run, "report")
    if run.stage is not Stage.DONE or report is None:
        report = _final_report(clients, run, damage, outcome, error, verified)
        publish(clients, run, report, "report")
    if run.mode is Mode.APPLY:
        with suppress(Damaged):  # The locks stop holding anyway when the lease ends.
            clients.locks.release(run_id, [node.arc for node in records.definition(run_id).site.nodes])
    # Both come before the run is done, since a command that hosts the app then exits.
    clients.fleet.note(run.site)
    if cause := tell_webhook(clients, partial(run_ended, clients.settings, report)):
        records.add_note(run_id, f"The webhook was not told that the run has ended: {cause}")
    records.advance(
        run_id,
        Stage.DONE,
        plan_digest=report.plan_digest,
        outcome=report.outcome,
        lifecycle=report.lifecycle,
        can_deploy=report.can_deploy,
        held_by=report.held_by,
        approved_by=report.decision.approver if report.decision else None,
        exit_code=report.exit_code,
        finished_at=report.written_at,
    )
    clients.locks.end_lease(run_id)


def _final_report(
    clients: Clients, run: Run, damage: _Damage, outcome: Outcome | None, error: str | None, verified: bool
) -> Report:
    records, now = clients.records, datetime.now(UTC)
    plan = _with_items_only(damage.read(records.report, run, "plan"))
    decision = damage.read(records.decision, run.run_id)
    nodes = damage.read(node_records, clients, run.run_id)
    if unmentioned := [problem for problem in damage.problems if problem not in (error or "")]:
        outcome, error = None, ". ".join(filter(None, (error, *unmentioned)))
    if (full_at := clients.store.full_at) and full_at > run.requested_at:
        note = f"The disk that holds the records was full at {moment(full_at)}, so some may be missing"
        run = run.model_copy(update={"notes": (*run.notes, note)})
    if nodes:
        problems = file_problems(records.definition(run.run_id).site)
        report = build_report(run, nodes, now, plan, decision, outcome, error, verified, problems)
        asked = _Damage().read(records.cancellation, run.run_id) if outcome is Outcome.CANCELLED else None
        return report.model_copy(update={"cancellation": asked})
    known = run.model_dump(include={"run_id", "site", "mode", "options", "notes", "requested_by", "requested_at"})
    return Report(**known, outcome=Outcome.NOT_READY, can_deploy=CanDeploy.NO, exit_code=1, error=error, written_at=now)
