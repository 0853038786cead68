"""What each installer would write now, beside the copies that are on disk."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from skillgate.core.errors import SkillgateError, SourceError
from skillgate.core.files import DISK, real
from skillgate.core.installers import claude_code, documents
from skillgate.core.installers.documents import LockError
from skillgate.core.installers.entry import ANY_AGENT, Installer
from skillgate.core.installers.skills import folder_name
from skillgate.core.model import File, Mode, UnitType
from skillgate.repo.installed import apm_packages, copies
from skillgate.repo.installed.fetching import Fetched, Fetcher
from skillgate.repo.installed.finding import Installed
from skillgate.repo.installed.following import Followed, follow


class CopyState(StrEnum):
    INTACT = "intact"
    CHANGED = "changed"
    MISSING = "missing"
    AHEAD = "ahead"  # it is what the installer would write now, and its lock is behind
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Difference:
    """What is at a place, and what an installer would write there."""

    place: Path  # a folder, from which the files are named
    before: Sequence[File]
    after: Sequence[File]
    type: UnitType = UnitType.SKILL  # SUPPORT for a single file
    is_loaded: bool = True  # False for an installer's own store, which no agent reads


@dataclass
class Outcome:
    """All that was learned about one entry."""

    installed: Installed
    copy: CopyState = CopyState.UNKNOWN
    commit: str = ""  # that an update would install
    has_moved: bool = True  # the source is not known to be what the lock file has
    differences: list[Difference] = field(default_factory=list)
    edited: list[Path] = field(default_factory=list)  # the places that do not match the lock
    unseen: list[str] = field(default_factory=list)  # sentences on what could not be reviewed
    notices: list[str] = field(default_factory=list)

    @property
    def waits(self) -> bool:
        return bool(self.differences) and (self.has_moved or self.copy is CopyState.MISSING)

    def compare(self, difference: Difference) -> None:
        if {*difference.before} != {*difference.after}:
            self.differences.append(difference)


def examine(installed: Iterable[Installed]) -> list[Outcome]:
    """Fetch what each entry's installer would install. One that fails does not stop the rest."""
    outcomes = [Outcome(each) for each in installed]
    with Fetcher() as fetcher:
        for outcome in outcomes:
            try:
                _Examination(outcome, fetcher).run()
            except SkillgateError as error:
                outcome.unseen.append(str(error))
    return outcomes


