"""Who may try the deployment user's password. Each version fails once at most, over all nodes and runs.

A node never repeats a sign-in that has failed on it. So the password may go to one node any number of times, but to
another only once the first has said that it worked. A node is known by its key, which it loses with its memory.
"""

import hashlib
import json
from contextlib import suppress
from datetime import datetime

from shared.clients.records.keys import machine_key, work_key
from shared.clients.store import Store
from shared.clients.store.documents import Documents
from shared.facts.secret_use import SignIn, SignInNote
from shared.guards.machine import identity_argument
from shared.model import Model
from shared.run.store_errors import Damaged
from shared.scripts.sealing import NodeKey
from shared.spec.model import NodeSpec


class Trial(Model):
    """One version of one account's password."""

    id: str
    round: int = 0
    """Each run that is allowed one more try begins a round, which is named by the time of that run."""


class Turn(Model):
    key: NodeKey
    nonce: str
    """The first call that brought the node the password and has not been answered."""
    since: datetime


class TrialState(Model):
    round: int = 0
    failure: SignIn | None = None
    turn: Turn | None = None

    def in_round(self, round: int) -> "TrialState":
        return TrialState(round=round) if round > self.round else self


class Offer(Model):
    """What became of the password in one call."""

    note: SignInNote = SignInNote()
    trial: Trial | None = None
    key: NodeKey | None = None
    """These two are set if the password was sent."""


class _KnownKey(Model):
    key: NodeKey
    identity: str


class SignIns:
    def __init__(self, store: Store) -> None:
        self._store, self._documents = store, Documents(store)

    def state(self, trial: Trial) -> TrialState:
        """Raises Damaged, since a record that cannot be read may be that of a failure."""
        return (self._documents.get(_key(trial), TrialState) or TrialState()).in_round(trial.round)

    def claim(self, trial: Trial, turn: Turn) -> TrialState:
        """The password may be sent if the state that is returned gives the turn to the same key."""

        def claimed(known: TrialState) -> TrialState:
            state = known.in_round(trial.round)
            return state if state.failure or state.turn else state.model_copy(update={"turn": turn})

        return self._documents.update(_key(trial), TrialState, claimed, default=TrialState())

    def settle(self, offer: Offer, nonce: str, outcome: SignIn | None) -> None:
        """A call that made no sign-in gives back only its own turn, since an earlier call may have made one."""
        if (trial := offer.trial) is None:
            return

        def settled(state: TrialState) -> TrialState:
            if state.round != trial.round or state.failure:
                return state
            if outcome and outcome.result != "worked":
                return TrialState(round=state.round, failure=outcome)
            is_over = state.turn and (state.turn.key == offer.key if outcome else state.turn.nonce == nonce)
            return TrialState(round=state.round) if is_over else state

        with suppress(LookupError, Damaged):
            self._documents.update(_key(trial), TrialState, settled)

    def note_offer(self, run_id: str, nonce: str, offer: Offer) -> None:
        """An earlier try at the same call may have sent the password, so a later one cannot say that none went."""
        if offer.trial or not self.offer(run_id, nonce).trial:
            self._documents.put(work_key(run_id, "sign-ins", nonce), offer)

    def offer(self, run_id: str, nonce: str) -> Offer:
        return self._documents.sound(work_key(run_id, "sign-ins", nonce), Offer) or Offer()

    def key_of(self, node: NodeSpec) -> NodeKey | None:
        """The key outlasts the run, so that the first call of the next can bring the password."""
        known = self._documents.sound(machine_key("node-keys", node.arc), _KnownKey)
        return known.key if known and known.identity == _identity(node) else None

    def keep_key(self, node: NodeSpec, key: NodeKey) -> None:
        self._documents.put(machine_key("node-keys", node.arc), _KnownKey(key=key, identity=_identity(node)))

    def forget_key(self, node: NodeSpec) -> None:
        self._store.delete(machine_key("node-keys", node.arc))


def trial_id(account: str, secret: str, version: str | None) -> str:
    """It holds nothing of the password: a version is a name that Key Vault makes up."""
    return hashlib.sha256(f"{account} {secret} {version}".lower().encode()).hexdigest()[:32]


def _key(trial: Trial) -> str:
    return f"records/sign-ins/{trial.id}"


def _identity(node: NodeSpec) -> str:
    """A key counts only for a file that describes the machine as the one did that it was found to match."""
    return json.dumps(identity_argument(node))
