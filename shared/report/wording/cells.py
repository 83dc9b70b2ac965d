"""The words that a table uses for one item, or for what became of it."""

import re
from collections.abc import Container, Iterable

from shared.facts.restarts import ProcessRestart, Restart, ServiceRestart
from shared.items import Action, Item
from shared.report.judging.consequences import is_ahead_of_window
from shared.report.model import ChangeResult, NodeReport, Report
from shared.report.text import count
from shared.steps import network

DONE = "done"
NOT_NEEDED = "no longer needed"
NOT_TRIED = "not tried"
RESULTS = {
    ChangeResult.FAILED: "FAILED",
    ChangeResult.UNKNOWN: "UNKNOWN",
    ChangeResult.NOT_IN_EFFECT: "MADE, NOT IN EFFECT",
    ChangeResult.NOT_TRIED: NOT_TRIED,
    ChangeResult.DONE: DONE,
    ChangeResult.NOT_NEEDED: NOT_NEEDED,
}
_SHA256 = re.compile(r"[0-9a-f]{64}")
_COUNTED = re.compile(r"\b([0-9]{1,9}) (partition|disk)\(s\)")


def label(item: Item) -> str:
    return f"{item.step}: {with_codes(item.id, item.code)}"


def with_codes(name: str, code: str | None, symptoms: Iterable[str] = ()) -> str:
    """The symptoms' codes are given too, since the file would have to accept each."""
    caused = ", ".join(symptoms)
    codes = "; ".join(filter(None, (code, caused and f"causes {caused}")))
    return f"{name} ({codes})" if codes else name


def now(item: Item) -> str:
    return _short(item, as_found(item)) or ("not known yet" if item.action is Action.SKIPPED else "")


def as_found(item: Item) -> str:
    """A plan's digest covers `current`, so its plurals are mended only here."""
    return _COUNTED.sub(lambda found: count(int(found[1]), found[2]), item.current)


def wanted(item: Item) -> str:
    return _short(item, item.desired)


def _short(item: Item, value: str) -> str:
    """A file's whole hash is in the JSON. A disk's ID may look like one, and is never cut."""
    return f"SHA-256 {value[:12]}..." if item.step == "Sbe" and _SHA256.fullmatch(value) else value


def sets(item: Item) -> str:
    """All that a change sets. The reason of one that waits says why, and so belongs to its effect."""
    return _with_note(wanted(item), "" if item.action is Action.SKIPPED else item.reason)


def effect(plan: Report, node: NodeReport, item: Item, refused_drains: Container[str]) -> str:
    restarts, drain_is_refused = item.restarts and not plan.options.no_restart, node.name in refused_drains
    if drain_is_refused and item.disruptive:
        return "not made while the drain is refused"
    is_early = is_ahead_of_window(node, item)
    marks = {
        "DESTROYS DATA": item.destructive,
        "at once": is_early,
        "drain": node.cluster_member and (restarts or item.disruptive) and not drain_is_refused,
        "restart in the window" if is_early else "restart": restarts and not drain_is_refused,
        "not in effect while the drain is refused": restarts and drain_is_refused,
        "restart left to you": item.restarts and not restarts,
        "disruptive": item.disruptive,
        "in the window": node.ahead_of_window is not None and not is_early,
    }
    return _or_later(", ".join(mark for mark, holds in marks.items() if holds), item)


def destruction(item: Item) -> str:
    return _or_later("DESTROY", item)


def _or_later(marks: str, item: Item) -> str:
    if item.action is not Action.SKIPPED:
        return marks
    return _with_note(f"{marks}, later" if marks else "later", item.reason)


def _with_note(value: str, note: str) -> str:
    return f"{value}{'' if value.endswith('.') else '.'} {note}" if value and note else value or note


def after(node: NodeReport, planned: Item) -> tuple[str, str]:
    """The value at the last read, and what became of the change."""
    last = next((item for item in node.items if item.key == planned.key), None)
    if (result := node.result_of(planned)) is None:
        return _after_by_reading(node, planned, last)
    if result in (ChangeResult.DONE, ChangeResult.NOT_NEEDED):
        value = now(last) if last else wanted(planned) if result is ChangeResult.DONE else "gone"
        also = planned.reason if result is ChangeResult.DONE and network.sets_address(planned) else ""
        return _with_note(value, also), RESULTS[result]
    value = now(last) if last and result is not ChangeResult.UNKNOWN else ""
    return value, f"{RESULTS[result]}, wanted: {wanted(last or planned)}"


def _after_by_reading(node: NodeReport, planned: Item, last: Item | None) -> tuple[str, str]:
    """Infers the result from the last read, because an earlier release's report does not say what was tried."""
    if last is None:
        # A pool that was removed has no item any more, but neither has anything in a step that could not be read.
        unsure = not node.items or any(item.step == planned.step and not item.is_settled for item in node.items)
        return ("", "NOT CONFIRMED") if unsure else (wanted(planned), DONE)
    if last.is_settled:
        return now(last), DONE
    # A node with an error may have been changed after its last read.
    return now(last), f"{'NOT CONFIRMED' if node.error and node.passes else 'NOT DONE'}, wanted: {wanted(last)}"


def restart_due(restart: Restart) -> str:
    match restart:
        case ServiceRestart(service=name):
            what = f"the service {name}"
        case ProcessRestart(process=process):
            what = f"the process {process.name} ({process.id})"
        case _:
            what = "the system"
    return f"A restart of {what} is due."
