"""The part of a site that a run is about."""

from collections.abc import Iterable, Mapping, Sequence

from shared.spec.keys import values
from shared.spec.model import ArcMachine, NodeSpec, SiteSpec
from shared.spec.problems import SpecError, SpecProblem, quote

NAMES_SHOWN = 50
WIPES_WHAT_IS_KEPT = "would wipe the pool that storage.configuration_mode: keep_storage keeps; drop one of the two"


def select(
    site: SiteSpec, nodes: Sequence[str], arc_machines: Mapping[str, str], *, clear_storage: bool = False
) -> SiteSpec:
    """The named nodes, or all, in the file's order. `arc_machines` maps node names to Arc names or resource IDs."""
    problems: list[SpecProblem] = []
    # Machines are assigned first, so that a selected node cannot get the machine of one that is left out.
    everyone = _with_machines(site, arc_machines, problems)
    known = {node.name.lower() for node in site.nodes}
    problems += [SpecProblem(None, "--node", _unknown(name, site)) for name in nodes if name.lower() not in known]
    if clear_storage and any(node.keep_storage for node in site.nodes):
        problems.append(SpecProblem(None, "--clear-storage", WIPES_WHAT_IS_KEPT))
    if problems:
        raise SpecError(problems)
    wanted = {name.lower() for name in nodes} or known
    selected = tuple(node for node in everyone if node.name.lower() in wanted)
    replaced = tuple(own.arc for own, node in zip(site.nodes, everyone, strict=True) if own.arc != node.arc)
    return site.model_copy(update={"nodes": selected, "replaced_machines": replaced})


def _with_machines(site: SiteSpec, arc_machines: Mapping[str, str], problems: list[SpecProblem]) -> Iterable[NodeSpec]:
    def report(message: str) -> None:
        problems.append(SpecProblem(None, "hand-off", message))

    nodes = {node.name.lower(): node for node in site.nodes}
    replaced: set[str] = set()
    for name, machine in arc_machines.items():
        if (key := name.lower()) in replaced:
            report(f"duplicate entry for {nodes[key].name}")
        elif key in nodes:
            replaced.add(key)
            try:
                nodes[key] = nodes[key].model_copy(update={"arc": _machine(machine, nodes[key].arc)})
            except ValueError as error:
                report(f"{nodes[key].name}: {quote(machine)} {error}")
    # A hand-off may cover more machines than the file does, but one that shares none with it is the wrong one.
    if arc_machines and not replaced:
        report(_unknown(next(iter(arc_machines)), site))

    owners: dict[str, NodeSpec] = {}
    for node in nodes.values():
        if (first := owners.setdefault(node.arc.resource_id.lower(), node)) is not node:
            report(f"duplicate Arc machine {node.arc.name}: both {first.name} and {node.name} would be it")
    return nodes.values()


def _machine(text: str, current: ArcMachine) -> ArcMachine:
    if "/" in text:
        machine: ArcMachine = values.ARC_RESOURCE.convert(text)
        return machine
    return current.model_copy(update={"name": values.ARC_NAME.convert(text)})


def _unknown(name: str, site: SiteSpec) -> str:
    names = ", ".join(node.name for node in site.nodes[:NAMES_SHOWN])
    more = f" and {len(site.nodes) - NAMES_SHOWN} more" if len(site.nodes) > NAMES_SHOWN else ""
    return f"{quote(name)} is not a node of {site.name}, which has {names}{more}"
