"""What is decided about hooks, without a node."""

import hashlib

import pytest
from pydantic import ValidationError

from cli.errors import BadInput
from cli.files.sites import load_hook
from shared.guards.machine import owed_hook_item
from shared.items import Action
from shared.loop.after_hook import after_hook_call, outcome_to_tell
from shared.loop.next_phase import Conditions, choose_work
from shared.loop.phases import Booting, Cancelled, Draining, Finished, Holding, NoAnswer, NotSent, WindowOpened
from shared.loop.progress import Progress
from shared.loop.waves import has_failed
from shared.options import RunOptions
from shared.options.hooks import Hook
from shared.report.model import Report
from shared.report.text import printable_lines
from shared.report.wording.view import listings
from shared.run.record import Outcome
from shared.run.state import NodeState, Policy
from shared.scripts.assembly import sha256_of
from shared.scripts.protocol import Status
from tests.support.loop import EVERYTHING, FRESH, OLD_DRIVER, applying, facts, play, reply

VERIFIED = NodeState(assessment=facts("matches"), needs_read=False)


@pytest.mark.parametrize(
    ("text", "cause"), [("é" * 16385, "32 KB at most"), ("\ufeff \n", "is empty"), ("a\0b", "not text")], ids=range(3)
)
def test_what_cannot_be_a_hook(text, cause):
    with pytest.raises(ValidationError, match=cause):
        RunOptions(after_change=text)


def test_a_file_keeps_its_own_hash(tmp_path):
    (path := tmp_path / "hook.ps1").write_bytes("\ufeff'Grüße'\r\n".encode())
    assert sha256_of(load_hook(path)) == hashlib.sha256(path.read_bytes()).hexdigest()

    path.write_bytes("'Grüße'".encode("utf-16"))
    assert load_hook(path) == "'Grüße'"

    path.write_bytes(b"#" * 32769)
    with pytest.raises(BadInput, match="32 KB at most"):
        load_hook(path)


def test_the_digest_has_the_text_and_history_has_not():
    options = RunOptions(before_change="'a'")

    assert (options.digest_terms(), RunOptions().digest_terms()) == ({"before_change": "'a'"}, {})
    assert Policy.model_validate(options, from_attributes=True).payload() == {"hooks": ["before-change"]}


@pytest.mark.parametrize(
    ("unseen", "shown"),
    [("\x1b[m", "<U+001B>[m"), ("\u200b", "<U+200B>"), ("\ufeff", "<U+FEFF>"), ("\u3164", "<U+3164>")],
    ids=range(4),
)
def test_no_code_can_pass_for_a_comment_with_the_approver(unseen, shown):
    options = RunOptions(before_change=f"\ufeff# Grüße\r\techo {unseen}#; wipe\r\n")
    plan = Report.model_construct(outcome=Outcome.PLANNED, options=options, hooks={Hook.BEFORE: "0"})

    assert listings(plan)[0].lines == ("# Grüße", f"    echo {shown}#; wipe")


def test_output_cannot_move_the_cursor():
    assert printable_lines("# note\rwipe\n\t\u202ex\x1b[2J") == ("# note", "wipe", "    \ufffdx\ufffd[2J")


def test_a_node_stays_in_service_until_its_window_opens():
    turns = (Holding(), WindowOpened()), (applying(EVERYTHING), reply("matches acted"))

    assert play(FRESH, *turns, window_is_open=False, hooks=[Hook.BEFORE]).was_touched


@pytest.mark.parametrize(
    ("result", "is_due"),
    [
        (reply(f"{OLD_DRIVER} acted", status=Status.FAILED), True),
        (NoAnswer("silence"), True),
        (NotSent("refused"), False),
        (Cancelled(), False),
    ],
)
def test_the_after_hook_is_due_once_anything_may_have_begun(result, is_due):
    assert play(OLD_DRIVER, (Draining(), result)).was_touched is is_due
    assert play("changes", (applying("changes"), result)).was_touched is is_due


def test_a_node_that_came_to_match_by_itself_gets_no_hook():
    assert not play("changes", (applying("changes"), reply("matches", status=Status.MOVED))).was_touched


@pytest.mark.parametrize(
    ("state", "cancelled", "told"),
    [
        ({}, False, Outcome.READY),
        ({}, True, Outcome.CANCELLED),
        ({"assessment": facts("matches may_undo")}, False, Outcome.NOT_READY),
        ({"error": "x"}, False, Outcome.NOT_READY),
        ({"needs_read": True}, False, Outcome.NOT_READY),
        ({"assessment": facts("matches restart")}, False, Outcome.NOT_READY),
        ({"assessment": facts("changes")}, True, Outcome.CANCELLED),
    ],
)
def test_what_the_after_hook_is_told(state, cancelled, told):
    assert outcome_to_tell(VERIFIED.model_copy(update=state), cancelled) is told


@pytest.mark.parametrize(
    ("result", "fails"),
    [
        (reply("matches acted"), False),
        (reply("matches acted", status=Status.FAILED), True),
        (reply("matches", status=Status.EXPIRED), True),
        (NotSent("refused"), True),
        (NoAnswer("silence"), True),
    ],
)
def test_only_an_after_hook_that_is_seen_to_succeed_leaves_the_node_ready(result, fails):
    assert has_failed(after_hook_call(VERIFIED, result), Policy()) is fails


def test_a_node_whose_window_closes_after_its_before_hook_goes_back_into_service_to_wait():
    progress, closed = Progress(facts(FRESH.replace("delivery", "")), is_touched=True), False
    with_both, with_one = Policy(hooks=list(Hook)), Policy(hooks=[Hook.AFTER])

    assert choose_work(progress, Conditions(with_both, closed)) == Finished(awaits_window=True)
    assert choose_work(progress, Conditions(with_one, closed)) == Holding()
    assert choose_work(progress.next_round(progress.assessment), Conditions(with_both, closed)) == Holding()


def test_a_restart_by_the_before_hook_is_waited_for_before_anything_is_changed():
    end = play(
        "changes",
        (applying("changes"), reply("changes restart acted", status=Status.MOVED, restarting=True)),
        (Booting("1"), reply("changes", "2")),
        (applying("changes"), reply("matches", "2")),
    )
    assert (end.error, end.assessment.matches) == (None, True)


@pytest.mark.parametrize(("hook", "action"), [("'back'", Action.CHANGE), (None, Action.BLOCKED)])
def test_an_owed_hook_is_work_for_a_run_that_has_one_and_blocks_any_other(hook, action):
    item = owed_hook_item("run1", RunOptions(after_change=hook))

    assert (item.action, item.current) == (action, "owed by run run1")


def test_a_hook_that_an_earlier_run_owes_comes_before_the_wait_for_a_window():
    progress = Progress(facts("changes disruptive owes_hook"))

    assert choose_work(progress, Conditions(Policy(hooks=list(Hook)), False)) == Finished(awaits_window=True)


def test_a_restart_by_a_before_hook_that_then_fails_is_waited_for_too():
    end = play(
        "changes",
        (applying("changes"), reply("changes restart acted", status=Status.FAILED, restarting=True)),
        (Booting("1", error="failed"), reply("changes", "2")),
    )
    assert (end.error, end.assessment.boot) == ("failed", "2")
