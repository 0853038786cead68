"""Answers one question from the guard: JSON in, and {"message": TEXT or null} out.

A message blocks the call. It says that a change is held and under what id, and never what the
review will show, which an agent could otherwise tune its change against.
"""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from skillgate.agents import runtimes
from skillgate.agents.disk import names
from skillgate.agents.disk.drift import Sweep, sweep
from skillgate.agents.disk.survey import meets
from skillgate.agents.disk.watchfile import publish
from skillgate.agents.drafts import edits
from skillgate.agents.drafts.edits import EditError
from skillgate.agents.drafts.workspace import Workspace
from skillgate.agents.guard.core import GATE_IS_CLOSED
from skillgate.agents.guard.watch import STATE_FOLDER, Watch, is_within
from skillgate.agents.ledger.guarded import Gate, opened
from skillgate.agents.ledger.records import Held, runtime_of, timestamp
from skillgate.agents.notify import Announcement
from skillgate.errors import SkillgateError
from skillgate.layout import is_under
from skillgate.model import Snapshot

Request = Mapping[str, Any]

_AT_START = "found at the start of session "
_RELOAD_SECONDS = 10


def answer(request: Request) -> str | None:
    event = request["event"]
    path = Path(request["home"])
    # The protocol of a question does not change whose home it is about.
    home = runtimes.home_type(runtime_of(path / STATE_FOLDER) or request["runtime"])(path)
    if event in ("ping", "memory"):
        from skillgate.memory.guard import refusal

        with opened(home, read_only=True) as gate:
            policy = gate.authority.policy
        return refusal(request["args"], policy) if event == "memory" else None
    with opened(home) as gate:
        swept = sweep(gate, _origin(request), by_agent=event == "ran")
        message = _EVENTS[event](gate, swept, request)
        announcement = Announcement(gate)
        publish(gate)
    announcement.send()
    return message


def _origin(request: Request) -> str:
    """Where the drift that this request finds is said to come from."""
    if request["event"] == "ran":
        return str(request["tool"])
    return _AT_START + session if (session := request.get("session")) else "found on disk"


def _write(gate: Gate, _: Sweep, request: Request) -> str | None:
    workspace, tool = Workspace(gate), request["tool"]
    touched: list[str] = []
    try:
        steps = list(
            runtimes.home_type(request["runtime"]).edits(
                tool, request["args"], request["cwd"], workspace
            )
        )
        touched = [path for step in steps for path in edits.paths(step)]
        if not any(map(workspace.is_gated, touched)):
            return GATE_IS_CLOSED if _reaches_gate(gate, touched) else None
        workspace.apply(steps)
    except EditError as error:
        said = [f"skillgate could not hold this change, and nothing was written. {error}"]
        if any(meets(unit.path, touched) for unit in gate.ledger.drafts()):
            said.append("This skill has a draft, so the text includes your earlier held edits.")
        return " ".join([*said, *_rejections(gate, touched)])
    saved = workspace.save(tool, touched)
    said = [_outcome(gate, held) for held in saved]
    if any(held.status == "pending" for held in saved):
        said.append(
            "The files stay as they were until then, and your further edits add to the same draft. "
            "This is not a failure: do not retry or write it another way. Tell the user."
        )
    unchanged = "skillgate wrote nothing: with this edit the skill is exactly as it was signed."
    return " ".join([*(said or [unchanged]), *_rejections(gate, touched)])


def _reaches_gate(gate: Gate, paths: list[str]) -> bool:
    watch = Watch(str(gate.home.path))
    outside = (str(gate.home.place(path)) for path in paths if gate.survey.root(path) is None)
    return any(is_within(place, watch.private + watch.settings) for place in outside)


def _outcome(gate: Gate, held: Held) -> str:
    if held.status == "rejected":
        return f"skillgate refused this change to {held.unit.path}: it has been rejected before."
    command = shlex.join((*gate.home.command, "approve"))
    return (
        f"skillgate held this change to {held.unit.path} for review, as {held.id}. "
        f"It takes effect once a person runs `{command}`."
    )


def _rejections(gate: Gate, paths: list[str]) -> Iterator[str]:
    for held in gate.ledger.tell_rejections(lambda held: meets(held.unit.path, paths)):
        note = f' Their note: "{held.note}"' if held.note else ""
        yield f"A reviewer rejected the earlier change {held.id} to {held.unit.path}.{note}"


