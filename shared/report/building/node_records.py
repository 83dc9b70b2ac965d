"""What is stored of one node in a run, and what that shows of its restarts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from shared.facts.node import Node, Target
from shared.run.call_records import CallRecord
from shared.run.reading import Reading
from shared.run.record import Stage
from shared.run.sent import SentChange
from shared.run.state import NodeState, StageResult, last_state
from shared.run.timeline import Span, Work


@dataclass(frozen=True)
class NodeRecords:
    target: Target
    stages: Mapping[Stage, StageResult]
    """The stages that the node has been through, in order."""
    reading: Reading | None
    """The node's last reading."""
    sent: Sequence[SentChange] = ()
    """The changes and the calls are both listed oldest first."""
    calls: Sequence[CallRecord] = ()
    damage: tuple[str, ...] = ()
    """What is wrong with each of its records that could not be read."""

    @cached_property
    def node(self) -> Node | None:
        return self.reading.of(self.target) if self.reading else None

    @property
    def state(self) -> NodeState:
        return last_state(self.stages)

    @property
    def had_work(self) -> bool:
        plan = self.stages.get(Stage.PLAN)
        return plan is not None and plan.state.assessment is not None and plan.state.assessment.has_work

    @property
    def timeline(self) -> tuple[Span, ...]:
        return tuple(span for result in self.stages.values() for span in result.timeline)

    @property
    def restarts_seen(self) -> int:
        """Counts the boots that changes and replies name, from the first change that the node began."""
        changes = list(dropwhile(lambda change: change.results == (), self.sent))
        reads = (result.state.assessment for result in self.stages.values() if result.state.assessment)
        boots = {boot for change in changes for boot in (change.boot, change.reply_boot) if boot}
        boots |= {read.boot for read in reads if changes and changes[0].is_before(read)}
        # The loop's own count stands for the changes of an earlier release, which name no boot.
        return max(len(boots) - 1, self.state.restarts)

    @property
    def is_restart_unconfirmed(self) -> bool:
        """Whether the node may have restarted since its last read, or be about to."""
        if (read := self.state.assessment) is None:
            return False
        was_told = any(change.restarting and change.boot == read.boot for change in self.sent)
        if self.state.needs_read:
            return was_told or not all(change.is_before(read) for change in self.sent)
        # A node that still answers from the same boot after the whole wait has ignored the request.
        return was_told and not any(span.activity is Work.BOOT and span.problem for span in self.timeline)


def nodes_read(site_records: Sequence[NodeRecords]) -> list[Node]:
    return [records.node for records in site_records if records.node]
