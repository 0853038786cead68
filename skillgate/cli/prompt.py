"""Showing a proposal on a terminal, a page at a time, and asking for a decision."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from skillgate.cli.output import show, size_of, wants_colour, width_of
from skillgate.core.model import Decision, Report
from skillgate.core.text import some
from skillgate.report import render, wording
from skillgate.report.text.terminal import Page

_APPROVE = ("a", "approve", "y", "yes")
_REJECT = ("r", "reject")
_SKIP = ("s", "skip", "n", "no")
_LEAVE, _VIEW = ("l", "leave", "leave out"), ("v", "view")
_WHOLE = ("w", "whole")
_HOW_TO_SEE_ALL = "To see it, answer w when you are asked to decide."
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Answer:
    decision: Decision | None  # None: skipped
    note: str = ""


def ask(report: Report, objections: Sequence[str | None]) -> list[Answer]:
    """Show a report, and return an answer for each change. An objection bars its approval.

    Approval is offered only once the last line has been shown. The end of input skips them all.
    """
    colour, width = wants_colour(sys.stdout), width_of(sys.stdout)
    as_text = partial(render, replace(report, sign_command=()), "text", colour=colour, width=width)
    rows = as_text(how_to_see_all=_HOW_TO_SEE_ALL)
    closing = _page()
    closing.write((wording.ATTESTS, "dim"))
    sheet = _Sheet([judgement.review.change.unit.path for judgement in report.changes], objections)
    reply = "v"
    try:
        while reply not in _SKIP:
            if reply in _WHOLE:
                rows = as_text()
            if reply in (*_VIEW, *_WHOLE):
                show("\n")
                lines = f"{rows}{closing}".split("\n")[:-1]
                reply = _page_through(lines, may_reject=len(objections) == 1)
                continue
            if reply in _REJECT:
                sheet.mark("reject")
            elif reply in _LEAVE and len(objections) > 1:
                sheet.mark("leave out")
            if not sheet.is_open or (reply in _APPROVE and sheet.count(Decision.APPROVE)):
                return sheet.answers
            reply = sheet.ask()
    except EOFError:
        pass
    return [Answer(None)] * len(objections)


class _Sheet:
    """The decisions so far. Whatever can be approved and is not marked will be."""

    def __init__(self, units: list[str], objections: Sequence[str | None]) -> None:
        self._units, self._objections = units, objections
        self.answers = [Answer(None if why else Decision.APPROVE) for why in objections]
        self.is_open = True

    def count(self, decision: Decision | None) -> int:
        return sum(answer.decision is decision for answer in self.answers)

    def ask(self) -> str:
        page = _page()
        page.write(("Your decision on ", ""), (some(self._units), "bold"))
        for unit, answer, why in zip(self._units, self.answers, self._objections, strict=True):
            if answer.decision is Decision.APPROVE:
                continue
            if answer.decision is Decision.REJECT:
                mark = "To reject"
            else:
                mark = "Cannot be approved" if why else "Left out"
            page.write((f"{mark}: {unit}", "yellow"), lead=[("  ", "")])
        show(str(page))
        return _read(f"{', '.join(self._options())} or [v]iew again? ").lower()

    def _options(self) -> list[str]:
        ready = self.count(Decision.APPROVE)
        if len(self._units) == 1:
            approve, others = "[a]pprove", ["[r]eject", "[s]kip"]
        else:
            which = "all" if ready == len(self._units) else "the other"
            approve = f"[a]pprove {which} {ready}"
            others = ["[r]eject", "[l]eave out", "[s]kip all"]
        return [approve, *others] if ready else others

    def mark(self, verb: str) -> None:
        chosen = self._choose(verb) if len(self._units) > 1 else [0]
        answer = Answer(None)
        if verb == "reject" and chosen:
            answer = Answer(Decision.REJECT, _read("Note for the author (optional): "))
        for index in chosen:
            self.answers[index] = answer
        self.is_open = not chosen or bool(self.count(Decision.APPROVE))

    def _choose(self, verb: str) -> list[int]:
        page = _page()
        for number, unit in enumerate(self._units, 1):
            page.write((unit, ""), lead=[(f"{number:>4}  ", "dim")])
        show(str(page))
        while True:
            words = (
                _read(f"Which to {verb}? Give numbers, names or `all`: ").replace(",", " ").split()
            )
            meant = [self._meant_by(word) for word in words]
            if all(meant):
                return [index for indexes in meant for index in indexes]
            show("One of those is not in the list.\n")

    def _meant_by(self, word: str) -> list[int]:
        return [
            index
            for index, unit in enumerate(self._units)
            if word in ("all", str(index + 1)) or f"/{unit}".endswith(f"/{word}")
        ]


def _page() -> Page:
    return Page(wants_colour(sys.stdout), width_of(sys.stdout))


def _page_through(rows: list[str], *, may_reject: bool) -> str:
    """Show the rows. Return the reply, if the reviewer rejects or skips before the last."""
    height = max(size_of(sys.stdout).lines - 2, _FEWEST_ROWS)
    shown = 0
    while True:
        show("".join(f"{row}\n" for row in rows[shown : shown + height]))
        shown += height
        if shown >= len(rows):
            return ""
        ways_out = "[r]eject, [s]kip" if may_reject else "[s]kip"
        options = f"Enter for more, [e]nd, {ways_out}"
        reply = _read(f"-- {100 * shown // len(rows)}% -- {options}: ").lower()
        if reply in _SKIP or (may_reject and reply in _REJECT):
            return reply
        if wants_colour(sys.stdout):
            show("\x1b[A\x1b[2K")  # take the question out of the middle of the diff
        if reply in ("e", "end", *_APPROVE):
            height = len(rows)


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
