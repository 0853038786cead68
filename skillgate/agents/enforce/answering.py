"""Answering one question from the hook, about a call or a turn.

A message for the agent says that a change is held and under what id, and never what the
review will show, which an agent could otherwise tune its change against.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.announcing import Announcement
from skillgate.agents.enforce.answers import loading, turns, writing
from skillgate.agents.enforce.answers.question import Question, Request, session_of
from skillgate.agents.enforce.drift import Call, sweep
from skillgate.agents.enforce.opening import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.hook.answer import Answer, block, joined, tell
from skillgate.agents.runtimes.interface import Home
from skillgate.core.analyser import Analyser

_EVENTS: dict[str, Callable[[Question], Answer]] = {
    "shell": lambda question: block(loading.shell(question)),
    "load": lambda question: block(loading.unsigned(question)),
    "invoke": lambda question: block(loading.invoke(question)),
    "read": lambda question: joined(block(loading.read(question)), turns.enter(question)),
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


def answer(home: Home, request: Request, analyser: Analyser) -> Answer:
    """Bring the disk in step with every ledger that the home uses, and then answer."""
    event = request["event"]
    if event in ("ping", "memory"):
        with opened(home, read_only=True) as gate:
            policy = gate.ledger.authority.policy
        return block(home.memory_refusal(request["args"], policy) if event == "memory" else None)

    home = home.covering(request.get("paths", ()) if event == "write" else ())
    sharing.settle(home)
    owners = sharing.owners(home)
    if event == "write":
        return block(_write([home, *owners], request, analyser))
    said, is_known = [], event != "load"
    for each in (*owners, home):  # A home's watch can only be current after those that it asks.
        with _asking(each, request, analyser) as question:
            said.append(_EVENTS[event](question))
            is_known = is_known or loading.is_signed_name(question)
            if each is home and not (is_known or joined(*said).blocks):
                return block(loading.unknown(question))
    return joined(*said)


def _write(homes: list[Home], request: Request, analyser: Analyser) -> str | None:
    """Offer a write to each ledger until one holds it. If none does, return the first reason."""
    reasons = []
    for home in homes:
        with _asking(home, request, analyser) as question:
            is_taken, message = writing.write(question)
        if is_taken:
            return message
        reasons.append(message)
    return next(filter(None, reasons), None)


@contextmanager
def _asking(home: Home, request: Request, analyser: Analyser) -> Iterator[Question]:
    with opened(home) as gate:
        if request["event"] == "ran":
            call = Call(session_of(request), appends=">>" in request["text"])
            swept = sweep(gate, analyser, request["tool"], call)
        else:
            swept = sweep(gate, analyser, loading.origin(request))
        gate.pause_jobs()
        yield Question(gate, swept, request)
        announcement = Announcement(home, gate.ledger)
        publish(gate)
    announcement.send()
