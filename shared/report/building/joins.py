"""The commands that take prepared nodes into a running cluster. A person runs them, on a member."""

from collections.abc import Iterator, Sequence

from shared.facts.cluster import way_in
from shared.facts.node import Node
from shared.facts.ports import management_address
from shared.facts.site import Joining
from shared.report.model import Join
from shared.spec.model import Topology
from shared.steps.readiness.directory import quoted
from shared.steps.readiness.newcomer import by_zone, zone_of


def joins(nodes: Sequence[Node]) -> Iterator[Join]:
    """Repairs come first, since a cluster must be whole before it grows."""
    repaired = [node for node in nodes if way_in(node) is Joining.REPAIR]
    added = [node for node in nodes if way_in(node) is Joining.ADD]
    for node in repaired:
        yield _join([node], "Repair-Server")
    if added and added[0].spec.deployment.topology is Topology.RACK_AWARE:
        for pair in zip(*by_zone(added).values(), strict=False):
            yield _join(pair, "Add-Server", HostIpv4=_addresses(pair), LocalAvailabilityZone=[*map(zone_of, pair)])
    else:
        yield from (_join([node], "Add-Server", HostIpv4=_addresses([node])) for node in added)


def _addresses(nodes: Sequence[Node]) -> list[str]:
    return [management_address(node) or "<its address>" for node in nodes]


def _join(nodes: Sequence[Node], cmdlet: str, **lists: list[str]) -> Join:
    first, names = nodes[0], tuple(node.spec.name for node in nodes)
    arguments = (f"-{name} {', '.join(map(quoted, values))}" for name, values in ({"Name": names} | lists).items())
    admin = f" {quoted(first.spec.local_admin.username)}" if first.spec.local_admin else ""
    return Join(
        way=first.site.joining[first.spec.name],
        nodes=names,
        run_on=first.site.members[0],
        run_as=first.spec.deployment.user,
        command=f"{cmdlet} {' '.join(arguments)} -LocalAdminCredential (Get-Credential{admin})",
    )
