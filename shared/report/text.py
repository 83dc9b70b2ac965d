"""Small pieces of wording, and the cleaning that text from files and nodes gets before anyone reads it."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import groupby

LONGEST_LINE = 240
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# Controls, what reorders text on screen, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Letters and marks that are drawn as nothing, although `str.isprintable` passes them.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_LINE_END = re.compile(r"\r\n?|\n")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})")
_SHORTEST_RANGE = 5
_LONGEST_NAME_LIST = 160


def printable(text: str) -> str:
    """One line that cannot move the cursor or pass for another line."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", " ".join(_COLOUR_CODE.sub("", text).split()))


def cut(text: str, length: int = LONGEST_LINE, mark: str = "\N{HORIZONTAL ELLIPSIS}") -> str:
    """One printable line of at most that length."""
    line = printable(text)
    return line if len(line) <= length else line[: length - len(mark)] + mark


def printable_lines(text: str) -> tuple[str, ...]:
    """Splits text where PowerShell would, and keeps each line's indentation."""
    plain = _COLOUR_CODE.sub("", text).lstrip("\ufeff").rstrip()
    lines = _LINE_END.split(plain) if plain else ()
    return tuple(_UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", line.expandtabs(4)).rstrip() for line in lines)


def code_lines(code: str) -> tuple[str, ...]:
    """Shows an approver every character, because an invisible one before `#` turns a comment into code."""

    def visible(char: str) -> str:
        return char if char.isprintable() and not _BLANK.match(char) else f"<U+{ord(char):04X}>"

    lines = _LINE_END.split(code.lstrip("\ufeff").rstrip("\r\n"))
    return tuple("".join(map(visible, line.expandtabs(4))) for line in lines)


def labelled(label: str | None, text: str) -> str:
    return f"[{label}] {text}" if label else text


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def all_of(number: int, noun: str) -> str:
    return f"Both {noun}s" if number == 2 else f"All {number} {noun}s"


def duration(span: timedelta) -> str:
    minutes, seconds = divmod(max(round(span.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def age(span: timedelta) -> str:
    minutes = max(int(span.total_seconds()) // 60, 0)
    if minutes < 120:
        return count(minutes, "minute") if minutes else "under a minute"
    return count(minutes // 60, "hour") if minutes < 48 * 60 else count(span.days, "day")


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def minute(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def name_list(names: Iterable[str]) -> str:
    """Joins names and shortens a series, as in `n01, n03 to n16`."""

    def place_in_series(entry: tuple[int, str]) -> tuple[str, int | None]:
        position, name = entry
        parts = _NUMBERED.fullmatch(name)
        return (parts[1], int(parts[2]) - position) if parts else (name, None)

    runs = ([name for _, name in run] for _, run in groupby(enumerate(names), place_in_series))
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) >= _SHORTEST_RANGE else ", ".join(run) for run in runs)


def few(names: Iterable[str]) -> str:
    """Nodes' names for a sentence. Where they would swamp it, their number and the first of them."""
    every = list(names)
    listed = name_list(every)
    is_short = len(every) <= 2 or len(listed) <= _LONGEST_NAME_LIST
    return listed if is_short else f"{len(every)} nodes ({every[0]} and others)"


def series(phrases: Iterable[str]) -> str:
    """Joins the distinct phrases, as in `a, b and c`."""
    *first, last = dict.fromkeys(phrases) or [""]
    return f"{', '.join(first)} and {last}" if first else last
