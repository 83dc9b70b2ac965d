"""Finding the earlier reads that a report is compared with. Their facts stay in their own reports."""

from contextlib import suppress

from shared.clients.records.published import PublishedReports
from shared.report.building.differences import WholeReads, since
from shared.report.model import Report, Since
from shared.run.store_errors import Damaged


class Comparisons(PublishedReports):
    def compared(self, report: Report) -> Report:
        """Adds what differs on each node. An earlier report that is gone or damaged gives no comparison."""
        reads = self._whole_reads(report.site)
        wanted = {node.name.lower(): (node, read) for node in report.nodes if (read := reads.before(report, node))}
        found: dict[str, Since] = {}
        for run_id in {read.run_id for _, read in wanted.values()}:
            with suppress(Damaged):
                earlier = self.report(run, "report") if (run := self.run(run_id)) else None
                for old in earlier.nodes if earlier else ():
                    if (pair := wanted.get(old.name.lower())) and pair[1].run_id == run_id:
                        found[pair[0].name] = since(pair[1], old, pair[0])
        nodes = tuple(node.model_copy(update={"since": found.get(node.name)}) for node in report.nodes)
        return report.model_copy(update={"nodes": nodes})

    def note_read(self, report: Report) -> None:
        """Comes before the report can replace `latest`, which is all that an earlier release has left."""
        known = self._whole_reads(report.site)
        self._documents.mend(_key(report.site), WholeReads, lambda: known)
        self._documents.update(_key(report.site), WholeReads, lambda reads: reads.given(report), default=known)

    def _whole_reads(self, site: str) -> WholeReads:
        with suppress(Damaged):
            if stored := self._documents.get(_key(site), WholeReads):
                return stored
        with suppress(Damaged):
            if latest := self._latest_report(site):
                return WholeReads().given(latest)
        return WholeReads()


def _key(site: str) -> str:
    return f"records/whole-reads/{site.lower()}"
