"""The calls to one node during one stage. Each ends in a result that the loop understands."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

from durabletask.task import TaskFailedError

from orchestrators.durable import Durable, Orchestration, explain
from orchestrators.remote_call import RemoteCall
from shared.activity import ASSESS, DISCARD_CALL, NOTE_PROGRESS, Call, CallRef, Departure, Received, Visit
from shared.loop.pace import Pace
from shared.loop.phases import CallResult, Cancelled, NoAnswer, NotSent, Pass, Replied
from shared.options.hooks import Hook
from shared.run.record import Stage
from shared.run.state import Assessment, NodeState, StageResult
from shared.run.timeline import Span, Work
from shared.scripts.nonce import new_nonce
from shared.scripts.protocol import NodeHold, PageQuery, Status

_READ_ATTEMPTS = 3
_PAGE_ATTEMPTS = 2
# Of the restart timeout: fifteen minutes, by default.
_PROBES_SHARE = 0.5
_FACTS = "the node's facts"
_AWAITED = {
    Work.APPLY: "the changes",
    Work.DELIVER: "the package's delivery",
    Work.RESTART: "the restart to be accepted",
    Work.DRAIN: "the drain",
    Work.RESUME: "the node to resume",
    Work.HOOK: "the after-change hook",
}


class NodeCalls:
    def __init__(self, durable: Durable, visit: Visit, arrival: NodeState, timeline: Iterable[Span] = ()) -> None:
        self.durable, self.visit, self._timing = durable, visit, durable.run.timing
        self._probe_seconds = self._timing.restart_timeout_seconds * _PROBES_SHARE
        self.timeline = list(timeline)
        self.cancelled = arrival.cancelled
        self.first_reply = arrival.first_reply
        self.state = arrival
        """What each call is told about the node. The loop keeps it up to date."""

    @property
    def owes_hook(self) -> bool:
        is_due = self.state.was_touched or (self.state.assessment is not None and self.state.assessment.owes_hook)
        return is_due and Hook.AFTER in self.durable.run.policy.hooks

    def departure(self) -> Departure:
        state = self.state.model_copy(update={"cancelled": self.cancelled, "first_reply": self.first_reply})
        return Departure(**dict(self.visit), result=StageResult(state=state, timeline=tuple(self.timeline)))

    def note_progress(self) -> Orchestration[None]:
        """A store that is away is no reason to leave a node half done."""
        with suppress(TaskFailedError):
            yield from self.durable.call(NOTE_PROGRESS, self.departure())

    def rejoin(self, found: Assessment, open_change: str | None) -> Orchestration[CallResult]:
        """The read waits for a change that is still running, brings its outcome, and keeps it from starting later."""
        seconds = self._timing.call_deadline_seconds if open_change else self._timing.restart_timeout_seconds
        result = yield from self.probe_until(
            _FACTS,
            0,
            self.durable.after(seconds),
            outcome_of=open_change,
            follows_change=open_change is not None,
            for_hook=self.owes_hook,
        )
        if open_change and isinstance(result, Replied):
            yield from self.durable.call(DISCARD_CALL, CallRef(**dict(self.visit), nonce=open_change))
        # The node may be out of reach because of what was sent before, so it cannot be said to be unchanged.
        return NoAnswer(result.problem, result.shut_out) if isinstance(result, NotSent) else _beside(found, result)

    def read(self) -> Orchestration[CallResult]:
        """A node that has already been given up on gets one short try."""
        if self.state.error and self.state.needs_read:
            return (yield from self.probe_until(_FACTS, 0, self.durable.now))
        for _ in range(_READ_ATTEMPTS):
            remote = self._new_call(Work.READ, _FACTS)
            yield from remote.see_through(Pace.POLLS, self._timing.call_deadline_seconds)
            result = yield from self._result_of(remote)
            if not isinstance(result, NoAnswer) or result.shut_out:
                break
        return result

    def probe_until(
        self,
        awaited: str,
        first_delay: float,
        deadline: datetime,
        is_over: Callable[[Replied], bool] = lambda _: True,
        **details: Any,
    ) -> Orchestration[CallResult]:
        """Reads that are given up on early, since one sent to a node that is going down may never be answered.

        The last one starts at the deadline, so that a node has all of its time.
        """
        since, polls = self.durable.now, Pace.FIRST_PROBE_POLLS
        for delay in chain([first_delay], Pace.PROBES.delays(self._timing.poll_seconds)):
            yield from self.durable.sleep(delay, not_past=deadline)
            is_last = self.durable.now >= deadline
            remote = self._new_call(Work.READ, awaited, waiting_since=since, **details)
            yield from remote.see_through(polls, self._probe_seconds)
            result = yield from self._result_of(remote)
            if is_last or ends_asking(result) or (isinstance(result, Replied) and is_over(result)):
                break
            polls = Pace.PROBE_POLLS
        return result

    def change(
        self, activity: Work, found: Assessment, disrupt_by: datetime | None, work: Pass | None = None, **details: Any
    ) -> Orchestration[CallResult]:
        """If the reply does not come, a read asks the node what became of the change."""
        timing, may_restart = self._timing, activity is Work.HOOK or (work is not None and work.restart)
        remote = self._new_call(
            activity,
            _AWAITED[activity],
            basis=found.reading_id,
            disrupt_by=disrupt_by,
            work=work,
            pass_number=self.state.passes + (work is not None and work.changes),
            **details,
        )
        deadline = self.durable.after(timing.call_deadline_seconds)
        yield from remote.start(deadline)
        # A restart can take the reply with it, and Arc then shows the script as running for good.
        overdue = self.durable.after(timing.usual_call_seconds + timing.restart_settle_seconds)
        yield from remote.wait(Pace.POLLS, min(overdue, deadline) if may_restart else deadline)

        if remote.is_open:  # Discarding it now could kill the script halfway.
            result = yield from self._outcome_of(remote, 0, deadline)
            yield from remote.discard()
        else:
            yield from remote.discard()
            settle = timing.restart_settle_seconds if may_restart else 0
            result = yield from self._outcome_of(remote, settle, self.durable.now)
        if isinstance(result, Replied) and result.status is Status.TAKEN and result.assessment.hold:
            result = yield from self._outwait(result.assessment.hold)
        return _beside(found, result)

    def _outwait(self, hold: NodeHold) -> Orchestration[CallResult]:
        """A run that lives renews its hold or gives it up. One that has died does neither, and its hold expires."""

        def has_shown_itself(reply: Replied) -> bool:
            return reply.assessment.hold is None or reply.assessment.hold.renewed != hold.renewed

        def is_over(reply: Replied) -> bool:
            has_expired = reply.assessment.hold is not None and reply.assessment.hold.seconds <= 0
            return has_expired or has_shown_itself(reply)

        awaited, deadline = f"run {hold.run}, which holds the node", self.durable.after(hold.seconds)
        result = yield from self.probe_until(awaited, self._timing.poll_seconds, deadline, is_over)
        if not isinstance(result, Replied):
            return result
        if has_shown_itself(result):
            advice = "Plan again once it has ended, and share one record store to be told so at the start"
            return NotSent(f"Run {hold.run} was changing this node, so this run has left it. {advice}", shut_out=True)
        return replace(result, status=Status.TAKEN, problem=f"run {hold.run} held the node")

    def _outcome_of(self, remote: RemoteCall, first_delay: float, may_run_until: datetime) -> Orchestration[CallResult]:
        change, result = remote.call, (yield from self._result_of(remote))
        if not isinstance(result, NoAnswer) or result.shut_out:
            return result
        answer = yield from self.probe_until(
            change.waiting_for,
            first_delay,
            max(may_run_until, self.durable.after(self._timing.restart_timeout_seconds)),
            outcome_of=change.nonce,
            follows_change=True,
            for_hook=change.for_hook,
            pass_number=change.pass_number,
            out_of_service=change.out_of_service or change.activity is Work.DRAIN,
        )
        if not isinstance(answer, NotSent | NoAnswer):
            return answer
        problem = f"No reply came to the {change.activity} call, and the node could not be read since: {answer.problem}"
        return NoAnswer(answer.problem if answer.shut_out else problem, answer.shut_out)

    def note(self, activity: Work, started: datetime, problem: str | None = None) -> None:
        self.timeline.append(Span(activity=activity, started=started, ended=self.durable.now, problem=problem))

    def _new_call(self, activity: Work, awaited: str, **details: Any) -> RemoteCall:
        now, state = self.durable.now, self.state
        defaults = {"waiting_since": now, "pass_number": state.passes, "out_of_service": state.is_out_of_service}
        call = Call(
            **dict(self.visit),
            nonce=new_nonce(now, self.durable.context.new_uuid()),
            activity=activity,
            issued_at=now,
            waiting_for=awaited,
            hook_round=state.hook_round,
            known_reply=next(iter(self.first_reply), None),
            had_password=state.assessment is not None and not state.assessment.lacks_password,
            **defaults | details,
        )
        return RemoteCall(self.durable, call)

    def _result_of(self, remote: RemoteCall) -> Orchestration[CallResult]:
        call, received_at, place = remote.call, self.durable.now, len(self.timeline)
        pages, last = [call.nonce], remote
        while not last.failure and len(pages) < remote.progress.pages:
            last = yield from self._fetch_page(call, len(pages) + 1)
            pages.append(last.call.nonce)
        self.cancelled |= remote.progress.cancelled or last.progress.cancelled

        result: CallResult | None = last.failure
        if result is None:
            received = Received(
                **dict(self.visit),
                pages=tuple(pages),
                received_at=received_at,
                password_problem=remote.password_problem,
                has_acted=self.state.passes > 0,
                known_reply=self.first_reply,
            )
            assessed = yield from self.durable.call(ASSESS, received)
            result = assessed.result
            if assessed.is_whole and not self.first_reply:
                self.first_reply = received.pages
        elif isinstance(result, NotSent) and call.basis and last is not remote:  # The change itself was sent.
            result = NoAnswer(result.problem, result.shut_out)
        span = Span(activity=call.activity, started=call.issued_at, ended=received_at, problem=_problem_of(result))
        self.timeline.insert(place, span)
        return result

    def _fetch_page(self, of: Call, number: int) -> Orchestration[RemoteCall]:
        """A restart can take the call for a page with it, as it can a probe."""
        started = self.durable.now
        seconds = self._probe_seconds if self.visit.stage is Stage.APPLY else self._timing.call_deadline_seconds
        for _ in range(_PAGE_ATTEMPTS):
            remote = self._new_call(
                Work.READ,
                f"page {number} of the reply",
                page=PageQuery(reply=of.nonce, number=number),
                follows_change=of.follows_change or of.basis is not None,
            )
            yield from remote.see_through(Pace.POLLS, seconds)
            if not isinstance(remote.failure, NoAnswer) or remote.failure.shut_out:
                break
        self.note(Work.READ, started)
        return remote


def guarded[T](work: Orchestration[T]) -> Orchestration[T | NoAnswer]:
    try:
        return (yield from work)
    except Exception as error:
        return NoAnswer(f"Stopped on an unexpected error: {explain(error)}")


def ends_asking(result: CallResult) -> bool:
    return isinstance(result, Cancelled) or (not isinstance(result, Replied) and result.shut_out)


def _beside(earlier: Assessment, result: CallResult) -> CallResult:
    if not isinstance(result, Replied):
        return result
    return replace(result, ports_changed=result.assessment.ports != earlier.ports)


def _problem_of(result: CallResult) -> str | None:
    if isinstance(result, Cancelled):
        return "cancelled"
    return (result.problem or result.delivery_error) if isinstance(result, Replied) else result.problem
