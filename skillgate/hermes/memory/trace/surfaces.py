"""`memory trace`: where a phrase lives in a Hermes home, surface by surface."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from skillgate.core.errors import FileError
from skillgate.core.text import count
from skillgate.hermes.home import Home, user_folder
from skillgate.hermes.memory import database, links, mnemosyne, store
from skillgate.hermes.memory.trace import conversations
from skillgate.hermes.memory.trace.conversations import Conversation
from skillgate.hermes.memory.trace.phrase import Phrase
from skillgate.hermes.memory.trace.search import Search
from skillgate.hermes.settings import Settings

HISTORY = "state.db"
_INDEXES = ("messages_fts", "messages_fts_trigram")
_LOGS = ("logs", "sessions", ".hermes_history")
_BACKUPS = ("backups", "state-snapshots", "checkpoints")
_SAVED_COPIES = "memories/*.bak*"
# Other profiles, which have traces of their own, and Hermes's own programs.
_NOT_SEARCHED = ("profiles", "hermes-agent", "node", "bin")


class State(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    UNKNOWN = "unknown"


class Relation(StrEnum):
    """What a conversation had to do with the phrase. It can have had several."""

    BEGAN_WITH = "began_with"
    WROTE = "wrote"
    STAGED = "staged"
    REMOVED = "removed"
    INJECTED = "injected"
    MENTIONED = "mentioned"
    BEGAN_AFTER_REMOVAL = "began_after_removal"


@dataclass(frozen=True)
class Surface:
    name: str
    found: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()

    @property
    def state(self) -> State:
        if self.found:
            return State.PRESENT
        return State.UNKNOWN if self.unread else State.ABSENT


@dataclass(frozen=True)
class Trace:
    home: Home
    surfaces: tuple[Surface, ...]
    conversations: tuple[Conversation, ...] | None  # None if the history could not be read
    gone_since: float | None  # by when it had left the curated files, if it was ever there

    @property
    def passed(self) -> bool:
        return all(surface.state is State.ABSENT for surface in self.surfaces)

    @property
    def curated(self) -> State:
        """The state of the phrase in MEMORY.md and USER.md, taken together."""
        states = {self.state(Path(path).name) for path in store.FILES.values()}
        return next(s for s in (State.PRESENT, State.UNKNOWN, State.ABSENT) if s in states)

    def surface(self, name: str) -> Surface:
        return next(surface for surface in self.surfaces if surface.name == name)

    def state(self, name: str) -> State:
        return self.surface(name).state

    def relations(self, conversation: Conversation) -> list[Relation]:
        later = self.gone_since is not None and conversation.started_at > self.gone_since
        wrote = conversation.wrote_at or conversation.staged_at
        holds = {
            Relation.BEGAN_WITH: conversation.in_prompt,
            Relation.WROTE: conversation.wrote_at,
            Relation.STAGED: conversation.staged_at,
            Relation.REMOVED: conversation.removed_at,
            Relation.INJECTED: conversation.injected,
            Relation.MENTIONED: conversation.mentions and not (wrote or conversation.injected),
            Relation.BEGAN_AFTER_REMOVAL: later and conversation.in_prompt is False,
        }
        return [relation for relation, held in holds.items() if held]


def trace(settings: Settings, phrase: Phrase, drafts: Path) -> Trace:
    """Search every surface of a home for a phrase. `drafts` is the guard's folder in that home."""
    home = settings.home.path
    search = _Surfaces(phrase, home, claimed={home / name for name in _NOT_SEARCHED})
    curated = [search.files(Path(name).name, home / name) for name in store.FILES.values()]
    talks, history = _history(search)
    surfaces = [
        *curated,
        search.files("pending writes", home / "pending"),
        *history,
        search.files("logs", *(home / name for name in _LOGS)),
        search.files("backups", *_backups(settings.home)),
        _mnemosyne(settings, search),
        search.files("skills", *settings.skill_folders),
        search.files("skillgate drafts", drafts),
        search.rest("other files"),
    ]
    gone = talks and all(surface.state is State.ABSENT for surface in curated)
    gone_since = _gone_since(home, talks) if talks and gone else None
    return Trace(settings.home, tuple(surfaces), talks, gone_since)


@dataclass
class _Surfaces:
    """Searches one surface after another, and keeps track of what is left over."""

    phrase: Phrase
    home: Path
    claimed: set[Path]

    def files(self, name: str, *paths: Path) -> Surface:
        self.claimed.update(paths)
        search = Search(self.phrase, self.home)
        for path in paths:
            search.tree(path)
        return Surface(name, tuple(search.found), tuple(search.unread))

    def rest(self, name: str) -> Surface:
        try:
            return self.files(name, *self._unclaimed(self.home))
        except OSError as error:
            return Surface(name, unread=(f"{error.filename}: {error.strerror}",))

    def _unclaimed(self, folder: Path) -> Iterator[Path]:
        parents = {parent for path in self.claimed for parent in path.parents}
        for path in sorted(folder.iterdir()):
            if path not in self.claimed:
                yield from self._unclaimed(path) if path in parents and path.is_dir() else [path]


