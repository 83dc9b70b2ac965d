"""Everything that differs between the places where the app runs. Each field is an app setting, `RACKREADY_<NAME>`."""

from ipaddress import IPv4Address, ip_address, ip_network
from pathlib import Path
from typing import Self

from pydantic import AliasChoices, Field, JsonValue, PositiveFloat, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from shared.spec.keys.values import SECRET_REFERENCE, SITE_NAME
from shared.spec.model import SecretReference
from shared.spec.site_binding import SiteBinding


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RACKREADY_", env_ignore_empty=True, frozen=True, validate_by_name=True, hide_input_in_errors=True
    )

    # Where records are kept: a storage account's Blob endpoint or, without one, a folder.
    blob_endpoint: str | None = None
    records_folder: Path | None = None

    # How Azure is reached.
    identity_client_id: str | None = None
    arm_endpoint: str = "https://management.azure.com"
    arc_api_version: str = "2025-01-13"
    vault_url_template: str = "https://{vault}.vault.azure.net"
    verify_vault_challenge: bool = True
    ca_bundle: Path | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    """For every Run Command. A master file's own `tags` are added to these, and outrank them."""

    # How nodes are reached over WinRM.
    winrm_url_template: str = "{scheme}://{address}:{port}/wsman"
    """It can name a gateway, which must open a separate connection to the node for each of ours, as NTLM needs.
    A gateway's 502 is read as a refused connection, and its 504 as a timeout."""
    winrm_ca_bundle: Path | None = None
    """A PEM file of the authorities to trust, instead of the public ones."""

    # Who may do what. A list that is empty allows nothing, and "*" allows everything.
    platform_authentication: bool = Field(default=False, validation_alias=AliasChoices("WEBSITE_AUTH_ENABLED"))
    """App Service sets this when its authentication is on."""
    allow_self_approval: bool = False
    allow_hooks: bool = False
    """A hook is any code that an operator and an approver agree on, and runs as Local System."""
    secrets_need_approval: bool = True
    """A secret is sent only where an approved plan has sent it. Before that, only a site in `sites` can use WinRM."""
    allowed_resource_groups: tuple[str, ...] = ()
    """Each entry is `<subscription id>/<resource group>`."""
    allowed_vaults: tuple[str, ...] = ()
    allowed_winrm_ranges: tuple[str, ...] = ()
    sites: dict[str, SiteBinding] = Field(default_factory=dict)
    """Sites with their own people, resource groups, vaults and addresses. The lists above still apply to them."""

    label: str | None = None
    """Shown at the top of every plan, report and notification, such as "Test lab"."""

    # Who is told.
    public_url: str | None = None
    notification_url: str | None = None
    approvers: tuple[str, ...] = ()
    site_approvers: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    operators: tuple[str, ...] = ()
    """They are emailed the news of schedules, except at the sites in `sites`. This gives them no role."""
    webhook_url: str | None = None
    """The `keyvault://` reference of the secret that holds the address."""

    # How long things take.
    calls_per_second: PositiveFloat = 5
    """How fast calls are started on a large fleet. The default uses four fifths of the reads that ARM allows."""
    poll_seconds: PositiveFloat = 20
    winrm_poll_seconds: PositiveFloat = 5
    """It also paces retries, so a WinRM run outlasts about 80 seconds of a Blob storage or Key Vault outage."""
    script_timeout_seconds: PositiveFloat = 30 * 60
    hook_timeout_seconds: PositiveFloat = 10 * 60
    """A hook's time also counts against the timeout of the script that runs it."""
    call_deadline_seconds: PositiveFloat = 50 * 60
    usual_call_seconds: PositiveFloat = 5 * 60
    """If a script may have restarted its node, the node is read after this long plus `restart_settle_seconds`."""
    facts_keep_seconds: PositiveFloat = 15 * 60
    """Facts that are older at the end of an apply or a verify are read again."""
    restart_settle_seconds: PositiveFloat = 4 * 60
    restart_timeout_seconds: PositiveFloat = 30 * 60
    repair_timeout_seconds: PositiveFloat = 4 * 3600
    approval_timeout_seconds: PositiveFloat = 72 * 3600
    lock_lease_seconds: PositiveFloat = 4 * 60
    history_days: float = Field(default=30, gt=0, le=3650)
    """How long after its start the engine keeps the history of an orchestration that has ended."""

    @field_validator("allowed_winrm_ranges")
    @classmethod
    def _are_ranges(cls, ranges: tuple[str, ...]) -> tuple[str, ...]:
        for text in ranges:
            try:
                if text != "*":
                    ip_network(text, strict=False)
            except ValueError:
                raise ValueError(f"{text!r} is not an address, a range such as 192.0.2.0/24, or *") from None
        return ranges

    @field_validator("webhook_url")
    @classmethod
    def _is_a_reference(cls, text: str | None) -> str | None:
        try:
            return text and str(SECRET_REFERENCE.convert(text.strip()))
        except ValueError:
            raise ValueError("must be keyvault://<vault>/<secret>; put the webhook's address in that secret") from None

    @field_validator("sites")
    @classmethod
    def _by_lower_case_name(cls, sites: dict[str, SiteBinding]) -> dict[str, SiteBinding]:
        by_name = {SITE_NAME.convert(name.lower()): binding for name, binding in sites.items()}
        if len(by_name) < len(sites):
            raise ValueError("a site is given twice; its name's letter case does not count")
        return by_name

    @model_validator(mode="after")
    def _approvers_are_listed_once(self) -> Self:
        if both := [name for name in self.site_approvers if name.lower() in self.sites]:
            raise ValueError(f"RACKREADY_SITES has the approvers of {both[0]}; take it out of RACKREADY_SITE_APPROVERS")
        return self

    @property
    def api_url(self) -> str | None:
        return self.public_url and self.public_url.rstrip("/").removesuffix("/api") + "/api"

    def harmless(self) -> dict[str, JsonValue]:
        """Lists the settings that differ from their defaults. Text is hidden, as it can hold a link or another site."""
        return {
            name: value if isinstance(value, bool | int | float) or name == "arc_api_version" else "(set)"
            for name, value in self.model_dump(mode="json", exclude_defaults=True).items()
        }

    def allows_winrm_at(self, address: str | IPv4Address) -> bool:
        ranges = self.allowed_winrm_ranges
        return "*" in ranges or any(ip_address(address) in ip_network(text, strict=False) for text in ranges)

    def allows_vault(self, site: str, vault: str) -> bool:
        """A site in `sites` may use only the vaults of its entry, and no other site may use those."""
        name, own = vault.lower(), self.sites.get(site.lower())
        is_the_sites = name in own.vaults if own else not any(name in other.vaults for other in self.sites.values())
        return is_the_sites and not {"*", name}.isdisjoint(map(str.lower, self.allowed_vaults))

    def approvers_of(self, site: str) -> tuple[str, ...]:
        """Lists the people who are emailed about the site, and may answer its approval cards."""
        if binding := self.sites.get(site.lower()):
            return tuple(approver for approver in binding.approvers if "@" in approver)
        by_site = {name.lower(): approvers for name, approvers in self.site_approvers.items()}
        return by_site.get(site.lower(), self.approvers)

    def operators_of(self, site: str) -> tuple[str, ...]:
        binding = self.sites.get(site.lower())
        return tuple(operator for operator in binding.operators if "@" in operator) if binding else self.operators

    def is_webhook(self, secret: SecretReference | str) -> bool:
        return self.webhook_url is not None and str(secret).lower() == self.webhook_url.lower()
