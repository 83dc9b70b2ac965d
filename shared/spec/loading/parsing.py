"""Parsing YAML or JSON into the tree of `tree.py`.

Scalars stay text, so that YAML's guesses (`no` is false, a MAC is a number in base 60) never apply.
"""

import json
import re
from dataclasses import dataclass

import yaml

from shared.spec.loading.tree import KEY, MAX_BYTES, Mapping, Node, Scalar, Sequence, is_empty, plain_text
from shared.spec.problems import SpecError, SpecProblem, refusal
from shared.text import NOT_UTF8, UNREADABLE

MAX_DEPTH = 64
# No-break spaces in an 8-bit file would turn an indented key into an unknown one, and those are ignored.
_UNREADABLE_INDENT = re.compile(f"{UNREADABLE}[{UNREADABLE} ]+(- )?[a-z]")
_JSON_ESCAPE = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)
_BACKSLASHES = "put a Windows path in single quotes, or in JSON double each backslash"
_TOO_DEEP = f"the file is nested deeper than the limit of {MAX_DEPTH} levels"
_SYNTAX_HINTS = {
    "nesting depth": _TOO_DEEP,
    "escape": _BACKSLASHES,
    "hexdecimal": _BACKSLASHES,
    "tab character": "indent with spaces",
    "cannot start any token": "quote a value that starts with @, % or `",
    "alphabetic or numeric": "quote a value that starts with * or &",
    "mapping values": "check the indentation, and quote a value that holds a colon and a space",
}
_LINE_HINTS = {
    "```": "remove the Markdown fence",
    "//": "comments start with #",
    "/*": "comments start with #",
    "<<<<<<<": "finish the merge",
}


def parse(data: bytes | str, problems: list[SpecProblem]) -> Mapping:
    """The file's top level. Adds to `problems` what leaves the rest readable, and raises SpecError otherwise."""
    text = plain_text(data)
    if text.lstrip().startswith("{"):
        # JSON escapes an emoji as two halves, which is the one thing in it that YAML refuses.
        text = _JSON_ESCAPE.sub(lambda found: found[0] if len(found[0]) == 2 else json.loads(f'"{found[0]}"'), text)
    try:
        root = _Composer(text, problems).document()
    except yaml.MarkedYAMLError as error:
        refused = _syntax_error(error, text)
    else:
        if not isinstance(root, Mapping):
            raise refusal("the file must hold keys with values, as YAML or JSON", root.line)
        return root
    # Raised out here, so that it does not carry the parser's error and its view of the text.
    raise refused


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> SpecError:
    """libyaml's descriptions are fixed texts that quote nothing from the file."""
    line = error.problem_mark.line + 1 if error.problem_mark else None
    message = f"not valid YAML or JSON: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 != line:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    lines = text.split("\n")[: line or 0]
    hint = _hint(str(error.problem), lines[:1] + lines[-2:])
    return refusal(f"{message}; {hint}" if hint else message, line)


def _hint(problem: str, lines: list[str]) -> str | None:
    """`lines` end with the one at fault. The cause is often the line before it, or a heading on the file's first."""
    for start, hint in _LINE_HINTS.items():
        if any(line.lstrip().startswith(start) for line in lines):
            return hint
    if "cannot start any token" in problem and lines and lines[-1].lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    return next((hint for sign, hint in _SYNTAX_HINTS.items() if sign in problem), None)


@dataclass(frozen=True, slots=True)
class _Anchored:
    node: Node
    size: int
    levels: int


