"""Reading the user's files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from cli.errors import BadInput, on_os_error
from shared.options.hooks import MAX_HOOK_BYTES, TOO_LONG
from shared.report.text import count
from shared.spec.document import MAX_BYTES, plain_text
from shared.spec.handoff import read_handoff
from shared.spec.model import SiteSpec
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from shared.steps.readiness import objection_to_accepting
from shared.text import NOT_UTF8, decode

_MOST_REPORT_MB = 64


@dataclass(frozen=True)
class SiteFile:
    path: Path
    text: str
    spec: SiteSpec


def load_site(path: Path) -> SiteFile:
    return load_file(path, lambda text: SiteFile(path, text, read_site(text, objection_to_accepting)))


def load_sites(paths: list[Path]) -> list[SiteFile]:
    """Raises one error with the problems of every file."""
    files, errors = try_sites(paths)
    if errors:
        raise BadInput("\n".join(errors))
    return files


def try_sites(paths: Iterable[Path]) -> tuple[list[SiteFile], list[str]]:
    """Returns the files that are sound, and what is wrong with each of the others."""
    files, errors = [], []
    for path in paths:
        try:
            files.append(load_site(path))
        except BadInput as error:
            errors.append(str(error))
    return files, errors


def load_handoff(path: Path) -> dict[str, str]:
    return load_file(path, read_handoff)


def load_hook(path: Path) -> str:
    """A hook in UTF-8 keeps its line ends and its mark, so that the plan shows the file's own SHA-256."""
    return _whole_text(path, MAX_HOOK_BYTES, f"is too large: {TOO_LONG}")


def load_report_text(path: Path) -> str:
    too_large = f"is larger than the limit of {_MOST_REPORT_MB} MB"
    return _whole_text(path, _MOST_REPORT_MB * 2**20, too_large).lstrip("\ufeff")


def load_file[T](path: Path, read: Callable[[str], T]) -> T:
    return load_bytes(path, lambda data: read(plain_text(data)))


def load_bytes[T](path: Path, read: Callable[[bytes], T]) -> T:
    """`read` is given one byte more than the limit, if the file has it."""
    try:
        return read(_read_bytes(path, MAX_BYTES + 1))
    except SpecError as error:
        heading = f"{path} has {count(len(error.problems), 'problem')}:"
        raise BadInput("\n  ".join([heading, *map(str, error.problems)])) from None


def _read_bytes(path: Path, most: int) -> bytes:
    with on_os_error(f"{path} cannot be read"), path.open("rb") as file:
        return file.read(most)


def _whole_text(path: Path, most: int, too_large: str) -> str:
    if len(data := _read_bytes(path, most + 1)) > most:
        raise BadInput(f"{path} {too_large}.")
    try:
        return decode(data, exactly=True)
    except UnicodeDecodeError as error:
        line = decode(data[: error.start]).count("\n") + 1
        raise BadInput(f"{path}: line {line} {NOT_UTF8}.") from None
