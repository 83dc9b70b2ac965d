"""The syntax of an INF file: comments, continued lines, sections, quotes and string tokens."""

import re
from collections.abc import Iterator

from shared.text import decode

_LINE = re.compile(r"[^\r\n]+")
_BEFORE_COMMENT = re.compile(r'(?:[^";]++|"[^"]*+"?)*+')
_KEY = re.compile(r'((?:[^"=]++|"[^"]*+")*+)=')
_FIELD = re.compile(r'(?:^|,)((?:[^",]++|"[^"]*+"?)*+)')
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"?')
_TOKEN = re.compile(r"%([^%]*)%")

_MAX_FIELD = 4096  # Windows' own limit, before and after tokens are replaced.
_MAX_LINES = 200_000


class InfError(Exception):
    """The file is not an INF that Windows would accept."""


class Inf:
    """Lines are only split when their section is asked for: most of a real INF is registry settings."""

    def __init__(self, data: bytes) -> None:
        # Windows reads an INF without a mark as 8-bit text. What picks a driver is ASCII, so any code page will do.
        self._sections = _split_sections(decode(data, unmarked="cp1252"))
        self._strings: dict[str, str] = {}
        localised = sorted(name for name in self._sections if name.startswith("strings."))
        for section in ("strings", "strings.0409", *localised):
            for key, value in self._lines(section):
                self._strings.setdefault(key, _unquote(value))

    def has(self, section: str) -> bool:
        return section.lower() in self._sections

    def entries(self, section: str) -> Iterator[tuple[str, ...]]:
        """The fields of each line, without its key."""
        return (self._fields(value) for _, value in self._lines(section))

    def value(self, section: str, key: str) -> tuple[str, ...]:
        return next((self._fields(value) for name, value in self._lines(section) if name == key.lower()), ())

    def _lines(self, section: str) -> Iterator[tuple[str, str]]:
        return map(_split_key, self._sections.get(section.lower(), ()))

    def _fields(self, value: str) -> tuple[str, ...]:
        # The pattern needs something before a leading comma to see the empty field there.
        return tuple(self._expand(_unquote(field)) for field in _FIELD.findall(f" {value}"))

    def _expand(self, field: str) -> str:
        parts = _TOKEN.split(field)
        parts[1::2] = [self._strings.get(name.lower(), f"%{name}%") if name else "%" for name in parts[1::2]]
        if sum(map(len, parts)) > _MAX_FIELD:
            raise InfError(f"it has a value of more than {_MAX_FIELD} characters")
        return "".join(parts)


def _split_sections(text: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in _logical_lines(text.partition("\x1a")[0]):
        if not line.startswith("["):
            lines.append(line)
        elif "]" in line:
            lines = sections.setdefault(line[1 : line.index("]")].strip().lower(), [])
        else:
            raise InfError("a section's name has no closing bracket")
    return sections


def _logical_lines(text: str) -> Iterator[str]:
    continued: list[str] = []
    # Blank lines end a continuation too, so they must survive the split.
    for number, physical in enumerate(_LINE.finditer(text.replace("\r\n", "\n").replace("\n", " \n") + "\n ")):
        if number > _MAX_LINES:
            raise InfError(f"it has more than {_MAX_LINES:,} lines")
        line = _BEFORE_COMMENT.findall(physical[0])[0].strip()
        if line.endswith("\\") and line.count('"') % 2 == 0:
            continued.append(line.rstrip("\\"))
            continue
        if whole := "".join([*continued, line]).strip():
            yield whole
        continued.clear()


def _split_key(line: str) -> tuple[str, str]:
    key = _KEY.match(line)
    return (_unquote(key[1]).lower(), line[key.end() :]) if key else ("", line)


def _unquote(field: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[1].replace('""', '"'), field.strip())
