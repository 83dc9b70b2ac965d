"""Opening a run, and writing its plan and its report."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from activities.saved_plan import objection_to_saved_plan
from activities.schedules import stop_schedules, warned_of_schedules
from activities.sign_in import awaits_next_call, note_if_nobody_asked
from activities.site import check_progress_again, planned_with_site
from activities.subscription import read_subscription_if_old, with_subscription
from shared.activity import Ending, Launch, Nothing, Opened, Planned, RunInput, RunRef, StageChange, StaleNodes
from shared.clients import Clients
from shared.clients.records.locks import Held
from shared.clients.records.reports import end_run, publish
from shared.loop.waves import plan_waves
from shared.options import Mode
from shared.parameters.file import file_problems
from shared.report.building.reports import build_plan
from shared.run.record import Run, Stage
from shared.run.state import NodeState, StageResult, last_state
from shared.spec.model import SiteSpec


def open_run(clients: Clients, given: Launch) -> Opened:
    run, site = clients.records.require_run(given.run_id), clients.records.definition(given.run_id).site
    return Opened(
        run=RunInput.of(run, clients.settings, given.resumptions),
        nodes=len(site.nodes),
        has_plan=run.plan_digest is not None,
        refusal=_take_nodes(clients, run, site),
    )


def _take_nodes(clients: Clients, run: Run, site: SiteSpec) -> str | None:
    """Locks the run's nodes, or returns the reason why it cannot have them."""
    if run.stage is Stage.DONE:
        return "The run has already ended"
    if (sha256 := run.options.sbe_sha256) and clients.packages.get(sha256) is None:
        return f"No package with the SHA-256 {sha256} is stored. Upload it with 'rackready sbe upload'"
    clients.locks.begin_lease(run, site)
    machines = [node.arc for node in site.nodes if run.mode is Mode.APPLY]
    if run.plan_digest:  # To go on with its plan could undo what another run has done since.
        has_all = all(clients.locks.holds(run.run_id, machine) for machine in machines)
        return None if has_all else "Another run has had its nodes while this one was stopped. Start a new run"
    try:
        clients.locks.acquire(run.run_id, machines)
    except Held as held:
        clients.records.advance(run.run_id, Stage.PLAN, held_by=held.run_id)
        return str(held)
    return objection_to_saved_plan(clients, run, datetime.now(UTC))


def write_plan(clients: Clients, given: RunRef) -> Planned:
    """A plan that has been written stands, since someone may have read it or approved it."""
    records, definition = clients.records, clients.records.definition(given.run_id)
    run = records.require_run(given.run_id)
    if run.plan_digest is None:
        nodes = with_subscription(clients, run.run_id, planned_with_site(clients, run.run_id))
        note_if_nobody_asked(clients, run.run_id, nodes)
        run = warned_of_schedules(clients, definition.run, nodes)
        notes = dict.fromkeys((*run.notes, *records.require_run(run.run_id).notes))
        run = run.model_copy(update={"notes": tuple(notes)})
        plan = build_plan(run, definition.site, nodes, datetime.now(UTC), file_problems(definition.site))
        publish(clients, run, plan, "plan")
        run = records.advance(run.run_id, Stage.PLAN, plan_digest=plan.plan_digest)

    stages = records.stages(run.run_id)
    planned = {index: stages[node.name].get(Stage.PLAN) for index, node in enumerate(definition.site.nodes)}
    assessments = {index: found for index, result in planned.items() if result and (found := result.state.assessment)}
    expected = (run.options.expected_digest, run.saved_plan.plan_digest if run.saved_plan else None)
    return Planned(
        waves=plan_waves(assessments, run.options.batch_size),
        stale=any(digest is not None and digest.lower() != run.plan_digest for digest in expected),
    )


def enter_stage(clients: Clients, given: StageChange) -> Nothing:
    if given.stage is Stage.APPLY:
        stop_schedules(clients, given.run_id)
        check_progress_again(clients, given.run_id)
    run = clients.records.advance(given.run_id, given.stage)
    clients.locks.note_stage(given.run_id, given.stage)
    if given.stage is Stage.APPLY:
        clients.fleet.note(run.site, run.run_id)
    return Nothing()


def find_stale(clients: Clients, given: RunRef) -> StaleNodes:
    records, settings = clients.records, clients.settings
    stages, definition = records.stages(given.run_id), records.definition(given.run_id)
    states = [_state_for_verdict(definition.run, stages[node.name]) for node in definition.site.nodes]
    if awaits_next_call(clients, given.run_id, states[0]):
        states[0] = states[0].model_copy(update={"needs_read": True})
    oldest = datetime.now(UTC) - timedelta(seconds=settings.facts_keep_seconds)
    oldest_after_a_call = oldest + timedelta(seconds=settings.usual_call_seconds)
    return StaleNodes(
        nodes=tuple(index for index, state in enumerate(states) if state.is_stale(oldest)),
        ageing=tuple(index for index, state in enumerate(states) if state.is_stale(oldest_after_a_call)),
        cancelled=records.is_cancelled(given.run_id),
    )


def _state_for_verdict(run: Run, stages: Mapping[Stage, StageResult]) -> NodeState:
    """However new a saved plan's facts are, no lock has kept them true. So they cannot show a node ready."""
    state, planned = last_state(stages), stages.get(Stage.PLAN)
    is_saved = run.saved_plan and not run.saved_plan.wipes and planned and planned.state.assessment == state.assessment
    return state.model_copy(update={"needs_read": True}) if is_saved else state


def write_report(clients: Clients, given: Ending) -> Nothing:
    if not (given.outcome or given.error):
        read_subscription_if_old(clients, given.run_id)
    end_run(clients, given.run_id, given.outcome, given.error, given.verified)
    return Nothing()
