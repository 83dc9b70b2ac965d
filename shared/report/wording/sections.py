"""Decides which tables a report has and what goes into each. The most urgent table comes first."""

from collections.abc import Iterator

from shared.facts.cables import CableState
from shared.grouping import grouped
from shared.items import Action, Item
from shared.options import Mode
from shared.plan.secret_uses import asks_for_secret
from shared.report.judging.consequences import consequences
from shared.report.judging.disruption import refused_drains
from shared.report.judging.endings import Tense, tense, was_applied
from shared.report.judging.findings import fixed_findings, is_obstacle
from shared.report.judging.questions import wording
from shared.report.judging.root_causes import Causes, held_by_others
from shared.report.judging.verdict import Tone
from shared.report.model import NOT_READ, NOT_VERIFIED, ChangeResult, NodeReport, Report
from shared.report.wording.cells import (
    DONE,
    NOT_NEEDED,
    NOT_TRIED,
    after,
    destruction,
    effect,
    label,
    now,
    restart_due,
    sets,
    wanted,
    with_codes,
)
from shared.report.wording.finding_rows import finding_rows
from shared.report.wording.tables import Row, Section, in_step_order, last_items, merged
from shared.steps import san_verify
from shared.steps.readiness.node_check import READINESS

_URGENCY = {result: place for place, result in enumerate(ChangeResult)}
_DEPLOYMENT_LUNS = (san_verify.INFRASTRUCTURE_LUN, san_verify.HISTORY_LUN)
_WHAT_IS_GONE = "What is marked done was erased. Unless it was not tried, any other may be erased in part or in full."
_WIPES = {
    Tense.APPLIED: ("Approved for destruction", Tone.PLAIN, _WHAT_IS_GONE),
    Tense.PROPOSED: ("WILL BE DESTROYED", Tone.BAD, "Applying this plan erases each of these. That cannot be undone."),
    Tense.DROPPED: ("Not destroyed", Tone.PLAIN, "The plan would have erased these. The run left them as they were."),
    Tense.FOUND: ("An apply would destroy", Tone.WARNING, "This run left them as they were."),
}
_TROUBLES = (
    *("LEFT PAUSED", "Error", "Drifted", "Restart not confirmed"),
    *("Not checked", "Never touched", "Restart due", "Waits for others"),
)
_FINDING_HEADERS = ("Node", "Check", "Now", "Wanted", "What to do")


def sections(report: Report) -> list[Section]:
    """Returns the tables that have rows."""
    causes = Causes(report)
    urgent = _consequences(report), _wipes(report), _attention(report, causes), _blocked(report, causes)
    judged = _findings(report, causes), _accepted(report), _doubts(report), _warnings(report, causes)
    changes = _results(report) if was_applied(report) else _to_make(report)
    rest = _differences(report), changes, _luns(report), _information(report), _not_checked(report)
    return [section for section in (*urgent, _secrets(report), *judged, *rest) if section.rows]


def matches(report: Report) -> Section:
    sound = ((node, item) for node, item in last_items(report) if item.action is Action.OK and item.step != READINESS)
    rows = ((node, (label(item), now(item))) for node, item in sound)
    return Section("matches", "Matches the file", Tone.GOOD, ("Node", "Step", "Value"), merged(report, rows))


def _consequences(report: Report) -> Section:
    rows = tuple((each.effect.value, each.text) for each in consequences(report))
    title = "What approving does" if report.mode is Mode.APPLY else "What an apply would do"
    return Section("consequences", title, Tone.PLAIN, ("What", "Detail"), rows)


def _wipes(report: Report) -> Section:
    """These rows are never merged, so that every pool and disk of every node is named."""
    wipes = [(node, item) for node in report.nodes for item in node.planned if item.destructive and item.is_planned]
    title, tone, lead = _WIPES[when := tense(report)]
    if when is Tense.APPLIED:
        headers, rows = ("Was", "Result"), [(node.name, it.id, now(it), after(node, it)[1]) for node, it in wipes]
    elif when is Tense.PROPOSED:
        headers, rows = ("Now", "Effect"), [(node.name, it.id, now(it), destruction(it)) for node, it in wipes]
    else:
        headers, rows = ("Now", "Result"), [(node.name, it.id, now(it), NOT_TRIED) for node, it in wipes]
    return Section("wipes", title, tone, ("Node", "Pool or disk", *headers), tuple(rows), lead)


