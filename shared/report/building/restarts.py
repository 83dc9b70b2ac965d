"""How often a node restarted during a run, going by the boots that its changes and replies name."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile

from shared.run.record import Stage
from shared.run.sent import SentChange
from shared.run.state import StageResult, last_state
from shared.run.timeline import Work


def restarts_seen(stages: Mapping[Stage, StageResult], sent: Sequence[SentChange]) -> int:
    """Counts from the first change that the node began, whoever or whatever restarted it."""
    changes = list(dropwhile(lambda change: change.results == (), sent))
    reads = (result.state.assessment for result in stages.values() if result.state.assessment)
    boots = {boot for change in changes for boot in (change.boot, change.reply_boot) if boot}
    boots |= {read.boot for read in reads if changes and changes[0].is_before(read)}
    # The loop's own count stands for the changes of an earlier release, which name no boot.
    return max(len(boots) - 1, last_state(stages).restarts)


def is_restart_unconfirmed(stages: Mapping[Stage, StageResult], sent: Sequence[SentChange]) -> bool:
    """Whether the node may have restarted since its last read, or be about to."""
    state = last_state(stages)
    if (read := state.assessment) is None:
        return False
    was_told = any(change.restarting and change.boot == read.boot for change in sent)
    if state.needs_read:
        return was_told or not all(change.is_before(read) for change in sent)
    # A node that still answers from the same boot after the whole wait has ignored the request.
    spans = (span for result in stages.values() for span in result.timeline)
    return was_told and not any(span.activity is Work.BOOT and span.problem for span in spans)
