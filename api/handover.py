"""What a ready run hands over to Microsoft's deployment."""

from api.admission import causes_in
from api.problems import Refusal
from api.routing import READERS, Context, RunId, route
from api.runs import or_404
from shared.contract import ParameterDocument
from shared.spec.problems import SpecError


@route(
    "GET",
    "runs/{run_id}/parameters",
    READERS,
    errors={409: "The run is not a whole one that ended ready, or its master file lacks keys."},
)
def get_parameters(context: Context, run_id: RunId) -> ParameterDocument:
    """Get the parameter file for Microsoft's deployment template. The `Link` header names the template."""
    from shared.parameters.of_run import parameter_file_of  # It stays out of a cold start.

    records = context.clients.records
    report = records.report(or_404(records.run(run_id), run_id), "report")
    if report is None:
        raise Refusal(409, f"Run {run_id} has not ended yet.")
    try:
        made = parameter_file_of(records.definition(run_id).site, report)
    except SpecError as error:
        raise Refusal(409, f"Run {run_id} has no parameter file:", causes_in(error)) from None
    context.reply_headers["Link"] = f'<{made.template.uri}>; rel="describedby"'
    return ParameterDocument(made.document)
