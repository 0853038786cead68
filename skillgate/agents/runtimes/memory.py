"""Where an agent keeps its memory, and how those files divide into entries."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from skillgate.core.files import children, reading, real

APPROVED = "approved-memory"  # the guarded folder of a home that has each signed entry
LINES = "\n"
_GIT = ".git"
_BYTES_THAT_SHOW_BINARY = 8000
_FENCE = re.compile(r"\s*(?:```|~~~)")
_CONTINUES = re.compile(r"\s|[-*+] |\d+[.)] ")


@dataclass(frozen=True)
class Memory:
    """The text files in some folders. A `*` among a folder's steps stands for any project."""

    folders: tuple[Path, ...] = ()
    delimiter: str = LINES
    link_targets: tuple[str, ...] = ()  # the real paths of memory files that are links
    bookkeeping: str = "(?!)"  # matches the names of the runtime's own files, which never load
    working_files: str = "(?!)"  # matches the ends of the paths that it builds its summaries from

    def is_working_file(self, file: Path) -> bool:
        """Whether the runtime writes a file by itself, and loads it into no turn unasked."""
        return bool(re.search(rf"/(?:{self.working_files})\Z", str(file)))

    def files(self) -> list[Path]:
        return [path for path in self._contents() if path.is_file() and _is_text(path)]

    def watched(self) -> list[Path]:
        """List the paths of which one changes whenever the memory does."""
        return sorted({*self._lists(), *self._each_folder(), *self._contents()})

    def pattern(self) -> str:
        """Return a regular expression that matches the path of a memory file, and no other."""
        folders = (re.escape(str(folder)).replace(r"/\*/", "/[^/]+/") for folder in self.folders)
        in_folders = rf"(?:{'|'.join(folders) or '(?!)'})/.+"
        return "(?s)" + "|".join([in_folders, *map(re.escape, self.link_targets)])

    def as_named(self, place: str) -> Path | None:
        """Return the memory file that a path is, even if a link on the way has been followed."""
        path = Path(place)
        if ".." not in path.parts and re.fullmatch(self.pattern(), place):
            return path
        for named in (*self._each_folder(), *self._lists(), *self._links()):
            if ".." not in path.parts and path.is_relative_to(target := real(named)):
                file = named / path.relative_to(target)
                if re.fullmatch(self.pattern(), str(file)):
                    return file
        return None

    def real_folders(self) -> list[str]:
        """List where the folders lead now. A `*` among the steps still stands for any project."""
        starred = (
            real(above) / "*" / below for above, below in map(_around_star, self.folders) if below
        )
        linked = (real(folder) for folder in self._each_folder() if real(folder) != folder)
        return sorted(map(str, {*starred, *linked}))

    def with_real_paths(self) -> "Memory":
        folders = (*self.folders, *self._each_folder())
        linked = (folder.resolve() for folder in folders if folder.resolve() != folder)
        targets = [real(link) for link in self._links()]
        return replace(
            self,
            folders=(*self.folders, *linked, *filter(Path.is_dir, targets)),
            link_targets=tuple(str(target) for target in targets if not target.is_dir()),
        )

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

    def lead_in(self, pieces: list[str], start: int) -> int:
        """Return the line that introduces a list item or a line of code, or else that line itself.

        Such a line ends in a colon, and what follows may be an order only because of it.
        """
        if self.delimiter != LINES:
            return start
        is_code = sum(bool(_FENCE.match(line)) for line in pieces[:start]) % 2 == 1
        if not (is_code or _CONTINUES.match(pieces[start]) or _FENCE.match(pieces[start])):
            return start
        for number in reversed(range(start)):
            line = pieces[number]
            if _FENCE.match(line):
                is_code = not is_code
            elif line.strip() and not is_code:
                if line.rstrip(" *_").endswith(":"):
                    return number
                if not _CONTINUES.match(line):
                    break
        return start

    def _lists(self) -> list[Path]:
        """List each folder, or the one above its `*`."""
        return [_around_star(folder)[0] for folder in self.folders]

    def _links(self) -> list[Path]:
        return [path for path in self._contents() if path.is_symlink()]

    def _contents(self) -> list[Path]:
        """List all that is in the folders, through links. A folder is entered under one name."""
        found: list[Path] = []
        plain, linked, entered = list(self._each_folder()), list[Path](), set[Path]()
        while plain or linked:
            folder = plain.pop(0) if plain else linked.pop(0)
            if real(folder) in entered:
                continue
            entered.add(real(folder))
            for path in children(folder):
                if path.name == _GIT or re.fullmatch(self.bookkeeping, path.name):
                    continue
                if path.is_dir() and not path.is_symlink():
                    plain.append(path)
                elif path.is_dir():
                    # A link to a folder above would make memory of the whole home.
                    if any(real(top).is_relative_to(real(path)) for top in self._lists()):
                        continue
                    linked.append(path)
                found.append(path)
        return sorted(found)

    def _each_folder(self) -> Iterator[Path]:
        for folder in self.folders:
            above, below = _around_star(folder)
            yield from (project / below for project in children(above)) if below else [folder]


def _is_text(file: Path) -> bool:
    """Whether a file has lines. To take some out of a database or a picture would break it."""
    if file.suffix == ".md":
        return True
    with reading(file), suppress(FileNotFoundError), file.open("rb") as stream:
        return b"\0" not in stream.read(_BYTES_THAT_SHOW_BINARY)
    return False


def _around_star(folder: Path) -> tuple[Path, str]:
    above, _, below = str(folder).partition("/*/")
    return Path(above), below
