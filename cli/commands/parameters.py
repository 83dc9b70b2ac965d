"""The command that hands a site over to Microsoft's deployment."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cli.files.handover import print_parameters
from cli.options import Handoff, MasterFile


def parameters(
    file: MasterFile,
    provider_id: Annotated[
        str | None,
        Option(
            "--resource-provider-id",
            metavar="ID",
            help="The object ID of the Microsoft.AzureStackHCI Resource Provider in your tenant.",
        ),
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE", help="A run's report.json, for LUN IDs, leased addresses and the package's version."),
    ] = None,
    handoff: Handoff = None,
    records: Annotated[
        Path | None, Option(metavar="DIR", help="The folder of your runs' records, if it is not the usual one.")
    ] = None,
) -> None:
    print_parameters(file, provider_id, report, handoff, records)
