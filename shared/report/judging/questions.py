"""What a report asks and says at each stage of a cluster's life."""

from dataclasses import dataclass

from shared.facts.site import Lifecycle


@dataclass(frozen=True, kw_only=True)
class Wording:
    question: str
    before: str = ""
    """What the whole site should be verified for. It ends a sentence."""
    judge: str
    """Whose tests have the last word on a finding."""
    failure: str
    """What Critical findings come to."""
    brief_failure: str
    brief_doubt: str
    """These two are a run's state in a list of runs."""
    findings_lead: str
    warnings_lead: str
    not_checked_lead: str = ""


def _joining(question: str, verb: str, command: str) -> Wording:
    return Wording(
        question=question,
        before=f" before you {verb} a node",
        judge=command,
        failure=f"the findings stand in the way of {command}",
        brief_failure=f"not ready for {command}",
        brief_doubt=f"matches, but not known to be ready for {command}",
        findings_lead=f"These stand in the way of {command}, and no planned change fixes them.",
        warnings_lead=f"These do not stop {command}.",
        not_checked_lead=f"{command} also depends on these.",
    )


def _running(question: str) -> Wording:
    return Wording(
        question=question,
        judge="the next update's health check",
        failure="the cluster has faults",
        brief_failure="the cluster has faults",
        brief_doubt="matches, but not known to be in order",
        findings_lead="These put the cluster or its next update at risk, and no planned change fixes them.",
        warnings_lead="These leave the answer as it is.",
    )


_WORDING = {
    Lifecycle.TO_BE_DEPLOYED: Wording(
        question="Can I deploy?",
        before=" before you deploy",
        judge="Microsoft's validation",
        failure="Microsoft's validation will fail",
        brief_failure="validation will fail",
        brief_doubt="matches, but not known to be deployable",
        findings_lead="Microsoft's validation refuses these, and no planned change fixes them.",
        warnings_lead="These do not stop a validation.",
        not_checked_lead="Microsoft's validation also looks at these.",
    ),
    Lifecycle.BEING_DEPLOYED: _running("Is the cluster deployed?"),
    Lifecycle.IN_SERVICE: _running("Is the cluster in order?"),
    Lifecycle.GAINING_A_NODE: _joining("Can I add the node?", "add", "Add-Server"),
    Lifecycle.REPAIRING_A_NODE: _joining("Can I repair the node?", "repair", "Repair-Server"),
}


def wording(lifecycle: Lifecycle | None) -> Wording:
    return _WORDING[lifecycle or Lifecycle.TO_BE_DEPLOYED]
