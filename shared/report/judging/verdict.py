"""The answer to the report's question, such as "can I deploy?", and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from shared.facts.site import Joining, Lifecycle
from shared.options import Mode, RunOptions
from shared.report.judging import endings
from shared.report.judging.consequences import Effect, consequences, whom, wiped_nodes
from shared.report.judging.disruption import ONLY_MEMBER, has_work, needs_restart, refused_drains, work_of
from shared.report.judging.findings import is_finding, is_obstacle, items_that_remain
from shared.report.judging.questions import wording
from shared.report.judging.root_causes import an_apply_would_fix
from shared.report.model import PARAMETER_FILE, Doubt, Join, NodeReport, Report
from shared.report.text import all_of, count, few, name_list
from shared.run.record import CanDeploy, Outcome


class Tone(StrEnum):
    GOOD = "good"
    PLAIN = "plain"
    WARNING = "warning"
    BAD = "bad"


WORST_FIRST = (Tone.BAD, Tone.WARNING, Tone.PLAIN, Tone.GOOD)
_DOUBTS_NAMED = 3
_ROLES_TO_JOIN = "Azure Stack HCI Device Management Role and Key Vault Secrets User"
_IN_THE_HEADLINE = (Effect.DESTROYS, Effect.RESTARTS, Effect.CLUSTER, Effect.WAITS, Effect.DURATION)


@dataclass(frozen=True)
class Verdict:
    can_deploy: CanDeploy
    headline: str
    next_step: str
    question: str = wording(None).question

    @property
    def tone(self) -> Tone:
        return tone_of(self.can_deploy)

    @property
    def answer(self) -> str:
        return self.can_deploy.replace("_", " ").capitalize()

    @property
    def advice(self) -> str:
        """The next step, as it reads after "Next:"."""
        return self.next_step[0].lower() + self.next_step[1:]


def tone_of(answer: CanDeploy | None) -> Tone:
    return {CanDeploy.YES: Tone.GOOD, CanDeploy.NO: Tone.BAD, None: Tone.PLAIN}.get(answer, Tone.WARNING)


def _has_findings(report: Report) -> bool:
    return any(is_finding(item) for _, item in items_that_remain(report.nodes))


def limits(options: RunOptions) -> str:
    """Says what a run was limited to, such as `only Time on n01`. It is empty for a run of the whole site."""
    parts = " on ".join(name_list(names) for names in (options.steps, options.nodes) if names)
    return parts and f"only {parts}"


def outcome_text(outcome: Outcome, options: RunOptions, was_refused: bool = False) -> str:
    """A check of one step or node must not pass for the state of the site, nor a refusal for an approver's no."""
    if was_refused:
        return "refused"
    return "matches in part" if outcome is Outcome.READY and limits(options) else outcome.replace("_", " ")


def verdict(report: Report) -> Verdict:
    judged = replace(_verdict(report), question=wording(report.stands).question)
    if not (stranded := [node for node in report.nodes if node.after_hook_is_missing]):
        return judged
    warning = f"The after-change hook did not succeed on {_few(stranded)}, which may still be out of service."
    by_hand = "The hook stays owed until an apply with --after-change has run it."
    return replace(judged, headline=f"{warning} {judged.headline}", next_step=f"{by_hand} {judged.next_step}")


def _verdict(report: Report) -> Verdict:
    if report.saved_plan and not report.held_by and (report.was_refused or report.outcome is Outcome.STALE):
        why = f"was refused. {report.error}" if report.error else "is stale: the plan now has another digest"
        return Verdict(CanDeploy.NO, f"The saved plan {why}. Nothing was changed.", "Plan again, and apply that run.")
    if report.was_refused:
        return refusal(report.held_by)
    if report.outcome is Outcome.REJECTED:
        return Verdict(CanDeploy.NO, *endings.rejection(report))
    if report.outcome is Outcome.EXPIRED:
        return Verdict(CanDeploy.NO, *endings.expiry(report))
    if report.outcome is Outcome.STALE:
        headline = "The approval is stale: the plan now has another digest. Nothing was changed."
        return Verdict(CanDeploy.NO, headline, "Read the new plan and approve its digest.")
    if report.outcome is Outcome.CANCELLED:
        return Verdict(CanDeploy.NO, endings.cancellation(report), _resumption(report) + _after_cancel(report))
    if report.error or report.exit_code == 2:
        headline = f"The run stopped. {_obstacles(report)}".strip() if report.error else "No node could be read."
        again = _command(report) if endings.was_applied(report) else "it again"
        return Verdict(CanDeploy.NO, headline, f"{_resumption(report)}Fix the error and run {again}.")
    if report.stands is Lifecycle.BEING_DEPLOYED:
        headline = f"Microsoft's validation or deployment has begun, and has not finished. {_obstacles(report)}".strip()
        return Verdict(CanDeploy.NO, headline, "Let it finish, or resume it in Azure, then run verify.")
    if report.nodes and all(node.ready for node in report.nodes) and report.outcome is not Outcome.NOT_READY:
        return _matching(report)
    return _planned(report) if report.outcome is Outcome.PLANNED else _not_ready(report)


