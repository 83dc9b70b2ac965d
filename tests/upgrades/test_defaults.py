"""Four options are on by default, and were off in 0.1.0. What that release stored means what it meant."""

import json
from datetime import UTC, datetime
from hashlib import sha256

import pytest

from api.callers import identity_of
from api.idempotency import run_for_key
from api.problems import Refusal
from shared.clients.store.folder import FolderStore
from shared.contract import StartRequest
from shared.options import RunOptions
from shared.options.requested import ON_BY_DEFAULT, RequestedOptions
from shared.report.building.digest import plan_digest
from shared.report.model import Report
from shared.run.record import Person, Run
from shared.schedule.schedules import Schedule
from shared.spec.reader import read_site
from tests.support.sites import site_spec
from tests.upgrades.recordings import load, recordings

NOW, SOMEONE = datetime(2026, 1, 1, tzinfo=UTC), Person(name="someone")
OFF = dict.fromkeys(("rename_adapters", "set_vlan", "set_time_zone", "strict"), False)


def switches(options):
    return options.model_dump(include=set(ON_BY_DEFAULT))


def hashed(value):
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def test_a_request_has_them_on_and_names_them_to_an_older_app():
    asked = RequestedOptions(set_vlan=False)

    assert switches(asked.settled()) == asked.payload() == dict.fromkeys(OFF, True) | {"set_vlan": False}
    assert RequestedOptions(**OFF).settled() == RunOptions()


@recordings("gate-v[12].*")
def test_a_waiting_run_keeps_its_options_and_its_digest(path):
    recording = load(path)
    plan = Report.model_validate_json(recording["records"][f"reports/lab/{recording['run_id']}/plan.json"])

    assert switches(plan.options) == OFF
    assert plan_digest(read_site(recording["master_file"]), plan.options, plan.nodes) == plan.plan_digest


def stored_schedule(**more):
    fields = {"site": "lab", "name": "daily", "cron": "0 6 * * *", "time_zone": "UTC", "created_by": SOMEONE}
    return Schedule.model_validate(fields | {"next_due": NOW, "options": {"steps": ["Time"], **OFF}} | more)


def test_a_correcting_schedule_keeps_its_digest_and_covers_no_more():
    schedule = stored_schedule().that_corrects(site_spec(1))
    terms = {"site": "lab", "name": "daily", "cron": "0 6 * * *", "time_zone": "UTC", "author": "someone"}

    assert schedule.correction.digest == hashed(
        terms | {"options": {"steps": ["Time"]}, "spec": site_spec(1).payload()}
    )
    assert switches(schedule.check_options) == OFF


def test_a_schedule_that_only_verifies_counts_findings_unless_it_was_told_not_to():
    assert switches(stored_schedule().check_options) == OFF | {"strict": True}
    assert switches(stored_schedule(ignores_findings=True).check_options) == OFF


def start(store, **options):
    request = StartRequest.model_validate({"master_file": "text", "mode": "plan", "options": options})
    fields = {"site": "lab", "mode": "plan", "requested_by": SOMEONE, "requested_at": NOW}
    return run_for_key("key", request, Run(run_id="new", options=request.options.settled(), **fields), store)


@pytest.mark.parametrize(
    ("sent", "named"), [({}, {}), ({"strict": False}, {}), ({"strict": True}, {"options": {"strict": True}})]
)
def test_an_old_idempotency_key_gives_its_run_for_the_body_that_it_had(tmp_path, sent, named):
    store = FolderStore(tmp_path)
    run = Run(run_id="old", site="lab", mode="plan", options=sent, requested_by=SOMEONE, requested_at=NOW)
    use = {"fingerprint": hashed({"master_file": "text", "mode": "plan"} | named), "run": run.model_dump(mode="json")}
    store.put(f"records/idempotency/{hashed([identity_of(SOMEONE), 'key'])}.json", json.dumps(use).encode())

    assert start(store, **sent) == run
    with pytest.raises(Refusal):
        start(store, **sent, set_vlan=True)


def test_a_new_key_tells_off_from_the_default(tmp_path):
    store = FolderStore(tmp_path)
    first = start(store, **OFF)

    assert start(store, **OFF) == first
    with pytest.raises(Refusal):
        start(store)
