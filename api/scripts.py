"""The route that shows the scripts that a plan can run on its nodes."""

from api.problems import Refusal
from api.routing import READERS, Context, RunId, route
from api.runs import or_404
from shared.run.record import Stage
from shared.work.saved_scripts import PlanScripts, node_files


@route("GET", "runs/{run_id}/scripts", READERS, errors={409: "The run has no plan yet, or ended without one."})
def get_scripts(context: Context, run_id: RunId) -> PlanScripts:
    """Get the PowerShell and the requests that the run's plan can send to each node, as this release builds them."""
    from shared.clients.records.reports import node_records  # It stays out of a cold start.

    run = or_404(context.clients.records.run(run_id), run_id)
    if run.plan_digest is None:
        raise Refusal(409, f"Run {run.run_id} has no plan.")
    nodes = (node_files(node.target, node.reading) for node in node_records(context.clients, run_id, (Stage.PLAN,)))
    return PlanScripts.of({path: text for files in nodes for path, text in files.items()})
