"""Whether a schedule's corrections could reverse an apply that a person approved."""

import hashlib
import json
from datetime import datetime
from typing import Any, Self

from shared.model import Model
from shared.options import RunOptions
from shared.run.record import StandingApproval
from shared.spec.model import PORT_HINTS, NodeSpec, SiteSpec
from shared.steps import drivers, sbe
from shared.steps.order import step_names


def could_reverse(held: SiteSpec, corrects: RunOptions, applied: SiteSpec, options: RunOptions) -> bool:
    """Any difference on a node that both cover counts, since one step's outcome can rest on another's keys."""
    is_other = _has_other_package(corrects, options.sbe_sha256)
    by_key = {key: node for node in held.nodes for key in _node_keys(held, node)}
    pairs = ((by_key[key], node) for node in applied.nodes for key in _node_keys(applied, node) if key in by_key)
    return any(is_other or wishes_of(one) != wishes_of(other) for one, other in pairs)


class LastApply(Model):
    """What a node remembers of the last such apply, for schedules that are kept in another store."""

    run_id: str
    at: datetime
    wishes: str
    """A hash of the spec that was applied to the node."""
    package: str | None = None

    @classmethod
    def of(cls, run_id: str, at: datetime, node: NodeSpec, options: RunOptions) -> Self:
        return cls(run_id=run_id, at=at, wishes=_hash(node), package=options.sbe_sha256)

    def overrules(self, approval: StandingApproval, node: NodeSpec, options: RunOptions) -> bool:
        return self.at > approval.at and (self.wishes != _hash(node) or _has_other_package(options, self.package))


def _node_keys(site: SiteSpec, node: NodeSpec) -> tuple[str, str]:
    """Two nodes are the same if they have one Arc machine, even in a renamed site, or one site and name."""
    return node.arc.resource_id.lower(), f"{site.name}/{node.name}".lower()


def wishes_of(node: NodeSpec) -> dict[str, Any]:
    """The node's spec without its Arc machine, and without the keys that only decide findings."""
    idle: dict[str, Any] = {"arc": True, "deployment": True, "accepted": True, **PORT_HINTS}
    return node.model_dump(mode="json", exclude=idle, exclude_defaults=True)


def _has_other_package(corrects: RunOptions, applied_package: str | None) -> bool:
    is_other = len({corrects.sbe_sha256, applied_package} - {None}) > 1
    return is_other and not {sbe.NAME, drivers.NAME}.isdisjoint(step_names(corrects.steps))


def _hash(node: NodeSpec) -> str:
    return hashlib.sha256(json.dumps(wishes_of(node), sort_keys=True).encode()).hexdigest()[:16]
