"""The `schedule` commands."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import yaml
from pydantic import BaseModel, ValidationError
from typer import Argument, Option, Typer

from cli.client import ApiError
from cli.connection import open_schedules
from cli.errors import BadInput
from cli.files.sites import repeats
from cli.groups import grouped
from cli.options import AsJson, Comment, MasterFiles, RunFlags, ScheduleStore
from cli.runs.launch import options_with_package
from cli.runs.site_runs import site_runs_for
from cli.terminal.console import show, show_json, show_table
from shared.contract import ScheduleRequest, StandingApprovalRequest
from shared.report.judging.verdict import limits
from shared.report.text import count, moment
from shared.schedule.correction import Correction
from shared.schedule.schedules import Schedule

app = Typer(no_args_is_help=True)

_OF_ONE_SITE = (403, 409, 413, 422)
"""The refusals after which another site's schedule can still be added."""

Site = Annotated[str, Argument(help="The site's cluster.name.")]
Name = Annotated[str, Argument(help="As `schedule list` shows it.")]


@app.command()
@grouped
def add(
    files: MasterFiles,
    name: Annotated[str, Option(help="Lower-case letters, digits and hyphens. Replaces the site's one of that name.")],
    cron: Annotated[str, Option(help="Five fields, such as '0 6 * * Mon'.")],
    flags: RunFlags,
    store: ScheduleStore,
    time_zone: Annotated[str, Option(help="An IANA name, such as Europe/Berlin.")] = "UTC",
    correct: Annotated[
        bool, Option("--correct", help="Once approved, correct what the --step steps find, unless it would disrupt.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Verify each site, as its file is now, whenever the cron expression says. Options for changes are refused."""
    site_runs = site_runs_for(files, flags)
    loaded = [site_run.file for site_run in site_runs]
    # Otherwise a copied file would replace the schedule of the site that it was copied from.
    if repeated := [repeat.among(loaded) for repeat in repeats([file.spec for file in loaded])]:
        raise BadInput("\n".join(repeated))
    if correct and not flags["steps"]:
        raise BadInput("--correct needs a --step for each step that it may correct, such as --step LocalAdmin.")
    terms = {"name": name, "cron": cron, "time_zone": time_zone, "correct": correct}
    requests = [_from_flags(ScheduleRequest, master_file=file.text, **terms) for file in loaded]
    added, refusals = [], []
    with open_schedules(store) as connection:
        for site_run, request in zip(site_runs, requests, strict=True):
            options = options_with_package(site_run, connection)
            try:
                added.append(schedule := connection.api.set_schedule(request.model_copy(update={"options": options})))
            except ApiError as error:
                if len(files) == 1 or error.status not in _OF_ONE_SITE:
                    raise
                refusals.append(f"{site_run.file.path}: {error}")
                continue
            if not as_json:
                show(f"Schedule {schedule.name} of {schedule.site} is next due at {_next(schedule)}.")
                _show_correction(schedule)
    if as_json:
        show_json(added[0] if len(files) == 1 else added)
    if refusals:
        raise BadInput("\n".join([f"{len(refusals)} of {len(site_runs)} sites got no schedule:", *refusals]))


@app.command("show")
@grouped
def show_schedule(site: Site, name: Name, store: ScheduleStore, as_json: AsJson = False) -> None:
    """Show a schedule and what it holds its nodes to. Read this before approving it."""

    with open_schedules(store) as connection:
        detail = connection.api.schedule(site, name)
    if as_json:
        show_json(detail)
        return
    terms: dict[str, Any] = {"schedule": {"name", "cron", "time_zone", "options", "created_by"}, "spec": True}
    show(yaml.safe_dump(detail.model_dump(mode="json", include=terms, exclude_defaults=True), sort_keys=False))
    _show_correction(detail.schedule)


@app.command()
@grouped
def approve(
    site: Site,
    name: Name,
    store: ScheduleStore,
    digest: Annotated[str, Option(help="The digest of the schedule that you read.")],
    days: Annotated[int, Option(help="Until the approval expires; 365 at most.")] = 90,
    comment: Comment = "",
) -> None:
    """Let a schedule correct drift with nobody at the gate. Approving again renews it."""
    if not re.fullmatch(r"[0-9a-fA-F]{64}", digest.strip()):
        raise BadInput("--digest: give all 64 hex digits of the schedule's digest.")
    approval = _from_flags(StandingApprovalRequest, digest=digest.strip(), days=days, comment=comment)
    with open_schedules(store) as connection:
        _show_correction(connection.api.approve_schedule(site, name, approval))


@app.command()
@grouped
def revoke(site: Site, name: Name, store: ScheduleStore) -> None:
    """Take a schedule's approval back. It goes on verifying."""
    with open_schedules(store) as connection:
        connection.api.revoke_schedule_approval(site, name)
    show(f"Schedule {name} of {site} only verifies, until it is approved again.")


@app.command("list")
@grouped
def list_schedules(
    store: ScheduleStore, site: Annotated[str | None, Option(help="Only this site's.")] = None, as_json: AsJson = False
) -> None:
    """Show the schedules, and what each last found."""
    with open_schedules(store) as connection:
        schedules = connection.api.schedules(site)
    if as_json:
        show_json(schedules)
    elif not schedules:
        show("There are no schedules.")
    else:
        show_table(("Site", "Name", "Cron", "Checks", "Next", "Last run", "State"), map(_row, schedules))


@app.command()
@grouped
def remove(site: Site, name: Name, store: ScheduleStore) -> None:
    """Remove a schedule. A check that it has started goes on."""
    with open_schedules(store) as connection:
        connection.api.remove_schedule(site, name)
    show(f"Removed schedule {name} of {site}.")


def _from_flags[T: BaseModel](model: type[T], **fields: object) -> T:
    try:
        return model(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise BadInput(f"--{flag}: {problem['msg'].removeprefix('Value error, ')}") from None


def _show_correction(schedule: Schedule) -> None:
    if (correction := schedule.correction) is None:
        return
    show(f"It {_leave(correction)}.")
    if correction.stopped_by:
        show("As it is, it could reverse that run. To keep the change, add the schedule again from the newer file.")
    for node, step, item in correction.given_up:
        show(f"It keeps coming back, and is no longer corrected: {step} {item} on {node}.")
    if correction.given_up or not correction.mandate(datetime.now(UTC)):
        named = f"{schedule.site} {schedule.name}"
        show(f"Next: an approver reads `rackready schedule show {named}`, and runs")
        show(f"  rackready schedule approve {named} --digest {correction.digest}")


def _leave(correction: Correction) -> str:
    if stop := correction.stopped_by:
        return f"corrects nothing since run {stop.run_id} was approved with a different spec at {moment(stop.at)}"
    if (approval := correction.approval) is None:
        return "corrects nothing until it is approved"
    if correction.mandate(datetime.now(UTC)) is None:
        return f"corrects nothing since its approval expired at {moment(approval.expires_at)}"
    return f"corrects until {moment(approval.expires_at)}, as approved by {approval.by.name}"


def _row(schedule: Schedule) -> tuple[str, ...]:
    check, covers = schedule.last_check, limits(schedule.options) or "everything"
    state = {None: "not checked yet", True: "drifted", False: "no drift"}[schedule.drifted]
    if correction := schedule.correction:
        state += f"; {_leave(correction)}"
        state += f"; last correction: {correction.recent[-1].run_id}" if correction.recent else ""
        state += f"; given up on {count(len(correction.given_up), 'item')}" if correction.given_up else ""
    if schedule.has_news:
        state += "; a notification is still to be sent"
    if check and check.problem:
        state += f"; last turn: {' '.join(check.problem.split())}"
    return schedule.site, schedule.name, schedule.cron, covers, _next(schedule), (check and check.run_id) or "", state


def _next(schedule: Schedule) -> str:
    return f"{schedule.next_due.astimezone(ZoneInfo(schedule.time_zone)):%Y-%m-%d %H:%M} {schedule.time_zone}"
