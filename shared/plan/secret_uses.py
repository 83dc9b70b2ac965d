"""Which uses of secrets a node's run calls for, and which of them the approval of its plan allows."""

from collections.abc import Iterator, Sequence

from shared.facts.directory import DeploymentUser
from shared.facts.logon import logon_uses
from shared.facts.node import Node, Target
from shared.facts.secret_use import Purpose, SecretUse
from shared.guards.machine import GUARD, IDENTITY
from shared.items import Action, Item
from shared.spec.model import Delivery, SecretReference
from shared.steps import local_admin, readiness, sbe
from shared.steps.order import steps_for
from shared.steps.readiness import sign_in
from shared.steps.readiness.node_check import READINESS

_DIRECTORY_SECRET = (READINESS, sign_in.SECRET)


def password_uses(target: Target) -> list[SecretUse]:
    """Empty if the run has no use for the password."""
    spec = target.spec
    if spec.local_admin is None or local_admin.STEP not in steps_for(target):
        return []
    return _sent_to_node(target, "password", spec.local_admin.password)


def directory_uses(target: Target) -> list[SecretUse]:
    """Empty unless this node is to sign in as the deployment user."""
    user = DeploymentUser.of(target)
    if user is None or readiness.DIRECTORY_STEP not in steps_for(target):
        return []
    uses = _sent_to_node(target, "directory", user.password)
    return [use.model_copy(update={"account": str(user).lower()}) for use in uses]


def _sent_to_node(target: Target, purpose: Purpose, secret: SecretReference) -> list[SecretUse]:
    is_dialled = target.options.transport.traits.dials_nodes
    addresses = [use.address for use in transport_logons(target)] if is_dialled else [None]
    return [SecretUse.of(purpose, secret, target.spec.arc, address) for address in addresses]


def transport_logons(target: Target) -> list[SecretUse]:
    """The logons that even a plan needs, so that they cannot wait for its approval."""
    unread = Target(spec=target.spec, options=target.options)
    return logon_uses(unread) if target.options.transport.traits.logs_on_to_winrm else []


def uses_to_approve(node: Node) -> list[SecretUse]:
    return [*password_uses(node), *directory_uses(node), *_copy_logons(node)]


def uses_approved_with(node: Node, plan: Sequence[Item]) -> Iterator[SecretUse]:
    """Only what the approver was shown: a node that was not read, or whose item was Blocked, gains nothing."""
    shown = {item.key for item in plan if item.is_planned or item.action is Action.OK}
    if (local_admin.STEP.name, "password") in shown:
        yield from password_uses(node)
    if _DIRECTORY_SECRET in shown:
        yield from (use for use in node.unapproved_uses if use.purpose == "directory")
    if any(item.step == sbe.NAME and item.is_planned for item in plan):
        yield from _copy_logons(node)
    if not any(item.key == (GUARD, IDENTITY) for item in plan):
        yield from transport_logons(node)


def asks_for_secret(item: Item) -> bool:
    """Whether the item is there to show the approver a use."""
    is_logon = item.step == sbe.NAME and item.id.startswith(sbe.LOGON_AT)
    return is_logon or item.key in ((local_admin.STEP.name, local_admin.SECRET), _DIRECTORY_SECRET)


def _copy_logons(node: Node) -> list[SecretUse]:
    return logon_uses(node) if node.delivery is Delivery.WINRM_COPY else []
