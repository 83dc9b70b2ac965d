"""Which of our findings stand for one of Microsoft's failures, and whether a report had one of them."""

from collections.abc import Iterator

from shared.report.model import Report
from shared.run.hindsight import DeploymentFailure, Foresight
from shared.spec.spelling import bare
from shared.steps.readiness import CHECKS, checker
from shared.steps.readiness.findings import OURS

_BY_WORDS = {
    "rdmaoperational": ("no-rdma", "rdma-override", "rdma-technology"),
    "hostnamepatternisinvalid": ("trusted-hosts",),
    "resourceprovider": ("provider-not-registered",),
    "regioncheck": ("region-not-offered",),
}
"""For failures whose test is not named as the source of a finding. The words are looked for in the test's name or,
if the failure is not a test's, in its message."""
_ENDPOINTS = "External-Connectivity"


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
