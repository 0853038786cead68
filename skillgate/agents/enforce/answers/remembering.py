"""Calls that write to an agent's memory."""

from collections.abc import Iterator
from pathlib import Path

from skillgate.agents.enforce.answers.question import Question
from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.memory import files
from skillgate.agents.enforce.memory.screening import MemoryCheck, Screen
from skillgate.agents.runtimes import edits
from skillgate.agents.runtimes.edits import EditError, Move, Replace, Write
from skillgate.agents.runtimes.memory import Memory
from skillgate.core.files import DISK


def by_tool(question: Question, needs_review: MemoryCheck) -> str | None:
    """Return why a call of the runtime's memory tool must not run."""
    gate, args = question.gate, question.request["args"]
    if refusal := gate.home.memory_refusal(args, gate.ledger.authority.policy):
        return refusal
    screen = Screen(gate, needs_review, "memory", question.session)
    writes = gate.home.memory_writes(args)
    return screen.before_write(
        (file, _with_entry(gate.home.memory, file, entry, old)) for file, entry, old in writes
    )


def _with_entry(memory: Memory, file: Path, entry: str, old_text: str) -> str:
    """Return a file's text with an entry added, or put in place of the one that has `old_text`."""
    pieces = memory.pieces(files.read(file))
    matches = [number for number, piece in enumerate(pieces) if old_text and old_text in piece]
    if len(matches) == 1:
        pieces[matches[0]] = entry
    else:
        pieces.append(entry)
    return memory.delimiter.join(pieces)


def by_file(question: Question, needs_review: MemoryCheck) -> str | None:
    """Return why a file tool must not write to a memory file."""
    screen = Screen(question.gate, needs_review, question.request["tool"], question.session)
    try:
        return screen.before_write(list(_results(question)))
    except EditError as error:
        return f"skillgate could not check this change to memory, and nothing was written. {error}"


def _results(question: Question) -> Iterator[tuple[Path, str]]:
    """Give each memory file that the call writes, with the text that it would then have."""
    home, request = question.gate.home, question.request
    skills = Workspace(question.gate, with_drafts=False)
    contents: dict[Path, bytes] = {}
    for edit in home.edits(request["tool"], request["args"], request["cwd"], skills):
        if not (file := home.memory.as_named(str(home.place(edits.paths(edit)[-1])))):
            continue
        if isinstance(edit, Move):
            raise EditError("Write the new file, and then delete the old one.")
        if isinstance(edit, Write):
            contents[file] = edits.encode(edit.text)
        elif isinstance(edit, Replace):
            contents[file] = edits.replaced(contents.get(file, DISK.read(file) or b""), edit)
    for file, content in contents.items():
        yield file, content.decode(errors="surrogateescape")
