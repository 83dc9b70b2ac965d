"""The orchestration context, with types. Payloads cross it as plain dictionaries."""

from collections.abc import Generator
from datetime import UTC, datetime, timedelta
from typing import Any

from durabletask.task import OrchestrationContext, RetryPolicy, Task, TaskFailedError, when_any

from shared.activity import ORCHESTRATION_VERSION, SUPERSEDED, Launch, RunInput, Signature, Stamp
from shared.model import Model

type Orchestration[T] = Generator[Task[Any], Any, T]
type Payload = dict[str, Any]

# About five minutes at the default pace: long enough for a hiccup of Blob storage or Key Vault.
_ATTEMPTS = 7


class Superseded(Exception):
    """Another host has taken the run up, so this orchestration must do no more."""


class Durable[Given: Launch = RunInput]:
    """Until an orchestration has opened its run, it knows no more of the run than its launch."""

    def __init__(self, context: OrchestrationContext, run: Given) -> None:
        self.context, self.run = context, run
        self._stamp = Stamp(version=run.version, resumptions=run.resumptions).payload()
        self._retries = RetryPolicy(
            first_retry_interval=timedelta(seconds=run.retry_seconds),
            backoff_coefficient=2,
            max_number_of_attempts=_ATTEMPTS,
        )

    def call[In: Model, Out: Model](self, activity: Signature[In, Out], given: In) -> Orchestration[Out]:
        payload = given.payload() | self._stamp
        result = yield self.context.call_activity(activity.name, input=payload, retry_policy=self._retries)
        if result == SUPERSEDED:
            raise Superseded
        return activity.gives.model_validate(result)

    @property
    def now(self) -> datetime:
        return self.context.current_utc_datetime.replace(tzinfo=UTC)

    def after(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)

    def spawn[In: Model](self, orchestrator: Signature[In, Any], given: In, name: str) -> Task[Any]:
        """An earlier version's child of the same name may still be asleep, so the version is part of the ID."""
        return self.context.call_sub_orchestrator(
            orchestrator.name,
            input=given.payload() | self._stamp,
            instance_id=f"{self.run.run_id}.{name}.v{ORCHESTRATION_VERSION}",
            version=ORCHESTRATION_VERSION,
        )

    def sleep(self, seconds: float, *, not_past: datetime | None = None) -> Orchestration[None]:
        until = min(self.after(seconds), not_past) if not_past else self.after(seconds)
        if until > self.now:
            yield self.context.create_timer(until)

    def wait_for(self, event: str, *, until: datetime) -> Orchestration[bool]:
        """Whether the event came in time."""
        timer, arrival = self.context.create_timer(until), self.context.wait_for_external_event(event)
        first = yield when_any([timer, arrival])
        # A timer left running keeps the instance alive, and a wait left open swallows the next event.
        (timer if first is arrival else arrival).cancel()
        return first is arrival


def explain(error: Exception) -> str:
    cause = error.details.message if isinstance(error, TaskFailedError) else f"{type(error).__name__}: {error}"
    return cause.strip().partition("\n")[0][:500]
