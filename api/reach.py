"""The resource groups, vaults and addresses that a request would have the app use."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Self

from shared.facts.node import Target
from shared.options import RunOptions
from shared.spec.model import Delivery, SiteSpec


@dataclass(frozen=True)
class Reach:
    resource_groups: list[str]
    vaults: list[str]
    secrets: list[str]
    """Every one that is named, including the deployment user's, whose vault a run can do without."""
    addresses: list[IPv4Address]
    """The addresses that WinRM would connect to, whether for the whole run or only to copy the package."""

    @classmethod
    def of(cls, site: SiteSpec, options: RunOptions) -> Self:
        groups = [f"{node.arc.subscription_id}/{node.arc.resource_group}" for node in site.nodes]
        passwords = [node.local_admin.password for node in site.nodes if node.local_admin]
        vaults = [password.vault for password in passwords]
        if options.winrm_password:
            vaults.append(options.winrm_password.split("/")[2])
        secrets = map(str, filter(None, (*passwords, options.winrm_password, site.template_settings.user_password)))
        addresses = []
        deliveries = {Target(spec=node, options=options).delivery for node in site.nodes}
        if options.transport.traits.dials_nodes or Delivery.WINRM_COPY in deliveries:
            given = (*options.node_addresses.values(), *(node.management.address for node in site.nodes))
            addresses = [IPv4Address(address) for address in given if address]
        return cls(_once(groups), _once(vaults), _once(secrets), _once(addresses))


def _once[T](values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
