"""Who the user is, to Azure and to a deployed app."""

import getpass
import os
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from cli.errors import BadInput, CommandError
from shared.run.record import Person

if TYPE_CHECKING:
    from azure.core.credentials import AccessToken, TokenCredential

_REFRESH_AHEAD_SECONDS = 300
_SIGN_IN_SECONDS = 60


def user_credential() -> "TokenCredential":
    """The Azure CLI's sign-in, which is also what the pipelines' sign-in tasks leave behind."""
    from azure.identity import AzureCliCredential

    return AzureCliCredential(process_timeout=_SIGN_IN_SECONDS)


def local_user() -> Person:
    try:
        return Person(name=getpass.getuser())
    except OSError:
        return Person(name="operator")


def token_source(scope: str | None) -> Callable[[], str]:
    """A flag outranks RACKREADY_TOKEN, which outranks RACKREADY_SCOPE."""
    if not scope and (token := os.environ.get("RACKREADY_TOKEN", "").strip()):
        if not re.fullmatch(r"[!-~]+", token):
            raise BadInput("RACKREADY_TOKEN must hold the token alone.")
        return lambda: token
    if scope := scope or os.environ.get("RACKREADY_SCOPE"):
        return RefreshingToken(user_credential(), scope)
    raise BadInput(
        "Say how to sign in to the app: --scope api://<client ID> (or RACKREADY_SCOPE) to use your `az login`, "
        "or RACKREADY_TOKEN for the token that `rackready serve` printed."
    )


class RefreshingToken:
    """A wait at the gate can last days, and a token an hour."""

    def __init__(self, credential: "TokenCredential", scope: str) -> None:
        self._credential = credential
        self._scope = f"{scope.strip().removesuffix('/.default').rstrip('/')}/.default"
        self._held: AccessToken | None = None

    def __call__(self) -> str:
        from azure.core.exceptions import AzureError

        if self._held is None or self._held.expires_on - time.time() < _REFRESH_AHEAD_SECONDS:
            try:
                self._held = self._credential.get_token(self._scope)
            except (AzureError, ValueError) as error:
                if self._held is None or self._held.expires_on <= time.time():
                    failure = BadInput if self._held is None else CommandError
                    raise failure(f"No token for {self._scope}. Sign in with `az login`. {error}") from None
        return self._held.token
