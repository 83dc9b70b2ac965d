"""The HTTP API on this machine."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cli.connection import open_host
from cli.files.sites import load_sites
from cli.options import Local
from cli.terminal.console import say, show
from cli.terminal.progress import say_who_stays_paused


def serve(
    local: Local,
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="The sandbox's sites. By default, whichever runs are started for."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; by default, any that is free.")] = 0,
) -> None:
    sites = [file.spec for file in load_sites(files or [])]
    with open_host(local, sites, port=port, schedules=True) as host:
        try:
            show(f"RACKREADY_URL={host.url}\nRACKREADY_TOKEN={host.token}")
            if host.clients.settings.ca_bundle:
                show(f"RACKREADY_CA_BUNDLE={host.clients.settings.ca_bundle}")
            say("Serving. Export those variables wherever you run the other commands. Ctrl-C stops.")
            while True:
                time.sleep(1)
        except KeyboardInterrupt:
            say_who_stays_paused(host.own_runs())
