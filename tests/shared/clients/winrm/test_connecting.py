"""Which address is dialled, with which account, and what is said when that fails."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import ValidationError
from pypsrp.exceptions import AuthenticationError, WinRMTransportError, WSManFaultError
from pypsrp.shell import Process, WinRS
from pypsrp.wsman import WSMan

from sandbox.lab import LabError, parse_lab
from shared.clients.winrm.link import Link, NodeError
from shared.clients.winrm.shell import Endpoint, LogonRefused, LogonUnanswered
from shared.loop.answers import Done, Pending, Refused, Unknown
from shared.options import RunOptions
from shared.settings import Settings
from shared.spec.model import Https, Remoting
from tests.shared.clients.winrm.support import LEASED, STATIC, at, command, password, site
from tests.support.rig import PASSWORD

HTTPS_ONLY = {"winrm": {"listener": False}, "other_listeners": {"HTTPS": True}}
NOT_FOUND_ON_NODE = Unknown("the node does not show the script", absent=True)
MOVING = {"nodes": 2, "node_addresses": {"N01": LEASED}}


@pytest.mark.parametrize(
    ("machine", "says", "lasting", "failed_logons"),
    [
        ({"winrm": {"running": False}}, "refused the connection: check that the WinRM service", False, 0),
        ({"winrm": {"listener": False}}, "refused the connection", False, 0),
        (at(LEASED), "timed out: check that the node is on", False, 0),
        (password("another"), "denied access to azl-admin", True, 1),
        ({"winrm": {"token_filter_policy": False}}, "LocalAccountTokenFilterPolicy", True, 0),
        ({"users": {"azl-admin": {"enabled": False}}}, "denied access", True, 0),
    ],
)
def test_each_refusal_names_the_address_and_what_to_check(machine, says, lasting, failed_logons):
    with site(machine) as lab:
        refused = lab.start()
        assert refused.reason.startswith(f"WinRM at {STATIC}:5985 ")
        assert says in refused.reason
        assert (refused.lasting, lab.failed_logons(), lab.machine.calls) == (lasting, failed_logons, [])


@pytest.mark.parametrize("options", [{}, MOVING], ids=["one address", "two addresses"])
def test_a_version_of_the_secret_fails_one_logon_at_most(options):
    with site(password("another"), **options) as lab:
        assert all("store a new version of keyvault://kv-lab/local-admin" in lab.start().reason for _ in range(3))
        assert lab.failed_logons() == 1
        lab.sandbox.secrets["kv-lab/local-admin"] = "wrong too"
        assert [lab.start().lasting, lab.start().lasting, lab.failed_logons()] == [True, True, 2]
        lab.sandbox.secrets["kv-lab/local-admin"] = "another"
        assert lab.poll() == NOT_FOUND_ON_NODE


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (password("another"), password(PASSWORD) | {"computer_name": "REINSTALLED"}),
        ({"winrm": {"token_filter_policy": False}}, {"winrm": {"token_filter_policy": True}}),
    ],
    ids=["another computer", "the logon had succeeded"],
)
def test_a_denial_that_cannot_add_to_a_lockout_does_not_last(fault, cure):
    with site(fault) as lab:
        assert "denied access" in lab.poll().reason
        lab.machine.merge(cure)
        assert lab.poll() == NOT_FOUND_ON_NODE


def test_callers_that_start_together_fail_one_logon_between_them():
    with site(password("another")) as lab, ThreadPoolExecutor(4) as pool:
        assert Pending() not in list(pool.map(lambda _: lab.start(), range(4)))
        assert (lab.start().lasting, lab.failed_logons()) == (True, 1)


@pytest.mark.parametrize("mishap", [SystemExit(), LogonUnanswered("timed out")], ids=["crash", "answer lost"])
def test_a_logon_whose_end_nobody_learnt_is_not_repeated(monkeypatch, mishap):
    def run_unheard(*arguments, run=Endpoint.run):
        with suppress(LogonRefused):
            run(*arguments)
        raise mishap

    with site(password("another")) as lab:
        with monkeypatch.context() as patch, suppress(SystemExit):
            patch.setattr(Endpoint, "run", run_unheard)
            lab.start()
        assert "has not answered another logon" in lab.start().reason
        assert lab.failed_logons() == 1


def test_a_new_password_can_be_set_by_way_of_the_old_one():
    with site(password("old")) as lab:
        lab.sandbox.secrets["kv-lab/old"] = "old"
        assert "denied access" in lab.poll().reason
        with_old = replace(lab.target, options=RunOptions(winrm_password="keyvault://kv-lab/old"))
        assert lab.transport.poll(with_old, command().nonce) == NOT_FOUND_ON_NODE
        lab.machine.merge(password(PASSWORD))
        assert lab.poll() == NOT_FOUND_ON_NODE


def test_a_closed_port_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with site(settings={"winrm_url_template": f"http://127.0.0.1:{closed.getsockname()[1]}/wsman"}) as lab:
            assert "refused the connection" in lab.start().reason


@pytest.mark.parametrize("status", [200, 307, 404])
def test_another_service_on_the_port_is_named_and_not_followed(status):
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with site(settings={"winrm_url_template": f"http://127.0.0.1:{server.server_port}/wsman"}) as lab:
            assert "check that WinRM is what listens there" in lab.start().reason
    assert paths == ["/wsman"]


def test_a_proxy_in_the_environment_is_ignored(monkeypatch):
    with site() as lab, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert lab.poll() == NOT_FOUND_ON_NODE


def test_the_built_in_administrator_needs_no_policy():
    machine = {"winrm": {"token_filter_policy": False}, "users": {"Administrator": {"password": "its own"}}}
    with site(machine, winrm_username="administrator", winrm_password="keyvault://kv-lab/built-in") as lab:
        missing = lab.poll()
        assert missing.lasting
        assert "keyvault://kv-lab/built-in does not exist" in missing.reason
        lab.sandbox.secrets["kv-lab/built-in"] = "its own"
        assert lab.poll() == NOT_FOUND_ON_NODE


def test_https_checks_the_certificate():
    with site(HTTPS_ONLY, winrm_https=True) as lab:
        assert lab.poll() == NOT_FOUND_ON_NODE
    with site(HTTPS_ONLY, winrm_https=True, settings={"winrm_ca_bundle": None}) as lab:
        refused = lab.poll()
        assert refused.lasting
        assert f"{STATIC}:5986 has a certificate that cannot be trusted" in refused.reason


def test_only_allowed_ranges_are_dialled():
    with site(at(LEASED), settings={"allowed_winrm_ranges": ("192.0.2.0/25",)}, **MOVING) as lab:
        assert "timed out" in lab.start().reason
        assert lab.sandbox.winrm.addresses == [STATIC]
    with site(settings={"allowed_winrm_ranges": ()}) as lab:
        assert "RACKREADY_ALLOWED_WINRM_RANGES" in lab.start().reason
        assert lab.sandbox.winrm.addresses == []


@pytest.mark.parametrize("text", ["192.0.2.0/33", "192.0.2.*", "nodes.example.com", ""])
def test_a_malformed_range_is_named_with_its_setting(text):
    with pytest.raises(ValidationError, match="allowed_winrm_ranges") as raised:
        Settings(allowed_winrm_ranges=("*", "192.0.2.7", text))
    assert f"{text!r} is not an address" in str(raised.value)


def test_a_node_with_both_addresses_is_given_a_wrong_password_once():
    with site(password("another"), {"ports": {"prov1": {"address": f"{LEASED}/24"}}}, **MOVING) as lab:
        assert (lab.start().lasting, lab.failed_logons()) == (True, 1)


@pytest.mark.parametrize(("its_password", "failed_logons"), [(PASSWORD, 0), ("another", 1)], ids=["same", "other"])
def test_a_machine_that_takes_the_old_address_is_not_taken_for_the_node(its_password, failed_logons):
    with site(at(LEASED), **MOVING) as lab:
        sent, stranger = command(), lab.sandbox.machines["n02"]
        assert lab.start(sent) == Pending()
        lab.machine.merge({"ports": {"mgmt1": {"address": None}}})
        stranger.merge(at(LEASED) | password(its_password))
        for _ in range(2):
            assert lab.start(sent) == Pending()
            away = lab.poll(sent)
            assert away == Refused(away.reason, lasting=False, was_sent=True)

        lab.machine.merge(at(STATIC))
        assert lab.result(sent) == Done("hello")
        assert (lab.failed_logons("n02"), stranger.calls) == (failed_logons, [])


def test_a_stale_node_address_does_not_hide_the_static_one():
    with site(**MOVING) as lab:
        lab.sandbox.machines["n02"].merge(at(LEASED) | password("another"))
        assert [lab.poll(), lab.poll()] == [NOT_FOUND_ON_NODE] * 2
        assert lab.failed_logons("n02") == 1


def test_a_stranger_is_tried_once_although_the_request_keeps_failing_on_the_node():
    with site(**MOVING) as lab:
        lab.sandbox.machines["n02"].merge(at(LEASED) | password("another"))
        for _ in range(2):
            with pytest.raises(NodeError):
                Link(lab.clients, lab.target).ask("Write-StagedPiece", Name="absent.zip", Offset=0)
        assert lab.failed_logons("n02") == 1


def test_the_endpoint_is_as_strict_as_windows():
    with site() as lab:

        def shell(**options):
            port, path = lab.sandbox.winrm.server_address[1], f"{STATIC}/5985/wsman"
            account = {"username": "azl-admin", "password": PASSWORD, "auth": "ntlm"}
            return WinRS(WSMan("127.0.0.1", port=port, path=path, ssl=False, **account | options))

        with pytest.raises(AuthenticationError):
            shell(auth="basic", encryption="never", password="plain").open()
        with pytest.raises(WinRMTransportError):
            shell(encryption="never").open()
        with shell() as opened, pytest.raises(WSManFaultError, match="MaxEnvelopeSize"):
            Process(opened, "powershell.exe").send(bytes(400 * 1024))


def test_a_lab_cannot_point_winrm_elsewhere():
    with pytest.raises(LabError, match="chooses 'winrm_url_template' itself"):
        parse_lab({"settings": {"winrm_url_template": "http://127.0.0.1:1/wsman"}})


def test_a_timeout_names_the_files_own_limit_as_a_cause():
    with site(at(LEASED)) as lab:
        assert "allowed_source_cidrs" not in lab.start().reason
        limited = lab.target.spec.model_copy(update={"remoting": Remoting(sources=("192.0.2.0/24",))})
        lab.target = replace(lab.target, spec=limited)
        assert "allowed_source_cidrs and apply over Arc" in lab.start().reason


def test_a_file_that_wants_https_never_gets_http():
    with site() as lab:
        wants_https = lab.target.spec.model_copy(update={"remoting": Remoting(https=Https.IF_USED)})
        lab.target = replace(lab.target, spec=wants_https)
        assert ":5986 refused the connection" in lab.start().reason
        lab.machine.merge(HTTPS_ONLY)
        assert lab.start() == Pending()
        lab.sandbox.settle()  # A script that is still running at the end costs a PowerShell process.
