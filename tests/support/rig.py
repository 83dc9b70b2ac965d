"""The whole app, hosted over a simulated site and driven over HTTP."""

import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import requests
from azure.durable_functions import SyncDurableFunctionsClient

from cli.embedded.host import EmbeddedHost
from cli.files.packages import open_package
from sandbox.environment import Sandbox
from sandbox.lab import CmdletFault, parse_lab
from sandbox.packages import build_package
from shared.clients.records.packages import Packages
from shared.clients.store.folder import FolderStore
from shared.options.requested import ON_BY_DEFAULT
from shared.report.model import Report
from shared.run.record import Person, RunStatus, Stage
from shared.spec.reader import read_site
from tests.support.sites import master_text

OPERATOR = Person(name="operator@example.com", object_id="1", addresses=("operator@example.com",))
PASSWORD = "Tr1cky 'one\"^&%$(x)`;é-Quayside7"
WITH_PACKAGE = {"hardware.sbe": {"bundle_path": "sbe", "delivery": "node_pull"}}
OPEN_TO_WINRM = {
    "winrm": {"running": True, "start_type": "Automatic", "listener": True, "token_filter_policy": True},
    "users": {"azl-admin": {"admin": True, "password": PASSWORD}},
}
_PATIENCE_SECONDS = 600
# Each poll replays a history, and over WinRM it is also a script.
_FEWER_POLLS = {"poll_seconds": 0.3, "winrm_poll_seconds": 0.5}


class Rig:
    def __init__(self, text, sandbox, host):
        self.text, self.sandbox, self.host = text, sandbox, host
        self.options = {}
        """For every run."""
        self.seconds_between_looks = 0.2
        self.session = requests.Session()
        self.session.headers["Authorization"] = f"Bearer {host.token}"

    def get(self, path):
        response = self.session.get(f"{self.host.url}/{path}", timeout=60)
        assert response.ok, response.text
        return response.content

    def post(self, path, body=None):
        response = self.session.post(f"{self.host.url}/{path}", json=body or {}, timeout=60)
        assert response.ok, response.text
        return response.json()

    def try_post(self, path, body=None):
        """False if the run has moved on."""
        response = self.session.post(f"{self.host.url}/{path}", json=body or {}, timeout=60)
        assert response.ok or response.status_code == 409, response.text
        return response.ok

    def start(self, mode="apply", saved_plan=None, **options):
        """Most tests are not about names, VLANs, zones or findings, so those are off unless a test asks."""
        options = dict.fromkeys(ON_BY_DEFAULT, False) | self.options | options
        body = {"master_file": self.text, "mode": mode, "options": options, "saved_plan": saved_plan}
        return self.post("runs", body)["run_id"]

    def store_package(self):
        with tempfile.TemporaryDirectory() as folder, open_package(build_package(Path(folder))) as local:
            self.options["sbe_sha256"] = self.host.clients.packages.upload(local.package, local.sources).sha256

    def use_winrm(self):
        """Opens every node to WinRM, and has every run start at the address that the node has now."""
        for machine in self.sandbox.machines.values():
            machine.merge(OPEN_TO_WINRM)
        held = {name: self.document(name)["ports"]["mgmt1"]["address"].split("/")[0] for name in self.sandbox.machines}
        self.options |= {"transport": "winrm", "node_addresses": held}

    def status(self, run_id):
        return RunStatus.model_validate_json(self.get(f"runs/{run_id}"))

    def until(self, run_id, condition):
        """The first status that meets the condition, or the last."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition(status := self.status(run_id)) and status.stage is not Stage.DONE:
            assert time.monotonic() < deadline, status
            time.sleep(self.seconds_between_looks)
        return status

    def at_gate(self, **options):
        """An applying run that has got as far as it can without an answer."""
        return self.until(self.start(**options), lambda status: status.stage is Stage.GATE)

    def answer(self, status, decision="approve"):
        self.post(f"runs/{status.run_id}/approval", {"decision": decision, "plan_digest": status.plan_digest})

    def plan_of(self, run_id):
        return Report.model_validate_json(self.get(f"runs/{run_id}/plan"))

    def report(self, run_id):
        self.until(run_id, lambda _: False)
        return Report.model_validate_json(self.get(f"runs/{run_id}/report"))

    def approve(self, status):
        if status.stage is Stage.GATE:
            self.answer(status)
        return self.report(status.run_id)

    def apply(self, **options):
        return self.approve(self.at_gate(**options))

    def run(self, mode, **options):
        return self.report(self.start(mode, **options))

    def machine(self, name="n01"):
        return self.sandbox.machines[name]

    def document(self, name="n01"):
        return self.machine(name).document

    def changes(self, name="n01"):
        return [change for call in self.machine(name).calls for change in call["changes"]]

    def fail(self, cmdlet, name="n01"):
        self.machine(name).add_fault(CmdletFault(cmdlet=cmdlet, do="throw"))

    def durable_client(self):
        return SyncDurableFunctionsClient.get_cached(self.host.engine.invoke.durable_binding)

    def raise_event(self, instance_id, name, data):
        self.durable_client().raise_orchestration_event(instance_id, name, data=data)

    def asleep_at_gate(self, **options):
        """Like `at_gate`, once the orchestration's history has come to rest."""
        status = self.at_gate(**options)
        self.until(status.run_id, lambda _: any(e.HasField("timerCreated") for e in self.histories()[status.run_id]))
        return status

    def histories(self):
        """Each orchestration's events, by instance ID."""
        return {key: list(instance.history) for key, instance in list(self.host.engine.backend._instances.items())}


