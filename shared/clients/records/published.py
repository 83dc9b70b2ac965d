"""The files of each plan and report, stored where people can fetch them, and what later reports need of them."""

from collections.abc import Mapping
from contextlib import suppress

from shared.clients.records.keys import work_key
from shared.clients.records.runs import Runs
from shared.fleet.rows import Summary
from shared.report.building.differences import WholeReads, since
from shared.report.formats.render import Kind, Rendered, content_types
from shared.report.model import PARAMETER_FILE, Report, Since
from shared.run.record import Run
from shared.run.store_errors import Damaged

_CONTENT_TYPES = content_types("plan") | content_types("report") | {PARAMETER_FILE: "application/json"}


class PublishedReports(Runs):
    def publish(self, run: Run, files: Mapping[str, Rendered | None]) -> None:
        """Writes the files under the run's ID. A file given as None is deleted."""
        for name, file in files.items():
            if file:
                self._store.put(_key(run.site, run.run_id, name), file.data, file.content_type)
            else:
                self._store.delete(_key(run.site, run.run_id, name))

    def report(self, run: Run, kind: Kind) -> Report | None:
        return self._documents.get(_key(run.site, run.run_id, f"{kind}.json"), Report)

    def keep_summary(self, report: Report) -> None:
        self._documents.put(work_key(report.run_id, "summary"), Summary.of(report))

    def has_summary(self, run_id: str) -> bool:
        return self._store.get(work_key(run_id, "summary")) is not None

    def summary(self, run: Run) -> Summary | None:
        """Falls back on the whole report, since an earlier release kept no summary and working files expire."""
        if kept := self._documents.sound(work_key(run.run_id, "summary"), Summary):
            return kept
        report = self.report(run, "report")
        return Summary.of(report) if report else None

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
        self._documents.mend_and_update(_reads_key(report.site), lambda reads: reads.given(report), default=known)

    def _whole_reads(self, site: str) -> WholeReads:
        """The earlier reads that a report is compared with. Their facts stay in their own reports."""
        if stored := self._documents.sound(_reads_key(site), WholeReads):
            return stored
        latest = self._documents.sound(_key(site, "latest", "report.json"), Report)
        return WholeReads().given(latest) if latest else WholeReads()

    def _copy_to_latest(self, run: Run) -> None:
        """Leaves only this run's files in `latest`, so that no other's plan or parameter file lies beside them."""
        if self._store.get(_key(run.site, run.run_id, "report.json")) is None:
            return
        for name, content_type in _CONTENT_TYPES.items():
            key = _key(run.site, "latest", name)
            own, shown = self._store.get(_key(run.site, run.run_id, name)), self._store.get(key)
            if own is None:
                self._store.delete(key)
            elif shown is None or shown.data != own.data:
                self._store.put(key, own.data, content_type)

    def _published_run_ids(self, site: str) -> set[str]:
        return {entry.key.split("/")[2] for entry in self._store.list(f"reports/{site}/")} - {"latest"}


def _key(site: str, folder: str, name: str) -> str:
    return f"reports/{site}/{folder}/{name}"


def _reads_key(site: str) -> str:
    return f"records/whole-reads/{site.lower()}"
