"""The fleet as one HTML page that needs nothing else, and as JSON."""

from pathlib import Path

from shared.fleet import words
from shared.fleet.model import AlertKind, Fleet
from shared.report.formats.render import HTML, Rendered
from shared.report.formats.templating import templates
from shared.report.judging.verdict import tone_of

_BADGES = {kind: kind.replace("_", " ").capitalize() for kind in AlertKind}
_OF_OPEN_RUNS = (AlertKind.STALLED, AlertKind.WAITING, AlertKind.RUNNING)


def fleet_page(fleet: Fleet) -> Rendered:
    template = templates(Path(__file__).with_name("templates")).get_template("fleet.html")
    text = template.render(fleet=fleet, words=words, tone_of=tone_of, badges=_BADGES, of_open_runs=_OF_OPEN_RUNS)
    return Rendered(text.encode(), HTML)


def fleet_files(fleet: Fleet) -> dict[str, Rendered]:
    as_json = Rendered(fleet.model_dump_json(ensure_ascii=True).encode(), "application/json")
    return {"index.json": as_json, "index.html": fleet_page(fleet)}
