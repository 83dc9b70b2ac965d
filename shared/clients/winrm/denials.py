"""The WinRM logons that a node has refused. No run repeats one, since three lock a cluster member's account."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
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


class _Trial(Model):
    logon: Logon
    worked_at: datetime | None = None
    claimed_until: datetime | None = None


class LogonHistory(Model):
    denials: tuple[Denial, ...] = ()
    trials: tuple[_Trial, ...] = ()

    def trial_of(self, logon: Logon) -> _Trial:
        return next((trial for trial in self.trials if trial.logon == logon), _Trial(logon=logon))

    def noting(self, logon: Logon, **changes: datetime | None) -> "LogonHistory":
        others = (trial for trial in self.trials if trial.logon != logon)
        trials = (*others, self.trial_of(logon).model_copy(update=changes))
        return self.model_copy(update={"trials": trials[-_REMEMBERED:]})

    def denied(self, logon: Logon, computer: str | None) -> "LogonHistory":
        """Adds a denial and ends the logon's claim. It replaces the same denial from an unknown computer."""
        others = (each for each in self.denials if each != Denial(logon=logon, computer=None))
        trials = self.noting(logon, claimed_until=None, worked_at=None).trials
        return LogonHistory(denials=(*others, Denial(logon=logon, computer=computer))[-_REMEMBERED:], trials=trials)


class Denials:
    def __init__(self, store: Store) -> None:
        self._documents = Documents(store)

    def history(self, machine: ArcMachine) -> LogonHistory:
        return self._documents.get(_key(machine), LogonHistory) or LogonHistory()

    def update(self, machine: ArcMachine, change: Callable[[LogonHistory], LogonHistory]) -> None:
        self._documents.update(_key(machine), LogonHistory, change, default=LogonHistory())

    def forget(self, machine: ArcMachine, is_over: Callable[[Denial], bool]) -> None:
        def rest(old: LogonHistory) -> LogonHistory:
            return old.model_copy(update={"denials": tuple(denial for denial in old.denials if not is_over(denial))})

        if any(map(is_over, self.history(machine).denials)):
            self.update(machine, rest)

    def learn_from(self, node: Node) -> None:
        """Forgets the denials of a password that the node has since confirmed, so that it may be tried again."""
        admin, accounts = node.spec.local_admin, node.fact_if_known(ACCOUNTS)
        if admin and accounts and accounts.account and accounts.account.password == "matches":
            confirmed = (admin.username.casefold(), admin.password)
            with suppress(Damaged):  # A damaged record stops WinRM logons, but need not stop a run over Arc.
                self.forget(node.spec.arc, lambda denial: (denial.logon.username, denial.logon.secret) == confirmed)
