"""Messages to people, which go through the Logic App."""

import logging
import re
from collections.abc import Sequence
from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlsplit

from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.core.pipeline import Pipeline
from azure.core.pipeline.policies import BearerTokenCredentialPolicy
from azure.core.rest import HttpRequest

from shared.clients import Clients
from shared.clients.arc.errors import message_of
from shared.report.formats.approval_notice import approval_notice
from shared.report.formats.mail import Notice
from shared.report.formats.schedule_notices import (
    ScheduleHeading,
    correction_notice,
    drift_notice,
    lapse_notice,
    refusal_notice,
)
from shared.report.model import Report
from shared.run.record import NodeItem
from shared.schedule.news import EventKind, ScheduleEvent

# The audience that the trigger's policy names, in infra/modules/email.bicep.
_SCOPE = "https://management.azure.com/.default"
_REFUSALS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "the Logic App does not admit this app's identity",
    HTTPStatus.FORBIDDEN: "the Logic App does not admit this app",
    HTTPStatus.FAILED_DEPENDENCY: "Outlook did not take it (is the Logic App's connection signed in to a mailbox?)",
}
_SIGNED = re.compile(r"https?(://|%3A)\S+|\bsig(=|%3D)\S+", re.IGNORECASE)
_SHORTEST_SECRET = 16

_log = logging.getLogger("rackready.notifier")


class NotificationError(Exception):
    """A message was not sent. The text gives the cause, and is safe to show to users."""


class Notifier:
    def __init__(self, clients: Clients) -> None:
        self._clients, self._settings = clients, clients.settings
        self.is_configured = clients.settings.notification_url is not None

    def ask_for_approval(self, plan: Report, expires_at: datetime) -> None:
        if not (approvers := _distinct(self._settings.approvers_of(plan.site))):
            raise NotificationError(f"site {plan.site} has no approvers")
        self._send(approval_notice(plan, expires_at, approvers, self._api_url()))

    def announce_drift(self, schedule_name: str, report: Report, drifted: bool, new: Sequence[NodeItem] = ()) -> None:
        if to := self._audience(report.site, schedule_name):
            self._send(drift_notice(schedule_name, report, drifted, to, self._api_url(), new))

    def announce_event(self, site: str, schedule_name: str, event: ScheduleEvent) -> None:
        if not (to := self._audience(site, schedule_name)):
            return
        heading = ScheduleHeading(site, schedule_name, self._settings.label, to, self._api_url())
        match event.kind:
            case EventKind.CORRECTED:
                self._send(correction_notice(heading, event.at, event.run_id or "", event.corrected))
            case EventKind.LAPSED:
                self._send(lapse_notice(heading, event.at, event.why))
            case EventKind.REFUSED:
                self._send(refusal_notice(heading, event.at, event.why))

    def _audience(self, site: str, schedule_name: str) -> tuple[str, ...]:
        """Having nobody to tell is no NotificationError, which would have the timer try every minute for ever."""
        if not (people := _distinct((*self._settings.operators_of(site), *self._settings.approvers_of(site)))):
            _log.warning("Site %r has no operators or approvers to tell the news of schedule %s", site, schedule_name)
        return people

    def _api_url(self) -> str:
        if not self._settings.api_url:
            raise NotificationError("RACKREADY_PUBLIC_URL is not set, so there is no link to give")
        return self._settings.api_url

    def _send(self, notice: Notice) -> None:
        """Never retries, because a request that seemed to fail may have sent its cards."""
        url = self._settings.notification_url or ""
        if not url.startswith("https://"):
            raise NotificationError("RACKREADY_NOTIFICATION_URL is not an https address")
        signing = BearerTokenCredentialPolicy[Any, Any](self._clients.credential, _SCOPE)
        try:
            with Pipeline(self._clients.connection()["transport"], [signing]) as pipeline:
                reply = pipeline.run(HttpRequest("POST", url, json=notice.payload())).http_response
        except ClientAuthenticationError:
            raise NotificationError("the app's identity got no token for the Logic App") from None
        except AzureError as error:
            raise NotificationError(f"the Logic App did not answer ({type(error).__name__})") from None
        if (status := reply.status_code) != HTTPStatus.OK:
            cause = _REFUSALS.get(status, f"the Logic App answered with HTTP {status}")
            refusal = HttpResponseError(response=reply)
            if refusal.error or status == HTTPStatus.FORBIDDEN:
                cause += f". Azure answered {_without(url, message_of(refusal)).rstrip('.')}"
            raise NotificationError(cause)


def _distinct(addresses: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str.lower, addresses)))


def _without(url: str, reason: str) -> str:
    """Azure can quote the request, and a trigger's address can hold a signature that lets anyone start it."""
    values = (pair.partition("=")[2] for pair in urlsplit(url).query.split("&"))
    for value in (value for value in values if len(value) >= _SHORTEST_SECRET):
        reason = reason.replace(value, "(hidden)").replace(unquote(value), "(hidden)")
    return _SIGNED.sub("(hidden)", reason)
