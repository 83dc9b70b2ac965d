"""A machine's clock, and when and how its scheduled tasks run. `cmdlets/tasks.ps1` registers them."""

import base64
import math
import re
import time

from sandbox.windows.fresh import Document

_ARGUMENT = re.compile(r'(?:"[^"]*"|[^\s"])+')


def true_time(document: Document) -> float:
    return time.time() + float(document["clock"]["passed"])


def wall_time(document: Document) -> float:
    """What the machine believes the time to be."""
    return true_time(document) + float(document["clock_skew_seconds"] or 0)


def next_task(document: Document) -> tuple[float, str] | None:
    """The seconds until a task is next due, and its key."""
    waits = ((wait, key) for key, task in document["tasks"].items() for wait in _waits(document, task))
    return min(waits, default=None)


def note_start(document: Document, task: Document) -> None:
    task["considered_until"] = wall_time(document)
    for trigger in task["triggers"]:
        if trigger["at"] is None and _startup_wait(document, trigger) <= 0:
            trigger["boot"] = document["boots"]


def drop_missed_starts(document: Document) -> None:
    for task in document["tasks"].values():
        if not task["start_when_available"]:
            task["considered_until"] = wall_time(document)


def script_of(action: Document) -> str:
    """The PowerShell that a `powershell.exe` command line runs."""
    if not re.search(r'(^|\\|")powershell(\.exe)?"?$', action["execute"], re.IGNORECASE):
        return "throw 'The system cannot find the file specified.'"
    words = [word.replace('"', "") for word in _ARGUMENT.findall(action["arguments"] or "")]
    for place, word in enumerate(words):
        rest = words[place + 1 :]
        match word.lower():
            case "-encodedcommand" | "-enc" | "-e" if rest:
                return base64.b64decode(rest[0]).decode("utf-16-le")
            case "-command" | "-c":
                return " ".join(rest)
            case "-file" | "-f" if rest:
                return f"$global:LASTEXITCODE = 0; . {' '.join(map(_literal, rest))}"
    return "throw 'powershell.exe was given nothing to run.'"


def _literal(word: str) -> str:
    return word if re.fullmatch(r"-\w+", word) else "'{}'".format(word.replace("'", "''"))


def _waits(document: Document, task: Document) -> list[float]:
    waits = []
    for trigger in task["triggers"]:
        if trigger["at"] is None:
            if trigger["boot"] != document["boots"]:
                waits.append(_startup_wait(document, trigger))
            continue
        due, late = trigger["at"], task["considered_until"] - trigger["at"]
        if late >= 0:
            if not trigger["every"]:
                continue
            due += (math.floor(late / trigger["every"]) + 1) * trigger["every"]
        if not trigger["for"] or due <= trigger["at"] + trigger["for"]:
            waits.append(due - wall_time(document))
    return waits


def _startup_wait(document: Document, trigger: Document) -> float:
    return float(document["clock"]["booted_at"] + trigger["delay"]) - true_time(document)
