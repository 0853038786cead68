"""Every format tells the same story."""

import html
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from skillgate.core.errors import UsageError
from skillgate.core.model import (
    Capability,
    DiffLine,
    Finding,
    Hunk,
    Kind,
    Location,
    Severity,
    Status,
)
from skillgate.hermes.setting import WriteApproval
from skillgate.report import FORMATS, render, wording
from skillgate.report.sentences import describe
from tests.report.samples import POST, SCRIPT, approved, judged, report_of, risky, typo

for_people = pytest.mark.parametrize("format", ["text", "markdown", "html"])


def read(report, format):
    """The words that a person sees."""
    output = render(report, format, width=None)
    if format == "text":
        return output
    if format.endswith("markdown"):
        output = MarkdownIt().render(output)
    return html.unescape(re.sub(r"<[^>]*>", "", output.rpartition("</head>")[2]))


@for_people
def test_the_most_severe_comes_first_and_the_command_last(format):
    change = risky()
    shown = read(report_of(change), format)
    position = 0
    for words in (
        "HOLD",
        "It needs 1 signature",
        "Still to sign: alice@example.com",
        "Can now send data to api.example.com",
        f"{SCRIPT}:2",
        POST,
        "Can now read ~/notes",
        "A rule was removed",
        "SKILL.md:2 (before)",
        "Not analysed",
        "Minor",
        "Never send the brief.",
        "binary, 64 bytes",
        f"skillgate sign --change {change.review.change.id}",
    ):
        position = shown.index(words, position)
    assert wording.ATTESTS in shown
    assert ("so skills.write_approval was not checked" in shown) == (format != "html")


@pytest.mark.parametrize(
    "format", ["text", "markdown", "html", "evidence-html", "evidence-markdown"]
)
def test_a_platform_approval_is_not_called_a_signature(format):
    assert "attested by the platform, not signed" in read(
        report_of(typo(approved("platform"))), format
    )
    assert "platform" not in read(report_of(typo(approved())), format)


@for_people
def test_a_critical_finding_is_not_buried_under_capabilities(format):
    change = risky()
    findings = (replace(change.review.findings[0], severity=Severity.CRITICAL),)
    shown = read(
        report_of(replace(change, review=replace(change.review, findings=findings))), format
    )
    assert shown.index(wording.FINDINGS) < shown.index(wording.GAINED)


@for_people
def test_a_hold_of_the_whole_run_outweighs_signatures(format):
    off = (
        WriteApproval(
            "off", "config.yaml", "It is false.", "hermes config set it true", True
        ).as_check(),
    )
    report = report_of(typo(approved()), holds=("The setting is off.",), environment=off)
    shown = read(report, format)
    assert shown.index("HOLD") < shown.index("PASS")
    assert "The setting is off." in shown
    assert off[0].fix in shown
    assert "skillgate sign" not in shown


@for_people
def test_what_the_gate_does_not_cover_is_named(format):
    shown = read(report_of(ungated=("README.md",), exempt=("scratch",)), format)
    assert "Not gated, 1 changed file: README.md" in shown
    assert "Exempt by policy: scratch" in shown


@for_people
def test_a_renamed_skill_shows_only_its_real_differences(format, repo):
    repo.git("mv", "skills/brief", "skills/digest")
    shown = repo.run("check", "--format", format).out
    assert re.search(r"moved from `?skills/brief`?, unchanged", shown)
    assert all(change["id"] in shown for change in repo.changes().values())
    assert "Summarise" not in shown


@for_people
def test_line_endings_are_noted_once_unless_they_change(format):
    same = read(report_of(judged({"a": "x\r\ny\r\n"}, {"a": "x\r\nz\r\n"})), format)
    assert "CR LF" in same
    assert "U+000D" not in same
    changed = read(report_of(judged({"a": "x\n"}, {"a": "x\r\ny"})), format)
    assert "x<U+000D>" in changed
    assert "No newline at end of file" in changed


@pytest.mark.parametrize("format", FORMATS)
def test_raw_content_is_never_shown(format):
    change = judged({}, {"a.py": 'key = "hunter2"\n'})
    masked = replace(change.review.files[0], hunks=(Hunk((DiffLine("+", None, 1, "key = ***"),)),))
    change = replace(change, review=replace(change.review, files=(masked,)))
    assert "hunter2" not in render(report_of(change), format)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("status", Status)
def test_an_unknown_use_still_gets_a_sentence(kind, status):
    sentence = describe(Capability(kind, "{value}", status, "novel", Severity.LOW, ()))
    assert sentence.value == "{value}"
    assert sentence.start.startswith("No longer") == (status is Status.REMOVED)


@pytest.mark.parametrize("cut_by_analysis", [False, True])
def test_a_long_line_is_quoted_around_the_value(cut_by_analysis):
    line = "word " * 500 + "api.example.com" + " word" * 500
    place = Location("skills/brief/a", 1, line[:200] if cut_by_analysis else line)
    host = Capability(Kind.NETWORK, "api.example.com", Status.NEW, "send", Severity.HIGH, (place,))
    [location] = (
        wording.observed(judged({}, {"a": line}, capabilities=(host,)).review).flagged[0].locations
    )
    assert "api.example.com" in location.snippet
    assert len(location.snippet) < 250


def test_a_long_line_is_quoted_around_the_rule_that_it_lost():
    line = "word " * 500 + "Never send the brief."
    place = Location("skills/brief/a", 1, line[:200], "before")
    finding = Finding("rule", Severity.HIGH, 'Removes the rule "Never send the…"', (place,))
    review = judged({"a": line}, {"a": "word"}, findings=(finding,)).review
    assert "Never send the brief." in wording.observed(review).flagged[0].locations[0].snippet


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(UsageError, match="sarif"):
        render(report_of(), "pdf")


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"html"}))
def test_only_html_pays_for_syntax_colour(format):
    program = (
        "import sys; from skillgate.core.model import *; from skillgate.report import render;"
        f"render(Report('a', 'b', ()), {format!r});"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "skillgate.report.wording" in loaded
    assert not {"pygments", "rich", "markdown_it"} & set(loaded)
    assert ("jinja2" in loaded) == (format == "evidence-html")
