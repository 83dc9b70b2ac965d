"""The ways in which a command answers a run that has reached the gate. Each goes through the approval route."""

import time
from collections.abc import Callable
from typing import Literal

from cli.client import ApiClient, ApiError
from cli.runs.interrupts import Interruption
from cli.terminal.console import err, say
from cli.terminal.keyboard import Keyboard
from shared.contract import STALLED
from shared.report.judging.endings import NO_TERMINAL
from shared.report.model import Report
from shared.report.text import few, printable
from shared.run.record import Stage

type Gate = Callable[[ApiClient, Report, Interruption], None]

_LOOK_AGAIN_SECONDS = 3
_SIGNAL_SECONDS = 0.5
_RENEWAL_SECONDS = 90


def approve(api: ApiClient, plan: Report, _: Interruption) -> None:
    """With an expected digest, it is that digest which is sent, so no other plan can be approved."""
    digest = plan.options.expected_digest
    if not _answer(api, plan, "approve", "--approve-digest" if digest else "--auto-approve", digest):
        say("Cancelling the run, since this command cannot approve it.")
        api.cancel(plan.run_id)


def reject(api: ApiClient, plan: Report, _: Interruption) -> None:
    say("There is no terminal to ask at. To go on without one, give --approve-digest or --auto-approve.", "yellow")
    _answer(api, plan, "reject", NO_TERMINAL)


def leave_to_others(api: ApiClient, plan: Report, _: Interruption) -> None:
    say("Waiting for an approver, who can answer the email or run:")
    say(f"  rackready approve {plan.run_id} --digest {plan.plan_digest} --url {api.url}")


def leave_to_the_store(_api: ApiClient, plan: Report, _: Interruption) -> None:
    say("Waiting for an answer. With the same --records or --storage-account, run:")
    say(f"  rackready approve {plan.run_id} --digest {plan.plan_digest}")


class Ask:
    def __init__(self) -> None:
        self._keyboard = Keyboard()
        self._has_asked = False

    def __call__(self, api: ApiClient, plan: Report, interruption: Interruption) -> None:
        wipes = few(node.name for node in plan.nodes if any(it.destructive and it.is_planned for it in node.planned))
        question = f"Apply this plan to {plan.site}? [y/N]"
        if wipes:
            question = f"Apply this plan to {plan.site}, and wipe {wipes}? That cannot be undone. Type yes to go on:"
        # Nothing typed before the plan was shown may approve a wipe, nor may an answer meant for another site count.
        if wipes or self._has_asked:
            self._keyboard.discard()
        self._has_asked = True
        while (reply := self._reply(question, api, plan, interruption)) == "y" and wipes:
            question = "Type yes in full, or no:"
        if reply is None:
            say()
        elif reply not in ("y", "yes"):
            if not _answer(api, plan, "reject"):
                api.cancel(plan.run_id)
        elif not _answer(api, plan, "approve"):
            leave_to_others(api, plan, interruption)

    def _reply(self, question: str, api: ApiClient, plan: Report, interruption: Interruption) -> str | None:
        """Returns the user's answer, or None if the question has lapsed."""
        err.print(printable(question), style="bold", end=" ", soft_wrap=True)
        looked = time.monotonic()
        while not interruption.requested:
            if (line := self._keyboard.line(timeout=0.1)) is not None:
                # A terminal that hangs up ends the input too, maybe before its signal. That is a cancel, not a no.
                time.sleep(0 if line else _SIGNAL_SECONDS)
                return None if interruption.requested else line.strip().lower()
            if time.monotonic() - looked > _LOOK_AGAIN_SECONDS:
                if api.status(plan.run_id).stage is not Stage.GATE:
                    break
                looked = time.monotonic()
        return None


def _answer(
    api: ApiClient, plan: Report, decision: Literal["approve", "reject"], comment: str = "", digest: str | None = None
) -> bool:
    """Returns False if this caller may not decide. If the gate has closed meanwhile, the report will say how."""
    give_up_at = time.monotonic() + _RENEWAL_SECONDS
    while True:
        try:
            api.decide(plan.run_id, decision, digest or plan.plan_digest or "", comment)
        except ApiError as error:
            if error.status not in (403, 409):
                raise
            # A computer that slept at the question has let the lease lapse, and is about to renew it.
            if error.code == STALLED and time.monotonic() < give_up_at:
                time.sleep(_LOOK_AGAIN_SECONDS)
                continue
            say(str(error), "yellow")
            return error.status == 409 and error.code != STALLED
        return True
