"""The accounts that the deployment uses, and the domain or the DNS zone."""

from shared.parameters.resources import vault_id
from shared.parameters.worksheet import Parameters, VaultReference, Worksheet
from shared.spec.model import SecretReference
from shared.steps.readiness.vaults import OPEN_TO_NODES, is_beside

_DIRECTORY = "identity.active_directory"


def local_admin(sheet: Worksheet) -> Parameters:
    admin = sheet.need("identity.local_admin", sheet.first.local_admin, "The deployment signs in to the nodes with it.")
    if admin is None:
        return {}
    return {"localAdminUserName": admin.username, "localAdminPassword": reference(sheet, admin.password)}


def directory(sheet: Worksheet) -> Parameters:
    deployment, settings = sheet.deployment, sheet.settings
    if not sheet.in_domain:
        zone = sheet.need("identity.local_identity.dns_zone", settings.dns_zone, "It holds the nodes' names in DNS.")
        forwarders = settings.dns_forwarders
        if forwarders and settings.uses_dns_forwarder is None:
            sheet.refuse(
                "identity.local_identity.dns_server_config", "is missing. With dns_forwarders, say use_forwarder."
            )
        if settings.uses_dns_forwarder:
            sheet.need("identity.local_identity.dns_forwarders", forwarders, "The file says use_forwarder.")
        return {
            "identityProvider": "LocalIdentity",
            "dnsServerConfig": "UseForwarder" if settings.uses_dns_forwarder else "UseDnsServer",
            "dnsZones": [{"dnsZoneName": zone, "dnsForwarder": [*forwarders]}],
        }
    domain = sheet.need(
        f"{_DIRECTORY}.domain_fqdn", deployment.domain, "Without a domain, set scenario.identity to local_identity."
    )
    unit = sheet.need(f"{_DIRECTORY}.ou_path", settings.ou_path, "The organisational unit prepared for the cluster.")
    user = sheet.need(f"{_DIRECTORY}.lcm_user.username", deployment.user, "The deployment user, without its domain.")
    if user and {"@", "\\"} & set(user):
        sheet.refuse(f"{_DIRECTORY}.lcm_user.username", "must be the name alone, without its domain")
    secret = sheet.need(f"{_DIRECTORY}.lcm_user.password", settings.user_password, "As keyvault://<vault>/<secret>.")
    return {
        "domainFqdn": domain,
        "adouPath": unit,
        "AzureStackLCMAdminUsername": user,
        "AzureStackLCMAdminPassword": secret and reference(sheet, secret),
    }


def reference(sheet: Worksheet, secret: SecretReference) -> VaultReference | None:
    vault = sheet.settings.vault(secret.vault)
    if vault is None or vault.resource_group is None:
        sheet.refuse(
            f"key_vaults[{secret.vault}].resource_group",
            f"is missing. A reference needs the vault's place: list {{name: {secret.vault}, resource_group: ...}}.",
        )
        return None
    sheet.notes.append(f"The vault {secret.vault} must be enabled for template deployment.")
    if is_beside(secret.vault, sheet.first.arc, sheet.settings):
        sheet.notes.append(f"Move the passwords out of {secret.vault}, in the machines' group: {OPEN_TO_NODES}.")
    return VaultReference(vault_id(secret.vault, vault, sheet.first.arc), secret.name)
