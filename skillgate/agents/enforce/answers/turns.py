"""Whether a turn may go to the model.

A turn is refused while unsigned text would load with no call that the guard could refuse. That
text is on disk now, or it was there when the runtime started and filled its caches.
"""

import shlex
from collections.abc import Sequence

from skillgate.agents.enforce import exposure, sharing
from skillgate.agents.enforce.answers.question import Question
from skillgate.agents.enforce.memory import screening
from skillgate.agents.hook.answer import Answer, block, joined, tell
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.units import CRON
from skillgate.core.model import Change
from skillgate.core.text import some

_STARTS_KEPT = 200


def start(question: Question) -> Answer:
    """Remember which unsigned changes the runtime has read.

    A conversation that starts in a running program takes over those of the last one in its folder.
    """
    gate, swept, request = question.gate, question.swept, question.request
    folder = next(iter(request.get("folders") or ()), "")
    left = (gate.records.held.get(change.id) for change in swept.left)
    set_aside = (held for held in swept.restored if not gate.home.reads_again(held.unit.path))
    read = [
        held.id
        for held in (*filter(None, left), *set_aside)
        if question.is_near(held.unit.path) and exposure.is_live(gate, gate.ledger.change(held))
    ]
    elsewhere = _entries_in_place(question, are_near=False)
    unread = {id for ids in elsewhere.values() for id in ids}
    read += (held.id for held in swept.entries if held.id not in unread)
    cached = dict(gate.records.cached)
    if not request["is_new_process"]:
        read += cached.get(question.session) or cached.get(folder, [])
    for key in filter(None, (question.session, folder)):
        cached.pop(key, None)
        if read:
            cached[key] = sorted(set(read))
    gate.records.cached = dict(list(cached.items())[-_STARTS_KEPT:])
    return news(question)


def prompt(question: Question) -> Answer:
    refusal = joined(stop(question, question.request["text"]), job(question, question.session))
    return joined(news(question), refusal if refusal.blocks else _reminder(question))


def delegate(question: Question) -> Answer:
    """Decide on a subagent, whose first request is a turn like any other."""
    return stop(question)


def enter(question: Question) -> Answer:
    """Decide on a read in a project, since that brings in the instructions and skills there."""
    gate, paths = question.gate, question.request["paths"]
    in_projects = (
        change for change in question.refused() if gate.home.is_in_project(change.unit.path)
    )
    entered = (change for change in in_projects if gate.home.loads(change.unit.path, paths))
    if live := [change for change in entered if _is_live(question, change)]:
        return block(
            f"skillgate refused this: it would load {_files(question, live)}, which nobody has "
            f"signed. Tell the user. {_cures(question, live)}"
        )
    return Answer()


def job(question: Question, called: str) -> Answer:
    """Block a scheduled job that nobody has signed."""
    id = question.gate.unsigned_job(called)
    return block(id and f"skillgate did not run the job {id}. {_job_waits(question)}")


def paused_jobs(question: Question) -> Answer:
    """Tell the agent, once, that a change to the jobs waits."""
    gate = question.gate
    for unit, state in gate.home.standing_instructions().items():
        change = Change(unit, gate.ledger.signed(unit), state)
        is_news = (
            change.id not in gate.records.announced and unit.path not in gate.records.unadopted
        )
        if is_news and {f.sha256 for f in state.files} - {f.sha256 for f in change.before.files}:
            return tell(f"skillgate has paused the job. {_job_waits(question)} Tell the user.")
    return Answer()


def _job_waits(question: Question) -> str:
    return f"It waits until a person runs `{_command(question, 'approve', CRON.path)}`."


def stop(question: Question, typed: str = "") -> Answer:
    """Block if the next request to the model could hold unsigned text."""
    gate = question.gate
    near = (change for change in question.refused() if question.is_near(change.unit.path))
    if live := [change for change in near if _is_live(question, change, typed)]:
        if revoked := _revoked(question, live):
            return block(f"skillgate stopped this turn: {revoked}")
        if lapsed := [change for change in live if change in gate.lapsed()]:
            return block(f"skillgate stopped this turn: {_lapsed(question, lapsed)}")
        return block(
            f"skillgate stopped this turn: the agent would load {_files(question, live)}, which "
            f"nobody has signed. {_cures(question, live)}"
        )
    if unreadable := [path for path in gate.survey.problems if question.is_near(path)]:
        places = some([str(gate.home.place(path)) for path in unreadable])
        return block(
            f"skillgate stopped this turn: it cannot check {places}. "
            f"Run `{_command(question, 'doctor')}`."
        )
    if entries := _entries_in_place(question, are_near=True):
        return block(f"skillgate stopped this turn: {screening.unsigned_in(gate, entries)}")
    if stale := _stale(question):
        places = some([str(gate.home.place(held.unit.path)) for held in stale])
        return block(
            f"skillgate stopped this turn: {places} was not signed when the agent read it, and "
            "the agent may still hold that text. Restart the agent, with a new conversation."
        )
    return Answer()


