"""`rackready support`."""

from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Argument, Option

from cli.errors import BadInput
from cli.files.sites import load_report_text
from cli.options import Where
from cli.runs.latest import open_run
from cli.support.bundle import RunFiles, zipped
from cli.terminal.console import say, show
from shared.clients.records.runs import RUN_ID
from shared.report.model import Report


def support(
    run: Annotated[str, Argument(metavar="RUN", help="A run's ID, `latest`, or a folder that --report-dir wrote.")],
    where: Where,
    redact: Annotated[
        bool, Option("--redact/--no-redact", help="Replace names, addresses and IDs, and leave out others' text.")
    ] = True,
    output: Annotated[
        Path | None, Option("--output", metavar="FILE", help="By default, here, named after the run.")
    ] = None,
) -> None:
    run_id, run_files = _from_app(run, where) if _names_a_run(run) else _from_folder(Path(run))
    path = output or Path(f"rackready-{run_id}{'-redacted' if redact else ''}.zip")
    archive = zipped(run_files, redact)
    try:
        with path.open("xb") as file:
            file.write(archive)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Name another file with --output.") from None
    show(str(path))
    if redact:
        say("Names, addresses and IDs are replaced, and any text that is not rackready's own is left out.")
    else:
        say("It holds your names, addresses and serial numbers. Do not attach it to a public issue.", "yellow")


def _names_a_run(run: str) -> bool:
    return bool(RUN_ID.fullmatch(run.strip())) or run.lower().partition(":")[0] == "latest"


def _from_app(run: str, where: Where) -> tuple[str, RunFiles]:
    with open_run(where, run) as (api, run_id):
        status = api.status(run_id)
        plan, report = api.report_if_written(status.run_id, "plan"), api.report_if_written(status.run_id, "report")
        hindsight = api.hindsight(status.run_id)
    return status.run_id, RunFiles(plan, report, status, hindsight)


def _from_folder(folder: Path) -> tuple[str, RunFiles]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is neither a run's ID nor a folder.")
    run_files = RunFiles(_read(folder / "plan.json"), _read(folder / "report.json"))
    if run_files.last is None:
        inner = min((file.parent for file in folder.glob("*/plan.json")), default=None)
        raise BadInput(f"{folder} has no plan.json or report.json." + (f" Name one like {inner}." if inner else ""))
    if not RUN_ID.fullmatch(run_id := run_files.last.run_id) or (run_files.plan and run_files.plan.run_id != run_id):
        raise BadInput(f"The plan and the report in {folder} are not those of one run.")
    return run_id, run_files


def _read(file: Path) -> Report | None:
    try:
        return Report.model_validate_json(load_report_text(file)) if file.exists() else None
    except ValidationError:
        raise BadInput(f"{file} is not as rackready writes it.") from None
