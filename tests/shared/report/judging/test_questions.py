"""A site that has a cluster is never spoken to as one that is still to be deployed."""

import pytest

from shared.items import Item
from shared.parameters.of_run import parameter_file_of
from shared.report.formats.markdown import markdown
from shared.spec.problems import SpecError
from tests.support import reports as r
from tests.support.sites import site_spec

CRITICAL = Item(**dict(r.FINDING) | {"severity": "critical", "code": "no-link"})
ENDINGS = {
    "ready": ([r.TIME], {}),
    "in part": ([r.TIME], {"options": {"steps": ["Time"]}}),
    "with findings": ([CRITICAL], {}),
    "not ready": ([Item(**dict(CRITICAL) | {"action": "Blocked"})], {}),
}
QUESTIONS = {
    "in_service": "Is the cluster in order?",
    "gaining_a_node": "Can I add the node?",
    "repairing_a_node": "Can I repair the node?",
    None: "Is the cluster in order?",  # An earlier release's report shows only that it has members.
}


@pytest.mark.parametrize(("items", "changes"), ENDINGS.values(), ids=ENDINGS)
@pytest.mark.parametrize(("lifecycle", "question"), QUESTIONS.items())
def test_a_running_cluster_is_not_told_of_a_deployment(lifecycle, question, items, changes):
    report = r.report(r.found("n01", *items, cluster_member=True), lifecycle=lifecycle, **changes)

    text = markdown(report)

    assert question in text
    assert [words for words in ("I deploy", "before you deploy", "validation") if words in text] == []
    with pytest.raises(SpecError, match="deployed already"):
        parameter_file_of(site_spec(1), report)


def test_a_deployment_under_way_is_to_be_waited_for():
    text = markdown(r.report(r.found("n01", r.BLOCKED), lifecycle="being_deployed"))

    assert "Is the cluster deployed? No." in text
    assert "let it finish" in text
