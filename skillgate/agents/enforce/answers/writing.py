"""Calls that write: before a file tool, and after a shell."""

import shlex
from collections.abc import Iterator, Sequence

from skillgate.agents import runtimes
from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.answers.question import Question
from skillgate.agents.enforce.drafts import copies
from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.hook.guard import GATE_IS_CLOSED
from skillgate.agents.hook.watch import Watch, is_within
from skillgate.agents.ledger.records import Held, Records
from skillgate.agents.ledger.units import meets
from skillgate.agents.runtimes import edits
from skillgate.agents.runtimes.edits import EditError
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import Snapshot
from skillgate.core.text import some


def write(question: Question) -> tuple[bool, str | None]:
    """Return whether this ledger has taken the write, and what to tell the agent."""
    gate, request = question.gate, question.request
    workspace, tool = Workspace(gate, session=question.session), request["tool"]
    runtime = runtimes.home_type(request["runtime"])
    touched: list[str] = []
    try:
        steps = list(runtime.edits(tool, request["args"], request["cwd"], workspace))
        touched = [path for step in steps for path in edits.paths(step)]
        is_gated = any(map(workspace.is_gated, touched))
        is_exempt = all(workspace.is_exempt(workspace.owner(path)) for path in touched)
        if not (is_gated or (is_exempt and tool in runtime.staging_tools)):
            return False, GATE_IS_CLOSED if _reaches_gate(gate.home, gate.survey, touched) else None
        workspace.apply(steps)
    except EditError as error:
        said = [f"skillgate could not hold this change, and nothing was written. {error}"]
        if any(meets(unit.path, touched) for unit in gate.records.drafts_for(question.session)):
            said.append("This skill has a draft, so the text includes your earlier held edits.")
        return False, " ".join([*said, *_rejections(gate.records, touched)])
    if not is_gated:
        return True, _write_exempt(gate, workspace, touched)
    saved = workspace.save(tool, touched)
    said = [_outcome(gate.home, held) for held in saved]
    if any(held.status == "pending" for held in saved):
        said.append(
            "The files stay as they were until then, and your further edits add to the same draft. "
            "This is not a failure: do not retry or write it another way. Tell the user."
        )
        said += _copies(question, touched)
    unchanged = "skillgate wrote nothing: with this edit the skill is exactly as it was signed."
    return True, " ".join([*(said or [unchanged]), *_rejections(gate.records, touched)])


def _write_exempt(gate: Gate, workspace: Workspace, touched: list[str]) -> str:
    """Write a change to an exempt skill.

    Left to itself, the runtime would put the write in a queue that nobody has to work.
    """
    for unit, state in workspace.states(touched).items():
        found = gate.survey.present.get(unit, Snapshot(state.root))
        gate.ledger.store.save(found, gate.survey.read)
        gate.land(found, state, at_once=True)
        gate.records.record("written", unit.path, note="exempt")
    return (
        "Done. This skill needs no review, so skillgate has written the change. Do not repeat it."
    )


def ran(question: Question) -> str | None:
    gate, swept = question.gate, question.swept
    paths = [held.unit.path for held in swept.held]
    said = [_outcome(gate.home, held) for held in swept.held if swept.restored]
    if said:
        said.insert(0, "A skill had changed when this call ended. The signed files are put back.")
        said += [
            "Do not retry or write it another way. Tell the user.",
            *_copies(question, paths),
        ]
        command = shlex.join((*gate.home.command, "state"))
        said.append(f"If these are a skill's cache or data, a person can run `{command} PATH`.")
    said += [
        f"skillgate could not put back a skill, so it will not load. {f}" for f in swept.failures
    ]
    return " ".join([*said, *_rejections(gate.records, paths)]) or None


def _copies(question: Question, touched: Sequence[str]) -> list[str]:
    gate = question.gate
    own = copies.by_place(gate.home, gate.ledger, gate.records.drafts_by(question.session).values())
    if not (named := [str(place) for place, file in own.items() if meets(file.path, touched)]):
        return []
    places = some(named)
    return [f"To read your draft or to change it again, use your file tools on {places}."]


def _reaches_gate(home: Home, survey: Survey, paths: list[str]) -> bool:
    watch = Watch(str(home.path))
    outside = (str(home.place(path)) for path in paths if survey.root(path) is None)
    return any(is_within(place, watch.private + watch.settings) for place in outside)


def _outcome(home: Home, held: Held) -> str:
    if held.status == "rejected":
        return f"skillgate refused this change to {held.unit.path}: it has been rejected before."
    command = shlex.join((*home.command, "approve"))
    return (
        f"skillgate held this change to {held.unit.path} for review, as {held.id}. "
        f"It takes effect once a person runs `{command}`."
    )


def _rejections(records: Records, paths: list[str]) -> Iterator[str]:
    for held in records.tell_rejections(lambda held: meets(held.unit.path, paths)):
        note = f' Their note: "{held.note}"' if held.note else ""
        yield f"A reviewer rejected the earlier change {held.id} to {held.unit.path}.{note}"
