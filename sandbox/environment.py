"""The sandbox as the command line, the tests and the benchmarks use it."""

import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, Self

from sandbox.azure.agent import Agent, Machine
from sandbox.azure.arc import ArcResource
from sandbox.azure.arm import ResourceManager
from sandbox.azure.blob import Azurite
from sandbox.azure.clusters import Clusters
from sandbox.azure.identity import StaticCredential
from sandbox.azure.journal import Journal
from sandbox.azure.mailbox import Mailbox
from sandbox.azure.subscription import Subscriptions
from sandbox.azure.throttle import Throttle
from sandbox.azure.tls import LOOPBACK
from sandbox.azure.vault import KeyVault, made_up_password
from sandbox.directory import Domains
from sandbox.lab import CallFault, CmdletFault, Lab, LabError, LabNode, parse_lab, settings_from
from sandbox.locks import try_lock
from sandbox.pace import time_settings
from sandbox.windows import machine as windows
from sandbox.windows.roster import rosters
from sandbox.windows.shells import POOL
from sandbox.winrm.gateway import Gateway
from sandbox.winrm.node import Node
from shared.endpoints.catalogue import asks_for_gateway
from shared.settings import Settings
from shared.spec.model import NodeSpec, SecretReference, SiteSpec, TemplateSettings

_DEFAULT_LAB = Lab()
_MAIL = {
    "public_url": "https://rackready.example",
    "approvers": ("approver@example.com",),
    "operators": ("operator@example.com",),
}


