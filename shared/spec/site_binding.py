"""A site's entry in the setting `RACKREADY_SITES`: what is its own, and who may work on it."""

from ipaddress import IPv4Network
from typing import Annotated

from pydantic import AfterValidator, ConfigDict

from shared.model import Model
from shared.spec.keys.values import RESOURCE_GROUP, SUBSCRIPTION, matching

_VAULT = matching(r"[A-Za-z0-9-]{3,24}", "a vault's name")
_PERSON = matching(r"[^@\s]+@[^@\s]+|[0-9a-fA-F-]{36}", "a sign-in name, such as name@example.com, or an object ID")


def _group(text: str) -> str:
    subscription, _, name = text.partition("/")
    try:
        return f"{SUBSCRIPTION.convert(subscription)}/{RESOURCE_GROUP.convert(name)}"
    except ValueError:
        raise ValueError("is not <subscription ID>/<resource group>") from None


type _Group = Annotated[str, AfterValidator(_group), AfterValidator(lambda text: text.lower())]
type _Vault = Annotated[str, AfterValidator(lambda text: _VAULT.convert(text.lower()))]
type _Person = Annotated[str, AfterValidator(lambda text: _PERSON.convert(text.lower()))]


class SiteBinding(Model):
    """Every value is in lower case. A list that is empty allows nothing."""

    # A misspelt `vaults` would leave the site's vaults open to every other site.
    model_config = ConfigDict(extra="forbid")

    resource_groups: tuple[_Group, ...] = ()
    vaults: tuple[_Vault, ...] = ()
    winrm_ranges: tuple[IPv4Network, ...] = ()
    operators: tuple[_Person, ...] = ()
    approvers: tuple[_Person, ...] = ()
