"""From a master file, and perhaps a report, to the deployment's parameter file."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from cli.errors import BadInput
from cli.files.own_records import run_that_found_a_cluster
from cli.files.sites import load_handoff, load_report_text, load_site
from cli.terminal.console import say, show_bytes
from shared.parameters.advice import advice
from shared.parameters.file import parameter_file
from shared.parameters.of_run import DEPLOYED
from shared.report.judging.verdict import limits, verdict
from shared.report.model import Report
from shared.report.text import count
from shared.run.record import CanDeploy
from shared.spec import values
from shared.spec.model import SiteSpec
from shared.spec.problems import SpecError
from shared.spec.selection import select

_FIND_THE_ID = 'az ad sp list --display-name "Microsoft.AzureStackHCI Resource Provider" --query "[0].id"'


def print_parameters(
    path: Path, provider_id: str | None, report_path: Path | None, handoff: Path | None, records: Path | None
) -> None:
    site = load_site(path).spec
    report = _load_report(report_path, site) if report_path else None
    if report and report.stands.has_cluster:
        raise BadInput(f"{path} gives no parameter file: {report_path} shows that {DEPLOYED}.")
    run = run_that_found_a_cluster(site.name, records)
    if run and not (report and report.requested_at > run.requested_at and not limits(report.options)):
        way_out = "If that cluster is gone, run `rackready plan` on the whole site, or give a later run's --report."
        raise BadInput(f"{path} gives no parameter file: run {run.run_id} shows that {DEPLOYED}. {way_out}")
    machines = load_handoff(handoff) if handoff else report.options.arc_machines if report else {}
    problems = list(_provider_id_problems(provider_id, site))
    try:
        made = parameter_file(select(site, (), machines), report, provider_id and provider_id.strip())
    except SpecError as error:
        problems += map(str, error.problems)
    if problems:
        heading = f"{path} gives no parameter file yet. It has {count(len(problems), 'problem')}:"
        raise BadInput("\n  ".join([heading, *problems]))

    show_bytes(made.render().data)
    for note in (*made.notes, *_doubts(report)):
        say(note, "yellow")
    say(f"For Microsoft's template {made.template} ({made.scenario}).")
    for line in advice(made):
        say(line)
    say("Save it as parameters.json and validate with this. To deploy, add --parameters deploymentMode=Deploy.")
    say(f"  {made.command('parameters.json')}", "bold")


def _provider_id_problems(given: str | None, site: SiteSpec) -> Iterator[str]:
    if given is not None:
        try:
            values.GUID.convert(given.strip())
        except ValueError as error:
            yield f"--resource-provider-id: {error}. This prints it: {_FIND_THE_ID}"
    elif site.template_settings.resource_provider_id is None:
        key = "azure.hci_resource_provider_object_id"
        yield f"--resource-provider-id or {key}: is missing. This prints it: {_FIND_THE_ID}"


def _load_report(path: Path, site: SiteSpec) -> Report:
    try:
        report = Report.model_validate_json(load_report_text(path))
    except BadInput as error:
        raise BadInput(f"--report: {error}") from None
    except ValidationError:
        raise BadInput(f"--report: {path} is not one site's report.json, as --report-dir saves it.") from None
    if report.site.lower() != site.name.lower():
        raise BadInput(f"--report: {path} is about the site {report.site}, not {site.name}.")
    return report


def _doubts(report: Report | None) -> Iterator[str]:
    if report and report.label:
        yield f"The report is labelled '{report.label}', and what the nodes know comes from it."
    if report and (judged := verdict(report)).can_deploy is not CanDeploy.YES:
        yield f"The report does not say that the site can be deployed: {judged.headline}"
