"""The steps, in the order in which they are compared and applied."""

from collections.abc import Iterable

from shared.facts.node import Target
from shared.steps import (
    adapter_names,
    clear_storage,
    dns,
    drivers,
    hostname,
    local_admin,
    mpio,
    network,
    readiness,
    remote_management,
    san_verify,
    sbe,
    time,
    unused_adapters,
)
from shared.steps.step import Step

STEPS = (
    remote_management.STEP,
    drivers.STEP,
    network.STEP,
    dns.STEP,
    time.STEP,
    hostname.STEP,
    unused_adapters.STEP,
    adapter_names.STEP,
    local_admin.STEP,
    mpio.STEP,
    san_verify.STEP,
    clear_storage.STEP,
    sbe.STEP,
    readiness.STEP,
)


def step_names(asked: Iterable[str]) -> tuple[str, ...]:
    """The steps meant, spelt and ordered as above. Raises ValueError for one that does not exist."""
    known = {step.name.lower(): step.name for step in STEPS}
    wanted = {name.lower(): name for name in asked}
    if unknown := [name for key, name in wanted.items() if key not in known]:
        raise ValueError(f"There is no step {', '.join(unknown)}. The steps are {', '.join(known.values())}")
    return tuple(name for key, name in known.items() if key in wanted)


def steps_for(target: Target) -> tuple[Step, ...]:
    selected = step_names(target.options.steps)
    steps = (*STEPS, readiness.DIRECTORY_STEP, readiness.checker.STEP)
    return tuple(step for step in steps if (not selected or step.name in selected) and step.applies(target))
