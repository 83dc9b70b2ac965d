"""Finds what would fail Microsoft's validation although the node matches the file. It changes nothing.

To add a finding, write one function under `@NodeCheck` in the module for its subject.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import ModuleType

from shared.facts.cluster import MEMBERSHIP, is_member, way_in
from shared.facts.directory import DIRECTORY, domain_asked_by
from shared.facts.disks import STORAGE
from shared.facts.endpoints import ENDPOINTS
from shared.facts.hardware import HARDWARE, PORT_ABILITIES
from shared.facts.host import FIRMWARE, FREE_SPACE, TIME_SOURCE, TRUSTED_HOSTS, WINDOWS
from shared.facts.lldp import LLDP
from shared.facts.node import Node, UnreadableFact
from shared.facts.ports import LINKS, PORTS
from shared.facts.sbe_folder import SBE_FOLDER
from shared.facts.surroundings import PROBES, PROXIES
from shared.facts.system import SYSTEM
from shared.items import Action, Item
from shared.spec.spelling import near_miss
from shared.steps.readiness import (
    across_nodes,
    cabling,
    checker,
    directory,
    endpoints,
    hardware,
    host,
    intents,
    members,
    network,
    newcomer,
    sign_in,
    site,
    subscription,
    surroundings,
    switch_ports,
    vaults,
)
from shared.steps.readiness.node_check import AGAINST_HARM, ON_A_TIE, READINESS, NodeCheck, Trait
from shared.steps.step import Step


def _checks_in(*modules: ModuleType) -> tuple[NodeCheck, ...]:
    return tuple(value for module in modules for value in vars(module).values() if isinstance(value, NodeCheck))


_ON_ONE_NODE = _checks_in(site, vaults, network, intents, host, hardware, surroundings, endpoints)
OF_A_CLUSTER = _checks_in(members, newcomer)
OF_THE_CABLES = _checks_in(cabling, switch_ports)
BETWEEN_NODES = _checks_in(across_nodes)
IN_THE_DIRECTORY = {check.code: check for check in _checks_in(sign_in, directory)}
IN_AZURE = {check.code: check for check in _checks_in(subscription)}
CHECKS = {
    check.code: check for check in (*_ON_ONE_NODE, *OF_THE_CABLES, *BETWEEN_NODES, *OF_A_CLUSTER, *_checks_in(checker))
} | (IN_THE_DIRECTORY | IN_AZURE)
"""Every kind of finding by its code, in the order in which a report lists them."""
AT_THE_RACK = frozenset(
    {check.code for check in _checks_in(hardware, cabling, members)}
    | {"secure-boot-off", "tpm-off", "virtualisation-off", "no-link", "mixed-ports", "slow-storage", "models-differ"}
)
"""The kinds that call for someone at the machine or its console, and so take longest to mend."""


def objection_to_accepting(code: str) -> str | None:
    """Why a master file may not accept it. Guards and Blocked steps have no code, so no file can name them."""
    if code in CHECKS:
        return "guards against harm, so it cannot be accepted" if code in AGAINST_HARM else None
    if guess := near_miss(code, CHECKS, generous=True):
        return f"is not the code of a finding; did you mean {guess}?"
    return "is not the code of a finding. A report gives each in brackets. A guard or a Blocked step cannot be accepted"


def _applies(check: NodeCheck, node: Node) -> bool:
    if check.code in newcomer.FIRST_DEPLOYMENT_ONLY and way_in(node):
        return False
    return check.on_members or not is_member(node)


def _items(node: Node, check: NodeCheck) -> list[Item]:
    return [check.item(node, found) for found in check.findings(node)] if _applies(check, node) else []


def compare(node: Node) -> list[Item]:
    items: list[Item] = []
    unreadable: dict[str, None] = {}
    # Traits are read here too, because a node with an unreadable one would silently drop out of `compare_across`.
    for check in (*_ON_ONE_NODE, *OF_THE_CABLES, *BETWEEN_NODES, *OF_A_CLUSTER):
        try:
            items += _items(node, check)
        except UnreadableFact as error:
            unreadable[str(error)] = None
    if unreadable:
        items.append(Item(step=READINESS, id="checks not made", action=Action.BLOCKED, reason="; ".join(unreadable)))
    # This item speaks only of the node alone, because the comparison across nodes can still add a finding.
    alone = Item(step=READINESS, id="checks of this node alone", action=Action.OK, current="passed", desired="passed")
    return items or [alone]


def compare_across(nodes: Sequence[Node]) -> Iterator[tuple[str, Item]]:
    """Names the nodes that differ from the majority, or all on a tie. A node with the file's value is never named."""
    for node, check, found in (*cabling.findings(nodes), *newcomer.findings(nodes, BETWEEN_NODES)):
        yield node.spec.name, check.item(node, found)
    # A node that joins has been held against the members, and has no vote on what is usual.
    nodes = [node for node in nodes if not (way_in(node) and node.site.members)]
    holders: dict[tuple[NodeCheck, str, str | None, str | None], list[tuple[Node, Trait]]] = {}
    for check in BETWEEN_NODES:
        for node in nodes:
            for trait in check.traits(node) if _applies(check, node) else ():
                key = (trait.check or check, trait.subject, trait.wanted, trait.fix)
                holders.setdefault(key, []).append((node, trait))
    for (check, *_), held in holders.items():
        usual, desired = _measure([trait for _, trait in held])
        for node, trait in held:
            if trait.value != usual:
                yield node.spec.name, check.item(node, trait.finding(desired))


