"""The routes that manage drift schedules, and the standing approvals that let them correct drift."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from api.admission import MASTER_FILE_BYTES, REFUSALS, admit
from api.callers import is_same_person
from api.problems import Refusal
from api.routing import OPERATORS, READERS, Context, Route, SiteName, log
from api.runs import SiteQuery
from shared.contract import Role, ScheduleDetail, ScheduleList, ScheduleRequest, StandingApprovalRequest
from shared.run.record import StandingApproval
from shared.schedule.correction import Correction
from shared.schedule.schedules import MAX_SCHEDULES_PER_SITE, Schedule, ScheduleName, SiteSchedules, next_due

_APPROVAL = "schedules/{site}/{name}/approval"


@Route(
    "POST",
    "schedules",
    OPERATORS,
    errors=REFUSALS | {409: f"The site has {MAX_SCHEDULES_PER_SITE} schedules."},
    max_bytes=MASTER_FILE_BYTES,
)
def set_schedule(context: Context, body: ScheduleRequest) -> Schedule:
    """Create a drift schedule for the file's site, or replace the one of that name."""
    options = body.options.settled()
    declared = options.declarations()
    if idle := sorted(name for name in options.payload() if declared[name].apply_only):
        raise Refusal(
            422, f"These options are for an apply that a person approves, not for a schedule: {', '.join(idle)}."
        )
    if body.correct and not options.steps:
        raise Refusal(422, "A schedule that corrects must name its steps, so that its approver knows what it covers.")
    site = admit(body.master_file, options, context.clients)
    context.require_operator_of(site.name)
    schedule = Schedule(
        site=site.name,
        name=body.name,
        cron=body.cron,
        time_zone=body.time_zone,
        options=options,
        ignores_findings=not options.strict,
        created_by=context.caller.person,
        next_due=next_due(body.cron, body.time_zone, datetime.now(UTC)),
    )

    def add(before: SiteSchedules) -> SiteSchedules:
        after = before.with_schedule(schedule.that_corrects(site) if body.correct else schedule, site)
        if len(after.schedules) > MAX_SCHEDULES_PER_SITE:
            raise Refusal(409, f"Site {site.name} already has {MAX_SCHEDULES_PER_SITE} schedules. Remove one first.")
        return after

    return _change(context, site.name, add).schedules[body.name]


@Route("GET", "schedules", READERS)
def list_schedules(context: Context, query: SiteQuery) -> ScheduleList:
    """The drift schedules, by site and name, each with what it last found."""
    stored = context.clients.schedules.listing()
    sites = {site for site in (*stored.found, *stored.unreadable) if query.includes(site) and context.may_read(site)}
    schedules = (each for site in sites & stored.found.keys() for each in stored.found[site].schedules.values())
    return ScheduleList(
        schedules=tuple(sorted(schedules, key=lambda schedule: (schedule.site, schedule.name))),
        unreadable=tuple(record for site, record in stored.unreadable.items() if site in sites),
    )


@Route("GET", "schedules/{site}/{name}", READERS)
def get_schedule(context: Context, site: SiteName, name: ScheduleName) -> ScheduleDetail:
    """A drift schedule and what it holds its nodes to: all that its digest covers."""
    stored = context.clients.schedules.of(site)
    return ScheduleDetail(schedule=_schedule_in(stored, name), spec=stored.specs[name])


@Route("DELETE", "schedules/{site}/{name}", OPERATORS, status=204)
def remove_schedule(context: Context, site: SiteName, name: ScheduleName) -> None:
    """Remove a drift schedule. A check that it has started goes on."""
    _change(context, site, lambda before: before.without(_schedule_in(before, name).name))


@Route("POST", _APPROVAL, (Role.APPROVER,), errors={409: "The schedule has another digest, or only verifies."})
def approve_schedule(context: Context, site: SiteName, name: ScheduleName, body: StandingApprovalRequest) -> Schedule:
    """Let a schedule correct what it finds, until the approval expires or the schedule changes.

    Approving again renews the approval, and resumes the corrections that were given up because the drift kept
    coming back. Whoever added the schedule may not approve it unless a setting allows that.
    """
    person, now = context.caller.person, datetime.now(UTC)
    expires_at = now + timedelta(days=body.days)
    approval = StandingApproval(
        schedule=name, digest=body.digest, by=person, at=now, expires_at=expires_at, comment=body.comment
    )

    def approve(schedule: Schedule, correction: Correction) -> Correction:
        if is_same_person(person, schedule.created_by) and not context.clients.settings.allow_self_approval:
            raise Refusal(403, f"{person.name} added this schedule, so someone else must approve it.")
        if body.digest != correction.digest:
            raise Refusal(409, f"Schedule {name} now has the digest {correction.digest}. Read it again.")
        return correction.approved(approval)

    approved = _change_correction(context, site, name, approve)
    log.info("Schedule %s of site %r: approved by %r until %s", name, site, person.name, expires_at)
    return approved


@Route("DELETE", _APPROVAL, (Role.APPROVER, Role.OPERATOR), status=204, errors={409: "The schedule only verifies."})
def revoke_schedule_approval(context: Context, site: SiteName, name: ScheduleName) -> None:
    """Revoke a schedule's approval, so that it only verifies. A correction that has passed its gate goes on."""
    _change_correction(context, site, name, lambda _, correction: correction.revoked())
    log.info("Schedule %s of site %r: approval revoked by %r", name, site, context.caller.person.name)


def _change_correction(
    context: Context, site: str, name: str, change: Callable[[Schedule, Correction], Correction]
) -> Schedule:
    def changed(before: SiteSchedules) -> SiteSchedules:
        schedule = _schedule_in(before, name)
        if schedule.correction is None:
            raise Refusal(409, f"Schedule {name} only verifies, so it has no approval. Add it again with --correct.")
        return before.with_correction(name, change(schedule, schedule.correction))

    return _change(context, site, changed).schedules[name]


def _change(context: Context, site: str, change: Callable[[SiteSchedules], SiteSchedules]) -> SiteSchedules:
    changed = context.clients.schedules.update(site, change)
    context.clients.fleet.note(site)
    return changed


def _schedule_in(site: SiteSchedules, name: str) -> Schedule:
    if name not in site.schedules:
        raise Refusal(404, f"Site {site.site} has no schedule named {name}.")
    return site.schedules[name]
