"""How `deployment` shows an attempt and its failures."""

from collections.abc import Sequence
from datetime import UTC, datetime

from cli.deployment.progress import DeploymentStep, LatestAttempt, StepStatus, walk
from cli.terminal.console import say, show
from shared.report.judging.verdict import verdict
from shared.report.model import Report
from shared.report.text import duration, moment, printable
from shared.run.hindsight import DeploymentFailure, Foresight
from shared.steps.readiness import CHECKS

_STYLES = {StepStatus.FAILED: "red", StepStatus.RUNNING: "yellow", StepStatus.WAITING: "dim"}
_STANDS = {StepStatus.WAITING: "is starting", StepStatus.RUNNING: "is running", StepStatus.FAILED: "has failed"}
_FORESIGHT = {
    Foresight.FORESEEN: "Yes. Our last report had this finding.",
    Foresight.WARNED: "In part. Our last report had this finding, but not as Critical.",
    Foresight.MISSED: "No. We check for this, but our last report did not find it.",
    Foresight.NO_CHECK: "No. rackready has no finding for this.",
    Foresight.NO_REPORT: "Not known. There is no report of the whole site from before it.",
}
_NEXT = {
    ("validation", StepStatus.SUCCEEDED): "Next: submit the template again with deploymentMode=Deploy.",
    ("validation", StepStatus.FAILED): "Next: fix the cause, run `rackready verify`, and validate again with `az`.",
    ("deployment", StepStatus.SUCCEEDED): "Next: nothing. The cluster is deployed.",
    (
        "deployment",
        StepStatus.FAILED,
    ): "Next: fix the cause, and resume the deployment in the portal. Never validate again.",
}


def show_attempt(cluster: str, attempt: LatestAttempt) -> None:
    innermost = [step for _, step in walk(attempt.steps) if not step.steps]
    done = sum(step.status in (StepStatus.SUCCEEDED, StepStatus.SKIPPED) for step in innermost)
    progress = f" {done} of {len(innermost)} steps are done." if innermost else ""
    show(f"The {attempt.stage} of {cluster} {_STANDS.get(attempt.status, 'has succeeded')}.{progress}", "bold")
    _show_steps(attempt.steps, 1)


def _show_steps(steps: Sequence[DeploymentStep], depth: int) -> None:
    """A deployment has hundreds of steps, so only a step that is running or has failed is opened."""
    for step in steps:
        show("  " * depth + _line(step), _STYLES.get(step.status, ""))
        if step.status in (StepStatus.RUNNING, StepStatus.FAILED):
            _show_steps(step.steps, depth + 1)


def say_news(before: LatestAttempt | None, now: LatestAttempt) -> None:
    known = {(step.name, step.status, step.started) for _, step in walk(before.steps if before else ())}
    if before is None:
        say(f"Following the {now.stage}. Ctrl-C ends only this command.")
    for _, step in walk(now.steps):
        is_news = step.status is not StepStatus.WAITING if before else step.status is StepStatus.RUNNING
        if is_news and (step.name, step.status, step.started) not in known:
            say(_line(step), _STYLES.get(step.status, ""))


def _line(step: DeploymentStep) -> str:
    took = f" ({duration((step.ended or datetime.now(UTC)) - step.started)})" if step.started else ""
    return f"{printable(step.name)}: {step.status}{took if step.status is not StepStatus.WAITING else ''}"


def show_outcome(attempt: LatestAttempt, failures: Sequence[DeploymentFailure], report: Report | None) -> None:
    for failure in failures:
        show()
        show(" ".join(filter(None, (failure.test or failure.step, failure.target and f"on {failure.target}"))), "red")
        show(f"  Microsoft's message: {failure.message}")
        if failure.remedy:
            show(f"  Microsoft's remedy: {failure.remedy}")
        for check in (CHECKS[code] for code in failure.codes):
            show(f"  Our finding: {check.code}. {check.fix}")
        show(f"  Foreseen: {_FORESIGHT[failure.foresight]}")
    show()
    if attempt.status is StepStatus.FAILED and not failures:
        show("No step has failed, so Azure itself refused it. `az deployment group list` has the reason.")
    if report:
        show(f"Our last report is of run {report.run_id}, {moment(report.written_at)}: {verdict(report).answer}.")
    show(_NEXT.get((attempt.stage, attempt.status), "To follow it to its end, add --wait."))
