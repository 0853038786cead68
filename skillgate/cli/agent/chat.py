"""/skillgate in an agent's chat. The arguments are a runtime and a home; its words are the input.

A chat proves no identity and holds no key, so it can list, show and reject, and never approve.
"""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.review import briefing, naming
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SkillgateError
from skillgate.core.text import count
from skillgate.report import lines, wording
from skillgate.report.sentences import Sentence

_USAGE = (
    "`/skillgate` lists what waits. Then: `/skillgate show NAME`, `/skillgate reject NAME NOTE`."
)
_LISTED = 15
_SENTENCES = 8
_DIFF_CHARACTERS = 2500  # with the rest, about what one message holds


def answer(home: Home, words: str) -> list[str]:
    verb, name, note = [*words.split(None, 2), "", "", ""][:3]
    if verb in ("", "list", "pending"):
        return list(_listing(LedgerDesk(home).cases()))
    if verb == "approve":
        return [f"Approving takes your key, so do it in a terminal: {_command(home, 'approve')}"]
    if verb not in ("show", "reject") or not name:
        return [_USAGE]
    cases = LedgerDesk(home).cases(naming.named([name]))
    if not cases:
        return [f"No waiting change has the id or the name {briefing.code(name)}.", _USAGE]
    if len(cases) > 1:
        # A skill's name can mean a hand edit as well as a draft.
        rows = (f"- `{case.id[:8]}` {_summary(case)}" for case in cases[:_LISTED])
        return [f"{len(cases)} changes have that name. Give one id:", *rows, *_rest(len(cases))]
    (case,) = cases
    if verb == "show":
        return list(_shown(case))
    outcome = case.desk.reject_unsigned(case, note.strip())
    return [f"Rejected `{case.id[:8]}` to {briefing.code(briefing.skill(case))}. {outcome}"]


def _listing(cases: list[HeldCase]) -> Iterator[str]:
    if not cases:
        yield "No change is waiting."
        return
    yield f"{count(len(cases), 'change')} waiting:"
    groups = briefing.groups(cases)
    for group in groups[:_LISTED]:
        worst = group.cases[0]
        which = f"`{worst.id[:8]}`" if len(group.cases) == 1 else group.description
        yield f"- {briefing.code(group.skill)} ({which}): {_summary(worst)}"
    yield from _rest(len(groups))
    yield "Next: `/skillgate show NAME` or `/skillgate reject NAME NOTE`."


def _summary(case: HeldCase) -> str:
    review = case.judgement.review
    return f"{review.severity}, {case.age} ago. {briefing.sentences(review, 1)[0]}"


def _rest(total: int) -> list[str]:
    return [f"And {total - _LISTED} more."] if total > _LISTED else []


def _shown(case: HeldCase) -> Iterator[str]:
    review = case.judgement.review
    yield f"{briefing.code(briefing.skill(case))} (`{case.id[:8]}`): {review.severity}."
    for text in (case.provenance, *case.judgement.verdict.reasons):
        yield briefing.sentence(Sentence(text))
    yield from (f"- {sentence}" for sentence in briefing.sentences(review, _SENTENCES))
    rows = [
        row
        for diff in map(lines.readable, review.files)
        for row in (f"{diff.path} ({wording.file_status(diff)})", *diff.notes, *lines.unified(diff))
    ]
    room = _DIFF_CHARACTERS
    shown = [row for row in rows if (room := room - len(row) - 1) >= 0]
    yield briefing.fence(shown)
    if left_out := len(rows) - len(shown):
        whole = _command(case.home, "show", case.id[:8])
        yield f"This is not the whole diff: {count(left_out, 'more line')} in {whole}"
    yield f"Approve it in a terminal: {_command(case.home, 'approve', case.id[:8])}"


def _command(home: Home, *words: str) -> str:
    return briefing.code(shlex.join((*home.command, *words)))


def _main(runtime: str, path: str) -> None:
    try:
        said = answer(runtimes.home_type(runtime)(Path(path)), sys.stdin.buffer.read().decode())
    except SkillgateError as error:
        said = [briefing.sentence(Sentence(text)) for text in (error.cause, error.cure)]
    sys.stdout.buffer.write("\n".join(said).encode())


if __name__ == "__main__":
    _main(*sys.argv[1:])
