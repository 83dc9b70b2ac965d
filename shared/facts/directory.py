"""What one node of a site finds in Active Directory and in the domain's DNS. The node judges, and sends only faults."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Self

from pydantic import Field, JsonValue

from shared.facts.node import Fact, Target
from shared.facts.secret_use import SignIn
from shared.facts.surroundings import LARGEST_POOL, domain_to_join, pool_of
from shared.model import Model
from shared.scripts.sealing import NodeKey
from shared.spec.model import SecretReference

_MOST_NODES = 64
"""No cluster has more, and the names must fit a command line."""
_NETBIOS_LENGTH = 15
_LDAP = 389
_PART_OF_A_PATH = re.compile(r"(?:\\.|[^,\\])+")


class Directory(Model):
    controller: str | None = None
    """The one that answered on the most ports. None if DNS names none."""
    silent_ports: tuple[int, ...] = ()
    stale_records: dict[str, str] = Field(default_factory=dict)
    """By the name of a node or of the cluster, an address that DNS has for it and that is not its own."""
    key: NodeKey | None = None
    """It comes unless the call brought a password that the node could open."""
    sign_in: SignIn | None = None
    """All that follows is known only if it worked."""
    search_error: str | None = None
    is_protected_user: bool = False
    lacks_unit: bool = False
    inherits_policy: bool = False
    enforced_policies: dict[str, str] = Field(default_factory=dict)
    """By name, where above the unit each is linked."""
    rights_lacking: tuple[str, ...] = ()
    has_rights_through_group: bool = False
    is_denied_computers: bool = False
    """An entry that denies the creation of computers comes before any that allows it."""
    reads_by_wider_entry: bool = False
    """No entry gives the user the right to read properties and nothing else."""
    cluster_outside: str | None = None
    enabled_cluster: str | None = None
    nodes_outside: tuple[str, ...] = ()
    """These three are the distinguished names of computer objects."""

    @property
    def can_sign_in(self) -> bool:
        return self.controller is not None and _LDAP not in self.silent_ports


@dataclass(frozen=True)
class DeploymentUser:
    name: str
    domain: str
    unit: str
    password: SecretReference

    @classmethod
    def of(cls, target: Target) -> Self | None:
        """None unless this is the node that asks, and the file has all that a sign-in needs."""
        settings, domain = target.template_settings, domain_asked_by(target)
        name = (target.spec.deployment.user or "").rpartition("\\")[2].partition("@")[0]
        if not (domain and name and settings.ou_path and settings.user_password):
            return None
        return cls(name, domain, settings.ou_path, settings.user_password)

    def __str__(self) -> str:
        return f"{self.name}@{self.domain}"


def domain_asked_by(target: Target) -> str | None:
    domain = domain_to_join(target.spec.deployment)
    return domain.lower().rstrip(".") if domain and target.speaks_for else None


def parts_of(path: str) -> list[str]:
    """Splits a distinguished name at each comma that is not escaped."""
    return [part.lstrip() for part in _PART_OF_A_PATH.findall(path)]


def _questions(target: Target) -> dict[str, JsonValue]:
    questions: dict[str, JsonValue] = {"Domain": domain_asked_by(target), "Hosts": _own_addresses(target)}
    if (user := DeploymentUser.of(target)) is None:
        return questions
    cluster, parts = target.spec.deployment.cluster_name, parts_of(user.unit)
    above = (parts[start:] for start in range(1, len(parts)) if not parts[start - 1].upper().startswith("DC="))
    questions["Deployment"] = {
        "user": str(user),
        "root": ",".join(f"DC={label}" for label in user.domain.split(".")),
        "unit": ",".join(parts),
        "above": [",".join(path) for path in above],
        "user_filter": _any_account(user.name),
        "cluster_filter": cluster and _any_account(_computer(cluster)),
        "nodes_filter": _any_account(*(_computer(node.name) for node in target.speaks_for[:_MOST_NODES])),
    }
    return questions


def _own_addresses(target: Target) -> dict[str, JsonValue]:
    """A host is left out if the file does not tell its address, since any record may then be right."""
    deployment, nodes = target.spec.deployment, target.speaks_for[:_MOST_NODES]
    own: dict[str, JsonValue] = {node.name: [node.management.address] for node in nodes if node.management.address}
    if deployment.cluster_name and (pool := pool_of(deployment)):
        own[deployment.cluster_name] = [str(IPv4Address(number)) for number in pool[:LARGEST_POOL]]
    return own


def _computer(name: str) -> str:
    return f"{name[:_NETBIOS_LENGTH]}$"


def _any_account(*names: str) -> str:
    """An LDAP filter, with the names escaped as RFC 4515 asks."""
    escaped = (re.sub(r"[\\*()\0]", lambda found: f"\\{ord(found[0]):02x}", name) for name in names)
    return f"(|{''.join(f'(sAMAccountName={name})' for name in escaped)})"


DIRECTORY = Fact("Directory", Directory, _questions, steady=False)
