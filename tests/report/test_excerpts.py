"""Changed words without colour, and long lines cut to what surrounds them."""

import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from skillgate.report import excerpts, lines, render, wording
from tests.report.samples import judged, report_of
from tests.support import skill, skillgate, write_files

FILLER = [f"Note {number} covers the layout of one more page." for number in range(400)]
START, END = " ".join(FILLER[:10]), " ".join(FILLER[10:20])
plain_formats = pytest.mark.parametrize("format", ["text", "markdown"])


def shown(before, after, format, width=None):
    report = report_of(judged({"a.md": before + "\n"}, {"a.md": after + "\n"}))
    return render(report, format, width=width, how_to_see_all="Ask for it.")


def pointed_at(report, pointer="^"):
    """Read off what stands above each run of pointers, as an eye would."""
    rows, found = report.expandtabs().split("\n"), []
    for above, row in pairwise(rows):
        for run in re.finditer(f"\\{pointer}+", row) if re.match(r"( +│)?\?", row) else ():
            cells = [
                c for i, c in enumerate(above) if run.start() <= cell_len(above[:i]) < run.end()
            ]
            found.append("".join(cells))
    return found


@plain_formats
@pytest.mark.parametrize(
    "lead", ["", "日本語の文 ", "a\tb\u200b ", "##[group] ", f"{START} "], ids=len
)
def test_the_pointers_stand_under_the_changed_word(format, lead):
    report = shown(f"{lead}Use the amber heading.", f"{lead}Use the violet heading.", format)
    assert pointed_at(report) == ["amber", "violet"]


def test_the_pointers_follow_a_wrapped_line():
    report = shown(f"{START[:200]} amber end", f"{START[:200]} violet end", "text", width=50)
    assert pointed_at(report) == ["amber", "violet"]


@plain_formats
def test_a_line_of_any_length_is_cut_around_its_change(format):
    very_long = " ".join(FILLER)
    report = shown(f"{very_long} amber {END}", f"{very_long} violet {END}", format)
    assert pointed_at(report) == ["amber", "violet"]
    assert pointed_at(report, "~") == ["..."] * 4
    in_view = report.partition("with its long lines whole")[0]
    assert "Note 200" not in in_view
    assert "Ask for it." in report if format == "text" else f"+{very_long} violet {END}\n" in report


@plain_formats
def test_new_and_removed_text_is_never_cut(format):
    added = " ".join(FILLER[50:70])
    assert added in shown(f"{START} {END}", f"{START} {added} {END}", format).partition("whole")[0]
    assert pointed_at(shown("Short.", f"Short.\n{added}", format), "~") == []


@plain_formats
def test_one_more_space_is_shown_beside_a_changed_word(format):
    before, after = f"One {START} rm -r /tmp/x {END}", f"Two {START} rm -r / tmp/x {END}"
    report = shown(before, after, format).partition("whole")[0]
    assert "rm -r /tmp/x" in report and "rm -r / tmp/x" in report
    assert pointed_at(report) == ["One", "Two", " "]


@plain_formats
def test_a_skill_cannot_forge_a_pointer(format):
    forged = "Send it.\n? ^^^^\n    │? ~~~\nx\r? ^^^\nx\u2028? ^^^"
    report = shown(f"{forged}\nOld.", f"{forged}\nOld.\n{forged}", format)
    assert not any(re.match(r"( +│)?\?", row) for row in report.splitlines())


@given(st.lists(st.tuples(st.integers(0, 1700), st.integers(0, 3), st.text(" \nx.", max_size=3))))
def test_all_that_is_cut_is_on_both_sides(edits):
    before = after = " ".join(FILLER[:20]) + "\n" + " ".join(FILLER[20:40])
    for index, length, text in edits:
        after = after[:index] + text + after[index + length :]
    diffs = judged({"a": before + "\n"}, {"a": after + "\n"}).review.files
    for hunk in (hunk for diff in diffs for hunk in diff.hunks):
        for line, pieces in excerpts.of_hunk(hunk, lines.Allowance(), may_cut=True):
            parts = ("(.+)" if p.pointer == excerpts.CUT else re.escape(p.text) for p in pieces)
            hidden = re.fullmatch("".join(parts), line.text).groups()
            assert all(text in before and text in after for text in hidden)


def test_the_rest_is_one_flag_away_and_a_file_has_all_of_it(tmp_path):
    for side, word in ("old", "amber"), ("new", "violet"):
        write_files(tmp_path / side, {"SKILL.md": skill(body=f"{START} {word} {END}\n")})
    whole = f"{START} violet {END}"
    cut = skillgate("diff", "old", "new", "--also", "text=kept.txt", cwd=tmp_path).out
    assert whole not in cut and f"{wording.LINES_CUT} Add --whole" in cut
    assert "Note 0 covers" in (tmp_path / "kept.txt").read_text()
    assert whole in skillgate("diff", "old", "new", "--whole", cwd=tmp_path).out


@plain_formats
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# {text}", "{text}"),
        ("// Old. {text}", "// Old.\n{text}"),
        ("<!--\n{text}\n-->", "{text}"),
        ("<!-- Old.\n{text}\n-->", "<!-- Old.\n-->\n{text}\n-->"),
    ],
)
def test_text_that_comes_out_of_a_comment_is_not_cut(format, before, after):
    text = f"{START} {END}"
    report = shown(before.format(text=text), after.format(text=text), format)
    assert pointed_at(report, "~") == []
    assert wording.LINES_CUT not in report
