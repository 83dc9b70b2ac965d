"""Reading the user's files, and comparing several sites' files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cli.errors import BadInput, on_os_error
from shared.options.hooks import MAX_HOOK_BYTES, TOO_LONG
from shared.report.text import count
from shared.spec.handoff import read_handoff
from shared.spec.loading.tree import MAX_BYTES, plain_text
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


@dataclass(frozen=True)
class Use:
    site: int
    """The site's place among those that were compared."""
    key: str


@dataclass(frozen=True)
class Repeat:
    kind: str
    value: str
    first: Use
    again: Use

    def among(self, files: Sequence[SiteFile]) -> str:
        again, first = files[self.again.site].path, files[self.first.site].path
        return f"{again}: {self.again.key}: duplicate {self.kind} {self.value}: {first} has it too"


def repeats(sites: Sequence[SiteSpec]) -> Iterator[Repeat]:
    """What no two sites can share, but do once one site's file has been copied from another's.

    Addresses and node names are left out, since separate networks and resource groups can reuse them.
    """
    seen: dict[tuple[str, str], Use] = {}
    for place, site in enumerate(sites):
        for kind, value, key in _unique_values(site):
            if value and (first := seen.setdefault((kind, value.casefold()), Use(place, key))).site != place:
                yield Repeat(kind, value, first, Use(place, key))


def _unique_values(site: SiteSpec) -> Iterator[tuple[str, str | None, str]]:
    yield "cluster name", site.name, "cluster.name"
    for number, node in enumerate(site.nodes):
        path, arc = f"nodes[{number}]", node.arc
        yield "Arc machine", f"{arc.name} of {arc.subscription_id}/{arc.resource_group}", f"{path}.arc_machine_name"
        yield "serial number", node.serial_number, f"{path}.serial_number"
        listed = (port for port in node.ports if not port.is_unnamed)
        yield from (("MAC address", it.mac, f"{path}.network_adapters[{n}].mac_address") for n, it in enumerate(listed))
        yield from (("MAC address", it.mac, f"{path}.management.mac_address") for it in node.ports if it.is_unnamed)
        yield from (("WWPN", wwpn, f"{path}.san") for wwpn in (node.san.wwpns if node.san else ()))
