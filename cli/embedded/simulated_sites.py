"""Gives a sandbox the machines of the sites that its command did not name, when they come to be needed."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from shared.clients import Clients
from shared.clients.records.runs import RUN_ID
from shared.contract import ScheduleRequest, StartRequest
from shared.run.store_errors import Damaged
from shared.spec.reader import read_site
from shared.spec.selection import select

if TYPE_CHECKING:
    from sandbox.environment import Sandbox

_RESUME = re.compile(rf"/runs/({RUN_ID.pattern})/resume$")


class SimulatedSites:
    def __init__(self, sandbox: "Sandbox") -> None:
        self._sandbox, self._clients = sandbox, Clients(sandbox.settings, sandbox.credential)

    def add_requested(self, path: str, body: bytes) -> None:
        """Adds the site of a master file that arrives, or of a stored run that is to be resumed."""
        # Whatever is wrong with the request, the API will say so.
        with suppress(ValueError, LookupError, Damaged):
            if resumed := _RESUME.search(path):
                site = self._clients.records.definition(resumed[1]).site
            else:
                request = (ScheduleRequest if path.endswith("/schedules") else StartRequest).model_validate_json(body)
                site = select(read_site(request.master_file), (), request.options.arc_machines)
            self._sandbox.add_site(site)

    def add_scheduled(self) -> None:
        for stored in self._clients.schedules.sites():
            for site in stored.specs.values():
                self._sandbox.add_site(site)
