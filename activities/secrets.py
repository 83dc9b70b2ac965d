"""The secrets that a call needs. They are made here, sealed to the node's key, and never returned."""

from shared.activity import Call
from shared.clients import Clients
from shared.clients.store import LinksDenied
from shared.clients.vault import SecretUnavailable, VaultOutage, VaultOutOfReach
from shared.facts.node import Node, Target
from shared.facts.sbe_folder import pulls_through_links
from shared.plan.keys import key_of, waits_for_password
from shared.plan.secret_uses import password_uses, uses_to_approve
from shared.run.reading import Reading
from shared.sbe.package import Package
from shared.scripts.protocol import Secrets
from shared.spec.model import SecretReference
from shared.steps import local_admin
from shared.steps.order import steps_for


def secrets_for(clients: Clients, target: Target, call: Call) -> tuple[Secrets, str | None]:
    """Also says why there is no password, if one is wanted and the vault has none fit to use."""
    secrets, problem = Secrets(), None
    if target.spec.local_admin and not call.page and local_admin.STEP in steps_for(target):
        try:
            secrets = _password(clients, target, target.spec.local_admin.password, call)
        except SecretUnavailable as unavailable:
            problem = str(unavailable)

    if call.work and call.work.delivery and target.package and pulls_through_links(target):
        secrets = _with_links(secrets, clients, target.spec.name, target.package, call)
    return secrets, problem


def _password(clients: Clients, target: Target, secret: SecretReference, call: Call) -> Secrets:
    """A node that has not sent its key is told only the version, which it may know the answer for.

    The vault is read even if the secret may not go yet, so that nobody approves a plan whose secret is unfit.
    """
    try:
        password, version = clients.vault.read_with_version(secret)
    except VaultOutage as outage:
        if call.out_of_service or call.for_hook or (isinstance(outage, VaultOutOfReach) and not call.had_password):
            raise SecretUnavailable(str(outage)) from None
        raise
    if fault := local_admin.weakness(password):
        raise SecretUnavailable(f"The secret {secret} {fault}: store another")
    if clients.secret_approvals.lacking(password_uses(target)):
        return Secrets()
    key = clients.records.key(call.run_id, target.spec.name)
    return Secrets(password_version=version, sealed_password=key.seal(password) if key else None)


def _with_links(secrets: Secrets, clients: Clients, node: str, package: Package, call: Call) -> Secrets:
    """The same script makes the other changes, so it must go even without links."""
    if (key := clients.records.key(call.run_id, node)) is None:
        # The facts that the change rests on lack the key, so the node turns it down and sends the key with new ones.
        return secrets.model_copy(update={"why_no_links": "The node had not sent the key to seal it to. Run again."})
    try:
        return secrets.model_copy(update={"sealed_links": key.seal_links(clients.packages.download_links(package))})
    except LinksDenied as denied:
        return secrets.model_copy(update={"why_no_links": str(denied)})


def with_unapproved_uses(clients: Clients, target: Target, reading: Reading) -> Reading:
    lacking = clients.secret_approvals.lacking(uses_to_approve(reading.of(target)))
    return reading.model_copy(update={"unapproved_uses": lacking})


def take_key(clients: Clients, run_id: str, nonce: str, node: Node) -> bool:
    """Keeps the key that a reply brings, and says whether the password could not be checked for want of it."""
    if (key := key_of(node)) is None:
        return False
    return clients.records.keep_key(run_id, node.spec.name, key, nonce) and waits_for_password(node)
