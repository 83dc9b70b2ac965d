"""The routes that describe the app."""

import inspect
from functools import cache
from http import HTTPStatus
from types import NoneType
from typing import Any, get_args

from pydantic import BaseModel, JsonValue, RootModel, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from api.routing import ANYONE, READERS, ROUTES, Context, Route
from shared.contract import PROBLEM_JSON, Health, Problem
from shared.report.formats.render import Rendered
from shared.report.model import Report

type Json = dict[str, Any]
type Shape = tuple[Any, JsonSchemaMode]

_REFERENCE = "#/components/schemas/{model}"
_TEXT_TYPES = ("text/html", "text/markdown", "application/xml")


class OpenApiDocument(RootModel[dict[str, JsonValue]]):
    """OpenAPI 3.1."""


@Route("GET", "health", ANYONE)
def get_health(context: Context) -> Health:
    """Check that the app is up."""
    return Health(authentication=context.clients.settings.platform_authentication)


@Route("GET", "openapi.json", READERS)
def get_openapi(context: Context) -> OpenApiDocument:
    """Get this OpenAPI document."""
    return OpenApiDocument(document())


@cache
def document() -> Json:
    shapes: list[Shape] = [(Problem, "serialization")]
    for declared in ROUTES:
        if body := _body(declared):
            shapes.append((body, "validation"))
        if model := _answer(declared)[0]:
            shapes.append((model, "serialization"))
    schemas, definitions = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in shapes], ref_template=_REFERENCE
    )
    components: Json = dict(definitions["$defs"])
    paths: Json = {}
    for declared in sorted(ROUTES, key=lambda declared: (declared.path, declared.method)):
        operation = _operation(declared, schemas) | {"parameters": _parameters(declared, components)}
        paths.setdefault(f"/{declared.path}", {})[declared.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "rackready", "version": "1"},
        "servers": [{"url": "/api"}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"entra": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(declared: Route, schemas: dict[Shape, Json]) -> Json:
    summary, _, description = (inspect.getdoc(declared.handler) or "").partition("\n\n")
    callers = [*declared.roles, *(["the run's requester"] if declared.or_requester else [])]
    responses = {str(declared.status): _success(declared, schemas)}
    for status, meaning in sorted(_errors(declared).items()):
        content = {PROBLEM_JSON: {"schema": schemas[Problem, "serialization"]}}
        responses[str(status)] = {"description": meaning, "content": content}
    operation: Json = {
        "operationId": declared.handler.__name__,
        "summary": summary,
        "description": f"For {', '.join(callers) or 'anyone'}. {description}".strip(),
        "security": [{"entra": []}] if declared.roles else [],
        "responses": responses,
    }
    if body := _body(declared):
        operation["requestBody"] = {
            "required": any(field.is_required() for field in body.model_fields.values()),
            "content": {declared.body_type: {"schema": schemas[body, "validation"]}},
        }
    return operation


def _success(declared: Route, schemas: dict[Shape, Json]) -> Json:
    model, text_types = _answer(declared)
    success: Json = {"description": HTTPStatus(declared.status).phrase}
    as_json = {"application/json": {"schema": schemas[model, "serialization"]}} if model else {}
    if content := as_json | {content_type: {"schema": {"type": "string"}} for content_type in text_types}:
        success["content"] = content
    return success


def _body(declared: Route) -> type[BaseModel] | None:
    return declared.types.get("body") or declared.types.get("form")


def _answer(declared: Route) -> tuple[type[BaseModel] | None, tuple[str, ...]]:
    """The model of the route's JSON, and its other content types. `Model | Rendered` is a model or its page."""
    result = declared.types["return"]
    if result is Rendered:
        return (None, ("text/html",)) if declared.is_page else (Report, _TEXT_TYPES)
    if Rendered in get_args(result):
        return get_args(result)[0], ("text/html",)
    return None if result is NoneType else result, ()


def _errors(declared: Route) -> dict[int, str]:
    errors = {}
    if declared.roles:
        errors[400] = "The request is malformed."
        errors[401] = "The caller is not signed in."
        errors[403] = "The caller may not do this."
        errors[500] = "The app failed, or a record that the answer needs is damaged."
        errors[503] = "The record store or the engine is out of reach. Try again."
        errors[507] = "The disk that holds the records is full."
    if declared.path_parameters:
        errors[404] = "The path names nothing."
    if declared.method == "POST":
        errors[413] = f"The body is over {declared.max_bytes:,} bytes."
        errors[415] = f"The content type is not {declared.body_type}."
    return errors | dict(declared.errors)


def _parameters(declared: Route, components: Json) -> list[Json]:
    """Describes the route's parameters, and adds the types that they use to `components`."""
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": adapter.json_schema(ref_template=_REFERENCE)}
        for name, adapter in declared.path_parameters.items()
    ]
    for argument, place in (("query", "query"), ("headers", "header")):
        model: type[BaseModel] | None = declared.types.get(argument)
        if model:
            schema = model.model_json_schema(ref_template=_REFERENCE)
            components.update(schema.get("$defs", {}))
            parameters += [
                {"name": name, "in": place, "schema": _without_null(field)}
                for name, field in schema["properties"].items()
            ]
    return parameters


def _without_null(schema: Json) -> Json:
    """Drops null from an optional parameter's type, since a URL can only leave a parameter out."""
    if "anyOf" not in schema:
        return schema
    given: Json = schema["anyOf"][0]
    return given | {key: value for key, value in schema.items() if key not in ("anyOf", "default")}
