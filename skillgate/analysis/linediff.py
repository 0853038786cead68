"""The line-by-line difference of changed files.

Git compares copies outside any repository, where no attribute or setting applies. difflib takes
seconds on large files, and marks everything as changed on repetitive ones.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any

from skillgate.core.errors import SourceError
from skillgate.core.model import DiffLine, File, FileDiff, FilePair, Hunk, Mode
from skillgate.core.regex import regex
from skillgate.core.scratch import scratch_folder
from skillgate.core.text import encoding_of, is_mixed
from skillgate.repo.sources.git_command import Command

_FILE_START = regex(r"^diff --git old/(\d+) new/\d+\n(?:[^@\n].*\n)*", re.MULTILINE)
_HUNK_START = regex(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_MODE_NAMES = {
    Mode.FILE: "a plain file",
    Mode.EXECUTABLE: "an executable file",
    Mode.LINK: "a symbolic link",
    Mode.SUBMODULE: "a submodule",
}


def diff_files(pairs: Sequence[FilePair]) -> list[FileDiff]:
    """Return one diff for each pair, in order, from a single run of Git."""
    hunks: dict[int, tuple[Hunk, ...]] = {}
    edited: dict[int, tuple[str, str]] = {}
    for index, pair in enumerate(pairs):
        old, new = _text(pair.old), _text(pair.new)
        # Text that became binary would look as if it had been emptied.
        if pair.same_content or (not new and pair.new and pair.new.size):
            continue
        if old and new:
            edited[index] = old, new
        elif file := pair.old if old else pair.new if new else None:
            hunks[index] = (Hunk(_EveryLine(file, is_added=not old)),)
    hunks |= _compare(edited)
    return [
        FileDiff(
            pair,
            hunks.get(index, ()),
            tuple(_notes(pair, index in hunks)),
            partial(_lines, pair.new) if index in edited else list,
        )
        for index, pair in enumerate(pairs)
    ]


def _lines(file: File | None) -> list[str]:
    return _text(file).removesuffix("\n").split("\n")


def _text(file: File | None) -> str:
    return (file.text if file else None) or ""


@dataclass(frozen=True)
class _EveryLine(Sequence[DiffLine]):
    """The lines of an added or removed file. They are made on demand, to save memory."""

    file: File
    is_added: bool

    def __iter__(self) -> Iterator[DiffLine]:
        *ended, last = _text(self.file).split("\n")
        numbers = (repeat(None), count(1)) if self.is_added else (count(1), repeat(None))
        endings = chain(repeat(True, len(ended)), [False] if last else [])
        signs = repeat("+" if self.is_added else "-")
        fields = zip(signs, *numbers, [*ended, last], endings, strict=False)
        return map(partial(tuple.__new__, DiffLine), fields)  # `_make` takes twice as long.

    def __len__(self) -> int:
        text = _text(self.file)
        return text.count("\n") + (not text.endswith("\n"))

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]


def _compare(texts: dict[int, tuple[str, str]]) -> dict[int, tuple[Hunk, ...]]:
    if not texts:
        return {}
    with scratch_folder() as scratch:
        for side, folder in enumerate((Path(scratch, "old"), Path(scratch, "new"))):
            folder.mkdir()
            for index, pair in texts.items():
                (folder / str(index)).write_bytes(pair[side].encode())
        _, *parts = _FILE_START.split(_run_git(scratch))
    return {int(name): _hunks(body) for name, body in zip(parts[::2], parts[1::2], strict=True)}


def _run_git(scratch: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull}
    environment |= {"GIT_CONFIG_NOSYSTEM": "1"}
    arguments = "diff", "--no-index", "--text", "--no-prefix", "--no-renames", "old", "new"
    status, output, complaint = Command(arguments, Path(scratch), environment, ()).outcome()
    if status not in (0, 1) or (status and not output):
        raise SourceError(f"`git diff` failed: {complaint}", "Check that Git works here.")
    return output.decode()


def _hunks(body: str) -> tuple[Hunk, ...]:
    hunks: list[list[DiffLine]] = []
    for row in body.removesuffix("\n").split("\n"):
        sign, text = row[0], row[1:]
        if start := _HUNK_START.match(row):
            old, new = count(int(start[1])), count(int(start[2]))
            hunks.append([])
        elif sign == "\\":
            hunks[-1][-1] = hunks[-1][-1]._replace(ends_line=False)
        elif sign == "-":
            hunks[-1].append(DiffLine("-", next(old), None, text))
        elif sign == "+":
            hunks[-1].append(DiffLine("+", None, next(new), text))
        else:
            hunks[-1].append(DiffLine(" ", next(old), next(new), text))
    return tuple(Hunk(tuple(lines)) for lines in hunks)


def _notes(pair: FilePair, has_lines: bool) -> Iterator[str]:
    old, new = pair.old, pair.new
    if old and new and old.mode is not new.mode:
        yield f"Was {_MODE_NAMES[old.mode]}, is now {_MODE_NAMES[new.mode]}."
    elif pair.latest.mode is not Mode.FILE and (old is None or not pair.latest.mode.is_regular):
        yield f"It is {_MODE_NAMES[pair.latest.mode]}."
    if pair.same_content:
        return
    for side, file in (("Before", old), ("After", new)):
        if file and file.text is None:
            why = "too large to show" if file.content is None else "binary"
            yield f"{side}: {why}, {file.size:,} bytes, SHA-256 {file.sha256}."
    if new and new.text and is_mixed(new.content or b""):
        yield "It is not valid UTF-8. Each stray byte is shown as Latin-1, which may be wrong."
    if old and new and old.text and new.text:
        was, now = encoding_of(old.content or b""), encoding_of(new.content or b"")
        if was != now:
            yield f"The encoding changed from {was} to {now}."
        elif not has_lines:
            yield "The bytes differ, though they decode to the same text."
    elif new and (codec := encoding_of(new.content or b"")) in ("utf-16", "utf-32"):
        yield f"It is shown as {codec}. A program that expects UTF-8 reads other text."
    elif pair.latest.size == 0:
        yield "It is empty."
