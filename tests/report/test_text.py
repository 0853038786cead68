import shlex

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import skillgate
from skillgate.core.text import visible
from skillgate.report import render, wording
from skillgate.report.text.terminal import Page
from tests.report.samples import judged, report_of, risky, typo
from tests.support import BRIEF, skill


def test_a_typo_takes_a_few_lines_and_its_command_signs_it(repo, alice):
    repo.commit({BRIEF: skill(body="Summarise the documents.\n")})
    report = skillgate.check(repo.top, base="main")
    lines = render(report, "text", width=80).splitlines()
    words = [line for line in lines if line and "│" not in line and "»" not in line]
    assert len(words) == 7
    assert max(map(len, words)) <= 80
    for needed in ("HOLD", "needs 1 signature", alice.name, "Hermes", wording.ATTESTS):
        assert any(needed in line for line in words)
    _, *command = shlex.split(words[-2].removeprefix("To sign: "))
    assert repo.run(*command, "--key", alice.private).status == 0
    assert repo.check().status == 0


def test_a_change_that_has_scrolled_away_is_offered_for_review_first():
    output = render(report_of(risky(padding=50)), "text", width=80)
    assert "To review and sign: skillgate sign\n" in output
    assert "Without a terminal: skillgate sign --change " in output


def test_nothing_is_wider_than_the_terminal():
    changes = [risky(), judged({}, {"a.md": "漢字 " * 90 + "x" * 300}, unit="skills/wide")]
    lines = render(report_of(*changes), "text", width=60).splitlines()
    assert max(map(cell_len, lines)) <= 60


def test_a_wrapped_line_cannot_pass_for_the_report():
    lines = render(report_of(judged({}, {"a": " " * 73 + "PASS  all is well"})), "text", width=80)
    assert all("│+" in line for line in lines.splitlines() if "PASS" in line)


def test_a_wrapped_name_cannot_pass_for_the_report():
    name = "x" * 52 + " PASS  1 change may land"
    lines = render(report_of(typo(), ungated=(name,)), "text", width=80).splitlines()
    assert [line for line in lines if "PASS" in line] == ["  " + name.partition(" ")[2]]


def test_the_changed_word_is_marked():
    output = render(report_of(typo()), "text", colour=True)
    assert "\x1b[7;31mteh\x1b[0m" in output
    assert "\x1b[7;32mthe\x1b[0m" in output


def test_a_long_report_is_complete_and_ends_with_the_verdict():
    text = "".join(f"line {number}\n" for number in range(50_000))
    output = render(report_of(judged({}, {"a": text})), "text")
    assert output.count("│+ line ") == 50_000
    assert "HOLD" in output[-600:]


@given(st.lists(st.text(st.sampled_from("ab 漢\u0301"), max_size=50), max_size=6))
def test_wrapping_drops_nothing(parts):
    page = Page(colour=False, width=24)
    page.write(*((part, "") for part in parts))
    rows = str(page).split("\n")
    assert rows[0] + "".join(row[2:] for row in rows[1:]) == visible("".join(parts))
    assert max(map(cell_len, rows)) <= 24
