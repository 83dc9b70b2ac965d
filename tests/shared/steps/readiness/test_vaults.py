"""A vault of passwords in the machines' resource group is a finding, and one that the file does not place is not."""

from pathlib import Path

import pytest

from shared.clients import Clients
from shared.facts.node import Target
from shared.options import RunOptions
from shared.parameters.file import parameter_file
from shared.report.building.doubts import unchecked
from shared.run.record import Run
from shared.settings import Settings
from shared.spec.reader import read_site
from shared.spec.selection import select
from shared.steps.readiness import vaults
from tests.support.reports import REQUESTER, START
from tests.support.sites import SUBSCRIPTION, master_text

PROJECT = Path(__file__).parents[4]
EXAMPLE = (PROJECT / "examples/infrastructure.yml").read_text(encoding="utf-8")
ELSEWHERE = "11111111-2222-3333-4444-555555555555"


def target_of(site, **options):
    return Target(spec=site.nodes[0], template_settings=site.template_settings, options=RunOptions(**options))


def site_with(*places, **changes):
    return read_site(master_text(changes={"key_vaults": list(places)} | changes))


def found(target):
    return [finding.id.rpartition(" ")[2] for finding in vaults.open_to_nodes.look(target)]


@pytest.mark.parametrize(
    ("place", "is_open", "is_unplaced"),
    [
        ({"name": "kv-lab", "resource_group": "rg-lab"}, True, False),
        ({"name": "KV-Lab", "resource_group": "RG-LAB", "subscription_id": SUBSCRIPTION}, True, False),
        ({"name": "kv-lab", "resource_group": "rg-secrets"}, False, False),
        ({"name": "kv-lab", "resource_group": "rg-lab", "subscription_id": ELSEWHERE}, False, False),
        ({"name": "kv-lab"}, False, True),
        ({"name": "kv-lab", "resource_group": "TODO"}, False, True),
        ({"name": "kv-lab", "resource_group": "rg-lab", "subscription_id": "security"}, False, True),
        ({"name": "kv-of-no-password", "resource_group": "rg-lab"}, False, True),
    ],
)
def test_only_what_the_file_says_is_claimed(place, is_open, is_unplaced):
    target = target_of(site_with(place))

    assert found(target) == ["kv-lab"] * is_open
    assert any("kv-lab" in line for line in unchecked(target)) == is_unplaced


def test_every_password_counts_and_each_vault_once():
    site = site_with(
        *({"name": name, "resource_group": "rg-lab"} for name in ("kv-lab", "kv-lcm", "kv-chap", "kv-winrm")),
        **{
            "identity.active_directory.lcm_user.password": "keyvault://kv-lcm/user",
            "storage.san.iscsi.chap.secret": "keyvault://kv-chap/chap",
            "scenario.storage_architecture": "s2d",
        },
    )

    assert found(target_of(site, winrm_password="keyvault://kv-winrm/a")) == ["kv-lab", "kv-lcm", "kv-chap", "kv-winrm"]
    assert found(target_of(site, winrm_password="keyvault://KV-LAB/a")) == ["kv-lab", "kv-lcm", "kv-chap"]


def test_the_clusters_own_vault_is_always_in_that_group():
    assert found(target_of(site_with(**{"cluster.key_vault.name": "KV-lab"}))) == ["kv-lab"]


def test_a_hand_off_can_put_a_machine_beside_the_vault():
    site = site_with({"name": "kv-lab", "resource_group": "rg-secrets"})
    moved = site.nodes[0].arc.resource_id.replace("rg-lab", "rg-secrets")

    assert found(target_of(select(site, [], {"n01": moved}))) == ["kv-lab"]


def test_a_stored_run_knows_where_its_vaults_are(tmp_path):
    site = site_with({"name": "kv-lab", "resource_group": "rg-lab"})
    run = Run(run_id="20260101-000000-0123456789", site="lab", mode="plan", requested_by=REQUESTER, requested_at=START)
    clients = Clients(Settings(records_folder=tmp_path), credential=object())
    clients.records.create_run(run, site)

    assert found(clients.target(run.run_id, 1)) == ["kv-lab"]


@pytest.mark.parametrize("path", ["examples/infrastructure.yml", "sandbox/demo/infrastructure.yml"])
def test_our_own_sites_keep_their_passwords_elsewhere(path):
    target = target_of(read_site((PROJECT / path).read_bytes()))

    assert (found(target), vaults.unplaced(target)) == ([], [])


def test_the_parameter_file_comes_with_the_same_warning():
    sound, beside = (parameter_file(read_site(text)) for text in (EXAMPLE, EXAMPLE.replace("-secrets", "")))

    assert [any(vaults.OPEN_TO_NODES in note for note in file.notes) for file in (sound, beside)] == [False, True]
