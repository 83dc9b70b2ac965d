import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from cli.main import app
from shared.report.formats.render import Format, file_names, files, render
from shared.report.model import Report
from shared.report.text import printable
from tests.support import reports as r

SCHEMA = Path(__file__).parents[4] / "docs" / "report.schema.json"
PIECES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "]]><!-- &amp; -->",
    "[link](https://example.com)",
    "![a](b)",
    "| a | b |",
    "\n\n# heading\n",
    "`code` **bold** _slanted_ ~~gone~~ $x$",
    "C:\\SBE\\",
    "{{ 7 * 7 }}",
    "\x00\x1b[2J\x9b\u202e\uffff",
    "Grüße_日本語",
]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=4).map(lambda parts: f"a{''.join(parts)}z")
seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.structure, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag != "wbr" and attributes not in ([("class", "whole")], [("class", "long")]):  # These only guide wrapping.
            self.structure.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def text_of(report, format):
    return render(report, format).data.decode()


def as_page(report, format):
    text = text_of(report, format)
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(text) if format is Format.MARKDOWN else text)


def junit(report):
    return ElementTree.fromstring(render(report, Format.JUNIT).data)


@pytest.mark.parametrize("format", [Format.HTML, Format.MARKDOWN])
@seeded
@given(awkward)
@example("a" + "".join(PIECES) + "z")
def test_text_stays_text_on_a_page(format, text):
    page, harmless = as_page(r.saying(text), format), as_page(r.saying("harmless"), format)
    assert page.structure == harmless.structure
    assert page.text == harmless.text.replace("harmless", printable(text))


@seeded
@given(awkward)
@example("a" + "".join(PIECES) + "z")
def test_text_stays_text_in_data(text):
    report = r.saying(text)
    assert junit(report).find(".//error").get("message") == f"error: {printable(text)}"
    assert Report.model_validate_json(text_of(report, Format.JSON)) == report
    events = map(json.loads, files(report, "report")["events.jsonl"].data.decode().splitlines())
    assert {event["node"] for event in events if "node" in event} == {text}


def test_markdown_mentions_nobody_and_keeps_addresses_searchable():
    text = text_of(r.saying("@owners #12 https://example.com :tada: 00:00:5E:00:53:11 clear_storage"), Format.MARKDOWN)
    assert not any(live in text for live in ("@owners", "#12", "https://", ":tada:"))
    assert "00:00:5E:00:53:11 clear_storage" in text


def test_markdown_cuts_long_tables_but_never_the_wipes():
    text = text_of(r.plan(*(r.found(f"n{n}", r.WIPE, r.rename(f"n{n}")) for n in range(150))), Format.MARKDOWN)
    assert text.count("| DESTROY |") == 150
    assert "51 more rows" in text


def test_the_page_needs_nothing_else():
    page = as_page(r.large(), Format.HTML)
    assert not {tag for tag, _ in page.structure} & {"script", "link", "img", "iframe"}
    assert "url(" not in page.text


@pytest.mark.parametrize(
    ("report", "failing"),
    [
        (r.report(r.found("n01", r.TIME, r.FINDING)), []),
        (r.plan(r.found("n01", r.DNS)), []),
        (r.plan(r.found("n01", r.DNS), options={"fail_on_changes": True}, exit_code=1), ["Run", "Dns"]),
        (r.plan(r.found("n01", r.DNS, r.BLOCKED)), ["Run", "SanVerify"]),
        (r.report(r.found("n01", r.TIME, restart_required=[{"system": "n01"}])), ["Run", "Restart"]),
        (r.report(r.found("n01", error="offline"), exit_code=2), ["Run", "Node"]),
        (r.report(r.found("n01", r.TIME), outcome="stale", exit_code=1), ["Run"]),
    ],
)
def test_junit_fails_exactly_when_the_run_does(report, failing):
    root = junit(report)
    assert [case.get("name") for case in root.iter("testcase") if case[0].tag in ("failure", "error")] == failing
    assert int(root.get("failures")) + int(root.get("errors")) == len(failing)


def test_the_files_of_a_run():
    report = r.applied(r.changed("n01", r.DNS))
    assert list(files(report, "plan")) == ["plan.json", "plan.html", "plan.md", "plan.xml"]
    left = files(report, "report")
    shown_by_browsers = {"application/json", "text/html", "text/plain", "application/xml"}
    assert {file.content_type.partition(";")[0] for file in left.values()} == shown_by_browsers
    events = [json.loads(line)["event"] for line in left["events.jsonl"].data.splitlines()]
    assert events == ["requested", "read", "decided", "apply", "restart", "boot", "read", "ended"]


@pytest.mark.parametrize("format", Format)
def test_a_run_that_stopped_before_any_node_renders(format):
    assert "No such package" in text_of(r.report(error="No such package", outcome="not_ready", exit_code=2), format)


def test_the_published_schema_is_current_and_describes_reports():
    published = json.loads(SCHEMA.read_text(encoding="utf-8"))
    current = json.loads(CliRunner().invoke(app, ["schema", "--report"]).stdout)
    assert published == current, "run `rackready schema --report > docs/report.schema.json`"
    jsonschema.validate(json.loads(text_of(r.saying("text"), Format.JSON)), published)


def test_every_file_has_the_label_before_its_verdict():
    written = files(r.applied(r.changed("n01", r.DNS), label="Rehearsal"), "report")

    assert list(written) == file_names("report")
    for name, file in written.items():
        text = file.data.decode().split("<body>")[-1]
        assert "Rehearsal" in "\n".join(text.splitlines()[:3]), name
