"""The whole app on loopback, for as long as a `with` block lasts."""

import ctypes
import logging
import os
import platform
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Self

from azure.core.credentials import TokenCredential
from azure.durable_functions import SyncDurableFunctionsClient

from cli.embedded.engine import Engine
from cli.embedded.functions import triggered_by
from cli.embedded.timers import Timers
from cli.embedded.web import Listener, Web
from shared.clients import Clients
from shared.contract import Role
from shared.run.record import Person, RunStatus
from shared.settings import Settings

_UPKEEP = "upkeep"
_M_ARENA_MAX = -8  # From malloc.h.

# What goes wrong in a run is in its report. Without a handler, Python would also print every retry's traceback.
logging.getLogger("rackready").addHandler(logging.NullHandler())


class EmbeddedHost:
    """Without `schedules` it looks after its own runs only, and starts none of the store's scheduled ones.

    `on_request` is shown the path and body of each signed-in request, before the app is.
    """

    def __init__(
        self,
        settings: Settings,
        credential: TokenCredential,
        user: Person,
        *,
        port: int = 0,
        schedules: bool = False,
        on_request: Listener | None = None,
    ) -> None:
        self.clients = Clients(settings.model_copy(update={"platform_authentication": True}), credential)
        self._user, self._port, self._schedules = user, port, schedules
        self._on_request = on_request

    def __enter__(self) -> Self:
        os.environ["AZURE_FUNCTIONS_DURABLE_STRICT_TYPING"] = "1"
        # The durable client makes its own channel, which would follow a proxy even to loopback.
        os.environ["no_grpc_proxy"] = "127.0.0.1"  # noqa: SIM112
        # With a heap each, no thread could use the memory that another has freed. Python's threads take turns anyway.
        if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        others = frozenset(function.name for function in triggered_by("timer")) - {_UPKEEP}
        with ExitStack() as stack:
            self.engine = Engine(self.clients, stack)
            self._timers = Timers(self.engine.invoke, stack, skipped=frozenset() if self._schedules else others)
            self._web = Web(self.engine.invoke, self._port, self._on_request, stack)
            self._stack = stack.pop_all()
        self.url = self._web.url
        self.token = self.token_for(self._user, set(Role) - {Role.RELAY})
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def token_for(self, person: Person, roles: Iterable[str]) -> str:
        return self._web.token_for(person, roles)

    def own_runs(self) -> list[RunStatus]:
        """Those that are going here, and not in another host on the same store."""
        engine = SyncDurableFunctionsClient.get_cached(self.engine.invoke.durable_binding)
        going = self.clients.locks.lease_listing().found
        own = (run_id for run_id in going if engine.get_orchestration_state(run_id, fetch_payloads=False))
        return [status for status in map(self.clients.records.status, own) if status]

    def fire_timers(self) -> None:
        self._timers.fire_all()
