"""The pipelines' own scripts are run against the app. What GitHub and Azure Pipelines do between them is not."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from cli.main import app as command_line
from sandbox.tools import find_tool
from shared.contract import Role
from shared.run.record import Outcome, Stage
from tests.api.support import APPROVER, OPERATOR
from tests.support.rig import folder_rig
from tests.support.sites import master_text

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "pipelines"
FOLDERS = {"github": EXAMPLES / "github" / "workflows", "azure": EXAMPLES / "azure"}
PIPELINES = [(platform, name) for platform in FOLDERS for name in ("plan", "apply", "apply-by-email")]
ONE_STEP_RACKREADY = """
rackready() {
  case $1 in start | plan) set -- "$@" --step "$ONLY" ;; esac
  "$PYTHON" -m cli "$@"
}
"""
"""Limiting runs to one step spares the test a package and two restarts."""


def scripts(platform, pipeline):
    """The shell scripts that call rackready, by their step's name."""

    def within(part):
        if isinstance(part, dict):
            script = part.get("run" if platform == "github" else "script")
            if isinstance(script, str) and "rackready " in script:
                yield part.get("id", part.get("name")), script
            part = list(part.values())
        for child in part if isinstance(part, list) else ():
            yield from within(child)

    return dict(within(yaml.safe_load((FOLDERS[platform] / f"{pipeline}.yml").read_text(encoding="utf-8"))))


def test_actionlint_passes_the_github_workflows(tmp_path):
    # As they would lie in a repository, so that the action's inputs are checked too.
    shutil.copytree(EXAMPLES / "github", tmp_path / ".github")
    shutil.copytree(ROOT / ".github", tmp_path / ".github", dirs_exist_ok=True)
    (tmp_path / ".git").mkdir()
    linted = subprocess.run([find_tool("actionlint")], cwd=tmp_path, capture_output=True, text=True, check=False)

    assert (linted.returncode, linted.stdout, linted.stderr) == (0, "", "")


@pytest.mark.parametrize(("platform", "pipeline"), PIPELINES)
def test_every_command_line_parses_and_an_apply_ends_with_its_own_verdict(platform, pipeline):
    lines = [
        shlex.split(line)
        for line in re.findall(r"rackready ([^|;)\n]+)", "\n".join(scripts(platform, pipeline).values()))
    ]

    for name, *arguments in lines:
        get_command(command_line).commands[name].make_context(name, arguments)
    assert lines[-1][:3] == [*(("plan", "$SITE") if pipeline == "plan" else ("wait", "$RUN")), "--report-dir"]


@pytest.mark.skipif(os.name == "nt" or not shutil.which("jq"), reason="the scripts need bash and jq")
@pytest.mark.parametrize("platform", FOLDERS)
def test_the_scripts_stop_an_unapproved_run_and_see_an_approved_one_through(platform, tmp_path):
    (tmp_path / "infrastructure.yml").write_text(text := master_text(1), encoding="utf-8")
    by_hand, by_email = scripts(platform, "apply"), scripts(platform, "apply-by-email")

    def step(script, role=Role.OPERATOR, code=0, **variables):
        """Gives the step's outputs."""
        shutil.rmtree(tmp_path / "reports", ignore_errors=True)
        (outputs := tmp_path / "outputs").write_text("")
        variables |= dict.fromkeys(re.findall(r"\$((?:GITHUB|SYSTEM|BUILD)_\w+)", script), "build") | {
            "GITHUB_OUTPUT": str(outputs),
            "SITE": "infrastructure.yml",
            "PYTHONPATH": str(ROOT),
            "RACKREADY_URL": site.host.url,
            "RACKREADY_TOKEN": site.host.token_for(OPERATOR if role is Role.OPERATOR else APPROVER, [role]),
            "PYTHON": sys.executable,
            "ONLY": "Time",
        }
        shell = ["bash", "-euo", "pipefail", "-c", ONE_STEP_RACKREADY + script]
        done = subprocess.run(
            shell, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True, timeout=600, check=False
        )
        assert done.returncode == code, done.stdout + done.stderr
        logged = re.findall(r"setvariable variable=(\w+);isOutput=true\](.*)", done.stdout)
        return dict(logged + re.findall(r"(\w+)=(.*)", outputs.read_text()))

    with folder_rig(text) as site:
        unapproved = step(by_email["look"], RUN="new" if platform == "azure" else "", PLAN="none")
        assert unapproved["stage"] in (Stage.PLAN, Stage.GATE)
        step(by_hand["cancel"], RUN=unapproved["run"])
        step(by_email["verdict"], code=1, RUN=unapproved["run"])
        assert site.changes() == []

        step(*scripts(platform, "plan").values())
        calls = len(site.machine().calls)
        planned = step(by_hand["plan"], PLAN="latest")
        assert len(site.machine().calls) == calls
        step(by_hand["approve"], Role.APPROVER, RUN=planned["run"], DIGEST=planned["digest"])
        step(by_hand["verdict"], RUN=planned["run"])

        report = site.report(planned["run"])
        assert (report.outcome, report.decision.by.name) == (Outcome.READY, APPROVER.name)
        assert (tmp_path / "reports" / "report.xml").exists()
        step(by_hand["plan"], code=1, PLAN="latest")
        assert "digest" not in step(by_hand["plan"], PLAN="none")
