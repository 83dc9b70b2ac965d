"""Gathering a run's records into its plan or its report, and ending the run."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter

from shared._version import VERSION
from shared.clients import Clients
from shared.clients.documents import in_parallel
from shared.items import Item
from shared.options import Mode
from shared.parameters.of_run import parameter_file_of
from shared.report.build import NodeRecords, build_report
from shared.report.model import PARAMETER_FILE, NodeReport, Report
from shared.report.render import Kind, Rendered, files
from shared.run.reading import Reading
from shared.run.record import Outcome, Run, Stage
from shared.spec.problems import SpecError

_NODE_STAGES = (Stage.PLAN, Stage.APPLY, Stage.VERIFY)


def node_records(clients: Clients, run_id: str, stages: tuple[Stage, ...] = _NODE_STAGES) -> list[NodeRecords]:
    records, in_order = clients.records, partial(sorted, key=attrgetter("issued_at"))
    ended, sent, calls = records.stages(run_id), records.sent(run_id), records.calls(run_id)
    known: dict[Item, Item] = {}

    def of_node(node: int) -> NodeRecords:
        target = clients.target(run_id, node)
        name = target.spec.name
        results = {stage: ended[name][stage] for stage in stages if stage in ended[name]}
        nonces = [result.standing.verdict.reading for result in results.values() if result.standing.verdict]
        last = _sharing_items(records.reading(run_id, nonces[-1]), known) if nonces else None

        def find_reading(nonce: str) -> Reading | None:
            return last if nonce in nonces[-1:] else records.find_reading(run_id, nonce)

        changes = [change.with_results(find_reading) for change in in_order(sent[name].values())]
        return NodeRecords(target, results, last, changes, in_order(calls[name].values()))

    return list(in_parallel(of_node, range(len(records.definition(run_id).site.nodes))))


def _sharing_items[T: (Reading, NodeReport)](stored: T, known: dict[Item, Item]) -> T:
    """Most items are the same on every node, and a copy for each would be most of a large site's memory."""
    return stored.model_copy(update={"items": tuple(known.setdefault(item, item) for item in stored.items)})


def _with_items_only(plan: Report | None) -> Report | None:
    """A report takes nothing else from its plan's nodes, and need not hold their facts twice."""
    if plan is None:
        return None
    known: dict[Item, Item] = {}
    bare = (NodeReport(name=node.name, ready=node.ready, items=node.items) for node in plan.nodes)
    return plan.model_copy(update={"nodes": tuple(_sharing_items(node, known) for node in bare)})


def publish(clients: Clients, run: Run, report: Report, kind: Kind) -> None:
    beside: dict[str, Rendered | None] = {}
    if kind == "report":
        # An earlier run's must not stay in `latest` beside a report that has none.
        beside[PARAMETER_FILE] = None
        with suppress(SpecError):
            made = parameter_file_of(clients.records.definition(run.run_id).site, report)
            beside[PARAMETER_FILE], report = made.render(), report.model_copy(update={"template": made.template.value})
    # The stored run has no outcome yet, and whether it was refused decides where the files go.
    as_reported = run.model_copy(update={"outcome": report.outcome, "plan_digest": report.plan_digest})
    host = {"label": clients.settings.label, "rackready_version": VERSION, "settings": clients.settings.harmless()}
    clients.records.publish(as_reported, beside | files(report.model_copy(update=host), kind))


def end_run(clients: Clients, run_id: str, outcome: Outcome | None, error: str | None, verified: bool = False) -> None:
    """The report comes before the run is marked done, and the lease goes last, so that upkeep can finish the job."""
    records = clients.records
    run, site = records.require_run(run_id), records.definition(run_id).site
    report: Report | None = records.report(run, "report")
    if run.stage is not Stage.DONE or report is None:
        plan, decision = _with_items_only(records.report(run, "plan")), records.decision(run_id)
        report = build_report(
            run, node_records(clients, run_id), datetime.now(UTC), plan, decision, outcome, error, verified
        )
        publish(clients, run, report, "report")
    if run.mode is Mode.APPLY:
        clients.locks.release(run_id, [node.arc for node in site.nodes])
    records.advance(
        run_id,
        Stage.DONE,
        plan_digest=report.plan_digest,
        outcome=report.outcome,
        can_deploy=report.can_deploy,
        held_by=report.held_by,
        exit_code=report.exit_code,
        finished_at=report.written_at,
    )
    clients.locks.end_lease(run_id)
