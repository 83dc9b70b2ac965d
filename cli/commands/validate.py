"""`rackready validate` and `spec`, which only read master files."""

from collections.abc import Iterator

from cli.errors import BadInput, as_bad_input
from cli.files.sites import load_handoff, load_site, repeats, try_sites
from cli.options import Handoff, MasterFile, MasterFiles, Nodes
from cli.terminal.console import show, show_json
from shared.parameters.file import file_problems
from shared.report.text import count, name_list, printable
from shared.spec.arrays import find_array
from shared.spec.model import SiteSpec
from shared.spec.problems import SpecError
from shared.spec.selection import select
from shared.steps.readiness.file_alone import findings_in_file


def validate(files: MasterFiles) -> None:
    sound, errors = try_sites({path.resolve(): path for path in files}.values())
    repeated = list(repeats([file.spec for file in sound]))
    errors += (repeat.among(sound) for repeat in repeated)
    in_doubt = {use.site for repeat in repeated for use in (repeat.first, repeat.again)}
    for path, site in ((file.path, file.spec) for place, file in enumerate(sound) if place not in in_doubt):
        show(f"{path} is valid: {site.name}, {count(len(site.nodes), 'node')}, {site.nodes[0].architecture}.")
        if remarks := list(_remarks(site)):
            show(f"A run can use it, but see to {count(len(remarks), 'thing')}:")
            for remark in remarks:
                show(f"  {printable(remark)}")
    if errors:
        raise BadInput("\n".join(errors))


def _remarks(site: SiteSpec) -> Iterator[str]:
    yield from map(str, file_problems(site))
    yield from (f"{fault.key}: {fault.message}" for fault in site.package_terms.faults)
    if (san := site.nodes[0].san) and find_array(san) is None:
        yield "storage.san.array: names no known array, so the Mpio step is Blocked. Give its model, or its msdsm IDs."
    if "/" in (zone := site.nodes[0].time_zone or ""):
        yield f"site.time_zone: {zone} is no Windows name, so the Time step is Blocked. Take one from `tzutil /l`."
    yield from (f"{name_list(nodes)}: {finding}" for finding, nodes in findings_in_file(site).items())


def spec(file: MasterFile, nodes: Nodes = None, handoff: Handoff = None) -> None:
    with as_bad_input(SpecError):
        show_json(select(load_site(file).spec, nodes or (), load_handoff(handoff) if handoff else {}))
