"""The folders that a command writes to."""

import json
import re
from pathlib import Path
from tempfile import TemporaryFile

from cli.client import ApiClient
from cli.errors import BadInput, CommandError, on_os_error
from shared.report.formats.render import Kind, file_names, files
from shared.report.model import PARAMETER_FILE, Report
from shared.text import decode


def require_writable(path: Path | None, flag: str) -> None:
    """Makes the folder, if one is given, and tries it, so that a run does not find out at its end."""
    if path is None:
        return
    try:
        path.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise BadInput(f"{flag}: cannot write to {path}: {cause}") from None


def site_folders(root: Path, sites: list[str]) -> list[Path]:
    """One site uses the root itself. Several sites get a folder each, even if two have the same name."""
    if len(sites) == 1:
        return [root]
    names: list[str] = []
    for site in sites:
        name = re.sub(r"[^a-z0-9]+", "-", site.lower()).strip("-") or "site"
        names.append(f"{name}.{len(names) + 1}" if name in names else name)
    return [root / name for name in names]


def clear_other_runs(folder: Path, run_id: str) -> None:
    """An earlier run's "ready" must not be found beside this one's plan, or in place of a report that never came."""
    for kind in ("plan", "report"):
        if _run_of(folder / f"{kind}.json") not in (None, run_id):
            with on_os_error(f"An earlier {kind} could not be removed from {folder}", CommandError):
                for name in file_names(kind) + [PARAMETER_FILE] * (kind == "report"):
                    (folder / name).unlink(missing_ok=True)


def _run_of(path: Path) -> str | None:
    """Returns the ID of the run that a saved report is about, or None if the file is not one of ours."""
    try:
        match json.loads(decode(path.read_bytes())):
            case {"format_version": _, "run_id": str(run_id)}:
                return run_id
    except (OSError, ValueError):
        pass
    return None


def save(report: Report, kind: Kind, folder: Path, api: ApiClient | None = None) -> None:
    """With `api`, a report's parameter file is saved beside it."""
    clear_other_runs(folder, report.run_id)
    with on_os_error(f"The {kind} could not be saved in {folder}", CommandError):
        folder.mkdir(parents=True, exist_ok=True)
        for name, rendered in files(report, kind).items():
            (folder / name).write_bytes(rendered.data)
        if api and report.template:
            (folder / PARAMETER_FILE).write_bytes(json.dumps(api.parameters(report.run_id), indent=2).encode() + b"\n")