def _attention(report: Report, causes: Causes) -> Section:
    nodes = () if report.was_refused else report.nodes
    held = {node.name for node in held_by_others(report)}
    troubles = ((node, row) for node in nodes for row in _troubles(node, node.name in held, causes.seen_by_peers(node)))
    rows = merged(report, sorted(troubles, key=lambda pair: _TROUBLES.index(pair[1][0])))
    return Section("attention", "Needs attention", Tone.BAD, ("Node", "State", "Detail"), rows)


def _troubles(node: NodeReport, is_held_by_others: bool, as_peer: Item | None) -> Iterator[Row]:
    if node.left_paused:
        yield "LEFT PAUSED", f"It is still drained. Once it is healthy, run Resume-ClusterNode -Name {node.name}."
    if node.drifted:
        yield "Drifted", node.error or "It came to need a change that nobody approved. Plan again."
    elif node.error and node.error not in (NOT_READ, NOT_VERIFIED):
        yield "Error", node.error + _also_in_the_cluster(node.error, as_peer)
    elif node.error and not node.never_touched:
        yield "Not checked", f"{node.error}."
    if node.never_touched:
        yield "Never touched", "The run ended before its turn."
    if node.restart_unconfirmed:
        yield "Restart not confirmed", "It may have restarted since it was last read. Run verify once it answers."
    if node.restart_required:
        yield "Restart due", " ".join(map(restart_due, node.restart_required))
    if is_held_by_others:
        yield "Waits for others", "It matches the file, and differs only from nodes whose changes are still to be made."


def _also_in_the_cluster(error: str, as_peer: Item | None) -> str:
    if as_peer is None:
        return ""
    stop = "" if error.endswith(".") else "."
    return f"{stop} Its cluster lists it as {as_peer.current} ({as_peer.code}). {as_peer.reason}"


def _blocked(report: Report, causes: Causes) -> Section:
    fixed_by_plan = fixed_findings(report.nodes)
    found = [(node, item) for node, item in last_items(report) if is_obstacle(item)]

    def row(node: NodeReport, item: Item) -> Row:
        will_be_fixed = (node.name, item.key) in fixed_by_plan
        fix = "Apply the planned changes, which should fix it." if will_be_fixed else item.reason
        return with_codes(label(item), None, causes.codes(node, item)), now(item), wanted(item), fix

    rows = merged(report, ((node, row(node, item)) for node, item in sorted(found, key=lambda it: causes.place(*it))))
    return Section("blocked", "Blocked", Tone.BAD, ("Node", "Step", "Now", "Wanted", "What to do"), rows)


def _findings(report: Report, causes: Causes) -> Section:
    rows, lead = finding_rows(report, causes, causes.critical), wording(report.stands).findings_lead
    return Section("findings", "Readiness findings", Tone.WARNING, _FINDING_HEADERS, rows, lead)


def _accepted(report: Report) -> Section:
    """One that covers nothing now is shown too, because the approval also covers what it may cover later."""

    def rows(node: NodeReport) -> Iterator[Row]:
        for each in node.accepted:
            found = "; ".join(f"{item.id}: {item.current}" for item in node.items if each.covers(item.code, item.id))
            yield f"{each.code}, only {each.only}" if each.only else each.code, each.reason, found or "not found"

    listed = merged(report, ((node, row) for node in report.nodes for row in rows(node)))
    lead = "The master file accepts these, so they make no node not ready."
    return Section("accepted", "Accepted findings", Tone.WARNING, ("Node", "Code", "Reason", "Now"), listed, lead)


def _doubts(report: Report) -> Section:
    rows = tuple((doubt.subject, doubt.detail) for doubt in report.doubts)
    lead = "The nodes match the file, but each of these stands in the way of a Yes."
    return Section("doubts", "Why the answer is not known", Tone.WARNING, ("What", "Detail"), rows, lead)


def _warnings(report: Report, causes: Causes) -> Section:
    rows, lead = finding_rows(report, causes, causes.warnings), wording(report.stands).warnings_lead
    return Section("warnings", "Warnings", Tone.PLAIN, _FINDING_HEADERS, rows, lead)


