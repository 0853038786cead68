from skillgate.core import limits
from skillgate.core.model import File
from skillgate.report import lines
from skillgate.report.html.syntax import Colours
from tests.report.samples import judged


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


def test_highlighting_stops_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(limits, "HIGHLIGHT_SECONDS", 0)
    assert marked("a b c\n", "a b d\n") == []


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
