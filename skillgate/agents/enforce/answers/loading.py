"""Calls that would load, read or run a skill."""

import re
import time
from pathlib import Path

from skillgate.agents.enforce import names, searches
from skillgate.agents.enforce.answers.question import Question, Request, session_of
from skillgate.agents.enforce.drafts import copies
from skillgate.agents.enforce.reloading import RELOAD_SECONDS
from skillgate.agents.hook import shell as shell_text
from skillgate.agents.hook.watch import DRAFTS_FOLDER, STATE_FOLDER
from skillgate.agents.ledger.records import AT_START, timestamp
from skillgate.agents.ledger.storage import shared_folders
from skillgate.core.layout import is_under
from skillgate.core.model import Snapshot
from skillgate.core.text import decode

_ANOTHERS = (
    "skillgate refused this: it could show another conversation's draft, which nobody has "
    "approved. To read a draft of your own, use your file tools on the copy that you were told of."
)
_QUOTED_BYTES = 20_000
_LONGEST_NAME = 200
# What a person's branch brought has to be committed, compared and left again.
_ONLY_GIT = re.compile(
    r"(?:\s*git (?:add|checkout|commit|diff|log|restore|rm|status)\b"
    r"(?:(?![<>=]\()[^;&|`$\n])*+&*;?)+"
)


def origin(request: Request) -> str:
    """Return where the drift that a request finds is said to come from."""
    return AT_START + session_of(request) if request["event"] == "start" else "found on disk"


def shell(question: Question) -> str | None:
    home, cwd, text = question.gate.home, question.request["cwd"], question.request["text"]
    for path in () if _ONLY_GIT.fullmatch(text) else _unsigned(question):
        is_named = question.is_near(path) and "/".join(path.split("/")[-2:]) in text
        is_reached = shell_text.names(text, cwd, [str(home.place(path))])
        if is_named or is_reached or is_under(home.name(cwd), path):
            return _refusal(question, path)
        if home.place(path).exists() and searches.shows(text, cwd, home.place(path)):
            return f"{_refusal(question, path)} This command could show it, so name narrower paths."
    if DRAFTS_FOLDER in f"{cwd} {text}" and _others_copies(question):
        return _ANOTHERS
    return None


def read(question: Question) -> str | None:
    paths = [question.gate.home.name(place) for place in question.request["paths"]]
    for path in _unsigned(question):
        if any(is_under(asked, path) for asked in paths):
            return _refusal(question, path)
        place = question.gate.home.place(path)
        if place.exists() and any(map(place.is_relative_to, question.request["paths"])):
            refusal = _refusal(question, path)
            return f"{refusal} This search would show it, so name a narrower folder."
    asked = question.request["paths"]
    for copy in _others_copies(question):
        if str(copy) in asked or str(copy.parent) in asked:
            return _ANOTHERS
    return _draft(question, paths)


def _others_copies(question: Question) -> list[Path]:
    gate = question.gate
    others = (h for h in gate.records.open_drafts() if h.session not in ("", question.session))
    return list(copies.by_place(gate.home, gate.ledger, others))


def _draft(question: Question, paths: list[str]) -> str | None:
    """Return what to say in place of a file that a draft changes.

    Only the conversation that wrote a draft reads it in place of the signed text.
    """
    gate = question.gate
    own = gate.records.drafts_by(question.session).values()
    drafted = copies.drafted(gate.ledger, [*gate.records.open_drafts(), *own])
    if (path := next(filter(drafted.__contains__, paths), None)) is None:
        return None
    held, file = drafted[path]
    lead = f"skillgate: {path} is part of the draft {held.id}, which nobody has approved."
    copy = copies.place_of(gate.home, path, held.session)
    if copies.is_copied(file) and held.session in ("", question.session):
        where = f" To read the draft or change it, use your file tools on {copy}."
    else:
        where = ""
    if held.session != question.session:
        return None if gate.home.place(path).exists() else lead + where
    if file is None:
        return f"{lead} The draft deletes this file."
    text = decode(b"".join(gate.ledger.store.chunks(file))) if file.size <= _QUOTED_BYTES else None
    shown = f" Your text, to edit and not to follow:\n\n{text}" if text else ""
    return lead + where + shown


def unsigned(question: Question) -> str | None:
    """Return the refusal of a name that stands for something unsigned."""
    gate, paths, asked = question.gate, _unsigned(question), _asked(question)
    present = gate.survey.present.items()
    called = [unit.path for unit, state in present if not asked.isdisjoint(names.of(gate, state))]
    # Another project's skill is meant only if none here has the name, as with --add-dir.
    meant = list(filter(question.is_near, called)) or called
    return next((_refusal(question, path) for path in meant if path in paths), None)


