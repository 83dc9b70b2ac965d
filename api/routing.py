"""`@Route`: who may call a handler, what it is given, how it fails, and what the OpenAPI document says of it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Annotated, Any, get_type_hints
from urllib.parse import parse_qsl, urlsplit

import azure.durable_functions as df
import azure.functions as func
import grpc
from azure.core.exceptions import AzureError
from pydantic import BaseModel, StringConstraints, TypeAdapter, ValidationError
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from api.callers import PRINCIPAL_HEADER, Caller, identify, identity_of, require_role_at, roles_at
from api.problems import Refusal, causes_of
from shared.clients import Clients, current
from shared.clients.records.runs import RUN_ID
from shared.contract import DAMAGED, PROBLEM_JSON, Cause, Problem, Role
from shared.report.formats.page import refusal_page
from shared.report.formats.render import HTML, Rendered
from shared.run.record import Run, RunStatus
from shared.run.store_errors import Damaged, DiskFull
from shared.settings import Settings
from shared.text import without_mark

type RunId = Annotated[str, StringConstraints(pattern=f"^{RUN_ID.pattern}$")]
type SiteName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")]
type Handler = Callable[..., BaseModel | Rendered | None]

ANYONE: tuple[Role, ...] = ()
READERS = (Role.READER, Role.OPERATOR, Role.APPROVER)
OPERATORS = (Role.OPERATOR,)

OUTAGES = (AzureError, OSError, grpc.RpcError)
"""What the record store and the engine raise when they cannot be reached."""

_FORM = "application/x-www-form-urlencoded"

# Reports quote text from files and nodes, and are served from the origin of the reader's sign-in cookie.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_PAGE_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; form-action 'self'",
    # Under no-referrer a form names no origin, and App Service authentication refuses it as a forgery.
    "Referrer-Policy": "same-origin",
    # A page that opens ours in a window must not be able to steer that window.
    "Cross-Origin-Opener-Policy": "same-origin",
}
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}

log = logging.getLogger("rackready.api")
blueprint = df.Blueprint(http_auth_level=func.AuthLevel.ANONYMOUS)


@dataclass(frozen=True)
class Context:
    request: func.HttpRequest
    engine: df.SyncDurableFunctionsClient
    clients: Clients
    reply_headers: dict[str, str] = field(default_factory=dict)

    @cached_property
    def caller(self) -> Caller:
        return identify(self.request.headers.get(PRINCIPAL_HEADER), self.clients.settings)

    @property
    def is_browser(self) -> bool:
        accepted = parse_accept_header(self.request.headers.get("Accept"), MIMEAccept)
        return accepted.best_match(("application/json", "text/html")) == "text/html"

    def run(self, run_id: str) -> Run:
        return _or_404(self.clients.records.run(run_id), run_id)

    def status(self, run_id: str) -> RunStatus:
        return _or_404(self.clients.records.status(run_id), run_id)

    def may_read(self, site: str) -> bool:
        return not roles_at(site, self.caller, self.clients.settings).isdisjoint(READERS)

    def require_operator_of(self, site: str) -> None:
        require_role_at(site, OPERATORS, self.caller, self.clients.settings)


@dataclass
class Route:
    """Registers `handler(context, ...)` as an HTTP function for callers who hold one of `roles`.

    The handler's annotations say the rest. Each `{name}` in the path is a parameter; `query`, `headers`, and `body` or
    `form` are models; it returns a model, a rendered document or nothing. Its docstring and `errors`, the refusals that
    are its own, go into the OpenAPI document. `or_requester` also admits whoever asked for the run in the path. A route
    that `is_page` is for people: its HTML may post a form to the app, and a browser gets its refusals as HTML.

    If the path names a run or a site, the role must hold at that site. A handler that finds sites elsewhere asks the
    context.
    """

    method: str
    path: str
    roles: tuple[Role, ...]
    _: KW_ONLY
    or_requester: bool = False
    status: int = 200
    errors: Mapping[int, str] = field(default_factory=dict)
    max_bytes: int = 64 * 1024
    is_page: bool = False

    def __call__[H: Handler](self, handler: H) -> H:
        self.handler: Handler = handler
        ROUTES.append(self)

        def function(req: func.HttpRequest, engine: df.SyncDurableFunctionsClient) -> func.HttpResponse:
            return self.answer(Context(req, engine, current()))

        function.__name__ = handler.__name__
        trigger = blueprint.route(route=self.path, methods=[self.method], auth_level=func.AuthLevel.ANONYMOUS)
        trigger(blueprint.durable_client_input("engine")(function))
        return handler

    @property
    def body_type(self) -> str:
        return _FORM if "form" in self.types else "application/json"

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def path_parameters(self) -> dict[str, TypeAdapter[Any]]:
        return {name: TypeAdapter(kind) for name, kind in self.types.items() if f"{{{name}}}" in self.path}

    def answer(self, context: Context) -> func.HttpResponse:
        label = f"{self.method} /{self.path} {dict(context.request.route_params)!r:.200}"
        try:
            self._authorise(context)
            body = self.handler(context, **self._arguments(context))
            return _response(self.status, body, (_PAGE_HEADERS if self.is_page else {}) | context.reply_headers)
        except Refusal as refusal:
            problem = refusal.problem
        except Damaged as damage:
            log.error("%s: %s", label, damage)
            problem = Refusal(500, f"{damage}.", code=DAMAGED).problem
        except DiskFull as full:
            log.error("%s: %s", label, full)
            problem = Refusal(507, f"{full}.").problem
        except OUTAGES:
            log.exception("%s met an outage", label)
            problem = Refusal(503, "The record store or the orchestration engine did not answer. Try again.").problem
        except Exception:
            log.exception("%s failed", label)
            problem = Refusal(500, "The app failed on this request. Its log has the cause.").problem
        log.info("%s answered %d", label, problem.status)
        return _response(problem.status, self._worded(problem, context), _HEADERS_BY_STATUS.get(problem.status, {}))

    def _worded(self, problem: Problem, context: Context) -> Rendered:
        if self.is_page and context.is_browser:
            return Rendered(refusal_page(problem.title, problem.detail).encode(), HTML)
        return Rendered(problem.model_dump_json(exclude_defaults=True).encode(), PROBLEM_JSON)

    def _authorise(self, context: Context) -> None:
        if not self.roles:
            return
        caller, settings = context.caller, context.clients.settings
        run = self._run(context) if self.or_requester else None
        # Email addresses are not compared here, because two accounts can share one.
        if run and identity_of(run.requested_by) == identity_of(caller.person):
            return
        if caller.roles.isdisjoint(self.roles):
            raise Refusal(403, f"{caller.person.name} needs the app role {' or '.join(self.roles)} for this.")
        if settings.sites and (site := self._site(context)):
            require_role_at(site, self.roles, caller, settings)

    def _run(self, context: Context) -> Run | None:
        run_id = self._path_arguments(context.request).get("run_id")
        return context.clients.records.run(run_id) if run_id else None

    def _site(self, context: Context) -> str | None:
        run = self._run(context)
        return run.site if run else self._path_arguments(context.request).get("site")

    def _arguments(self, context: Context) -> dict[str, Any]:
        request = context.request
        arguments = self._path_arguments(request)
        if self.roles:  # A monitor may add what it likes to the open health route, to get past caches.
            self._check_query_names(request)
        sources: dict[str, Callable[[type[BaseModel]], BaseModel]] = {
            "query": lambda model: model.model_validate(dict(request.params)),
            "headers": lambda model: model.model_validate({key.lower(): text for key, text in request.headers.items()}),
            "body": lambda model: model.model_validate_json(data, strict=True, extra="forbid"),
            "form": lambda model: model.model_validate(_fields_in(data), extra="forbid"),
        }
        data = self._body(context) if self.method == "POST" else b""
        for name in filter(self.types.__contains__, sources):
            try:
                arguments[name] = sources[name](self.types[name])
            except ValidationError as error:
                raise Refusal(400, f"Something is wrong in the request's {name}:", causes_of(error)) from None
        return arguments

    def _check_query_names(self, request: func.HttpRequest) -> None:
        """Refuses unknown parameters, since ignoring a misspelt filter would give a misleading answer."""
        known = self.types["query"].model_fields if "query" in self.types else {}
        message = f"not a known parameter; this route takes {', '.join(known) or 'none'}"
        if causes := [Cause(path=name[:100], message=message) for name in request.params if name not in known]:
            raise Refusal(400, "Something is wrong in the request's query:", causes)

    def _path_arguments(self, request: func.HttpRequest) -> dict[str, Any]:
        arguments = {}
        for name, adapter in self.path_parameters.items():
            text = request.route_params.get(name)
            try:
                arguments[name] = adapter.validate_python(text)
            except ValidationError as error:
                raise Refusal(404, f"There is nothing with the {name} {text!r:.100}:", causes_of(error)) from None
        return arguments

    def _body(self, context: Context) -> bytes:
        request = context.request
        if request.headers.get("Content-Type", "").partition(";")[0].strip().lower() != self.body_type:
            raise Refusal(415, f"Send the header Content-Type: {self.body_type}, even with no body.")
        # Another site's page can make a browser post a form, cookie and all. It cannot make it post JSON.
        if self.body_type == _FORM:
            _require_own_page(request, context.clients.settings)
        if len(request.get_body()) > self.max_bytes:
            raise Refusal(413, f"The body is over this route's limit of {self.max_bytes:,} bytes.")
        return without_mark(request.get_body()) or b"{}"


ROUTES: list[Route] = []


def _require_own_page(request: func.HttpRequest, settings: Settings) -> None:
    """No page can set either header. `same-site` is not enough, and a request with neither header is refused."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_own = site == "same-origin"
    else:
        own = urlsplit(settings.public_url or request.url)
        is_own = request.headers.get("Origin") == f"{own.scheme}://{own.netloc}".lower()
    if not is_own:
        raise Refusal(403, "This form was not sent from the app's own page, so it changed nothing.")


def _fields_in(body: bytes) -> dict[str, str]:
    pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    if len(fields := dict(pairs)) < len(pairs):
        raise Refusal(400, "The form gives a field twice.")
    return fields


def _or_404[R: Run](run: R | None, run_id: str) -> R:
    if run is None:
        raise Refusal(404, f"There is no run {run_id}.")
    return run


def _response(status: int, result: BaseModel | Rendered | None, headers: Mapping[str, str]) -> func.HttpResponse:
    if result is None:
        return func.HttpResponse(status_code=status, headers={**_HEADERS, **headers})
    if isinstance(result, BaseModel):
        result = Rendered(result.model_dump_json().encode(), "application/json")
    return func.HttpResponse(
        result.data,
        status_code=status,
        headers={**_HEADERS, **headers, "Content-Type": result.content_type},
        mimetype=result.content_type.partition(";")[0],
    )
