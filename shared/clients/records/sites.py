"""How each site stands. One index decides both the run that is listed and the files in `latest`."""

from contextlib import suppress
from datetime import UTC, datetime

from shared.clients.records.published import PublishedReports
from shared.clients.records.runs import RUN_ID, SITE_KEY, started_at
from shared.clients.store.documents import Listing, attempt, read_each
from shared.model import Model
from shared.report.judging.latest_run import Evidence, Standing, Weight
from shared.report.model import Report
from shared.run.record import Run
from shared.run.store_errors import Damaged, Unreadable
from shared.spec.model import SiteSpec

SITES = "records/sites/"
_RUNS_SEARCHED = 500
_UNENDED = datetime.max.replace(tzinfo=UTC)


class _Index(Model):
    run_id: str
    """The site's newest run."""
    standing: Standing | None = None
    """None in an index of 0.1.0, which went by when runs began."""


class Sites(PublishedReports):
    def create_run(self, run: Run, site: SiteSpec) -> Run:
        stored = super().create_run(run, site)
        self._enter(stored.site, Evidence.begun(stored))
        return stored

    def weigh(self, report: Report) -> None:
        """Lets a published report say how its site stands, unless another says more or has newer facts."""
        self._enter(report.site, Evidence.of(report))
        # Also if the report does not stand, since this may be the retry of a copy that broke off.
        self._renew_latest(report.site)

    def latest_listing(self) -> Listing[Run]:
        """Lists the run that says how each site stands. If it is damaged, no older run is shown in its place."""
        sites = self._documents.listing(SITES, _Index, SITE_KEY)
        runs = read_each(lambda site: self._listed(site, sites.found[site]), sites.found)
        return Listing(runs.found, runs.unreadable | sites.unreadable)

    def latest(self, site: str) -> Run | None:
        """Reads one site's entry of that list."""
        index = self._documents.get(_key(site), _Index)
        listed = self._listed(site.lower(), index) if index else None
        return listed if isinstance(listed, Run) else None

    def _listed(self, name: str, index: _Index) -> Run | Unreadable | None:
        newest = self.run(index.run_id)
        standing = self._sound(index)
        if (known := self.run(standing.best.run_id) if standing else newest) is None:
            return None
        if known.site.lower() != name:
            return self._documents.stray(_key(name))
        if standing is None:
            standing = self._enter(known.site, Evidence.begun(known))
            known = self.require_run(standing.best.run_id)
        return known.model_copy(update={"later_failure": standing.later_failure})

    def _sound(self, index: _Index) -> Standing | None:
        """None if the site's runs must be searched, as when someone has deleted the one that stood."""
        run = attempt(self.run, index.standing.best.run_id) if index.standing else None
        return index.standing if run else None

    def _enter(self, site: str, evidence: Evidence) -> Standing:
        standing, was_searched = Standing(best=evidence), False

        def with_evidence(index: _Index) -> _Index:
            nonlocal standing, was_searched
            known = self._sound(index)
            was_searched = known is None
            standing = (known or self._search(site, Standing(best=evidence))).given(evidence)
            return _Index(run_id=max(index.run_id, evidence.run_id), standing=standing)

        self._documents.mend_and_update(_key(site), with_evidence, default=_Index(run_id=evidence.run_id))
        if was_searched:
            self._renew_latest(site)
        return standing

    def _search(self, site: str, standing: Standing) -> Standing:
        """Weighs the site's stored reports. They are large, so those that ended too early to matter stay unread."""
        run_ids = sorted(filter(RUN_ID.fullmatch, self._published_run_ids(site)), reverse=True)[:_RUNS_SEARCHED]
        runs = read_each(self.run, run_ids)
        for run_id in runs.damaged:
            standing = standing.given(_unreadable(run_id))
        for run in sorted(runs.found.values(), key=lambda run: run.finished_at or _UNENDED, reverse=True):
            if standing.outlasts(run.finished_at or _UNENDED):
                break
            if report := attempt(self.report, run, "report"):
                standing = standing.given(
                    Evidence.of(report) if isinstance(report, Report) else _unreadable(run.run_id)
                )
        return standing

    def _renew_latest(self, site: str) -> None:
        """Looks at the index again after each copy, so the slower of two runs puts back what it wrote over."""
        copied = None
        with suppress(Damaged):  # The log names it, and the run must end all the same.
            while (standing := self._documents.require(_key(site), _Index).standing) and standing.best != copied:
                copied = standing.best
                if run := self.run(copied.run_id):
                    self._copy_to_latest(run)


def _unreadable(run_id: str) -> Evidence:
    """It may have been a verdict on the whole site, so no older run's "ready" may stand in for it."""
    return Evidence(run_id=run_id, weight=Weight.WHOLE, facts_at=started_at(run_id))


def _key(site: str) -> str:
    return SITES + site.lower()