def refusal(held_by: str | None) -> Verdict:
    cause = f", because run {held_by} holds a lock on one of its nodes" if held_by else ""
    first = "Wait for that run or cancel it" if held_by else "See to the error"
    return Verdict(CanDeploy.NO, f"The run was refused{cause}. Nothing was changed.", f"{first}, then run it again.")


def _after_cancel(report: Report) -> str:
    if not endings.was_applied(report):
        return "If it is still wanted, run it again."
    if _command(report) == "verify":
        return "Run verify, since nothing is left to change."
    return "Run verify to see how the nodes stand, or apply to do the rest."


def _command(report: Report) -> str:
    """What to run once the causes are seen to. An apply is of use only if it has something to change."""
    is_unread = report.mode is Mode.APPLY and any(node.error and not node.items for node in report.nodes)
    is_owed = any(node.left_paused or node.after_hook_is_missing for node in report.nodes)
    is_curable = any(is_finding(it) and an_apply_would_fix(node, it) for node in report.nodes for it in node.items)
    return "apply" if is_unread or is_owed or is_curable or any(map(has_work, report.nodes)) else "verify"


def _matching(report: Report) -> Verdict:
    total, words = len(report.nodes), wording(report.stands)
    match = f"{report.nodes[0].name} matches" if total == 1 else f"{all_of(total, 'node')} match"
    if limited := limits(report.options):
        match = f"What was checked ({limited}) matches"
    if _has_findings(report):
        headline = f"{match} the file, but {words.failure}."
        return Verdict(CanDeploy.NOT_YET, headline, "Fix the Readiness findings, then run verify.")
    if limited:
        headline = f"{match} the file. The rest of the site was not checked."
        return Verdict(CanDeploy.NOT_KNOWN, headline, f"Run verify on the whole site{words.before}.")
    if report.doubts:
        headline = f"{match} the file, but the answer still depends on {_subjects(report.doubts)}."
        next_steps = [*dict.fromkeys(doubt.next_step for doubt in report.doubts)]
        next_steps += [how_to_join(report.joins)] if report.joins else []
        return Verdict(CanDeploy.NOT_KNOWN, headline, " ".join(next_steps))
    if report.joins:
        names = name_list(name for join in report.joins for name in join.nodes)
        headline = f"{match} the file. The cluster is in service, and {names} can join it."
        return Verdict(CanDeploy.YES, headline, how_to_join(report.joins))
    next_step = "Nothing. The cluster is already deployed." if report.stands.has_cluster else handover(report.template)
    return Verdict(CanDeploy.YES, f"{match} the file. The site is ready.", next_step)


def _subjects(doubts: tuple[Doubt, ...]) -> str:
    subjects = list(dict.fromkeys(doubt.subject for doubt in doubts))
    more = len(subjects) - _DOUBTS_NAMED
    return ", ".join(subjects[:_DOUBTS_NAMED]) + (f" and {more} more" if more > 0 else "")


def handover(template: str | None) -> str:
    if template:
        return f"Validate and deploy the cluster with Microsoft's template {template} and the saved {PARAMETER_FILE}."
    return "Validate and deploy the cluster. `rackready parameters` writes its parameter file."


def how_to_join(due: Sequence[Join]) -> str:
    """It ends with a command, and so without a full stop that could be copied with it."""
    names, first = name_list(name for join in due for name in join.nodes), due[0]
    old_machine = ""
    if repaired := name_list(join.nodes[0] for join in due if join.way is Joining.REPAIR):
        old_machine = (
            f"If Azure still has the Arc machine that {repaired} had before it was reinstalled, delete its lock and "
            "then that machine, and register the node again. Leave the data disks as they are. "
        )
    commands = " and, when that has finished: ".join(join.command for join in due)
    return (
        f"{old_machine}Give the Arc identity of {names} the roles {_ROLES_TO_JOIN} on the resource group. "
        f"Then sign in to {first.run_on} as {first.run_as or 'the deployment user'}, and run: {commands}"
    )


