"""One script on one node: start it, alternate timers and polls, let go of it."""

from datetime import datetime

from orchestrators.durable import Durable, Orchestration
from shared.activity import DISCARD_CALL, POLL_CALL, START_CALL, Call, CallProgress, CallRef
from shared.loop.answers import Done, Pending, Refused, Unknown
from shared.loop.pace import Pace
from shared.loop.phases import Cancelled, NoAnswer, NotSent
from shared.run.record import Stage

_CANCELLED = CallProgress(answer=Refused("cancelled", lasting=False), cancelled=True)


class RemoteCall:
    def __init__(self, durable: Durable, call: Call) -> None:
        self._durable, self.call = durable, call
        self._reference = CallRef.model_validate(call, from_attributes=True)
        self._was_sent = False
        self.progress = CallProgress(answer=Pending())
        self.password_problem: str | None = None

    @property
    def is_open(self) -> bool:
        """The script may be running, or still to run."""
        return isinstance(self.progress.answer, Pending | Unknown)

    @property
    def failure(self) -> NotSent | NoAnswer | Cancelled | None:
        """None if the script has brought its page of a reply."""
        match self.progress.answer:
            case Done(error=error):
                return None if self.progress.pages else NoAnswer(error)
            case Refused(reason, lasting, was_sent=True):
                return NoAnswer(reason, shut_out=lasting)
            case Refused(reason, lasting):
                return Cancelled() if self.progress.cancelled else NotSent(reason, shut_out=lasting)
            case Unknown(reason):
                return NoAnswer(f"no result came in time ({reason})")
            case Pending():
                return NoAnswer("no result came in time (the script had not ended)")

    def see_through(self, pace: Pace, seconds: float) -> Orchestration[None]:
        """Only for a read, which can be killed at any line."""
        deadline = self._durable.after(min(seconds, self._durable.run.timing.call_deadline_seconds))
        yield from self.start(deadline)
        yield from self.wait(pace, deadline)
        yield from self.discard()

    def start(self, deadline: datetime) -> Orchestration[None]:
        durable, timing = self._durable, self._durable.run.timing
        # While we are changing a node, it may well be out of reach for as long as a restart takes.
        patient_until = durable.after(timing.restart_timeout_seconds if self.call.stage is Stage.APPLY else 0)
        for delay in Pace.STARTS.delays(timing.poll_seconds):
            progress = self.progress = yield from durable.call(START_CALL, self.call)
            is_away = isinstance(progress.answer, Refused) and not progress.answer.lasting and not progress.cancelled
            try_again = isinstance(progress.answer, Unknown) or (is_away and durable.now < patient_until)
            if not try_again or durable.now >= deadline:
                break
            yield from durable.sleep(max(delay, progress.pause), not_past=deadline)
        self._was_sent, self.password_problem = not isinstance(progress.answer, Refused), progress.password_problem

    def wait(self, pace: Pace, until: datetime) -> Orchestration[None]:
        """A cancel ends the wait for a read. Nobody walks away from a change."""
        delays = pace.delays(self._durable.run.timing.poll_seconds)
        may_abandon = self.call.basis is None and not self.call.outlasts_cancel
        while self.is_open and self._durable.now < until:
            if self.progress.cancelled and may_abandon:
                self.progress = _CANCELLED
                return
            yield from self._durable.sleep(max(next(delays), self.progress.pause), not_past=until)
            self.progress = yield from self._durable.call(POLL_CALL, self._reference)

    def discard(self) -> Orchestration[None]:
        """Kills the script, if it still runs."""
        is_shut_out = isinstance(self.progress.answer, Refused) and self.progress.answer.lasting
        if self._was_sent and not is_shut_out:
            yield from self._durable.call(DISCARD_CALL, self._reference)
