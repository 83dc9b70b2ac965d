"""The findings in Active Directory, and the node's side of the sign-in. tests/servers asks Samba the same."""

import json
from dataclasses import replace

import pytest

from shared.facts.directory import DIRECTORY
from shared.facts.secret_use import SecretUse, SignIn, SignInNote, Wait
from shared.items import Action, Severity
from shared.options import RunOptions
from shared.plan.secret_uses import directory_uses, uses_approved_with
from shared.scripts.assembly import definitions
from shared.scripts.protocol import FactReply
from shared.spec.reader import read_site
from shared.steps import readiness
from shared.steps.order import steps_for
from tests.support.bench import node_from
from tests.support.directory import BY_NAME, CASES, ROOT, WORKED, Case, DirectoryBench, in_domain, target_of
from tests.support.sites import master_text

PROTECTED = Case(
    "kerberos", {"user_state": "protected"}, WORKED | {"is_protected_user": True}, ["directory-protected-user"]
)
REACHED = {"controller": WORKED["controller"]}


def node(found, case=CASES[0], member=False, **more):
    target = replace(target_of(case.site), options=RunOptions(strict=True))
    facts = {"Directory": found, "Membership": {"member": member}, "Ports": {}, "Probes": {}}
    return replace(node_from(target, **facts), **more)


def items(*arguments, **more):
    return list(readiness.DIRECTORY_STEP.compare(node(*arguments, **more)))


@pytest.mark.parametrize("case", [*CASES, PROTECTED], ids=lambda case: case.name)
def test_each_fault_is_a_finding(case):
    assert sorted(item.code for item in items(case.found, case) if item.code) == sorted(case.codes)


def test_every_kind_of_finding_has_a_case():
    assert {code for case in (*CASES, PROTECTED) for code in case.codes} == set(readiness.IN_THE_DIRECTORY)


def test_only_what_fails_the_deployment_blocks_the_node():
    cluster, leftover = items(BY_NAME["outside"].found, BY_NAME["outside"])
    [wider] = items(WORKED | {"reads_by_wider_entry": True})

    assert (cluster.action, leftover.action, wider.action) == (Action.BLOCKED, Action.INFO, Action.INFO)
    assert [item.action for item in items(WORKED)] == [Action.OK]
    assert items({}, member=True) == []


def test_a_fix_is_a_line_in_which_the_files_text_stays_text():
    [missing] = items(WORKED | {"lacks_unit": True}, Case("it", {}, {}, unit_name="it's \u2019$(x)\\, too"))
    [rights] = items(BY_NAME["none"].found | {"rights_lacking": ["recovery"]}, BY_NAME["none"])

    assert f"New-ADOrganizationalUnit -Name 'it''s \u2019\u2019$(x), too' -Path 'OU=it,{ROOT}';" in missing.reason
    assert rights.reason.endswith(
        f": dsacls 'OU=lab,OU=none,{ROOT}' /I:S /G 'none@corp.example.com:GA;;msFVE-RecoveryInformation'"
    )


@pytest.mark.parametrize(
    ("found", "note", "said"),
    [
        (REACHED, SignInNote(waits_for=Wait.KEY), "rides on the next call"),
        (REACHED, SignInNote(waits_for=Wait.APPROVAL), "approve"),
        (REACHED, SignInNote(waits_for=Wait.TURN), "another node"),
        (REACHED, SignInNote(vault_problem="The secret does not exist"), "does not exist"),
        (REACHED, SignInNote(earlier_failure=SignIn(result="unanswered", detail="Timed out")), "--retry-sign-in"),
        (WORKED | {"search_error": "The server is busy"}, SignInNote(), "The server is busy"),
        (FactReply(error="Access is denied"), SignInNote(), "Access is denied"),
    ],
)
def test_what_could_not_be_checked_is_said_and_blocks_nothing(found, note, said):
    [item] = items(found, sign_in=note)

    assert (item.code, item.action, item.severity) == ("directory-not-checked", Action.INFO, Severity.INFORMATIONAL)
    assert said in f"{item.current} {item.reason}"


def test_only_the_first_node_of_a_site_with_a_domain_asks():
    site = read_site(master_text(changes=in_domain()))
    local = read_site(master_text(changes=in_domain() | {"scenario.identity": "local_identity"}))
    second = replace(target_of(site), spec=site.nodes[1], speaks_for=())

    asks = [readiness.DIRECTORY_STEP in steps_for(each) for each in (target_of(site), second, target_of(local))]

    assert asks == [True, False, False]
    assert directory_uses(second) == directory_uses(replace(target_of(site), options=RunOptions(steps=("Dns",)))) == []


def test_a_users_name_cannot_widen_the_search():
    site = read_site(master_text(changes=in_domain(user="CORP\\a*)(x", unit=f"OU=a\\,b, OU=c, {ROOT}")))

    asked = DIRECTORY.arguments(target_of(site))["Deployment"]

    assert asked["user_filter"] == r"(|(sAMAccountName=a\2a\29\28x))"
    assert asked["above"] == [f"OU=c,{ROOT}", ROOT]


def test_an_approval_allows_the_sign_in_only_if_its_plan_showed_it():
    uses = tuple(directory_uses(target_of(CASES[0].site)))

    def allowed(asks):
        planned = node(REACHED, unapproved_uses=uses, sign_in=SignInNote(waits_for=Wait.APPROVAL, asks_approval=asks))
        return tuple(uses_approved_with(planned, list(readiness.DIRECTORY_STEP.compare(planned))))

    assert (allowed(True), allowed(False)) == (uses, ())
    assert [(type(use), use.account) for use in uses] == [(SecretUse, "minimal@corp.example.com")]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    bench = DirectoryBench(tmp_path_factory.mktemp("sandbox"))
    yield bench
    bench.machine.close()


@pytest.mark.parametrize(
    "case", [*map(BY_NAME.get, ("group", "denied", "no-ldap")), PROTECTED], ids=lambda case: case.name
)
def test_the_node_judges_the_directory(case, simulated):
    assert simulated.ask(case).value == case.found


def test_the_one_controller_in_reach_is_found_among_hundreds_and_ends_the_search(simulated):
    domain = """
        function Resolve-Answer { 100..399 | ForEach-Object { [pscustomobject] @{ NameTarget = "dc$_" } } }
        function Resolve-Address($Name) { $asked.last = $Name; '192.0.2.1' }
        function Remove-AnsweringPort($All) { $All.Where({ $_.name -eq 'dc200' }).ForEach({ $_.silent = @() }) }
        $asked = @{}
        "$((Find-Controller 'corp.example.com' '192.0.2.53').name) $($asked.last)"
    """

    execution = simulated.machine.run("branches", definitions(["Find-Controller"]) + domain, {})

    assert execution.output.split() == ["dc200", "dc227"]


def test_a_node_repeats_a_refused_sign_in_once_for_each_round(simulated):
    def failures_after(round):
        assert simulated.ask(BY_NAME["wrong"], round).value == BY_NAME["wrong"].found
        return json.loads((simulated.state / "directory.json").read_text())["failed_logons"]

    assert [failures_after(round) for round in (0, 0, 7, 7, 0)] == [1, 1, 2, 2, 2]


def test_a_node_with_a_new_key_sends_it_and_signs_in_to_nothing(simulated):
    simulated.machine.merge({"keys": {"rackready": None}})
    old = simulated.key

    assert set(simulated.ask(CASES[0]).value) == {"controller", "key"}
    assert simulated.key != old
