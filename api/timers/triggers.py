"""When each timer fires. Their work is imported on first use, which keeps it out of a cold start."""

from datetime import UTC, datetime, timedelta

import azure.functions as func
from azure.durable_functions import SyncDurableFunctionsClient

from api.engine import ENDED
from api.routing import blueprint, log
from shared.clients import current

# Some releases of the Durable extension fail on a filter that has no start.
_BEFORE_ANY_RUN = datetime(2000, 1, 1, tzinfo=UTC)
_LONGEST_PURGE = timedelta(minutes=10)


@blueprint.timer_trigger(schedule="0 * * * * *", arg_name="timer", use_monitor=False)
@blueprint.durable_client_input(client_name="engine")
def run_due_schedules(timer: func.TimerRequest, engine: SyncDurableFunctionsClient) -> None:
    from api.timers.drift import tend_schedules

    tend_schedules(current(), engine, datetime.now(UTC))


# Half a minute after the other timers, which renew the leases and follow the schedules that the page shows.
@blueprint.timer_trigger(schedule="30 * * * * *", arg_name="timer", use_monitor=False)
def tend_fleet_page(timer: func.TimerRequest) -> None:
    """Keeps the stored fleet page current, since a schedule falls overdue without any run."""
    current().fleet.tend()


@blueprint.timer_trigger(schedule="0 17 * * * *", arg_name="timer", use_monitor=False)
@blueprint.durable_client_input(client_name="engine")
def purge_history(timer: func.TimerRequest, engine: SyncDurableFunctionsClient) -> None:
    """Purges the engine's history. Runs and reports are in the record store, and stay.

    One filter finds the orchestrations of both runs and nodes. A backlog is cleared over several hours.
    """
    purged = engine.purge_orchestrations_by(
        created_time_from=_BEFORE_ANY_RUN,
        created_time_to=datetime.now(UTC) - timedelta(days=current().settings.history_days),
        runtime_status=list(ENDED),
        timeout=_LONGEST_PURGE,
    )
    log.info("Purged the history of %d orchestrations", purged.deleted_instance_count)


@blueprint.timer_trigger(schedule="0 * * * * *", arg_name="timer", use_monitor=False)
@blueprint.durable_client_input(client_name="engine")
def upkeep(timer: func.TimerRequest, engine: SyncDurableFunctionsClient) -> None:
    from api.timers.upkeep import tend_runs

    tend_runs(current(), engine)
