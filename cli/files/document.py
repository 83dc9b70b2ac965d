"""A master file as plain sections and lists that can be filled in. Its values stay the text that they were."""

import re
from typing import Any

import yaml

from shared.spec.loading.tree import Mapping, Node, Scalar, Sequence, is_empty

type Document = dict[str, Any]
type KeyPath = tuple[str | int, ...]

_TEXT = "tag:yaml.org,2002:str"
# Other programs read these files too, and take less for text than PyYAML does: not 00117739, nor Y or N.
_SURELY_TEXT = re.compile(r"(?![yYnN]$|_+\d)[^\W\d][^:]*|\d+(\.\d+){3}(/\d+)?|[a-z]+://.*")


def unshared(node: Node) -> Any:
    """Writes out what YAML's aliases share, so that a value given to one port cannot reach another."""
    if isinstance(node, Mapping):
        return {key: unshared(value) for key, value in node.values.items()}
    return [unshared(item) for item in node.items] if isinstance(node, Sequence) else node


def text_of(value: Any) -> str:
    return value.text.strip() if isinstance(value, Scalar) and not is_empty(value) else ""


def at(value: Any, *path: str | int) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def listed(found: object) -> list[Any]:
    """One entry may stand for a list."""
    return found if isinstance(found, list) else [found] if found else []


def put(section: Any, path: KeyPath, value: object) -> None:
    step, *rest = path
    if isinstance(step, int):
        section.extend({} for _ in range(len(section), step + 1))
    if not rest:
        section[step] = value
        return
    kind = list if isinstance(rest[0], int) else dict
    if not isinstance(inner := at(section, step), kind):
        # One entry may stand for a list.
        section[step] = [inner] if isinstance(inner, dict) else kind()
    put(section[step], tuple(rest), value)


def spelt(path: KeyPath) -> str:
    """The path as the reader's messages give it."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def as_yaml(document: Document) -> str:
    return yaml.dump(document, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=1000)


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def as_it_was(self, value: Scalar) -> yaml.Node:
        plain_tag = self.resolve(yaml.ScalarNode, value.text, (True, False))  # type: ignore[no-untyped-call]
        tag = value.tag or (_TEXT if value.quoted else plain_tag)
        return self.represent_scalar(tag, value.text, '"' if value.quoted else None)

    def as_text(self, text: str) -> yaml.Node:
        return self.represent_scalar(_TEXT, text, None if _SURELY_TEXT.fullmatch(text) else '"')

    def as_list(self, items: list[Any]) -> yaml.Node:
        is_short = not any(isinstance(item, dict | list) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)


_Writer.add_representer(Scalar, _Writer.as_it_was)
_Writer.add_representer(str, _Writer.as_text)
_Writer.add_representer(list, _Writer.as_list)
