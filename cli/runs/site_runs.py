"""From files and flags to the runs that they ask for. Everything is checked here, before anything is called."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cli.errors import BadInput, as_bad_input
from cli.files.sites import SiteFile, load_handoff, load_hook, load_sites
from cli.options import flag_of
from shared.options.hooks import HOOK_OPTIONS
from shared.options.requested import RequestedOptions
from shared.report.text import name_list
from shared.spec.model import Delivery, SiteSpec
from shared.spec.problems import SpecError
from shared.spec.selection import select
from shared.steps.order import step_names

_EXPECTED = {
    "winrm_password": "give a Key Vault reference, keyvault://vault/secret, never the password itself",
    "sbe_sha256": "give the 64 hex digits that `rackready sbe upload` printed",
    "ticket": "give 1 to 200 characters",
}


@dataclass(frozen=True)
class SiteRun:
    """The run that the command line asks for on one site."""

    file: SiteFile
    options: RequestedOptions
    sbe: Path | None
    saved_plan: str | None = None
    """A run's ID, or `latest`."""

    @property
    def site(self) -> SiteSpec:
        """The whole site, with the Arc machines that the options give."""
        return select(self.file.spec, (), self.options.arc_machines)

    @property
    def selection(self) -> SiteSpec:
        return select(self.file.spec, self.options.nodes, self.options.arc_machines)

    def delivery(self, can_link: bool) -> Delivery | None:
        """A package that an option names is meant for the nodes, so it is delivered unless the file says how.

        `can_link` is whether the app can give a node a link to its copy.
        """
        site, sbe = self.file.spec, self.file.spec.nodes[0].sbe
        file_decides = sbe.delivery is not Delivery.SKIP or site.package_terms.says_skip
        if self.options.sbe_delivery or file_decides or not (self.sbe or self.options.sbe_sha256):
            return self.options.sbe_delivery
        return Delivery.NODE_PULL if can_link or sbe.node_pull_url else Delivery.WINRM_COPY


def site_runs_for(
    paths: list[Path], flags: Mapping[str, Any], digests: list[str] | None = None, plans: list[str] | None = None
) -> list[SiteRun]:
    """Returns one run for each file, except the files that have none of the nodes that `--node` names."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise BadInput("The same file is given twice.")
    files = load_sites(paths)
    options = _options(flags, files)
    files = [file for file in files if not options.nodes or _of(file, dict.fromkeys(options.nodes))]
    if digests and len(digests) != len(files):
        raise BadInput(f"Give --approve-digest once for each site, in the files' order: {len(files)} in all.")
    if plans and not all(plan.strip() for plan in plans):
        raise BadInput("--plan is empty. Give the ID of a run of `plan`, or `latest`.")
    if plans and len(plans) != len(files):
        if [plan.strip().lower() for plan in plans] != ["latest"]:
            raise BadInput(f"Give --plan latest, or a --plan for each site, in the files' order: {len(files)} in all.")
        plans = plans * len(files)

    site_runs = []
    for index, file in enumerate(files):
        own = {
            "nodes": tuple(_of(file, dict.fromkeys(options.nodes))),
            "arc_machines": _of(file, options.arc_machines),
            "node_addresses": _of(file, options.node_addresses),
            "expected_digest": digests[index].strip().lower() if digests else None,
        }
        asked = options.model_copy(update=own)
        with as_bad_input(SpecError, about=file.path):
            select(file.spec, asked.nodes, asked.arc_machines, clear_storage=asked.clear_storage)
        site_runs.append(SiteRun(file, asked, flags.get("sbe"), plans[index] if plans else None))
    return site_runs


def _options(flags: Mapping[str, Any], files: list[SiteFile]) -> RequestedOptions:
    given = {name: value for name, value in flags.items() if value is not None}
    handoff = given.pop("handoff", None)
    if given.pop("sbe", None) and given.get("sbe_sha256"):
        raise BadInput("Give --sbe or --sbe-sha256, not both.")
    if given.get("sbe_first") and given.get("no_sbe_first"):
        raise BadInput("Give --sbe-first or --no-sbe-first, not both.")
    try:
        given["steps"] = step_names(given.get("steps", ()))
    except ValueError as error:
        raise BadInput(f"--step: {error}.") from None
    handed_off = load_handoff(handoff) if handoff else {}
    if handed_off and not any(_of(file, handed_off) for file in files):
        _require_nodes("--handoff", handed_off, files)
    given |= {name: _pairs(flag_of(name), given.get(name, ())) for name in ("arc_machines", "node_addresses")}
    for name in ("nodes", "arc_machines", "node_addresses"):
        _require_nodes(flag_of(name), given.get(name, ()), files)

    given["arc_machines"] = {name.lower(): machine for name, machine in handed_off.items()} | given["arc_machines"]
    given |= {name: load_hook(path) for name, path in given.items() if name in HOOK_OPTIONS}
    try:
        return RequestedOptions.model_validate(given)
    except ValidationError as error:
        raise BadInput("\n".join(_complaints(error))) from None


def _complaints(error: ValidationError) -> Iterable[str]:
    for problem in error.errors():
        message = problem["msg"].removeprefix("Value error, ")
        match [*map(str, problem["loc"])]:
            case [field, *keys]:
                yield f"{' '.join([flag_of(field), *keys])}: {_EXPECTED.get(field, message)}"
            case _:
                yield message


def _pairs(flag: str, texts: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise BadInput(f"{flag}: '{text}' is not a node's name, '=' and a value.")
        if pairs.setdefault(name.lower(), value) != value:
            raise BadInput(f"{flag}: {name} is given two values.")
    return pairs


def _require_nodes(flag: str, names: Iterable[str], files: list[SiteFile]) -> None:
    known = [node.name for file in files for node in file.spec.nodes]
    lowered = set(map(str.lower, known))
    if unknown := [name for name in names if name.lower() not in lowered]:
        raise BadInput(f"{flag}: there is no node {name_list(unknown)}. The nodes are {name_list(known)}.")


def _of[T](file: SiteFile, entries: Mapping[str, T]) -> dict[str, T]:
    """The entries for this file's nodes, under the file's spelling of their names."""
    lowered = {name.lower(): entry for name, entry in entries.items()}
    return {node.name: lowered[node.name.lower()] for node in file.spec.nodes if node.name.lower() in lowered}
