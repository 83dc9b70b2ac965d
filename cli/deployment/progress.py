"""The latest attempt, picked out of a cluster's `deploymentSettings`. Steps of earlier attempts remain in there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from itertools import takewhile
from typing import Any, Literal

from shared.facts.site import UNDER_WAY
from shared.model import Model

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class StepStatus(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SKIPPED = "skipped"

    @property
    def has_ended(self) -> bool:
        return self not in (StepStatus.WAITING, StepStatus.RUNNING)


_STATUSES = {"InProgress": StepStatus.RUNNING, "Success": StepStatus.SUCCEEDED, "Skipped": StepStatus.SKIPPED}
_STATUSES |= dict.fromkeys(("Error", "Failed", "Cancelled", "Canceled"), StepStatus.FAILED)


class DeploymentStep(Model):
    name: str
    status: StepStatus = StepStatus.WAITING
    started: datetime | None = None
    ended: datetime | None = None
    exceptions: tuple[str, ...] = ()
    steps: tuple["DeploymentStep", ...] = ()


class LatestAttempt(Model):
    stage: Literal["validation", "deployment"]
    status: StepStatus
    steps: tuple[DeploymentStep, ...] = ()


def latest_attempt(deployment_settings: Mapping[str, Any]) -> LatestAttempt:
    properties = deployment_settings.get("properties") or {}
    stage: Literal["validation", "deployment"]
    stage = "validation" if properties.get("deploymentMode") == "Validate" else "deployment"
    reported = (properties.get("reportedProperties") or {}).get(f"{stage}Status") or {}
    status, state = _STATUSES.get(reported.get("status") or ""), properties.get("provisioningState")
    # Until the nodes report a step, what Azure shows is still of the attempt before.
    if state in UNDER_WAY and status is not StepStatus.RUNNING:
        return LatestAttempt(stage=stage, status=StepStatus.WAITING)
    if state in ("Failed", "Canceled") and status in (None, StepStatus.SUCCEEDED):
        return LatestAttempt(stage=stage, status=StepStatus.FAILED)
    status = status or (StepStatus.SUCCEEDED if state == "Succeeded" else StepStatus.WAITING)
    return LatestAttempt(stage=stage, status=status, steps=_latest(reported.get("steps") or (), _LONG_AGO))


def walk(steps: Sequence[DeploymentStep], depth: int = 0) -> Iterator[tuple[int, DeploymentStep]]:
    for step in steps:
        yield depth, step
        yield from walk(step.steps, depth + 1)


def _latest(listed: Sequence[Mapping[str, Any]], began: datetime) -> tuple[DeploymentStep, ...]:
    """A step that is listed again counts once, and one that ended before the attempt began has not been reached."""
    by_start = sorted(listed, key=lambda step: _time(step.get("startTimeUtc")) or _LONG_AGO)
    newest = {_place(step): step for step in by_start}
    steps = [newest[place] for place in dict.fromkeys(map(_place, listed))]
    began = max(began, (steps and _time(steps[0].get("startTimeUtc"))) or began)
    # A resumed deployment goes on from where it failed, so what had succeeded until there still stands.
    standing = len([*takewhile(lambda step: step.get("status") == "Success" and _is_before(step, began), steps)])
    return tuple(_step(step, _LONG_AGO if place < standing else began) for place, step in enumerate(steps))


def _is_before(step: Mapping[str, Any], began: datetime) -> bool:
    return (_time(step.get("endTimeUtc")) or began) < began


def _place(step: Mapping[str, Any]) -> tuple[Any, Any]:
    return step.get("fullStepIndex"), step.get("name")


def _step(step: Mapping[str, Any], began: datetime) -> DeploymentStep:
    name, ended = step.get("name") or step.get("description") or "(unnamed)", _time(step.get("endTimeUtc"))
    status = _STATUSES.get(step.get("status") or "", StepStatus.WAITING)
    if status.has_ended and _is_before(step, began):
        return DeploymentStep(name=name)
    return DeploymentStep(
        name=name,
        status=status,
        started=_time(step.get("startTimeUtc")),
        ended=ended if status.has_ended else None,
        # A step that has been tried again keeps what it threw before.
        exceptions=tuple(filter(None, step.get("exception") or ())) if status is StepStatus.FAILED else (),
        steps=_latest(step.get("steps") or (), began),
    )


def _time(text: str | None) -> datetime | None:
    """Azure gives these as free text, and without a zone. A time that .NET has not set is in the year 1."""
    with suppress(ValueError):
        time = datetime.fromisoformat(text or "")
        return time.replace(tzinfo=time.tzinfo or UTC) if time.year > 1 else None
    return None
