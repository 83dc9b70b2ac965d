"""A correcting schedule holds the file that it was added with, and must not reverse what a person approves later."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from shared.clients import Clients
from shared.facts.node import Target
from shared.options import Mode
from shared.report.building.node_records import NodeRecords
from shared.run.record import Run, Stage
from shared.run.store_errors import Damaged
from shared.schedule.correction import Stop
from shared.schedule.last_apply import LastApply
from shared.schedule.schedules import SiteSchedules
from shared.scripts.protocol import Reply

_log = logging.getLogger("rackready.activities")


def warned_of_schedules(clients: Clients, run: Run, nodes: Sequence[NodeRecords]) -> Run:
    """The run, with a note of the corrections that its approval would stop. A plan without work is never approved."""
    if run.mode is Mode.VERIFY or run.mandate or not any(node.had_work for node in nodes):
        return run
    site, now = clients.records.definition(run.run_id).site, datetime.now(UTC)
    listing = clients.schedules.listing()
    at_odds = [
        f"{name} of {stored.site}"
        for stored in listing.found.values()
        for name in stored.at_odds_with(site, run.options, now)
    ]
    notes = []
    if at_odds:
        notes.append(
            f"Approving this plan stops the corrections of schedule {', '.join(at_odds)}, which holds a different "
            "spec and could reverse it, until the schedule is approved again"
        )
    if damaged := listing.damaged.get(run.site.lower()):
        notes.append(f"A schedule that is restored could reverse this plan. {damaged.problem}")
    for note in notes:
        clients.records.add_note(run.run_id, note)
    # First, since an email has room for only a few.
    return run.model_copy(update={"notes": (*notes, *run.notes)})


def overruling_run(clients: Clients, run_id: str, target: Target, reply: Reply) -> str | None:
    """An apply that used another record store could not stop the schedule, so the node speaks for it."""
    mandate = clients.records.definition(run_id).run.mandate
    if not (mandate and reply.last_apply):
        return None
    last = LastApply.model_validate_json(reply.last_apply)
    return last.run_id if last.overrules(mandate.approval, target.spec, target.options) else None


def stop_schedules(clients: Clients, run_id: str) -> None:
    """Before the stage is stored: a retry then finishes the job, and a late delivery leaves a newer approval alone.

    The schedules are read again, since one may have been added or approved while the plan waited.
    """
    run = clients.records.require_run(run_id)
    if run.stage not in (Stage.PLAN, Stage.GATE) or run.mandate:
        return
    site, stop = clients.records.definition(run.run_id).site, Stop(run_id=run.run_id, at=datetime.now(UTC))
    for stored in clients.schedules.sites():
        stopping = partial(SiteSchedules.stopped, site=site, options=run.options, stop=stop)
        is_at_odds = stored.at_odds_with(site, run.options, stop.at)
        _tell(clients, run.run_id, clients.schedules.update(stored.site, stopping) if is_at_odds else stored)


def _tell(clients: Clients, run_id: str, stored: SiteSchedules) -> None:
    """The run says what it has stopped, and a check or correction that is on its way says why it corrects nothing."""
    for name, schedule in stored.schedules.items():
        correction = schedule.correction
        if not (correction and correction.stopped_by and correction.stopped_by.run_id == run_id):
            continue
        _log.warning("Schedule %s of site %r: corrections stopped by run %s", name, stored.site, run_id)
        clients.records.add_note(
            run_id, f"Schedule {name} of {stored.site} now only verifies. Add it again from this file, and approve it"
        )
        if stored.turn and stored.turn.schedule == name:
            with suppress(LookupError, Damaged):  # Its gate stops it all the same.
                note = f"Schedule {name} corrects nothing. {correction.why_idle()}"
                clients.records.add_note(stored.turn.run.run_id, note)
