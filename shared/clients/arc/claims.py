"""Which call is using each Run Command on a machine that has a delete lock, where calls must share them.

This is kept in the record store because Azure cannot keep it: every write to a Run Command runs a script, and no
write is conditional.
"""

from collections.abc import Callable
from functools import partial

from pydantic import Field

from shared.clients.records.keys import machine_key
from shared.clients.store import Store
from shared.clients.store.documents import Documents
from shared.model import Model
from shared.spec.model import ArcMachine

# Forgetting a discarded call is harmless: its Run Command just stays reserved until the call's deadline.
_REMEMBERED = 50
_key = partial(machine_key, "run-commands")


class Claims(Model):
    calls: dict[str, str] = Field(default_factory=dict)
    """The nonce of the latest call, by the name of the Run Command that it uses."""
    discarded: tuple[str, ...] = ()

    def without(self, nonce: str) -> "Claims":
        calls = {name: call for name, call in self.calls.items() if call != nonce}
        return Claims(calls=calls, discarded=tuple(call for call in self.discarded if call != nonce))

    def claiming(self, name: str | None, nonce: str) -> "Claims":
        rest = self.without(nonce)
        return rest.model_copy(update={"calls": rest.calls | {name: nonce}}) if name else rest

    def discarding(self, nonce: str) -> "Claims":
        return self.model_copy(update={"discarded": (*self.without(nonce).discarded, nonce)[-_REMEMBERED:]})

    def name_of(self, nonce: str) -> str | None:
        return next((name for name, call in self.calls.items() if call == nonce), None)


def read_claims(store: Store, machine: ArcMachine) -> Claims:
    """A damaged record counts as empty, which is safe: a call that Azure shows keeps its name until its deadline."""
    return Documents(store).sound(_key(machine), Claims) or Claims()


def update_claims(store: Store, machine: ArcMachine, change: Callable[[Claims], Claims]) -> Claims:
    return Documents(store).mend_and_update(_key(machine), change, default=Claims())
