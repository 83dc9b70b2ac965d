"""The file's local administrator exists, can log on with the vault's password, and is in Administrators."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

from shared.facts.node import Fact, Node
from shared.facts.secret_use import recipients
from shared.items import Action, Item, Operation
from shared.model import Model
from shared.scripts.sealing import LONGEST_BYTES, NodeKey
from shared.steps.step import Step

SECRET = "secret"
"""The ID of the item that says where the secret would go."""
_FIRST_ORDINARY_RID = 1000
_SHORTEST_PASSWORD = 14
_CHARACTER_CLASSES = {
    "an upper-case letter": str.isupper,
    "a lower-case letter": str.islower,
    "a digit": str.isdigit,
    "a special character": lambda character: not character.isalnum(),
}
_NOT_CHECKED = "not checked yet"
_NOT_APPROVED = "The password is not checked yet, because no plan has been approved that sends this secret here."
_NOTES = {
    "none": "A new account's password never expires.",
    "set by someone else": "This version of the secret has failed here once, and another try could lock the account.",
    _NOT_CHECKED: "It is checked once a plan is approved, and set if it differs.",
    "cannot be checked": "The logon check could not run. It needs Add-Type, which application control can refuse.",
}
# Azure Local's services log on as the first two. The others are its way back in without a domain, the cluster's
# own account, and the one that Windows LAPS makes.
_WINDOWS_OWN = re.compile(r"ECEAgentService|HCIOrchestrator|RecoveryAdmin|CLIUSR|WLapsAdmin[0-9]*", re.IGNORECASE)


class LocalAccount(Model):
    rid: int
    state: Literal["enabled", "disabled", "expired"]
    is_admin: bool
    password: Literal[
        "matches", "differs", "expired", "locked out", "set by someone else", "cannot be checked", "unchecked"
    ]
    """Unchecked while the account cannot log on, and until the node has been sent this version of the secret."""

    @property
    def awaits_password(self) -> bool:
        return self.state == "enabled" and self.password == "unchecked" and self.rid >= _FIRST_ORDINARY_RID


class Accounts(Model):
    account: LocalAccount | None = None
    other_admins: tuple[str, ...] = ()
    """Local users are listed by name, and all other members by SID."""
    added_admins: tuple[str, ...] = ()
    """The other administrators that are local users and not built in."""
    key: NodeKey | None = None
    """The key that the password is encrypted with. A node that does not need the password leaves it out."""


ACCOUNTS = Fact(
    "Accounts", Accounts, lambda target: {"Name": target.spec.local_admin.username if target.spec.local_admin else ""}
)
_item = partial(Item, step="LocalAdmin")


def compare(node: Node) -> Iterator[Item]:
    """The file's account comes first, so that nobody is taken out before it works."""
    own = list(_own_account(node))
    # A schedule that has given up on an item blocks it only after this comparison.
    to_fix = [item for item in own if not item.is_settled]
    has_own_account = all(item.is_planned and item.key not in node.contested for item in to_fix)
    yield from own
    yield from _other_admins(node, has_own_account)


def _own_account(node: Node) -> Iterator[Item]:
    wanted, account = node.spec.local_admin, node.fact(ACCOUNTS).account
    if wanted is None:
        yield _item(id="account", action=Action.INFO, reason="The file has no identity.local_admin.")
        return
    name, secret = wanted.username, f"the secret {wanted.password}"
    if account and account.rid < _FIRST_ORDINARY_RID:
        reason = f"{name} is a built-in account. Choose another name in identity.local_admin.username."
        yield _item(id="account", action=Action.BLOCKED, current=f"built in (RID {account.rid})", reason=reason)
        return
    if obstacle := _why_no_password(node, account):
        # No account is made, enabled or given rights unless its password is known to be the vault's.
        yield _item(id="password", action=Action.BLOCKED, current="unchecked", desired=secret, reason=obstacle)
        return

    state, password = (account.state, account.password) if account else ("missing", "none")
    membership = "member" if account and account.is_admin else "not a member"
    operation = Operation(function="Set-LocalAdmin", arguments={"Name": name})
    if recipient := unapproved_recipient(node):
        # A node that was not sent the secret is not believed if it says that it has it.
        password = password if password in ("none", "locked out") else _NOT_CHECKED
        yield _item(
            id=SECRET,
            action=Action.CHANGE,
            current="not approved",
            desired=f"{wanted.password} goes to {recipient}",
            reason=f"{_NOT_APPROVED} An apply asks for that approval, which also holds for later runs.",
            operation=operation,
        )
    for part, current, desired in (
        ("account", f"{name} {state}", f"{name} enabled"),
        ("password", secret if password == "matches" else password, secret),
        ("Administrators", membership, "member"),
    ):
        item = partial(_item, id=part, current=current, desired=desired, reason=_NOTES.get(current, ""))
        yield item(action=Action.OK) if current == desired else item(action=Action.CHANGE, operation=operation)


