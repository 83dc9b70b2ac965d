"""`rackready sites`."""

from cli.connection import open_connection
from cli.options import AsJson, Where
from cli.terminal.console import say, show_json, show_table


def sites(where: Where, as_json: AsJson = False) -> None:
    with open_connection(where) as connection:
        fleet = connection.api.sites()
    if as_json:
        show_json(fleet)
        return
    columns = {
        "Site": [site.site for site in fleet.sites],
        "Stands": [site.stage() for site in fleet.sites],
        "Verdict": [site.verdict for site in fleet.sites],
        "Age": [site.age_at(fleet.as_of) for site in fleet.sites],
        "Run": [site.run_id or "" for site in fleet.sites],
        "To see to": [" ".join([site.causes(), *(alert.text for alert in site.alerts)]) for site in fleet.sites],
    }
    if filled := {header: cells for header, cells in columns.items() if any(cells)}:
        show_table(list(filled), zip(*filled.values(), strict=True), whole="Run")
    counts = ", ".join(f"{number} {words}" for _, words, number in fleet.tally() if number)
    say(f"{counts}." if counts else "There are no sites yet. A site appears with its first run or schedule.")
