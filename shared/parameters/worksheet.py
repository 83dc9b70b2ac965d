"""What the parameters are worked out from, and what there is to say about them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shared.spec.model import Architecture, Connectivity, Identity, NodeSpec, SanType, SiteSpec, Topology
from shared.spec.problems import SpecProblem

# `validate` has no report, and must not wait for its models.
if TYPE_CHECKING:
    from shared.report.model import Observed, Report

type Parameters = dict[str, Any]
"""The keys are the template's names. A value that is None is left to the template's default."""


@dataclass(frozen=True)
class VaultReference:
    vault_id: str
    secret: str


class Worksheet:
    """Work goes on after a problem, so that all of them can be listed at once."""

    def __init__(self, site: SiteSpec, report: "Report | None", is_file_alone: bool = False) -> None:
        self.site, self.report = site, report
        self.is_file_alone = is_file_alone
        """Only the file is judged, so what a run will learn from the nodes does not count as missing."""
        self.problems: list[SpecProblem] = []
        self.notes: list[str] = []
        self.first = self.site.nodes[0]
        """The first node stands for all of them in whatever the file says only once."""
        self.deployment, self.settings = self.first.deployment, self.site.template_settings
        self.in_domain = self.deployment.identity is not Identity.LOCAL_IDENTITY
        self.on_san = self.first.architecture is Architecture.SAN
        self.on_iscsi = self.on_san and self.first.san is not None and self.first.san.type is SanType.ISCSI
        self.rack_aware = self.deployment.topology is Topology.RACK_AWARE
        self.switchless = self.deployment.connectivity is Connectivity.SWITCHLESS and len(self.site.nodes) > 1
        self._observed = {node.name.lower(): node.observed for node in self.report.nodes} if self.report else {}
        for fault in (*self.deployment.faults, *self.settings.faults):
            self.refuse(fault.key, fault.message)

    def refuse(self, key: str, message: str) -> None:
        """Keeps only the first problem of each key, because any later one follows from it."""
        if all(problem.path != key for problem in self.problems):
            self.problems.append(SpecProblem(None, key, message))

    def need[T](self, key: str, value: T, what: str) -> T:
        if not value:
            self.refuse(key, f"is missing. {what}")
        return value

    def derive[T](self, key: str, given: T | None, derived: T) -> T:
        if given is not None:
            return given
        self.notes.append(f"The file has no {key}, so it is {derived}.")
        return derived

    def tag_of(self, node: NodeSpec, port: str | None) -> int | None:
        """The VLAN tag that the file gives on the port itself. On an access port, the switch adds it."""
        if any(each.name == port and each.is_access for each in node.ports):
            return 0
        return self.settings.port(node.name, port or "").vlan_id

    def observed(self, node: NodeSpec) -> "Observed":
        from shared.report.model import Observed

        return self._observed.get(node.name.lower()) or Observed()
