"""The order in which nodes are changed, and when a rollout halts. Nodes are their positions in the run's spec."""

from collections.abc import Mapping
from itertools import batched

from shared.model import Model
from shared.options import RunOptions
from shared.run.state import Assessment, NodeState, Policy


class Wave(Model):
    nodes: tuple[int, ...]
    in_service: bool = False
    """The wave is a single member of a deployed cluster."""


def plan_waves(assessments: Mapping[int, Assessment], batch_size: int | None) -> tuple[Wave, ...]:
    """A node that an earlier run left out of service goes first. No other member can be spared until it is back."""
    out = [node for node, found in assessments.items() if found.drained or found.owes_hook]
    busy = out + [node for node, found in assessments.items() if found.has_work and node not in out]
    fresh = [node for node in busy if not assessments[node].member]
    batches = [Wave(nodes=batch) for batch in batched(fresh, batch_size or len(fresh) or 1, strict=False)]
    members = [Wave(nodes=(node,), in_service=True) for node in busy if assessments[node].member]
    urgent = [wave for wave in members if wave.nodes[0] in out]
    return (*urgent, *batches, *(wave for wave in members if wave not in urgent))


def failures_allowed(options: RunOptions) -> int | None:
    """Waves are asked for so that a fault reaches few nodes. Without them, each node goes on by itself."""
    return 0 if options.max_failures is None and options.batch_size else options.max_failures


def reason_to_halt(wave: Wave, failed_in_wave: int, failed_in_all: int, max_failures: int | None) -> str | None:
    if wave.in_service and failed_in_wave:
        return "a cluster member is not ready"
    if max_failures is not None and failed_in_all > max_failures:
        failed = "1 node is" if failed_in_all == 1 else f"{failed_in_all} nodes are"
        return f"{failed} not ready, and --max-failures allows {max_failures or 'none'}"
    return None


def has_failed(state: NodeState, policy: Policy) -> bool:
    """Whether the node counts against a rollout. A fault that it came with does not, nor a restart left on request."""
    found = state.assessment
    if state.error or state.hook_error or state.needs_read or found is None:
        return True
    if policy.is_unattended:
        return found.changes or found.delivery
    if found.restart and policy.no_restart:
        return found.blocked or found.changes or found.delivery
    return found.restart or not (found.matches or found.only_lasting_faults)
