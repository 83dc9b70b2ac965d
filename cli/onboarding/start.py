"""Writes a site's first master file, and says what is left to decide in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from cli.connection import open_azure
from cli.errors import BadInput, on_os_error
from cli.files.sites import load_file
from cli.onboarding.discovery import add_machines
from cli.onboarding.draft import Draft, render
from cli.onboarding.parameters import read_parameters
from cli.options import Local
from cli.terminal.console import say, show
from shared.clients.arc.inventory import Inventory, InventoryError
from shared.report.text import count
from shared.spec.keys import values
from shared.spec.keys.shapes import UNDECIDED, Value
from shared.spec.problems import SpecError
from shared.spec.reader import read_site


@dataclass(frozen=True)
class Sources:
    parameters: Path | None
    subscription: str | None
    resource_group: str | None
    machines: Sequence[str]


def write_master_file(path: Path, sources: Sources, where: Local, *, force: bool) -> None:
    if path.exists() and not force:
        raise BadInput(f"{path} exists. Name another file, or replace it with --force.")
    if sources.parameters and sources.parameters.resolve() == path.resolve():
        raise BadInput(f"{path} is the parameter file. Name another file to write.")
    draft = load_file(sources.parameters, read_parameters) if sources.parameters else Draft()
    if sources.subscription is not None:
        draft.subscription_id = _option("--subscription", values.SUBSCRIPTION, sources.subscription)
    if sources.resource_group is not None or where.is_simulated:
        _discover(draft, sources, where)
    elif sources.machines:
        raise BadInput("--machine needs --resource-group.")
    elif not sources.parameters:
        raise BadInput("Say where to look: --resource-group with --subscription, --parameters, or both.")

    text = render(draft)
    with on_os_error(f"{path} cannot be written"), path.open("w" if force else "x", encoding="utf-8") as file:
        file.write(text)
    show(f"Wrote {path}, with {count(len(draft.nodes), 'node')}.")
    if draft.left_out:
        say(f"It leaves out {', '.join(draft.left_out)}. Give az what you still need of that.", "yellow")
    _show_what_is_left(path, text)


def _option(flag: str, kind: Value, given: str) -> str:
    try:
        return str(kind.convert(given))
    except ValueError as error:
        raise BadInput(f"{flag}: {given!r} {error}.") from None


def _discover(draft: Draft, sources: Sources, where: Local) -> None:
    simulated = []
    if where.is_simulated:
        simulated = [read_site((files("sandbox") / "demo/infrastructure.yml").read_bytes())]
        arc = simulated[0].nodes[0].arc
        draft.subscription_id, draft.resource_group = sources.subscription or arc.subscription_id, arc.resource_group
    if sources.resource_group is not None:
        draft.resource_group = _option("--resource-group", values.RESOURCE_GROUP, sources.resource_group)
    if not (draft.subscription_id and draft.resource_group):
        raise BadInput("--resource-group needs --subscription; `az account show --query id` prints yours.")
    with open_azure(where, simulated) as clients:
        inventory = Inventory(clients.arc, draft.subscription_id, draft.resource_group)
        try:
            machines = inventory.machines()
        except InventoryError as error:
            raise BadInput(f"{error}. {error.fix}.") from None
    for note in add_machines(draft, machines, sources.machines):
        say(note, "yellow")


def _show_what_is_left(path: Path, text: str) -> None:
    try:
        read_site(text)
    except SpecError as error:
        # What the sources got wrong, such as an address outside the subnet, has no mark in the file.
        for problem in error.problems:
            if UNDECIDED not in problem.message:
                say(str(problem), "yellow")
        marks = sum(UNDECIDED in problem.message for problem in error.problems)
        show(f"Decide the {count(marks, 'value')} marked {UNDECIDED}. `rackready validate {path}` lists those left.")