def _planned(report: Report) -> Verdict:
    busy, summary = [node for node in report.nodes if has_work(node)], _summary(report)
    if refused := refused_drains(report):
        mend = "Bring the cluster back to health, then plan again."
        if any(ONLY_MEMBER in causes for causes in refused.values()):
            mend = "Make the changes that need a drain by hand, at a time when the cluster's roles may stop."
        return Verdict(CanDeploy.NO, f"{summary} {_obstacles(report)}".strip(), f"{mend} {_even_so(report)}")
    again = "plan again" if busy or any(node.error for node in report.nodes) else "run verify"
    if _blocked(report) or any(node.error for node in report.nodes):
        next_step = f"See to what is listed, then {again}. {_even_so(report)}".strip()
        return Verdict(CanDeploy.NO, f"{summary} {_obstacles(report)}", next_step)
    if report.mode is Mode.APPLY and busy:
        return Verdict(CanDeploy.NOT_YET, summary, "Approve or reject the plan.")
    if (report.options.strict or not busy) and _has_findings(report):
        meanwhile = " An apply would make these changes, and end not ready." if busy else ""
        return Verdict(CanDeploy.NO, summary, f"Fix or accept the Readiness findings, then {again}.{meanwhile}")
    this_plan = f"--plan {report.run_id} --approve-digest {report.plan_digest}"
    return Verdict(CanDeploy.NOT_YET, summary, f"Run apply with the same file and options, and {this_plan}")


def _summary(plan: Report) -> str:
    if work := sum(len(work_of(node)) for node in plan.nodes):
        extent = f"{count(work, 'change')} planned on {whom(plan, [it.name for it in plan.nodes if work_of(it)])}."
    else:
        due = [node for node in plan.nodes if has_work(node)]
        extent = f"A restart is due on {_few(due)}." if due else "An apply has nothing to change."
    found = consequences(plan)
    first = (each.brief for each in found if each.effect is Effect.DRAIN_REFUSED)
    rest = (each.brief for each in found if each.effect in _IN_THE_HEADLINE)
    return " ".join((*first, extent, *rest, *["Readiness findings will remain."] * _has_findings(plan)))


def _even_so(plan: Report) -> str:
    """What is wrong with part of a plan does not keep an approval from setting off the rest."""
    if not (busy := [node.name for node in plan.nodes if has_work(node)]):
        return ""
    wiped = name_list(wiped_nodes(plan))
    act = "Approving now" if plan.mode is Mode.APPLY else "Applying this plan"
    if refused_drains(plan) and not wiped:
        return f"{act} does only what needs no drain, and ends not ready."
    return f"{act} still changes {whom(plan, busy)}{wiped and f', and WIPES {wiped}'}."


def _not_ready(report: Report) -> Verdict:
    behind, obstacles = [node for node in report.nodes if not node.ready], _obstacles(report)
    # The obstacles name their own nodes.
    is_unnamed = any(not node.error for node in behind) and _blocked(report) != behind
    names = f": {_few(behind)}" if is_unnamed and len(behind) < len(report.nodes) else ""
    headline = f"{len(behind)} of {count(len(report.nodes), 'node')} not ready{names}. {obstacles}".strip()
    if _has_findings(report):
        failure = wording(report.stands).failure
        headline += f" {failure[0].upper()}{failure[1:]}."
    return Verdict(CanDeploy.NO, headline, _resumption(report) + _way_on(report, behind))


def _way_on(report: Report, behind: list[NodeReport]) -> str:
    if _blocked(report) or any(node.error and not node.drifted for node in behind):
        return f"See to what is listed, then run {_command(report)}."
    if any(node.drifted for node in behind):
        return "Run apply again and read the new plan."
    if report.options.no_restart and (due := [node for node in behind if needs_restart(node)]):
        restart = "drain and restart" if any(node.cluster_member for node in due) else "restart"
        return f"Run apply without --no-restart. Or {restart} {_few(due)} yourself, then run verify."
    if report.options.strict and _has_findings(report):
        return f"Fix or accept the Readiness findings, then run {_command(report)}."
    if any(map(work_of, behind)):
        return "Run apply to make the remaining changes."
    return "Run apply to make the restart that is due." if report.restart_required else "Run verify."


def _blocked(report: Report) -> list[NodeReport]:
    names = {node.name for node, item in items_that_remain(report.nodes) if is_obstacle(item)}
    return [node for node in report.nodes if node.name in names]


def _obstacles(report: Report) -> str:
    """Nodes that failed come with their cause if they share one. The run's own error often only follows it."""
    failed, blocked = [node for node in report.nodes if node.error], _blocked(report)
    causes = {node.error for node in failed if node.error}
    cause = f": {causes.pop().rstrip('.')}" if len(causes) == 1 else ""
    errors = f"An error on {_few(failed)}{cause}." if failed else ""
    return f"{errors} Blocked on {_few(blocked)}.".lstrip() if blocked else errors


def _resumption(report: Report) -> str:
    paused = [node for node in report.nodes if node.left_paused]
    return f"First see to {_few(paused)}, left paused in the cluster. " if paused else ""


def _few(nodes: list[NodeReport]) -> str:
    return few(node.name for node in nodes)
