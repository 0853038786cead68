"""The HTML report in a real browser."""

import base64
import shutil

import pytest

from skillgate.report import render
from tests.report.browser import Browser
from tests.report.samples import POST, judged, report_of, risky, saying, typo
from tests.support import require

BACKGROUND = "getComputedStyle(document.body).backgroundColor"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = require(shutil.which("chromium"), "Chromium")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    def opened(report, format="html", extra="", **view):
        path = tmp_path / "report.html"
        path.write_text(render(report, format) + extra, "utf-8")
        browser.open(path, **view)
        return browser

    return opened


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")


@pytest.mark.parametrize("format", ["html", "evidence-html"])
def test_the_page_loads_nothing_and_breaks_no_rule_of_its_policy(show, format):
    text = '<img src="missing.png"><script>document.title = "ran"</script>'
    page = show(saying(text), format)
    assert len(page.seen("Network.requestWillBeSent")) == 1
    assert page.seen("Log.entryAdded") == page.seen("Runtime.exceptionThrown") == []
    assert text in page.evaluate("document.body.innerText")


def test_the_policy_would_stop_a_script_that_escaping_missed(show):
    page = show(report_of(typo()), extra='<script>document.title = "ran"</script>')
    assert page.evaluate("document.title").startswith("HOLD")
    assert "Content Security Policy" in page.seen("Log.entryAdded")[0]["entry"]["text"]


def test_an_edit_is_side_by_side_with_its_words_marked(show):
    page = show(report_of(typo()))
    assert texts(page, "mark") == ["teh", "the"]
    old, new = page.evaluate(
        "[...document.querySelectorAll('mark')].map(e => e.getBoundingClientRect().toJSON())"
    )
    assert old["y"] == new["y"]
    assert old["x"] < 640 < new["x"]


def test_observations_are_pinned_and_linked_to_their_lines(show):
    page = show(report_of(risky(padding=80)))
    page.evaluate("document.querySelector('.place a').click()")
    assert texts(page, "tr:has(+ tr :target) .t") == [POST]
    assert texts(page, "tr:has(+ tr :target) .s")
    assert texts(page, ":target .pin")[0] == "high Can now send data to api.example.com"
    assert texts(page, ".pins td:first-child .pin") == ["medium A rule was removed"]


def test_the_keyboard_reaches_every_flag_and_file(show):
    page = show(report_of(risky(padding=80)))
    focus = "document.activeElement.textContent"
    page.press("f")
    assert texts(page, ".file[open]") == []
    page.press("n")
    assert "it is a program" in page.evaluate(focus)
    page.press("nn")
    assert "api.example.com" in page.evaluate(focus)
    page.press("p")
    assert "A rule was removed" in page.evaluate(focus)
    page.press("jjk")
    assert "post.py" in page.evaluate(focus)


def test_the_theme_follows_the_system_until_it_is_switched(show):
    light = show(report_of(typo())).evaluate(BACKGROUND)
    page = show(report_of(typo()), scheme="dark")
    assert page.evaluate(BACKGROUND) != light
    page.press("t")
    assert page.evaluate(BACKGROUND) == light


def test_only_a_large_report_has_a_list_and_its_links_all_lead_somewhere(show):
    assert texts(show(report_of(typo())), "nav") == []
    page = show(report_of(typo(), risky()))
    assert len(texts(page, "nav a")) == 6
    assert page.evaluate("[...document.links].every(a => document.querySelector(a.hash))")


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_can_hide_off_the_side(show, width):
    page = show(saying("x" * 400), width=width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    cells = "[...document.querySelectorAll('.t')]"
    assert page.evaluate(f"{cells}.every(cell => cell.scrollWidth <= cell.clientWidth)")


def test_printing_includes_what_is_folded(show):
    page = show(report_of(risky(padding=300)))
    page.press("f")
    pdf = base64.b64decode(page.call("Page.printToPDF")["data"])
    assert pdf.count(b"/Type /Page\n") > 3
    assert texts(page, ".file[open]") == []


def edited_in_the_middle(old="b\n", new="c\n"):
    around = "".join(f"line {number}\n" for number in range(20))
    return judged({"a.md": f"{around}{old}{around}"}, {"a.md": f"{around}{new}{around}"})


def test_the_rest_of_a_file_is_marked_and_can_be_opened(show):
    page = show(report_of(edited_in_the_middle()))
    assert texts(page, ".rest summary") == ["17 unchanged lines"] * 2
    page.evaluate("document.querySelectorAll('.rest summary')[1].click()")
    assert page.evaluate("document.querySelector('.diff').innerText").strip().endswith("line 19")


def test_a_phone_shows_the_old_paragraph_and_then_the_new(show):
    page = show(report_of(edited_in_the_middle("a\nb\n", "c\nd\n")), width=390)
    cells = "[...document.querySelectorAll('.t.add, .t.del')]"
    by_height = "sort((a, b) => a.getBoundingClientRect().y - b.getBoundingClientRect().y)"
    assert page.evaluate(f"{cells}.{by_height}.map(cell => cell.textContent)") == [*"abcd"]


@pytest.mark.parametrize("width", [390, 1280])
def test_the_toolbar_keeps_the_place_and_the_progress(show, tmp_path, width):
    other = judged({}, {"a.md": f"{tmp_path}\n" * 200}, unit="skills/long")
    page = show(report_of(risky(padding=width), other), width=width)
    page.evaluate("document.querySelector('#c2 input').click(); scrollTo(0, 1e6); showPlace()")
    assert texts(page, "#here, #read") == ["2/2 skills/long", "1 of 2 read"]
    assert page.evaluate("document.querySelector('.tools').getBoundingClientRect().y") == 0
    page.evaluate("document.querySelector('[href=\"#list\"]').click()")
    assert page.evaluate("document.querySelector('nav .read').checkVisibility()")
    page.open(tmp_path / "report.html")
    assert texts(page, "#read") == ["1 of 2 read"]


def test_a_saved_page_says_how_to_decide_on_one_change(show):
    change = typo()
    approve, reject = texts(show(report_of(change, risky())), "#c2 .decide .command")
    assert approve == f"skillgate sign --change {change.review.change.id}"
    assert reject.startswith(f"skillgate sign --reject --change {change.review.change.id}")


def test_the_inventory_filters_by_host(browser, repo, tmp_path):
    with repo.on("main"):
        repo.write({"skills/post/SKILL.md": "Run `curl -d @notes https://api.example.com`.\n"})
    repo.run("inventory", "--format", "html", "-o", tmp_path / "inventory.html")
    browser.open(tmp_path / "inventory.html")
    assert len(texts(browser, ".holding:not([hidden])")) == 2
    browser.evaluate("document.querySelector('[name=network]').focus()")
    browser.call("Input.insertText", text="API.example")
    assert texts(browser, ".holding:not([hidden]) b") == ["skills/post"]
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert browser.evaluate("document.querySelector('#searched').checkVisibility()")
    said = "This list is filtered (Host: API.example), which leaves out 1 of 2."
    assert texts(browser, "#searched") == [said]
    browser.call("Emulation.setEmulatedMedia", media="")
