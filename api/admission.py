"""The checks that a request must pass before it becomes a run or a schedule. Nothing here calls a node."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Self

from api.callers import SITES_SETTING
from api.problems import Refusal
from shared.clients import Clients
from shared.contract import Cause
from shared.facts.node import Target
from shared.options import RunOptions
from shared.plan.secret_uses import transport_logons
from shared.settings import Settings
from shared.spec.model import Delivery, SiteSpec
from shared.spec.problems import SpecError
from shared.spec.selection import select
from shared.spec.site_binding import SiteBinding
from shared.steps.order import step_names
from shared.steps.readiness import objection_to_accepting

MASTER_FILE_BYTES = 10 * 1024 * 1024
"""The limit on a body that holds a master file: the file's own 4 MB, and room for JSON's escapes."""

_OPTIONS_BYTES = 512 * 1024
"""The options are repeated in every status. This has room for a resource ID and an address for 1,000 nodes."""

REFUSALS = {
    403: "The caller may not do this, or the request names a resource group, vault or address that is not allowed.",
    422: "The master file or the options cannot be used.",
}


@dataclass(frozen=True)
class Reach:
    """What a request would have the app use."""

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


def site_in(master_file: str) -> SiteSpec:
    from shared.spec.reader import read_site  # It stays out of a cold start.

    try:
        return read_site(master_file, objection_to_accepting)
    except SpecError as error:
        raise Refusal(422, "The master file cannot be used:", causes_in(error)) from None


def admit(master_file: str, options: RunOptions, clients: Clients) -> SiteSpec:
    """Checks the request, and returns the site with the options' choice of nodes and Arc machines applied."""
    if len(options.model_dump_json()) > _OPTIONS_BYTES:
        raise Refusal(413, f"The options are over their limit of {_OPTIONS_BYTES:,} bytes.")
    whole = site_in(master_file)
    causes = list(_unknown_names(whole, options))
    if options.sbe_sha256 and clients.packages.get(options.sbe_sha256) is None:
        causes.append(Cause(path="options.sbe_sha256", message="no such package is stored; use `rackready sbe upload`"))
    try:
        site = select(whole, options.nodes, options.arc_machines, clear_storage=options.clear_storage)
    except SpecError as error:
        causes += causes_in(error)
    if causes:
        raise Refusal(422, "The options cannot be used:", causes)
    check_allowed(site, options, clients)
    return site


def check_allowed(site: SiteSpec, options: RunOptions, clients: Clients) -> None:
    """Refuses whatever the settings do not allow, since the app's identity has more access than a caller may use."""
    settings = clients.settings
    if options.hooks and not settings.allow_hooks:
        raise Refusal(403, "A hook runs as Local System, so this app takes none unless RACKREADY_ALLOW_HOOKS is set.")
    reach = Reach.of(site, options)
    # If only the package goes over WinRM, an address that is out of range blocks just that node's delivery.
    dialled = reach.addresses if options.transport.traits.dials_nodes else []
    out_of_range = [address for address in dialled if not settings.allows_winrm_at(address)]
    refused = [
        *_outside(reach.resource_groups, settings.allowed_resource_groups, "RACKREADY_ALLOWED_RESOURCE_GROUPS"),
        *_outside(reach.vaults, settings.allowed_vaults, "RACKREADY_ALLOWED_VAULTS"),
        *(f"{address}, which is not in the setting RACKREADY_ALLOWED_WINRM_RANGES" for address in out_of_range),
        *(f"{secret}, which is the app's own" for secret in reach.secrets if settings.is_webhook(secret)),
    ]
    if refused:
        raise Refusal(403, "This app may not be used on:", (Cause(message=text) for text in refused))
    check_bound(site, options, settings)
    if site.name.lower() not in settings.sites:
        _check_logons_approved(site, options, clients)


def check_bound(site: SiteSpec, options: RunOptions, settings: Settings) -> None:
    """A site in the setting may use only what its entry lists. Any other site may use nothing that an entry lists."""
    own = settings.sites.get(site.name.lower())

    def faults[T](wanted: list[T], lists: Callable[[SiteBinding, T], bool]) -> Iterator[str]:
        for each in wanted:
            if own and not lists(own, each):
                yield f"{each}, which is not in its entry in {SITES_SETTING}"
            elif not own and any(lists(other, each) for other in settings.sites.values()):
                yield f"{each}, which {SITES_SETTING} gives to another site"

    reach = Reach.of(site, options)
    refused = [
        *faults(reach.resource_groups, lambda binding, group: group.lower() in binding.resource_groups),
        *faults(reach.vaults, lambda binding, vault: vault.lower() in binding.vaults),
        *faults(reach.addresses, _has_address),
    ]
    if refused:
        raise Refusal(403, f"Site {site.name} may not use:", (Cause(message=text) for text in refused))


def _has_address(binding: SiteBinding, address: IPv4Address) -> bool:
    return any(address in network for network in binding.winrm_ranges)


def _check_logons_approved(site: SiteSpec, options: RunOptions, clients: Clients) -> None:
    """For a site outside RACKREADY_SITES, only this keeps a plan from trying any allowed secret on any address."""
    logons = [use for node in site.nodes for use in transport_logons(Target(spec=node, options=options))]
    if lacking := clients.secret_approvals.lacking(logons):
        raise Refusal(
            403,
            f"Even a plan logs on to WinRM, so site {site.name} must be bound to its vaults and addresses in the "
            "setting RACKREADY_SITES, or be reached over Arc. No plan has been approved that logs on to:",
            (Cause(message=f"{use.address} with {use.secret}") for use in lacking),
        )


def _outside(names: list[str], allowed: tuple[str, ...], setting: str) -> Iterator[str]:
    known = {name.lower() for name in allowed}
    if "*" not in known:
        yield from (f"{name}, which is not in the setting {setting}" for name in names if name.lower() not in known)


def _once[T](values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _unknown_names(site: SiteSpec, options: RunOptions) -> Iterator[Cause]:
    try:
        step_names(options.steps)
    except ValueError as error:
        yield Cause(path="options.steps", message=str(error))
    nodes = {node.name.lower() for node in site.nodes}
    for name in options.node_addresses:
        if name.lower() not in nodes:
            yield Cause(path="options.node_addresses", message=f"the master file has no node named {name!r:.70}")


def causes_in(error: SpecError) -> list[Cause]:
    return [Cause(line=problem.line, path=problem.path, message=problem.message) for problem in error.problems]
