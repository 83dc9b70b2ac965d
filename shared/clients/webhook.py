"""Posting events to the one webhook that the settings name. Its address is a secret, so no message may quote it."""

import logging
import time
from collections.abc import Callable
from contextvars import ContextVar
from http import HTTPStatus

from azure.core.exceptions import AzureError
from azure.core.rest import HttpRequest

from shared.clients import Clients
from shared.clients.records.keys import work_key
from shared.clients.vault import SecretUnavailable, VaultOutage
from shared.contract.events import CloudEvent

_STRUCTURED = "application/cloudevents+json; charset=utf-8"
_TIMEOUT_SECONDS = 10
_PAUSES = (1, 2)
"""The seconds to wait before each new try, if the webhook says that it is busy."""

_log = logging.getLogger("rackready.webhook")
_is_posting = ContextVar("is_posting", default=False)
# These quote the whole address: in each debug line, and in a warning about a reply's malformed header.
for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda _record: not _is_posting.get())


class _Undelivered(Exception):
    """Its text is safe to show to users."""


def tell_webhook(clients: Clients, build: Callable[[], CloudEvent]) -> str | None:
    """Offers the event once, however often it is told. It never raises, and returns the cause of a failure."""
    if clients.settings.webhook_url is None:
        return None
    try:
        event = build()
        if clients.store.get(offered := work_key("events", event.id)) is None:
            try:
                _post(clients, _address(clients), event)
            finally:
                clients.store.put(offered, b"{}")
    except Exception as error:
        cause = str(error) if isinstance(error, _Undelivered) else f"the app met {type(error).__name__}"
        _log.warning("The webhook was not told of an event: %s", cause)
        return cause
    return None


def _address(clients: Clients) -> str:
    try:
        address = clients.vault.webhook_address().strip()
    except (SecretUnavailable, VaultOutage) as error:
        raise _Undelivered(str(error).rstrip(".")) from None
    if not address.lower().startswith("https://"):
        raise _Undelivered(f"the secret {clients.settings.webhook_url} does not hold an https address")
    return address


def _post(clients: Clients, address: str, event: CloudEvent) -> None:
    """The bare transport sends no token and follows no redirect. The reply's body is never read."""
    body = event.model_dump_json(exclude_none=True).encode()
    limits = {"connection_timeout": _TIMEOUT_SECONDS, "read_timeout": _TIMEOUT_SECONDS}
    for pause in (*_PAUSES, None):
        request = HttpRequest("POST", address, content=body, headers={"Content-Type": _STRUCTURED})
        posting = _is_posting.set(True)
        try:
            with clients.connection()["transport"] as transport:
                reply = transport.send(request, stream=True, **limits)
                reply.close()
        except AzureError as error:
            raise _Undelivered(f"it did not answer ({type(error).__name__})") from None
        finally:
            _is_posting.reset(posting)
        if HTTPStatus.OK <= (status := reply.status_code) < HTTPStatus.MULTIPLE_CHOICES:
            return
        if pause is None or not (status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR):
            raise _Undelivered(f"it answered with HTTP {status}")
        time.sleep(pause)
