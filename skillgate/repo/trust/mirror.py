"""A bare copy of a trusted branch. It only moves on from the last accepted commit."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skillgate.core import atomic
from skillgate.core.analyser import Analyser
from skillgate.core.errors import SourceError, StorageError
from skillgate.core.layout import REVOCATIONS
from skillgate.core.model import Snapshot
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.history import records
from skillgate.repo.sources import lineage, remote
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.catalogue import Catalogue, Version, files_at
from skillgate.repo.trust.compiling import compile_catalogue

BRANCHES = "refs/heads/"
_TIP, _OFFERED = "refs/heads/trusted", "refs/offered"
# A first fetch may be large, so a server's silence is given less time than the whole fetch.
_FETCH_SECONDS = 300
_GIVE_UP_ON_SILENCE = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "30"}


class DivergedError(SourceError):
    """A branch does not go on from the last commit that was accepted."""

    def __init__(self, cause: str, how: str) -> None:
        super().__init__(
            cause,
            f"It was {how}. To start from what it holds now, review that and run "
            "`skillgate agent trust` again.",
        )
        self.how = how


class Mirror:
    def __init__(self, mirrors: Path, trusted: Trusted, accepted: str | None = None) -> None:
        """Stand for the copy of one trusted branch.

        `mirrors` is the folder of all copies. `accepted` is the last commit that was taken.
        """
        self.trusted = trusted
        self.floor = accepted or trusted.commit
        name = hashlib.sha256(f"{trusted.gate} {trusted.branch}".encode()).hexdigest()[:16]
        self.folder = mirrors / name

    @property
    def tip(self) -> str | None:
        if not self.folder.is_dir():
            return None
        with self.open() as repository:
            found = repository.line("for-each-ref", "--format=%(objectname)", _TIP)
            return found if found and lineage.descends(repository, found, self.floor) else None

    def open(self) -> Repository:
        return Repository(self.folder)

    def catalogue(self, analyser: Analyser, *, read_only: bool = False) -> Catalogue:
        """Return the versions of the branch, as far as it has been fetched.

        The history is audited once for each tip, and the result is stored beside the copy.
        It is audited again if the source of a pin was out of reach. `read_only` stores nothing,
        and takes whatever is stored.
        """
        stored = self.stored_catalogue()
        if stored and (read_only or not stored.summary.is_provisional):
            return stored
        catalogue = self.audit(analyser)
        if not read_only:
            with suppress(StorageError):  # It is then worked out again next time.
                content = catalogue.dump(self._key(catalogue.head))
                atomic.write_file(self.catalogue_file, content, 0o600)
        return catalogue

    def audit(self, analyser: Analyser) -> Catalogue:
        """Work the catalogue out from the history, whatever is stored."""
        head = self.tip or self.floor
        with self.open() as repository:
            return compile_catalogue(repository, analyser, self.trusted, head)

    def stored_catalogue(self) -> Catalogue | None:
        """Return the catalogue of the present tip, if that has been worked out already."""
        try:
            stored = self.catalogue_file.read_bytes()
        except OSError:
            return None
        return Catalogue.parse(stored, self._key(self.tip or self.floor))

    @property
    def catalogue_file(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.json")

    def _key(self, head: str) -> str:
        key = f"{self.trusted.gate} {self.trusted.branch} {self.trusted.commit} {head}"
        if self.trusted.forge_reviews and self.folder.is_dir():
            with self.open() as repository:
                return " ".join((key, "with records", *records.tips(repository)))
        return key

    def revocations_id(self, commit: str) -> str:
        """Return a text that differs whenever the revocations do. This reads no history."""
        with self.open() as repository:
            return repository.line("ls-tree", commit, "--", REVOCATIONS)

    def has_content(self, content: bytes) -> bool:
        """Whether any file that was fetched has this content. This reads no history."""
        with self.open() as repository:
            blob = repository.run("hash-object", "--stdin", stdin=content).decode().strip()
            return repository.attempt("cat-file", "-e", blob)[0] == 0

    def files(self, version: Version) -> Snapshot:
        """Return the content of a skill or a file that the catalogue lists."""
        with self.open() as repository:
            state = files_at(GitTree(repository, version.commit), version.shape, version.path)
        if state.digest != version.digest:
            raise SourceError(
                f"The catalogue of {self.trusted.source} does not match its history.",
                f"Delete {self.folder}.json, and run this again.",
            )
        return state

    def update(self) -> None:
        """Fetch the branch from the address in the policy."""
        self.fetch(self.trusted.source, BRANCHES + self.trusted.branch)

    def fetch(self, source: str, ref: str) -> None:
        """Fetch a branch, and move the copy on to it.

        Raises SourceError if it cannot be reached, or does not go on from what was accepted.
        """
        if not self.folder.is_dir():
            self.folder.mkdir(parents=True)
            remote.create(self.folder, like=self.trusted.commit)
        refspecs = [f"+{ref}:{_OFFERED}"]
        if self.trusted.forge_reviews:
            # Each place has its own copy, so that a stale checkout replaces no newer records.
            place = hashlib.sha256(os.fsencode(source)).hexdigest()[:16]
            refspecs.append(records.refspec(ref.removesuffix(self.trusted.branch), place))
        environment = _GIVE_UP_ON_SILENCE | remote.credentials_for(source)
        remote.Remote(source, environment, seconds=_FETCH_SECONDS).fetch(self.folder, *refspecs)
        with self.open() as repository:
            offered, tip = repository.commit(_OFFERED), self.tip
            if not lineage.descends(repository, offered, self.floor):
                raise DivergedError(
                    f"{self.trusted.branch} at {remote.shown(source)} does not descend from "
                    f"{self.floor[:12]}, the last commit that was accepted.",
                    self._how_it_diverged(repository, offered),
                )
            if not (tip and lineage.descends(repository, tip, offered)):
                repository.run("update-ref", _TIP, offered)

    def _how_it_diverged(self, repository: Repository, offered: str) -> str:
        if lineage.descends(repository, self.floor, offered):
            return "rolled back"
        if repository.attempt("cat-file", "-e", self.floor)[0] == 0:
            return "rewritten, or is another repository"
        return "rewritten or rolled back, or is another repository"  # That commit is gone.

    def nearby(self, checkouts: set[Path]) -> list[tuple[str, str]]:
        """List where the branch may be had with no network."""
        branch, source = self.trusted.branch, self.trusted.source
        places = [] if remote.is_url(source) and not source.startswith("file:") else [source]
        found = [(place, f"refs/heads/{branch}") for place in places]
        return found + [(str(top), f"refs/remotes/origin/{branch}") for top in sorted(checkouts)]