class Sandbox:
    """Simulated Azure and nodes for as long as the `with` block lasts. Give the app `settings` and `credential`.

    `machine_factory` is called like `sandbox.windows.machine.Machine`. Without `state`, nothing outlives the block.
    """

    def __init__(
        self,
        sites: Sequence[SiteSpec],
        lab: Lab = _DEFAULT_LAB,
        state: Path | None = None,
        *,
        machine_factory: Callable[..., Machine] = windows.Machine,
    ) -> None:
        self.lab = lab
        self.credential = StaticCredential()
        self.machines: dict[str, Machine] = {}
        self.secrets = {key.lower(): value for key, value in lab.secrets.items()}
        """The vaults' contents by `<vault>/<name>` in lower case, None for one that is missing. Change it freely."""
        self.clusters = Clusters(lab.azure)
        self.subscriptions = Subscriptions(lab.azure, self.clusters)
        self._sites = sites
        self._kept_state = state
        self._machine_factory = machine_factory
        self._denied = set(lab.denied_actions)
        self._resources: dict[str, ArcResource] = {}
        self._agents: list[Agent] = []
        self._names: dict[str, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._adding = threading.Lock()
        self._cleanup = ExitStack()
        if sites:
            lab.require_nodes_among([self._name_of(node) for site in sites for node in site.nodes])

    def __enter__(self) -> Self:
        _keep_proxies_off_loopback()
        try:
            if self._kept_state:
                self._claim(self._kept_state.absolute())
            self._storage = Azurite.new_account()
            if not self._kept_state:
                self.state = self._storage.azurite.scratch / self._storage.name
                self.state.mkdir()
                self._cleanup.callback(shutil.rmtree, self.state, ignore_errors=True)
            if self._sites and self._machine_factory is windows.Machine:
                POOL.warm_up()  # While Azurite starts.
            self._storage.create_containers()
            self._cleanup.callback(self._storage.delete_containers)
            if self._kept_state:
                self._keep_records()
            self._domains = Domains(self.state, self.lab.directory)
            self._start_services()
            self.settings = self._app_settings()
            for site in self._sites:
                self.add_site(site)
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._adding:
            self._cleanup.close()

    def add_site(self, site: SiteSpec) -> None:
        """Brings in the machines and secrets that are not there yet. Safe while the sandbox is in use."""
        with self._adding:
            users_secret = site.template_settings.user_password
            self._domains.add(site, self._stored(users_secret) if users_secret else None)
            known = len(self.machines)
            for node in site.nodes:
                if node.local_admin:
                    self._stored(node.local_admin.password)
                if (name := self._name_of(node)) not in self.machines:
                    self._add_node(name, node, site.template_settings)
                self.clusters.add(site.name, node.arc, self.machines[name], site.template_settings.region)
            if len(self.machines) > known:
                self._introduce_members(site)
            self.subscriptions.add(site)
            for address in site.replaced_machines:
                self._arm.add_group(address)

    def requests(self) -> list[dict[str, Any]]:
        """This sandbox's lines of `arc.jsonl`: time, method, path, query, status, request_id and body."""
        return self._journal.entries()

    def set_faults(self, node: str, faults: Iterable[Mapping[str, Any]]) -> None:
        """Replaces the node's `call` faults, written as in a lab file. Its next script is call 1."""
        checked = [CallFault.model_validate(fault) for fault in faults]
        self._resources[node].set_faults(checked)
        if node in self.winrm.nodes:
            self.winrm.nodes[node].set_faults(checked)

    def deny(self, *actions: str) -> None:
        """From now on these actions, and no others, are forbidden everywhere."""
        checked = parse_lab({"denied_actions": actions}).denied_actions
        self._denied.clear()
        self._denied.update(checked)

    def outage(self, service: Literal["arm", "vault", "blob"], requests: int = 3, status: int = 503) -> None:
        """The service fails its next requests."""
        failing = {"arm": self._arm.fail_next, "vault": self._vault.fail_next, "blob": self._storage.fail_next}
        failing[service](requests, status)

    def settle(self) -> None:
        """Returns once the scripts that were sent have run, except on machines that are out of reach."""
        for agent in self._agents:
            agent.settle()
        for node in self.winrm.nodes.values():
            node.settle()

    def _stored(self, secret: SecretReference) -> str | None:
        """The secret's value, which is made up unless the lab gives it."""
        key = f"{secret.vault}/{secret.name}".lower()
        return self.secrets.setdefault(key, made_up_password(key))

    def _introduce_members(self, site: SiteSpec) -> None:
        named = {node.name: self.machines[self._name_of(node)] for node in site.nodes}
        machines = {name: machine for name, machine in named.items() if isinstance(machine, windows.Machine)}
        for name, roster in rosters({name: machine.document for name, machine in machines.items()}).items():
            machines[name].merge({"cluster": {"roster": roster}})

    def _name_of(self, node: NodeSpec) -> str:
        """One name for each Arc machine: the node's or, where other machines have that, `<name>.2` and so on."""
        machine = node.arc.resource_id.lower()
        if machine not in self._names:
            self._namesakes[node.name.lower()] += 1
            count = self._namesakes[node.name.lower()]
            self._names[machine] = node.name if count == 1 else f"{node.name}.{count}"
        return self._names[machine]

    def _claim(self, folder: Path) -> None:
        try:
            lock = try_lock(folder / ".lock")
        except OSError as error:
            raise LabError(f"The lab state cannot be kept in {folder}: {error.strerror}") from None
        if not lock:
            raise LabError(f"Another sandbox is using the lab state in {folder}. Wait for it, or name another folder.")
        self._cleanup.enter_context(lock)
        self.state = folder

    def _keep_records(self) -> None:
        try:
            self._storage.keep_in(self.state / "record_store")
        except OSError as error:
            raise LabError(f"The lab state's {error.filename} cannot be read: {error.strerror}") from None

    def _add_node(self, name: str, spec: NodeSpec, settings: TemplateSettings) -> None:
        node = self.lab.nodes.get(name) or LabNode()
        machine_keys = dict(node.machine)
        if asks_for_gateway(settings) and isinstance(agent_keys := machine_keys.get("arc_agent", {}), dict):
            machine_keys["arc_agent"] = {"gateway_url": "https://sandbox.gw.arc.azure.com"} | agent_keys
        try:
            self.machines[name] = self._machine_factory(
                self.state / name,
                spec,
                machine_keys,
                cmdlet_faults=[fault for fault in node.faults if isinstance(fault, CmdletFault)],
                restart_seconds=self.lab.timing.restart_seconds,
                run_hooks=self.lab.run_hooks,
                settings=settings,
                blob_reachable=node.arc.blob_reachable,
                blob_endpoint=self._storage.url,
                ca_bundle=self._storage.azurite.certificate.authority,
            )
        except (ValueError, OSError) as error:
            raise LabError(f"The lab cannot be used:\n  nodes.{name}: {error}") from None
        agent = Agent(self.machines[name], self.state / name / "replay.json")
        self._agents.append(agent)
        self._cleanup.callback(agent.close)
        kept = self.state / name / "commands.json" if self._kept_state else None
        self._resources[name] = ArcResource(spec.arc, node.arc, self.lab.timing, agent, kept)
        self._cleanup.callback(self._resources[name].keep_commands)
        if isinstance(machine := self.machines[name], windows.Machine):
            self.winrm.nodes[name] = Node(machine)
        self.set_faults(name, (dict(fault) for fault in node.faults if isinstance(fault, CallFault)))
        self._arm.add(self._resources[name])
        agent.replay()

    def _start_services(self) -> None:
        certificate = self._storage.azurite.certificate
        self._journal = Journal(self.state / "arc.jsonl")
        self._cleanup.callback(self._journal.close)
        throttle = Throttle(self.lab.timing.arm_speedup)
        self._arm = ResourceManager(
            certificate, self._denied, throttle, self._journal, self.clusters, self.subscriptions
        )
        self._vault = KeyVault(certificate, self.secrets, self._denied)
        self.winrm = Gateway(certificate)
        self._mailbox = Mailbox(certificate, self.state / "mail")
        for service in (self._arm, self._vault, self.winrm, self._mailbox):
            service.start()
            self._cleanup.callback(service.stop)

    def _app_settings(self) -> Settings:
        certificate = self._storage.azurite.certificate
        wiring = {
            "label": "Simulated nodes",
            "arm_endpoint": self._arm.url,
            "blob_endpoint": self._storage.url,
            "vault_url_template": self._vault.url + "/{vault}",
            "verify_vault_challenge": False,
            "ca_bundle": certificate.authority,
            "allow_self_approval": True,
            "allow_hooks": True,
            "secrets_need_approval": False,
            "allowed_resource_groups": ("*",),
            "allowed_vaults": ("*",),
            "allowed_winrm_ranges": ("*",),
            "winrm_url_template": self.winrm.url_template,
            "winrm_ca_bundle": certificate.authority,
        }
        # Mail that is deleted with the sandbox could never be looked at.
        mail = {"notification_url": self._mailbox.url, **_MAIL} if self._kept_state else {}
        in_shells = sum(len(site.nodes) for site in self._sites) if self._machine_factory is windows.Machine else 0
        settings = settings_from(wiring | mail | time_settings(self.lab, in_shells) | self.lab.settings)
        if settings.webhook_url:  # Whatever address the lab gives, no event leaves the sandbox.
            self.secrets[settings.webhook_url.removeprefix("keyvault://").lower()] = self._mailbox.webhook_url
        return settings


def _keep_proxies_off_loopback() -> None:
    """HTTP clients read this for each request, and would otherwise send loopback traffic to the user's proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if exempt != "*" and LOOPBACK not in re.split(r"[,\s]+", exempt):
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},{LOOPBACK}".lstrip(",")))
