"""Whole runs that use WinRM, for every call or for the package alone."""

import pytest

from shared.clients.records import Records
from shared.run.record import Outcome
from tests.shared.clients.winrm.support import STATIC, at, password
from tests.support.rig import OPEN_TO_WINRM, folder_rig, node_of
from tests.support.sites import master_text, node_spec
from tests.support.virtual import virtual_rig

COPIED = master_text(1, changes={"hardware.sbe": {"bundle_path": "sbe", "delivery": "winrm_copy"}})


def delivered(lab):
    return len(list((lab.machine().drive / "SBE").glob("*")))


def failed_logons(lab):
    return lab.document()["users"]["azl-admin"]["failed_logons"]


@pytest.fixture
def shown(monkeypatch):
    """What the node's status has said, and hooks for the moment at which it first shows the copy."""
    texts, hooks, set_progress = [], [], Records.set_progress

    def note(records, run_id, progress, *others):
        texts.append(progress.waiting_for)
        if "copy" in (progress.waiting_for or "") and hooks:
            hooks.pop()(run_id)
        set_progress(records, run_id, progress, *others)

    monkeypatch.setattr(Records, "set_progress", note)
    return texts, hooks


def test_a_whole_run_follows_the_node_and_asks_nothing_of_arc():
    with virtual_rig(COPIED, package=True, transport="winrm") as lab:
        report = lab.apply()
        assert report.outcome is Outcome.READY, node_of(report).error
        assert (lab.document()["ports"]["mgmt1"]["address"], delivered(lab)) == (f"{STATIC}/24", 3)
        assert not any("HybridCompute" in request["path"] for request in lab.sandbox.requests())
        assert len(lab.machine().calls) < len(lab.sandbox.winrm.nodes["n01"].command_lines) / 3


def test_the_run_follows_an_address_change_that_undoes_itself():
    with virtual_rig(transport="winrm", n01={"machine": {"addresses_in_use": [STATIC]}}) as lab:
        leased = lab.document()["ports"]["mgmt1"]["address"]
        assert "The earlier settings are back" in node_of(lab.apply(steps=["Network"])).error
        assert lab.document()["ports"]["mgmt1"]["address"] == leased


def test_another_machine_at_the_given_address_meets_the_same_guard_as_over_arc():
    with virtual_rig(transport="winrm", n01={"machine": {"serial_number": "ANOTHER"}}) as lab:
        assert "another machine" in node_of(lab.apply(steps=["Hostname"])).items[0].reason
        assert lab.changes() == []


def test_a_password_that_stops_working_is_tried_once():
    with virtual_rig(transport="winrm") as lab:
        waiting = lab.at_gate(steps=["Hostname"])
        lab.machine().merge(password("another"))
        assert "denied access" in node_of(lab.approve(waiting)).error
        assert (failed_logons(lab), lab.changes()) == (1, [])


@pytest.mark.parametrize(("transport", "counted"), [("arc", 1), ("winrm", 0)])
def test_only_runs_over_arc_take_a_share_of_arms_allowance(transport, counted):
    with virtual_rig(transport=transport) as lab:
        lab.at_gate(steps=["Hostname"])
        assert [lease.nodes for lease in lab.host.clients.locks.lease_listing().found.values()] == [counted]


def test_a_denied_copy_is_tried_once_and_stops_nothing_else():
    with virtual_rig(COPIED, package=True, n01={"machine": OPEN_TO_WINRM | at(STATIC)}) as lab:
        lab.machine().merge(password("another"))
        report = lab.apply(steps=["Sbe"])
        assert (report.outcome, failed_logons(lab), delivered(lab)) == (Outcome.NOT_READY, 1, 0)
        assert "denied access" in report.model_dump_json()
        assert {item.action.value for item in node_of(report).items} == {"Change"}

        assert (lab.apply(steps=["Sbe"]).outcome, failed_logons(lab)) == (Outcome.NOT_READY, 1)
        assert (lab.apply(steps=["LocalAdmin", "Sbe"]).outcome, delivered(lab)) == (Outcome.READY, 3)


def test_a_copy_under_arc_keeps_to_the_allowed_ranges():
    settings = {"allowed_winrm_ranges": ["198.51.100.0/24"]}
    with virtual_rig(COPIED, package=True, n01={"machine": OPEN_TO_WINRM | at(STATIC)}, settings=settings) as lab:
        planned = node_of(lab.apply(steps=["Sbe", "Time"])).planned
        assert {item.action.value for item in planned if item.step == "Sbe"} == {"Blocked"}
        assert (lab.sandbox.winrm.addresses, lab.document()["time"]["type"]) == ([], "NTP")


def test_a_copy_shows_progress_and_outlasts_a_restart_and_its_activity(shown, monkeypatch):
    texts, hooks = shown
    with virtual_rig(COPIED, package=True, n01={"machine": OPEN_TO_WINRM | at(STATIC)}) as lab:
        monkeypatch.setattr("activities.copy.STRETCH_SECONDS", 0)
        lab.sandbox.winrm.nodes["n01"].mishaps = [None, "dropped"]
        hooks.append(lambda _: lab.machine().restart())
        assert (lab.apply(steps=["Sbe"]).outcome, delivered(lab)) == (Outcome.READY, 3)
        assert "the package's copy (0 of 1 MB)" in texts


def test_a_cancel_stops_the_copy(shown):
    with virtual_rig(COPIED, package=True, n01={"machine": OPEN_TO_WINRM | at(STATIC)}) as lab:
        shown[1].append(lambda run_id: lab.post(f"runs/{run_id}/cancel"))
        assert (lab.apply(steps=["Sbe"]).outcome, delivered(lab)) == (Outcome.CANCELLED, 0)
        assert len(lab.sandbox.winrm.nodes["n01"].command_lines) == 1


def test_a_copy_stops_when_the_run_loses_its_lock(shown):
    with virtual_rig(COPIED, package=True, n01={"machine": OPEN_TO_WINRM | at(STATIC)}) as lab:
        shown[1].append(lambda run_id: lab.host.clients.locks.release(run_id, [node_spec().arc]))
        assert "another run has taken the node" in node_of(lab.apply(steps=["Sbe"])).error
        assert len(lab.sandbox.winrm.nodes["n01"].command_lines) == 1


def test_the_rules_are_limited_only_if_the_run_can_still_get_in():
    limited = master_text(1, changes={"os_configuration.remoting.allowed_source_cidrs": ["198.51.100.0/24"]})
    # In real time, because the script waits for polls and a virtual clock waits for the script.
    with folder_rig(limited, transport="winrm", n01={"machine": {"winrm_source": "203.0.113.9"}}) as lab:
        (blocked, *_) = node_of(lab.apply(steps=["RemoteManagement"])).items
        assert "shut out 203.0.113.9" in blocked.reason
        assert lab.document()["firewall_sources"]["winrm"] == ["Any"]

        lab.machine().merge({"winrm_source": "198.51.100.9"})
        assert lab.apply(steps=["RemoteManagement"]).outcome is Outcome.READY
        assert "198.51.100.0/24" in lab.document()["firewall_sources"]["winrm"]
