"""Azure is read once for a site, and what it says counts in the plan and in the report."""

from dataclasses import replace

import pytest

from activities.subscription import read_subscription_if_old, with_subscription
from shared.clients.records.reports import node_records
from shared.report.building.doubts import doubts
from tests.support.virtual import virtual_rig

PROVIDERS = "Microsoft.Resources/subscriptions/providers/read"


def codes(report):
    return [
        {item.code for item in node.items} & {"provider-not-registered", "azure-not-checked"} for node in report.nodes
    ]


def reads(lab):
    return sum(request["path"].endswith("/providers") for request in lab.sandbox.requests())


def test_one_read_serves_every_node_and_a_late_verdict_asks_again():
    azure = {"unregistered_providers": ["Microsoft.Attestation"]}
    with virtual_rig(nodes=2, azure=azure) as lab:
        waiting = lab.at_gate(steps=["RemoteManagement", "Readiness"], strict=True)
        plan = lab.plan_of(waiting.run_id)
        assert (codes(plan), plan.exit_code, reads(lab)) == ([{"provider-not-registered"}] * 2, 1, 1)

        lab.sandbox.deny(PROVIDERS)
        records = lab.host.clients.records
        old = records.subscription(waiting.run_id)
        records.save_subscription(waiting.run_id, old.model_copy(update={"read_at": old.read_at.replace(year=2020)}))
        report = lab.approve(waiting)

        assert (codes(report), reads(lab)) == ([{"azure-not-checked"}] * 2, 2)
        found = doubts(report, lab.host.clients.target(report.run_id, 0), ())
        assert [PROVIDERS in doubt.next_step for doubt in found if "Azure" in doubt.subject] == [True]


@pytest.mark.parametrize("member", ["n01", "n02"])
def test_a_site_in_service_is_not_judged_as_one_to_deploy_even_if_the_run_leaves_its_members_out(member):
    azure = {"unregistered_providers": ["Microsoft.Attestation"]}
    with virtual_rig(nodes=2, azure=azure, **{member: {"machine": {"deployed": True}}}) as lab:
        assert codes(lab.run("plan", steps=["Readiness"], nodes=["n02"])) == [set()]


def test_azure_is_asked_for_the_verdict_if_the_plan_could_not_tell_that_the_site_is_to_be_deployed():
    with virtual_rig(nodes=1, azure={"unregistered_providers": ["Microsoft.Attestation"]}) as lab:
        clients, run_id = lab.host.clients, lab.at_gate(steps=["RemoteManagement", "Readiness"]).run_id
        with_subscription(clients, run_id, [replace(node, reading=None) for node in node_records(clients, run_id)])
        assert clients.records.subscription(run_id).providers == {}

        read_subscription_if_old(clients, run_id)

        assert clients.records.subscription(run_id).providers["Microsoft.Attestation"] == "NotRegistered"
