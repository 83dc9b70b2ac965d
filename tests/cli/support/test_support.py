"""What a support zip holds, and what it never does."""

import json
import zipfile

import pytest
from typer.testing import CliRunner

from cli.errors import BadInput
from cli.files.folders import save
from cli.main import app
from cli.support.secrets import without_secrets
from shared.version import VERSION
from tests.support import reports as r
from tests.support.rig import PASSWORD, folder_rig, node_of

RUN_ID = "20260101-000000-0123456789"
MACHINE = {"computer_name": "OLD-NAME", "users": {"Jos\u00e9 Ferreira": {"admin": True}}}
PRIVATE = (
    *("n01", "OLD-NAME", "SERIAL01", "rg-lab", "kv-lab", "azl-admin", "Ferreira", "example.com", "mgmt1", "CHG0042"),
    *("192.0.2.", "00:00:5E", "00005E", "00000000-0000"),
)


def support(*arguments, output):
    result = CliRunner().invoke(app, ["support", *map(str, arguments), "--output", str(output)])
    if result.exception:
        raise result.exception
    with zipfile.ZipFile(output) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture(scope="module")
def zips(tmp_path_factory):
    """Of an apply that failed: from the app, from its report folder, and redacted."""
    folder = tmp_path_factory.mktemp("support")
    faults = [{"cmdlet": "Invoke-WebRequest", "do": "throw", "times": "all"}, {"cmdlet": "Get-Tpm", "do": "throw"}]
    node = {"machine": MACHINE, "faults": faults}
    with folder_rig(package=True, n01=node) as site, pytest.MonkeyPatch.context() as patch:
        report = site.apply(steps=["LocalAdmin", "Sbe", "Readiness", "Time"], ticket="CHG0042")
        patch.setenv("RACKREADY_TOKEN", site.host.token)
        made = {"app": support("latest", "--url", site.host.url, "--no-redact", output=folder / "app.zip")}
        made["redacted"] = support("latest", "--url", site.host.url, output=folder / "redacted.zip")
        save(site.plan_of(report.run_id), "plan", folder)
    save(report, "report", folder)
    made["folder"] = support(folder, "--no-redact", output=folder / "folder.zip")
    return report, made


def test_a_zip_has_versions_settings_events_facts_and_errors(zips):
    report, made = zips
    files = made["folder"]
    errors = {error["subject"]: error for error in json.loads(files["errors.json"])}

    assert made["app"] == files | {"status.json": made["app"]["status.json"]}
    assert json.loads(files["versions.json"])["app"] == VERSION
    assert json.loads(files["settings.json"])["app"]["blob_endpoint"] == "(set)"
    assert json.loads(files["events.jsonl"].splitlines()[-1])["outcome"] == "not_ready"
    assert json.loads(files["plan-facts.json"])[0]["facts"]["System"]["name"] == "OLD-NAME"
    unread = errors["Reading Firmware"]
    assert (unread["source"], unread["call"]["id"]) == ("$tpm = Get-Tpm", node_of(report).calls[0].id)
    assert unread["line"] > 1
    assert unread["error_id"].startswith("LabFault")
    assert any("could not be downloaded" in error["message"] for error in errors.values())


def test_no_zip_has_a_secret_and_a_redacted_one_has_no_name(zips):
    _, made = zips
    plain, redacted = ("".join(made[kind].values()).lower() for kind in ("app", "redacted"))

    assert PASSWORD[-8:].lower() not in plain
    assert "sig=" not in plain
    assert [name for name in PRIVATE if name.lower() in plain] == [name for name in PRIVATE if name != "00005E"]
    assert [name for name in PRIVATE if name.lower() in redacted] == []


def test_a_redacted_zip_still_tells_the_story(zips):
    _, made = zips
    files = {name: json.loads(text) for name, text in made["redacted"].items() if name.endswith(".json")}
    (spec,), (read,), (node,) = files["specs.json"], files["plan-facts.json"], files["report.json"]["nodes"]

    assert spec["name"] == read["node"] == node["name"] == spec["arc"]["name"]
    assert spec["serial_number"] == read["facts"]["System"]["serial_number"]
    assert {port["mac"] for port in spec["ports"]} == set(read["facts"]["Macs"]["addresses"])
    assert files["versions.json"] == json.loads(made["app"]["versions.json"]) | {"redacted": True}
    assert files["status.json"]["outcome"] == "not_ready"
    assert any("could not be downloaded" in error["message"] for error in files["errors.json"])


