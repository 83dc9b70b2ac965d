"""Reaching the app: deployed, embedded against Azure, or embedded against the sandbox."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cli.client import ApiClient
from cli.environment import environment_settings, records_folder
from cli.errors import BadInput, as_bad_input, on_os_error
from cli.files.folders import require_writable
from cli.files.packages import Destination, RemotePackages
from cli.identity import local_user, token_source, user_credential
from cli.options import Local, Remote, ScheduleStore, Where
from shared.clients import Clients
from shared.settings import Settings
from shared.spec.model import SiteSpec

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

    from cli.embedded.host import EmbeddedHost
    from sandbox.environment import Sandbox

# On their own machine, with their own credential, users can reach nothing that they could not reach anyway.
_OWN_MACHINE = {
    "allow_self_approval": True,
    "allow_hooks": True,
    "allowed_resource_groups": ("*",),
    "allowed_vaults": ("*",),
    "allowed_winrm_ranges": ("*",),
}


@dataclass(frozen=True)
class Connection:
    """To the app, wherever it runs."""

    api: ApiClient
    clients: Clients | None
    """Those of the embedded app. None when it is deployed."""

    @property
    def is_deployed(self) -> bool:
        return self.clients is None

    @property
    def packages(self) -> Destination:
        return self.clients.packages if self.clients else RemotePackages(self.api.post)


def connect(remote: Remote) -> ApiClient:
    if remote.url is not None and not remote.url.strip():
        raise BadInput("--url is empty.")
    url = remote.url or os.environ.get("RACKREADY_URL")
    if not url:
        raise BadInput("Say which app to ask, with --url or RACKREADY_URL. `rackready serve` starts one here.")
    return ApiClient(url, token_source(remote.scope))


def _is_deployed(where: Where) -> bool:
    """A flag outranks RACKREADY_URL."""
    place = _chosen_place(where, where.url)
    return place == "--url" if place else bool(os.environ.get("RACKREADY_URL"))


@contextmanager
def open_connection(where: Where, sites: Sequence[SiteSpec] = ()) -> Iterator[Connection]:
    if _is_deployed(where):
        yield Connection(connect(where), None)
        return
    with open_host(where, sites) as host:
        yield Connection(ApiClient(host.url, lambda: host.token), host.clients)


@contextmanager
def open_schedules(store: ScheduleStore) -> Iterator[Connection]:
    """Only an app that stays up starts schedules, so they are never put into a command's own record store."""
    if store.lab_state is None:
        yield Connection(connect(store), None)
        return
    with open_connection(Where(**vars(store))) as connection:
        yield connection


@contextmanager
def open_host(
    local: Local, sites: Sequence[SiteSpec], *, port: int = 0, schedules: bool = False
) -> Iterator["EmbeddedHost"]:
    with _surroundings(local, sites) as (settings, credential, sandbox), ExitStack() as stack:
        from cli.embedded.host import EmbeddedHost
        from cli.embedded.simulated_sites import SimulatedSites

        if not settings.blob_endpoint:
            require_writable(settings.records_folder, "--records")
        simulated = SimulatedSites(sandbox) if sandbox else None
        if simulated and schedules:
            simulated.add_scheduled()
        on_request = simulated.add_requested if simulated and not sites else None
        with on_os_error(f"Cannot listen on 127.0.0.1:{port}"):
            host = stack.enter_context(
                EmbeddedHost(
                    settings, credential, user=local_user(), port=port, schedules=schedules, on_request=on_request
                )
            )
        yield host


@contextmanager
def open_azure(local: Local, sites: Sequence[SiteSpec] = ()) -> Iterator[Clients]:
    """Reaches Azure, real or simulated, without an engine."""
    with _surroundings(local, sites) as (settings, credential, _):
        yield Clients(settings, credential)


@contextmanager
def _surroundings(
    local: Local, sites: Sequence[SiteSpec]
) -> Iterator[tuple[Settings, "TokenCredential", "Sandbox | None"]]:
    _chosen_place(local)
    if not local.is_simulated:
        yield _own_settings(local), user_credential(), None
        return

    check_sandbox()
    from sandbox.environment import Sandbox
    from sandbox.lab import Lab, LabError, read_lab
    from sandbox.tools import ToolError

    with as_bad_input(LabError, ToolError):
        lab = read_lab(local.lab) if local.lab else Lab()
        require_writable(local.lab_state, "--lab-state")
        with Sandbox(sites, lab, local.lab_state) as sandbox:
            yield sandbox.settings.model_copy(update=_OWN_MACHINE), sandbox.credential, sandbox


def check_sandbox() -> None:
    from sandbox.tools import ToolError, require_sandbox

    with as_bad_input(ToolError):
        require_sandbox()


def _own_settings(local: Local) -> Settings:
    settings = environment_settings()
    endpoint = None if local.records else settings.blob_endpoint
    if local.storage_account is not None:
        endpoint = _blob_endpoint(local.storage_account)
    folder = records_folder(local.records, settings)
    # The vault lets the app read only what its user can read, so the default is off. A lab is left to say for itself.
    need_approval = "secrets_need_approval" in settings.model_fields_set and settings.secrets_need_approval
    own = {"secrets_need_approval": need_approval, "blob_endpoint": endpoint, "records_folder": folder}
    return settings.model_copy(update=_OWN_MACHINE | own)


def _blob_endpoint(account: str) -> str:
    if re.fullmatch(r"[a-z0-9]{3,24}", account):
        return f"https://{account}.blob.core.windows.net"
    if re.fullmatch(r"https://[A-Za-z0-9.-]+/?", account):
        return account.rstrip("/")
    raise BadInput("--storage-account: give its name (3 to 24 lower-case letters and digits) or its Blob endpoint.")


def _chosen_place(local: Local, url: str | None = None) -> str | None:
    """Returns the flag that says where to run, and refuses more than one."""
    choices = {
        "--url": url is not None,
        "--sandbox (which --lab and --lab-state imply)": local.is_simulated,
        "--storage-account": local.storage_account is not None,
        "--records": local.records,
    }
    if len(given := [flag for flag, value in choices.items() if value]) > 1:
        raise BadInput(f"Choose one place to run: {' and '.join(given)} cannot be used together.")
    return given[0] if given else None
