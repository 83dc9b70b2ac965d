"""Reads what only the deployment needs. A wrong value there is a fault, and leaves the file valid."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from shared.spec.key_checks import left_out_of_template, unread_deployment_keys
from shared.spec.keys import deployment_keys, package_terms, template_keys
from shared.spec.keys.shapes import STILL_OPEN, Entry, Key
from shared.spec.loading.tree import Mapping, given
from shared.spec.model import Chap, Delivery, Deployment, Fault, PackageTerms, Rdma, TemplateSettings
from shared.spec.problems import Place, SpecError, SpecProblem
from shared.spec.sections.ports import windows_name
from shared.text import NOT_UTF8

_MOST_FAULTS = 50
_MOST_FAULTS_ON_A_NODE = 20
"""Each node's spec has a copy of `Deployment`, so it is kept small."""

type _Said = dict[str, Any]


def read_deployment(root: Mapping, file: Entry, settings: TemplateSettings, problems: list[SpecProblem]) -> Deployment:
    fields, faults = _read_leniently(root, deployment_keys.KEYS, problems)
    subnet = file.section("networking", "management")["subnet"]
    return Deployment(
        cluster_name=file.section("cluster")["name"],
        node_count=len(file.each("nodes")),
        subnet=subnet and str(subnet),
        intents_without_rdma=tuple(_without_rdma(file, settings)),
        faults=faults[:_MOST_FAULTS_ON_A_NODE],
        **fields,
    )


def _without_rdma(file: Entry, settings: TemplateSettings) -> Iterator[str]:
    listed = [
        (name.casefold(), settings.port(node["name"], windows_name(port)).rdma)
        for node in file.each("nodes")
        for port in node.each("network_adapters")
        for name in filter(None, (port["name"], port["os_name_override"]))
    ]
    names = dict(listed)
    unlisted = [(name, rdma) for name, rdma in settings.rdma_of_cards.items() if name not in names]
    turned_off = {name for name, rdma in listed + unlisted if rdma is Rdma.OFF}
    for intent in file.section("networking").each("intents"):
        own = settings.intent(intent["name"]).rdma
        has_port_without = not turned_off.isdisjoint(map(str.casefold, intent.each("adapters")))
        if intent["name"] and (own is Rdma.OFF or (own is None and has_port_without)):
            yield intent["name"]


def read_package_terms(root: Mapping, file: Entry, problems: list[SpecProblem]) -> PackageTerms:
    fields, faults = _read_leniently(root, package_terms.KEYS, problems)
    says_skip = file.section("hardware", "sbe")["delivery"] is Delivery.SKIP
    return PackageTerms(**fields, says_skip=says_skip, faults=faults)


def read_template_settings(root: Mapping, earlier: tuple[Fault, ...], problems: list[SpecProblem]) -> TemplateSettings:
    said, faults = _read_leniently(root, template_keys.KEYS, problems)
    cards = {
        port["name"].casefold(): port["rdma"]
        for card in said.get("cards", ())
        for port in card.get("ports", ())
        if "name" in port and "rdma" in port
    }
    worked_out = {
        "direct": {name: value for name, value in said.items() if name in template_keys.DIRECT_KEYS},
        "vaults": _by_name(said.get("vaults", ())),
        "iscsi_ports": _by_name(said.get("iscsi_ports", ())),
        "iscsi_networks": [each for each in said.get("iscsi_networks", ()) if "fabric" in each],
        "chap": _chap(said.get("uses_chap"), said.get("has_mutual_chap")),
        "intents": _by_name([each | _overrides(each.get("overrides", {})) for each in said.get("intents", ())]),
        "unused_overrides": {name: each["values"] for name, each in _by_name(said.get("unused_overrides", ())).items()},
        "nodes": _by_name([_node(each, cards) for each in said.get("nodes", ())]),
        "rdma_of_cards": cards,
        "left_out": left_out_of_template(root),
        "faults": (*earlier, *faults, *unread_deployment_keys(root))[:_MOST_FAULTS],
    }
    return TemplateSettings.model_validate(said | worked_out)


def _overrides(said: _Said) -> _Said:
    adapter = said.get("adapter", {})
    is_on, technology = adapter.get("network_direct"), adapter.get("network_direct_technology")
    rdma = Rdma.OFF if is_on is False else technology or (is_on and Rdma.ON)
    return said | {"rdma": rdma, "jumbo_packet": adapter.get("jumbo_packet")}


def _node(said: _Said, cards: dict[str, Rdma]) -> _Said:
    ports = [
        {"rdma": cards.get(port["name"].casefold())} | port | {"name": port.get("os_name_override", port["name"])}
        for port in said.get("network_adapters", ())
        if "name" in port
    ]
    return said | {"initiator_iqn": said.get("san", {}).get("initiator_iqn"), "network_adapters": _by_name(ports)}


def _chap(is_enabled: bool | None, is_mutual: bool | None) -> Chap | None:
    if is_enabled is False:
        return Chap.NONE
    return Chap.MUTUAL if is_mutual else Chap.ONE_WAY if is_enabled else None


def _by_name(entries: list[_Said]) -> dict[str, _Said]:
    """Entries that have only a name are left out."""
    said = ({key: value for key, value in each.items() if value not in (None, {})} for each in entries)
    return {each["name"]: each for each in said if "name" in each and len(each) > 1}


def _read_leniently(
    root: Mapping, keys: dict[str, tuple[str, Key]], problems: list[SpecProblem]
) -> tuple[_Said, tuple[Fault, ...]]:
    """Returns the sound values by field, and the faults. Only a value that is not UTF-8 makes the file invalid."""
    found: list[SpecProblem] = []
    fields = {}
    with suppress(SpecError):  # There are too many faults to go on.
        for name, (path, key) in keys.items():
            if node := given(root, path):
                fields[name] = _plain(key.shape.read(node, Place(node.line, path, found)))
    # A file that is refused anyway lists every value that is left to decide.
    undecided = [each for each in found if STILL_OPEN in each.message] if problems else []
    problems += (*undecided, *(each for each in found if each.message.endswith(NOT_UTF8)))
    faults = tuple(Fault(key=each.path, message=each.message) for each in found)
    return {name: value for name, value in fields.items() if value is not None}, faults


def _plain(value: Any) -> Any:
    if isinstance(value, Entry):
        return {key: _plain(each) for key, each in value.values.items()}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value
