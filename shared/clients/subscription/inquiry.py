"""One round of questions to Azure: the SDKs' clients, and the questions that got no answer."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, cast

import jwt
from azure.core.credentials import AccessToken
from azure.core.exceptions import AzureError
from azure.core.pipeline import PipelineResponse, policies
from azure.mgmt.hybridcompute import HybridComputeManagementClient

from shared.clients import Clients
from shared.clients.arc.errors import lacks_role, reason_of
from shared.facts.subscription import OpenQuestion
from shared.spec.model import ArcMachine

# No answer costs the site its Yes, so a passing fault is worth a short wait.
_RETRIES = 3
_THROTTLING_SECONDS = 180
_log = logging.getLogger("rackready.subscription")


@dataclass(frozen=True)
class _OneToken:
    """Each client would otherwise ask for its own, and the Azure CLI takes a second or two for each."""

    token: AccessToken

    def get_token(self, *_scopes: str, **_options: Any) -> AccessToken:
        return self.token


class _Patience(policies.RetryPolicy[Any, Any]):
    """Sites that start together use up the subscription's allowance, so waiting as Azure asks counts as no retry."""

    def __init__(self, until: float) -> None:
        super().__init__(retry_total=_RETRIES)
        self._until = until

    def increment(self, settings: dict[str, Any], response: Any = None, error: Exception | None = None) -> bool:
        is_told_to_wait = (
            isinstance(response, PipelineResponse)
            and response.http_response.status_code == HTTPStatus.TOO_MANY_REQUESTS
            and self.get_retry_after(response)
        )
        if is_told_to_wait and time.monotonic() < self._until:
            return True
        return super().increment(settings, response, error)


class Inquiry:
    def __init__(self, clients: Clients, home: ArcMachine, since: datetime) -> None:
        self._clients, self._since = clients, since
        self._patient_until = time.monotonic() + _THROTTLING_SECONDS
        self.subscription_id, self.group = home.subscription_id, home.resource_group
        self.subscription_scope = f"/subscriptions/{self.subscription_id}"
        self.group_scope = f"{self.subscription_scope}/resourceGroups/{self.group}"
        self.open_questions: list[OpenQuestion] = []
        self._audience = f"{clients.settings.arm_endpoint.rstrip('/')}/.default"
        self._credential = _OneToken(clients.credential.get_token(self._audience))
        self._connection = clients.arc.connection
        self.arc = self.client(HybridComputeManagementClient, api_version=clients.settings.arc_api_version)

    @property
    def caller(self) -> str | None:
        """The object ID of whoever is signed in."""
        with suppress(jwt.InvalidTokenError):
            return jwt.decode(self._credential.token.token, options={"verify_signature": False}).get("oid")
        return None

    def client[T](self, sdk: Callable[..., T], subscription_id: str | None = None, **options: str) -> T:
        """The SDKs' own pipeline registers any provider that it finds unregistered, so it is replaced."""
        pipeline = [
            policies.RequestIdPolicy(),
            policies.UserAgentPolicy("rackready"),
            policies.ContentDecodePolicy(),
            _Patience(self._patient_until),
            policies.BearerTokenCredentialPolicy(self._credential, self._audience),
        ]
        return sdk(
            self._credential,
            subscription_id or self.subscription_id,
            base_url=self._clients.settings.arm_endpoint,
            policies=pipeline,
            **self._connection,
            **options,
        )

    def shared[T](self, question: str, ask: Callable[[], T]) -> T:
        """For what is the same in the whole subscription. Another site's answer will do, if it is new enough."""
        answers, key = self._clients.subscription_answers, (self.subscription_id.lower(), question)
        if (known := answers.get(key)) is None or known[0] < self._since:
            known = answers[key] = (datetime.now(UTC), ask())
        return cast(T, known[1])

    @contextmanager
    def asking(self, subject: str | None, action: str, scope: str) -> Iterator[None]:
        """Goes on after the block if it fails. With a subject, the failure is noted as an open question."""
        try:
            yield
        except AzureError as error:
            if subject:
                self.leave_open(subject, reason_of(error), (action, scope) if lacks_role(error) else None)
        except (AttributeError, LookupError, TypeError, ValueError):  # What cannot be checked must fail no run.
            _log.warning("Azure's answer about %s could not be read", subject, exc_info=True)
            if subject:
                self.leave_open(subject, "Azure's answer had an unexpected form")

    def leave_open(self, subject: str, cause: str, needs: tuple[str, str] | None = None) -> None:
        fix = "Grant {} on {}, as the Reader role does.".format(*needs) if needs else "See to that, and run again."
        self.open_questions.append(OpenQuestion(subject=subject, cause=cause, fix=fix))
