"""Looks through the whole file for keys that nothing reads, and that must not be dropped without a word."""

import re
from collections import defaultdict
from collections.abc import Iterator

from shared.spec.keys.run_keys import OS_CONFIGURATION
from shared.spec.keys.schema import LENIENT_KEYS
from shared.spec.keys.shapes import FOR_OTHER_TOOLS, NO_PARAMETER, Entry, SectionOf
from shared.spec.loading.tree import KEY, Mapping, Node, Scalar, find, given, is_empty
from shared.spec.model import Fault
from shared.spec.spelling import near_miss

_MOST_NAMED = 20
# Only plain names are shown, because YAML also takes `password:hunter2` for a key.
_NAME = re.compile(r"[\w. -]{1,64}")

# Only names that mean the same thing wherever they stand can be listed here.
_HOMES = (
    ("scenario", "storage_architecture"),
    ("networking", "ntp_servers"),
    ("networking", "intents"),
    ("networking", "outbound"),
    ("networking", "outbound", "proxy"),
    ("identity", "local_admin"),
    ("identity", "local_admin", "allowed_administrators"),
    ("hardware", "sbe"),
    ("hardware", "sbe", "bundle_path"),
    ("hardware", "sbe", "delivery"),
    ("hardware", "sbe", "node_pull_url"),
    ("storage", "san", "array", "msdsm"),
    ("storage", "san", "infra_volume_lun_id"),
    ("storage", "san", "performance_history_lun_id"),
    ("os_configuration",),
    ("os_configuration", "clear_storage"),
    ("os_configuration", "remoting"),
    ("os_configuration", "remoting", "allowed_source_cidrs"),
    ("os_configuration", "remoting", "allow_any_source"),
)

_SWITCHES = ("security", "security.telemetry", "storage.san.iscsi.chap")
"""Each single value in these sections is a choice for the deployment. Their lists and sections are for later phases."""

_BESIDE_THE_TEMPLATE = (
    "tags",
    "sdn.enabled",
    "storage.volumes",
    "networking.logical_networks",
    "deployment.deployment_settings_api_version",
    *(f"identity.active_directory.{key}" for key in ("use_gmsa", "domain_join_account", "local_admin_members")),
)
"""The cluster that is deployed is the same with or without these, but someone has yet to act on them."""

_PARTNER_SECRETS = Fault(
    key="hardware.sbe.partner_credentials",
    message="cannot be written, because the template takes these secrets only as plain text. Remove the key, and give "
    "az the parameter partnerCredentiallist yourself",
)


def check_misplaced_keys(root: Mapping, file: Entry) -> None:
    """Reports the optional keys that have slipped to the wrong level."""
    missing = {home[-1]: ".".join(home) for home in _HOMES if find(root, *home) is None}
    for entry in _sections(file):
        for key in missing.keys() & entry.lines.keys():
            entry.at(key).report(f"is not read here; did you mean {missing[key]}? Check the indentation")


def _sections(entry: Entry) -> Iterator[Entry]:
    yield entry
    for value in entry.values.values():
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Entry):
                yield from _sections(child)


def ignored_keys(root: Mapping) -> tuple[str, ...]:
    """The paths under `os_configuration` that no step acts on. If there are very many, only the outer keys."""
    said = _said(find(root, "os_configuration"))
    by_key = {key: paths for key, value in said.items() if (paths := _ignored_under(key, value))}
    paths = [path for each in by_key.values() for path in each]
    return tuple(f"os_configuration.{path}" for path in (paths if len(paths) <= _MOST_NAMED else by_key))


def _ignored_under(key: str, value: Node) -> list[str]:
    if known := OS_CONFIGURATION.get(key):
        read = known.shape.keys if isinstance(known.shape, SectionOf) else {}
        return [f"{key}.{inner}" for inner in _said(value) if inner not in read]
    # What stands under a password may be the password, taken for a key by YAML.
    if "password" in key.lower():
        return [key]
    return [f"{key}.{inner}" for inner in _said(value)] or [key]


def left_out_of_template(root: Mapping) -> tuple[str, ...]:
    said = {path: node for path in _BESIDE_THE_TEMPLATE if (node := given(root, path))}
    is_off = {path for path, node in said.items() if isinstance(node, Scalar) and node.text.lower() in ("false", "no")}
    return tuple(path for path in said if path not in is_off)


def unread_deployment_keys(root: Mapping) -> Iterator[Fault]:
    """Looks through every section on the way to a lenient key, for what would count if only it could be read."""
    if given(root, _PARTNER_SECRETS.key):
        yield _PARTNER_SECRETS
    known: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for steps in (path.split(".") for path, _ in LENIENT_KEYS):
        for depth, name in enumerate(steps):
            known[*steps[:depth]].add(name)
    for steps_so_far, names in known.items():
        section, path = find(root, *steps_so_far), ".".join(steps_so_far)
        if isinstance(section, Mapping):
            yield from _unknown(section, path, names)
        elif section is not None and not is_empty(section):
            yield Fault(key=path, message=f"expected a section with keys such as {min(names)}")


def _unknown(section: Mapping, path: str, names: set[str]) -> Iterator[Fault]:
    absent = sorted(names - section.values.keys())
    for name, value in _said(section).items():
        if name in names or not KEY.fullmatch(name):
            continue
        key = f"{path}.{name}".lstrip(".")
        if meant := near_miss(name, absent, generous=True):
            yield Fault(key=key, message=f"unknown key; did you mean {meant}?")
        elif path in _SWITCHES and isinstance(value, Scalar):
            yield Fault(key=key, message=NO_PARAMETER)


def _said(section: Node | None) -> dict[str, Node]:
    """The keys that have a value, may be shown and are not for other tools."""
    pairs = section.values.items() if isinstance(section, Mapping) else ()
    return {
        key: value
        for key, value in pairs
        if _NAME.fullmatch(key) and not key.startswith(FOR_OTHER_TOOLS) and not is_empty(value)
    }
