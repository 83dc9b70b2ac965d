"""Reads all that only the deployment's parameter file needs. No run acts on it, so it never makes a file invalid."""

from typing import Any

from shared.spec import deployment, direct_keys, network_keys, package_terms, template_keys
from shared.spec.document import Mapping
from shared.spec.lenient import read_leniently
from shared.spec.model import Chap, Fault, Rdma, TemplateSettings
from shared.spec.problems import SpecProblem
from shared.spec.unread import left_out, unread

_MOST_FAULTS = 50

_KEYS = template_keys.KEYS | network_keys.KEYS | direct_keys.KEYS
LENIENT_KEYS = (*_KEYS.values(), *deployment.KEYS.values(), *package_terms.KEYS.values())
"""The path and the key of everything that is read leniently, here or elsewhere."""

type _Said = dict[str, Any]


def read_template_settings(root: Mapping, earlier: tuple[Fault, ...], problems: list[SpecProblem]) -> TemplateSettings:
    said, faults = read_leniently(root, _KEYS, problems)
    cards = {
        port["name"].casefold(): port["rdma"]
        for card in said.get("cards", ())
        for port in card.get("ports", ())
        if "name" in port and "rdma" in port
    }
    worked_out = {
        "direct": {name: value for name, value in said.items() if name in direct_keys.KEYS},
        "vaults": _by_name(said.get("vaults", ())),
        "iscsi_ports": _by_name(said.get("iscsi_ports", ())),
        "iscsi_networks": [each for each in said.get("iscsi_networks", ()) if "fabric" in each],
        "chap": _chap(said.get("uses_chap"), said.get("has_mutual_chap")),
        "intents": _by_name([each | _overrides(each.get("overrides", {})) for each in said.get("intents", ())]),
        "unused_overrides": {name: each["values"] for name, each in _by_name(said.get("unused_overrides", ())).items()},
        "nodes": _by_name([_node(each, cards) for each in said.get("nodes", ())]),
        "rdma_of_cards": cards,
        "left_out": left_out(root),
        "faults": (*earlier, *faults, *unread(root, [path for path, _ in LENIENT_KEYS]))[:_MOST_FAULTS],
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
