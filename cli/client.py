"""The HTTP API, as the command line calls it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from ipaddress import ip_address
from typing import Any, Literal
from urllib.parse import quote, urlsplit
from uuid import uuid4

import requests
from pydantic import BaseModel, RootModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, stop_before_delay
from tenacity.wait import wait_chain, wait_fixed

from cli.errors import BadInput, CommandError, as_bad_input
from cli.terminal.console import say
from shared.contract import (
    DAMAGED,
    IDEMPOTENCY_KEY,
    REPEATED,
    ApprovalRequest,
    ParameterDocument,
    Problem,
    RunPage,
    RunState,
    ScheduleDetail,
    ScheduleList,
    ScheduleRequest,
    StandingApprovalRequest,
    StartRequest,
)
from shared.fleet.model import Fleet
from shared.report.model import Report
from shared.report.text import printable
from shared.run.hindsight import Hindsight
from shared.run.record import Run, RunStatus
from shared.run.store_errors import Unreadable
from shared.schedule.schedules import Schedule
from shared.work.saved_scripts import PlanScripts

# Azure ends any request after 230 s.
_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 240
_PASSING = {408, 429, 500, 502, 503, 504}
_BAD_INPUT = {400, 404, 413, 415, 422}
_FIRST_PAUSES = (0.25, 0.5, 1, 2, 4)
_LONGEST_PAUSE = 10
_OUTAGE_SECONDS = 600
_LARGEST_PAGE = 200


class ApiError(CommandError):
    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.exit_code = BadInput.exit_code if status in _BAD_INPUT else CommandError.exit_code


@contextmanager
def tolerating(status: HTTPStatus | str) -> Iterator[None]:
    """Passes over a refusal that has this status, or this problem's code."""
    try:
        yield
    except ApiError as error:
        if status not in (error.status, error.code):
            raise


class ApiClient:
    def __init__(self, url: str, token: Callable[[], str]) -> None:
        self.url, self.is_loopback = _checked(url)
        self.deadline = math.inf
        """No request is tried again after this reading of `time.monotonic`."""
        self.passed_over: list[Unreadable] = []
        """What the listings so far could not read. The user has been told of each."""
        self._token = token
        self._has_answered = False
        self._session = requests.Session()
        # A proxy would be handed a loopback request, token and all, in the clear.
        self._session.trust_env = not self.is_loopback
        self._session.auth = self._sign

    def start(self, order: StartRequest, key: str | None = None) -> RunStatus:
        headers = {IDEMPOTENCY_KEY: key or str(uuid4())}
        with as_bad_input(ApiError):
            response = self._request("POST", "/runs", _with_options(order), headers=headers)
        return _parsed(RunStatus, response)

    def status(self, run_id: str) -> RunStatus:
        return _parsed(RunStatus, self._request("GET", _run(run_id)))

    def report(self, run_id: str, kind: Literal["plan", "report"] = "report") -> Report:
        return _parsed(Report, self._request("GET", f"{_run(run_id)}/{kind}", params={"format": "json"}))

    def report_if_written(self, run_id: str, kind: Literal["plan", "report"]) -> Report | None:
        """A run that stopped early has no plan, and one that goes on has no report."""
        with tolerating(HTTPStatus.CONFLICT):
            return self.report(run_id, kind)
        return None

    def parameters(self, run_id: str) -> dict[str, Any]:
        return _parsed(ParameterDocument, self._request("GET", f"{_run(run_id)}/parameters")).root

    def hindsight(self, run_id: str) -> Hindsight:
        with tolerating(HTTPStatus.NOT_FOUND):  # An app of an earlier release has no such route.
            return _parsed(Hindsight, self._request("GET", f"{_run(run_id)}/hindsight"))
        return Hindsight()

    def add_hindsight(self, run_id: str, hindsight: Hindsight) -> None:
        self._request("POST", f"{_run(run_id)}/hindsight", hindsight)

    def scripts(self, run_id: str) -> PlanScripts:
        return _parsed(PlanScripts, self._request("GET", f"{_run(run_id)}/scripts"))

    def decide(self, run_id: str, decision: Literal["approve", "reject"], digest: str, comment: str = "") -> None:
        try:
            answer = ApprovalRequest(decision=decision, plan_digest=digest.strip(), comment=comment)
        except ValidationError as error:
            problem = error.errors()[0]
            if "comment" in problem["loc"]:
                raise BadInput(f"--comment: {problem['msg']}") from None
            raise BadInput("--digest: give all 64 hex digits of the plan's digest.") from None
        with tolerating(REPEATED):  # The answer arrived, but its reply was lost and it was sent again.
            self._request("POST", f"{_run(run_id)}/approval", answer)

    def cancel(self, run_id: str) -> None:
        self._request("POST", f"{_run(run_id)}/cancel", {})

    def resume(self, run_id: str) -> bool:
        """False for a run that has ended, or that a host still has."""
        with tolerating(HTTPStatus.CONFLICT):
            self._request("POST", f"{_run(run_id)}/resume", {})
            return True
        return False

    def runs(self, site: str | None, latest: bool, limit: int) -> Iterator[Run]:
        query: dict[str, Any] = {"site": site, "latest": str(latest).lower(), "limit": min(limit, _LARGEST_PAGE)}
        while True:
            page = self._listing(RunPage, "/runs", query)
            yield from page.runs
            if not page.next_page:
                return
            query["page"] = page.next_page

    def live_runs(self, site: str | None, state: RunState) -> tuple[Run, ...]:
        return self._listing(RunPage, "/runs", {"site": site, "state": state}).runs

    def sites(self) -> Fleet:
        return _parsed(Fleet, self._request("GET", "/sites", params={"format": "json"}))

    def set_schedule(self, order: ScheduleRequest) -> Schedule:
        return _parsed(Schedule, self._request("POST", "/schedules", _with_options(order)))

    def schedules(self, site: str | None) -> tuple[Schedule, ...]:
        return self._listing(ScheduleList, "/schedules", {"site": site}).schedules

    def remove_schedule(self, site: str, name: str) -> None:
        self._request("DELETE", _schedule(site, name))

    def schedule(self, site: str, name: str) -> ScheduleDetail:
        return _parsed(ScheduleDetail, self._request("GET", _schedule(site, name)))

    def approve_schedule(self, site: str, name: str, approval: StandingApprovalRequest) -> Schedule:
        return _parsed(Schedule, self._request("POST", f"{_schedule(site, name)}/approval", approval))

    def revoke_schedule_approval(self, site: str, name: str) -> None:
        self._request("DELETE", f"{_schedule(site, name)}/approval")

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return _parsed(RootModel[dict[str, Any]], self._request("POST", path, body)).root

    def _listing[T: (RunPage, ScheduleList)](self, model: type[T], path: str, query: Mapping[str, Any]) -> T:
        listing = _parsed(model, self._request("GET", path, params=query))
        for record in listing.unreadable:
            if record not in self.passed_over:
                self.passed_over.append(record)
                say(printable(f"{record.problem}."), "yellow")
        return listing

    def _request(
        self, method: str, path: str, body: BaseModel | Mapping[str, Any] | None = None, **content: Any
    ) -> requests.Response:
        """Tries again through an outage: for minutes if the app has answered before, and briefly if it never has."""
        # Without the defaults, an app of an earlier release is not sent options that it does not know.
        payload = body.model_dump(mode="json", exclude_defaults=True) if isinstance(body, BaseModel) else body
        retries = len(_FIRST_PAUSES) + (_OUTAGE_SECONDS // _LONGEST_PAUSE if self._has_answered else 0)
        # The retries of urllib3 cannot read a problem's code, and would resend a token that has expired meanwhile.
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            wait=wait_chain(*map(wait_fixed, (*_FIRST_PAUSES, _LONGEST_PAUSE))),
            stop=stop_after_attempt(1 + retries) | stop_before_delay(self.deadline - time.monotonic()),
            before_sleep=_announce_outage,
            reraise=True,
        )
        return retrying(self._send, method, path, json=payload, **content)

    def _send(self, method: str, path: str, **content: Any) -> requests.Response:
        timeouts = (_CONNECT_SECONDS, min(_ANSWER_SECONDS, max(self.deadline - time.monotonic(), _CONNECT_SECONDS)))
        try:
            # A redirect is App Service offering its sign-in page.
            response = self._session.request(
                method, self.url + path, timeout=timeouts, allow_redirects=False, **content
            )
        except requests.exceptions.SSLError as error:
            raise ApiError(f"No trusted connection to {self.url}: {_root_cause(error)}.") from None
        except requests.RequestException as error:
            raise ApiError(f"{self.url} did not answer: {_root_cause(error)}.") from None
        except BadInput as error:
            # Renewing the token needs the network too, so a failure after the first answer may pass.
            raise (ApiError(str(error)) if self._has_answered else error) from None
        if response.status_code >= 300:
            raise _refusal(response, self.url)
        self._has_answered = True
        return response

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token()}"
        return request


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status in (None, *_PASSING) and error.code != DAMAGED


