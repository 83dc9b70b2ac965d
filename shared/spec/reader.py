"""Reads a master file into a spec, or says everything that is wrong with it."""

from typing import Any

from pydantic_core import to_json

from shared.spec.acceptances import CodeObjection, accepted_on, check_acceptances
from shared.spec.deployment import read_deployment
from shared.spec.document import Mapping, Scalar, find
from shared.spec.ignored import ignored_keys
from shared.spec.layout import MASTER_FILE
from shared.spec.model import Architecture, Delivery, NodeSpec, SanType, SiteSpec
from shared.spec.package_terms import read_package_terms
from shared.spec.parsing import parse
from shared.spec.port_uses import with_uses_of_ports
from shared.spec.ports import check_site_network, read_ports
from shared.spec.problems import SpecError, SpecProblem
from shared.spec.released_names import with_real_names
from shared.spec.remoting import read_remoting
from shared.spec.selection import WIPES_WHAT_IS_KEPT
from shared.spec.shapes import Entry, Place
from shared.spec.strays import check_strays
from shared.spec.template_settings import read_template_settings
from shared.spec.unique_values import UniqueValues
from shared.spec.versions import require_current_schema
from shared.text import NOT_UTF8, UNREADABLE

_LONGEST_TIME_ZONE = 128
_MOST_IN_COMMON = 32 * 1024
"""Bytes. Each node's spec has a copy, so a small file could otherwise become gigabytes."""

type _Fields = dict[str, Any]
"""A model's fields. They become the model once the whole file is known to be sound."""


def read_site(data: bytes | str, objection_to_accepting: CodeObjection = lambda code: None) -> SiteSpec:
    problems: list[SpecProblem] = []
    root = parse(data, problems)
    require_current_schema(root)
    root, contradictions = with_real_names(root)
    file = MASTER_FILE.read(root, Place(root.line, "", problems))
    assert file is not None
    check_strays(root, file)
    check_acceptances(file, objection_to_accepting)
    check_site_network(file.section("networking", "management"))
    common, claims = _common(file) | {"time_zone": _time_zone(root, problems)}, UniqueValues()
    common["remoting"] = read_remoting(root, file)
    settings = read_template_settings(root, contradictions, problems)
    deployment = read_deployment(root, file, settings, problems)
    nodes = [_node(node, file, common, claims) for node in file.each("nodes")]
    terms = read_package_terms(root, file, problems)
    problems += _check_size(common)
    if problems:
        raise SpecError(problems)
    specs = [
        with_uses_of_ports(NodeSpec.model_validate(fields | {"deployment": deployment}), node, settings)
        for fields, node in zip(nodes, file.each("nodes"), strict=True)
    ]
    name = file.section("cluster")["name"]
    unused = {"ignored_keys": ignored_keys(root), "template_settings": settings, "package_terms": terms}
    return SiteSpec.model_validate({"name": name, "nodes": specs} | unused)


def _check_size(common: _Fields) -> list[SpecProblem]:
    sizes = {name: len(to_json(value)) for name, value in common.items()}
    if sum(sizes.values()) <= _MOST_IN_COMMON:
        return []
    largest = max(sizes, key=sizes.__getitem__)
    return [SpecProblem(None, "", f"what all nodes share is over the limit of 32 KB; shorten {largest}")]


def _common(file: Entry) -> _Fields:
    """What the file says once for all nodes."""
    networking, sbe = file.section("networking"), file.section("hardware", "sbe")
    proxy = networking.section("outbound", "proxy")
    architecture, san = _storage(file)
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
        **_wiping(file),
    }


def _wiping(file: Entry) -> _Fields:
    choices = file.section("os_configuration")
    clear, keep = bool(choices["clear_storage"]), bool(file.section("storage")["configuration_mode"])
    if clear and keep:
        choices.at("clear_storage").report(WIPES_WHAT_IS_KEPT)
    return {"clear_storage": clear, "keep_storage": keep}


def _time_zone(root: Mapping, problems: list[SpecProblem]) -> str | None:
    """The rest of `site` belongs to other tools, and few runs use the zone, so an unusable zone is ignored."""
    zone = find(root, "site", "time_zone")
    if not isinstance(zone, Scalar) or zone.is_empty or zone.tag:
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


def _node(node: Entry, file: Entry, common: _Fields, claims: UniqueValues) -> _Fields:
    label, azure = node["name"] or node.place.path, file.section("azure")
    claims.claim("name", node["name"], node.place.path, node.at("name"))
    claims.claim("serial number", node["serial_number"], label, node.at("serial_number"))
    hba_ports = [port for hba in node.section("san").each("hbas") for port in hba.each("ports") if port["wwpn"]]
    for port in hba_ports:
        claims.claim("WWPN", port["wwpn"], label, port.at("wwpn"))
    return common | {
        "name": node["name"],
        "arc": {
            "subscription_id": (azure["subscription_id"] or "").lower(),
            "resource_group": azure["resource_group"],
            "name": _arc_name(node, label, claims),
        },
        "serial_number": node["serial_number"],
        "accepted": accepted_on(node, file),
        "ports": read_ports(node, label, file.section("networking", "management"), claims),
        "san": common["san"] and common["san"] | {"wwpns": [port["wwpn"] for port in hba_ports]},
    }


def _arc_name(node: Entry, label: str, claims: UniqueValues) -> str | None:
    newer, older = node["arc_machine_name"], node["arc_resource_name"]
    if newer and older and newer.lower() != older.lower():
        node.at("arc_resource_name").report("differs from arc_machine_name, which replaces it; keep one of them")
    key = next((key for key in ("arc_machine_name", "arc_resource_name") if not node.lacks(key)), "name")
    # Two nodes of one name are reported as that, and not again as two nodes of one machine.
    if key != "name" or claims.owner("name", label) == node.place.path:
        claims.claim("Arc machine", node[key], label, node.at(key))
    name: str | None = node[key]
    return name