def _differences(report: Report) -> Section:
    found = [(node, each) for node in report.nodes if node.since for each in node.since.differences]
    rows = merged(report, ((node, (it.what, it.before, it.now)) for node, it in found if not it.under_changes))
    lead = "This includes what rackready leaves alone."
    if any(each.under_changes for _, each in found):
        lead += " The settings of steps that this run changed are under Changes."
    title, headers = "Changed since the last whole read", ("Node", "What", "Before", "Now")
    return Section("differences", title, Tone.WARNING, headers, rows, lead)


def _not_checked(report: Report) -> Section:
    rows = tuple((subject, detail) for subject, _, detail in (line.partition(": ") for line in report.not_checked))
    lead = wording(report.stands).not_checked_lead
    return Section("not-checked", "Not checked", Tone.PLAIN, ("What", "Detail"), rows, lead)


def _luns(report: Report) -> Section:
    luns = (pair for pair in last_items(report) if pair[1].step == san_verify.NAME and pair[1].id in _DEPLOYMENT_LUNS)
    rows = merged(report, ((node, (item.id, item.current)) for node, item in luns if item.action is Action.OK))
    lead = "" if report.stands.has_cluster else "The cluster deployment asks for these unique IDs."
    return Section("luns", "LUNs", Tone.PLAIN, ("Node", "Use", "Disk"), rows, lead)


def _information(report: Report) -> Section:
    notes = ((node, item) for node, item in last_items(report) if item.action is Action.INFO and item.step != READINESS)
    rows = merged(report, ((node, (label(item), now(item), item.reason)) for node, item in notes))
    rows += merged(report, ((node, row) for node in report.nodes for row in _unknown_cables(node)))
    return Section("information", "For information", Tone.PLAIN, ("Node", "Step", "Now", "Note"), rows)


def _unknown_cables(node: NodeReport) -> Iterator[Row]:
    """The file says where these go, so a reader would otherwise take it that they were checked."""
    unknown = (cable for cable in node.cabling if cable.wanted and cable.state is CableState.NOT_KNOWN)
    for why, ports in grouped((cable.note, cable.port) for cable in unknown).items():
        yield f"Cable of {', '.join(ports)}", "not known", why


def _secrets(report: Report) -> Section:
    """Secrets have a table of their own, because an approval card shows only the first few changes."""
    asked = () if was_applied(report) else last_items(report)
    rows = tuple((node.name, item.desired) for node, item in asked if item.is_planned and asks_for_secret(item))
    lead = "These wait for an approved apply, which holds for later runs. Until then a password is not checked yet."
    title = "Secrets that were not approved" if tense(report) is Tense.DROPPED else "Secrets to approve"
    return Section("secrets", title, Tone.WARNING, ("Node", "Use"), rows, lead)


def _to_make(report: Report) -> Section:
    work = [(node, item) for node, item in last_items(report) if item.is_planned and not asks_for_secret(item)]
    if tense(report) is Tense.DROPPED:
        rows = merged(report, ((node, (label(it), now(it), wanted(it), NOT_TRIED)) for node, it in work))
        headers = ("Node", "Step", "Now", "Wanted", "Result")
        return Section("changes", "Changes that were not made", Tone.PLAIN, headers, rows)
    refused = refused_drains(report)
    cells = ((node, (label(it), now(it), sets(it), effect(report, node, it, refused))) for node, it in work)
    waits = any(item.action is Action.SKIPPED for _, item in work)
    lead = 'What is marked "later" waits for the reason given, and is part of this plan.' if waits else ""
    headers = ("Node", "Step", "Now", "Wanted", "Effect")
    return Section("changes", "Changes to make", Tone.PLAIN, headers, merged(report, cells), lead)


def _results(report: Report) -> Section:
    tried = in_step_order(report, ((node, item) for node in report.nodes for item in node.ever_planned))
    tried.sort(key=lambda pair: _URGENCY[pair[0].result_of(pair[1]) or ChangeResult.UNKNOWN])
    rows = merged(report, ((node, (label(item), now(item), *after(node, item))) for node, item in tried))
    rows = tuple(sorted(rows, key=lambda row: row[-1] in (DONE, NOT_NEEDED)))
    return Section("changes", "Changes", Tone.PLAIN, ("Node", "Step", "Before", "After", "Result"), rows)
