"""The WinRM logons that a node has refused. No run repeats one, since three lock a cluster member's account.

A logon that may fail is claimed before it is made, so that neither a second caller nor a crash makes it fail twice.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from shared.clients.records.keys import machine_key
from shared.clients.store import Store
from shared.clients.store.documents import Documents
from shared.facts.node import Node
from shared.model import Model
from shared.run.store_errors import Damaged
from shared.spec.model import ArcMachine, SecretReference
from shared.steps.local_admin import ACCOUNTS

LOCKOUT_WINDOW = timedelta(minutes=30)
_ONE_LOGON = timedelta(minutes=1)
_REMEMBERED = 20
_key = partial(machine_key, "denials")


class Logon(Model):
    username: str
    secret: SecretReference
    version: str | None


class Denial(Model):
    logon: Logon
    computer: str | None
    """The name of the computer that refused, which may not be the node. None means unknown, and matches any name."""


class LogonOpen(Exception):
    """Another try at this logon is under way, or ended without anyone learning the result."""

    def __init__(self, until: datetime) -> None:
        self.until = until


class _Trial(Model):
    logon: Logon
    worked_at: datetime | None = None
    claimed_until: datetime | None = None


class _LogonHistory(Model):
    denials: tuple[Denial, ...] = ()
    trials: tuple[_Trial, ...] = ()

    def trial_of(self, logon: Logon) -> _Trial:
        return next((trial for trial in self.trials if trial.logon == logon), _Trial(logon=logon))

    def noting(self, logon: Logon, **changes: datetime | None) -> "_LogonHistory":
        others = (trial for trial in self.trials if trial.logon != logon)
        trials = (*others, self.trial_of(logon).model_copy(update=changes))
        return self.model_copy(update={"trials": trials[-_REMEMBERED:]})


class Denials:
    def __init__(self, store: Store) -> None:
        self._documents = Documents(store)

    def of(self, machine: ArcMachine, username: str) -> list[Denial]:
        return [denial for denial in self._history(machine).denials if denial.logon.username == username]

    def has_worked(self, machine: ArcMachine, logon: Logon) -> bool:
        return self._history(machine).trial_of(logon).worked_at is not None

    def claim(self, machine: ArcMachine, logon: Logon, seen: Sequence[Denial]) -> bool:
        """Reserves the logon, or returns False if it has just worked. `seen` are the denials that the caller knows."""
        now = datetime.now(UTC)
        worked_at = self._history(machine).trial_of(logon).worked_at
        if worked_at and now - worked_at < _ONE_LOGON:
            return False

        def claimed(old: _LogonHistory) -> _LogonHistory:
            trial = old.trial_of(logon)
            if trial.claimed_until and trial.claimed_until > now:
                raise LogonOpen(trial.claimed_until)
            if any(denial.logon == logon and denial not in seen for denial in old.denials):
                raise LogonOpen(now)
            return old.noting(logon, claimed_until=now + (_ONE_LOGON if trial.worked_at else LOCKOUT_WINDOW))

        self._update(machine, claimed)
        return True

    def release(self, machine: ArcMachine, logon: Logon, *, worked: bool) -> None:
        proof = {"worked_at": datetime.now(UTC)} if worked else {}
        self._update(machine, lambda old: old.noting(logon, claimed_until=None, **proof))

    def add(self, machine: ArcMachine, denial: Denial) -> None:
        """Records a denial and ends the logon's claim. It replaces the same denial from an unknown computer."""

        def denied(old: _LogonHistory) -> _LogonHistory:
            others = (each for each in old.denials if each != Denial(logon=denial.logon, computer=None))
            trials = old.noting(denial.logon, claimed_until=None, worked_at=None).trials
            return _LogonHistory(denials=(*others, denial)[-_REMEMBERED:], trials=trials)

        self._update(machine, denied)

    def forget(self, machine: ArcMachine, is_over: Callable[[Denial], bool]) -> None:
        def rest(old: _LogonHistory) -> _LogonHistory:
            return old.model_copy(update={"denials": tuple(denial for denial in old.denials if not is_over(denial))})

        if any(map(is_over, self._history(machine).denials)):
            self._update(machine, rest)

    def learn_from(self, node: Node) -> None:
        """Forgets the denials of a password that the node has since confirmed, so that it may be tried again."""
        admin, accounts = node.spec.local_admin, node.fact_if_known(ACCOUNTS)
        if admin and accounts and accounts.account and accounts.account.password == "matches":
            confirmed = (admin.username.casefold(), admin.password)
            with suppress(Damaged):  # A damaged record stops WinRM logons, but need not stop a run over Arc.
                self.forget(node.spec.arc, lambda denial: (denial.logon.username, denial.logon.secret) == confirmed)

    def _history(self, machine: ArcMachine) -> _LogonHistory:
        return self._documents.get(_key(machine), _LogonHistory) or _LogonHistory()

    def _update(self, machine: ArcMachine, change: Callable[[_LogonHistory], _LogonHistory]) -> None:
        self._documents.update(_key(machine), _LogonHistory, change, default=_LogonHistory())
