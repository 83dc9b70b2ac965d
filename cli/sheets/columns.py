"""Which key of the master file a heading means, and how that key's cells are read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from cli.files.document import Document, KeyPath, at, listed, text_of
from cli.sheets.cells import RETYPE, Cell, Row
from shared.spec.keys import values
from shared.spec.keys.run_keys import MASTER_FILE
from shared.spec.keys.schema import LENIENT_KEYS
from shared.spec.keys.shapes import ListOf, MapOf, SectionOf, Shape, Value
from shared.spec.loading.tree import KEY, Scalar
from shared.spec.problems import Place, SpecProblem
from shared.spec.spelling import bare, near_miss

SITE, NODE = ("cluster", "name"), ("nodes", 0, "name")
"""A node's key has the path that it has in the base file, whose one node is the pattern for all."""
_PORTS = ("nodes", "network_adapters")
_MANAGEMENT_PORT = "nodes.management"
_SHORT = {
    bare(heading): path
    for path, headings in {
        "cluster.name": ("site", "site name", "cluster", "cluster name"),
        "azure.subscription_id": ("subscription", "subscription id"),
        "azure.resource_group": ("resource group",),
        "networking.management.subnet": ("subnet",),
        "networking.management.gateway": ("gateway", "default gateway"),
        "networking.management.dns_servers": ("dns", "dns servers"),
        "networking.management.vlan_id": ("vlan", "vlan id"),
        "networking.ntp_servers": ("ntp", "ntp servers"),
        "site.time_zone": ("time zone",),
        "nodes.name": ("node", "node name", "host name"),
        "nodes.serial_number": ("serial", "serial number", "serial no", "service tag"),
        "nodes.arc_machine_name": ("arc machine", "arc machine name"),
        f"{_MANAGEMENT_PORT}.ip_address": ("ip", "ip address", "management ip"),
        f"{_MANAGEMENT_PORT}.mac_address": ("mac", "mac address", "management mac"),
    }.items()
    for heading in headings
}
_OF_A_PORT = {
    "mac": "mac_address",
    "ip": "ip_address",
    "switch": "switch_port.switch",
    "switchport": "switch_port.port",
}
FOR_NOTES = re.compile(r"#.*|(note|comment|remark)s?", re.IGNORECASE | re.DOTALL)
_ASIDE = re.compile(r"\s*\([^()]*\)$")
_LONGEST_LIST = 64
_LEAVE_OUT = "To leave the column out, begin its heading with #"


@dataclass(frozen=True)
class Column:
    heading: Cell
    path: KeyPath
    shape: Value | ListOf | None
    """None for a key that only other tools read."""

    def place(self, cell: Cell) -> str:
        return f"{cell.place} ({self.heading.text})"

    def value(self, cell: Cell) -> Any:
        """Raises ValueError with what is wrong. Two spellings of a value give the same file."""
        if cell.fault:
            raise ValueError(cell.fault)
        if cell.is_number and self.path[-1] == "serial_number":
            raise ValueError(f"is stored as a number, so it may have lost leading zeros; {RETYPE}")
        if not (isinstance(self.shape, ListOf) and isinstance(self.shape.item, Value)):
            return _checked(self.shape if isinstance(self.shape, Value) else None, cell.text)
        parts = re.split(f"{self.shape.separator or '[,;]'}|\n", cell.text)
        return [_checked(self.shape.item, part.strip()) for part in parts if part.strip()]


def is_header(row: Row) -> bool:
    """It names the site's column and the node's."""
    meant = {bare(_short_for(cell.text) or cell.text) for cell in row}
    return {"clustername", "nodesname"} <= meant


def column_of(heading: Cell, base: Document) -> Column | None:
    """None if the heading names no key. Raises ValueError if it may well mean one, and which is not certain."""
    words, short = _ASIDE.sub("", heading.text), _short_for(heading.text)
    steps = _steps(short) if short else _of_port(words, base) or _steps(words)
    if len(steps) < 2:
        steps = _of_one_word(words)
    if not steps:
        return None
    if bare(steps[0]) == "node":
        steps[0] = "nodes"
    if short and short.startswith(_MANAGEMENT_PORT):
        steps[1:2] = _management_port(base)
    return Column(heading, *_resolved(steps, base))


def _short_for(heading: str) -> str | None:
    """A path is never taken for a short heading: `site.name` is a key of its own."""
    words = _ASIDE.sub("", heading)
    return _SHORT.get(bare(words)) if len(_steps(words)) < 2 else None


def _checked(shape: Value | None, text: str) -> Any:
    problems: list[SpecProblem] = []
    value = (shape or values.TEXT).read(Scalar(0, text), Place(0, "", problems))
    if problems:
        raise ValueError(problems[0].message)
    if shape in (values.MAC, values.WWPN, values.YES_OR_NO) or type(value) is int:
        return value
    return Scalar(0, text) if shape is None and re.fullmatch("0|[1-9][0-9]{0,8}|true|false", text) else text


def _steps(path: str) -> list[str]:
    """A full stop with a space beside it belongs to a phrase, such as "Tel. no"."""
    return [] if ". " in path else [step.strip() for step in re.split(r"[.\[\]]", path) if step.strip()]


