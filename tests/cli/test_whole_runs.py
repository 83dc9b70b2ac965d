"""The real command, against the sandbox. One step on one node keeps each run short."""

import json
import os
import select
import signal
from contextlib import contextmanager

import pytest

from tests.cli.processes import posix_only, started

pytestmark = posix_only


PATIENCE = 180
TIME = ("--step", "Time")


@contextmanager
def at_the_prompt(*arguments):
    """Gives the process, and a function that types a line and returns the report."""
    ours, theirs = os.openpty()
    with (
        started("apply", *arguments, "--json", stdin=theirs, stderr=theirs) as process,
        os.fdopen(ours, "r+b", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"Apply this plan" not in shown:
            assert select.select([screen], [], [], PATIENCE)[0], shown
            shown += screen.read(65536)

        def finish(typed=b""):
            screen.write(typed)
            # A full terminal would block the command.
            while process.stdout not in (ready := select.select([screen, process.stdout], [], [], PATIENCE)[0]):
                assert ready
                screen.read(65536)
            return json.loads(process.communicate(timeout=PATIENCE)[0])

        yield process, finish


@pytest.fixture(scope="module")
def served_state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def served(served_state):
    with started("serve", "--lab-state", served_state, text=True) as process:
        yield dict(process.stdout.readline().strip().split("=", 1) for _ in range(3))
        process.terminate()
        assert process.wait(PATIENCE) == 0


@pytest.fixture
def serving(served, monkeypatch):
    for name, value in served.items():
        monkeypatch.setenv(name, value)


def test_two_sites_without_a_terminal(rackready, master, tmp_path):
    (lab := tmp_path / "sandbox.yml").write_text("nodes: {edge: {arc: {status: Disconnected}}}")
    files, reports = (master("a"), master("b", **{"nodes.0.name": "edge"})), tmp_path / "reports"
    code, out, err = rackready("apply", *files, *TIME, "--lab", lab, "--json", "--report-dir", reports)
    results = [(report["site"], report["outcome"], report["exit_code"]) for report in json.loads(out)]
    assert (code, results) == (2, [("a", "rejected", 1), ("b", "not_ready", 2)])
    assert err.splitlines()[-1].startswith("b: No node could be read.")
    assert "\x1b" not in err
    saved = {f"{kind}.{extension}" for kind in ("plan", "report") for extension in ("json", "html", "md", "xml")}
    assert {path.name for path in (reports / "a").iterdir()} == saved | {"events.jsonl"}


def test_ctrl_c_at_the_prompt_still_gives_a_report(master, tmp_path):
    with at_the_prompt(master(), *TIME, "--lab-state", tmp_path / "state") as (process, finish):
        os.killpg(process.pid, signal.SIGINT)
        assert (finish()["outcome"], process.returncode) == ("cancelled", 1)
    assert json.loads((tmp_path / "state/n01/machine.json").read_text())["time"]["type"] == "NT5DS"


def test_a_terminal_that_hangs_up_cancels_the_run_and_the_report_is_saved(master, tmp_path):
    ours, theirs = os.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with started("apply", master(), *TIME, "--sandbox", "--report-dir", tmp_path / "out", **terminal) as process:
        os.close(theirs)
        with os.fdopen(ours, "r+b", 0) as screen:
            shown = b""
            while b"[y/N]" not in shown and select.select([screen], [], [], PATIENCE)[0]:
                shown += screen.read(4096)
            process.send_signal(signal.SIGHUP)
        assert process.wait(PATIENCE) == 1
    assert json.loads((tmp_path / "out/report.json").read_text())["outcome"] == "cancelled"


@pytest.mark.parametrize(("typed", "outcome"), [(b"\n", "rejected"), (b"Y\n", "ready")])
def test_answering_at_a_terminal(typed, outcome, serving, master):
    with at_the_prompt(master(outcome), *TIME) as (_, finish):
        assert finish(typed)["outcome"] == outcome


def test_a_stale_digest(serving, rackready, master):
    code, out, _ = rackready("apply", master("stale"), *TIME, "--approve-digest", "0" * 64)
    assert code == 1
    assert "stale" in out.splitlines()[-1]


def test_the_served_sandbox_has_the_machines_of_a_schedules_site(serving, rackready, master, served_state):
    site = master("weekly", **{"nodes.0.name": "weekly-n1"})
    assert rackready("schedule", "add", site, "--name", "time", "--cron", "0 6 1 1 *", *TIME).code == 0
    assert (served_state / "weekly-n1/machine.json").exists()


def test_a_run_in_pieces(serving, rackready, master):
    run = rackready("start", master("pieces"), *TIME).out.strip()
    code, out, _ = rackready("wait", run, "--until", "gate", "--json")
    digest = json.loads(out)["plan_digest"]
    assert code == 0
    assert f"Plan digest: {digest}" in rackready("status", run).out
    assert rackready("report", run).code == 1
    assert rackready("approve", run, "--digest", "0" * 64).code == 1
    assert rackready("approve", run, "--digest", digest, "--comment", "change 42").code == 0
    assert rackready("wait", run).code == 0
    code, out, _ = rackready("report", run, "--format", "markdown")
    assert (code, "change 42" in out) == (0, True)
    latest = {run["site"]: run["outcome"] for run in json.loads(rackready("runs", "--latest", "--json").out)}
    assert latest["pieces"] == "ready"


@pytest.mark.parametrize(("command", "outcome"), [("reject", "rejected"), ("cancel", "cancelled")])
def test_stopping_a_run_at_the_gate(command, outcome, serving, rackready, master):
    run = rackready("start", master(command), *TIME).out.strip()
    rackready("wait", run, "--until", "gate")
    assert rackready(command, run).code == 0
    code, out, _ = rackready("wait", run, "--json")
    assert (code, json.loads(out)["outcome"]) == (1, outcome)
