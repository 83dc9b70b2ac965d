"""Secrets from Key Vault. They are fetched inside the activity that uses them, and never kept."""

from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING

from azure.core.exceptions import (
    AzureError,
    ClientAuthenticationError,
    HttpResponseError,
    ResourceNotFoundError,
    ServiceRequestError,
)

from shared.clients import Clients
from shared.clients.arc.errors import message_of
from shared.spec.keys.values import SECRET_REFERENCE
from shared.spec.model import SecretReference

if TYPE_CHECKING:
    from azure.keyvault.secrets import SecretClient

_CURES = {
    "ForbiddenByRbac": "grant Key Vault Secrets User on the vault",
    "AccessDenied": "allow Get on secrets in the vault's access policy",
    "ForbiddenByFirewall": "let this host through the vault's firewall",
    "ForbiddenByConnection": "reach the vault by its private endpoint",
    "SecretDisabled": "enable the secret",
}
"""By the inner code of a 403."""


class SecretUnavailable(Exception):
    """The secret is missing or access is denied, so a retry will not help."""


class VaultOutage(Exception):
    """Key Vault failed in a way that may pass, so a retry can help."""


class VaultOutOfReach(VaultOutage):
    """The vault could not be reached or signed in to. Unless it has worked before, its name or the sign-in is wrong."""


class Vault:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._client = cache(self._new_client)

    def _new_client(self, vault: str) -> "SecretClient":
        from azure.keyvault.secrets import SecretClient  # It stays out of a cold start.

        return SecretClient(
            self._clients.settings.vault_url_template.format(vault=vault),
            self._clients.credential,
            verify_challenge_resource=self._clients.settings.verify_vault_challenge,
            retry_total=0,
            **self._clients.connection(),
        )

    def read(self, secret: SecretReference) -> str:
        return self.read_with_version(secret)[0]

    def read_with_version(self, secret: SecretReference) -> tuple[str, str | None]:
        """What is read here can go to a node, so it is never the webhook's address."""
        if self._clients.settings.is_webhook(secret):
            raise SecretUnavailable(f"The secret {secret} is the app's own: name another")
        return self._read(secret)

    def webhook_address(self) -> str:
        return self._read(SECRET_REFERENCE.convert(self._clients.settings.webhook_url or ""))[0]

    def _read(self, secret: SecretReference) -> tuple[str, str | None]:
        try:
            found = self._client(secret.vault).get_secret(secret.name)
            return found.value or "", found.properties.version
        except ResourceNotFoundError:
            raise SecretUnavailable(f"The secret {secret} does not exist: create it") from None
        except ClientAuthenticationError as error:
            cause = error.message.partition("\n")[0]
            raise VaultOutOfReach(f"Could not sign in to read {secret}: {cause}") from None
        except ServiceRequestError:
            raise VaultOutOfReach(f"Key Vault {secret.vault} cannot be reached: check its name and network") from None
        except AzureError as error:
            if isinstance(error, HttpResponseError) and error.status_code == HTTPStatus.FORBIDDEN:
                cause = (error.error and error.error.innererror.get("code")) or ""
                cure = _CURES.get(cause, "see to the vault's reason")
                said = f"Key Vault answered {message_of(error)}"
                raise SecretUnavailable(f"Access to {secret} is denied: {cure}. {said}") from None
            raise VaultOutage(f"Key Vault {secret.vault} could not be read: {error.message}") from None
