"""What each node is doing: a live table on a terminal, and a line for each change anywhere else."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.console import Group
from rich.live import Live
from rich.text import Text

from cli.terminal.console import err, say, show, show_table, table
from shared.report.judging.verdict import limits
from shared.report.text import count, duration, moment, name_list, printable
from shared.report.wording.brief import ending
from shared.run.record import NodeProgress, Run, RunStatus, Stage

_HEADERS = ("Node", "Stage", "Pass", "Waiting for", "For")
_SPARE_LINES = 6


def show_status(status: RunStatus) -> None:
    cancelling = ", cancelling" if status.cancel_requested and status.stage is not Stage.DONE else ""
    show(f"{status.site}: {state_of(status)}{cancelling} ({purpose_of(status)}, run {status.run_id})", "bold")
    if status.nodes:
        show_table(_HEADERS, _node_rows(status))
    for note in status.notes:
        show(f"Note: {printable(note)}", "yellow")
    if status.options.ticket:
        show(f"Ticket: {printable(status.options.ticket)}")
    if status.plan_digest:
        show(f"Plan digest: {status.plan_digest}")
    if status.stalled:
        show(printable(f"{status.stalled}."), "yellow")
    elif status.stage is Stage.GATE:
        show(f"Next: read it with `rackready report {status.run_id} --plan`, then approve or reject it.")
    elif status.stage is Stage.DONE:
        show(f"Exit code {status.exit_code}. Next: rackready report {status.run_id}")
    else:
        show(f"Next: rackready wait {status.run_id}")


def paused_members(statuses: Iterable[RunStatus]) -> str:
    return ", ".join(node.name for status in statuses for node in status.nodes if node.paused)


def say_who_stays_paused(statuses: Iterable[RunStatus]) -> None:
    """Names the cluster members that stay paused, because their runs stop with this process."""
    if paused := paused_members(statuses):
        advice = "Apply again once the run's lock has lapsed, or run Resume-ClusterNode."
        say(f"Leaving {paused} paused in the cluster. {advice}", "red")


def purpose_of(run: Run) -> str:
    return ", ".join(filter(None, (run.mode, limits(run.options))))


def state_of(run: Run) -> str:
    if run.outcome:
        return ending(run, run.outcome)
    if run.stalled:
        return f"stalled at {run.stage}"
    if run.stage is Stage.GATE:
        return f"waiting for approval until {moment(run.expires_at)}" if run.expires_at else "waiting for approval"
    return {Stage.PLAN: "planning", Stage.APPLY: "applying", Stage.VERIFY: "verifying"}.get(run.stage, run.stage)


class ProgressDisplay:
    def __init__(self) -> None:
        self._live: Live | None = None
        self._said: dict[tuple[str, str], str] = {}

    def update(self, statuses: Sequence[RunStatus]) -> None:
        for status in statuses:
            if self._is_new(status, "why stalled", status.stalled or "") and status.stalled:
                say(printable(f"Run {status.run_id} has stalled. {status.stalled}."), "yellow")
        if not err.is_interactive:
            for status in statuses:
                self._log(status, _prefix(status, statuses))
            return
        if self._live is None:
            self._live = Live(console=err, transient=True, auto_refresh=False, redirect_stdout=False)
            self._live.start()
        self._live.update(_picture(statuses), refresh=True)

    def clear(self) -> None:
        """Makes room for other output, until the next update."""
        if self._live:
            self._live.stop()
            self._live = None

    def _log(self, status: RunStatus, prefix: str) -> None:
        news: dict[str, list[str]] = {}
        for node in status.nodes:
            if (text := _doing(node)) and self._is_new(status, node.name, text):
                news.setdefault(text, []).append(node.name)
        clock = f"{datetime.now(UTC):%H:%M:%S}"
        if status.stage not in (Stage.GATE, Stage.DONE) and self._is_new(status, "", state_of(status)):
            say(printable(f"{clock} {status.site}: {state_of(status)} (run {status.run_id})"))
        for text, names in news.items():
            say(printable(f"{clock} {prefix}{name_list(names)}: {text}"))

    def _is_new(self, status: RunStatus, node: str, text: str) -> bool:
        is_new = self._said.get((status.run_id, node)) != text
        self._said[status.run_id, node] = text
        return is_new


def _picture(statuses: Sequence[RunStatus]) -> Group:
    room = max(err.height - _SPARE_LINES, 2)
    now = datetime.now(UTC)
    open_runs = [status for status in statuses if status.stage is not Stage.DONE]
    lines = [f"{status.site}: {state_of(status)}, {duration(now - status.requested_at)}" for status in open_runs]
    if len(lines) > room // 2:
        lines = [f"{len(open_runs)} of {len(statuses)} sites still going"]
    busy = (status for status in open_runs if status.stage is not Stage.GATE)
    rows = [row for status in busy for row in _node_rows(status, _prefix(status, statuses))]
    room -= len(lines)
    if len(rows) > room:
        rows.sort(key=lambda row: row[3] == "-")
        rows[room:] = [(count(len(rows) - room, "more node"),)]
    return Group(*(Text(printable(line), "bold") for line in lines), *([table(_HEADERS, rows)] if rows else []))


def _node_rows(status: RunStatus, prefix: str = "") -> list[tuple[str, ...]]:
    now = datetime.now(UTC)
    return [
        (
            prefix + node.name,
            node.stage,
            str(node.pass_number or ""),
            f"error: {node.error}" if node.error else _awaited(node) or "-",
            duration(now - node.since) if node.waiting_for else "",
        )
        for node in status.nodes
    ]


def _prefix(status: RunStatus, among: Sequence[RunStatus]) -> str:
    return f"{status.site}/" if len(among) > 1 else ""


def _awaited(node: NodeProgress) -> str | None:
    if node.waiting_for and node.held_until:
        return f"{node.waiting_for}, until {moment(node.held_until)}"
    return node.waiting_for


def _doing(node: NodeProgress) -> str | None:
    stage = f"{node.stage}, pass {node.pass_number}" if node.pass_number else node.stage
    if node.error:
        return f"{stage}: error: {node.error}"
    return f"{stage}: waiting for {_awaited(node)}" if node.waiting_for else None
