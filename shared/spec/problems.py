"""What is wrong with an input file, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

LONGEST_QUOTE = 80
MAX_PROBLEMS = 20_000


@dataclass(frozen=True)
class SpecProblem:
    line: int | None
    """Counted from 1. None for the file as a whole, and for options."""
    path: str
    """Such as `nodes[0].name`. Empty when no key is at fault."""
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (self.line and f"line {self.line}", self.path, self.message) if part)


class SpecError(ValueError):
    """Every problem that was found, in the order of the file."""

    def __init__(self, problems: Iterable[SpecProblem]) -> None:
        self.problems = tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


@dataclass(frozen=True, slots=True)
class Place:
    line: int
    path: str
    problems: list[SpecProblem]

    def report(self, message: str) -> None:
        self.problems.append(SpecProblem(self.line, self.path, message))
        if len(self.problems) >= MAX_PROBLEMS:
            raise SpecError([*self.problems, SpecProblem(None, "", f"reading stopped after {MAX_PROBLEMS:,} problems")])

    def key(self, key: str, line: int | None = None) -> "Place":
        return Place(line or self.line, f"{self.path}.{key}" if self.path else key, self.problems)


class UniqueValues:
    """Values that may appear only once in a file."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], tuple[str, Place]] = {}

    def claim(self, kind: str, value: str | None, owner: str, place: Place) -> bool:
        """Returns whether the value is given, and new."""
        if value is None:
            return False
        first_owner, first = self._first.setdefault((kind, value.casefold()), (owner, place))
        if first is not place:
            place.report(f"duplicate {kind} {value} on {owner}: {first_owner} has it on line {first.line}")
        return first is place


def refusal(message: str, line: int | None = None, path: str = "") -> SpecError:
    """The error for a problem after which nothing more can be checked."""
    return SpecError([SpecProblem(line, path, message)])


def quote(text: str) -> str:
    """The text as a message may show it. A stray quotation mark can make a value swallow the password after it."""
    if len(text) > LONGEST_QUOTE or ": " in text or "password" in text.lower():
        return "the value"
    return repr(text)
