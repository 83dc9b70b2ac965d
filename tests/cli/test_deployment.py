"""`deployment`: Microsoft's latest attempt, its failures, and whether we had foreseen them."""

import json
import zipfile

import pytest

from cli.deployment.failures import codes_for, failures_of, judged
from cli.deployment.progress import latest_attempt, walk
from cli.support.redaction import redacted
from shared.items import Item
from shared.run.hindsight import DeploymentFailure, Hindsight
from shared.steps.readiness import CHECKS
from tests.support import reports as r

SECURE_BOOT = "AzStackHci_Hardware_Test_Secure_Boot"


def step(name, status, hour, exception=None, steps=None):
    times = {"startTimeUtc": f"2026-03-01T{hour:02}:00:00", "endTimeUtc": f"2026-03-01T{hour:02}:30:00"}
    return {"name": name, "status": status, "exception": exception, "steps": steps, **times}


def attempt(*steps, status="Error", state="Failed", mode="Validate"):
    reported = {"validationStatus" if mode == "Validate" else "deploymentStatus": {"status": status, "steps": steps}}
    return latest_attempt(
        {"properties": {"deploymentMode": mode, "provisioningState": state, "reportedProperties": reported}}
    )


def statuses(found):
    return [(each.name, each.status) for _, each in walk(found.steps)]


def thrown(error):
    body = json.dumps({"ExceptionType": "json", "ErrorMessage": error}, indent=4)
    return f"Type 'ValidateHardware' of Role 'EnvironmentValidator' raised an exception:\n\n{body} at Run, C:\\a.psm1"


def test_what_earlier_attempts_left_is_not_shown():
    old_failure = step("c", "Error", 2, ["old"])
    left_behind = attempt(step("a", "Success", 8, ["old"]), step("b", "Error", 9, ["new"]), old_failure)
    listed_twice = attempt(step("a", "Error", 1, ["old"]), old_failure, step("a", "Error", 8, ["new"]))

    assert statuses(left_behind) == [("a", "succeeded"), ("b", "failed"), ("c", "waiting")]
    assert statuses(listed_twice) == [("a", "failed"), ("c", "waiting")]
    assert [each.message for found in (left_behind, listed_twice) for each in failures_of(found)] == ["new", "new"]


def test_a_resumed_deployment_keeps_what_had_succeeded():
    inner = [step("a", "Success", 1), step("b", "InProgress", 8, ["old"]), {"name": "c", "startTimeUtc": "NA"}]
    found = attempt(step("all", "InProgress", 8, steps=inner), status="InProgress", state="Accepted", mode="Deploy")

    assert statuses(found) == [("all", "running"), ("a", "succeeded"), ("b", "running"), ("c", "waiting")]
    assert failures_of(found) == []


@pytest.mark.parametrize(
    ("status", "state", "stands"),
    [("Error", "Accepted", "waiting"), ("Success", "Accepted", "waiting"), ("Success", "Failed", "failed")],
)
def test_a_new_submission_does_not_take_the_result_of_the_one_before(status, state, stands):
    found = attempt(step("a", status, 1), status=status, state=state)

    assert (found.status, found.steps) == (stands, ())


CRITICAL = {"Name": "A", "Status": 1, "Severity": 2, "Remediation": "Do so", "AdditionalData": {"Detail": "It\r\nis"}}
OTHERS = [{"Name": "B", "Status": "SUCCESS", "Severity": "CRITICAL"}, {"Name": "C", "Status": 1, "Severity": 1}]


@pytest.mark.parametrize(
    ("exception", "said"),
    [
        (thrown({"Results": CRITICAL}), ("A", "It is", "Do so")),
        (thrown({"Results": [*OTHERS, CRITICAL | {"Status": "FAILURE"}]}), ("A", "It is", "Do so")),
        (thrown({"Message": "Not met", "Results": None}), ("", "Not met", "")),
        (thrown("Access is denied"), ("", "Access is denied", "")),
        ("Type 'A' of Role 'B' raised an exception: No way. at New-It, C:\\a.psm1: line 1", ("", "No way.", "")),
        ('{"ErrorMessage": {"Message": "cut sh', ("", '{"ErrorMessage": {"Message": "cut sh', "")),
        (None, ("", "Azure gives no message.", "")),
    ],
)
def test_microsofts_message_and_remedy_are_found_once(exception, said):
    [failure] = failures_of(attempt(step("outer", "Error", 1, [exception], [step("inner", "Error", 1, [exception])])))

    assert (failure.step, failure.test, failure.message, failure.remedy) == ("inner", *said)


