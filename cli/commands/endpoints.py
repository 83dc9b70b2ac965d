"""`rackready endpoints`."""

from typing import Annotated, Literal

from typer import Option

from cli.errors import BadInput, as_bad_input
from cli.files.sites import load_site
from cli.options import MasterFile
from cli.terminal.console import show_bytes
from shared.endpoints.catalogue import catalogue, oem_named_in
from shared.endpoints.firewall_request import CannotRequest, as_csv, as_text, firewall_request


def endpoints(
    file: MasterFile,
    format: Annotated[Literal["text", "csv"], Option(help="Text for a ticket, or one row for each rule.")] = "text",
    oem: Annotated[
        str | None,
        Option(metavar="NAME", help="The servers' maker. By default, hardware.sbe.publisher, or else every maker."),
    ] = None,
) -> None:
    site = load_site(file).spec
    maker = oem_named_in(oem or site.template_settings.direct.get("sbePublisher") or "")
    if oem and not maker:
        raise BadInput(f"--oem: there is no list for {oem}. There are lists for {', '.join(catalogue().oems)}.")
    with as_bad_input(CannotRequest, about=file):
        request = firewall_request(site, maker)
    show_bytes((as_csv(request) if format == "csv" else as_text(request) + "\n").encode())