class _Composer:
    """Builds the tree from the parser's events, and stops at the first one that passes a limit."""

    def __init__(self, text: str, problems: list[SpecProblem]) -> None:
        self._parser = yaml.CBaseLoader(text)
        self._problems = problems
        self._anchors: dict[str, _Anchored] = {}
        self._path: list[str] = []
        self._size = 0
        """A lower bound of the text's length with every alias written out."""
        self._deepest = 0

    def document(self) -> Node:
        roots: list[Node] = []
        while event := self._parser.get_event():
            if isinstance(event, yaml.NodeEvent):
                root = self._node(event)
                if not (isinstance(root, Scalar) and is_empty(root)):
                    roots.append(root)
                if len(roots) > 1:
                    raise refusal("a second document starts here; remove the `---`, or split the file", root.line)
        if not roots:
            raise refusal("the file is empty")
        return roots[0]

    def _node(self, event: yaml.Event | None) -> Node:
        assert isinstance(event, yaml.NodeEvent) and event.start_mark
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if event.anchor is None:
            return self._content(event, line)
        size, deepest, self._deepest = self._size, self._deepest, len(self._path)
        node = self._content(event, line)
        self._anchors[event.anchor] = _Anchored(node, self._size - size, self._deepest - len(self._path))
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: yaml.NodeEvent, line: int) -> Node:
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) or 1
            if event.tag is None or re.fullmatch(r"tag:yaml\.org,2002:(str|int|float|bool|null|merge)", event.tag):
                return Scalar(line, event.value, quoted=bool(event.style) and not str(event.tag).endswith("null"))
            return Scalar(line, event.value, tag=event.tag)
        self._size += 1
        self._descend(1, line)
        return self._mapping(line, event.flow_style) if isinstance(event, yaml.MappingStartEvent) else self._list(line)

    def _alias(self, name: str, line: int) -> Node:
        if (anchored := self._anchors.get(name)) is None:
            raise refusal("no anchor above defines this alias; quote a value that starts with *", line, self._here())
        self._size += anchored.size
        if self._size > MAX_BYTES:
            raise refusal("aliases expand the file past the limit of 4 MB", line)
        self._descend(anchored.levels, line)
        return anchored.node

    def _descend(self, levels: int, line: int) -> None:
        self._deepest = max(self._deepest, len(self._path) + levels)
        if self._deepest > MAX_DEPTH:
            raise refusal(_TOO_DEEP, line)

    def _list(self, line: int) -> Sequence:
        sequence = Sequence(line)
        while not isinstance(event := self._parser.get_event(), yaml.SequenceEndEvent):
            self._path.append(f"[{len(sequence.items)}]")
            sequence.items.append(self._node(event))
            self._path.pop()
        return sequence

    def _mapping(self, line: int, in_braces: bool | None) -> Mapping:
        mapping = Mapping(line, bool(in_braces))
        while not isinstance(event := self._parser.get_event(), yaml.MappingEndEvent):
            self._path.append("")
            key = self._node(event)
            if not isinstance(key, Scalar):
                raise refusal("a key must be plain text; is a {{ placeholder }} still to be filled in?", key.line)
            self._path[-1] = f".{key.text}"
            value = self._node(self._parser.get_event())
            if key.text[:1].isspace() and not key.quoted:
                self._report(key.line, "this line is indented with no-break spaces; use plain ones")
            elif _UNREADABLE_INDENT.match(key.text):
                self._report(key.line, f"this line's indentation {NOT_UTF8}")
            elif (first := mapping.key_lines.get(key.text)) is not None and UNREADABLE not in key.text:
                self._report(key.line, f"duplicate key, first given on line {first}")
            else:
                mapping.values[key.text], mapping.key_lines[key.text] = value, key.line
            self._path.pop()
        if "<<" in mapping.values:
            self._merge(mapping)
        return mapping

    def _merge(self, mapping: Mapping) -> None:
        merged, line = mapping.values.pop("<<"), mapping.key_lines.pop("<<")
        for source in merged.items if isinstance(merged, Sequence) else [merged]:
            if isinstance(source, Mapping):
                mapping.values = source.values | mapping.values
                mapping.key_lines = source.key_lines | mapping.key_lines
            else:
                self._report(line, "`<<` merges sections only, as in `<<: *defaults`")

    def _report(self, line: int, message: str) -> None:
        self._problems.append(SpecProblem(line, self._here(), message))

    def _here(self) -> str:
        path = ""
        for step in self._path:
            if path.endswith("password") or (step.startswith(".") and not KEY.fullmatch(step[1:])):
                break
            path += step
        return path.removeprefix(".")