def _ran(gate: Gate, swept: Sweep, _: Request) -> str | None:
    said = [_outcome(gate, held) for held in swept.restored]
    if said:
        said.insert(0, "A skill had changed when this call ended. The signed files are put back.")
        said.append("Do not retry or write it another way. Tell the user.")
    said += [
        f"skillgate could not put back a skill, so it will not load. {f}" for f in swept.failures
    ]
    return (
        " ".join([*said, *_rejections(gate, [held.unit.path for held in swept.restored])]) or None
    )


def _shell(gate: Gate, swept: Sweep, request: Request) -> str | None:
    cwd = gate.home.name(request["cwd"])
    for path in _unsigned(gate, swept):
        if is_under(cwd, path) or "/".join(path.split("/")[-2:]) in request["text"]:
            return _refusal(path)
    return None


def _read(gate: Gate, swept: Sweep, request: Request) -> str | None:
    read = [gate.home.name(place) for place in request["paths"]]
    unsigned = (path for path in _unsigned(gate, swept) if any(is_under(r, path) for r in read))
    return next(map(_refusal, unsigned), None)


def _invoke(gate: Gate, swept: Sweep, request: Request) -> str | None:
    """A load from Claude Code's copy in memory, which follows the disk only after a delay."""
    name = request["name"]
    if path := _unsigned_named(gate, swept, name):
        return _refusal(path)
    lately = timestamp(time.time() - _RELOAD_SECONDS)
    for event in (event for event in gate.ledger.events if event.event == "restored"):
        if event.by.startswith(_AT_START):
            # The reload that the hook asks for reaches the Skill tool, but not a typed command.
            cached, advice = event.by == f"{_AT_START}{request.get('typed_in')}", "in a new session"
        else:
            cached, advice = event.time > lately, f"in {_RELOAD_SECONDS} seconds"
        displaced = gate.change(gate.ledger.held[event.change]).after if cached else Snapshot()
        if not _spellings(name).isdisjoint(names.of(gate, displaced)):
            return (
                f"skillgate has put back the signed {event.unit}, and the unsigned text may "
                f"still be cached. Try again {advice}."
            )
    return None


def _load(gate: Gate, swept: Sweep, request: Request) -> str | None:
    """Only a signed skill's name passes, since Hermes would also load from its quarantine."""
    name = request["name"].strip("/")
    if path := _unsigned_named(gate, swept, name):
        return _refusal(path)
    if any(name in names.of(gate, state) for state in gate.survey.present.values()):
        return None
    # PLUGIN:SKILL is Hermes's to resolve, unless it would fall back to a path in a skills folder.
    fallbacks = [root / name.replace(":", "/", 1) for root in gate.survey.roots]
    if ":" in name and "/" not in name and not any(path.parent.exists() for path in fallbacks):
        return None
    held = [h for h in gate.ledger.pending() if h.unit.path.rpartition("/")[2] in _spellings(name)]
    waiting = f" A change to it waits for review, as {held[-1].id}." if held else ""
    return f"skillgate found no signed skill named '{name}'.{waiting} skills_list shows the names."


def _spellings(name: str) -> set[str]:
    return {name, name.rpartition(":")[2], name.rpartition("/")[2]}


def _unsigned_named(gate: Gate, swept: Sweep, name: str) -> str | None:
    unsigned = _unsigned(gate, swept)
    for unit, state in gate.survey.present.items():
        if unit.path in unsigned and not _spellings(name).isdisjoint(names.of(gate, state)):
            return unit.path
    return None


def _unsigned(gate: Gate, swept: Sweep) -> list[str]:
    """What must not be used: units that drift, cannot be read or hold bytecode that will not go."""
    troubled = [*gate.survey.problems, *map(gate.home.name, gate.survey.litter)]
    units = (u.path for u in gate.survey.present if any(is_under(p, u.path) for p in troubled))
    return [*(change.unit.path for change in swept.left), *units]


def _refusal(path: str) -> str:
    return (
        f"skillgate refused this: {path} is not as it was signed, and cannot be used until a "
        "person approves or restores it. Tell the user."
    )


_EVENTS: dict[str, Callable[[Gate, Sweep, Request], str | None]] = {
    "write": _write,
    "shell": _shell,
    "ran": _ran,
    "load": _load,
    "invoke": _invoke,
    "read": _read,
    "turn": lambda *_: None,
}


if __name__ == "__main__":
    try:
        print(json.dumps({"message": answer(json.load(sys.stdin.buffer))}))
    except SkillgateError as error:
        sys.exit(error.cause)
