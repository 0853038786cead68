"""The prompt and the progress line, on a real pseudo-terminal."""

import os
import select
import sys
import termios
from contextlib import contextmanager

from skillgate.cli import output
from skillgate.cli.prompt import Answer, ask
from skillgate.core.model import Decision
from tests.report.samples import judged, report_of, typo

END_OF_INPUT = "\x04"
LONG = judged({}, {"SKILL.md": "".join(f"step {number}\n" for number in range(60))})


@contextmanager
def terminal(monkeypatch):
    """Yields the user's end of an 80 by 24 terminal."""
    user, program = os.openpty()
    termios.tcsetwinsize(program, (24, 80))
    with (
        monkeypatch.context() as patch,
        os.fdopen(program, "w", encoding="utf-8") as screen,
        os.fdopen(os.dup(program), encoding="utf-8") as keyboard,
    ):
        patch.setenv("TERM", "xterm")
        patch.setenv("NO_COLOR", "1")
        for name, stream in (("stdin", keyboard), ("stdout", screen), ("stderr", screen)):
            patch.setattr(sys, name, stream)
        yield user
    os.close(user)


def shown(user, wait=0.1):
    content = b""
    while select.select([user], [], [], 0.1 if content else wait)[0]:
        content += os.read(user, 65_536)
    return content.decode(errors="replace")


def asked(monkeypatch, change, typed):
    with terminal(monkeypatch) as user:
        os.write(user, typed.encode(errors="surrogateescape"))
        return ask(report_of(change), [None])[0], shown(user)


def test_approve(monkeypatch):
    answer, screen = asked(monkeypatch, typo(), "a\n")
    assert answer == Answer(Decision.APPROVE)
    assert "+ Check the dates." in screen
    assert "Signing attests" in screen
    assert "\x1b" not in screen


def test_reject_asks_for_a_note(monkeypatch):
    answer, _ = asked(monkeypatch, typo(), "r\nNot this host.\n")
    assert answer == Answer(Decision.REJECT, "Not this host.")


def test_enter_and_stray_words_decide_nothing(monkeypatch):
    assert asked(monkeypatch, typo(), "\n\nalmost\ns\n")[0] == Answer(None)


def test_a_typo_fits_on_one_page(monkeypatch):
    assert "Enter for more" not in asked(monkeypatch, typo(), "s\n")[1]


def test_a_note_in_another_encoding_is_asked_for_again(monkeypatch):
    answer, _ = asked(monkeypatch, typo(), "r\ncaf\udce9\ncafe\n")
    assert answer == Answer(Decision.REJECT, "cafe")


def test_the_end_of_input_skips(monkeypatch):
    assert asked(monkeypatch, typo(), END_OF_INPUT)[0] == Answer(None)


def test_a_long_change_stops_at_each_page(monkeypatch):
    answer, screen = asked(monkeypatch, LONG, "\ns\n")
    assert answer == Answer(None)
    assert "step 30" in screen
    assert "step 59" not in screen


def test_approval_waits_for_the_last_line(monkeypatch):
    answer, screen = asked(monkeypatch, LONG, f"a\n{END_OF_INPUT}")
    assert answer == Answer(None)
    assert screen.index("step 59") < screen.index("[a]pprove")


def test_the_change_can_be_viewed_again(monkeypatch):
    answer, screen = asked(monkeypatch, typo(), "v\na\n")
    assert answer == Answer(Decision.APPROVE)
    assert screen.count("+ Check the dates.") == 2


def test_progress_shows_only_on_a_long_run_and_is_erased(monkeypatch):
    with terminal(monkeypatch) as user:
        with output.progress("Quick"):
            pass
        with output.progress("Slow"):
            during = shown(user, wait=30)
        assert during.startswith("\rSlow (")
        assert shown(user).endswith(" \r")


def test_a_long_line_is_cut_until_the_reviewer_asks_for_all_of_it(monkeypatch):
    rest = "Then go on. " * 30 + "Finally."
    change = judged({"SKILL.md": f"Ask. {rest}\n"}, {"SKILL.md": f"Guess. {rest}\n"})
    assert "Finally." not in asked(monkeypatch, change, "a\n")[1]
    answer, screen = asked(monkeypatch, change, "w\ne\na\n")
    assert "Finally." in screen
    assert answer.decision is Decision.APPROVE
