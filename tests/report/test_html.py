"""The HTML report in a real browser."""

import base64
import shutil

import pytest

from skillgate.core.model import Finding, Location, Severity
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
    page.press("nnn")
    assert "api.example.com" in page.evaluate(focus)
    page.press("pp")
    assert "A rule was removed" in page.evaluate(focus)
    page.press("jjk")
    assert "post.py" in page.evaluate(focus)


@pytest.mark.parametrize(("key", "stop"), [("n", ".flagged"), ("j", ".file")])
def test_the_buttons_pass_every_stop(show, key, stop):
    page, reached = show(report_of(risky(padding=80), typo())), []
    stops = f"[...document.querySelectorAll('{stop}')]"
    for _ in texts(page, stop):
        page.click(f"[data-key={key}]")
        reached.append(page.evaluate(f"{stops}.indexOf(document.activeElement.closest('{stop}'))"))
    assert len(reached) > 2 and reached == list(range(len(reached)))


def test_each_place_of_a_flag_in_a_group_shows_its_own_lines(show):
    def fetching(name, above, lines_before=0):
        start = "\n" * lines_before + f"{above}\n" * 4
        edit = {"run.sh": f"{start}curl https://a.example.com\n"}
        place = Location(f"skills/{name}/run.sh", lines_before + 5)
        found = (Finding("fetch", Severity.HIGH, "It fetches", (place,)),)
        return judged({"run.sh": start}, edit, unit=f"skills/{name}", findings=found)

    page = show(report_of(fetching("a", "ls"), fetching("b", "ls", 9), fetching("c", "pwd")))
    page.evaluate("document.querySelectorAll('.summary details').forEach(d => d.open = true)")
    places = set(texts(page, ".place a"))
    assert places == {"skills/a/run.sh:5", "skills/b/run.sh:14", "skills/c/run.sh:5"}
    for place in places:
        links = "[...document.querySelectorAll('.place a')]"
        page.evaluate(f"{links}.find(a => a.textContent == '{place}').click()")
        (path,) = texts(page, ".file[open]:has(:target) > summary code")
        assert f"{path}:{texts(page, 'tr:has(+ tr :target) .n.add')[0]}" == place


def test_each_file_of_one_skill_can_be_marked_until_it_changes(show, tmp_path):
    files = {f"{number}.md": f"{tmp_path} {number}\n" for number in range(13)}
    page = show(report_of(judged({}, files)))
    page.click("#c1-f0 .mark")
    page.click("#c1-f1 .mark")
    assert texts(page, "#read") == ["2 of 13 read"] and len(texts(page, ".file[open]")) == 13
    page = show(report_of(judged({}, files | {"0.md": "Other.\n"})))
    assert texts(page, "#read") == ["1 of 13 read"]
    page.click("input.read")
    assert texts(page, "#read") == ["13 of 13 read"]


def test_on_a_phone_the_list_closes_and_a_finger_fits_each_button(show):
    page = show(report_of(risky(), typo()), width=390)
    buttons = "[...document.querySelectorAll('button, .button, .mark')]"
    heights = page.evaluate(f"{buttons}.map(b => b.getBoundingClientRect().height)")
    assert min(filter(None, heights)) >= 44
    for button, is_open in ('[href="#list"]', True), ("nav .close", False):
        page.click(button)
        assert page.evaluate("document.querySelector('nav').checkVisibility()") == is_open


def test_a_page_does_not_end_with_an_agent_that_is_not_there(show):
    assert "Hermes" not in show(report_of(typo())).evaluate("document.body.textContent")


def test_the_theme_follows_the_system_until_it_is_switched(show):
    light = show(report_of(typo())).evaluate(BACKGROUND)
    page = show(report_of(typo()), scheme="dark")
    assert page.evaluate(BACKGROUND) != light
    page.press("t")
    assert page.evaluate(BACKGROUND) == light


def test_only_a_large_report_has_a_list_and_its_links_all_lead_somewhere(show):
    assert texts(show(report_of(typo())), "nav") == []
    page = show(report_of(typo(), risky()))
    assert len(texts(page, "nav li a")) == 6
    assert page.evaluate("all('a:not(.close)').every(a => document.querySelector(a.hash))")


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
    assert texts(page, "#here, #read") == ["2/2 skills/long", "1 of 4 read"]
    assert page.evaluate("document.querySelector('.tools').getBoundingClientRect().y") == 0
    page.evaluate("document.querySelector('[href=\"#list\"]').click()")
    assert page.evaluate("document.querySelector('nav .read').checkVisibility()")
    page.open(tmp_path / "report.html")
    assert texts(page, "#read") == ["1 of 4 read"]


def test_a_saved_page_says_how_to_decide_on_one_change(show):
    change = typo()
    approve, reject = texts(show(report_of(change, risky())), "#c2 .decide .command")
    assert approve == f"skillgate sign --change {change.review.change.id}"
    assert reject.startswith(f"skillgate sign --reject --change {change.review.change.id}")


def test_a_scan_has_the_inventorys_search(browser, repo, tmp_path):
    repo.write({"skills/post/SKILL.md": "Run `curl -d @notes https://api.example.com`.\n"})
    repo.run("scan", ".", "--format", "html", "-o", tmp_path / "scan.html")
    browser.open(tmp_path / "scan.html")
    assert texts(browser, ".holding:not([hidden]) b") == ["post", "brief"]
    browser.type("[name=network]", "API.example")
    assert texts(browser, ".holding:not([hidden]) b") == ["post"]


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
