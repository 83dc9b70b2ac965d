"""One run of one site: plan, approval gate, apply, verify."""

from collections.abc import Sequence

from durabletask.task import OrchestrationContext

from orchestrators.carry_over import is_carried_over
from orchestrators.durable import Durable, Orchestration, Payload, Superseded, explain
from orchestrators.fan_out import visit
from shared.activity import (
    ENTER_STAGE,
    FIND_STALE,
    GATE_EVENT,
    OPEN_GATE,
    OPEN_RUN,
    READ_DECISION,
    SUPERSEDED,
    WRITE_PLAN,
    WRITE_REPORT,
    Ending,
    Gate,
    Launch,
    Opened,
    RunRef,
    StageChange,
)
from shared.loop.waves import Wave, reason_to_halt
from shared.options import Mode
from shared.run.record import Answer, Outcome, Stage

_NOT_APPROVED = {Answer.REJECT: Outcome.REJECTED, Answer.EXPIRE: Outcome.EXPIRED, Answer.CANCEL: Outcome.CANCELLED}


def run_site(context: OrchestrationContext, payload: Payload) -> Orchestration[Payload | None]:
    """Each stage goes by the record store, so a run that has begun is taken up where it stands."""
    launch = Launch.model_validate(payload)
    if is_carried_over(context, launch):
        return None
    durable = Durable(context, launch)
    try:
        opened = yield from durable.call(OPEN_RUN, launch)
        ending = yield from _stages(Durable(context, opened.run), opened)
    except Exception as error:
        ending = Ending(run_id=launch.run_id, error=f"The run stopped on an unexpected error: {explain(error)}")
    try:
        yield from durable.call(WRITE_REPORT, ending)
    except Superseded:
        return SUPERSEDED
    return None


def _stages(durable: Durable, opened: Opened) -> Orchestration[Ending]:
    run_id = durable.run.run_id
    if opened.refusal:
        return Ending(run_id=run_id, outcome=None if opened.has_plan else Outcome.REJECTED, error=opened.refusal)

    if not opened.has_plan and (yield from visit(durable, Stage.PLAN, range(opened.nodes))).cancelled:
        return Ending(run_id=run_id, outcome=Outcome.CANCELLED)
    plan = yield from durable.call(WRITE_PLAN, RunRef(run_id=run_id))
    if plan.stale:
        return Ending(run_id=run_id, outcome=Outcome.STALE)
    if durable.run.mode is Mode.PLAN:  # A plan stays as its digest names it.
        return Ending(run_id=run_id)
    if durable.run.mode is not Mode.APPLY or not plan.waves:
        # A verdict needs fresh facts, and one slow node can age the others'.
        return Ending(run_id=run_id, outcome=None if (yield from _verify(durable)) else Outcome.CANCELLED)

    answer = yield from _gate(durable)
    if answer is not Answer.APPROVE:
        return Ending(run_id=run_id, outcome=_NOT_APPROVED[answer])
    return (yield from _roll_out(durable, plan.waves))


def _gate(durable: Durable) -> Orchestration[Answer]:
    """The event only wakes us. What counts is the stored decision, which the API has checked against the digest."""
    gate = Gate(run_id=durable.run.run_id, expires_at=durable.after(durable.run.timing.approval_timeout_seconds))
    answered = yield from durable.call(OPEN_GATE, gate)
    expires_at = answered.expires_at or gate.expires_at
    while answered.answer is None:
        in_time = yield from durable.wait_for(GATE_EVENT, until=expires_at)
        answered = yield from durable.call(READ_DECISION, gate.model_copy(update={"has_expired": not in_time}))
    return answered.answer


def _roll_out(durable: Durable, waves: Sequence[Wave]) -> Orchestration[Ending]:
    """A node's loop ends on facts read after its last change and boot, so they judge its wave and are its report."""
    run_id, failed, halt = durable.run.run_id, 0, None
    yield from durable.call(ENTER_STAGE, StageChange(run_id=run_id, stage=Stage.APPLY))
    for wave in waves:
        tally = yield from visit(durable, Stage.APPLY, wave.nodes)
        if tally.cancelled:
            return Ending(run_id=run_id, outcome=Outcome.CANCELLED)
        failed += tally.failed
        if wave is not waves[-1] and (halt := reason_to_halt(wave, tally.failed, failed, durable.run.max_failures)):
            break

    yield from durable.call(ENTER_STAGE, StageChange(run_id=run_id, stage=Stage.VERIFY))
    if not (yield from _verify(durable)):
        return Ending(run_id=run_id, outcome=Outcome.CANCELLED)
    return Ending(run_id=run_id, error=halt and f"The rollout halted because {halt}", verified=True)


def _verify(durable: Durable) -> Orchestration[bool]:
    """Reads each node once more if its facts are old or in doubt. Returns False if the run is cancelled."""
    verified: set[int] = set()
    while True:
        stale = yield from durable.call(FIND_STALE, RunRef(run_id=durable.run.run_id))
        if stale.cancelled or verified.issuperset(stale.nodes):
            return not stale.cancelled
        nodes = sorted({*stale.nodes, *stale.ageing} - verified)
        if (yield from visit(durable, Stage.VERIFY, nodes)).unrecorded:
            raise RuntimeError("a node's last read could not be stored, and its older facts do not count")
        verified.update(nodes)
