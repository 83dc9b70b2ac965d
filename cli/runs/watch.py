"""Following runs to their end, and telling the user about them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from cli.client import ApiClient, ApiError, tolerating
from cli.errors import CommandError, TimedOut
from cli.files.folders import clear_other_runs, save, site_folders
from cli.options import Output
from cli.runs.gate import Gate
from cli.runs.interrupts import Interruption
from cli.terminal.console import err, out, say, show_json, write
from cli.terminal.progress import ProgressDisplay, paused_members, state_of
from cli.terminal.reports import show_details, show_last_line, show_sites
from shared.report.judging.verdict import verdict
from shared.report.model import Report
from shared.run.record import RunStatus, Stage

_TICK_SECONDS = 0.2
_REMOTE_POLL_SECONDS = 5


class Watch:
    def __init__(self, api: ApiClient, runs: Sequence[RunStatus], output: Output, *, is_embedded: bool = False) -> None:
        self._api, self._is_embedded = api, is_embedded
        self._runs = {run.run_id: run for run in runs}
        self._output = output
        self._console = err if output.as_json else out
        self._progress = ProgressDisplay()
        self._plans: dict[str, Report] = {}
        """The plans that have been shown to the user."""
        self._folders: dict[str, Path] = {}
        if output.report_dir:
            folders = site_folders(output.report_dir, [run.site for run in runs])
            self._folders = dict(zip(self._runs, folders, strict=True))

    def follow(self, gate: Gate | None, interruption: Interruption) -> None:
        """Follows the runs until all have ended. With no way to answer the gate, it also stops there.

        Raises TimedOut at the client's deadline or, for a run in this process, once it then sleeps.
        """
        is_cancelled = False
        try:
            self._clear_folders()
            while going := [run for run in self._runs.values() if run.stage is not Stage.DONE]:
                if interruption.requested and not is_cancelled:
                    is_cancelled = True
                    self._cancel(going)
                for run in going:
                    if run.stage is Stage.GATE and run.run_id not in self._plans and not interruption.requested:
                        plan = self._show_plan(run)
                        if gate is None:
                            return
                        write(self._console, verdict(plan).headline, "bold")
                        gate(self._api, plan, interruption)
                if time.monotonic() >= self._api.deadline and (not self._is_embedded or all(map(_sleeps, going))):
                    raise TimedOut(f"Timed out: run {going[0].run_id} is {state_of(going[0])}.")
                self._pause(going, None if is_cancelled else interruption)
                self._runs |= {run.run_id: self._api.status(run.run_id) for run in going}
        finally:
            self._progress.clear()

    @property
    def runs(self) -> list[RunStatus]:
        return list(self._runs.values())

    def conclude(self) -> int:
        """Shows and saves what the runs came to, and returns the worst exit code."""
        ended = {run.run_id: self._api.report(run.run_id) for run in self.runs if run.stage is Stage.DONE}
        reports = [ended.get(run_id) or self._plans[run_id] for run_id in self._runs]
        if self._output.as_json:
            show_json(reports if len(reports) > 1 else reports[0])
        for run_id, report in ended.items():
            show_details(self._console, report, after_plan=run_id in self._plans)
        if self._output.report_dir:
            self._save(ended)
        if len(reports) > 1:
            show_sites(self._console, reports)
        else:
            show_last_line(self._console, reports[0])
        return max(run.exit_code or 0 for run in self._runs.values())

    def _clear_folders(self) -> None:
        for run_id, folder in self._folders.items():
            # With several sites, the root can hold what an earlier run of one site left.
            for place in {folder, self._output.report_dir or folder}:
                # The run has begun and must be followed. Saving reports this again.
                with suppress(CommandError):
                    clear_other_runs(place, run_id)

    def _save(self, reports: dict[str, Report]) -> None:
        for run_id, folder in self._folders.items():
            if run_id not in self._plans:
                # A run that stopped early has no plan.
                with suppress(ApiError):
                    save(self._api.report(run_id, "plan"), "plan", folder)
            if run_id in reports:
                save(reports[run_id], "report", folder, self._api)
        write(self._console, f"Saved in {self._output.report_dir}")

    def _show_plan(self, run: RunStatus) -> Report:
        plan = self._plans[run.run_id] = self._api.report(run.run_id, "plan")
        self._progress.clear()
        show_details(self._console, plan)
        if folder := self._folders.get(run.run_id):
            save(plan, "plan", folder)
        return plan

    def _cancel(self, going: list[RunStatus]) -> None:
        self._progress.clear()
        say("Cancelling at the next safe point. Press Ctrl-C again to leave without a report.", "yellow")
        # A deployed app resumes its members whether or not anyone watches.
        if self._is_embedded and (paused := paused_members(self.runs)):
            say(f"That would leave {paused} paused in the cluster.", "yellow")
        for run in going:
            # The run may have ended by itself meanwhile.
            with tolerating(HTTPStatus.CONFLICT):
                self._api.cancel(run.run_id)

    def _pause(self, going: list[RunStatus], interruption: Interruption | None) -> None:
        """Keeps the clocks on screen going until the next poll is due."""
        due = time.monotonic() + (_TICK_SECONDS * len(going) ** 0.5 if self._api.is_loopback else _REMOTE_POLL_SECONDS)
        due = due if self._is_embedded else min(due, self._api.deadline)
        while time.monotonic() < due and not (interruption and interruption.requested):
            self._progress.update(self.runs)
            time.sleep(_TICK_SECONDS)


def _sleeps(run: RunStatus) -> bool:
    """The run waits at the gate or for a window, so its process can end with no node half done."""
    waiting = [node for node in run.nodes if node.waiting_for]
    return run.stage is Stage.GATE or (bool(waiting) and all(node.held_until for node in waiting))
