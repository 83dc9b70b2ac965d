"""`rackready uninstall`, which removes all that rackready keeps on each node. `uninstall.ps1` is the other end."""

from functools import partial
from typing import Literal

from azure.core.exceptions import AzureError
from pydantic import JsonValue

from cli.connection import open_azure
from cli.onboarding.diagnosis import Diagnosis, conclude, failed, passed
from cli.onboarding.direct import DirectCalls, NoReply, announce_calls, fresh_nonce
from cli.options import AsJson, Handoff, Local, MasterFile, Nodes, RunFlags
from cli.runs.site_runs import site_runs_for
from shared.clients import Clients
from shared.clients.records.locks import Held
from shared.facts.node import Fact, Target, UnreadableFact
from shared.guards.machine import identity_argument
from shared.model import Model
from shared.scripts.assembly import assemble
from shared.scripts.protocol import Request
from shared.spec.model import SiteSpec, TemplateSettings

type Obstacle = Literal["another machine", "held", "hook", "network", "drained", "restart"]

_OBSTACLES: dict[Obstacle, tuple[str, str]] = {
    "another machine": ("it is not the file's machine", "Correct arc_machine_name, serial_number or the MACs"),
    "held": ("a run is changing it", "Wait for that run to end"),
    "hook": ("it is owed an after-change hook, which it would forget", "Run `rackready apply --after-change`"),
    "network": ("it still has port settings to put back", "Wait two minutes, or see what `rackready plan` says"),
    "drained": ("rackready has paused it in its cluster", "Resume it with `rackready apply`"),
    "restart": ("a restart is due, which it would forget", "Restart it, or let `rackready apply` do so"),
}


class UninstallRequest(Request):
    identity: JsonValue


class Removal(Model):
    obstacle: Obstacle | None = None
    """Why nothing was removed."""
    found: tuple[str, ...] = ()
    left: tuple[str, ...] = ()


REMOVAL = Fact("Removal", Removal)


def uninstall(
    file: MasterFile, where: Local, nodes: Nodes = None, handoff: Handoff = None, as_json: AsJson = False
) -> None:
    (site_run,) = site_runs_for([file], RunFlags(nodes=nodes, handoff=handoff))
    with open_azure(where, [site_run.site]) as clients:
        findings = uninstall_from(site_run.selection, clients)
    conclude(findings, as_json, "uninstall", "Nothing of rackready's is left on these nodes.")


def uninstall_from(site: SiteSpec, clients: Clients) -> list[Diagnosis]:
    announce_calls(len(site.nodes))
    calls, tagged = DirectCalls(clients), TemplateSettings(tags=site.template_settings.tags)
    targets = [Target(spec=node, template_settings=tagged) for node in site.nodes]
    return calls.on_each(targets, partial(_uninstall, clients, calls))


def _uninstall(clients: Clients, calls: DirectCalls, target: Target) -> Diagnosis:
    name, identity = target.spec.name, identity_argument(target.spec)
    request = UninstallRequest(nonce=fresh_nonce(), page_size=calls.page_size, identity=identity)
    try:
        clients.locks.require_free(target.spec.arc)
        removal = calls.ask(target, assemble("Invoke-UninstallRequest"), request).node.fact(REMOVAL)
    except Held as held:
        if held.run_id is None:
            return failed(name, f"Nothing was removed. {held}", "See to that record")
        return failed(name, f"Nothing was removed: run {held.run_id} holds it", "Wait for that run, or cancel it")
    except (NoReply, AzureError, OSError) as error:
        return failed(name, str(error).partition("\n")[0], "See what `rackready doctor` says")
    except UnreadableFact as error:
        cause = str(error).removeprefix(f"{REMOVAL.name} could not be read: ")
        return failed(name, f"Not everything was removed: {cause}", "Fix Windows' error")
    if removal.obstacle:
        cause, fix = _OBSTACLES[removal.obstacle]
        return failed(name, f"Nothing was removed: {cause}", fix)
    if removal.left:
        return failed(name, f"It still has {', '.join(removal.left)}", "Check that no run is using the node")
    return passed(name, f"Removed {', '.join(removal.found)}" if removal.found else "It had nothing of rackready's")
