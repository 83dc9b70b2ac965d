"""`capture`, from end to end."""

import json

import yaml

from tests.support.rig import PASSWORD
from tests.support.sites import master_text


def test_a_captured_rack_is_rehearsed_under_the_real_plans_digest(rackready, tmp_path):
    machine = {
        "ports": {"stor1": {"os_name": "SLOT 3 Port 1"}, "spare": None},
        "disks": {"data1": {"partition_style": "GPT"}},
        "users": {"azl-admin": {"admin": True, "password": PASSWORD}},
    }
    lab = {"secrets": {"kv-lab/local-admin": PASSWORD}, "nodes": {"n01": {"machine": machine}}}
    (tmp_path / "rack.yml").write_text(yaml.safe_dump(lab), encoding="utf-8")
    (tmp_path / "site.yml").write_text(master_text(1), encoding="utf-8")

    def run(verb, lab, *more):
        return rackready(verb, tmp_path / "site.yml", "--lab", tmp_path / lab, *more)

    captured = run("capture", "rack.yml")
    assert (captured.code, PASSWORD[-8:] in captured.out) == (0, False), captured.err
    (tmp_path / "captured.yml").write_text(captured.out, encoding="ascii")

    options = ("--json", "--clear-storage")
    real = json.loads(run("plan", "rack.yml", *options).out)
    rehearsed = json.loads(run("apply", "captured.yml", *options, "--approve-digest", real["plan_digest"]).out)
    assert rehearsed["nodes"][0]["planned"] == real["nodes"][0]["items"]
    assert {change["result"] for change in rehearsed["nodes"][0]["changes"]} == {"done"}
