"""`--save-scripts`, of `plan` and `report`."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cli.client import ApiClient
from cli.errors import CommandError, on_os_error
from cli.files.folders import site_folders
from cli.terminal.console import say
from shared.run.record import RunStatus
from shared.text import decode
from shared.work.saved_scripts import PlanScripts

_SUMS = "SHA256SUMS"
_GUIDE = """\
What rackready can run as Local System on the nodes of {run.site}, under the plan with the digest
{run.plan_digest} (run {run.run_id}).

Each node has a folder:

  read.ps1     Reads the facts in read.json. It changes no setting, but keeps rackready's own files and key.
               Given the password, it tests it with a logon.
  page.ps1     Prints a further part of a long reply.
  change.ps1   Every change is made by this script. A node with nothing to change has none.
  change.json  The functions that change.ps1 is asked to call, with their arguments. "later" waits for "first" or
               its restart. Arguments are worked out again from the last read, and a part can take several calls.
               After a new driver, the script can also put back the port settings that the driver has reset.
  *-change.ps1 Your hooks, if any. change.ps1 holds them compressed.
  winrm/       If WinRM is used: what starts and watches those scripts, and copies the package.

A request also holds the call's ID, time limits, and fingerprints of the facts that must not have changed.
The password and signed download links go in a protected parameter, and are not in these files.

A run's report has the SHA-256 of each call's script. Look for it in SHA256SUMS.
"""


def save_scripts(api: ApiClient, runs: Sequence[RunStatus], root: Path) -> None:
    with on_os_error(f"The scripts could not be saved in {root}", CommandError):
        for run, folder in zip(runs, site_folders(root, [run.site for run in runs]), strict=True):
            _remove_earlier(root)
            _remove_earlier(folder)
            if run.plan_digest is None:
                say(f"{run.site} has no plan, so it has no scripts to save.", "yellow")
            else:
                _write(api.scripts(run.run_id), _GUIDE.format(run=run), folder)
                say(f"The scripts of {run.site} are in {folder}. Start with README.txt.")


def _write(scripts: PlanScripts, guide: str, folder: Path) -> None:
    # The files are written as bytes, because Windows line ends would change their hashes.
    files = {"README.txt": guide.encode()} | {path: scripts.texts[sha].encode() for path, sha in scripts.files.items()}
    if taken := next((path for path in (_SUMS, *files) if (folder / path).exists()), None):
        raise CommandError(f"{folder / taken} is not as rackready wrote it. Move it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _SUMS).write_bytes("".join(_sum(path, data) + "\n" for path, data in files.items()).encode())
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _remove_earlier(folder: Path) -> None:
    """An earlier plan's change must not be read as part of this one. A file that anyone has edited stays."""
    sums = folder / _SUMS
    lines = decode(sums.read_bytes()).splitlines() if sums.is_file() else []
    if not any(line.endswith("/page.ps1") for line in lines):
        return
    for line in lines:
        path = line.partition("  ")[2]
        file = folder / path
        if file.is_file() and file.resolve().is_relative_to(folder.resolve()) and line == _sum(path, file.read_bytes()):
            file.unlink()
            for parent in Path(path).parents[:-1]:
                with suppress(OSError):  # It still holds something.
                    (folder / parent).rmdir()
    sums.unlink()


def _sum(path: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {path}"