def test_a_redacted_zip_keeps_codes_actions_timings_and_where_scripts_failed(zips):
    def essentials(files):
        (node,) = json.loads(files["report.json"])["nodes"]
        return (
            [(item["step"], item["action"], item.get("code")) for item in node["planned"] + node["items"]],
            [(span["activity"], span["started"], span["ended"]) for span in node["timeline"]],
            [(call["id"], call["script_sha256"]) for call in node["calls"]],
            [(each.get("error_id"), each.get("line"), each.get("source")) for each in json.loads(files["errors.json"])],
        )

    _, made = zips

    assert essentials(made["redacted"]) == essentials(made["app"])


@pytest.mark.parametrize(("flags", "suffix"), [([], "-redacted"), (["--redact"], "-redacted"), (["--no-redact"], "")])
def test_only_no_redact_lets_a_name_out(flags, suffix, tmp_path, monkeypatch):
    """The report is as an earlier release wrote it, with no specs or facts to learn a name from."""
    folder = tmp_path / "Zwolle"
    folder.mkdir()
    save(r.saying("at Zwolle").model_copy(update={"run_id": RUN_ID}), "report", folder)
    monkeypatch.chdir(tmp_path)

    CliRunner().invoke(app, ["support", str(folder), *flags], catch_exceptions=False)

    with zipfile.ZipFile(f"rackready-{RUN_ID}{suffix}.zip") as archive:
        everything = "".join(name + archive.read(name).decode() for name in archive.namelist())
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
    assert ("zwolle" in everything.lower()) == (flags == ["--no-redact"])


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("message", "GET https://a.example/f.zip?sv=1&sig=hunter2 failed"),
        ("message", "through http://me:hunter2@proxy.example:80"),
        ("message", 'Cannot convert "http://me:p@hunter2@proxy.example:80"'),
        ("message", "through http://me:a/b#hunter2@proxy.example:80"),
        ("message", "through ACME\\me:hunter2@proxy.example:80"),
        ("message", 'with password="a hunter2"'),
        ("message", '{"client_secret": "hunter2"}'),
        ("message", "$Password = 'hunter2'"),
        ("message", "Proxy-Authorization: Basic hunter2hunter2hunter2=="),
        ("message", "f.zip\\u003fsig\\u003dhunter2"),
        ("message", "f.zip%3Fsig%3Dhunter2"),
        ("comment", "with Password=hunter2;"),
        ("message", "-EncodedSecrets H4sIAAAA\r\nhunter2"),
        ("before_change", "net use x: hunter2"),
        ("output", "hunter2"),
    ],
)
def test_what_is_always_left_out(key, text):
    assert "hunter2" not in without_secrets(text, key)


@pytest.mark.parametrize("text", ["LocalAdmin password: the secret keyvault://kv/admin", "By: ann@acme.org at 04:56"])
def test_what_only_speaks_of_a_secret_stays(text):
    assert without_secrets(text, "message") == text


def test_bad_input_is_named_and_nothing_is_written_or_lost(tmp_path):
    def refusal(*arguments):
        with pytest.raises(BadInput) as raised:
            support(*arguments, output=tmp_path / "out.zip")
        return str(raised.value)

    assert "neither a run's ID nor a folder" in refusal(tmp_path / "absent")
    assert "has no plan.json" in refusal(tmp_path)
    (tmp_path / "plan.json").write_text("{")
    assert "not as rackready writes it" in refusal(tmp_path)
    earlier = r.applied(r.changed("n01", r.DNS)).model_copy(update={"run_id": RUN_ID})
    save(earlier, "plan", tmp_path)
    assert not (tmp_path / "out.zip").exists()
    (tmp_path / "out.zip").write_text("mine")
    assert "Cannot write" in refusal(tmp_path)
    assert (tmp_path / "out.zip").read_text() == "mine"
