"""Microsoft's message and remedy, out of what a failed step threw, and whether a report of ours foresaw it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from cli.deployment.progress import LatestAttempt, StepStatus, walk
from shared.report.model import Report
from shared.run.hindsight import LONGEST_TEXT, MOST_FAILURES, DeploymentFailure, Foresight
from shared.spec.spelling import bare
from shared.steps.readiness import CHECKS, checker
from shared.steps.readiness.node_check import OURS

_THROWER = re.compile(r"^.{0,200}?Type '[^']*' of Role '[^']*' raised an exception:", re.DOTALL)
_STACK = re.compile(r"\sat [\w<>.-]+, (?:[A-Z]:\\|<No file>)")
_PASSED = ("0", "SUCCESS", "SUCCEEDED")
_NOT_CRITICAL = ("0", "1", "INFORMATIONAL", "WARNING", "HIDDEN")
_BY_WORDS = {
    "rdmaoperational": ("no-rdma", "rdma-override", "rdma-technology"),
    "hostnamepatternisinvalid": ("trusted-hosts",),
    "resourceprovider": ("provider-not-registered",),
    "regioncheck": ("region-not-offered",),
}
"""For failures whose test is not named as the source of a finding. The words are looked for in the test's name or,
if the failure is not a test's, in its message."""
_ENDPOINTS = "External-Connectivity"


def failures_of(attempt: LatestAttempt) -> list[DeploymentFailure]:
    found: dict[tuple[str, ...], DeploymentFailure] = {}
    # A step repeats what the steps inside it threw, so the innermost is asked first.
    for _, step in sorted(walk(attempt.steps), key=lambda entry: -entry[0]):
        if step.status is not StepStatus.FAILED:
            continue
        said = [each for thrown in step.exceptions for each in _read(thrown)]
        if not (said or any(inner.status is StepStatus.FAILED for inner in step.steps)):
            said = [{"message": "Azure gives no message."}]
        for each in said:
            texts = {key: " ".join(str(text or "").split())[:LONGEST_TEXT] for key, text in each.items()}
            where = {"stage": attempt.stage, "step": step.name[:LONGEST_TEXT], "at": step.ended or step.started}
            found.setdefault(tuple(texts.values()), DeploymentFailure.model_validate(texts | where))
    return list(found.values())[:MOST_FAILURES]


def _read(thrown: str) -> Iterator[dict[str, Any]]:
    """The Environment Checker throws JSON. Other steps throw text with a stack, and either can be cut short."""
    text = _THROWER.sub("", thrown).strip()
    error: Any = _STACK.split(text)[0]
    with suppress(ValueError, LookupError, TypeError):
        error = json.JSONDecoder(strict=False).raw_decode(text)[0]["ErrorMessage"]
    if not isinstance(error, Mapping):
        yield {"message": error}
        return
    results = error.get("Results")
    # PowerShell writes a list of one as the item itself, and an enum as its number.
    failed = [
        result
        for result in (results if isinstance(results, list) else [results])
        if isinstance(result, Mapping) and str(result.get("Status")).upper() not in _PASSED
    ]
    critical = [result for result in failed if str(result.get("Severity")).upper() not in _NOT_CRITICAL]
    if not failed:
        yield {"message": error.get("Message") or text}
    for result in critical or failed:
        data = result.get("AdditionalData")
        detail = data.get("Detail") if isinstance(data, Mapping) else None
        yield {
            "test": result.get("Name"),
            "target": result.get("TargetResourceName"),
            "message": detail or result.get("Description") or error.get("Message"),
            "remedy": result.get("Remediation"),
        }


def judged(failure: DeploymentFailure, report: Report | None) -> DeploymentFailure:
    codes = codes_for(failure)
    if report is None:
        return failure.model_copy(update={"codes": codes, "foresight": Foresight.NO_REPORT})
    items = [
        item
        for node in report.nodes
        for item in node.items
        if item.code in codes or (item.code == checker.FAILED.code and item.id.partition(" ")[0] == failure.test)
    ]
    if critical := [item for item in items if item.is_critical]:
        items, foresight = critical, Foresight.FORESEEN
    else:
        foresight = Foresight.WARNED if items else Foresight.MISSED if codes else Foresight.NO_CHECK
    had = tuple(dict.fromkeys(item.code for item in items if item.code))
    return failure.model_copy(update={"codes": had or codes, "foresight": foresight})


def codes_for(failure: DeploymentFailure) -> tuple[str, ...]:
    """Each finding declares the tests that it stands for. Of those that fit the name, the longest counts."""
    for words, codes in _BY_WORDS.items():
        if words in bare(failure.test or failure.message):
            return codes
    fits = list(_fitting(failure.test))
    longest = max((length for length, _ in fits), default=0)
    return tuple(dict.fromkeys(code for length, code in fits if length == longest))


def _fitting(test: str) -> Iterator[tuple[int, str]]:
    """A test is named as in AzStackHci_Hardware_Test_Secure_Boot, which a finding calls Test-SecureBoot."""
    _, area, *rest = (*test.split("_"), "")
    subject = bare("".join(word for word in rest if word != "Test"))
    for check in (each for each in CHECKS.values() if each.source != OURS):
        for source in check.source.split(", "):
            own = bare(source.removeprefix("Test-"))
            if subject.startswith(own) if source.startswith("Test-") else own in bare(area) + subject:
                yield len(own), check.code
            elif source == _ENDPOINTS and area == "Connectivity":
                yield 1, check.code
