"""Where an agent keeps its memory, and how those files divide into entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from skillgate.core.files import children

APPROVED = "approved-memory"  # the guarded folder of a home that has each signed entry
LINES = "\n"


@dataclass(frozen=True)
class Memory:
    """The Markdown files in some folders. A `*` among a folder's steps stands for any project."""

    folders: tuple[Path, ...] = ()
    delimiter: str = LINES

    def files(self) -> list[Path]:
        found = (file for folder in self._each_folder() for file in folder.rglob("*.md"))
        return sorted({file for file in found if file.is_file()})

    def watched(self) -> list[Path]:
        """List the paths of which one changes whenever the memory does."""
        folders = list(self._each_folder())
        lists = [_around_star(folder)[0] for folder in self.folders]
        inner = (path for folder in folders for path in folder.rglob("*") if path.is_dir())
        return sorted({*lists, *folders, *inner, *self.files()})

    def pattern(self) -> str:
        """Return a regular expression that matches the path of a memory file, and no other."""
        folders = (re.escape(str(folder)).replace(r"/\*/", "/[^/]+/") for folder in self.folders)
        return rf"(?s)(?:{'|'.join(folders) or '(?!)'})/.+\.md"

    def as_named(self, place: str) -> Path | None:
        """Return the memory file that a path is, even if a link on the way has been followed."""
        path = Path(place)
        if ".." not in path.parts and re.fullmatch(self.pattern(), place):
            return path
        for folder in self._each_folder():
            if path.suffix == ".md" and path.is_relative_to(folder.resolve()):
                return folder / path.relative_to(folder.resolve())
        return None

    def with_real_folders(self) -> "Memory":
        linked = (folder.resolve() for folder in self._each_folder() if folder.resolve() != folder)
        return Memory((*self.folders, *linked), self.delimiter)

    def pieces(self, text: str) -> list[str]:
        return text.split(self.delimiter)

    def entries(self, pieces: list[str], is_new: list[bool]) -> Iterator[range]:
        """Give the positions of each new entry. In plain Markdown that is a run of new lines."""
        new = [number for number, piece in enumerate(pieces) if is_new[number] and piece.strip()]
        if self.delimiter != LINES:
            yield from (range(number, number + 1) for number in new)
            return
        for _, run in groupby(enumerate(new), key=lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            yield range(numbers[0], numbers[-1] + 1)

    def _each_folder(self) -> Iterator[Path]:
        for folder in self.folders:
            above, below = _around_star(folder)
            yield from (project / below for project in children(above)) if below else [folder]


def _around_star(folder: Path) -> tuple[Path, str]:
    above, _, below = str(folder).partition("/*/")
    return Path(above), below
