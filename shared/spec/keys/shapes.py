"""The forms that a key can take. Each both reads a part of the file and describes it as JSON Schema."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from shared.spec.loading.tree import KEY, Mapping, Node, Scalar, Sequence, is_empty
from shared.spec.problems import Place, quote
from shared.spec.spelling import bare, near_miss
from shared.text import NOT_UTF8, UNREADABLE

_MOST_ENTRIES = 256
WORDS = r"[,;\s]+"
"""What stands between the entries of a list that is written as one text."""
FOR_OTHER_TOOLS = ("_", ".", "x-")
"""A key that starts with one of these is meant for another tool."""
UNDECIDED = "TODO"
"""Stands for a value that the user has yet to choose."""
STILL_OPEN = "still to be decided"
NO_PARAMETER = "is not a key that Microsoft's templates have a parameter for, so the deployment would go without it"
_PLACEHOLDER = "REPLACE_WITH_"
"""Design tools, such as Microsoft's Odin, begin what they could not fill in with this."""

type Schema = dict[str, Any]
type Shape = Value | ListOf | MapOf | SectionOf

# Real words of this field that lie a slip or two from a key.
_OTHER_KEYS = frozenset({"wwnn", "sdn", "lan", "wan", "mode", "ipv6_address", "bmc_address", "gateway6", "nfs_servers"})


@dataclass(slots=True)
class Entry:
    """A section as it was read. A key that is absent, empty or faulty has the value None."""

    place: Place
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    faulty: set[str] = field(default_factory=set)
    """Keys whose problem has been reported, so that nothing more is concluded from them."""
    unreadable: bool = False

    def __getitem__(self, key: str) -> Any:
        return self.values.get(key)

    def section(self, key: str, *deeper: str) -> "Entry":
        entry: Entry = self[key] or Entry(self.at(key), unreadable=self.is_faulty(key))
        return entry.section(*deeper) if deeper else entry

    def each(self, key: str) -> tuple[Any, ...]:
        return self[key] or ()

    def is_faulty(self, *keys: str) -> bool:
        return self.unreadable or not self.faulty.isdisjoint(keys)

    def lacks(self, key: str) -> bool:
        return self[key] is None and not self.is_faulty(key)

    def at(self, key: str) -> Place:
        return self.place.key(key, self.lines.get(key))


@dataclass(frozen=True)
class Value:
    convert: Callable[[str], Any]
    """Raises ValueError with the rest of a sentence about the value: "is not an IPv4 address"."""
    json: Schema = field(default_factory=lambda: {"type": ["string", "number"]})
    secret: bool = False

    def read(self, node: Node, place: Place) -> Any:
        if not isinstance(node, Scalar):
            fault = f"expected one value, not {'a list' if isinstance(node, Sequence) else 'a section'}"
        elif (text := node.text.strip()) == UNDECIDED:
            fault = f"{STILL_OPEN}; replace {UNDECIDED}"
        elif _PLACEHOLDER in text.upper():
            fault = f"{STILL_OPEN}; replace the {_PLACEHOLDER} placeholder"
        else:
            try:
                _require_plain(text, node.tag)
                return self.convert(text)
            except ValueError as error:
                fault = f"{'the value' if self.secret else quote(text)} {error}"
        place.report(fault)
        return None

    def schema(self) -> Schema:
        return self.json


@dataclass(frozen=True)
class ListOf:
    """One entry may stand for a list, and with `separator` one text may hold several."""

    item: "Value | SectionOf"
    separator: str | None = None
    unique: bool = False
    limit: int = _MOST_ENTRIES
    may_be_empty: bool = False
    """`[]` is a value of its own, and not the same as leaving the key out."""

    def read(self, node: Node, place: Place) -> tuple[Any, ...] | None:
        items = node.items if isinstance(node, Sequence) else [node]
        if (count := sum(1 for item in items for _ in self._parts(item))) > self.limit:
            place.report(f"{count:,} entries are more than the limit of {self.limit:,}")
            return None
        values: list[Any] = []
        seen: set[Any] = set()
        for index, item in enumerate(items):
            at = Place(item.line, f"{place.path}[{index}]", place.problems) if item is not node else place
            for part in self._parts(item):
                values.append(value := self.item.read(part, at))
                if self.unique and value is not None:
                    if value in seen:
                        at.report(f"duplicate: {quote(str(value))} is already in this list")
                    seen.add(value)
        if isinstance(self.item, SectionOf):
            return tuple(value or Entry(place, unreadable=True) for value in values)
        return None if None in values else tuple(values)

    def _parts(self, item: Node) -> Iterator[Node]:
        if is_empty(item):
            return
        if self.separator and isinstance(item, Scalar) and item.tag is None and ": " not in item.text:
            yield from (Scalar(item.line, part) for part in re.split(self.separator, item.text) if part.strip())
        else:
            yield item

    def schema(self) -> Schema:
        item = self.item.schema()
        array = {"type": "array", "items": item, "maxItems": self.limit}
        return {"anyOf": [array, {"type": "string"} if self.separator else item]}


@dataclass(frozen=True)
class MapOf:
    """A section whose keys the user chooses."""

    item: Value
    limit: int = 50

    def read(self, node: Node, place: Place) -> dict[str, Any] | None:
        if not isinstance(node, Mapping) or len(node.values) > self.limit:
            place.report(f"expected a section of up to {self.limit} names, each with its value")
            return None
        said = {name: child for name, child in node.values.items() if not is_empty(child)}
        found = {
            name: self.item.read(child, Place(child.line, place.path, place.problems)) for name, child in said.items()
        }
        return {name: value for name, value in found.items() if value is not None and name.isprintable()}

    def schema(self) -> Schema:
        return {"type": "object", "additionalProperties": self.item.schema()}


