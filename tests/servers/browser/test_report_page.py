import subprocess

import pytest

from shared.report.formats.page import page
from shared.report.model import ChangeResult
from shared.report.wording.cells import RESULTS
from shared.report.wording.grid import State
from tests.servers.browser.chromium import LAPTOP, PAPER, PHONE, Medium
from tests.servers.browser.recordings import RUNS, recorded
from tests.support import reports as r

MEDIA = {"phone": PHONE, "laptop": LAPTOP, "paper": PAPER}
# Just wide enough for the tables' columns, and for the grid's words.
TIGHTEST = {"tablet": Medium(961, 900), "small laptop": Medium(1217, 900)}
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
SIGNS = "return [...document.querySelectorAll(arguments[0])].map(each => getComputedStyle(each, '::before').content)"
BOX = "return document.querySelector(arguments[0]).getBoundingClientRect()"


def faults_on(browser, media, dark=False):
    found = {}
    for name, medium in media.items():
        browser.use(medium, dark)
        found[name] = browser.faults()
    return {name: faults for name, faults in found.items() if faults}


@pytest.mark.parametrize("name", RUNS)
def test_nothing_is_clipped_or_squeezed(browser, name):
    browser.show(page(recorded(name)))
    browser.evaluate(UNFOLD)
    assert faults_on(browser, MEDIA | TIGHTEST) == {}


def test_awkward_text_on_a_large_site_stays_text_and_fits(browser):
    text = "<img src=x onerror=alert(1)><script></script> 00-00-5E-00-53-13 https://198.51.100.10/" + "unbroken" * 20
    awkward = r.saying(text)
    (node,) = awkward.nodes
    place = {"switch": text[-80:], "port": text[-80:]}
    cable = {"port": "Slot 3 Port 1", "mac": "", "state": "wrong", "heard": place, "wanted": place, "note": text}
    long_names = {"switch": "00:00:5E:00:53:AA", "port": "TwentyFiveGigE1/0/21"}
    cables = [cable, cable | {"heard": long_names, "wanted": long_names}]
    items = [item for item in node.items if item.step != text]
    node = r.found("AZLSITE01NODE01", *items, error=text, timeline=node.timeline, cabling=cables)
    browser.show(page(awkward.model_copy(update={"nodes": (node, *r.large(150).nodes)})))
    assert browser.texts("img, script") == []
    assert "onerror" in browser.texts(".alert")[0]
    assert faults_on(browser, MEDIA) == {}


def test_a_phone_shows_the_answer_at_once_and_the_wipes_before_the_nodes(browser):
    browser.use(PHONE)
    browser.show(page(recorded("sixteen-nodes")))
    assert browser.evaluate(BOX, "#verdict")["bottom"] < PHONE.height
    assert browser.evaluate(BOX, "#wipes")["bottom"] < browser.evaluate(BOX, "#grid")["top"]
    assert [text.strip() for text in browser.texts("#wipes .outcome")] == ["DESTROY", "DESTROY"]


def test_a_call_with_a_problem_is_drawn_and_marked(browser):
    report = recorded("failed-node")
    browser.show(page(report))
    marked = """return [...document.querySelectorAll('.track .bar')]
        .filter(bar => getComputedStyle(bar, '::after').content == '"!"')
        .map(bar => getComputedStyle(bar).backgroundColor)"""
    colours = browser.evaluate(marked)
    assert len(colours) == len(browser.texts(".lane p")) > 0
    assert colours[0] != "rgba(0, 0, 0, 0)"


def test_each_result_and_each_state_has_a_sign_of_its_own(browser):
    items = [r.DNS.model_copy(update={"id": result.value}) for result in ChangeResult]
    changes = [{"step": item.step, "id": item.id, "result": item.id} for item in items]
    browser.use(PHONE)
    browser.show(page(r.applied(r.found("n01", *items, changes=changes))))
    signs = browser.evaluate(SIGNS, "#changes .outcome > div")
    assert len(set(signs) - {"none"}) == len(RESULTS)

    browser.show(page(recorded("wipe")))
    cells = "".join(f'<i class="state {state.name.lower()}"></i>' for state in State)
    browser.evaluate("document.querySelector('#grid .legend').innerHTML = arguments[0]", cells)
    assert len(set(browser.evaluate(SIGNS, "#grid .legend i")) - {"none"}) == len(State)


@pytest.mark.parametrize("name", ["wipe", "failed-node"])
def test_the_page_follows_dark_mode_but_paper_stays_white(browser, name):
    ground = "return getComputedStyle(document.body).backgroundColor"
    browser.show(page(recorded(name)))
    assert faults_on(browser, {"laptop": LAPTOP}, dark=True) == {}
    assert browser.evaluate(ground) == "rgb(18, 22, 29)"
    browser.use(PAPER, dark=True)
    assert browser.evaluate(ground) == "rgb(255, 255, 255)"


def test_a_printout_has_the_folded_sections_and_the_map(browser):
    report = recorded("wipe")
    browser.show(page(report))
    assert report.nodes[0].serial_number not in browser.texts("body")[0]
    browser.use(PAPER)
    reading = subprocess.run(["pdftotext", "-raw", "-", "-"], input=browser.pdf(), capture_output=True, check=True)
    printed = "".join(reading.stdout.decode().split())
    hashes = [call.script_sha256 for node in report.nodes for call in node.calls]
    wanted = [*hashes, *(node.serial_number for node in report.nodes), "Matchesthefile", "Movetotor-aEthernet1/21"]
    assert hashes and [text for text in wanted if text not in printed] == []


@pytest.mark.parametrize(
    ("style", "text", "fault"),
    [
        ("width: 500px", "wide", "needs a sideways swipe"),
        ("width: 50px; overflow: auto; white-space: nowrap", "off to the right", "clipped, or outside its box"),
        ("width: 50px; height: 20px; overflow: hidden", "cut off at the foot", "in a frame that hides part of it"),
        ("width: 20px", "a b c d e f g h i j", "squeezed"),
        ("width: 70px; overflow-wrap: anywhere", "198.51.100.10", "broken across lines"),
        ("width: 70px; line-height: 2px", "one over the other", "under other text"),
        ("color: #aaa", "grey", "too faint"),
        ("font-size: 7px", "tiny", "too small"),
    ],
)
def test_the_search_for_faults_finds_each_kind(browser, style, text, fault):
    browser.use(PHONE)
    browser.show(f'<!doctype html><p style="{style}">{text}</p>')
    assert fault in [found.partition(":")[0] for found in browser.faults()]
