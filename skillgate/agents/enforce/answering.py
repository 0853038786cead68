"""Answering one question from the hook, about a call or a turn.

A message for the agent says that a change is held and under what id, and never what the
review will show, which an agent could otherwise tune its change against.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.announcing import Announcement
from skillgate.agents.enforce.answers import loading, remembering, turns, writing
from skillgate.agents.enforce.answers.question import Question, Request, reached_by, session_of
from skillgate.agents.enforce.drift import Call, leaves_edits, sweep
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import screening
from skillgate.agents.enforce.memory.screening import Author, MemoryCheck, Screen
from skillgate.agents.enforce.opening import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.hook import background, running
from skillgate.agents.hook.answer import Answer, block, joined, tell
from skillgate.agents.ledger.records import Held
from skillgate.agents.runtimes.interface import Home
from skillgate.core.analyser import Analyser

_EVENTS: dict[str, Callable[[Question], Answer]] = {
    "shell": lambda question: block(loading.shell(question)),
    "load": lambda question: block(loading.unsigned(question)),
    "invoke": lambda question: block(loading.invoke(question)),
    "read": lambda question: joined(block(loading.read(question)), turns.enter(question)),
    "enter": turns.enter,
    "job": lambda question: turns.job(question, question.request["name"]),
    "delegate": turns.delegate,
    "ran": lambda question: joined(
        tell(writing.ran(question)), turns.paused_jobs(question), turns.stop(question)
    ),
    "start": turns.start,
    "prompt": turns.prompt,
    "news": turns.news,
    "turn": lambda _: Answer(),
}
# Any message in answer to another event would block the call.
_TAKE_NEWS = ("ran", "start", "prompt", "news")
_MEMORY_EVENTS = {"memory": remembering.by_tool, "memory file": remembering.by_file}
_LOADING = ("load", "invoke", "job", "delegate", "prompt")
_STILL_AUDITING = (
    "skillgate stopped this: Git has brought a revocation, and the check of what it takes back is "
    "still running. Try again in a minute. If this lasts, the user can run `skillgate agent sync`."
)


def answer(home: Home, request: Request, analyser: Analyser, needs_review: MemoryCheck) -> Answer:
    """Bring the disk in step with every ledger that the home uses, and then answer."""
    event = request["event"]
    if event == "ping":
        with opened(home, read_only=True) as gate:
            _ = gate.ledger.authority
        return Answer()

    written = request.get("paths", ()) if event == "write" else ()
    home = home.covering(written, entered=reached_by(request))
    sharing.settle(home)
    owners = sharing.owners(home)
    if event in _MEMORY_EVENTS:
        with _asking(home, request, analyser, needs_review) as question:
            return block(_MEMORY_EVENTS[event](question, needs_review))
    for owner in owners:  # Its own agent may never have a turn.
        background.sync_if_due(sys.executable, owner.runtime, str(owner.path), wait=0)
    if event == "write":
        return block(_write([home, *owners], request, analyser, needs_review))
    said, is_known = [], event != "load"
    for each in (*owners, home):  # A home's watch can only be current after those that it asks.
        with _asking(each, request, analyser, needs_review) as question:
            if event in _LOADING and question.gate.has_new_pull():
                said.append(block(_STILL_AUDITING))
            revoked = sharing.revoked_for(home, question.gate)
            said.append(_EVENTS[event](question._replace(revoked_by_asker=revoked)))
            if event in _TAKE_NEWS:
                said.append(tell(screening.outcome(question.gate, question.swept.entries)))
            is_known = is_known or loading.is_signed_name(question)
            if each is home and not (is_known or joined(*said).blocks):
                return block(loading.unknown(question))
    return joined(*said)


def _write(
    homes: list[Home], request: Request, analyser: Analyser, needs_review: MemoryCheck
) -> str | None:
    """Offer a write to each ledger until one holds it. If none does, return the first reason."""
    reasons = []
    for home in homes:
        with _asking(home, request, analyser, needs_review) as question:
            is_taken, message = writing.write(question)
        if is_taken:
            return message
        reasons.append(message)
    return next(filter(None, reasons), None)


def _sweep_memory(gate: Gate, request: Request, needs_review: MemoryCheck) -> list[Held]:
    """Hold the instructions that are new in memory. Where a person's edit stays, so do these."""
    if request["event"] == "ran":
        return Screen(gate, needs_review, request["tool"], session_of(request)).sweep(Author.AGENT)
    if not leaves_edits(gate):
        author = Author.AGENT
    elif not running.any_call(str(gate.home.path)):
        author = Author.OTHER
    else:  # That call may have written it. An event that cannot tell the agent leaves it there.
        author = Author.AGENT if request["event"] in _TAKE_NEWS else Author.UNDECIDED
    return Screen(gate, needs_review, "found on disk", "").sweep(author)


@contextmanager
def _asking(
    home: Home, request: Request, analyser: Analyser, needs_review: MemoryCheck
) -> Iterator[Question]:
    with opened(home, with_past=False) as gate:
        if request["event"] == "ran":
            call = Call(session_of(request), appends=">>" in request["text"])
            swept = sweep(gate, analyser, request["tool"], call)
        else:
            swept = sweep(gate, analyser, loading.origin(request))
        gate.pause_jobs()
        swept.entries = _sweep_memory(gate, request, needs_review)
        yield Question(gate, swept, request)
        announcement = Announcement(home, gate.ledger)
        publish(gate)
    announcement.send()
