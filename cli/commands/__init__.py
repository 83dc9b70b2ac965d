"""The commands, as `rackready --help` lists them. A command's module is imported only when that command is used."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from cli.groups import grouped

_PANELS = {
    "Getting started": {
        "demo": "Take four simulated nodes through every step. Touches nothing real.",
        "init": "Write a commented master file from Arc machines, an ARM parameter file, or both. "
        "Or many, from a sheet.",
        "validate": "Check master files, also against each other, and list what would hinder a deployment. "
        "Calls nothing.",
        "spec": "Print what the file asks of each node, as JSON. Calls nothing.",
        "endpoints": "Print the request for the firewall team: sources, destinations, ports and exemptions. "
        "Calls nothing.",
        "doctor": "Check sign-in, permissions, Arc machines, the secret, storage and the package. "
        "Only --probe calls a node.",
        "capture": "Read the nodes as `plan` does, and print a lab file of them, to rehearse on with `apply --lab`.",
        "schema": "Print the master file's JSON Schema, for completion and checks in an editor.",
    },
    "A whole run": {
        "plan": "Read each node and show what would change. Changes nothing.",
        "apply": "Plan, ask for approval, make the changes and verify.",
        "verify": "Read each node, and exit 0 only if all are ready. Changes nothing.",
        "parameters": "Print the parameter file for Microsoft's deployment template. Calls nothing.",
    },
    "Afterwards": {
        "sites": "Show how every site stands, worst first.",
        "deployment": "Show how far Microsoft's validation or deployment is, and why it failed. It starts nothing.",
        "support": "Write one zip of what a run saw, for a public problem report. It is redacted, and is sent nowhere.",
        "uninstall": "Remove rackready's own files, key and task from each node. What a run has configured stays.",
    },
    "A run in pieces": {
        "start": "Start a run and print its ID. "
        "Exits 1 if another run holds one of its nodes, or its saved plan is refused.",
        "wait": "Follow a run, and exit with its code. Without --url, go on with a run whose own command has stopped.",
        "status": "Show how a run and each of its nodes stand.",
        "approve": "Approve the plan of a run that waits at the gate.",
        "reject": "Reject the plan of a run that waits at the gate.",
        "cancel": "Stop a run at the next safe point. It still writes its report.",
        "runs": "List runs, newest first.",
        "report": "Show a run's report, and exit with the run's code.",
        "serve": "Serve the HTTP API on loopback until Ctrl-C, and print its address and token.",
    },
    "Packages and schedules": {
        "sbe": "Check and store Solution Builder Extension packages.",
        "schedule": "Verify a site on a schedule, and be told of drift or have it corrected.",
    },
}
_LISTED: dict[str, dict[str, Any]] = {
    name: {"name": name, "help": summary, "rich_help_panel": panel}
    for panel, summaries in _PANELS.items()
    for name, summary in summaries.items()
}
_MODULE_OF = {"spec": "validate", "plan": "apply", "verify": "apply"}
_MODULE_OF |= dict.fromkeys(("status", "approve", "reject", "cancel"), "one_run")
"""Every other command has a module of its own name, with a function of that name or an `app` of subcommands."""


class RootGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _OnDemand()
        super().__init__(**settings)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        summaries: list[Any] = [TyperCommand(**listed) for listed in _LISTED.values()]
        listing = TyperGroup(commands=summaries, params=self.params, help=self.help, rich_markup_mode="markdown")
        listing.format_help(ctx, formatter)


class _OnDemand(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        listed, holder = _LISTED[name], Typer(rich_markup_mode="markdown")
        module = import_module(f"cli.commands.{_MODULE_OF.get(name, name)}")
        if hasattr(module, "app"):
            holder.add_typer(module.app, **listed)
        else:
            holder.command(**listed)(grouped(getattr(module, name)))
        return get_group(holder).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_LISTED)

    def __len__(self) -> int:
        return len(_LISTED)
