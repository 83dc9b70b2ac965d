"""What Microsoft's template will make and read in Azure, under the names that the parameter file gives it."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from shared.parameters import cluster
from shared.parameters.worksheet import Worksheet
from shared.spec.model import ArcMachine, SiteSpec, VaultPlace

VAULTS, STORAGE_ACCOUNTS = "Microsoft.KeyVault/vaults", "Microsoft.Storage/storageAccounts"

_TEMPLATE_GUIDS = uuid.UUID("11fb06fb-712d-4ddd-98c7-e71bbd588830")
_ASSIGNMENT_PREFIXES = ("DMR-", "KVSU-RoleAssign", "INFRAVM-RoleAssign")

# Policies judge properties, so these are the template's own, with its defaults.
_OVER_TLS = {"supportsHttpsTrafficOnly": True, "minimumTlsVersion": "TLS1_2"}
_CLOSED = {"publicNetworkAccess": "Disabled", "allowSharedKeyAccess": False, "networkAcls": {"defaultAction": "Deny"}}
_VAULT = {
    **dict.fromkeys(("enabledForDeployment", "enabledForTemplateDeployment", "enabledForDiskEncryption"), True),
    "enableSoftDelete": False,
    "enableRbacAuthorization": True,
    "publicNetworkAccess": "Enabled",
    "sku": {"name": "standard", "family": "A"},
}
_WITH_IDENTITY = {"identity": {"type": "SystemAssigned"}}


@dataclass(frozen=True)
class PlannedResource:
    type: str
    api_version: str
    name: str
    content: dict[str, Any] = field(default_factory=dict)
    key: str | None = None
    """For a name that must be free in all of Azure, the key of the master file that sets it."""


@dataclass(frozen=True)
class Footprint:
    made: tuple[PlannedResource, ...]
    password_vaults: tuple[str, ...]
    """Resource IDs. A vault whose place the file does not give is missing here, and a problem of the file."""
    existing_vault: str | None
    """The resource ID of the cluster's own vault, if the template is not to make it."""


def footprint(site: SiteSpec) -> Footprint:
    sheet = Worksheet(site, report=None, is_file_alone=True)
    names, home, settings = cluster.vault(sheet) | cluster.witness(sheet), sheet.first.arc, sheet.settings
    made = [
        PlannedResource("Microsoft.AzureStackHCI/clusters", "2024-04-01", site.name, _WITH_IDENTITY),
        PlannedResource(
            "Microsoft.ExtendedLocation/customLocations", "2021-08-15", cluster.cluster(sheet)["customLocation"]
        ),
        _account(names["clusterWitnessStorageAccountName"], "cluster.witness.storage_account", _OVER_TLS),
    ]
    vault, is_new = names["keyVaultName"], names["createNewKeyVault"]
    if is_new:
        made += (
            PlannedResource(VAULTS, "2021-06-01-preview", vault, {"properties": _VAULT}, "cluster.key_vault.name"),
            _account(names["diagnosticStorageAccountName"], "cluster.diagnostics.storage_account", _OVER_TLS | _CLOSED),
        )
    admin = sheet.first.local_admin
    secrets = (admin and admin.password, sheet.in_domain and settings.user_password, settings.chap_secret)
    places = {secret.vault.lower(): settings.vault(secret.vault) for secret in secrets if secret}
    return Footprint(
        made=tuple(made),
        password_vaults=tuple(
            vault_id(name, place, home) for name, place in places.items() if place and place.resource_group
        ),
        existing_vault=None if is_new else vault_id(vault.lower(), VaultPlace(), home),
    )


def assignment_names(machine: ArcMachine) -> list[str]:
    """The template names a node's role assignments after its Arc machine, whichever identity that has."""
    return [str(uuid.uuid5(_TEMPLATE_GUIDS, prefix + machine.resource_id)) for prefix in _ASSIGNMENT_PREFIXES]


def _account(name: str, key: str, properties: dict[str, Any]) -> PlannedResource:
    content = {"kind": "StorageV2", "sku": {"name": "Standard_LRS"}, "properties": properties}
    return PlannedResource(STORAGE_ACCOUNTS, "2023-01-01", name, content, key)


def vault_id(name: str, place: VaultPlace, home: ArcMachine) -> str:
    """What the place leaves open is as for the machine."""
    subscription, group = place.subscription_id or home.subscription_id, place.resource_group or home.resource_group
    return f"/subscriptions/{subscription}/resourceGroups/{group}/providers/{VAULTS}/{name}"
