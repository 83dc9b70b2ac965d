"""What an audit asks for: who requested and approved the run, and what it sent to which machine."""

from collections.abc import Iterator

from shared.options.hooks import HOOK_OPTIONS
from shared.options.requested import ON_BY_DEFAULT
from shared.report.judging.verdict import Tone, outcome_text
from shared.report.model import Report
from shared.report.text import moment
from shared.report.wording.tables import Row, Section
from shared.run.call_records import CallRecord
from shared.run.record import Answer, Decision, Person

_ANSWERS = {Answer.APPROVE: "Approved", Answer.REJECT: "Rejected", Answer.EXPIRE: "Expired", Answer.CANCEL: "Cancelled"}


def provenance(report: Report) -> list[Section]:
    return [table for table in (_machines(report), _scripts(report)) if table.rows]


def _machines(report: Report) -> Section:
    known = (node for node in report.nodes if node.arc_id)
    rows = tuple((node.name, node.serial_number or "", str(node.os_build or ""), node.arc_id or "") for node in known)
    return Section("machines", "Machines", Tone.PLAIN, ("Node", "Serial number", "OS build", "Arc ID"), rows)


def _scripts(report: Report) -> Section:
    def row(call: CallRecord) -> Row:
        what = f"{call.activity} at {moment(call.issued_at)}"
        return what, call.run_command or "", call.request_id or "", call.script_sha256

    rows = tuple((node.name, *row(call)) for node in report.nodes for call in node.calls)
    headers = ("Node", "Call", "Run Command", "Azure request ID", "Script SHA-256")
    return Section("scripts", "Scripts sent", Tone.PLAIN, headers, rows)


def record(report: Report) -> Iterator[tuple[str, str]]:
    outcome = outcome_text(report.outcome, report.options, report.was_refused)
    yield "Run", f"{report.run_id} ({report.mode}, {outcome}, exit code {report.exit_code})"
    yield "Requested", f"by {_who(report.requested_by)} at {moment(report.requested_at)}"
    if report.options.ticket:
        yield "Ticket", report.options.ticket
    if approval := report.standing_approval:
        given = f"by {_who(approval.by)} at {moment(approval.at)}, until {moment(approval.expires_at)}"
        yield "Standing approval", f"of schedule {approval.schedule} {given}, digest {approval.digest}"
    if report.decision:
        yield _ANSWERS[report.decision.answer], _decided(report.decision)
    is_said = report.decision is not None and report.decision.answer is Answer.CANCEL
    if (asked := report.cancellation) and asked.by and asked.at and not is_said:
        yield _ANSWERS[Answer.CANCEL], f"by {_who(asked.by)} at {moment(asked.at)}"
    if earlier := [node.since for node in report.nodes if node.since]:
        runs = {each.run_id: f"run {each.run_id} at {moment(each.at)}" for each in earlier}
        same = "" if any(each.differences for each in earlier) else "; nothing differs"
        yield "Compared with", ", ".join(runs.values()) + same
    if report.plan_digest:
        yield "Plan digest", report.plan_digest
    if report.package:
        yield "Package", f"{report.package.name}, SHA-256 {report.package.sha256}"
    for hook, sha256 in report.hooks.items():
        yield f"{hook.capitalize()} hook", f"SHA-256 {sha256}, run with full rights"
    elsewhere = {"sbe_sha256", "ticket", *HOOK_OPTIONS, *ON_BY_DEFAULT}
    turned_off = {f"no_{name}": True for name in ON_BY_DEFAULT if not getattr(report.options, name)}
    if options := report.options.model_dump(mode="json", exclude_defaults=True, exclude=elsewhere) | turned_off:
        yield "Options", "; ".join(_option(name, value) for name, value in options.items())
    by = f" by rackready {report.rackready_version}" if report.rackready_version else ""
    yield "Written", moment(report.written_at) + by


def _decided(decision: Decision) -> str:
    parts = (
        decision.by and f"by {_who(decision.by)}",
        f"at {moment(decision.at)}",
        decision.relayed_by and f"through {_who(decision.relayed_by)}",
        decision.comment and f'with the comment "{decision.comment}"',
    )
    return " ".join(part for part in parts if part)


def _who(person: Person) -> str:
    return f"{person.name} ({person.object_id})" if person.object_id not in (None, person.name) else person.name


def _option(name: str, value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key}={entry}" for key, entry in value.items()]
    return name if value is True else f"{name}: {', '.join(value) if isinstance(value, list) else value}"
