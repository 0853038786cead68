"""Showing one change on a terminal, a page at a time, and asking for a decision."""

import sys
from dataclasses import dataclass, replace

from skillgate.cli.output import show, size_of, wants_colour, width_of
from skillgate.model import Decision, Report
from skillgate.report import render, wording
from skillgate.report.text.terminal import Page

_APPROVE = ("a", "approve", "y", "yes")
_REJECT = ("r", "reject")
_SKIP = ("s", "skip", "n", "no")
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Answer:
    decision: Decision | None  # None: skipped
    note: str = ""


def ask(report: Report) -> Answer:
    """Approval is offered only once the last line has been shown. The end of input skips."""
    colour, width = wants_colour(sys.stdout), width_of(sys.stdout)
    rows = render(replace(report, sign_command=()), "text", colour=colour, width=width)
    closing = Page(colour, width)
    closing.write((wording.ATTESTS, "dim"))
    subject = Page(colour, width)
    units = ", ".join(judgement.review.change.unit.path for judgement in report.changes)
    subject.write(("Your decision on ", ""), (units, "bold"))
    try:
        while True:
            show("\n")
            reply = _page_through(f"{rows}{closing}".split("\n")[:-1]) or _decide(subject)
            if reply in _APPROVE:
                return Answer(Decision.APPROVE)
            if reply in _REJECT:
                return Answer(Decision.REJECT, _read("Note for the author (optional): "))
            if reply in _SKIP:
                return Answer(None)
    except EOFError:
        return Answer(None)


def _page_through(rows: list[str]) -> str:
    """Show the rows. Return the reply, if the reviewer rejects or skips before the last."""
    height = max(size_of(sys.stdout).lines - 2, _FEWEST_ROWS)
    shown = 0
    while True:
        show("".join(f"{row}\n" for row in rows[shown : shown + height]))
        shown += height
        if shown >= len(rows):
            return ""
        reply = _read(
            f"-- {100 * shown // len(rows)}% -- Enter for more, [e]nd, [r]eject, [s]kip: "
        )
        reply = reply.lower()
        if reply in _REJECT + _SKIP:
            return reply
        if wants_colour(sys.stdout):
            show("\x1b[A\x1b[2K")  # take the question out of the middle of the diff
        if reply in ("e", "end", *_APPROVE):
            height = len(rows)


def _decide(subject: Page) -> str:
    show(str(subject))
    while True:
        reply = _read("[a]pprove, [r]eject, [s]kip or [v]iew again? ").lower()
        if reply in (*_APPROVE, *_REJECT, *_SKIP, "v", "view"):
            return reply


def _read(question: str) -> str:
    show(question)
    try:
        line = sys.stdin.readline()
        if not line:
            raise EOFError
    except UnicodeDecodeError:
        return _read(f"That was not valid {sys.stdin.encoding}. {question}")
    except (EOFError, KeyboardInterrupt):
        show("\n")
        raise
    return line.strip()
