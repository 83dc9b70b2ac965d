"""Where a secret goes, which is what an approver allows, and what came of the deployment user's sign-in with one."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, Self

from shared.model import Model
from shared.spec.model import ArcMachine, SecretReference

type Purpose = Literal["password", "logon", "directory"]
"""The node is given the secret as its administrator's password, WinRM logs on with it, or the node signs in with it."""


class SecretUse(Model):
    """Names are in lower case, since Azure ignores their case. A new version of a secret is the same secret."""

    purpose: Purpose
    secret: str
    machine: str
    """The machine's Arc resource ID."""
    address: str | None = None
    """Over WinRM the secret goes to whoever has this address, so another address is another use."""
    account: str | None = None
    """A sign-in shows a proof of the password to the account's domain, so another account is another use too."""

    @classmethod
    def of(cls, purpose: Purpose, secret: SecretReference, machine: ArcMachine, address: str | None = None) -> Self:
        return cls(purpose=purpose, secret=str(secret).lower(), machine=machine.resource_id.lower(), address=address)


def recipients(machine: ArcMachine, uses: Iterable[SecretUse], purpose: Purpose) -> str:
    """Names who gets the secret in those of the uses that have the purpose. It is empty if there are none."""
    arc = f"the Arc machine {machine.name} in {machine.subscription_id}/{machine.resource_group}"
    return " and ".join(f"{use.address} over WinRM" if use.address else arc for use in uses if use.purpose == purpose)


class SignIn(Model):
    result: Literal["worked", "refused", "unanswered"]
    """An unanswered one may have counted against the account, so it is no more repeated than a refused one."""
    detail: str = ""
    """For a refusal, Windows' reason in hexadecimal, if the controller gave one. Otherwise the error."""


class Wait(StrEnum):
    """What a password that is fit to send can still be waiting for."""

    APPROVAL = "approval"
    KEY = "key"
    TURN = "turn"
    """Another node has the same version of the password, and has not yet said how its sign-in ended."""


class SignInNote(Model):
    """Why a call did not bring its node the password. It is empty if the call did."""

    vault_problem: str | None = None
    earlier_failure: SignIn | None = None
    waits_for: Wait | None = None
    asks_approval: bool = False
    """The call was for a plan that a person can approve, so the plan is to ask for the password."""
