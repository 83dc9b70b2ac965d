"""Keys about the deployment that nothing reads, and that must not be dropped without a word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from shared.spec.document import KEY, Mapping, Scalar, find
from shared.spec.model import Fault
from shared.spec.shapes import FOR_OTHER_TOOLS, NO_PARAMETER, given, is_empty
from shared.spec.spelling import near_miss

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


def left_out(root: Mapping) -> tuple[str, ...]:
    said = {path: node for path in _BESIDE_THE_TEMPLATE if (node := given(root, path))}
    is_off = {path for path, node in said.items() if isinstance(node, Scalar) and node.text.lower() in ("false", "no")}
    return tuple(path for path in said if path not in is_off)


def unread(root: Mapping, paths: Iterable[str]) -> Iterator[Fault]:
    """Looks through every section on the way to these keys, for what would count if only it could be read."""
    if given(root, _PARTNER_SECRETS.key):
        yield _PARTNER_SECRETS
    known: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for steps in (path.split(".") for path in paths):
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
    for name, value in section.values.items():
        if name in names or is_empty(value) or name.startswith(FOR_OTHER_TOOLS) or not KEY.fullmatch(name):
            continue
        key = f"{path}.{name}".lstrip(".")
        if meant := near_miss(name, absent, generous=True):
            yield Fault(key=key, message=f"unknown key; did you mean {meant}?")
        elif path in _SWITCHES and isinstance(value, Scalar):
            yield Fault(key=key, message=NO_PARAMETER)
