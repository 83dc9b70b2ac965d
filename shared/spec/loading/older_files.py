"""Older files: another schema is refused, and the keys that rackready 0.1.0 named otherwise get their real names."""

import re
from dataclasses import dataclass, field, replace

from shared.spec.loading.tree import Mapping, Node, Scalar, Sequence, find, given, is_empty
from shared.spec.model import Fault
from shared.spec.problems import refusal
from shared.spec.spelling import bare

SCHEMA = 5

_FROM_SCHEMA_4 = (
    "rackready reads schema 5. Set _metadata.schema_version to 5.4.0 and move these keys:\n"
    "  azure_platform.subscriptions.sub_azure_local_id -> azure.subscription_id\n"
    "  compute.clusters.azure_local.azl_resource_group, .azl_name -> azure.resource_group, cluster.name\n"
    "  compute.cluster_nodes[].node_hostname, .node_service_tag -> nodes[].name, .serial_number\n"
    "  compute.cluster_nodes[].node_management_ip -> nodes[].management.ip_address\n"
    "  networking.onprem.vlans.management.subnet, .gateway -> networking.management.subnet, .gateway\n"
    "  networking.onprem.dns.servers -> networking.management.dns_servers\n"
    "  networking.onprem.network_intents -> networking.intents, with traffic and adapters\n"
    "  identity.accounts.account_local_admin_* -> identity.local_admin.username, .password\n"
    "or write a new file with `rackready init`"
)


@dataclass(frozen=True)
class _Renamed:
    within: str
    """The section, or the list of sections, from which the other paths start."""
    released: str
    real: str
    words: dict[str, dict[str, str]] = field(default_factory=dict)
    """The released values that the format says in another way: by word, the real keys with their values."""

    def real_keys(self, value: Node) -> dict[str, Node]:
        if isinstance(value, Scalar) and (said := self.words.get(bare(value.text))):
            return {path: replace(value, text=text) for path, text in said.items()}
        return {self.real: value}


_RDMA = "overrides.adapter.network_direct"
_RENAMED = (
    _Renamed("", "azure.resource_provider_object_id", "azure.hci_resource_provider_object_id"),
    _Renamed("", "cluster.custom_location", "azure.custom_location"),
    _Renamed("", "storage.san.iscsi.ports", "extensions.rackready.iscsi_ports"),
    _Renamed("nodes", "initiator_iqn", "san.initiator_iqn"),
    _Renamed("nodes", "storage_addresses", "storage_ips"),
    _Renamed("networking.intents", "jumbo_packet", "overrides.adapter.jumbo_packet"),
    _Renamed(
        "networking.intents",
        "rdma",
        f"{_RDMA}_technology",
        {word: {_RDMA: "false"} for word in ("none", "disabled", "false")}
        | {word: {_RDMA: "true"} for word in ("enabled", "true")},
    ),
    _Renamed(
        "storage.san.iscsi.chap",
        "type",
        "enabled",
        {
            "none": {"enabled": "false"},
            "oneway": {"enabled": "true", "mutual": "false"},
            "mutual": {"enabled": "true", "mutual": "true"},
        },
    ),
)
_RACK_AS_ZONE = _Renamed("nodes", "rack", "zone")


def require_current_schema(root: Mapping) -> None:
    """A file that names no version is taken as current, unless it has the sections of schema 4."""
    version = find(root, "_metadata", "schema_version")
    if isinstance(version, Scalar) and (found := re.match(r"\s*[vV]?([0-9]{1,4})\b", version.text)):
        major = int(found[1])
        if major != SCHEMA:
            advice = _FROM_SCHEMA_4 if major < SCHEMA else f"this release of rackready reads schema {SCHEMA} only"
            raise refusal(f"this is a schema {major} file; {advice}", version.line, "_metadata.schema_version")
    if "nodes" not in root.values:
        for key in ("azure_platform", "compute"):
            if key in root.values:
                raise refusal(f"this is a section of schema 4; {_FROM_SCHEMA_4}", root.key_lines[key], key)


def with_real_names(root: Mapping) -> tuple[Mapping, tuple[Fault, ...]]:
    """Returns a copy that has only real names, and a fault for each released key that a real one contradicts."""
    faults: list[Fault] = []
    for renamed in (*_RENAMED, *([_RACK_AS_ZONE] if _has_racks_for_zones(root) else [])):
        root = _in_each(root, renamed, faults)
    return root, tuple(dict.fromkeys(faults))


def _has_racks_for_zones(root: Mapping) -> bool:
    """`rack` is also a real key, which only says where a server stands."""
    nodes = find(root, "nodes")
    zones = [find(node, "zone") for node in nodes.items] if isinstance(nodes, Sequence) else []
    return _gist(find(root, "scenario", "topology")) == ["rackaware"] and not any(map(_gist, zones))


def _in_each(root: Mapping, renamed: _Renamed, faults: list[Fault]) -> Mapping:
    if not renamed.within:
        return _moved(root, renamed, faults)
    found = given(root, renamed.within)
    if isinstance(found, Sequence):
        items = [_moved(item, renamed, faults) if isinstance(item, Mapping) else item for item in found.items]
        return _with(root, renamed.within, replace(found, items=items))
    return _with(root, renamed.within, _moved(found, renamed, faults)) if isinstance(found, Mapping) else root


def _moved(section: Mapping, renamed: _Renamed, faults: list[Fault]) -> Mapping:
    if (value := given(section, renamed.released)) is None:
        return section
    for path, real in renamed.real_keys(value).items():
        if (there := _gist(given(section, path))) and there != _gist(real):
            key = f"{renamed.within}.{renamed.released}".lstrip(".")
            faults.append(Fault(key=key, message=f"differs from {path}, which replaces it; keep one of them"))
        else:
            section = _with(section, path, real)
    return _with(section, renamed.released, Scalar(value.line, ""))


def _gist(node: Node | None) -> list[str]:
    """The words of a value, without their spelling and without prefix lengths."""
    if node is None or is_empty(node):
        return []
    if isinstance(node, Scalar):
        return [bare(word.partition("/")[0]) for word in re.split("[,;]", node.text)]
    return [
        word for each in (node.items if isinstance(node, Sequence) else node.values.values()) for word in _gist(each)
    ]


def _with(section: Mapping, path: str, value: Node) -> Mapping:
    """Copies what it changes, because an alias makes one section stand in several places."""
    key, _, deeper = path.partition(".")
    if deeper:
        inner = section.values.get(key)
        if inner is not None and not isinstance(inner, Mapping) and not is_empty(inner):
            return section  # Whatever reads this key will say that it should be a section.
        value = _with(inner if isinstance(inner, Mapping) else Mapping(value.line), deeper, value)
    return replace(section, values=section.values | {key: value}, key_lines={key: value.line} | section.key_lines)
