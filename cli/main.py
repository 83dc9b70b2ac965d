"""The `rackready` command."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from cli.commands import RootGroup
from cli.errors import CommandError
from cli.runs.interrupts import leave, on_signals
from cli.terminal.console import say, show
from shared.run.store_errors import Damaged, DiskFull
from shared.version import VERSION

app = Typer(
    cls=RootGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"rackready {VERSION}")
        raise Exit


@app.callback()
def _options(
    verbose: Annotated[bool, Option("--verbose", help="Show the app's log on standard error.")] = False,
    _: Annotated[bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Takes Azure Local nodes from "OS installed" to "ready for cluster deployment"."""
    # Whatever goes wrong in a run is in its report, so the log is for those who ask.
    handler = logging.StreamHandler() if verbose else logging.NullHandler()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(name)s %(message)s", handlers=[handler])
    logging.getLogger("azure").setLevel(logging.WARNING)


def main() -> None:
    # Otherwise Python takes every model and module apart on its way out, which is a fifth of a short command's time.
    atexit.register(gc.freeze)
    # Otherwise gRPC logs the embedded engine's shutdown after our last line.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with on_signals(leave):
            app(prog_name="rackready")
    except CommandError as error:
        say(str(error), "red")
        sys.exit(error.exit_code)
    except (Damaged, DiskFull) as error:
        say(f"{error}.", "red")
        sys.exit(CommandError.exit_code)