def _other_admins(node: Node, has_own_account: bool) -> Iterator[Item]:
    """If the file says who may be in Administrators, any other local user that is not built in is taken out."""
    accounts = node.fact(ACCOUNTS)
    unwanted = [name for name in accounts.added_admins if not _may_stay(node, name)]
    for name in unwanted:
        item = partial(_item, id=f"administrator {name}", current="member", desired="not a member")
        if _is_winrm_account(node, name):
            reason = "This run logs on to WinRM with it. List it in allowed_administrators, or use another account."
            yield item(action=Action.BLOCKED, reason=reason)
        elif not has_own_account:
            yield item(action=Action.BLOCKED, reason="Nobody is taken out while the file's own account is Blocked.")
        else:
            reason = "Not in identity.local_admin.allowed_administrators. The account itself stays."
            operation = Operation(function="Remove-Administrator", arguments={"Name": name})
            yield item(action=Action.CHANGE, reason=reason, operation=operation)
    if staying := [name for name in accounts.other_admins if name not in unwanted]:
        yield _item(id="other administrators", action=Action.INFO, current=", ".join(staying), reason="Left alone.")


def _may_stay(node: Node, name: str) -> bool:
    allowed = node.spec.local_admin.allowed_administrators if node.spec.local_admin else None
    return allowed is None or name.lower() in map(str.lower, allowed) or _WINDOWS_OWN.fullmatch(name) is not None


def _is_winrm_account(node: Node, name: str) -> bool:
    return (node.options.winrm_username or "").rpartition("\\")[2].lower() == name.lower()


def is_unchecked(item: Item) -> bool:
    """Whether this is a password that the node could not try, and which may therefore be right."""
    return sets_password(item) and item.current in ("unchecked", "cannot be checked")


def sets_password(item: Item) -> bool:
    return item.key == (STEP.name, "password")


def own_administrator(items: Iterable[Item]) -> str | None:
    """The name of the file's account, if these items found it among the administrators."""
    own = {item.id: item for item in items if item.step == STEP.name}
    is_member = "Administrators" in own and own["Administrators"].current == "member"
    return own["account"].desired.removesuffix(" enabled") if is_member and "account" in own else None


def in_words(item: Item) -> str:
    """What a planned change does to who can sign in, as it reads after "it". Any other item gives nothing."""
    name = item.desired.removesuffix(" enabled")
    acts = {
        "account": f"{'creates' if item.current == f'{name} missing' else 'enables'} the account {name}",
        "password": "sets the local administrator's password"
        + (" if it differs" if item.current == _NOT_CHECKED else ""),
        "Administrators": "adds the file's account to Administrators",
    }
    if item.step != STEP.name:
        return ""
    kind, _, other = item.id.partition(" ")
    return f"takes {other} out of Administrators" if kind == "administrator" else acts.get(item.id, "")


def _why_no_password(node: Node, account: LocalAccount | None) -> str | None:
    if node.password_problem:
        return node.password_problem
    if unapproved_recipient(node):
        return f"{_NOT_APPROVED} A schedule's approval does not count: run apply." if node.is_unattended else None
    if account and account.awaits_password:
        return "The node was not given the secret, so it could not check the password."
    return None


def weakness(password: str) -> str | None:
    """Which of the deployment's rules the password breaks. It says no more about the password than that."""
    if len(password) < _SHORTEST_PASSWORD:
        return f"is shorter than {_SHORTEST_PASSWORD} characters"
    if len(password.encode()) > LONGEST_BYTES:
        return f"is longer than {LONGEST_BYTES} bytes"
    if not all(any(map(belongs, password)) for belongs in _CHARACTER_CLASSES.values()):
        return f"lacks one of the four character classes ({', '.join(_CHARACTER_CLASSES)})"
    return None


def unapproved_recipient(node: Node) -> str:
    """Names the recipients that get the password only once a plan is approved. It is empty if there are none."""
    return recipients(node.spec.arc, node.unapproved_uses, "password")


STEP = Step(name="LocalAdmin", facts=(ACCOUNTS,), compare=compare)
