"""What the runs in this computer's record folder have shown of a site. Nothing else is asked."""

from pathlib import Path

from cli.environment import environment_settings, records_folder
from cli.errors import BadInput
from cli.terminal.console import say
from shared.clients.records.runs import Runs
from shared.clients.store.folder import FolderStore
from shared.report.judging.verdict import limits
from shared.run.record import Run

_RUNS_SEARCHED = 500


def run_that_found_a_cluster(site: str, given: Path | None) -> Run | None:
    """The newest such run, unless a later one of the whole site found the cluster gone. A plan counts too."""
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
