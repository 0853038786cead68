"""Answers one question from the guard: JSON in, and {"message": TEXT or null} out.

A message blocks the call. It says that a change is held and under what id, and never what the
review will show, which an agent could otherwise tune its change against.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.answers import loading, writing
from skillgate.agents.enforce.answers.question import Question, Request, session_of
from skillgate.agents.enforce.drift import sweep
from skillgate.agents.enforce.gate import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.hook.watch import STATE_FOLDER
from skillgate.agents.ledger.records import runtime_of
from skillgate.agents.review.notify import Announcement
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SkillgateError

_EVENTS: dict[str, Callable[[Question], str | None]] = {
    "shell": loading.shell,
    "ran": writing.ran,
    "load": loading.unsigned,
    "invoke": loading.invoke,
    "read": loading.read,
    "news": writing.news,
    "turn": lambda _: None,
}


def answer(request: Request) -> str | None:
    event, path = request["event"], Path(request["home"])
    # The protocol of a question does not change whose home it is about.
    home = runtimes.home_type(runtime_of(path / STATE_FOLDER) or request["runtime"])(path)
    if event in ("ping", "memory"):
        from skillgate.hermes.memory.guard import refusal

        with opened(home, read_only=True) as gate:
            policy = gate.authority.policy
        return refusal(request["args"], policy) if event == "memory" else None
    sharing.settle(home)
    owners = sharing.owners(home)
    if event == "write":
        return _write([home, *owners], request)
    said, is_known = [], event != "load"
    for each in (*owners, home):  # A home's watch can only be current after those that it asks.
        with _asking(each, request) as question:
            said.append(_EVENTS[event](question))
            is_known = is_known or loading.is_signed_name(question)
            if each is home and not (is_known or any(said)):
                return loading.unknown(question)
    return " ".join(filter(None, said)) or None


def _write(homes: list[Home], request: Request) -> str | None:
    """The first ledger that can hold it does. Failing that, the first reason why none could."""
    reasons = []
    for home in homes:
        with _asking(home, request) as question:
            is_taken, message = writing.write(question)
        if is_taken:
            return message
        reasons.append(message)
    return next(filter(None, reasons), None)


@contextmanager
def _asking(home: Home, request: Request) -> Iterator[Question]:
    by_agent, asker = request["event"] == "ran", session_of(request)
    with opened(home) as gate:
        appends = by_agent and ">>" in request.get("text", "")
        origin = request["tool"] if by_agent else loading.origin(request)
        swept = sweep(gate, origin, by_agent=by_agent, session=asker * by_agent, appends=appends)
        yield Question(gate, swept, request)
        announcement = Announcement(gate)
        publish(gate)
    announcement.send()


if __name__ == "__main__":
    try:
        print(json.dumps({"message": answer(json.load(sys.stdin.buffer))}))
    except SkillgateError as error:
        sys.exit(error.cause)
