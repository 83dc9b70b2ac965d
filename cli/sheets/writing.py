"""Writing a sheet's site files into a folder, without losing what someone has since changed in one."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from cli.errors import BadInput, on_os_error
from cli.files.document import Document, at, text_of, unshared
from cli.files.folders import require_writable
from cli.files.sites import load_bytes, load_file
from cli.sheets.sites import Sheet
from cli.terminal.console import say, show
from shared.report.text import count, name_list
from shared.spec.loading.parsing import parse
from shared.spec.problems import SpecError, SpecProblem, refusal
from shared.text import NOT_UTF8, UNREADABLE, decode

_HEADING = "# Written by `rackready init` from a sheet. Once you edit it, `init` leaves it alone. Checksum: {}\n"
_WRITTEN = re.compile(re.escape(_HEADING).replace(r"\{\}", "([0-9a-f]+)") + "(.*)", re.DOTALL)


def write_site_files(folder: Path, base: Path, sheet: Path, *, force: bool) -> None:
    """Writes nothing unless every site's file would be valid."""
    common = load_file(base, _read_base)
    _keep_package_paths(common, base.parent, folder)
    filled = load_bytes(sheet, lambda data: Sheet(common, data))
    bodies = {folder / f"{site}.yml": body for site, body in filled.texts.items()}
    if base.resolve() in map(Path.resolve, bodies):
        raise BadInput(f"{base} is the base file, and would also be a site's. Name another folder.")
    if filled.left_out:
        say(f"These columns name no key, and are left out: {', '.join(filled.left_out)}.", "yellow")
    if filled.unread:
        say(f"These keys are written, but rackready does not read them: {', '.join(filled.unread)}.", "yellow")

    require_writable(folder, "DIR")
    written, edited, behind = 0, list[str](), list[str]()
    for path, body in bodies.items():
        text, present = _HEADING.format(_checksum(body)) + body, _present(path)
        ours = _WRITTEN.fullmatch(present or "")
        if present == text:
            continue
        if force or present is None or (ours and ours[1] == _checksum(ours[2])):
            with on_os_error(f"{path} cannot be written"):
                path.write_text(text, encoding="utf-8", newline="\n")
            written += 1
        else:
            (edited if ours and ours[1] == _checksum(body) else behind).append(str(path))
    same = len(bodies) - written - len(edited) - len(behind)
    show(f"Wrote {count(written, 'site file')} in {folder}" + (f"; {same} had nothing new." if same else "."))
    if edited:
        say(f"Kept your edits to {name_list(edited)}. The sheet has nothing new there. --force undoes them.", "yellow")
    if behind:
        raise BadInput(
            f"Not written, because it would undo someone's edits: {name_list(behind)}. "
            "Put the edits into the sheet or the base file, and then replace the files with --force."
        )


def _read_base(text: str) -> Document:
    problems: list[SpecProblem] = []
    root = parse(text, problems)
    if problems:
        raise SpecError(problems)
    base: Document = unshared(root)
    nodes = base.get("nodes")
    patterns = nodes if isinstance(nodes, list) else [nodes] if isinstance(nodes, dict) else []
    if len(patterns) > 1 or not all(isinstance(pattern, dict) for pattern in patterns):
        raise refusal("give one entry, as the pattern for every node", root.key_lines["nodes"], "nodes")
    if UNREADABLE in repr(base):
        raise refusal(f"a value {NOT_UTF8}")
    return base | {"nodes": patterns or [{}]}


def _keep_package_paths(base: Document, old_folder: Path, new_folder: Path) -> None:
    """A package's path counts from the folder of the file that gives it."""
    package = at(base, "hardware", "sbe")
    for key in ("bundle_path", "source_path"):
        if (given := text_of(at(package, key))) and not PureWindowsPath(given).anchor:
            path = (old_folder / given.replace("\\", "/")).absolute()
            is_in_reach = path.anchor == new_folder.absolute().anchor
            package[key] = (Path(os.path.relpath(path, new_folder)) if is_in_reach else path).as_posix()


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:16]


def _present(path: Path) -> str | None:
    """Git and editors change line ends and add a byte order mark, neither of which is an edit."""
    with on_os_error(f"{path} cannot be read"), suppress(FileNotFoundError):
        return decode(path.read_bytes()).replace("\r\n", "\n")
    return None
