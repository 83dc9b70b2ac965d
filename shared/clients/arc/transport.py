"""The transport over Azure Arc Run Command."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from http import HTTPStatus

from azure.core.exceptions import AzureError, HttpResponseError, ResourceNotFoundError
from azure.mgmt.hybridcompute import HybridComputeManagementClient
from azure.mgmt.hybridcompute.models import (
    Machine,
    MachineRunCommand,
    MachineRunCommandProperties,
    MachineRunCommandScriptSource,
    RunCommandInputParameter,
)

from shared.clients import Clients
from shared.clients.arc.claims import Claims, read_claims, update_claims
from shared.clients.arc.errors import LOCKED, RequestFailed, code_of, message_of, translating_errors
from shared.clients.arc.management_locks import WAY_OUT, locks_on
from shared.clients.arc.slots import Occupancy, Slot, ours_among, text_of, users_tags
from shared.clients.transport import Command
from shared.facts.node import Target
from shared.loop.answers import Done, Pending, Refused, Unknown
from shared.run.call_records import Receipt
from shared.spec.model import ArcMachine, NodeSpec

COMMAND_QUOTA = 25
# No command has this name. Deleting it finds a lock, and needs no right to read locks.
_LOCK_PROBE = "rackready-lock-probe"
_EXTENSION = ("microsoft.cplat.core", "runcommandhandlerwindows")


class ArcTransport:
    # Arc keeps the last 4,096 bytes of output, and the frame around a page takes about 100.
    page_size = 3900

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._settings = settings = clients.settings
        # For each machine, the call last seen in each reused Run Command. It saves a poll from listing them all.
        self._last_seen: dict[str, dict[str, str]] = {}
        self.connection = clients.connection()

        @cache
        def client(subscription_id: str) -> HybridComputeManagementClient:
            return HybridComputeManagementClient(
                clients.credential,
                subscription_id,
                base_url=settings.arm_endpoint,
                credential_scopes=[f"{settings.arm_endpoint.rstrip('/')}/.default"],
                api_version=settings.arc_api_version,
                retry_total=0,  # The SDK would sleep on a 429, and repeat a PUT.
                **self.connection,
            )

        self.client = client

    @classmethod
    def of(cls, clients: Clients) -> "ArcTransport":
        return clients.arc  # All calls share one, since it keeps connections and `_last_seen`.

    def start(self, target: Target, command: Command) -> Pending | Unknown | Refused:
        arc = target.spec.arc
        try:
            commands = self._list(arc)
            if sent := next((slot for slot in map(Slot, commands) if slot.call == command.nonce), None):
                return Pending(Receipt(run_command=sent.name))
            put = partial(self._put, target, self._usable_machine(target.spec).location, command)
            ours, room = ours_among(commands), COMMAND_QUOTA - len(commands)
            if room <= 0 and not ours:
                return Refused(self._explain_full(arc))
            staying = [slot for slot in ours if not slot.is_deleting]
            if not staying or self._sweep(arc, staying, room):
                return Pending(put(over=None))
            with self._claimed(arc, command.nonce, staying, room) as slot:
                return Pending(put(over=slot))
        except RequestFailed as failed:
            return failed.result

    def poll(self, target: Target, nonce: str) -> Pending | Done | Unknown | Refused:
        arc = target.spec.arc
        try:
            slot = self._get(arc, self._reused_name(arc, nonce) or nonce)
            if slot is None or slot.call != nonce:
                slots = ours_among(self._list(arc))
                if any(each.earlier_call == nonce for each in slots):
                    return Done("", "another run has reused the Run Command")
                slot = next((self._get(arc, each.name) for each in slots if each.call == nonce), None)
        except RequestFailed as failed:
            return failed.result
        if slot is None or slot.call != nonce:
            return Unknown("Azure does not show the Run Command", absent=True)
        self._note(arc, slot.name, nonce)
        return slot.result()

    def discard(self, target: Target, nonce: str) -> None:
        arc = target.spec.arc
        # If this fails, a later call clears the command away or reuses it once its deadline has passed.
        with suppress(RequestFailed, AzureError, OSError):
            if self._reused_name(arc, nonce) or not self._delete(arc, nonce):
                update_claims(self._clients.store, arc, lambda claims: claims.discarding(nonce))

    def _get(self, arc: ArcMachine, name: str) -> Slot | None:
        with translating_errors("runCommands/read", arc), suppress(ResourceNotFoundError):
            return Slot(self.client(arc.subscription_id).machine_run_commands.get(arc.resource_group, arc.name, name))
        return None

    def _list(self, arc: ArcMachine) -> list[MachineRunCommand]:
        """Returns nothing for a missing machine, because `_usable_machine` has the better message for that."""
        with translating_errors("runCommands/read", arc), suppress(ResourceNotFoundError):
            return list(self.client(arc.subscription_id).machine_run_commands.list(arc.resource_group, arc.name))
        return []

    def _note(self, arc: ArcMachine, name: str, nonce: str) -> None:
        if name != nonce:
            self._last_seen[arc.resource_id] = self._last_seen.get(arc.resource_id, {}) | {name: nonce}

    def _reused_name(self, arc: ArcMachine, nonce: str) -> str | None:
        return next((name for name, call in self._last_seen.get(arc.resource_id, {}).items() if call == nonce), None)

    def _usable_machine(self, spec: NodeSpec) -> Machine:
        """Checks the machine before every call, because a write to an offline machine hangs for half an hour."""
        arc = spec.arc
        with translating_errors("read", arc):
            try:
                machine = self.client(arc.subscription_id).machines.get(arc.resource_group, arc.name)
            except ResourceNotFoundError:
                raise RequestFailed(Refused(self._explain_missing(spec))) from None
        if (status := status_of(machine)) != "Connected":
            advice = "check that the node is on and that its Arc agent can reach Azure"
            raise RequestFailed(Refused(f"Arc machine {arc.name} is {status}: {advice}", lasting=False))
        if blocks_run_command(machine):
            advice = f"allow {'/'.join(_EXTENSION)} with 'azcmagent config' on the node"
            raise RequestFailed(Refused(f"The Arc agent on {arc.name} blocks Run Command: {advice}"))
        return machine

    def _explain_missing(self, spec: NodeSpec) -> str:
        arc, lookalikes = spec.arc, list[str]()
        with suppress(AzureError):
            machines = self.client(arc.subscription_id).machines.list_by_resource_group(arc.resource_group)
            lookalikes = [str(machine.name) for machine in machines if has_hardware_of(machine, spec)]
        advice = (
            f"{', '.join(lookalikes)} has this node's serial number or MAC, so set arc_machine_name to that"
            if lookalikes
            else "connect the node to Arc, or set arc_machine_name"
        )
        return f"There is no Arc machine {arc.name} in resource group {arc.resource_group}: {advice}"

    def _sweep(self, arc: ArcMachine, slots: Sequence[Slot], room: int) -> bool:
        """Deletes the Run Commands that no run needs any more. Returns False if a lock forbids it."""
        unwanted = Occupancy(slots, read_claims(self._clients.store, arc), self._settings).unwanted()
        try:
            return all(self._delete(arc, name) for name in unwanted or [_LOCK_PROBE])
        except RequestFailed as failed:
            if isinstance(failed.result, Refused) and failed.result.lasting and room > 0:
                return True  # Lacking the right to delete does not matter until the machine is full.
            raise

    @contextmanager
    def _claimed(self, arc: ArcMachine, nonce: str, slots: Sequence[Slot], room: int) -> Iterator[Slot | None]:
        """Under a delete lock, yields the Run Command that the call is to reuse, or None if it may make its own."""

        def claim(claims: Claims) -> Claims:
            return claims.claiming(Occupancy(slots, claims, self._settings).name_for(nonce, room), nonce)

        name = update_claims(self._clients.store, arc, claim).name_of(nonce)
        # A run with another record store may have taken the Run Command since it was listed.
        over = self._get(arc, name) if name and name != nonce else None
        if name != nonce and not (over and any(over.call == slot.call for slot in slots)):
            raise RequestFailed(
                Unknown(f"Arc machine {arc.name} has a delete lock, and our Run Commands on it are in use")
            )
        try:
            yield over
        except RequestFailed as failed:
            if isinstance(failed.result, Refused):  # Nobody discards a call that never started.
                update_claims(self._clients.store, arc, lambda claims: claims.without(nonce))
            raise

    def _put(self, target: Target, location: str, command: Command, over: Slot | None) -> Receipt:
        properties = MachineRunCommandProperties(
            source=MachineRunCommandScriptSource(script=command.script),
            parameters=[RunCommandInputParameter(name="EncodedRequest", value=command.request)],
            protected_parameters=[RunCommandInputParameter(name="EncodedSecrets", value=command.secrets)],
            timeout_in_seconds=int(self._settings.script_timeout_seconds),
            async_execution=False,
        )
        name, own = (over.name, over.tags_for(command.nonce)) if over else (command.nonce, {})
        arc, tags = target.spec.arc, users_tags(self._settings.tags, target.template_settings.tags) | own
        body = MachineRunCommand(location=location, tags=tags or None, properties=properties)
        commands = self.client(arc.subscription_id).machine_run_commands
        answers: list[Mapping[str, str]] = []
        with translating_errors("runCommands/write", arc):
            try:
                commands.begin_create_or_update(
                    arc.resource_group,
                    arc.name,
                    name,
                    body,
                    polling=False,
                    raw_response_hook=lambda response: answers.append(response.http_response.headers),
                )
            except HttpResponseError as error:
                if code_of(error) != "HCRP400":
                    raise
                raise RequestFailed(self._explain_rejection(arc, message_of(error))) from None
        self._note(arc, name, command.nonce)
        return Receipt(
            run_command=name,
            request_id=answers[-1].get("x-ms-request-id"),
            correlation_id=answers[-1].get("x-ms-correlation-request-id"),
        )

    def _explain_rejection(self, arc: ArcMachine, complaint: str) -> Unknown | Refused:
        about_quota = re.search(rf"\b{COMMAND_QUOTA}\b|limit|maximum", complaint, re.IGNORECASE)
        if about_quota or len(self._list(arc)) >= COMMAND_QUOTA:
            return Unknown(f"{_full(arc)}, and ours among them have not gone yet")
        return Refused(f"Azure refused the Run Command: {complaint}")

    def _explain_full(self, arc: ArcMachine) -> str:
        locks = ""
        try:
            locks = " and ".join(map(str, locks_on(self.client(arc.subscription_id), arc)))
        except AzureError:
            with suppress(RequestFailed):
                locks = "" if self._delete(arc, _LOCK_PROBE) else "a delete lock, which 'az lock list' names"
        if locks:
            return f"{_full(arc)}, none of them ours, and is under {locks}: {WAY_OUT}"
        return f"{_full(arc)}, none of them ours: delete some with 'az connectedmachine run-command delete'"

    def _delete(self, arc: ArcMachine, name: str) -> bool:
        """Deletes a Run Command. Returns False if a lock forbids it."""
        commands = self.client(arc.subscription_id).machine_run_commands
        with translating_errors("runCommands/delete", arc):
            try:
                commands.begin_delete(arc.resource_group, arc.name, name, polling=False)
            except HttpResponseError as error:
                if code_of(error) == LOCKED:
                    return False
                if error.status_code not in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):  # The SDK raises on both.
                    raise
        return True


def _full(arc: ArcMachine) -> str:
    return f"Arc machine {arc.name} has its limit of {COMMAND_QUOTA} Run Commands"


def status_of(machine: Machine) -> str:
    return text_of(machine.properties.status) if machine.properties and machine.properties.status else "not connected"


def blocks_run_command(machine: Machine) -> bool:
    agent = machine.properties.agent_configuration if machine.properties else None
    if agent is None:
        return False
    allowed, blocked = (
        {(str(entry.publisher).lower(), str(entry.type).lower()) for entry in entries or ()}
        for entries in (agent.extensions_allow_list, agent.extensions_block_list)
    )
    switched_off = str(agent.extensions_enabled).lower() == "false"
    return switched_off or _EXTENSION in blocked or (bool(allowed) and _EXTENSION not in allowed)


def has_hardware_of(machine: Machine, spec: NodeSpec) -> bool:
    if machine.properties is None:
        return False
    serial = (machine.properties.detected_properties or {}).get("serialNumber", "")
    profile = machine.properties.network_profile
    macs = {_digits(port.mac_address) for port in (profile and profile.network_interfaces) or () if port.mac_address}
    same_serial = spec.serial_number is not None and serial.strip().lower() == spec.serial_number.lower()
    return same_serial or any(_digits(port.mac) in macs for port in spec.ports if port.mac)


def _digits(mac: str) -> str:
    return re.sub(r"\W", "", mac).upper()
