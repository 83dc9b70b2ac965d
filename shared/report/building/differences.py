"""What differs on a node since the site's last whole read, whether or not the master file speaks of it."""

from collections.abc import Iterator
from typing import Self

from pydantic import AwareDatetime, Field

from shared.model import Model
from shared.report.building.watched_facts import Particular, administrator, particulars
from shared.report.judging.verdict import limits
from shared.report.model import ChangeResult, Difference, NodeReport, Report, Since
from shared.steps.local_admin import own_administrator

_UNTOUCHED = (ChangeResult.NOT_TRIED, ChangeResult.NOT_NEEDED)
_KEPT = 2
"""A report that is written again finds its own read the newest, and needs the one before."""


class Read(Model):
    run_id: str
    at: AwareDatetime


class WholeReads(Model):
    """Each node's newest reads in runs of the whole site. A node that a run could not read keeps those that it had."""

    by_node: dict[str, tuple[Read, ...]] = Field(default_factory=dict)

    def given(self, report: Report) -> Self:
        by_node = dict(self.by_node)
        for node in (node for node in report.nodes if node.facts and not limits(report.options)):
            others = (read for read in by_node.get(node.name.lower(), ()) if read.run_id != report.run_id)
            reads = (*others, Read(run_id=report.run_id, at=report.facts_at(node)))
            by_node[node.name.lower()] = tuple(sorted(reads, key=lambda read: read.at, reverse=True)[:_KEPT])
        return type(self)(by_node=by_node)

    def before(self, report: Report, node: NodeReport) -> Read | None:
        """A run that waited at its gate can end after newer reads, and is not compared with those."""
        reads, at = self.by_node.get(node.name.lower(), ()) if node.facts else (), report.facts_at(node)
        return next((read for read in reads if read.run_id != report.run_id and read.at <= at), None)


def since(read: Read, earlier: NodeReport, node: NodeReport) -> Since:
    # A read leaves the file's account out of the administrators, so one that the file names anew would seem to move.
    own = {administrator(name).casefold() for each in (earlier, node) if (name := own_administrator(each.items))}
    before, now = particulars(earlier.facts), particulars(node.facts)
    found = (each for fact in now if fact in before for each in _differences(before[fact], now[fact], node))
    differences = tuple(each for each in found if each.what.casefold() not in own)
    return Since(run_id=read.run_id, at=read.at, differences=differences)


def _differences(before: dict[str, Particular], now: dict[str, Particular], node: NodeReport) -> Iterator[Difference]:
    worked_on = {change.step for change in node.changes if change.result not in _UNTOUCHED}
    for what, particular in (before | now).items():
        was, current = _words(before.get(what)), _words(now.get(what))
        if was is not None and current is not None and was != current:
            is_ours = not worked_on.isdisjoint(particular.steps)
            yield Difference(what=what, before=was, now=current, under_changes=is_ours)


def _words(particular: Particular | None) -> str | None:
    match particular.value if particular else "":
        case None:
            return None
        case bool(is_on):
            return "on" if is_on else "off"
        case tuple(values):
            return ", ".join(sorted(values)) or "none"
        case value:
            return str(value).strip() or "none"