class _Examination:
    def __init__(self, outcome: Outcome, fetcher: Fetcher) -> None:
        self.outcome, self.fetcher = outcome, fetcher
        self.installed, self.entry = outcome.installed, outcome.installed.entry

    def run(self) -> None:
        try:
            followed = follow(self.installed, self.fetcher)
            newest = self.fetcher.fetch(followed.entry)
        except SkillgateError:
            with suppress(SkillgateError):  # The fetch's own fault says more.
                self._check_copies(None, None)
            raise
        locked = self._locked(newest)
        self.outcome.commit = newest.commit
        self.outcome.has_moved = locked is None or {*locked.files} != {*newest.files}
        self._check_copies(locked, newest)
        if self.entry.installer is Installer.APM:
            self._compare_package(locked, newest)
        elif self.entry.installer is Installer.CLAUDE_CODE:
            self._compare_plugin(followed, newest)
        elif self.entry.installer is Installer.GH and newest.has_locked_hash:
            # gh updates only if the folder has changed, though its ref may have another name.
            self.outcome.has_moved = False
            self._compare_copies(locked or newest)
        else:
            self._compare_copies(newest)

    def _locked(self, newest: Fetched) -> Fetched | None:
        """Return the version that the lock file names, if the source still gives it."""
        if newest.has_locked_hash and self.entry.installer is Installer.SKILLS:
            places = self.installed.copies
            may_have_moved = any(copies.differs_only_beyond_the_hash(p, newest) for p in places)
            return None if may_have_moved else newest
        if newest.has_locked_hash and self.entry.installer is not Installer.GH:
            return newest
        with suppress(SourceError):
            found = self.fetcher.fetch(self.entry)
            if found.has_locked_hash or (self.entry.commit and found.has_locked_hash is None):
                return found
        return None

    def _check_copies(self, locked: Fetched | None, newest: Fetched | None) -> None:
        outcome = self.outcome
        if self.entry.installer is Installer.APM:
            outcome.edited = apm_packages.edited_files(self.installed)
            states = {self._state_of_deployment(newest)}
        else:
            by_place = {
                copy: self._state_of(copy, locked, newest) for copy in self.installed.copies
            }
            outcome.edited = [c for c, state in by_place.items() if state is CopyState.CHANGED]
            states = {*by_place.values()} or {CopyState.MISSING}
        worst_first = (CopyState.CHANGED, CopyState.MISSING, CopyState.UNKNOWN, CopyState.AHEAD)
        outcome.copy = next((state for state in worst_first if state in states), CopyState.INTACT)

    def _state_of(self, copy: Path, locked: Fetched | None, newest: Fetched | None) -> CopyState:
        if locked and copies.are_same(copies.read(copy, locked.files), locked.files):
            return CopyState.INTACT
        files = copies.read(copy, newest.files if newest else ())
        has_hash = False if locked else copies.has_hash(self.entry, files, newest)
        if has_hash:
            return CopyState.INTACT
        if newest and copies.are_same(files, newest.files):
            return CopyState.AHEAD if self.entry.is_pinned else CopyState.INTACT
        return CopyState.UNKNOWN if has_hash is None else CopyState.CHANGED

    def _state_of_deployment(self, newest: Fetched | None) -> CopyState:
        if not self.installed.copies:
            return CopyState.MISSING
        if not self.outcome.edited:
            return CopyState.INTACT if self.entry.file_hashes else CopyState.UNKNOWN
        if newest:
            skills = self._deployments(newest)
            same = [each.place for each in skills if copies.are_same(each.before, each.after)]
            places = map(real, self.outcome.edited)
            if all(any(map(place.is_relative_to, same)) for place in places):
                return CopyState.AHEAD
        return CopyState.CHANGED

    def _compare_copies(self, newest: Fetched) -> None:
        for copy in self.installed.copies:
            self.outcome.compare(Difference(copy, copies.read(copy, newest.files), newest.files))
        if not self.installed.copies:
            usual = self.entry.copies[0] if self.entry.copies else folder_name(self.entry.name)
            place = self.installed.top / usual.replace(f"{ANY_AGENT}/", ".agents/", 1)
            self.outcome.compare(Difference(place, (), newest.files, is_loaded=False))
        if any(file.mode is Mode.SUBMODULE for file in newest.files):
            self.outcome.unseen.append("It has a submodule, whose files were not fetched.")

    def _compare_plugin(self, followed: Followed, newest: Fetched) -> None:
        offer, outcome = followed.entry, self.outcome
        if self.entry.url and self.entry.source != offer.source:
            outcome.notices.append(f"Its marketplace now takes it from {offer.source}.")
        if followed.listing and offer.declarations != self.entry.declarations:
            self._compare_listing(followed.listing)
        version = _version_of(newest.files) or offer.version
        if version and version == self.entry.version and outcome.copy is CopyState.INTACT:
            if outcome.has_moved:
                outcome.notices.append(
                    f"Its source has changed, but is still at version {version}, so Claude Code "
                    "would not update it. A new install would get files that were not reviewed."
                )
        else:
            self._compare_copies(newest)
        outcome.has_moved = outcome.has_moved or offer.declarations != self.entry.declarations

    def _compare_listing(self, listing: File) -> None:
        """Compare marketplace.json, which can itself give a plugin hooks and servers."""
        marketplace = self.installed.marketplace
        assert marketplace is not None
        folder = self.installed.top / marketplace.copies[0]
        place = folder / listing.path
        content = DISK.read(place) if self.installed.may_read(place) else None
        before = [File.of(listing.path, content)] if content else []
        difference = Difference(folder, before, [listing], UnitType.SUPPORT, is_loaded=False)
        self.outcome.compare(difference)

    def _deployments(self, newest: Fetched) -> list[Difference]:
        """Return each skill that apm has deployed, beside what it would deploy there now."""
        module, found = apm_packages.module_of(self.installed), []
        for place in (copy for copy in self.installed.copies if copy != module):
            folder = apm_packages.folder_of(place.name, newest.files)
            after: list[File] = []
            if folder is not None:
                after += apm_packages.deployed(newest.files, folder, module, place)
            found.append(Difference(place, copies.read(place, after), after))
        return found

    def _compare_package(self, locked: Fetched | None, newest: Fetched) -> None:
        """Compare the deployed skills, and then the rest of the package, as its source has it."""
        skills = self._deployments(newest)
        for skill in skills:
            self.outcome.compare(skill)
        folders = {apm_packages.folder_of(skill.place.name, newest.files) for skill in skills}

        def rest(files: Sequence[File]) -> list[File]:
            shown = [folder for folder in folders if folder is not None]
            return [f for f in files if not any(apm_packages.is_in_skill(f.path, s) for s in shown)]

        before = locked.files if locked and self.installed.copies else ()
        module = apm_packages.module_of(self.installed)
        self.outcome.compare(Difference(module, rest(before), rest(newest.files), is_loaded=False))
        needs = apm_packages.dependencies(newest.files)
        if needs and needs != apm_packages.dependencies(locked.files if locked else ()):
            self.outcome.unseen.append("It asks for other dependencies, which were not fetched.")


def _version_of(plugin: Sequence[File]) -> str:
    for file in plugin:
        if file.path == claude_code.MANIFEST:
            with suppress(LockError):
                return documents.text(documents.from_json(file.content or b""), "version")
    return ""
