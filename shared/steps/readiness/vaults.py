"""Which passwords the deployment would open to the nodes.

Only the file can say where a vault is: Key Vault Secrets User reads secrets, and not the vault's own resource.
"""

import re
from collections.abc import Iterator

from shared.facts.node import Target
from shared.items import Severity
from shared.spec.model import ArcMachine, TemplateSettings
from shared.steps.readiness.node_check import OURS, Finding, NodeCheck

OPEN_TO_NODES = "Microsoft's deployment template lets every node read every secret of the vaults in that group"
_SUBSCRIPTION_KEY = re.compile(r"key_vaults\[.*\]\.subscription_id")


@NodeCheck(
    "vault-open-to-nodes",
    OURS,
    fix=f"{OPEN_TO_NODES}. Keep the passwords in a vault in another group, and name it in key_vaults. "
    "If the template has already run, even to validate, change them too.",
    severity=Severity.WARNING,
    on_members=True,
)
def open_to_nodes(target: Target) -> Iterator[Finding]:
    """The file puts a vault that holds a password in the machines' resource group."""
    machine = target.spec.arc
    for vault in _password_vaults(target):
        if is_beside(vault, machine, target.template_settings):
            current = f"{machine.resource_group}, the machines' own"
            yield Finding(f"resource group of vault {vault}", current, "another resource group")


def unplaced(target: Target) -> list[str]:
    """Returns the vaults that hold a password and whose resource group the file does not give."""
    machine, settings = target.spec.arc, target.template_settings
    return [vault for vault in _password_vaults(target) if is_beside(vault, machine, settings) is None]


def is_beside(vault: str, machine: ArcMachine, settings: TemplateSettings) -> bool | None:
    """Whether the vault is in the machine's resource group. None if the file does not tell."""
    place = settings.vault(vault)
    if place is None or place.resource_group is None:
        # The deployment takes the cluster's own vault only from that group.
        return True if vault.lower() == (settings.cluster_vault or "").lower() else None
    # A faulty subscription is read as absent, and must not pass for the machine's.
    if not place.subscription_id and any(_SUBSCRIPTION_KEY.fullmatch(fault.key) for fault in settings.faults):
        return None
    group = f"{place.subscription_id or machine.subscription_id}/{place.resource_group}"
    return group.lower() == f"{machine.subscription_id}/{machine.resource_group}".lower()


def _password_vaults(target: Target) -> list[str]:
    admin, settings = target.spec.local_admin, target.template_settings
    secrets = (admin.password if admin else None, settings.user_password, settings.chap_secret)
    names = [secret.vault for secret in secrets if secret]
    if target.options.winrm_password:
        names.append(target.options.winrm_password.split("/")[2])
    return list(dict.fromkeys(name.lower() for name in names))
