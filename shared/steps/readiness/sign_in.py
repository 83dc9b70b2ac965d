"""Whether the deployment user can sign in, and if that is not known, why not."""

from collections.abc import Iterator

from shared.facts.directory import DIRECTORY, DeploymentUser
from shared.facts.node import Node, UnreadableFact
from shared.facts.secret_use import SignIn, Wait, recipients
from shared.items import Action, Item, Operation, Severity
from shared.steps.readiness import directory
from shared.steps.readiness.directory import owner_runs, quoted, unprotect
from shared.steps.readiness.node_check import OURS, READINESS, Finding, NodeCheck

SUBJECT = "Active Directory"
SECRET = "deployment user's secret"
"""The ID of the item that says where the secret would go."""
_RETRY = "--retry-sign-in"
_REFUSALS = {
    "52e": ("the name or the password is wrong", "Set-ADAccountPassword -Reset"),
    "530": ("it may not sign in at this hour", "Set-ADUser -Clear logonHours"),
    "531": ("it may not sign in from this node", "Set-ADUser -Clear userWorkstations"),
    "532": ("its password has expired", "Set-ADAccountPassword -Reset"),
    "533": ("the account is disabled", "Enable-ADAccount"),
    "701": ("the account has expired", "Clear-ADAccountExpiration"),
    "773": ("it must change its password first", "Set-ADUser -ChangePasswordAtLogon $false"),
    "775": ("the account is locked", "Unlock-ADAccount"),
}
"""By Windows' error number: what it means, and the command that mends it."""
_RESTRICTED = "52f"
_NO_REASON = (
    "the controller gave no reason",
    "Get-ADUser -Properties LockedOut, PasswordExpired, AccountExpirationDate, MemberOf",
)
_WAITS = {
    Wait.APPROVAL: (
        "waits for a plan to be approved that sends the password to this node",
        "Run apply and approve its plan. The sign-in rides on the next call after that.",
    ),
    Wait.KEY: (
        "waited for the node's key, which has now come",
        "It rides on the next call, so run apply or verify.",
    ),
    Wait.TURN: (
        "waits for another node to say how its own sign-in with this password ended",
        f"Run verify. If that node will never answer, add {_RETRY}.",
    ),
}


def _outcome(node: Node) -> SignIn | None:
    return node.fact(DIRECTORY).sign_in or node.sign_in.earlier_failure


@NodeCheck(
    "directory-sign-in",
    directory.SOURCE,
    fix=f"Store the right password as a new version of the secret. Or mend the account, and run once with {_RETRY}.",
)
def refused(node: Node) -> Iterator[Finding]:
    """The directory refused the deployment user with this version of the vault's password."""
    user, outcome = DeploymentUser.of(node), _outcome(node)
    if not (user and outcome and outcome.result == "refused"):
        return
    cause, command = _REFUSALS.get(outcome.detail, _NO_REASON)
    command = f"{command} -Identity {quoted(user.name)}"
    if outcome.detail == _RESTRICTED:
        cause, command = "the account is restricted, as by Protected Users", unprotect(user)
    advice = (
        f"This version of {user.password} is not tried again, so that the account is not locked. Store the right "
        f"password as a new version, or run once with {_RETRY} after the directory's owner has run"
    )
    yield Finding(f"sign-in of {user}", f"refused: {cause}", "accepted", fix=owner_runs(command, advice=advice))


@NodeCheck(
    "directory-not-checked",
    OURS,
    fix="The finding says what it waits for. Until then, the answer is at best Not known.",
    severity=Severity.INFORMATIONAL,
)
def not_checked(node: Node) -> Iterator[Finding]:
    """The directory could not be asked, or the deployment user has not signed in yet."""
    if why := _why_not_checked(node):
        yield Finding(SUBJECT, f"not checked: {why[0]}", "the user, its rights and the unit checked", fix=why[1])


def _why_not_checked(node: Node) -> tuple[str, str] | None:
    """Gives the cause, and what to do about it."""
    try:
        found, outcome = node.fact(DIRECTORY), _outcome(node)
    except UnreadableFact as unreadable:
        return str(unreadable), "Run verify."
    if DeploymentUser.of(node) is None:
        return "the file lacks ou_path or lcm_user", "Complete identity.active_directory, then run verify."
    if found.search_error:
        return f"a search failed ({found.search_error})", "Run verify."
    if outcome and outcome.result == "unanswered":
        advice = f"It may have counted against the account, so it is not repeated. Run verify once with {_RETRY}."
        return f"the sign-in got no answer ({outcome.detail})", advice
    if outcome:
        return None if outcome.result == "worked" else ("the sign-in was refused", "See to the sign-in first.")
    if problem := node.sign_in.vault_problem:
        return "the deployment user's password could not be used", f"{problem}. Then run verify."
    if not found.can_sign_in:
        return "no controller answers on the port of LDAP", "See to the controller, then run verify."
    # With nothing else to wait for, the node was sent a password that its key no longer opens.
    cause, advice = _WAITS[node.sign_in.waits_for or Wait.KEY]
    return f"the sign-in {cause}", advice


def approval_items(node: Node) -> Iterator[Item]:
    """The one item of Readiness that is a Change: it takes an apply to the gate, and puts the use in the digest."""
    user, recipient = DeploymentUser.of(node), recipients(node.spec.arc, node.unapproved_uses, "directory")
    if user and recipient and node.sign_in.asks_approval:
        yield Item(
            step=READINESS,
            id=SECRET,
            action=Action.CHANGE,
            current="not approved",
            desired=f"{user.password} goes to {recipient}, to sign in as {user}",
            reason="An apply asks for this approval, which also holds for later runs.",
            operation=Operation(function="Confirm-SignInApproved"),
        )
