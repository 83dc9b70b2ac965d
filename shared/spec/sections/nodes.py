"""The fields of each node's spec: those that the file gives once for all nodes, and the node's own."""

from collections.abc import Callable
from typing import Any

from shared.spec.keys.shapes import Entry
from shared.spec.loading.tree import Mapping, Scalar, given
from shared.spec.model import Architecture, Delivery, SanType
from shared.spec.problems import SpecProblem, UniqueValues, quote
from shared.spec.sections.ports import read_ports
from shared.spec.sections.remoting import read_remoting
from shared.spec.selection import WIPES_WHAT_IS_KEPT
from shared.spec.spelling import near_miss
from shared.text import NOT_UTF8, UNREADABLE

_LONGEST_TIME_ZONE = 128

type _Fields = dict[str, Any]
"""A model's fields. They become the model once the whole file is known to be sound."""
type CodeObjection = Callable[[str], str | None]
"""Says why a code cannot be accepted. The caller brings it, because the checks are a layer above the reader."""


def read_common(root: Mapping, file: Entry, problems: list[SpecProblem]) -> _Fields:
    networking, sbe = file.section("networking"), file.section("hardware", "sbe")
    proxy = networking.section("outbound", "proxy")
    architecture, san = _storage(file)
    choices = file.section("os_configuration")
    clear, keep = bool(choices["clear_storage"]), bool(file.section("storage")["configuration_mode"])
    if clear and keep:
        choices.at("clear_storage").report(WIPES_WHAT_IS_KEPT)
    return {
        "management_vlan_id": networking.section("management")["vlan_id"],
        "intents": [intent.values for intent in networking.each("intents")],
        "proxy": proxy.values if proxy["url"] else None,
        "ntp_servers": networking.each("ntp_servers"),
        "local_admin": file.section("identity", "local_admin").values or None,
        "sbe": {
            "path": sbe["source_path"] or sbe["bundle_path"],
            "delivery": sbe["delivery"] or Delivery.SKIP,
            "node_pull_url": sbe["node_pull_url"],
        },
        "architecture": architecture,
        "san": san,
        "clear_storage": clear,
        "keep_storage": keep,
        "time_zone": _time_zone(root, problems),
        "remoting": read_remoting(root, file),
    }


def _time_zone(root: Mapping, problems: list[SpecProblem]) -> str | None:
    """The rest of `site` belongs to other tools, and few runs use the zone, so an unusable zone is ignored."""
    zone = given(root, "site.time_zone")
    if not isinstance(zone, Scalar) or zone.tag:
        return None
    text = zone.text.strip()
    if UNREADABLE in text:
        problems.append(SpecProblem(zone.line, "site.time_zone", f"the value {NOT_UTF8}"))
    return text if text.isprintable() and len(text) <= _LONGEST_TIME_ZONE else None


def _storage(file: Entry) -> tuple[Architecture, _Fields | None]:
    scenario, san = file.section("scenario"), file.section("storage", "san")
    architecture, kind = scenario["storage_architecture"] or Architecture.S2D, san["type"] or SanType.FIBRE_CHANNEL
    if san.values and scenario.lacks("storage_architecture"):
        scenario.at("storage_architecture").report("is missing. The file describes a SAN: say san, hybrid or s2d.")
    if architecture is Architecture.S2D:
        return architecture, None
    if architecture is SanType.ISCSI:
        if san["type"] is SanType.FIBRE_CHANNEL:
            san.at("type").report("is fibre_channel, but scenario.storage_architecture is iscsi; change one of them")
        architecture, kind = Architecture.SAN, SanType.ISCSI

    array, luns = san.section("array"), UniqueValues()
    for key in ("infra_volume_lun_id", "performance_history_lun_id"):
        luns.claim("LUN", san[key], key, san.at(key))
    return architecture, {
        "type": kind,
        "vendor": array["vendor"],
        "model": array["model"],
        "msdsm": array.section("msdsm").values or None,
        "infra_lun": san["infra_volume_lun_id"],
        "performance_history_lun": san["performance_history_lun_id"],
    }


def read_node(node: Entry, file: Entry, common: _Fields, claims: UniqueValues) -> _Fields:
    label, azure = node["name"] or node.place.path, file.section("azure")
    has_own_name = claims.claim("name", node["name"], node.place.path, node.at("name"))
    claims.claim("serial number", node["serial_number"], label, node.at("serial_number"))
    hba_ports = [port for hba in node.section("san").each("hbas") for port in hba.each("ports") if port["wwpn"]]
    for port in hba_ports:
        claims.claim("WWPN", port["wwpn"], label, port.at("wwpn"))
    return common | {
        "name": node["name"],
        "arc": {
            "subscription_id": (azure["subscription_id"] or "").lower(),
            "resource_group": azure["resource_group"],
            "name": _arc_name(node, label, claims, has_own_name),
        },
        "serial_number": node["serial_number"],
        "accepted": _accepted_on(node, file),
        "ports": read_ports(node, label, file.section("networking", "management"), claims),
        "san": common["san"] and common["san"] | {"wwpns": [port["wwpn"] for port in hba_ports]},
    }


def _arc_name(node: Entry, label: str, claims: UniqueValues, has_own_name: bool) -> str | None:
    newer, older = node["arc_machine_name"], node["arc_resource_name"]
    if newer and older and newer.lower() != older.lower():
        node.at("arc_resource_name").report("differs from arc_machine_name, which replaces it; keep one of them")
    key = next((key for key in ("arc_machine_name", "arc_resource_name") if not node.lacks(key)), "name")
    # Two nodes of one name are reported as that, and not again as two nodes of one machine.
    if key != "name" or has_own_name:
        claims.claim("Arc machine", node[key], label, node.at(key))
    name: str | None = node[key]
    return name


def check_acceptances(file: Entry, objection_to: CodeObjection) -> None:
    names = [node["name"] for node in file.each("nodes") if node["name"]]
    for entry in _acceptances(file):
        if entry["code"] and (objection := objection_to(entry["code"].lower())):
            entry.at("code").report(f"{quote(entry['code'])} {objection}")
        if entry["node"] and entry["node"].lower() not in map(str.lower, names):
            guess = near_miss(entry["node"], names)
            hint = f"; did you mean {guess}?" if guess else ""
            entry.at("node").report(f"{quote(entry['node'])} is not a node of this file{hint}")
        elif "node" in entry.lines and entry.lacks("node"):
            entry.at("node").report("is empty. Name a node, or leave the key out to accept the finding on all nodes.")
        if "only" in entry.lines and entry.lacks("only"):
            entry.at("only").report("is empty. Name a finding, or leave the key out to accept all with this code.")


def _accepted_on(node: Entry, file: Entry) -> list[dict[str, str | None]]:
    """A reason that is given for this node wins over one that is given for all."""
    whom = ("", (node["name"] or "").lower())
    coded = [entry for entry in _acceptances(file) if entry["code"]]
    applying = (entry for name in whom for entry in coded if (entry["node"] or "").lower() == name)
    reasons = {(entry["code"].lower(), (entry["only"] or "").lower()): entry["reason"] for entry in applying}
    return [{"code": code, "reason": reason, "only": only or None} for (code, only), reason in sorted(reasons.items())]


def _acceptances(file: Entry) -> tuple[Entry, ...]:
    return file.section("extensions", "rackready").each("accept")
