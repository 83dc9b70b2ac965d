"""A report for a pipeline's test tab: a suite for each node and a case for each step."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from shared.items import Action, Item
from shared.report.judging.consequences import consequences
from shared.report.judging.findings import Fixed, fixed_findings, is_finding
from shared.report.judging.root_causes import Causes
from shared.report.judging.verdict import Tone, verdict
from shared.report.model import ChangeResult, NodeReport, Report
from shared.report.text import labelled, printable, printable_lines
from shared.report.wording.cells import RESULTS, as_found, restart_due
from shared.report.wording.grid import standings
from shared.report.wording.provenance import record
from shared.report.wording.timeline import busy_time
from shared.report.wording.view import alerts
from shared.run.record import Outcome


def junit(report: Report) -> str:
    """Something fails exactly when the exit code is not 0. So a plan's work is skipped, not failed."""
    root = Element("testsuites", name=printable(labelled(report.label, report.site)))
    root.append(_run_suite(report))
    fixed, causes = fixed_findings(report.nodes), Causes(report)
    for node, standing in zip(report.nodes, standings(report), strict=True):
        root.append(_node_suite(report, node, standing, fixed, causes))
    for group in (root, *root):
        for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            group.set(attribute, str(len(group.findall(f".//{tag}"))))
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _run_suite(report: Report) -> Element:
    judged = verdict(report)
    suite = Element("testsuite", name=printable(labelled(report.label, report.site)))
    lines = [
        labelled(report.label, judged.headline),
        judged.next_step,
        *(each.text for each in consequences(report)),
        *(f"{doubt.subject}: {doubt.detail}" for doubt in report.doubts),
        *alerts(report),
        *map(": ".join, record(report)),
    ]
    result = "failure" if report.exit_code else None if judged.tone is Tone.GOOD else "skipped"
    _case(suite, "Run", result, lines)
    return suite


def _node_suite(report: Report, node: NodeReport, standing: str, fixed: Fixed, causes: Causes) -> Element:
    work = "skipped" if report.outcome is Outcome.PLANNED and not report.options.fail_on_changes else "failure"
    name = f"{report.site}.{node.name}"
    suite = Element("testsuite", name=printable(name), time=f"{busy_time(node).total_seconds():.1f}")
    if node.error or node.drifted or node.never_touched or node.left_paused:
        _case(suite, "Node", "error", [": ".join(filter(None, (standing, node.error)))])
    for step in dict.fromkeys(item.step for item in node.items):
        own = (item for item in node.items if item.step == step)
        items = sorted(own, key=lambda item: (_urgency(node, item), bool(item.caused_by), causes.place(node, item)))
        is_blocked = any(item.action is Action.BLOCKED and (node.name, item.key) not in fixed for item in items)
        _case(suite, step, "failure" if is_blocked else _result(items[0], work), [_line(node, item) for item in items])
    for ran in node.hooks:
        lines = [ran.error or RESULTS[ran.result], *printable_lines(ran.output)]
        _case(suite, ran.hook.label, None if ran.result is ChangeResult.DONE else "failure", lines)
    if node.restart_required:
        _case(suite, "Restart", work, list(map(restart_due, node.restart_required)))
    return suite


def _urgency(node: NodeReport, item: Item) -> tuple[bool, ...]:
    has_failed = node.result_of(item) is ChangeResult.FAILED
    is_pass = _result(item, work="failure") is None
    return not has_failed, item.action is not Action.BLOCKED, item.is_settled, is_pass, item.action is Action.OK


def _result(item: Item, work: str) -> str | None:
    """A finding does not fail if it is accepted, or under --no-strict, but it is no pass."""
    if item.is_settled:
        return "skipped" if is_finding(item) or item.accepted_because else None
    return work


def _case(suite: Element, name: str, result: str | None, lines: list[str]) -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))
    detail = SubElement(case, result, message=printable(lines[0])) if result else SubElement(case, "system-out")
    detail.text = "\n".join(map(printable, lines))


def _line(node: NodeReport, item: Item) -> str:
    state = RESULTS[result] if item.is_planned and (result := node.result_of(item)) else item.action
    wanted = f", wanted {item.desired}" if item.desired and item.action is not Action.OK else ""
    wipe = " (DESTROYS DATA)" if item.destructive and item.is_planned else ""
    reason = f"Accepted: {item.accepted_because}" if item.accepted_because else item.reason
    return f"{state} {item.id}{wipe}: {as_found(item) or 'nothing'}{wanted}. {reason}"
