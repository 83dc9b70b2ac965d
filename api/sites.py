"""The route that shows how every site stands."""

from datetime import UTC, datetime
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from api.callers import is_own_site
from api.routing import READERS, Context, Route
from shared.fleet.model import Fleet
from shared.fleet.overview import fleet_page, overview
from shared.model import Model
from shared.report.formats.render import Kind, Rendered


class FleetQuery(Model):
    format: Literal["json", "html"] | None = Field(
        default=None, description="The default is HTML for a browser, and otherwise JSON."
    )


@Route("GET", "sites", READERS)
def list_sites(context: Context, query: FleetQuery) -> Fleet | Rendered:
    """Get the fleet page: how each site stands, worst first. A bound site is shown only to the people that it lists."""
    root = urlsplit(context.request.url).path.rstrip("/").rpartition("/")[0]
    settings, every = context.clients.settings, context.clients.fleet.current().by_site.values()
    rows = [row for row in every if context.may_read(row.site) and is_own_site(row.site, context.caller, settings)]
    waiting = {run.run_id for row in rows for run in row.open_runs if run.answer_by}

    def link(_site: str, run_id: str, kind: Kind) -> str:
        return f"{root}/runs/{run_id}/{'answer' if kind == 'plan' and run_id in waiting else kind}"

    fleet = overview(rows, datetime.now(UTC), link, settings.label)
    return fleet_page(fleet) if query.format == "html" or (not query.format and context.is_browser) else fleet
