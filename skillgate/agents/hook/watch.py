"""What the guard knows without asking: where the skills are, and how they last looked."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator

FORMAT = 2
STATE_FOLDER = "skillgate"
WATCH_FILE = "watch.json"
DRAFTS_FOLDER = "skillgate-drafts"
# A sealed run holds the name of a file that does not exist with a link whose target starts so.
STAND_IN = "/proc/held-by-a-sealed-run-of-skillgate/../.."

# Hermes looks for no skill in a folder with one of these names. Codex rewrites .system itself.
_NEVER_SEARCHED = frozenset(
    {
        ".archive",
        ".git",
        ".hub",
        ".system",
        ".tox",
        ".venv",
        "node_modules",
        "site-packages",
        "venv",
    }
)

Entry = tuple[str, os.stat_result]


def walk(root: str, is_kept: Callable[[str], bool] = lambda _: False) -> Iterator[Entry]:
    """Give the files and links at or under `root`, and the folders that could not be listed.

    A kept path is state or bookkeeping. Only a SKILL.md is taken from it, since that would load.
    """
    if not os.path.isdir(root):
        if os.path.lexists(root) and not is_stand_in(root):
            yield root, os.lstat(root)
        return
    pending = [(root, False)]
    while pending:
        folder, inside_kept = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
            for entry in entries:
                kept = inside_kept or is_kept(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    if not (kept and entry.name in _NEVER_SEARCHED):
                        pending.append((entry.path, kept))
                elif not kept or entry.name.lower() == "skill.md":
                    try:
                        yield entry.path, entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue  # it was deleted since the listing
        except OSError:
            if not inside_kept and os.path.isdir(folder):
                yield folder, os.lstat(folder)


def is_stand_in(path: str) -> bool:
    try:
        return os.readlink(path) == STAND_IN + path
    except OSError:
        return False


def glance(paths: Iterable[str]) -> list[Entry]:
    """List the paths that exist, through any link and without looking inside."""
    return [(path, os.stat(path)) for path in paths if os.path.exists(path)]


def fingerprint(entries: Iterable[Entry]) -> str:
    """Return a text that differs after any write. A program can reset an mtime, but no ctime."""
    return "\0".join(
        sorted([f"{path}\0{s.st_size} {s.st_ino} {s.st_ctime_ns}" for path, s in entries])
    )


def is_within(path: str, folders: Iterable[str]) -> bool:
    fold = str.lower if sys.platform == "darwin" else str
    return any(fold(path + os.sep).startswith(fold(os.path.join(f, ""))) for f in folders)


def spellings(path: str, cwd: str) -> tuple[str, str, str]:
    """Return where a path leads: as written, through its folders' links, and through every link."""
    joined = os.path.join(cwd, os.path.expanduser(path))
    folder, name = os.path.split(joined)
    through_folders = os.path.normpath(os.path.join(os.path.realpath(folder), name))
    return os.path.normpath(joined), through_folders, os.path.realpath(joined)


class Watch:
    """The worker's last word on a home. It is a cache: without it, the worker is asked."""

    def __init__(self, home: str) -> None:
        """Read a home's watch file. Raises OSError, ValueError or KeyError if none fits."""
        with open(os.path.join(home, STATE_FOLDER, WATCH_FILE), "rb") as stream:
            stored = json.load(stream)
        if stored["format"] != FORMAT or stored["home"] != home:
            raise ValueError("it was written for another home")
        self.roots: list[str] = stored["roots"]
        self._checkouts: list[str] = stored["checkouts"]
        self.markers: list[str] = stored["markers"]  # names that load from any folder of those
        self._tops = frozenset(stored["tops"])  # the folders that are known to have such a name
        # Such folders that Git does not list, and that were in order: each with what it lacked.
        self._cleared: dict[str, list[str]] = stored["cleared"]
        self.private: list[str] = stored["private"]  # no call may name these
        self.settings: list[str] = stored["settings"]  # a call may read these
        self.loadable: list[str] = stored["loadable"]
        self.refusing: bool = stored["refusing"]  # something unsigned is still in place
        self.asks_at_turn: bool = stored["asks_at_turn"]  # there is something to refuse or tell
        self.has_drift: bool = stored["has_drift"]  # it may be in use, and rejected later
        self.caching: list[str] = stored["caching"]  # conversations that began on unsigned text
        self.leaves_drift: bool = stored["leaves_drift"]
        self._memory: str = stored["memory"]
        self.drafted: list[str] = stored["drafted"]  # the files that a draft changes
        # A runtime may cache text that was put back: until this time, and in these conversations.
        self.reloads_until: float = stored["reloads_until"]
        self.began_unsigned: list[str] = stored["began_unsigned"]
        self._kept = frozenset(stored["kept"])
        self._inputs: list[str] = stored["inputs"]
        self._leads: dict[str, str] = stored["leads"]  # each skills folder, and its real path
        self._expires: float | None = stored["expires"]  # when a reviewer's key begins or ends
        self._fingerprint: str | None = stored["fingerprint"]

    def may_load(self, place: str) -> bool:
        """Whether a path is guarded, or would make a project's subfolder one to load from."""
        if is_within(place, self.roots):
            return True
        top = max((top for top in self._checkouts if is_within(place, [top])), key=len, default="")
        below_a_subfolder = place[len(top) + 1 :].split(os.sep)[1:]
        return bool(top) and any(step in self.markers for step in below_a_subfolder)

    def misses(self, places: Iterable[str]) -> bool:
        """Whether a project's subfolder above one of these paths may load something unchecked."""
        entered = set(self._unlisted_above(places))
        if not entered:
            return False
        if not entered <= self._cleared.keys():
            return True
        lacked = (path for folder in entered for path in self._cleared[folder])
        return any(map(os.path.exists, lacked)) or not self.is_current()

    def _unlisted_above(self, places: Iterable[str]) -> Iterator[str]:
        """Give each folder above these paths that the agent loads from, if it is not in `tops`."""
        for folder in places:
            while is_within(folder, self._checkouts) and folder not in self._checkouts:
                marked = (os.path.lexists(os.path.join(folder, name)) for name in self.markers)
                if folder not in self._tops and any(marked):
                    yield folder
                if folder == (folder := os.path.dirname(folder)):
                    break

    def is_memory(self, place: str) -> bool:
        return bool(re.fullmatch(self._memory, place))

    def is_current(self) -> bool:
        if self._expires is not None and time.time() >= self._expires:
            return False
        if any(os.path.realpath(folder) != real for folder, real in self._leads.items()):
            return False
        entries = glance(self._inputs)
        for root in self.roots:
            entries += walk(root, self._kept.__contains__)
        return fingerprint(entries) == self._fingerprint
