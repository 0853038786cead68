"""The patch format of Hermes and Codex: `*** Update File: PATH`, then hunks."""

import re
from collections.abc import Iterator

from skillgate.agents.runtimes.edits import Delete, Edit, EditError, Move, Replace, Write

_HEADER = re.compile(r"\*\*\*\s*(Add|Update|Delete|Move)\s+File:\s*(.+)")
_BOUNDARY = re.compile(r"\*\*\*\s*(?:Begin Patch|End Patch|End of File)\s*")
_MOVE_TO = "*** Move to:"


def parse(patch: str) -> list[Edit]:
    """List the edits, with their paths as written."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if header := _HEADER.match(line):
            sections.append((header[1], header[2].strip(), []))
        elif sections and not _BOUNDARY.fullmatch(line) and not line.startswith("\\"):
            sections[-1][2].append(line)
    if not sections:
        raise EditError("The patch names no file.")
    return [edit for section in sections for edit in _edits(*section)]


def _edits(action: str, path: str, lines: list[str]) -> Iterator[Edit]:
    if action == "Add":
        yield Write(path, "".join(f"{line[1:]}\n" for line in lines if line.startswith("+")))
    elif action == "Delete":
        yield Delete(path)
    elif action == "Move":
        source, arrow, target = path.partition("->")
        if not arrow:
            raise EditError("Write a move as `*** Move File: OLD -> NEW`.")
        yield Move(source.strip(), target.strip())
    elif lines and lines[0].startswith(_MOVE_TO):
        yield from (hunk for hunk in _hunks(path, lines[1:]) if hunk.old != hunk.new)
        yield Move(path, lines[0].removeprefix(_MOVE_TO).strip())
    elif hunks := [hunk for hunk in _hunks(path, lines) if hunk.old != hunk.new]:
        yield from hunks
    else:
        raise EditError(f"The patch changes no line of {path}.")


def _hunks(path: str, lines: list[str]) -> Iterator[Replace]:
    groups: list[tuple[str, list[str]]] = [("", [])]
    for line in lines:
        if line.startswith("@@"):
            groups.append((line.strip("@ \t"), []))
        else:
            groups[-1][1].append(line)
    for hint, body in groups:
        while body and not body[-1]:
            body.pop()
        # Models often leave out the space that marks a line of context.
        marked = [line if line.startswith(("+", "-", " ")) else f" {line}" for line in body]
        old, new = ("".join(f"{m[1:]}\n" for m in marked if m[0] != other) for other in "+-")
        yield Replace(path, old, new, near=hint, whole_lines=True)
