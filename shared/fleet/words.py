"""The words that the fleet page and `rackready sites` share."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from shared.fleet.model import Fleet, FleetSite
from shared.report.judging.verdict import WORST_FIRST, Tone
from shared.report.text import count

_GROUPS = {Tone.BAD: "in trouble", Tone.WARNING: "to look at", Tone.PLAIN: "without a verdict", Tone.GOOD: "in order"}


def tally(fleet: Fleet) -> list[tuple[Tone, str, int]]:
    counts = Counter(site.tone for site in fleet.sites)
    return [(tone, _GROUPS[tone], counts[tone]) for tone in WORST_FIRST]


def stage_of(site: FleetSite) -> str:
    return (site.lifecycle or "not known").replace("_", " ")


def cause_of(site: FleetSite) -> str:
    more = f" And {count(site.more_causes, 'more cause')}." if site.more_causes else ""
    return f"{site.cause.rstrip('.')}.{more}" if site.cause else ""


def age_of(site: FleetSite, now: datetime) -> str:
    return age(now - site.facts_at) if site.facts_at else ""


def age(span: timedelta) -> str:
    minutes = max(int(span.total_seconds()) // 60, 0)
    if minutes < 120:
        return count(minutes, "minute") if minutes else "under a minute"
    return count(minutes // 60, "hour") if minutes < 48 * 60 else count(span.days, "day")


def minute(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
