"""Hooks in whole runs."""

import html
import json
from datetime import timedelta

import pytest

from shared.report.judging.verdict import verdict
from shared.run.record import Outcome
from shared.scripts.assembly import sha256_of
from tests.support.rig import node_of
from tests.support.virtual import replace_window, virtual_rig

TALLY = "Add-Content C:\\Windows\\Temp\\hooks.txt"
HOOKS = {
    "before_change": f"{TALLY} before\n'</pre><b>left</b>'",
    "after_change": f'{TALLY} "after $env:RACKREADY_OUTCOME"',
}


def tally(lab, name="n01"):
    path = lab.machine(name).drive / "Windows/Temp/hooks.txt"
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("transport", ["arc", "winrm"])
def test_each_hook_runs_once_although_scripts_run_twice(transport):
    with virtual_rig(transport=transport, n01={"faults": [{"call": "all", "do": "run_twice"}]}) as lab:
        status = lab.at_gate(steps=["Hostname"], **HOOKS)
        plan = lab.get(f"runs/{status.run_id}/plan?format=html").decode()
        assert all(text in html.unescape(plan) and sha256_of(text) in plan for text in HOOKS.values())
        assert "<b>left" not in plan

        report = lab.approve(status)

        saved = json.loads(lab.get(f"runs/{status.run_id}/scripts"))["files"]
        assert saved["n01/before-change.ps1"] == sha256_of(HOOKS["before_change"])
        assert {call.script_sha256 for call in node_of(report).calls} <= set(saved.values())
        assert (report.outcome, tally(lab)) == (Outcome.READY, ["before", "after ready"])
        assert [ran.output for ran in node_of(report).hooks] == ["</pre><b>left</b>", ""]
        assert [span.activity for span in node_of(report).timeline] == ["read", "apply", "read", "boot", "hook"]


def test_a_failed_before_hook_halts_the_rollout_and_a_failed_after_hook_is_said_first():
    hooks = {name: f"{text}; exit 3" for name, text in HOOKS.items()}
    with virtual_rig(nodes=2) as lab:
        report = lab.apply(steps=["Hostname"], batch_size=1, max_failures=0, **hooks)

        assert (tally(lab), tally(lab, "n02"), lab.changes()) == (["before", "after not_ready"], [], [])
        assert node_of(report, "n02").never_touched
        assert {change.id: change.result for change in node_of(report).changes} == {
            "after-change hook": "failed",
            "name": "not_tried",
        }
        assert verdict(report).headline.startswith("The after-change hook did not succeed on n01")


def test_a_cancel_during_the_restart_waits_for_the_node_and_puts_it_back():
    with virtual_rig() as lab:
        status = lab.at_gate(steps=["Hostname"], **HOOKS)
        lab.answer(status)
        lab.until(status.run_id, lambda _: tally(lab))
        lab.post(f"runs/{status.run_id}/cancel")

        assert lab.report(status.run_id).outcome is Outcome.CANCELLED
        assert (tally(lab), lab.document()["boots"]) == (["before", "after cancelled"], 1)


def test_a_hook_that_is_owed_is_found_by_later_runs_until_one_has_run_it():
    with virtual_rig() as lab:
        first = lab.apply(steps=["Time"], after_change="exit 1")

        [owed] = [item for item in node_of(lab.run("verify", steps=["Time"])).items if not item.is_settled]
        assert (owed.action, owed.current) == ("Blocked", f"owed by run {first.run_id}")

        settled = lab.apply(steps=["Time"], **HOOKS)
        assert (settled.outcome, tally(lab)) == (Outcome.READY, ["after ready"])
        assert [(change.id, change.result) for change in node_of(settled).changes] == [("after-change hook", "done")]


def test_a_window_that_closes_after_the_before_hook_gives_the_node_back_until_the_next(monkeypatch):
    """The first window closes as the script starts. The app then looks twice, and the second time finds one soon."""
    windows = iter([(0, 0.001), (3000, 6000), (1, 3000)])

    def opening(_, now):
        opens, closes = (now + timedelta(seconds=seconds) for seconds in next(windows))
        return opens, closes

    replace_window(monkeypatch, opening)
    with virtual_rig() as lab:
        report = lab.apply(steps=["Hostname"], window="01:00-02:00 UTC", **HOOKS)

        assert (report.outcome, tally(lab)) == (Outcome.READY, ["before", "after not_ready", "before", "after ready"])


def test_a_failed_look_up_of_the_window_does_not_skip_the_after_hook(monkeypatch):
    look_ups = []

    def opening(_, now):
        look_ups.append(now)
        if len(look_ups) > 1:
            raise OSError("no time zone data")
        return now, now + timedelta(microseconds=1)

    replace_window(monkeypatch, opening)
    with virtual_rig() as lab:
        report = lab.apply(steps=["Hostname"], window="01:00-02:00 UTC", **HOOKS)

        assert (report.outcome, tally(lab)) == (Outcome.NOT_READY, ["before", "after not_ready"])
        assert "could not be looked up: no time zone data" in node_of(report).error


def test_a_member_that_the_hooks_pause_restart_and_resume_is_waited_for():
    member = {"deployed": True, "firewall": {"icmp": False}, "cluster": {"repair_reads": 3}}
    hooks = {
        "before_change": "Suspend-ClusterNode -Name $env:COMPUTERNAME -Drain -Wait",
        "after_change": "Resume-ClusterNode -Name $env:COMPUTERNAME -Failback Immediate; shutdown.exe /r /t 60",
    }
    with virtual_rig(n01={"machine": member}) as lab:
        report = lab.apply(steps=["RemoteManagement"], **hooks)

        assert report.outcome is Outcome.READY
        assert (lab.document()["boots"], lab.document()["cluster"]["repair_reads_left"]) == (1, 0)
        assert "boot" in [span.activity for span in node_of(report).timeline]
