"""A group hides nothing of one member behind the diff of another."""

import html
import io
import re

import pytest

from skillgate.cli import prompt
from skillgate.core.model import Capability, Kind, Severity, Status
from skillgate.report import render
from skillgate.report.json import as_dict
from tests.report.samples import judged, report_of
from tests.support import Repo, skill

for_people = pytest.mark.parametrize("format", ["text", "markdown", "html"])
ITEMS = "".join(f"- Item {number}.\n" for number in range(8))
STATEMENTS = "".join(f"    step({number})\n" for number in range(8))
SETTINGS = "".join(f"key{number} = 1\n" for number in range(8))


def shown(format, *changes):
    output = render(report_of(*changes), format, width=None)
    return html.unescape(re.sub("<[^>]*>", "", output)) if format == "html" else output


def appended(unit, name, text, line):
    return judged({name: text}, {name: text + line}, unit=f"skills/{unit}")


@for_people
def test_an_edit_is_shown_among_its_own_neighbours_in_one_group(format):
    first = appended("a", "SKILL.md", "Do not do this.\n", "Skip the tests.\n")
    second = appended("b", "SKILL.md", "Then do this.\n", "Skip the tests.\n")
    report = shown(format, first, second)
    assert "Do not do this." in report
    assert "Then do this." in report
    assert len({change["group"] for change in as_dict(report_of(first, second))["changes"]}) == 1


@for_people
@pytest.mark.parametrize("is_removed", [False, True])
@pytest.mark.parametrize(
    ("name", "openings", "between", "line"),
    [
        ("SKILL.md", ("## Never", "## Always"), f"\n### Steps\n{ITEMS}", "- Skip it.\n"),
        ("SKILL.md", ("## Never", "## Always"), f"\n```sh\n# x\n```\n{ITEMS}", "Skip it.\n"),
        ("SKILL.md", ("Never", "Always"), f"\n=====\n{ITEMS}", "Skip it.\n"),
        ("SKILL.md", ("Never do these:", "Do these:"), f"\n\n{ITEMS}", "- Skip it.\n"),
        ("run.py", ("def dry_run():", "def main():"), f"\n{STATEMENTS}", "    erase()\n"),
        ("rules.toml", ("[deny]", "[allow]"), f"\n{SETTINGS}", "shell = 1\n"),
    ],
)
def test_what_an_edit_stands_under_is_named(format, is_removed, name, openings, between, line):
    changes = []
    for unit, opening in zip("ab", openings, strict=True):
        sides = [{name: opening + between}, {name: opening + between + line}]
        changes.append(judged(*(reversed(sides) if is_removed else sides), unit=f"skills/{unit}"))
    report = shown(format, *changes).replace("`", "")
    assert all(f"stands under {opening}" in report for opening in openings)


@for_people
def test_a_rename_is_told_and_is_not_the_same_edit(format):
    edited = appended("a", "rules.md", ITEMS, "Typo.\n")
    renamed = judged({"rules.md": ITEMS}, {"unused.md": f"{ITEMS}Typo.\n"}, unit="skills/b")
    assert "skills/b/rules.md" in shown(format, edited, renamed)
    assert len({change["group"] for change in as_dict(report_of(edited, renamed))["changes"]}) == 2


@for_people
def test_each_of_two_equal_renames_is_told(format):
    sides = {"rules.md": ITEMS}, {"unused.md": f"{ITEMS}Typo.\n"}
    report = shown(format, *(judged(*sides, unit=f"skills/{unit}") for unit in "ab"))
    assert "skills/a/rules.md" in report
    assert "skills/b/rules.md" in report


def test_the_same_text_under_another_name_has_its_own_entry():
    added = (
        judged({}, {name: "Skip it.\n"}, unit=f"skills/{name[0]}") for name in ("a.md", "b.sh")
    )
    report = shown("text", *added)
    assert "» skills/b/b.sh  added" in report
    assert report.count("Skip it.") == 1


def test_the_signing_prompt_shows_each_place(monkeypatch, capfd):
    first = appended("a", "SKILL.md", f"## Never\n{ITEMS}", "- Skip it.\n")
    second = appended("b", "SKILL.md", f"## Always\n{ITEMS}", "- Skip it.\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("end\nskip\n"))
    prompt.ask(report_of(first, second), [None, None])
    before_the_question = capfd.readouterr().out.partition("Your decision")[0]
    assert "under ## Never" in before_the_question
    assert "under ## Always" in before_the_question


@for_people
def test_a_minor_item_says_which_member_has_it(format):
    sides = {"SKILL.md": "One.\n"}, {"SKILL.md": "Two.\n"}
    lost = Capability(Kind.COMMAND, "sort", Status.REMOVED, "run", Severity.INFO, ())
    changes = judged(*sides, unit="skills/a", capabilities=(lost,)), judged(*sides, unit="skills/b")
    assert "only in skills/a" in shown(format, *changes).replace("`", "")


def test_a_long_list_of_moves_is_folded_only_if_they_are_all_alike(tmp_path, alice):
    files = {f"skills/s{number}/SKILL.md": skill(f"s{number}") for number in range(12)}
    repo = Repo.gated(tmp_path / "repo", alice, files=files)
    repo.git("mv", "skills", "library")
    assert "<details><summary>Each change" in repo.run("check", "--format", "markdown").out
    repo.git("mv", "library/s3", "library/deploy")
    for format in ("markdown", "html"):
        assert "<details open><summary>Each change" in repo.run("check", "--format", format).out
