import json
from datetime import UTC, datetime

from cli.client import ApiClient
from cli.files.folders import save
from shared.clients.records.reports import publish
from shared.clients.records.runs import new_run_id
from shared.contract import Role
from shared.options import RunOptions
from shared.report.judging.verdict import verdict
from shared.report.model import PARAMETER_FILE
from shared.run.record import Outcome, Run
from shared.spec.reader import read_site
from tests.api.support import OPERATOR, refusal, report_of
from tests.shared.parameters.sites import deployable
from tests.support.sites import master_text


def ended(app, text, outcome=Outcome.READY, **options):
    site, options = read_site(text), RunOptions(**options)
    who = {"requested_by": OPERATOR, "requested_at": datetime.now(UTC)}
    run = app.records.create_run(Run(run_id=new_run_id(), site=site.name, mode="verify", options=options, **who), site)
    publish(app.host.clients, run, report_of(run, outcome, options=options), "report")
    return run


def stored(app, run, folder):
    found = app.host.clients.store.get(f"reports/{run.site}/{folder}/{PARAMETER_FILE}")
    return found and found.data


def test_a_ready_run_s_file_is_stored_served_and_saved_until_a_run_is_not_ready(app, tmp_path):
    text, api = (
        deployable({"cluster.name": "handover"}),
        ApiClient(app.host.url, lambda: app.host.token_for(OPERATOR, [Role.READER])),
    )
    ready = ended(app, text)
    served, report = app.get(f"/runs/{ready.run_id}/parameters"), api.report(ready.run_id)
    save(report, "report", tmp_path, api)

    assert served.json()["parameters"]["clusterName"] == {"value": "handover"}
    assert "/create-cluster/azuredeploy.json" in served.headers["Link"]
    assert stored(app, ready, ready.run_id) == stored(app, ready, "latest") == (tmp_path / PARAMETER_FILE).read_bytes()
    assert json.loads(stored(app, ready, "latest")) == served.json()
    assert PARAMETER_FILE in verdict(report).next_step

    later = ended(app, text, Outcome.NOT_READY)
    save(api.report(later.run_id), "report", tmp_path, api)

    assert stored(app, later, "latest") is None
    assert not (tmp_path / PARAMETER_FILE).exists()
    assert "ends ready" in refusal(app.get(f"/runs/{later.run_id}/parameters"), 409)


def test_a_run_without_a_file_says_why(app):
    lacking, partial = ended(app, master_text()), ended(app, deployable(), nodes=["n01"])

    assert "infrastructure_pool" in refusal(app.get(f"/runs/{lacking.run_id}/parameters"), 409)
    assert "rackready parameters" in verdict(app.records.report(lacking, "report")).next_step
    assert "whole site" in refusal(app.get(f"/runs/{partial.run_id}/parameters"), 409)
    assert "not ended" in refusal(app.get(f"/runs/{app.stored_run().run_id}/parameters"), 409)


def test_the_environment_checker_is_not_for_an_apply(app):
    assert "with verify" in refusal(app.start(mode="apply", options={"environment_checker": True}), 422)
