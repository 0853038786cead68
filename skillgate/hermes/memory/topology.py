"""`memory topology`: which profiles write to the same files, judged by identity and not by name."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from skillgate.core.errors import FileError
from skillgate.core.files import reading, real
from skillgate.core.model import Finding, Location
from skillgate.core.text import count
from skillgate.hermes import home as hermes_home
from skillgate.hermes import settings
from skillgate.hermes.memory import database, links, mnemosyne, rules, store
from skillgate.hermes.memory.mnemosyne import Provider, Rows
from skillgate.hermes.memory.trace.surfaces import HISTORY


class Kind(StrEnum):
    HISTORY = "history database"
    BANK = "Mnemosyne bank"
    CURATED = "curated file"


@dataclass(frozen=True)
class Use:
    """The path by which one profile reaches a file."""

    profile: str
    kind: Kind
    path: Path
    provider: Provider | None = None  # set if the profile's conversations feed this bank


@dataclass(frozen=True)
class Store:
    """One file, with every path by which a profile reaches it."""

    uses: tuple[Use, ...]
    rows: Rows | None = None  # of a bank that could be read

    @property
    def kind(self) -> Kind:
        return self.uses[0].kind

    @property
    def path(self) -> Path:
        return real(self.uses[0].path)

    @property
    def profiles(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(use.profile for use in self.uses))

    @property
    def shared(self) -> bool:
        return len(self.profiles) > 1


@dataclass(frozen=True)
class Topology:
    root: Path
    providers: Mapping[str, Provider | None]  # by profile; None if it could not be read
    stores: tuple[Store, ...]
    findings: tuple[Finding, ...]


def topology(root: Path, environ: Mapping[str, str] = os.environ) -> Topology:
    """Compare the stores of every profile. Raises FileError if the profiles cannot be listed."""
    providers: dict[str, Provider | None] = {}
    groups: dict[object, list[Use]] = defaultdict(list)
    findings = []
    for name in hermes_home.profiles(root):
        providers[name] = None
        try:
            loaded = settings.load(hermes_home.locate(root, name, environ))
            providers[name] = provider = mnemosyne.provider(loaded)
            for use in _uses(name, loaded.home.path, provider):
                groups[_identity(use.path)].append(use)
        except FileError as error:
            findings.append(rules.finding("memory-unreadable", f"Profile {name}: {error.cause}"))

    stores = []
    for uses in groups.values():
        found = Store(tuple(uses))
        try:
            found = replace(found, rows=_rows(found))
        except FileError as error:
            findings.append(rules.finding("memory-unreadable", error.cause))
        stores.append(found)
        findings += [*_links(found), *_sharing(found)]
    findings.sort(key=lambda finding: -finding.severity)
    return Topology(root, providers, tuple(stores), tuple(findings))


def _uses(profile: str, home: Path, provider: Provider) -> Iterator[Use]:
    if provider.active:  # its bank may be yet to be made, in a folder that is already shared
        yield Use(profile, Kind.BANK, provider.bank, provider)
    for bank in mnemosyne.banks(provider):
        if not (provider.active and bank == provider.bank):
            yield Use(profile, Kind.BANK, bank)
    files = {HISTORY: Kind.HISTORY, **dict.fromkeys(store.FILES.values(), Kind.CURATED)}
    for name, kind in files.items():
        with reading(home / name), suppress(FileNotFoundError):
            (home / name).lstat()  # a folder that cannot be entered is no proof of absence
        if os.path.lexists(home / name):
            yield Use(profile, kind, home / name)
        else:
            links.require_target(home / name)


def _rows(found: Store) -> Rows | None:
    """Count a bank's rows. Return None if it is no bank or does not exist yet. Raises FileError."""
    if found.kind is not Kind.BANK:
        return None
    for use in found.uses:
        links.require_target(use.path)
    # Each name of a hard-linked bank has its own WAL, and so shows its own rows.
    names = dict.fromkeys(real(use.path) for use in found.uses if use.path.exists())
    counts = (database.read(name, mnemosyne.count_rows) for name in names)
    return max(counts, key=lambda rows: rows.conversation, default=None)


def _identity(path: Path) -> object:
    with reading(path), suppress(FileNotFoundError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return real(path)


def _links(found: Store) -> Iterator[Finding]:
    """Report links that keep a database's users from sharing its WAL and SHM files."""
    if found.kind is Kind.CURATED:
        return
    folders = {(_identity(real(use.path).parent), real(use.path).name) for use in found.uses}
    if len(folders) > 1 or links.hard_linked(found.path):
        words = (
            f"This {found.kind} is hard-linked or mounted as a lone file, so each name has its own "
            "WAL and SHM. Writers miss one another's changes and can corrupt it."
        )
        yield rules.finding("memory-split-journal", words, *map(_place, found.uses))
    elif linked := [use for use in found.uses if use.path.is_symlink()]:
        words = (
            f"This {found.kind} is linked as a lone file, without its WAL and SHM. SQLite looks "
            "for them beside the target, but a backup or a container that has only this name "
            "misses them."
        )
        yield rules.finding("memory-lone-link", words, *map(_place, linked))


def _sharing(found: Store) -> Iterator[Finding]:
    if not found.shared:
        return
    everyone = ", ".join(found.profiles)
    if found.kind is Kind.HISTORY:
        words = f"One history database serves {everyone}."
        yield rules.finding("memory-history-shared", words, *map(_place, found.uses))
    for use in found.uses:
        if use.provider and use.provider.sync_roles:
            words = (
                f"Profile {use.profile} copies its {' and '.join(use.provider.sync_roles)} turns "
                f"into a bank shared by {everyone} (sync_roles: {use.provider.sync_roles_source})."
            )
            yield rules.finding("memory-turns-shared", words, _place(use))
        if use.provider and use.provider.auto_sleep:
            words = f"Profile {use.profile} consolidates a shared bank into summaries unasked."
            yield rules.finding("memory-sleep-shared", words, _place(use))
    if found.rows and found.rows.conversation:
        rows = count(found.rows.conversation, "conversation row")
        words = f"A bank shared by {everyone} holds {rows}."
        yield rules.finding("memory-rows-shared", words, Location(str(found.path), 0))


def _place(use: Use) -> Location:
    return Location(str(use.path), 0)
