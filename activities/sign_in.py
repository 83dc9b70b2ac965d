"""Sending the deployment user's password to the node that asks the directory, and learning what came of it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from shared.activity import Call, Received
from shared.clients import Clients
from shared.clients.records.sign_ins import Offer, Trial, Turn, trial_id
from shared.clients.vault import SecretUnavailable, VaultOutage
from shared.facts.cluster import is_member
from shared.facts.directory import DIRECTORY, DeploymentUser
from shared.facts.node import Target, UnreadableFact
from shared.facts.secret_use import SignInNote, Wait
from shared.options import Mode
from shared.plan.keys import key_of
from shared.plan.secret_uses import directory_uses
from shared.report.building.node_records import NodeRecords
from shared.run.reading import Reading
from shared.run.record import Run, Stage
from shared.run.state import NodeState
from shared.run.store_errors import Damaged
from shared.scripts.protocol import SealedSignIn
from shared.scripts.sealing import LONGEST_BYTES
from shared.steps.order import steps_for
from shared.steps.readiness import DIRECTORY_STEP

_TURNS_AWAITED = 3


class TurnTaken(Exception):
    """Another site's node is trying the same password, and this call can wait for it."""


def sign_in_for(clients: Clients, target: Target, call: Call) -> SealedSignIn | None:
    """Nothing that keeps the password from the node stops the call. It is noted for the node's comparison."""
    user = DeploymentUser.of(target)
    if call.page or user is None or not directory_uses(target):
        return None
    run = clients.records.definition(call.run_id).run
    try:
        password, trial = _password(clients, run, user)
        offer = _offer(clients, target, call, trial)
    except (SecretUnavailable, VaultOutage, Damaged) as error:
        password, offer = "", Offer(note=SignInNote(vault_problem=str(error).rstrip(".")))
    clients.sign_ins.note_offer(call.run_id, call.nonce, offer)
    if not (offer.trial and offer.key):
        return None
    return SealedSignIn(id=offer.trial.id, round=offer.trial.round, sealed_password=offer.key.seal(password))


def _password(clients: Clients, run: Run, user: DeploymentUser) -> tuple[str, Trial]:
    """Admission does not refuse a file for this vault, which only the deployment needs. So it is checked here."""
    if not clients.settings.allows_vault(run.site, user.password.vault):
        settings = "RACKREADY_ALLOWED_VAULTS and RACKREADY_SITES"
        raise SecretUnavailable(f"The settings {settings} do not let this site use the vault {user.password.vault}")
    password, version = clients.vault.read_with_version(user.password)
    if not 0 < len(password.encode()) <= LONGEST_BYTES:
        raise SecretUnavailable(f"The secret {user.password} is empty or over {LONGEST_BYTES} bytes: store another")
    may_retry = run.options.retry_sign_in and run.mandate is None
    round = int(run.requested_at.timestamp() * 1000) if may_retry else 0
    return password, Trial(id=trial_id(str(user), str(user.password), version), round=round)


def _offer(clients: Clients, target: Target, call: Call, trial: Trial) -> Offer:
    if failure := clients.sign_ins.state(trial).failure:
        return Offer(note=SignInNote(earlier_failure=failure))
    if clients.secret_approvals.lacking(directory_uses(target)):
        return Offer(note=SignInNote(waits_for=Wait.APPROVAL))
    if (key := clients.sign_ins.key_of(target.spec)) is None:
        return Offer(note=SignInNote(waits_for=Wait.KEY))

    now, one_call = datetime.now(UTC), timedelta(seconds=clients.settings.usual_call_seconds)
    state = clients.sign_ins.claim(trial, Turn(key=key, nonce=call.nonce, since=now))
    if state.turn is None:
        return Offer(note=SignInNote(earlier_failure=state.failure))
    if state.turn.key == key:
        return Offer(trial=Trial(id=trial.id, round=state.round), key=key)
    # Only a run's last read waits, since no later call could bring the password.
    waits_until = min(state.turn.since + one_call, call.issued_at + _TURNS_AWAITED * one_call)
    if call.stage is Stage.VERIFY and now < waits_until:
        raise TurnTaken("another node is signing in with the deployment user's password")
    return Offer(note=SignInNote(waits_for=Wait.TURN))


def withdraw_sign_in(clients: Clients, target: Target, call: Call) -> None:
    """For a call that was never sent."""
    if directory_uses(target):
        clients.sign_ins.settle(clients.sign_ins.offer(call.run_id, call.nonce), call.nonce, outcome=None)


def with_sign_in(clients: Clients, target: Target, received: Received, reading: Reading) -> Reading:
    """Records how the call's sign-in ended, and gives the reading the reason if there was none."""
    if not directory_uses(target):
        return reading
    node, nonce = reading.of(target), received.pages[0]
    offer = clients.sign_ins.offer(received.run_id, nonce)
    with suppress(UnreadableFact):
        clients.sign_ins.settle(offer, nonce, node.fact(DIRECTORY).sign_in)
        if is_member(node):
            clients.sign_ins.forget_key(target.spec)
        elif key := key_of(node):
            clients.sign_ins.keep_key(target.spec, key)
    run = clients.records.definition(received.run_id).run
    can_be_approved = received.stage is Stage.PLAN and run.mode is not Mode.VERIFY and not target.is_unattended
    asks = can_be_approved and offer.note.vault_problem is None
    return reading.model_copy(update={"sign_in": offer.note.model_copy(update={"asks_approval": asks})})


def note_if_nobody_asked(clients: Clients, run_id: str, nodes: Sequence[NodeRecords]) -> None:
    """A plan with the other nodes' findings and none of the directory's must not pass for a sound directory."""
    first, other = nodes[0], next((node.target.spec.name for node in nodes if node.reading), None)
    if other and first.reading is None and DIRECTORY_STEP in steps_for(first.target):
        clients.records.add_note(
            run_id,
            f"The plan did not check Active Directory, because {first.target.spec.name} asks for the site and could "
            f"not be read. To have another node ask, plan with --node {other}",
        )


def awaits_next_call(clients: Clients, run_id: str, state: NodeState) -> bool:
    """Whether the run's first node has nothing left to do but the sign-in, which one more read would make."""
    target, found = clients.target(run_id, 0), state.assessment
    if found is None or found.has_work or found.member or state.error or not directory_uses(target):
        return False
    with suppress(UnreadableFact, Damaged, LookupError):
        reading = clients.records.reading(run_id, found.reading_id)
        directory, note = reading.of(target).fact(DIRECTORY), reading.sign_in
        is_held_back = note.vault_problem or note.earlier_failure or note.waits_for is Wait.APPROVAL
        has_key = clients.sign_ins.key_of(target.spec) is not None
        return has_key and directory.can_sign_in and not (directory.sign_in or is_held_back)
    return False
