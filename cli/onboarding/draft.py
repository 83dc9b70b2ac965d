"""A master file in the making. None stands for what the user must still decide."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from ipaddress import IPv4Interface, IPv4Network
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from cli.files.document import Document, at, put
from shared.spec.keys import deployment_keys, template_keys
from shared.spec.keys.shapes import UNDECIDED, Value
from shared.spec.loading.tree import Scalar
from shared.spec.model import AddressMode, Architecture, Identity, Intent, SecretReference
from shared.spec.problems import Place
from shared.spec.spelling import bare

KEYS = deployment_keys.KEYS | template_keys.KEYS
_HINTS = {"identity": "active_directory, or local_identity for a site without a domain"}


@dataclass(frozen=True)
class Question:
    """Stands for a value that is still to be decided."""

    hint: str


@dataclass
class DraftPort:
    name: str | None
    mac: str | None
    holds: tuple[IPv4Interface, ...] = ()
    roles: tuple[str, ...] | None = None
    mode: AddressMode | None = None
    is_management: bool = False


@dataclass
class DraftNode:
    name: str | None
    arc_name: str | None
    address: str | None = None
    serial_number: str | None = None
    ports: list[DraftPort] = field(default_factory=list)
    keys: dict[str, Any] = field(default_factory=dict)


@dataclass
class Draft:
    subscription_id: str | None = None
    resource_group: str | None = None
    cluster: str | None = None
    architecture: Architecture | None = None
    nodes: list[DraftNode] = field(default_factory=list)
    mode: AddressMode | None = None
    subnet: IPv4Network | None = None
    gateway: str | None = None
    dns_servers: tuple[str, ...] | None = None
    intents: tuple[Intent, ...] = ()
    username: str | None = None
    password: SecretReference | None = None
    keys: dict[str, Any] = field(default_factory=dict)
    """What only the deployment needs, nested as in the file. Nodes and intents have some too."""
    intent_keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    """The parameters that have no place in a master file."""


def accepted(kind: Value, found: object) -> Any:
    """The value as the master file's reader takes it, or None if it would not: a placeholder is left to decide."""
    return kind.read(Scalar(1, found), Place(1, "", [])) if isinstance(found, str) and found.strip() else None


def carried(kind: Value, found: object) -> Any:
    """For an optional key. A value that would not be accepted is marked, so that no default takes its place."""
    if found is None or not str(found).strip():
        return None
    value = accepted(kind, str(found) if isinstance(found, bool) else found)
    return UNDECIDED if value is None else value


def translated(found: object, **words: object) -> Any:
    """Like `carried`, for one of the templates' words, which the master file spells in its own way."""
    if found is None or not str(found).strip():
        return None
    return next((ours for theirs, ours in words.items() if bare(theirs) == bare(str(found))), UNDECIDED)


def said(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value not in (None, [], {})}


def nested(by_path: dict[str, Any], given: Document | None = None) -> Document:
    """Nests the values as in the master file, around the keys that are given already."""
    tree = deepcopy(given or {})
    for path, value in said(**by_path).items():
        if at(tree, *path.split(".")) is None:
            put(tree, tuple(path.split(".")), value)
    return tree


def _with_questions(keys: dict[str, Any]) -> dict[str, Any]:
    """Adds the keys that a deployment needs and that the sources did not give."""
    is_local = at(keys, "scenario", "identity") is Identity.LOCAL_IDENTITY
    of_identity = ("dns_zone",) if is_local else ("domain", "ou_path", "user", "user_password")
    needed = {name: KEYS[name] for name in ("identity", "pool_start", "pool_end", *of_identity)}
    return nested({path: Question(_HINTS.get(name, key.description)) for name, (path, key) in needed.items()}, keys)


def render(draft: Draft) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _as_yaml
    environment.filters["lines"] = _as_lines
    template = Path(__file__).with_name("infrastructure.yml.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(site=draft, keys=_with_questions(draft.keys))


def _as_lines(keys: dict[str, Any] | None, indent: int) -> str:
    lines = ""
    for key, value in (keys or {}).items():
        lines += f"{' ' * indent}{key}:"
        if isinstance(value, dict):
            lines += "\n" + _as_lines(value, indent + 2)
        elif isinstance(value, Question):
            lines += f" {UNDECIDED} # {value.hint}\n"
        elif isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
            lines += "\n" + "".join(f"{' ' * indent}  - {_as_yaml(entry)}\n" for entry in value)
        else:
            lines += f" {_as_yaml(value)}\n"
    return lines


def _as_yaml(value: object) -> str:
    return UNDECIDED if value in (None, UNDECIDED) else json.dumps(value, default=str, ensure_ascii=False)
