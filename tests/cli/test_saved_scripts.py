"""What `plan --save-scripts` shows a change board, held against what the nodes then receive."""

import base64
import gzip
import hashlib
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import shared
from cli.client import ApiClient
from cli.errors import CommandError
from cli.runs.saved_scripts import save_scripts
from shared.run.record import Outcome
from shared.scripts import winrm
from shared.steps.order import STEPS
from shared.work.saved_scripts import PlanScripts
from tests.support.rig import PASSWORD, node_of
from tests.support.virtual import virtual_rig

SHARED = Path(shared.__file__).parent


def saved_plan(site, folder, **options):
    run = site.status(site.run("plan", **options).run_id)
    save_scripts(ApiClient(site.host.url, lambda: site.host.token), [run], folder)
    return {path.relative_to(folder / "n01").as_posix(): path.read_text() for path in folder.glob("n01/**/*.*")}


def received(site):
    """Each Run Command's script and request."""
    for put in (request["body"]["properties"] for request in site.sandbox.requests() if request["method"] == "PUT"):
        yield put["source"]["script"], json.loads(gzip.decompress(base64.b64decode(put["parameters"][0]["value"])))


@pytest.mark.parametrize(
    ("lab", "options", "parts"),
    [
        ({"san": True, "package": True}, {}, ["first", "restart", "later"]),
        (
            {"package": True, "n01": {"machine": {"cluster_member": True}}},
            {"steps": ["Drivers", "Sbe"]},
            ["drain", "first", "restart", "later", "resume"],
        ),
    ],
    ids=["two passes", "a member"],
)
def test_a_node_is_sent_the_saved_scripts_and_tasks_and_no_others(tmp_path, lab, options, parts):
    with virtual_rig(**lab) as site:
        saved = saved_plan(site, tmp_path, **options)
        report = site.apply(**options)
        calls = list(received(site))

    assert report.outcome is Outcome.READY
    assert {script for script, _ in calls} - {saved["page.ps1"]} == {saved["read.ps1"], saved["change.ps1"]}
    assert all(f"{call.script_sha256}  n01/" in (tmp_path / "SHA256SUMS").read_text() for call in node_of(report).calls)

    work = json.loads(saved["change.json"])
    changes = [request["change"] for _, request in calls if request["change"]]
    sent = [task for change in changes for task in change["tasks"] + change["restart"]]
    assert list(work) == parts
    assert [task for task in sent if not any(task in tasks for tasks in work.values())] == []
    assert [task for task in work["first"] if task not in sent] == []
    facts = [{"name": fact["name"], "arguments": fact["arguments"]} for fact in calls[0][1]["facts"]]
    assert json.loads(saved["read.json"]) == {"facts": facts}

    everything = "".join(saved.values())
    assert "Clear-Disk" not in everything
    assert PASSWORD[-8:] not in everything
    assert not re.search(r"sig=\w", everything)


def test_a_node_with_nothing_to_change_has_no_script_that_could(tmp_path):
    with virtual_rig(transport="winrm", n01={"machine": {"computer_name": "n01"}}) as site:
        saved = saved_plan(site, tmp_path, steps=["Hostname"])

    launching = {f"winrm/{name}.ps1" for name in ("bootstrap", "runner", *winrm.LAUNCHING)}
    assert set(saved) == {"read.ps1", "read.json", "page.ps1", *launching}


def test_every_question_that_winrm_asks_is_listed():
    code = "".join(file.read_text() for file in (SHARED / "clients").rglob("*.py"))

    assert set(re.findall(r'\.ask\(\s*"([\w-]+)"', code)) == {*winrm.LAUNCHING, *winrm.COPYING}


@pytest.mark.parametrize("step", [step for step in STEPS if step.repairs], ids=lambda step: step.name)
def test_a_step_that_repairs_after_a_driver_names_all_its_operations(step):
    code = Path(step.compare.__code__.co_filename).read_text()

    assert set(step.repairs) == set(re.findall(r'function="([\w-]+)"', code))


def save(folder, *names):
    scripts = PlanScripts.of({name: f"# {name}\n" for name in names})
    run = SimpleNamespace(site="lab", run_id="1", plan_digest="0")
    save_scripts(SimpleNamespace(scripts=lambda _: scripts), [run], folder)


def test_an_earlier_plans_files_go_and_the_users_stay(tmp_path):
    save(tmp_path, "n01/page.ps1", "n01/change.ps1", "n02/page.ps1")
    (tmp_path / "n01/notes.txt").write_text("mine")
    save(tmp_path, "n01/page.ps1")

    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert left == {"README.txt", "SHA256SUMS", "n01", "n01/page.ps1", "n01/notes.txt"}
    for line in (tmp_path / "SHA256SUMS").read_text().splitlines():
        sha256, path = line.split("  ")
        assert hashlib.sha256((tmp_path / path).read_bytes()).hexdigest() == sha256


@pytest.mark.parametrize("name", ["README.txt", "SHA256SUMS"])
def test_a_file_of_the_users_is_never_written_over(tmp_path, name):
    (tmp_path / name).write_text("mine")

    with pytest.raises(CommandError, match=f"{name} is not as rackready wrote it"):
        save(tmp_path, "n01/page.ps1")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("path", ["../x", "n01/../../x", "/x", "C:\\x"])
def test_an_app_cannot_name_a_file_outside_the_folder(path):
    with pytest.raises(ValueError, match="pattern"):
        PlanScripts.of({path: ""})
