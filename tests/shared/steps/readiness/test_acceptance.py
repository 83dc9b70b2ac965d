import pytest

from api.admission import site_in
from api.problems import Refusal
from cli.errors import BadInput
from cli.files.sites import load_site
from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.report.building.doubts import doubts
from shared.report.formats.approval_notice import approval_notice
from shared.report.formats.junit import junit
from shared.report.formats.markdown import markdown
from shared.report.formats.page import page
from shared.report.judging.verdict import verdict
from shared.schedule.last_apply import wishes_of
from shared.spec.model import Acceptance
from shared.spec.reader import read_site
from shared.steps import readiness
from tests.shared.steps.readiness import cases
from tests.support import reports as r
from tests.support.sites import master_text

REASON = "The cable comes on Monday"
NO_LINK = Acceptance(code="no-link", reason=REASON)


def accepting(*entries):
    return master_text(2, changes={"extensions": {"rackready": {"accept": list(entries)}, "other": {"accept": 1}}})


def findings(*accepted, **state):
    spec = {"accepted": accepted}
    return readiness.compare(cases.node(spec=spec, strict=True, Links={"up": []}, **state))


def test_an_acceptance_holds_on_all_nodes_or_on_the_one_named():
    site = site_in(accepting(NO_LINK.model_dump(), {"code": "No-Link", "reason": "Spare", "node": "N02"}))
    only = site_in(accepting(NO_LINK.model_dump() | {"node": "n02"}))

    assert [node.accepted for node in site.nodes] == [(NO_LINK,), (Acceptance(code="no-link", reason="Spare"),)]
    assert [node.accepted for node in only.nodes] == [(), (NO_LINK,)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"code": "mounted-medai"}, "did you mean mounted-media?"),
        ({"code": "identity"}, "A guard or a Blocked step cannot be accepted"),
        ({"code": "sbe-model"}, "guards against harm"),
        ({"code": "vault-open-to-nodes"}, "guards against harm"),
        ({"reason": " "}, "reason: is missing"),
        ({"node": "n2"}, "is not a node of this file; did you mean n02?"),
        ({"node": None}, "Name a node"),
        ({"only": None}, "Name a finding"),
        ({"nodes": "n01"}, "did you mean node?"),
    ],
)
def test_a_bad_acceptance_is_refused_by_the_command_and_the_app(tmp_path, change, words):
    (path := tmp_path / "site.yml").write_text(text := accepting(NO_LINK.model_dump() | change))

    with pytest.raises(BadInput) as refused:
        load_site(path)
    with pytest.raises(Refusal):
        site_in(text)
    assert words in str(refused.value)


def test_the_digest_covers_the_reason_and_no_schedule_is_stopped_by_it():
    texts = (master_text(2), accepting(NO_LINK.model_dump()), accepting({"code": "no-link", "reason": "Other"}))
    sites = list(map(read_site, texts))

    assert len({plan_digest(site, RunOptions(), []) for site in sites}) == 3
    assert wishes_of(sites[0].nodes[0]) == wishes_of(sites[1].nodes[0])


def test_only_the_accepted_finding_stops_counting():
    harmful = Acceptance(code="sbe-model", reason="Close enough")
    items = findings(NO_LINK, harmful, FreeSpace={"gigabytes": 1}, models=("Another",))

    assert {(item.code, item.action, item.accepted_because) for item in items} == {
        ("no-link", "Info", REASON),
        ("low-free-space", "Blocked", None),
        ("sbe-model", "Blocked", None),
    }


def test_a_site_with_an_accepted_critical_passes_and_is_not_known():
    report = r.report(r.found("n01", *findings(NO_LINK), accepted=(NO_LINK,)), options=RunOptions(strict=True))
    report = report.model_copy(update={"doubts": doubts(report, cases.node(), ())})

    assert (report.exit_code, verdict(report).can_deploy) == (0, "not_known")
    assert "<failure" not in junit(report)
    assert all(REASON in render(report) for render in (junit, markdown, page))


def test_the_approver_sees_an_acceptance_that_covers_nothing_yet_and_it_costs_no_yes():
    plan = r.plan(r.found("n01", r.DNS, accepted=(NO_LINK,)), mode="apply")
    notice = approval_notice(plan, r.START, ("approver@example.com",), "https://example.com/api")

    assert REASON in notice.html and REASON in notice.card.text
    assert doubts(r.report(r.found("n01", r.TIME, accepted=(NO_LINK,))), cases.node(), ()) == ()


def test_an_acceptance_can_cover_one_finding_of_its_kind():
    first, *others = (item.id for item in findings() if item.code == "no-link")
    [one] = site_in(accepting(NO_LINK.model_dump() | {"only": first.upper()})).nodes[0].accepted

    items = findings(one)

    assert others
    assert [item.id for item in items if item.accepted_because] == [first]
    assert [item.id for item in items if item.code == "no-link" and item.action == "Blocked"] == others
    assert "no-link, only" in markdown(r.report(r.found("n01", *items, accepted=(one,))))
    assert NO_LINK.model_dump().keys() == {"code", "reason"}
