"""One node's `machine`, while it is being written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sandbox.windows.fresh import Document
from shared.facts.node import Fact, Node
from shared.model import Model


@dataclass
class Draft:
    node: Node
    machine: Document = field(default_factory=lambda: {"complete": True})
    gaps: list[str] = field(default_factory=list)
    """What the node has and the simulated one will not."""
    asked: set[str] = field(default_factory=set)

    def fact[T: Model](self, fact: Fact[T]) -> T | None:
        self.asked.add(fact.name)
        return self.node.fact_if_known(fact)

    def section(self, *path: str) -> Document:
        found = self.machine
        for key in path:
            found = found.setdefault(key, {})
        return found

    def silence(self, *hosts: str) -> None:
        for host in hosts:
            if host not in (silent := self.section("site").setdefault("silent", [])):
                silent.append(host)

    def set_registry(self, key: str, values: Mapping[str, Any], volatile: bool = False) -> None:
        self.section("registry")[key.lower()] = {"volatile": volatile, "values": dict(values)}


def unusual(values: Mapping[str, Any], usual: Mapping[str, Any]) -> Document:
    """Keeps the file short. Only for keys whose fresh value does not follow from the master file."""
    return {key: value for key, value in values.items() if key not in usual or usual[key] != value}


def free_key(taken: Mapping[str, object], *wishes: str) -> str:
    """PowerShell tells no keys apart by their case."""
    known = {key.casefold() for key in taken}
    keys = (*wishes, *(f"{wishes[-1]} {number}" for number in range(2, len(known) + 3)))
    return next(key for key in keys if key and key.casefold() not in known)
