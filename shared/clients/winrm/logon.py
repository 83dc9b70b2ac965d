"""Running a command in such a way that each version of a password fails at most one logon.

A logon that may fail is claimed before it is made, so that neither a second caller nor a crash makes it fail twice.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from shared.clients.winrm.denials import LOCKOUT_WINDOW, Denial, Denials, Logon, LogonHistory
from shared.clients.winrm.shell import Denied, Dropped, Endpoint, LogonRefused, LogonUnanswered, WinRmFailure
from shared.spec.model import ArcMachine

_ONE_LOGON = timedelta(minutes=1)


class CarefulLogon:
    """Logs on for a single command, and records whether the logon worked."""

    def __init__(self, denials: Denials, machine: ArcMachine, logon: Logon, endpoint: Endpoint) -> None:
        self._denials, self._machine, self._logon, self._endpoint = denials, machine, logon, endpoint
        self._way_on = f"store a new version of {logon.secret}, which may hold the same password"
        self._is_claimed = False

    def run(self, script: str, request: str, attachment: Iterable[bytes] | None) -> tuple[str, str]:
        history = self._denials.history(self._machine)
        seen = [denial for denial in history.denials if denial.logon.username == self._logon.username]
        is_new = history.trial_of(self._logon).worked_at is None
        # Asking the computer's name needs no logon, and fails before the claim if WinRM is not at this address.
        computer = self._endpoint.computer_name() if seen or is_new else None
        earlier = [denial for denial in seen if denial.computer in (computer, None)]
        if any(denial.logon == self._logon for denial in earlier):
            raise Denied(
                f"{self._endpoint.label} denied access to {self._logon.username} before, and is not asked again in "
                f"case the account locks: once the cause is fixed, {self._way_on}"
            )
        self._claim(seen)
        try:
            result = self._endpoint.run(script, request, attachment, lambda: self._release(worked=True))
        except LogonRefused as refusal:
            self._note_denial(computer)
            raise Denied(f"{refusal}. Then {self._way_on}") from None
        except WinRmFailure as failure:
            if not (is_new and isinstance(failure, LogonUnanswered)):  # An unanswered logon may have failed.
                self._release(worked=False)
            raise
        if earlier:  # A good logon resets Windows' count, and this run may be about to set one of those passwords.
            self._denials.forget(self._machine, lambda denial: denial in earlier)
        return result

    def _claim(self, seen: list[Denial]) -> None:
        """Reserves the logon, unless it has just worked. A denial that is not among those `seen` has come meanwhile."""
        logon, now = self._logon, datetime.now(UTC)
        worked_at = self._denials.history(self._machine).trial_of(logon).worked_at
        if worked_at and now - worked_at < _ONE_LOGON:
            return

        def claimed(old: LogonHistory) -> LogonHistory:
            trial = old.trial_of(logon)
            free_at = max(now, trial.claimed_until or now)
            if free_at > now or any(denial.logon == logon and denial not in seen for denial in old.denials):
                raise Dropped(
                    f"{self._endpoint.label} has not answered another logon of {logon.username}, so the next waits in "
                    f"case the account locks: try again after {free_at:%H:%M} UTC, or {self._way_on}"
                )
            return old.noting(logon, claimed_until=now + (_ONE_LOGON if trial.worked_at else LOCKOUT_WINDOW))

        self._denials.update(self._machine, claimed)
        self._is_claimed = True

    def _release(self, *, worked: bool) -> None:
        if self._is_claimed:
            proof = {"worked_at": datetime.now(UTC)} if worked else {}
            self._denials.update(self._machine, lambda old: old.noting(self._logon, claimed_until=None, **proof))
            self._is_claimed = False

    def _note_denial(self, computer: str | None) -> None:
        """Records the denial at once, and again with the computer's name if that was not yet known."""
        self._denials.update(self._machine, lambda old: old.denied(self._logon, computer))
        if computer is None:
            with suppress(WinRmFailure):
                named = self._endpoint.computer_name()
                self._denials.update(self._machine, lambda old: old.denied(self._logon, named))