@contextmanager
def rig(
    text=None,
    state=None,
    *,
    nodes=1,
    san=False,
    package=False,
    transport="arc",
    host_type=EmbeddedHost,
    rig_type=Rig,
    **lab,
):
    """Keywords named like nodes are their entries in the lab; the others are its top-level keys."""
    text = text or master_text(nodes, san, WITH_PACKAGE if package else {})
    site = read_site(text)
    entries = {node.name: lab.pop(node.name) for node in site.nodes if node.name in lab}
    lab = {"secrets": {"kv-lab/local-admin": PASSWORD}, "timing": {"restart_seconds": 0.1}, "nodes": entries} | lab
    lab = {"run_hooks": True} | lab
    with ExitStack() as stack:
        sandbox = stack.enter_context(Sandbox([site], parse_lab(lab), state))
        host = stack.enter_context(host_type(sandbox.settings, sandbox.credential, OPERATOR))
        built = rig_type(text, sandbox, host)
        stack.callback(built.session.close)
        if package:
            built.store_package()
        if transport == "winrm":
            built.use_winrm()
        yield built


def move_records(clients, folder):
    """Azurite is most of what a run costs. Packages stay in it, since the nodes download them from there."""
    clients.packages = Packages(clients.store)
    clients.store = FolderStore(folder)


@contextmanager
def folder_rig(*site, settings=None, **lab):
    """Takes what `rig` takes. It is for tests that need the real engine, but not records in Blob storage."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:

        def host(*arguments):
            built = EmbeddedHost(*arguments)
            move_records(built.clients, Path(folder))
            return built

        with rig(*site, host_type=host, settings=_FEWER_POLLS | (settings or {}), **lab) as built:
            yield built


@contextmanager
def another_host(lab, **settings):
    """A second command on the same nodes. Unless it is given settings of its own, it has the same record store."""
    host = EmbeddedHost(lab.sandbox.settings.model_copy(update=settings), lab.sandbox.credential, OPERATOR)
    if not settings and isinstance(store := lab.host.clients.store, FolderStore):
        move_records(host.clients, store.folder)
    with host:
        other = Rig(lab.text, lab.sandbox, host)
        with other.session:
            yield other


def node_of(report, name="n01"):
    return next(node for node in report.nodes if node.name == name)


def actions(items, step):
    return {item.action.value for item in items if item.step == step}
