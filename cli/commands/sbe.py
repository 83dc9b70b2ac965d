"""`sbe upload`, `sbe inspect` and `sbe sample`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from cli.connection import open_connection
from cli.errors import BadInput, as_bad_input
from cli.files.packages import open_package
from cli.groups import grouped
from cli.options import AsJson, Where
from cli.terminal.console import show, show_json, show_table
from sandbox.packages import NAME, build_package
from shared.sbe.package import Driver, PackageError

app = Typer(no_args_is_help=True)

PackagePath = Annotated[Path, Argument(metavar="PATH", help="A folder with the three files, or the OEM's bundle zip.")]

_IDS_SHOWN = 3


@app.command()
@grouped
def upload(path: PackagePath, where: Where, as_json: AsJson = False) -> None:
    """Check a package, store it unless it is there, and print the SHA-256 that names it in a run."""
    with as_bad_input(PackageError), open_package(path) as local, open_connection(where) as connection:
        stored = local.store(connection.packages)
    if as_json:
        show_json(stored)
    else:
        show(stored.key)


@app.command()
def inspect(path: PackagePath, as_json: AsJson = False) -> None:
    """Show a package's version, supported models, hash result and network drivers."""
    with as_bad_input(PackageError), open_package(path) as local:
        package = local.package
    if as_json:
        show_json(package)
        return
    show(f"Package: {package.name}")
    show(f"Version: {package.version}")
    show(f"Models: {', '.join(package.supported_models) or 'any'}")
    show(f"Solution versions: {', '.join(package.solutions or ()) or 'any'}")
    show(f"SHA-256: {package.sha256} (matches the manifest)")
    show()
    if not package.drivers:
        show("It has no network drivers.")
        return
    show_table(
        ("INF", "Provider", "Version", "Windows builds", "Devices"),
        ((each.inf, each.provider, each.version, _builds(each), _devices(each)) for each in package.drivers),
    )


@app.command()
def sample(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to make.")]) -> None:
    """Write a made-up package with a driver for the sandbox's ports. It is of no use on a real node."""
    try:
        # A folder that exists may hold the OEM's package, which a second one would make unusable.
        folder.mkdir(parents=True)
        build_package(folder)
    except OSError as error:
        raise BadInput(f"Cannot make the folder {folder}: {error.strerror}. Name a new one.") from None
    show(f"Wrote the made-up package {NAME} to {folder}. Use it only in the sandbox.")


def _builds(driver: Driver) -> str:
    if driver.before_build is None:
        return f"from {driver.from_build}" if driver.from_build else "all"
    return f"{driver.from_build} to {driver.before_build - 1}" if driver.from_build else f"before {driver.before_build}"


def _devices(driver: Driver) -> str:
    more = len(driver.hardware_ids) - _IDS_SHOWN
    return ", ".join(driver.hardware_ids[:_IDS_SHOWN]) + (f" and {more} more" if more > 0 else "")
