import subprocess
import sys

import pytest

from infra import entra
from shared.contract import Role
from tests.infra.fake_azd import CONNECTIONS


def up(tenant, **outputs):
    entra.main(["register"])
    tenant.set(**CONNECTIONS | outputs)
    entra.main(["connect"])
    return tenant.read()


@pytest.mark.usefixtures("azd")
def test_it_registers_the_app_and_a_second_time_changes_nothing(tenant):
    state = up(tenant)

    (app,), (credential,), (assignment,) = state["apps"], state["credentials"], state["assignments"]
    members = {role["value"]: role["allowedMemberTypes"] for role in app["appRoles"]}
    assert members.keys() == set(Role) and members["Relay"] == ["Application"]
    assert app["identifierUris"] == [f"api://{state['env']['APP_CLIENT_ID']}"]
    assert [client["appId"] for client in app["api"]["preAuthorizedApplications"]] == [entra.AZURE_CLI_APP_ID]
    assert app["web"]["redirectUris"] == ["https://app.example.com/.auth/login/aad/callback"]
    assert (credential["subject"], credential["issuer"]) == ("sign-in", "https://login.microsoftonline.com/tenant/v2.0")
    assert (assignment["principalId"], assignment["role"]) == ("logic-app", "Relay")
    assert up(tenant) == state
    assert [each["subject"] for each in up(tenant, SIGN_IN_PRINCIPAL_ID="new")["credentials"]] == ["new"]


def test_it_waits_for_a_slow_directory_and_finishes_what_a_failure_left(tenant):
    tenant.change(errors=[None, "Request_ResourceNotFound", None, "Authorization_RequestDenied"])
    with pytest.raises(SystemExit, match="Authorization_RequestDenied"):
        entra.main(["register"])

    state = up(tenant)
    assert len(state["apps"]) == len(state["principals"]) == len(state["assignments"]) == 1


def test_it_runs_by_its_path_with_nothing_installed(tenant, tmp_path):
    subprocess.run([sys.executable, "-IS", entra.__file__, "register"], cwd=tmp_path, check=True)

    assert [app["displayName"] for app in tenant.read()["apps"]] == ["rackready-prod"]


@pytest.mark.usefixtures("azd")
def test_it_grants_a_role_once(tenant):
    entra.main(["register"])
    pipeline = "00000000-0000-0000-0000-000000000001"
    for role, who in [("Operator", "operator@example.com")] * 2 + [("Approver", pipeline)]:
        entra.main(["grant", role, who])

    granted = [(each["role"], each["principalId"]) for each in tenant.read()["assignments"]]
    assert granted == [("Operator", "operator"), ("Approver", pipeline)]


@pytest.mark.parametrize(
    ("changes", "command", "why"),
    [
        ({"apps": [{"displayName": "rackready-prod", "appId": "theirs"}]}, "register", "set APP_CLIENT_ID theirs"),
        ({"signed_in_to": "another"}, "register", "az account set --subscription"),
        ({}, "connect", "no APP_CLIENT_ID yet"),
        ({}, "grant Reader operators", "neither a user's sign-in name nor an object ID"),
    ],
)
def test_it_stops_before_a_mistake(tenant, changes, command, why):
    tenant.change(**changes)
    before = tenant.read()

    with pytest.raises(SystemExit, match=why):
        entra.main(command.split())
    assert tenant.read() == before
