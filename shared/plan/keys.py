"""A node's public key. It takes much of a reply's room, so it comes only with a fact that calls for a secret."""

from shared.facts.directory import DIRECTORY, Directory
from shared.facts.node import Fact, Node
from shared.facts.sbe_folder import SBE_FOLDER, SbeFolder
from shared.guards.machine import is_identified
from shared.scripts.sealing import NodeKey
from shared.steps.local_admin import ACCOUNTS, Accounts, unapproved_recipient

_WITH_A_KEY: tuple[Fact[Accounts | SbeFolder | Directory], ...] = (ACCOUNTS, SBE_FOLDER, DIRECTORY)


def key_of(node: Node) -> NodeKey | None:
    """None for a machine that is not known to be the file's."""
    for fact in _WITH_A_KEY:
        if (found := node.fact_if_known(fact)) and found.key and is_identified(node):
            return found.key
    return None


def waits_for_password(node: Node) -> bool:
    """Whether a call that brings the password would check it."""
    return _is_unchecked(node) and not unapproved_recipient(node)


def owes_check(node: Node) -> bool:
    """Whether the first call after the plan's approval will check the password, and so find other facts."""
    return _is_unchecked(node) and bool(unapproved_recipient(node))


def _is_unchecked(node: Node) -> bool:
    account = accounts.account if (accounts := node.fact_if_known(ACCOUNTS)) else None
    return account is not None and account.awaits_password and not node.password_problem
