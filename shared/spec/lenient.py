"""Reading the keys that only the deployment needs. A wrong value in one is a fault, and leaves the file valid."""

from contextlib import suppress
from typing import Any

from shared.spec.document import Mapping
from shared.spec.model import Fault
from shared.spec.problems import SpecError, SpecProblem
from shared.spec.shapes import STILL_OPEN, Entry, Key, Place, given
from shared.text import NOT_UTF8


def read_leniently(
    root: Mapping, keys: dict[str, tuple[str, Key]], problems: list[SpecProblem]
) -> tuple[dict[str, Any], tuple[Fault, ...]]:
    """Returns the sound values by field, and the faults. Only a value that is not UTF-8 makes the file invalid."""
    found: list[SpecProblem] = []
    fields = {}
    with suppress(SpecError):  # There are too many faults to go on.
        for name, (path, key) in keys.items():
            if node := given(root, path):
                fields[name] = _plain(key.shape.read(node, Place(node.line, path, found)))
    # A file that is refused anyway lists every value that is left to decide.
    undecided = [each for each in found if STILL_OPEN in each.message] if problems else []
    problems += (*undecided, *(each for each in found if each.message.endswith(NOT_UTF8)))
    faults = tuple(Fault(key=each.path, message=each.message) for each in found)
    return {name: value for name, value in fields.items() if value is not None}, faults


def _plain(value: Any) -> Any:
    if isinstance(value, Entry):
        return {key: _plain(each) for key, each in value.values.items()}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value