def failure(test="", message=""):
    return DeploymentFailure(stage="validation", step="Hardware", test=test, message=message)


@pytest.mark.parametrize(
    ("test", "code"),
    [
        (SECURE_BOOT, "secure-boot-off"),
        ("AzStackHci_Hardware_Test_Processor_Instance_Property_VMMonitorModeExtensions", "virtualisation-off"),
        ("AzStackHci_Network_Test_NetAdapter_RDMA_Operational", "no-rdma"),
        ("AzureLocal_Network_Test_NetworkAdapter_InboxDriver", "inbox-driver"),
        ("AzStackHci_Connectivity_Test_Dns", "dns-answer"),
        ("AzStackHci_Connectivity_Azure_Kubernetes_Service_Cluster_connect", "endpoint-dropped"),
        ("AzStackHci_MOCStack_Network_Port", None),
        ("AzureLocal_Network_Test_InfraIP_DNS_Port_53", None),
        ("", None),
    ],
)
def test_a_test_of_microsofts_leads_to_our_findings(test, code):
    codes = codes_for(failure(test))

    assert code in codes if code else codes == ()
    assert set(codes) <= CHECKS.keys()


@pytest.mark.parametrize(
    ("had", "test", "foresight"),
    [
        ({"code": "secure-boot-off", "severity": "critical"}, SECURE_BOOT, "foreseen"),
        ({"code": "secure-boot-off", "severity": "warning"}, SECURE_BOOT, "warned"),
        ({"code": "tpm-off", "severity": "critical"}, SECURE_BOOT, "missed"),
        ({"code": "tpm-off", "severity": "critical"}, "AzStackHci_New", "no_check"),
        ({"code": "checker-failed", "severity": "critical"}, "AzStackHci_Gpu", "foreseen"),
    ],
)
def test_whether_the_report_foresaw_it(had, test, foresight):
    report = r.report(r.found("n01", Item(step="Readiness", id="AzStackHci_Gpu (n01)", action="Info", **had)))

    assert judged(failure(test), report).foresight == foresight
    assert judged(failure(test), None).foresight == "no_report"


def test_a_redacted_zip_keeps_a_tests_name_less_any_word_of_the_sites():
    kept = failure("AzStackHci_Hardware_Test_Zurich7_Cloud-Witness_Memory").model_copy(
        update={"target": "cloud-witness"}
    )

    [entry] = redacted({"hindsight.json": [kept.model_dump(mode="json")]})["hindsight.json"]

    assert entry["test"] == "AzStackHci_Hardware_Test_[...]_[...]_Memory"


def test_a_later_attempt_adds_to_what_is_kept_and_a_repeat_does_not():
    first, second = (Hindsight(failures=(failure(test),)) for test in "AB")

    assert [each.test for each in first.adding(second).adding(second).failures] == ["A", "B"]


def test_a_failure_is_followed_held_against_the_report_and_carried_by_support(rackready, master, tmp_path):
    file, lab, state = master(), tmp_path / "nodes.yml", ("--lab-state", tmp_path / "state")

    def run(*command, **keys):
        lab.write_text(json.dumps(keys))
        return rackready(*command, "--lab", lab, *state)

    nothing = run("deployment", file)
    assert (nothing.code, "has no validation or deployment" in nothing.out) == (0, True)
    assert "secure-boot-off" in run("plan", file, nodes={"n01": {"machine": {"firmware": {"secure_boot": False}}}}).out
    going = {"deployment": "validating", "earlier_attempt": True}
    assert run("deployment", file, "--wait", "--timeout", "0.2s", azure=going).code == 124

    ended = run("deployment", file, "--wait", azure=going | {"step_seconds": 0.2, "failure": {"target": "n01"}})

    assert ended.code == 1
    assert "The validation of lab has failed. 3 of 5 steps are done." in ended.out
    for text in ("is not enabled", "in the firmware", "secure-boot-off", "Foreseen: Yes"):
        assert text in ended.out
    assert "yesterday" not in ended.out + ended.err
    rackready("support", "latest", *state, "--output", tmp_path / "support.zip")
    with zipfile.ZipFile(tmp_path / "support.zip") as archive:
        [kept] = json.loads(archive.read("hindsight.json"))
    assert (kept["test"], kept["codes"], kept["foresight"]) == (SECURE_BOOT, ["secure-boot-off"], "foreseen")
    assert kept["target"].startswith("name-")