@dataclass(frozen=True)
class Key:
    shape: Shape
    description: str
    required: bool = False
    mistaken: tuple[str, ...] = ()
    """Other words that people write for it."""

    @staticmethod
    def section(description: str, /, *, required: bool = False, **keys: "Key") -> "Key":
        return Key(SectionOf(keys), description, required)

    @staticmethod
    def sections(description: str, /, *, limit: int = _MOST_ENTRIES, **keys: "Key") -> "Key":
        return Key(ListOf(SectionOf(keys), limit=limit), description)


@dataclass(frozen=True)
class SectionOf:
    """A section of the file. Unknown keys are ignored, unless they look like a mistake."""

    keys: dict[str, Key]
    is_closed: bool = False
    """No unknown key is ignored, because each would have changed the deployment."""

    def read(self, node: Node, place: Place) -> Entry | None:
        if not isinstance(node, Mapping):
            found = "a list" if isinstance(node, Sequence) else "one value"
            place.report(f"expected a section with keys such as {next(iter(self.keys))}, not {found}")
            return None
        return self.entry(node, place)

    def entry(self, node: Mapping, place: Place) -> Entry:
        entry = Entry(place, lines=node.key_lines)
        for name, child in node.values.items():
            if name not in self.keys:
                self._check_unknown(name, node, entry)
            elif _says_none(child, self.keys[name].shape):
                entry.values[name] = ()
            elif not is_empty(child) and not _is_blank_form(child, self.keys[name].shape):
                if (value := self.keys[name].shape.read(child, entry.at(name))) is None:
                    entry.faulty.add(name)
                elif value != ():
                    entry.values[name] = value
        self._require(entry)
        return entry

    def _require(self, entry: Entry) -> None:
        for name, key in self.keys.items():
            if key.required and entry.lacks(name):
                if isinstance(key.shape, SectionOf):
                    key.shape._require(entry.section(name))
                else:
                    entry.at(name).report(f"is missing. {key.description}")
                entry.faulty.add(name)

    def _check_unknown(self, name: str, node: Mapping, entry: Entry) -> None:
        line = Place(node.key_lines[name], entry.place.path, entry.place.problems)
        value = node.values[name]
        if name.startswith(FOR_OTHER_TOOLS) and name.lstrip("_.") not in self.keys:
            return
        if not KEY.fullmatch(name) and (meant := self._buried_in(name)):
            line.report(f"{meant} is not written as a key here; write `{meant}: value`, with a space after the colon")
            entry.faulty.add(meant)
        elif node.in_braces and isinstance(value, Scalar) and not value.text and not value.quoted:
            line.report("a value has no key; between braces, put a list in [brackets] and quote a value with a comma")
        elif meant := self._meant_by(name, node):
            entry.at(name).report(f"unknown key; did you mean {meant}?")
            entry.faulty.add(meant)
        elif self.is_closed and not is_empty(value):
            (entry.at(name) if KEY.fullmatch(name) else line).report(NO_PARAMETER)

    def _buried_in(self, text: str) -> str | None:
        """`gateway:192.0.2.1` is a key to YAML, and so is a JSON key together with the comment before it."""
        found = re.match(r"(\w+) ?[:=]", text) or re.search(r'"(\w+)"$', text[-66:])
        return found[1] if found and found[1] in self.keys else None

    def _meant_by(self, name: str, node: Mapping) -> str | None:
        if name in _OTHER_KEYS:
            return None
        absent = [known for known in self.keys if known not in node.values]
        return (
            near_miss(name, self.keys)
            or near_miss(name, absent, generous=True)
            or next((known for known in absent if bare(name) in self.keys[known].mistaken), None)
        )

    def schema(self) -> Schema:
        properties = {
            name: {"description": key.description} | (key.shape.schema() if key.required else _or_empty(key.shape))
            for name, key in self.keys.items()
        }
        required = [name for name, key in self.keys.items() if key.required]
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _or_empty(shape: Shape) -> Schema:
    schema = shape.schema()
    return {"anyOf": [*schema.get("anyOf", [schema]), {"enum": [None, ""]}]}


def _says_none(node: Node, shape: Shape) -> bool:
    return isinstance(shape, ListOf) and shape.may_be_empty and isinstance(node, Sequence) and not node.items


def _is_blank_form(node: Node, shape: Shape) -> bool:
    """A section that has its keys, as a template gives them, but no values."""
    if not (isinstance(node, Mapping) and isinstance(shape, SectionOf)):
        return False
    return all(key in shape.keys and is_empty(value) for key, value in node.values.items())


def _require_plain(text: str, tag: str | None) -> None:
    if UNREADABLE in text:
        raise ValueError(NOT_UTF8)
    if tag is not None:
        raise ValueError("has a YAML tag, which is not supported; quote a value that starts with !")
    if not text.isprintable():
        raise ValueError("holds an invisible character; type it again, and put a Windows path in single quotes")
    if text.startswith(tuple("\u2018\u2019\u201c\u201d\u201e")):
        raise ValueError("is in typographic quotation marks; use straight ones")