def _announce_outage(state: RetryCallState) -> None:
    if state.outcome and state.attempt_number == len(_FIRST_PAUSES) + 1:
        say(f"{state.outcome.exception()} Trying again for up to {_OUTAGE_SECONDS // 60} minutes.", "yellow")


def _checked(url: str) -> tuple[str, bool]:
    """The API's root, and whether it is on this machine."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or parts.username or parts.password or parts.query or parts.fragment:
        raise BadInput("--url: give the app's address alone, such as https://<app>.azurewebsites.net")
    try:
        is_loopback = parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        is_loopback = False
    if parts.scheme == "http" and not is_loopback:
        raise BadInput("--url: use https. Over plain HTTP, your token is sent only to this machine.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/api')}/api", is_loopback


def _run(run_id: str) -> str:
    if not run_id.strip(" ."):
        raise BadInput("The run's ID is empty.")
    return f"/runs/{quote(run_id.strip(), safe='')}"


def _schedule(site: str, name: str) -> str:
    return f"/schedules/{quote(site, safe='')}/{quote(name, safe='')}"


def _with_options(order: StartRequest | ScheduleRequest) -> dict[str, Any]:
    return order.payload() | {"options": order.options.payload()}


def _parsed[T: BaseModel](model: type[T], response: requests.Response) -> T:
    try:
        return model.model_validate_json(response.content)
    except ValidationError:
        raise CommandError(f"{response.url} did not answer as rackready does. Check the URL and versions.") from None


def _refusal(response: requests.Response, url: str) -> ApiError:
    status = response.status_code
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        is_sign_in = status in (401, 403) or response.is_redirect
        advice = " Check your sign-in and --scope, or RACKREADY_TOKEN." if is_sign_in else ""
        return ApiError(f"{url} answered {status} {response.reason}.{advice}", status)
    return ApiError(problem.detail, status, problem.code)


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
