"""The parameter file that a run leaves beside its report."""

from shared.parameters.file import ParameterFile, parameter_file
from shared.report.judging.verdict import limits
from shared.report.model import Report
from shared.run.record import Outcome
from shared.spec.model import SiteSpec
from shared.spec.problems import refusal

DEPLOYED = "the site's cluster is deployed already, and Microsoft's template must not be run on it again"


def parameter_file_of(site: SiteSpec, report: Report) -> ParameterFile:
    """If the run has no parameter file, this raises a SpecError that says why."""
    if report.stands.has_cluster:
        raise refusal(DEPLOYED)
    if report.outcome is not Outcome.READY or limits(report.options):
        raise refusal("only a run of the whole site that ends ready has one")
    return parameter_file(site, report)
