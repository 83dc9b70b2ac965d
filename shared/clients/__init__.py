"""The clients that do all of the app's I/O. `Clients` builds each one when it is first used."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import cache, cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from shared.clients.records import Records
from shared.clients.records.locks import Locks
from shared.clients.records.schedules import Schedules
from shared.clients.records.secret_approvals import SecretApprovals
from shared.clients.records.sign_ins import SignIns
from shared.clients.store import Store
from shared.clients.transport import Transport
from shared.clients.winrm.denials import Denials
from shared.facts.node import Target
from shared.facts.site import SiteState
from shared.options.transports import TransportName
from shared.settings import Settings

# The SDKs are imported on first use, which keeps them out of a cold start.
if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

    from shared.clients.arc.transport import ArcTransport
    from shared.clients.notifier import Notifier
    from shared.clients.records.fleet import FleetPage
    from shared.clients.records.packages import Packages
    from shared.clients.vault import Vault

_POOLED_CONNECTIONS = 32


class Clients:
    def __init__(self, settings: Settings, credential: "TokenCredential") -> None:
        self.settings = settings
        self.credential = credential
        self.subscription_answers: dict[tuple[str, str], tuple[datetime, Any]] = {}
        """What Azure said of a whole subscription, and when it was asked. Sites that start together share it."""

    def connection(self) -> dict[str, Any]:
        """The keyword arguments that give an Azure SDK client our timeouts, connection pool and CA bundle."""
        import requests
        from azure.core.pipeline.transport import RequestsTransport
        from requests.adapters import HTTPAdapter

        session = requests.Session()
        session.auth = lambda request: request  # Otherwise a .netrc file would replace the SDK's token.
        session.mount("https://", HTTPAdapter(pool_maxsize=_POOLED_CONNECTIONS))
        verify = str(self.settings.ca_bundle) if self.settings.ca_bundle else True
        transport = RequestsTransport(session=session, connection_verify=verify, connection_timeout=20, read_timeout=90)
        return {"transport": transport}

    @cached_property
    def store(self) -> Store:
        if self.settings.blob_endpoint:
            from shared.clients.store.blob import BlobStore

            return BlobStore(self.settings.blob_endpoint, self.credential, **self.connection())
        if self.settings.records_folder:
            from shared.clients.store.folder import FolderStore

            return FolderStore(self.settings.records_folder)
        raise ValueError("Records have nowhere to go: set RACKREADY_BLOB_ENDPOINT or RACKREADY_RECORDS_FOLDER")

    @cached_property
    def records(self) -> Records:
        return Records(self.store)

    @cached_property
    def locks(self) -> Locks:
        return Locks(self.store, self.settings.lock_lease_seconds)

    @cached_property
    def fleet(self) -> "FleetPage":
        from shared.clients.records.fleet import FleetPage

        return FleetPage(self)

    @property
    def schedules(self) -> Schedules:
        return Schedules(self.store)

    @cached_property
    def denials(self) -> Denials:
        return Denials(self.store)

    @cached_property
    def secret_approvals(self) -> SecretApprovals:
        return SecretApprovals(self.store, self.records, self.settings.secrets_need_approval)

    @cached_property
    def sign_ins(self) -> SignIns:
        return SignIns(self.store)

    @cached_property
    def packages(self) -> "Packages":
        from shared.clients.records.packages import Packages

        return Packages(self.store)

    @cached_property
    def vault(self) -> "Vault":
        from shared.clients.vault import Vault

        return Vault(self)

    @cached_property
    def arc(self) -> "ArcTransport":
        from shared.clients.arc.transport import ArcTransport

        return ArcTransport(self)

    @cached_property
    def notifier(self) -> "Notifier":
        from shared.clients.notifier import Notifier

        return Notifier(self)

    def target(self, run_id: str, node: int, site: SiteState | None = None) -> Target:
        """The site's state is read from the store, unless it is given."""
        definition = self.records.definition(run_id)
        spec, options, mandate = definition.site.nodes[node], definition.run.options, definition.run.mandate
        return Target(
            spec=spec,
            template_settings=definition.site.template_settings,
            package_terms=definition.site.package_terms,
            options=options,
            package=self.packages.get(options.sbe_sha256) if options.sbe_sha256 else None,
            package_is_downloadable=self.settings.blob_endpoint is not None,
            allows_winrm_at=self.settings.allows_winrm_at,
            is_unattended=mandate is not None,
            contested=mandate.contested_on(spec.name) if mandate else frozenset(),
            site=site or self.records.site_state(run_id) or SiteState(),
            speaks_for=definition.site.nodes if node == 0 else (),
        )

    def transport(self, name: TransportName) -> Transport:
        client: type[Transport] = resolve_name(name.traits.client)
        return client.of(self)


_in_force: ContextVar[Clients] = ContextVar("clients")


def current() -> Clients:
    """The clients that an embedded host has set with `using` or, in Azure, those that the app settings describe."""
    return _in_force.get(None) or _from_app_settings()


@contextmanager
def using(clients: Clients) -> Iterator[None]:
    token = _in_force.set(clients)
    try:
        yield
    finally:
        _in_force.reset(token)


@cache
def _from_app_settings() -> Clients:
    from azure.identity import ManagedIdentityCredential

    settings = Settings()
    return Clients(settings, ManagedIdentityCredential(client_id=settings.identity_client_id))