def news(question: Question) -> Answer:
    """Tell of what was set aside between turns, such as an installer's work."""
    gate, swept = question.gate, question.swept
    if not (swept.restored and swept.held):
        return Answer()
    paths = [f"{held.unit.path} ({held.id})" for held in swept.held]
    command = shlex.join((*gate.home.command, "approve"))
    return tell(
        f"skillgate has set aside a change to {some(paths)} that was found on disk. It waits for "
        f"review, and takes effect once a person runs `{command}`. Tell the user."
    )


def _reminder(question: Question) -> Answer:
    """Say how to sign what is on disk. An edit that is in use is mentioned only once."""
    gate = question.gate
    near = [c for c in question.swept.left if c.after.files and question.is_near(c.unit.path)]
    said = []
    if revoked := _revoked(question, near):
        said.append(f"skillgate: {revoked}")
    if refused := [c for c in near if not (gate.is_in_use(c) or question.fall_of(c))]:
        said.append(
            f"skillgate: the agent cannot use {_files(question, refused)} until it is signed. "
            f"{_cures(question, refused)}"
        )
    in_use = (change for change in near if gate.is_in_use(change))
    if own := [change for change in in_use if not gate.records.held[change.id].mentioned]:
        said.append(
            f"skillgate: your edit to {_files(question, own)} is in use, and is not signed. "
            f"{_cures(question, own)}"
        )
    for change in own:
        gate.records.held[change.id].mentioned = True
    return tell(" ".join(said))


def _is_live(question: Question, change: Change, typed: str = "") -> bool:
    """Whether a refused change loads unasked. Of one that has lapsed, the description does."""
    return change in question.gate.lapsed() or exposure.is_live(question.gate, change, typed)


def _lapsed(question: Question, changes: Sequence[Change]) -> str:
    """Say which versions have lost their signatures, and how each can load again."""
    gate = question.gate
    places = some([str(gate.home.place(change.unit.path)) for change in changes])
    said = [f"{places} no longer counts as signed: {gate.lapsed()[changes[0]].reason}."]
    latest = [c.unit.path for c in changes if c.after == gate.ledger.signed(c.unit)]
    sign = _command(question, "approve", *(latest if len(latest) == 1 else ()))
    said.append(f"To sign it again, run `{sign}`.")
    if len(latest) < len(changes):
        said.append("If it is an earlier version, check out another.")
    return " ".join(said)


def _entries_in_place(question: Question, *, are_near: bool) -> dict[str, list[str]]:
    """Return the held entries in the memory files that this conversation loads, or in the rest."""
    in_place = question.gate.records.entries_in_place.items()
    return {name: ids for name, ids in in_place if question.is_near(name) == are_near}


def _stale(question: Question) -> list[Held]:
    """List the changes that the runtime read at its start, and that may not be used now."""
    records = question.gate.records
    read = (records.held[id] for id in records.cached.get(question.session, ()))
    return [held for held in read if not _is_harmless(question, held)]


def _is_harmless(question: Question, held: Held) -> bool:
    if held.after in question.gate.ledger.revocations.fallen:
        return False
    if held.by_hand and held.status != "rejected":
        return True
    question.gate.records.recall([held])
    versions = question.gate.records.versions.get(held.unit, [])
    return any(version.digest == held.after for version in versions)


def _files(question: Question, changes: Sequence[Change]) -> str:
    """Name the files that differ, or the unit of a change that only deletes some."""
    paths: list[str] = []
    for change in changes:
        differing = sorted(file.path for file in {*change.after.files} - {*change.before.files})
        paths += differing or [change.unit.path]
    return some([str(question.gate.home.place(path)) for path in paths])


def _revoked(question: Question, changes: Sequence[Change]) -> str:
    """Say which of some changes lead to a revoked version, which no approval can cure."""
    home, said = question.gate.home, []
    for change in changes:
        if fall := question.fall_of(change):
            if question.gate.ledger.revoked(change.unit, change.after):
                undo = _command(question, "restore", change.unit.path)
                cure = f"Pull or check out a good version, or run `{undo}`."
            else:
                cure = sharing.cure(home, change)
            place = home.place(change.unit.path)
            said.append(f"{place} is revoked (revocation {fall.id}, by {fall.by}). {cure}")
    return " ".join(said)


def _cures(question: Question, changes: Sequence[Change]) -> str:
    sign = _command(question, "approve", *(change.id for change in changes))
    undo = _command(question, "restore", *(change.unit.path for change in changes))
    return f"To sign it, run `{sign}`. To put back what was signed, run `{undo}`."


def _command(question: Question, *words: str) -> str:
    return shlex.join((*question.gate.home.command, *words))
