"""YAML or JSON as a tree that knows its lines. `parsing.py` builds it."""

import re
from dataclasses import dataclass, field

from shared.spec.problems import refusal
from shared.text import UNREADABLE, decode

MAX_BYTES = 4 * 1024 * 1024
KEY = re.compile(r"[\w-]{1,64}")
"""What keys look like. Anything else in a key's place may be a misplaced secret, and is never shown."""

_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
# Bytes of another code page can happen to spell these, which YAML refuses or takes for the end of a comment.
_NOT_FOR_YAML = re.compile("[\x80-\x9f\ufffe\uffff]")
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


@dataclass(slots=True)
class Scalar:
    line: int
    text: str
    quoted: bool = False
    tag: str | None = None


@dataclass(slots=True)
class Sequence:
    line: int
    items: list["Node"] = field(default_factory=list)


@dataclass(slots=True)
class Mapping:
    line: int
    in_braces: bool = False
    values: dict[str, "Node"] = field(default_factory=dict)
    key_lines: dict[str, int] = field(default_factory=dict)


type Node = Scalar | Sequence | Mapping


def plain_text(data: bytes | str) -> str:
    """The text, with plain line ends and no byte order mark. Raises SpecError if it is too large or is not text."""
    if len(data) > MAX_BYTES or (isinstance(data, str) and len(data.encode(errors="replace")) > MAX_BYTES):
        raise refusal("the file is larger than the limit of 4 MB")
    text = data.lstrip("\ufeff") if isinstance(data, str) else decode(data)
    # DOS tools end a file with Ctrl-Z.
    text = re.sub(r"\r{1,2}\n|\r", "\n", text.rstrip("\x1a"))
    if text.startswith("\xef\xbb\xbf"):
        # This is the mark of UTF-8 after a second encoding. It would turn the first key into one that is ignored.
        raise refusal("the file has been encoded twice, and begins with stray letters; remove them", line=1)
    if found := _NOT_TEXT.search(text):
        raise refusal(
            f"the control character U+{ord(found[0]):04X} is not text; remove it, or save as UTF-8",
            line=text.count("\n", 0, found.start()) + 1,
        )
    return _NOT_FOR_YAML.sub(UNREADABLE, text)


def find(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = node.values.get(key) if isinstance(node, Mapping) else None
    return node


def given(section: Node | None, path: str) -> Node | None:
    """What the file has under a path such as `azure.location`, unless that is empty."""
    node = find(section, *path.split("."))
    return None if node is None or is_empty(node) else node


def is_empty(node: Node) -> bool:
    if isinstance(node, Scalar):
        return node.tag is None and (not node.text.strip() if node.quoted else node.text in _NULLS)
    return not (node.items if isinstance(node, Sequence) else node.values)
