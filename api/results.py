"""The routes that read what a run leaves: its plan and scripts, its report, and what goes with the deployment."""

from pydantic import Field

from api.admission import causes_in
from api.problems import Refusal
from api.routing import OPERATORS, READERS, Context, Route, RunId
from shared.contract import ParameterDocument
from shared.model import Model
from shared.report.formats.render import Format, Kind, Rendered, render
from shared.run.hindsight import Hindsight
from shared.run.record import Stage
from shared.spec.problems import SpecError
from shared.work.saved_scripts import PlanScripts, node_files


class FormatQuery(Model):
    format: Format | None = Field(default=None, description="The default is HTML for a browser, and otherwise JSON.")


@Route("GET", "runs/{run_id}/plan", READERS, errors={409: "The run has no plan yet, or ended without one."})
def get_plan(context: Context, run_id: RunId, query: FormatQuery) -> Rendered:
    """Get the run's plan: what it found on each node, and what it would change."""
    return _rendered(context, run_id, query, "plan")


@Route("GET", "runs/{run_id}/report", READERS, errors={409: "The run has not ended yet."})
def get_report(context: Context, run_id: RunId, query: FormatQuery) -> Rendered:
    """Get the run's report, which says how it ended."""
    return _rendered(context, run_id, query, "report")


@Route("GET", "runs/{run_id}/scripts", READERS, errors={409: "The run has no plan yet, or ended without one."})
def get_scripts(context: Context, run_id: RunId) -> PlanScripts:
    """Get the PowerShell and the requests that the run's plan can send to each node, as this release builds them."""
    from shared.clients.records.reports import node_records  # It stays out of a cold start.

    run = context.run(run_id)
    if run.plan_digest is None:
        raise Refusal(409, f"Run {run.run_id} has no plan.")
    nodes = (node_files(node.target, node.reading) for node in node_records(context.clients, run_id, (Stage.PLAN,)))
    return PlanScripts.of({path: text for files in nodes for path, text in files.items()})


@Route(
    "GET",
    "runs/{run_id}/parameters",
    READERS,
    errors={409: "The run is not a whole one that ended ready, or its master file lacks keys."},
)
def get_parameters(context: Context, run_id: RunId) -> ParameterDocument:
    """Get the parameter file for Microsoft's deployment template. The `Link` header names the template."""
    from shared.parameters.of_run import parameter_file_of  # It stays out of a cold start.

    records = context.clients.records
    report = records.report(context.run(run_id), "report")
    if report is None:
        raise Refusal(409, f"Run {run_id} has not ended yet.")
    try:
        made = parameter_file_of(records.definition(run_id).site, report)
    except SpecError as error:
        raise Refusal(409, f"Run {run_id} has no parameter file:", causes_in(error)) from None
    context.reply_headers["Link"] = f'<{made.template.uri}>; rel="describedby"'
    return ParameterDocument(made.document)


@Route("GET", "runs/{run_id}/hindsight", READERS)
def get_hindsight(context: Context, run_id: RunId) -> Hindsight:
    """Get Microsoft's failures since the run, each with whether its report foresaw it."""
    return context.clients.records.hindsight(context.run(run_id).run_id)


@Route("POST", "runs/{run_id}/hindsight", OPERATORS, max_bytes=2_000_000)
def add_hindsight(context: Context, run_id: RunId, body: Hindsight) -> Hindsight:
    """Keep Microsoft's failures with the run, for `rackready support`. One that is kept already is not added again."""
    return context.clients.records.add_hindsight(context.run(run_id).run_id, body)


def _rendered(context: Context, run_id: str, query: FormatQuery, kind: Kind) -> Rendered:
    run = context.run(run_id)
    report = context.clients.records.report(run, kind)
    if report is None:
        why = f"ended without a {kind}" if run.stage is Stage.DONE else f"has no {kind} yet: its stage is {run.stage}"
        raise Refusal(409, f"Run {run.run_id} {why}.")
    return render(report, query.format or (Format.HTML if context.is_browser else Format.JSON))
