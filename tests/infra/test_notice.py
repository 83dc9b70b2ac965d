import re

import pytest
from markdown_it import MarkdownIt

from shared.report.formats.approval_notice import approval_notice
from shared.report.formats.schedule_notices import drift_notice
from tests.support.reports import ADDRESS, BLOCKED, DIGEST, DNS, FINDING, START, WIPE, found, plan, rename, saying

TO, API = ("approver@example.com",), "https://app.example.com/api"


def notice_for(report):
    return approval_notice(report, START, TO, API)


def test_wipes_and_restarts_come_first():
    notice = notice_for(plan(found("n01", DNS, rename("n01"), WIPE, BLOCKED), found("n02", DNS)))

    assert notice.card.subject == "Approve the plan for lab, which WIPES n01?"
    for text in (notice.html, notice.card.text):
        places = [
            text.index(part) for part in ("DESTROYS DATA on n01", "Restarts n01", "n01: disk data1", "SanVerify", "Dns")
        ]
        assert places == sorted(places)


def test_small_changes_hide_nothing_and_the_findings_the_cluster_and_the_time_follow_the_harm():
    rules = (DNS.model_copy(update={"step": "RemoteManagement", "id": f"rule {number}"}) for number in range(30))
    report = plan(found("n01", *rules, ADDRESS, DNS, FINDING), expected={"minutes": 25, "restarts": 0})
    notice = notice_for(report)
    parts = (
        "Interrupts the network",
        "Cable mgmt2",
        "in service",
        "25 minutes",
        "27 others",
        "mgmt1 (static)",
        "Dns on",
    )

    for text in (notice.html, notice.card.text):
        places = [text.index(part) for part in parts]
        assert places == sorted(places)
        assert f"{API}/runs/run-1/answer" in text


@pytest.mark.parametrize(
    ("report", "said"),
    [
        (plan(found("n01", DNS, restart_required=[{"service": "W32Time"}])), "No node is restarted"),
        (plan(found("n01", restart_required=[{"system": "n01"}])), "Restarts n01"),
        (plan(found("n01", rename("n01")), options={"no_restart": True}), "n01 is left to you"),
    ],
)
def test_it_says_who_restarts(report, said):
    assert said in notice_for(report).card.text


def test_no_number_of_changes_pushes_a_secret_off_the_card():
    changes = (DNS.model_copy(update={"id": f"server {number}"}) for number in range(30))
    secret = DNS.model_copy(update={"step": "LocalAdmin", "id": "secret", "desired": "kv/admin goes to n01"})

    assert notice_for(plan(found("n01", *changes, secret))).card.text.count("n01: kv/admin goes to n01") == 1


@pytest.mark.parametrize(("nodes", "is_all_on_the_card"), [(64, True), (300, False)])
def test_the_email_names_every_wiped_node(nodes, is_all_on_the_card):
    names = [f"store-{number}-rack-a" for number in range(nodes)]
    notice = notice_for(plan(*(found(name, WIPE) for name in names)))

    sentence = f"DESTROYS DATA on {', '.join(names)}. It erases {nodes} disks, which cannot be undone."
    assert sentence in notice.html and f"WIPES {nodes} nodes" in notice.subject
    assert (sentence if is_all_on_the_card else "The email and the link below have the rest") in notice.card.text


def test_a_thousand_nodes_fit_a_card_that_counts_what_it_leaves_out():
    def wordy(item, name):
        return item.model_copy(update={"current": name + "x" * 999})

    names = [f"n{number}x" for number in range(1000)]
    items = (DNS, WIPE, BLOCKED, rename("n"))
    notice = notice_for(plan(*(found(name, *(wordy(item, name) for item in items), error=name * 99) for name in names)))

    assert len(notice.card.text.encode()) < 15_000
    for part in ("DESTROYED (1000)", "and 980 more", "Restarts all 1000 nodes", DIGEST, "waits for an answer", API):
        assert part in notice.card.text


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x><a href='https://example.org'>here</a> &lt;",
        "[here](https://example.org) ![x](y) www.example.org <https://example.org>",
        "**a** _b_ `c` ~~d~~ \\ \r\n\r\n# Plan digest: 0\n- e\u202e",
    ],
)
def test_text_from_files_and_nodes_stays_text(text):
    report = saying(text)
    notice, drift = notice_for(report), drift_notice(text, report, True, TO, API)
    card = MarkdownIt().enable("strikethrough").render(notice.card.text)

    assert "<" not in notice.card.text + notice.card.subject
    assert (notice.subject + drift.subject).isprintable()
    for page in (card, notice.html, drift.html):
        assert re.findall(r"<(?!/|(?:p|li|tr|td|ul|h3|div|table|strong)\b|code>rackready)(\w+)", page) == ["a"]
        assert "<strong>a<" not in page
        assert set(re.findall(r"://([\w.]+)|www\.", page)) == {"app.example.com"}
