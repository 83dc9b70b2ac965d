"""Whether the caller may run commands on the Arc machines, and whether the machines will take them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from azure.mgmt.hybridcompute.models import Machine

from cli.onboarding.diagnosis import Diagnosis, failed, passed, skipped, warning
from shared.clients import Clients
from shared.clients.arc.inventory import Inventory, InventoryError
from shared.clients.arc.management_locks import WAY_OUT
from shared.clients.arc.slots import MOST_SLOTS
from shared.clients.arc.transport import COMMAND_QUOTA, blocks_run_command, has_hardware_of, status_of
from shared.facts.subscription import Grant
from shared.grouping import grouped
from shared.scripts.nonce import issued_at
from shared.spec.model import NodeSpec

OLDEST_AGENT = (1, 33)
SOUND_AGENT = (1, 67)
ACTIONS = tuple(
    f"Microsoft.HybridCompute/machines/{action}"
    for action in ("read", "runCommands/read", "runCommands/write", "runCommands/delete")
)
_AT_ONCE = 8


def check_arc(nodes: Sequence[NodeSpec], clients: Clients) -> Iterator[Diagnosis]:
    # A hand-off can put a site's machines in several groups.
    groups = grouped(((node.arc.subscription_id, node.arc.resource_group), node) for node in nodes)
    for (subscription, group), members in groups.items():
        yield from _check_group(Inventory(clients.arc, subscription, group), group, members)


def _check_group(inventory: Inventory, group: str, nodes: Sequence[NodeSpec]) -> Iterator[Diagnosis]:
    try:
        machines = {str(machine.name).lower(): machine for machine in inventory.machines()}
    except InventoryError as error:
        yield failed("Permissions", str(error), error.fix)
        yield skipped("Arc machines", f"Those in {group} could not be listed")
        return
    present = [node for node in nodes if node.arc.name.lower() in machines]
    yield _check_permissions(inventory, group, present)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for findings in pool.map(partial(_check_machine, inventory, machines), nodes):
            yield from findings


def _check_permissions(inventory: Inventory, group: str, nodes: Sequence[NodeSpec]) -> Diagnosis:
    try:
        lacking = _lacking(inventory.grants())
        if lacking and nodes:  # Roles can also be assigned machine by machine.
            lacking = sorted({action for node in nodes for action in _lacking(inventory.grants(node.arc))})
    except InventoryError as error:
        return warning("Permissions", f"Your roles could not be listed. {error}", f"Check for {', '.join(ACTIONS)}")
    if lacking:
        fix = f"Assign a role with these on {group}, such as Azure Connected Machine Resource Administrator"
        return failed("Permissions", f"You lack {', '.join(lacking)}", fix)
    return passed("Permissions", f"You may read the machines in {group} and run commands on them")


def _lacking(grants: Sequence[Grant]) -> list[str]:
    return [action for action in ACTIONS if not any(grant.allows(action) for grant in grants)]


def _missing(node: NodeSpec, machines: Iterable[Machine]) -> Diagnosis:
    fix = "Connect the node to Arc, or set arc_machine_name"
    if lookalikes := [str(machine.name) for machine in machines if has_hardware_of(machine, node)]:
        fix = f"Set arc_machine_name to {' or '.join(lookalikes)}, which has this node's serial number or MAC"
    return failed(node.name, f"There is no Arc machine {node.arc.name} in {node.arc.resource_group}", fix)


def _check_machine(inventory: Inventory, machines: Mapping[str, Machine], node: NodeSpec) -> list[Diagnosis]:
    if not (machine := machines.get(node.arc.name.lower())):
        return [_missing(node, machines.values())]
    version = (machine.properties and machine.properties.agent_version) or ""
    findings = [*_check_agent(node, machine, version), *_check_identity(node, machine), *_check_quota(node, inventory)]
    if any(finding.fix for finding in findings):
        return findings
    return [passed(node.name, f"{machine.name} is Connected, and its agent {version} allows Run Command"), *findings]


def _check_agent(node: NodeSpec, machine: Machine, version: str) -> Iterator[Diagnosis]:
    if (status := status_of(machine)) != "Connected":
        fix = (
            "Register the node with Arc again: its certificate has run out"
            if status == "Expired"
            else "Check that the node is on, then run `azcmagent check` on it"
        )
        yield failed(node.name, f"Arc machine {machine.name} is {status}", fix)
    if (system := str((machine.properties and machine.properties.os_type) or "windows")).lower() != "windows":
        detail = f"Arc machine {machine.name} is running {system}, and not yet Windows"
        yield warning(node.name, detail, "Wait until provisioning has installed Azure Local, since runs need Windows")
    oldest, sound = (".".join(map(str, each)) for each in (OLDEST_AGENT, SOUND_AGENT))
    upgrade = f"Upgrade the Connected Machine agent to {sound} or later"
    if not (numbers := tuple(map(int, re.findall(r"[0-9]+", version)))):
        yield warning(node.name, "The agent has not reported its version", upgrade)
    elif numbers < OLDEST_AGENT:
        yield failed(node.name, f"Agent {version} is too old for Run Command, which needs {oldest}", upgrade)
    elif numbers < SOUND_AGENT:
        yield warning(node.name, f"Agent {version} has known faults in Run Command, such as a hang on Windows", upgrade)
    if blocks_run_command(machine):
        fix = (
            "With `azcmagent config` on the node, set extensions.enabled to true, take "
            "microsoft.cplat.core/runcommandhandlerwindows off extensions.blocklist, and add it to any allowlist"
        )
        yield failed(node.name, "The agent's configuration blocks Run Command", fix)


def _check_identity(node: NodeSpec, machine: Machine) -> Iterator[Diagnosis]:
    detected = (machine.properties and machine.properties.detected_properties) or {}
    serial = detected.get("serialNumber", "").strip()
    if serial and node.serial_number and serial.lower() != node.serial_number.lower():
        detail = f"Arc machine {machine.name} has the serial number {serial}, not {node.serial_number}"
        yield failed(node.name, detail, "Correct serial_number or arc_machine_name: another machine is never changed")


def _check_quota(node: NodeSpec, inventory: Inventory) -> Iterator[Diagnosis]:
    try:
        names = inventory.command_names(node.arc)
    except InventoryError as error:
        yield warning(node.name, f"Its Run Commands could not be counted. {error}", error.fix)
        return
    ours, locks = sum(bool(issued_at(name)) for name in names), inventory.locks(node.arc)
    under = " and ".join(map(str, locks or ()))
    counted = f"{ours} of its {len(names)} Run Commands {'is' if ours == 1 else 'are'} ours"
    way_out = WAY_OUT[:1].upper() + WAY_OUT[1:]
    if any(lock.is_read_only for lock in locks or ()):
        yield failed(node.name, f"No command can be sent under {under}", "Have its owner make it a delete lock")
    elif len(names) - ours >= COMMAND_QUOTA:
        detail = f"Other tools' Run Commands fill the machine's limit of {COMMAND_QUOTA}"
        if locks:
            yield failed(node.name, f"{detail}, and it is under {under}", way_out)
        else:
            unless = ". A delete lock, which you may not list, must be lifted first" if locks is None else ""
            yield failed(node.name, detail, f"Delete some with `az connectedmachine run-command delete`{unless}")
    elif locks and ours > MOST_SLOTS:
        detail = f"It is under {under}, and {counted}. Runs reuse them, but other tools may need the room"
        yield warning(node.name, detail, way_out)
    elif locks:
        yield passed(node.name, f"It is under {under}, so runs reuse up to {MOST_SLOTS} Run Commands; {counted}")
    elif ours:
        unlisted = ". Its locks could not be listed" if locks is None else ""
        yield passed(node.name, f"{counted}, which a run deletes or reuses{unlisted}")