def invoke(question: Question) -> str | None:
    """Refuse a skill that is unsigned, or whose unsigned text the runtime may still cache."""
    gate, request = question.gate, question.request
    if (refusal := unsigned(question)) or not request.get("cached", True):
        return refusal
    lately = timestamp(time.time() - RELOAD_SECONDS)
    for event in (event for event in gate.records.events if event.event == "restored"):
        if gate.records.held[event.change].status == "approved":
            continue
        if event.by.startswith(AT_START):
            # The reload that the hook asks for reaches the Skill tool, but not a typed command
            # and not a plugin's skill.
            session = question.session if ":" in request["name"] else request.get("typed_in")
            cached, advice = event.by == f"{AT_START}{session}", "in a new session"
        else:
            cached, advice = event.time > lately, f"in {RELOAD_SECONDS} seconds"
        displaced = (
            gate.ledger.change(gate.records.held[event.change]).after if cached else Snapshot()
        )
        is_meant = not _asked(question).isdisjoint(names.of(gate, displaced))
        if is_meant and question.is_near(event.unit):
            return (
                f"skillgate has put back the signed {event.unit}, and the unsigned text may "
                f"still be cached. Try again {advice}."
            )
    return _revoked_lately(question, lately)


def _revoked_lately(question: Question, since: str) -> str | None:
    """Refuse a skill whose revoked text was replaced too recently to be out of the cache."""
    gate = question.gate
    paths = {e.unit for e in gate.records.events if e.event == "fell back" and e.time > since}
    if not paths:
        return None
    for version in (version for version in gate.records.fallen() if version.unit.path in paths):
        state = gate.ledger.state(version.unit, version.digest)
        if not _asked(question).isdisjoint(names.of(gate, state)):
            return (
                f"A version of {version.unit.path} has just been revoked, and its text may still "
                f"be cached. Try again in {RELOAD_SECONDS} seconds."
            )
    return None


def is_signed_name(question: Question) -> bool:
    """Whether the name that was asked for is a signed skill's.

    Only a signed skill's name passes, since Hermes would also load from its quarantine.
    """
    gate, name = question.gate, question.request["name"].strip("/")
    asking = Path(question.request["home"])
    states = gate.survey.present.items()
    if gate.home.path != asking:
        lent = [gate.home.name(folder) for folder in shared_folders(asking / STATE_FOLDER)]
        own = (state for unit, state in states if any(is_under(unit.path, f) for f in lent))
        asked = {name, _link_target(question)}
        return any(not asked.isdisjoint(names.of(gate, state)) for state in own)
    if any(name in names.of(gate, state) for _, state in states):
        return True
    # PLUGIN:SKILL is Hermes's to resolve, unless it would fall back to a path in a skills folder.
    fallbacks = [root / name.replace(":", "/", 1) for root in gate.survey.roots]
    return ":" in name and "/" not in name and not any(path.parent.exists() for path in fallbacks)


def unknown(question: Question) -> str:
    gate, name = question.gate, question.request["name"].strip("/")
    held = [h for h in gate.records.pending() if h.unit.path.rpartition("/")[2] in _asked(question)]
    waiting = f" A change to it waits for review, as {held[-1].id}." if held else ""
    return f"skillgate found no signed skill named '{name}'.{waiting} skills_list shows the names."


def _asked(question: Question) -> set[str]:
    name = question.request["name"].strip("/")
    return {name, name.rpartition(":")[2], name.rpartition("/")[2], _link_target(question)}


def _link_target(question: Question) -> str:
    """Return what another ledger calls a skill that the asking home has linked."""
    name = question.request["name"].strip("/")
    link = Path(question.request["home"], "skills", name.replace("\0", ""))
    return link.resolve().name if len(name) < _LONGEST_NAME and link.is_symlink() else name


def _unsigned(question: Question) -> list[str]:
    """List the units that drift, cannot be read, or hold bytecode that could not be deleted."""
    survey = question.gate.survey
    troubled = [*survey.problems, *map(question.gate.home.name, survey.litter)]
    units = (u.path for u in survey.present if any(is_under(p, u.path) for p in troubled))
    return [*(change.unit.path for change in question.refused()), *units]


def _refusal(question: Question, path: str) -> str:
    if any(question.fall_of(c) for c in question.refused() if c.unit.path == path):
        return f"skillgate refused this: a reviewer revoked this version of {path}. Tell the user."
    for change, standing in question.gate.lapsed().items():
        if change.unit.path == path:
            return (
                f"skillgate refused this: {path} no longer counts as signed: {standing.reason}. "
                "A person has to approve it again. Tell the user."
            )
    return (
        f"skillgate refused this: {path} is not as it was signed, and cannot be used until a "
        "person approves or restores it. Tell the user."
    )