def _minding_links(surface: Surface, *databases: Path) -> Surface:
    """Mark a hard-linked database as partly unread: rows may be in another name's WAL."""
    why = "it is hard-linked, and its other names have WALs of their own"
    gaps = (f"{path}: {why}" for path in databases if links.hard_linked(path))
    return replace(surface, unread=(*surface.unread, *gaps))


def _backups(home: Home) -> Iterator[Path]:
    yield from (home.path / name for name in _BACKUPS)
    # A glob says nothing of a folder that it cannot enter. A search for the pattern itself does.
    yield from sorted(home.path.glob(_SAVED_COPIES)) or [home.path / _SAVED_COPIES]
    # An update and `hermes backup` each write one archive of every profile, outside this one.
    yield home.root / "backups"
    yield from sorted(user_folder(home.environ).glob("hermes-backup-*.zip"))


def _history(search: _Surfaces) -> tuple[tuple[Conversation, ...] | None, list[Surface]]:
    names = ("system prompts", "history", "search index")
    path = search.home / HISTORY
    residue = _residue(search, path)
    if not os.path.lexists(path):
        return (), [*map(Surface, names), residue]

    def read(connection: sqlite3.Connection) -> tuple[list[Conversation], Surface]:
        talks = conversations.read(connection, search.phrase)
        return talks, _index(connection, search.phrase, talks)

    try:
        talks, index = database.read(path, read)
    except FileError as error:
        return None, [*(Surface(name, unread=(error.cause,)) for name in names), residue]
    unstored = (talk for talk in talks if talk.in_prompt is None and talk.replied)
    gaps = tuple(f"{talk.id}: its prompt was not stored" for talk in unstored)
    prompts = Surface("system prompts", tuple(talk.id for talk in talks if talk.in_prompt), gaps)
    said = (f"{talk.id}: {count(talk.mentions, 'message')}" for talk in talks if talk.mentions)
    surfaces = (prompts, Surface("history", tuple(said)), index, residue)
    return tuple(talks), [_minding_links(surface, path) for surface in surfaces]


def _index(connection: sqlite3.Connection, phrase: Phrase, talks: list[Conversation]) -> Surface:
    """Search the full-text indexes, and mark the conversations whose messages are found there."""
    found, unread = [], []
    indexed: set[str] = set()
    for table in _INDEXES:
        query = (
            f"SELECT messages.session_id, entry.* FROM {table} AS entry"
            " LEFT JOIN messages ON messages.rowid = entry.rowid"
            # An index that keeps no text of its own lists every message, indexed or not.
            f" WHERE entry.rowid IN (SELECT id FROM {table}_docsize)"
        )
        try:
            rows = (list(map(database.as_text, row)) for row in connection.execute(query))
            owners = [owner for owner, *texts in rows if any(map(phrase.within, texts))]
        except sqlite3.Error as error:
            unread.append(f"{table}: {error}")
            continue
        found += [f"{count(len(owners), 'row')} of {table}"] if owners else []
        indexed.update(owners)
    for talk in talks:
        talk.indexed = talk.id in indexed
    return Surface("search index", tuple(found), tuple(unread))


def _residue(surfaces: _Surfaces, history: Path) -> Surface:
    """Search the database as bytes, where a deleted row stays until its space is used again."""
    surfaces.claimed.update(Path(f"{history}{suffix}") for suffix in ("", "-wal", "-shm"))
    search = Search(surfaces.phrase, surfaces.home)
    for path in (history, Path(f"{os.path.realpath(history)}-wal")):
        try:
            search.found += [search.name(path)] if search.raw(path) else []
        except OSError as error:
            search.failed(path, error)
    return Surface("database bytes", tuple(search.found), tuple(search.unread))


def _mnemosyne(settings: Settings, search: _Surfaces) -> Surface:
    name = "Mnemosyne"
    try:
        provider = mnemosyne.provider(settings)
    except FileError as error:
        return Surface(name, unread=(error.cause,))
    banks = mnemosyne.banks(provider)
    # A linked bank keeps its journal beside the link's target.
    journals = (Path(f"{os.path.realpath(bank)}-wal") for bank in banks)
    places = (*provider.folders, provider.surface, *provider.copies, *journals)
    surface = _minding_links(search.files(name, *places), *banks)
    if settings.get("memory.provider").value and not provider.active:
        other = "memory.provider names another provider, whose store is not searched"
        return Surface(name, surface.found, (*surface.unread, other))
    return surface


def _gone_since(home: Path, talks: Iterable[Conversation]) -> float | None:
    """Return when the phrase left memory: at its last removal, or else the last file change."""
    seen = [talk.started_at for talk in talks if talk.remembered]
    seen += [talk.wrote_at for talk in talks if talk.wrote_at]
    if not seen:
        return None
    removals = [talk.removed_at for talk in talks if talk.removed_at]
    if removals and max(removals) > max(seen):
        return max(removals)
    return max(*seen, store.changed_at(home))