def _measure(traits: Sequence[Trait]) -> tuple[str | None, str]:
    """The value that the nodes are held to, which is None on a tie, and how a finding asks for it."""
    if (wanted := traits[0].wanted) and any(trait.value == wanted for trait in traits):
        return wanted, f"{wanted}, as in the file"
    sound = [trait for trait in traits if not trait.caused_by] or traits
    (usual, count), *others = Counter(trait.value for trait in sound).most_common()
    if others and others[0][1] == count:
        return None, ON_A_TIE
    return usual, f"{usual}, as on {'most nodes' if len(sound) == len(traits) else 'the nodes without that fault'}"


def in_azure(nodes: Sequence[Node]) -> Iterator[tuple[str, Item]]:
    """What is found in Azure is found once, and stands in the way of every node."""
    found = [(check, finding) for node in nodes[:1] for check in IN_AZURE.values() for finding in check.findings(node)]
    return ((node.spec.name, check.item(node, finding)) for node in nodes for check, finding in found)


STEP = Step(
    name=READINESS,
    facts=(
        *(SYSTEM, MEMBERSHIP, PORTS, LINKS, STORAGE, FREE_SPACE, FIRMWARE, TRUSTED_HOSTS, TIME_SOURCE),
        *(WINDOWS, HARDWARE, PORT_ABILITIES, PROXIES, PROBES, ENDPOINTS, SBE_FOLDER, LLDP),
    ),
    compare=compare,
    compare_across=compare_across,
)


def _ask_the_directory(node: Node) -> list[Item]:
    if is_member(node):
        return []
    items = list(sign_in.approval_items(node))
    for check in IN_THE_DIRECTORY.values():
        with suppress(UnreadableFact):  # It fails no run, and `sign_in.not_checked` reports it.
            items += _items(node, check)
    return items or [Item(step=READINESS, id=sign_in.SUBJECT, action=Action.OK, current="passed", desired="passed")]


DIRECTORY_STEP = Step(
    name=READINESS,
    facts=(MEMBERSHIP, PORTS, PROBES, DIRECTORY),
    compare=_ask_the_directory,
    applies=lambda target: domain_asked_by(target) is not None,
)
"""One node asks for the whole site."""
