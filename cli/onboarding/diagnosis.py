"""The outcome of each check of `doctor` and `uninstall`, and how it is shown."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NoReturn

from typer import Exit

from cli.terminal.console import show, show_json, show_table
from shared.grouping import grouped
from shared.model import Model
from shared.report.text import count


class Result(StrEnum):
    OK = "Ok"
    WARNING = "Warning"
    """A run can go ahead, but someone should know."""
    FAILED = "Failed"
    SKIPPED = "Skipped"


class Diagnosis(Model):
    check: str
    result: Result
    detail: str
    fix: str | None = None


def passed(check: str, detail: str) -> Diagnosis:
    return Diagnosis(check=check, result=Result.OK, detail=detail)


def skipped(check: str, detail: str) -> Diagnosis:
    return Diagnosis(check=check, result=Result.SKIPPED, detail=detail)


def warning(check: str, detail: str, fix: str) -> Diagnosis:
    return Diagnosis(check=check, result=Result.WARNING, detail=detail, fix=fix)


def failed(check: str, detail: str, fix: str) -> Diagnosis:
    return Diagnosis(check=check, result=Result.FAILED, detail=detail, fix=fix)


def conclude(findings: Sequence[Diagnosis], as_json: bool, command: str, all_is_well: str) -> NoReturn:
    failures = sum(finding.result is Result.FAILED for finding in findings)
    if as_json:
        show_json(findings)
    else:
        show_table(("Check", "Result", "Detail"), ((each.check, each.result, each.detail) for each in findings))
        show()
        for fix, checks in grouped((each.fix, each.check) for each in findings if each.fix).items():
            show(f"Fix for {', '.join(dict.fromkeys(checks))}: {fix}")
        retry = f"{count(failures, 'check')} failed. Apply the fixes, then run `rackready {command}` again."
        show(retry if failures else all_is_well)
    raise Exit(1 if failures else 0)
