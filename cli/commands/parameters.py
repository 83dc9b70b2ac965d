"""The command that hands a site over to Microsoft's deployment."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Option

from cli.environment import environment_settings, records_folder
from cli.errors import BadInput, as_bad_input
from cli.files.sites import load_handoff, load_report_text, load_site
from cli.options import Handoff, MasterFile
from cli.terminal.console import say, show_bytes
from shared.clients.records.runs import Runs
from shared.clients.store.folder import FolderStore
from shared.parameters.file import parameter_file
from shared.parameters.of_run import DEPLOYED
from shared.report.judging.verdict import limits, verdict
from shared.report.model import Report
from shared.report.text import count
from shared.run.record import CanDeploy, Run
from shared.spec.keys import values
from shared.spec.model import SiteSpec
from shared.spec.problems import SpecError
from shared.spec.selection import select

_RUNS_SEARCHED = 500
_FIND_THE_ID = 'az ad sp list --display-name "Microsoft.AzureStackHCI Resource Provider" --query "[0].id"'


def parameters(
    file: MasterFile,
    provider_id: Annotated[
        str | None,
        Option(
            "--resource-provider-id",
            metavar="ID",
            help="The object ID of the Microsoft.AzureStackHCI Resource Provider in your tenant.",
        ),
    ] = None,
    report_path: Annotated[
        Path | None,
        Option(
            "--report",
            metavar="FILE",
            help="A run's report.json, for LUN IDs, leased addresses and the package's version.",
        ),
    ] = None,
    handoff: Handoff = None,
    records: Annotated[
        Path | None, Option(metavar="DIR", help="The folder of your runs' records, if it is not the usual one.")
    ] = None,
) -> None:
    site = load_site(file).spec
    report = _load_report(report_path, site) if report_path else None
    if report and report.stands.has_cluster:
        raise BadInput(f"{file} gives no parameter file: {report_path} shows that {DEPLOYED}.")
    run = _run_that_found_a_cluster(site.name, records)
    if run and not (report and report.requested_at > run.requested_at and not limits(report.options)):
        way_out = "If that cluster is gone, run `rackready plan` on the whole site, or give a later run's --report."
        raise BadInput(f"{file} gives no parameter file: run {run.run_id} shows that {DEPLOYED}. {way_out}")
    machines = load_handoff(handoff) if handoff else report.options.arc_machines if report else {}
    problems = list(_provider_id_problems(provider_id, site))
    try:
        made = parameter_file(select(site, (), machines), report, provider_id and provider_id.strip())
    except SpecError as error:
        problems += map(str, error.problems)
    if problems:
        heading = f"{file} gives no parameter file yet. It has {count(len(problems), 'problem')}:"
        raise BadInput("\n  ".join([heading, *problems]))

    show_bytes(made.render().data)
    for note in (*made.notes, *_doubts(report)):
        say(note, "yellow")
    say(f"For Microsoft's template {made.template} ({made.scenario}).")
    for line in made.advice:
        say(line)
    say("Save it as parameters.json and validate with this. To deploy, add --parameters deploymentMode=Deploy.")
    say(f"  {made.command('parameters.json')}", "bold")


def _run_that_found_a_cluster(site: str, given: Path | None) -> Run | None:
    """The newest such run or plan in the record folder, unless a later one of the whole site found the cluster gone."""
    folder = records_folder(given, environment_settings())
    try:
        if not (folder / "records").is_dir():
            if given:
                raise BadInput(f"--records: {given} holds no records.")
            return None
        listing = Runs(FolderStore(folder)).run_listing(_RUNS_SEARCHED)
    except OSError as error:
        say(f"The records in {folder} could not be read ({error.strerror}), so the site may be deployed.", "yellow")
        return None
    for record in listing.damaged.values():
        say(record.problem, "yellow")
    for run in listing.found.values():
        if run.site.lower() == site.lower() and run.lifecycle:
            if run.lifecycle.has_cluster:
                return run
            if not limits(run.options):
                return None
    return None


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
        with as_bad_input(BadInput, about="--report"):
            report = Report.model_validate_json(load_report_text(path))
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
