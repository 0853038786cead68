import itertools
import time

from skillgate.core import limits
from skillgate.core.model import File
from skillgate.report import lines, render, wording
from skillgate.report.html.syntax import Colours
from tests.report.samples import judged, report_of


def marked(before, after):
    [hunk] = judged({"a": before}, {"a": after}).review.files[0].hunks
    marks = lines.changed_words(hunk, lines.Allowance())
    return [line.sign + line.text[start:end] for line in marks for start, end in marks[line]]


def test_a_word_slipped_into_a_rewrapped_paragraph_stands_out():
    before = "Check the dates and\nnever send the brief to anyone.\n"
    after = "Check the dates and always send\nthe brief to anyone.\n"
    assert marked(before, after) == ["-never", "+always"]


def test_neighbouring_words_make_one_mark():
    assert marked("Keep it here.\n", "Keep it safe and sound here.\n") == ["+safe and sound"]


def test_a_line_that_was_replaced_outright_has_no_marks():
    assert marked("one two three\n", "four five six\n") == []


def test_marks_are_bounded_by_size_and_the_report_says_when_some_are_left_out(monkeypatch):
    report = report_of(judged({"a": "a b c\n"}, {"a": "a b d\n"}))
    hours = itertools.count(step=3600)
    for clock in "monotonic", "thread_time", "process_time":
        monkeypatch.setattr(time, clock, lambda: next(hours))
    page = render(report, "html")
    assert "<mark>" in page and wording.MARKS_LEFT_OUT not in page
    monkeypatch.setattr(limits, "WORD_MARK_STEPS", 12)
    page = render(report, "html")
    assert "<mark>" not in page and wording.MARKS_LEFT_OUT in page


def tokens(name, text, number):
    colours = Colours(File.of(name, text.encode()), number, lines.Allowance())
    return colours.of(number, text.split("\n")[number - 1])


def test_code_after_a_long_string_is_coloured_as_code():
    text = '"""\nimport this\n"""\nimport os\n'
    assert ("import", "k") not in tokens("a.py", text, 2)
    assert ("import", "k") in tokens("a.py", text, 4)


def test_frontmatter_and_fences_take_their_own_language():
    text = "---\nname: brief\n---\n# Title\n```python\nimport os\n```\nimport it\n"
    assert ("name", "v") in tokens("SKILL.md", text, 2)
    assert ("# Title", "h") in tokens("SKILL.md", text, 4)
    assert ("import", "k") in tokens("SKILL.md", text, 6)
    assert {kind for _, kind in tokens("SKILL.md", text, 8)} == {""}
