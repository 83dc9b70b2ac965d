"""`doctor --probe`: one harmless call to each node, and what its reply says of the node."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from cli.files.packages import open_package
from cli.onboarding.diagnosis import Diagnosis, Result, failed, passed, skipped, warning
from cli.onboarding.direct import DirectCalls, DirectReply, NoReply, announce_calls, fresh_nonce
from shared.clients import Clients
from shared.facts.cluster import is_member
from shared.facts.lldp import LLDP
from shared.facts.node import Node, Target, UnreadableFact
from shared.facts.ports import LINKS
from shared.guards.machine import another_machine
from shared.options import RunOptions
from shared.plan.requests import facts_for
from shared.report.text import count, duration
from shared.sbe.package import Package, PackageError
from shared.scripts.protocol import as_parameter
from shared.spec.model import SiteSpec, TemplateSettings
from shared.steps.mpio import MPIO
from shared.steps.order import steps_for
from shared.work.probe import ARRIVED, COMMANDS, KEPT, SHELL, Probe

_EVERY_FACT = RunOptions(rename_adapters=True, set_vlan=True, set_time_zone=True)
_TELL_US = "send us the output of `rackready doctor --probe --json`"

# Commands that come with a feature or a role, and whether a node needs them now.
_ONLY_SOMETIMES: dict[str, Callable[[Node], bool]] = {
    r"-Cluster": is_member,
    r"-(MPIO|MSDSM)": lambda node: MPIO.name in node.facts and node.fact(MPIO).feature == "Enabled",
    r"-VM|^azcmagent": lambda _: False,  # The scripts look for these before they call them.
}


def probe(
    site: SiteSpec, package_path: Path | None, clients: Clients, so_far: Sequence[Diagnosis] = ()
) -> Iterator[Diagnosis]:
    """Calls the nodes that the checks so far have found no obstacle to."""
    failures = {finding.check for finding in so_far if finding.result is Result.FAILED}
    nodes = [node for node in site.nodes if failures.isdisjoint(("Sign-in", "Permissions", node.name))]
    yield from (skipped(f"{node.name} call", "Needs the checks above") for node in site.nodes if node not in nodes)
    if not nodes:
        return
    announce_calls(len(nodes))
    calls, package = DirectCalls(clients), _package_at(package_path)
    tagged = TemplateSettings(tags=site.template_settings.tags)
    targets = [Target(spec=node, template_settings=tagged, options=_EVERY_FACT, package=package) for node in nodes]
    yield from chain.from_iterable(calls.on_each(targets, partial(_probe_node, calls)))


def _package_at(path: Path | None) -> Package | None:
    """Some facts are read only if there is a package. Another check reports a package that cannot be used."""
    if path:
        with suppress(PackageError), open_package(path) as local:
            return local.package
    return None


def _probe_node(calls: DirectCalls, target: Target) -> list[Diagnosis]:
    name, sent = target.spec.name, Probe(fresh_nonce(), target, calls.page_size)
    try:
        answer = calls.ask(target, sent.script, sent.request, sent.secrets)
    except NoReply as no_reply:
        return [failed(f"{name} call", str(no_reply), f"Fix what it names and probe again, or {_TELL_US}")]
    checks: dict[str, Callable[[str, Node], Iterator[Diagnosis]]] = {
        "call": partial(_call, sent, answer),
        "PowerShell": _shell,
        "facts": _facts,
        "commands": check_commands,
        "LLDP": _lldp,
        "leftovers": _kept,
    }
    findings: list[Diagnosis] = []
    for subject, check in checks.items():
        try:
            findings += check(f"{name} {subject}", answer.node)
        except UnreadableFact as unreadable:
            findings.append(failed(f"{name} {subject}", str(unreadable), f"Fix Windows' error, or {_TELL_US}"))
    return findings


def _call(sent: Probe, answer: DirectReply, check: str, node: Node) -> Iterator[Diagnosis]:
    more = f", and its reply {count(len(answer.pages) - 1, 'more call')}" if answer.pages[1:] else ""
    took = f"It took {duration(answer.took)}{more}"
    damaged = [part for part, checksum in sent.sent if checksum != getattr(node.fact(ARRIVED), part)]
    damaged += [] if sent.is_whole(answer.printed.output, answer.pages[0]) else ["reply"]
    if damaged:
        yield failed(check, f"{took}. The {' and the '.join(damaged)} did not get through whole", f"Please {_TELL_US}")
        return
    parameters = len(as_parameter(sent.request)) + len(sent.secrets)
    sizes = f"script ({len(sent.script):,} bytes), request ({parameters:,}) and reply ({len(answer.printed.output):,})"
    room = (
        "So did a page on the error stream, so a call can bring 8 KB"
        if sent.has_second_page(answer.printed.error, answer.pages[0])
        else "A page on the error stream did not, so a reply over 4 KB will cost another call"
    )
    yield passed(check, f"{took}. A full-size {sizes} got through whole. {room}")


def _shell(check: str, node: Node) -> Iterator[Diagnosis]:
    shell = node.fact(SHELL)
    detail = f"{shell.version}, {shell.language_mode}"
    if shell.compiles:
        yield passed(check, detail)
    else:
        fix = "Have application control allow it. Until then, passwords are set unchecked, and no driver is forced"
        yield warning(check, f"{detail}, but Add-Type is refused", fix)


def _facts(check: str, node: Node) -> Iterator[Diagnosis]:
    facts, problems = facts_for(steps_for(node)), []
    for fact in facts:
        try:
            node.fact(fact)
        except UnreadableFact as unreadable:
            origin = node.facts[fact.name].origin if fact.name in node.facts else None
            detail = f"{unreadable} ({origin.error_id}, at `{origin.source}`)" if origin else str(unreadable)
            problems.append(failed(check, detail, f"Fix Windows' error, or {_TELL_US}"))
    yield from problems or [passed(check, f"All {len(facts)} were read")]
    with suppress(UnreadableFact):
        if stranger := another_machine(node):
            yield failed(check, f"It has {stranger.current}, not {stranger.desired}", stranger.reason)


def check_commands(check: str, node: Node) -> Iterator[Diagnosis]:
    commands = node.fact(COMMANDS)
    problems = [f"PowerShell cannot parse {error}" for error in commands.syntax_errors]
    not_yet = [name for name, parameters in commands.lacking.items() if not parameters and not _is_needed(name, node)]
    for name, parameters in commands.lacking.items():
        if name not in not_yet:
            problems.append(f"{name} has no -{', -'.join(parameters)}" if parameters else f"{name} is missing")
    yield from (failed(check, problem, f"Do not apply yet. Please {_TELL_US}") for problem in problems)
    if not problems:
        absent = f". {len(not_yet)} more come with features that it does not need now" if not_yet else ""
        yield passed(
            check, f"It has the {commands.needed - len(not_yet)} that changes use, with their parameters{absent}"
        )


def _is_needed(command: str, node: Node) -> bool:
    with suppress(UnreadableFact):  # That has its own line.
        return all(needs(node) for pattern, needs in _ONLY_SOMETIMES.items() if re.search(pattern, command))
    return False


def _lldp(check: str, node: Node) -> Iterator[Diagnosis]:
    """Silence is the switches' or the cards' choice, and shows only that Packet Monitor ran."""
    lldp, live = node.fact(LLDP), node.fact(LINKS).up
    if lldp.problem:
        yield warning(check, lldp.problem, f"Cabling is not checked until this works. Probe again, or {_TELL_US}")
    elif lldp.heard is None:
        yield passed(check, "A cluster member is not listened on, unless a run has --lldp-on-members")
    else:
        heard = sum(bool(lldp.neighbours(mac)) for mac in live)
        yield passed(check, f"Packet Monitor ran, and heard a neighbour on {heard} of {count(len(live), 'live port')}")


def _kept(check: str, node: Node) -> Iterator[Diagnosis]:
    yield passed(check, f"It now has {', '.join(node.fact(KEPT).things)}. `rackready uninstall` removes them")
