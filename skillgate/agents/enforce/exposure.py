"""Whether an unsigned change would reach the model with no call that the guard could refuse.

Nearly everything would: instructions, hooks, subagents, commands, plugins and a skill's
description. Only a skill's body and its support files wait until they are asked for.
"""

import re
from collections.abc import Iterator

from skillgate.agents.enforce import names
from skillgate.agents.enforce.gate import Gate
from skillgate.core.layout import is_skill_file
from skillgate.core.model import Change, File, Snapshot, UnitType
from skillgate.core.regex import regex

_FRONTMATTER = regex(r"(?s)\A---\r?\n.*?\n---\r?\n")
_DESCRIPTION = regex(r"(?m)^description: *[^\s\"'#~]|^description: *[\"'][^\s\"']")
# A skill's folder can also be a plugin, or describe the skill to Codex.
_READ_AT_START = regex(r"(?:\A|/)(?:\.claude-plugin/|agents/openai\.yaml\Z)")


def is_live(gate: Gate, change: Change, typed: str = "") -> bool:
    """Whether a change loads unasked, or because of what a person has `typed`."""
    if not change.after.files:
        return False
    is_skill = change.unit.type is UnitType.SKILL and not gate.survey.place(change.unit.path)
    if not is_skill or change.id not in gate.records.held:
        return True
    before = gate.ledger.usable(change.unit)
    differing = {*change.after.files} - {*before.files}
    if any(_READ_AT_START.search(file.path) for file in change.after.files):
        return True
    called = set(names.of(gate, change.after))
    if _is_typed(called, typed):
        return True
    bodies = [file for file in differing if is_skill_file(file.path)]
    if any(not file.mode.is_regular for file in differing):
        return True
    if bodies and (not gate.home.sees_skills_load or _is_preloaded(gate, called)):
        return True
    return any(_is_listed_anew(gate, file, before) for file in bodies)


def _is_typed(called: set[str], typed: str) -> bool:
    """Whether a prompt pulls a skill in: as $name, as /name, or as @ and a path into it."""
    return any(re.search(rf"[$/@]{re.escape(name)}(?![\w-])", typed) for name in called)


def _is_preloaded(gate: Gate, called: set[str]) -> bool:
    """Whether a subagent names the skill, and so may get its body as it starts."""
    return any(name in text for text in _subagents(gate) for name in called)


def _subagents(gate: Gate) -> Iterator[str]:
    for state in gate.survey.present.values():
        for file in state.files:
            if "agents" in file.path.split("/")[:-1] and file.mode.is_regular:
                yield b"".join(gate.survey.read(file)).decode(errors="replace")


def _is_listed_anew(gate: Gate, file: File, before: Snapshot) -> bool:
    """Whether the list of skills would differ. With no description, it quotes the body."""
    signed = next((each for each in before.files if each.path == file.path), None)
    listed = _frontmatter(gate, file)
    return not (signed and listed == _frontmatter(gate, signed) and _DESCRIPTION.search(listed))


def _frontmatter(gate: Gate, file: File) -> str:
    text = b"".join(gate.ledger.store.chunks(file)).decode(errors="replace")
    return found[0] if (found := _FRONTMATTER.match(text)) else ""
