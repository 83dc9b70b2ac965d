"""`rackready init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cli.errors import BadInput
from cli.options import Where


def init(
    where: Where,
    file: Annotated[
        Path, Argument(metavar="FILE", help="The master file to write or, with --sheet, the folder.")
    ] = Path("infrastructure.yml"),
    resource_group: Annotated[
        str | None, Option(metavar="NAME", help="Take nodes and ports from the Arc machines in this group.")
    ] = None,
    subscription: Annotated[
        str | None, Option(metavar="ID", help="The group's subscription, unless the parameter file names it.")
    ] = None,
    machines: Annotated[
        list[str] | None, Option("--machine", metavar="NAME", help="Only this Arc machine. Repeatable.")
    ] = None,
    parameters: Annotated[
        Path | None, Option(metavar="FILE", help="Take settings from this ARM parameter file, or template's defaults.")
    ] = None,
    cabling: Annotated[
        str | None,
        Option(metavar="RUN", help="Add each switch_port that this run, or the `latest`, heard. FILE may exist."),
    ] = None,
    sheet: Annotated[
        Path | None, Option(metavar="FILE", help="Write a file for each site of this CSV file or Excel workbook.")
    ] = None,
    base: Annotated[Path | None, Option(metavar="FILE", help="What all sites of the sheet have in common.")] = None,
    force: Annotated[
        bool, Option("--force", help="Replace FILE if it exists, or sites' files that were edited.")
    ] = False,
) -> None:
    # A sheet needs Excel's reader and the other sources need Azure's SDK, so neither waits for the other's.
    if sheet or base:
        from cli.sheets.writing import write_site_files

        if not (sheet and base) or file.suffix.lower() in (".yml", ".yaml"):
            raise BadInput("Name a folder, a base file and a sheet: rackready init DIR --base FILE --sheet FILE")
        if any((resource_group, subscription, machines, parameters, cabling)):
            raise BadInput("--sheet takes everything from the base file and the sheet, so give no other source.")
        write_site_files(file, base, sheet, force=force)
        return

    from cli.onboarding.start import Sources, write_master_file
    from cli.onboarding.switch_ports import fill_in, places_heard, stored_report

    places = {} if cabling is None else places_heard(stored_report(cabling, where))
    sources = Sources(parameters, subscription, resource_group, machines or [])
    if not (places and file.exists()) or any(vars(sources).values()):
        write_master_file(file, sources, where, force=force)
    if places:
        fill_in(file, places)
