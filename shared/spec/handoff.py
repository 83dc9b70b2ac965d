"""The `*.ztp-handoff.json` in which zero-touch provisioning says which Arc machine each node became."""

from shared.spec.keys import values
from shared.spec.keys.shapes import Key, ListOf, SectionOf
from shared.spec.loading.parsing import parse
from shared.spec.problems import Place, SpecError, SpecProblem, UniqueValues

_NODE = SectionOf(
    {
        "name": Key(values.TEXT, "The node's name in the master file.", required=True),
        "arcMachineName": Key(values.ARC_NAME, "The Arc machine's name."),
        "arcMachineResourceId": Key(values.ARC_RESOURCE, "The Arc machine's resource ID."),
    }
)
_HANDOFF = SectionOf({"nodes": Key(ListOf(_NODE), "A hand-off lists the provisioned nodes.", required=True)})


def read_handoff(data: bytes | str) -> dict[str, str]:
    """Each node's Arc resource ID, or failing that its Arc name. Raises SpecError."""
    problems: list[SpecProblem] = []
    root = parse(data, problems)
    file = _HANDOFF.entry(root, Place(root.line, "", problems))
    machines, claims = {}, UniqueValues()
    for node in file.each("nodes"):
        name, resource = node["arcMachineName"], node["arcMachineResourceId"]
        claims.claim("name", node["name"], node.place.path, node.at("name"))
        if name and resource and name.lower() != resource.name.lower():
            node.at("arcMachineName").report(f"is {name}, but arcMachineResourceId names {resource.name}")
        if resource or name:
            machines[node["name"]] = resource.resource_id if resource else name
    if not machines and not problems:
        file.at("nodes").report("no node has arcMachineName or arcMachineResourceId; has provisioning finished?")
    if problems:
        raise SpecError(problems)
    return machines