def _of_port(heading: str, base: Document) -> list[str]:
    """Reads `mgmt1 MAC`, or `mgmt1.switch_port.port`."""
    keys = {bare(key): key for key in _keys_below(_PORTS)} | _OF_A_PORT
    names = [text_of(at(port, "name")) for port in listed(at(base, "nodes", 0, "network_adapters"))]
    for name in filter(bare, names):
        if bare(heading).startswith(bare(name)) and (key := keys.get(bare(heading).removeprefix(bare(name)))):
            return [*_PORTS, name, *key.split(".")]
    if re.fullmatch(r"[^.]+[ ._-]mac([ _]address)?", heading, re.IGNORECASE):
        raise ValueError(f"names none of the base file's ports, which are {', '.join(names) or 'none'}. {_LEAVE_OUT}")
    return []


def _of_one_word(heading: str) -> list[str]:
    """Ignoring a column that was meant to count would give each site the base file's value."""
    paths = [".".join(path) for path in _shapes() if bare(path[-1]) == bare(heading)]
    if paths == [f"nodes.{heading.lower().replace(' ', '_')}"]:
        return paths[0].split(".")
    if paths:
        raise ValueError(f"may mean {' or '.join(paths[:3])}; write the key's whole path. {_LEAVE_OUT}")
    if len(heading) > 3 and (guess := near_miss(heading, _SHORT, generous=True)):
        raise ValueError(f"is not a known heading; did you mean {_SHORT[guess]}? {_LEAVE_OUT}")
    return []


def _management_port(base: Document) -> list[str]:
    def manages(port: Any) -> bool:
        roles = " ".join(map(text_of, listed(at(port, "roles")))).lower()
        return "management" in roles and text_of(at(port, "ip_assignment")).lower() != "none"

    ports = list(filter(manages, listed(at(base, "nodes", 0, "network_adapters"))))
    assigned = [port for port in ports if text_of(at(port, "ip_assignment"))] or ports
    names = [text_of(at(port, "name")) for port in assigned]
    if len(names) > 1:
        raise ValueError(f"may be for {' or '.join(names)}; put the port's name in front")
    return ["network_adapters", *names] if names else ["management"]


def _resolved(steps: list[str], base: Document) -> tuple[KeyPath, Value | ListOf | None]:
    """Spells each key as the format or the base file does, and turns a list entry's name into its place."""
    path: list[str | int] = []
    keys: tuple[str, ...] = ()
    while steps:
        keys += (_key(steps.pop(0), keys, at(base, *path)),)
        path.append(keys[-1])
        shape, entries = _shapes().get(keys), at(base, *path)
        if keys == ("nodes",):
            path.append(0)
        elif steps and (isinstance(shape, ListOf) or isinstance(entries, list)):
            path.append(_place_of(steps.pop(0), listed(entries), keys))
        elif steps and (isinstance(shape, Value) or text_of(entries)):
            raise ValueError(f"{'.'.join(keys)} is one value, and has no keys")
    if isinstance(shape, ListOf) and isinstance(path[-1], int):
        shape = shape.item
    if _keys_below(keys) or isinstance(shape, SectionOf | MapOf) or isinstance(at(base, *path), dict):
        raise ValueError("is a whole section; name one of its keys")
    parent = _shapes().get(keys[:-1])
    return tuple(path), parent.item if isinstance(parent, MapOf) else shape


def _key(word: str, above: tuple[str, ...], section: Any) -> str:
    known = [*dict.fromkeys(key.partition(".")[0] for key in _keys_below(above))]
    given = list(section) if isinstance(section, dict) else []
    if same := [key for key in (*known, *given) if bare(key) == bare(word)]:
        return same[0]
    if guess := near_miss(word, known):
        raise ValueError(f"{word} is not a key here; did you mean {guess}?")
    if word.isdecimal() or not (KEY.fullmatch(word) or isinstance(_shapes().get(above), MapOf)):
        raise ValueError(f"is not a key's path, such as azure.location or nodes.zone. {_LEAVE_OUT}")
    return word


def _place_of(word: str, entries: list[Any], keys: tuple[str, ...]) -> int:
    names = [text_of(at(entry, "name")) for entry in entries]
    if places := [place for place, name in enumerate(names) if name.casefold() == word.casefold()]:
        return places[0]
    if word.isdecimal() and int(word) < _LONGEST_LIST:
        return int(word)
    choices = ", ".join(filter(None, (*names, "a number from 0")))
    raise ValueError(f"{'.'.join(keys)} is a list; say which entry is meant: {choices}")


@cache
def _keys_below(above: tuple[str, ...]) -> tuple[str, ...]:
    depth = len(above)
    return tuple(".".join(path[depth:]) for path in _shapes() if len(path) > depth and path[:depth] == above)


@cache
def _shapes() -> dict[tuple[str, ...], Shape]:
    """Every key that rackready reads, by its path. A list adds nothing to the path."""

    def below(path: tuple[str, ...], shape: Shape) -> Iterator[tuple[tuple[str, ...], Shape]]:
        yield path, shape
        section = shape.item if isinstance(shape, ListOf) else shape
        for name, key in section.keys.items() if isinstance(section, SectionOf) else ():
            yield from below((*path, name), key.shape)

    roots = [*LENIENT_KEYS, *MASTER_FILE.keys.items()]
    found = dict(pair for path, key in roots for pair in below(tuple(path.split(".")), key.shape))
    return found | {("site", "time_zone"): values.TEXT}
