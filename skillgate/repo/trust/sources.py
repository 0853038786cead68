"""The sources that a repository's policy trusts, and the changes that they vouch for.

A source vouches for a change when all of this holds:

1. It could be fetched, goes on from where it was last seen, and has a signed gate.
2. It has held the change's result, byte for byte, with good standing. A skill may stand under any
   path. Another file must stand under the same one, since its place decides what it does.
3. Its reviewers read all of that result, or else every step to it from the change's before-state.
   So content that the source only adopted counts for nothing that the base does not have already.
4. That result does not build on a version that is revoked, here or in any source.
5. No entry of [[owners]] here covers the change.

The copies are kept in Git's own folder, where no proposed change can put a file.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from skillgate.core.analyser import Analyser
from skillgate.core.approval.requirement import owners_of
from skillgate.core.errors import SkillgateError, SourceError
from skillgate.core.evidence import Voucher
from skillgate.core.model import Change, Revocations, State, UnitType
from skillgate.core.policy import Policy
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.sources import remote
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.catalogue import Catalogue, Version
from skillgate.repo.trust.mirror import DivergedError, Mirror
from skillgate.repo.trust.reaching import may_have_held


class Vouching(NamedTuple):
    """A source's word for a change."""

    voucher: Voucher
    lineage: list[str]  # the digest of its result, and of each version that it builds on there


class Source:
    """One trusted branch, fetched once for a run."""

    def __init__(self, folder: Path, trusted: Trusted, analyser: Analyser) -> None:
        self.trusted, self._analyser = trusted, analyser
        self.name = remote.shown(trusted.source)
        # Each trusted commit has its own copy, so that a new `trust` starts afresh.
        mirrors = folder / trusted.commit
        self._last_seen = Mirror(mirrors, trusted).tip
        self.mirror = Mirror(mirrors, trusted, self._last_seen)
        self._failure = ""
        try:
            self.mirror.update()
        except DivergedError as error:
            cure = "To start from what it holds now, review that and run `skillgate trust` again."
            self._failure = f"it was {error.how}: {error.cause} {cure}"
        except SourceError as error:
            self._failure = f"it could not be reached. {error}"

    @property
    def fault(self) -> str:
        """A sentence that says why the source vouches for nothing, or "" if it does vouch."""
        catalogue, why = self.catalogue, self._failure
        if not why and catalogue and catalogue.summary.fault:
            why = f"{catalogue.summary.fault}. Run `skillgate audit` there to see what to sign."
        return f"{self.name} vouches for nothing, because {why}" if why else ""

    @cached_property
    def catalogue(self) -> Catalogue | None:
        """The branch as it was last accepted. Its revocations count even if there is a fault."""
        if self._failure and not self._last_seen:
            return None
        try:
            return self.mirror.catalogue(self._analyser)
        except SkillgateError as error:
            self._failure = self._failure or f"its history could not be audited. {error.cause}"
            return None

    def vouching(
        self, change: Change, revoked: Revocations, *, has_landed: bool
    ) -> Vouching | None:
        if self.fault or not self.catalogue:  # 1
            return None
        for version in self._copies(self.catalogue, change):  # 2
            # A copy of a version that has since been revoked is named as that, not as unsigned.
            has_fallen = has_landed and version.standing.state is State.REVOKED
            is_read = has_fallen or _was_read(self.catalogue, version, change)  # 3
            if is_read and not self.doubt(version, revoked, has_landed=has_landed):  # 4
                voucher = Voucher(version.standing, self.name, version.commit)
                return Vouching(voucher, list(self.catalogue.lineage(version)))
        return None

    def doubt(self, version: Version, revoked: Revocations, *, has_landed: bool = False) -> str:
        """Return a clause if something speaks against a version, whatever its standing."""
        assert self.catalogue
        for digest in self.catalogue.lineage(version):
            if fall := revoked.fallen.get(digest):
                return f"it is or builds on a version that {fall.by} revoked"
        if has_landed:
            return ""
        if version.digest in self.catalogue.summary.rejected:
            return "a reviewer there has since rejected it"
        return "it was taken back there" if self.catalogue.is_taken_back(version) else ""

    def refusal(self, change: Change, revoked: Revocations) -> str:
        """Say why the source does not vouch for content that it holds, if it holds it."""
        if self.fault or not self.catalogue:
            return ""
        for version in reversed(self._copies(self.catalogue, change)):
            why = self.doubt(version, revoked) or version.standing.reason
            if version.ungated:
                why = "it is not under review there"
            return f"{self.name} has the same content, and does not vouch for it, because {why}."
        return ""

    def reviewed_skills(self) -> list[Version]:
        """List the versions of skills that the source would vouch for whole, oldest first."""
        if self.fault or not (catalogue := self.catalogue):
            return []
        versions = (each for path in catalogue.paths() for each in catalogue.history(path))
        reviewed = (v for v in versions if v.standing.state is State.REVIEWED and not v.is_absent)
        return sorted(reviewed, key=lambda version: catalogue.position(version.commit))

    @staticmethod
    def _copies(catalogue: Catalogue, change: Change) -> list[Version]:
        found = catalogue.with_digest(change.after.digest)
        if change.unit.type is UnitType.SKILL:
            return [version for version in found if version.shape != "file"]
        return [version for version in found if (version.path or ".") == change.unit.path]


def _was_read(catalogue: Catalogue, version: Version, change: Change) -> bool:
    if version.ungated or not version.standing.is_good:
        return False
    if version.standing.state is State.REVIEWED:
        return True
    if change.unseen or not change.before.files or version.shape == "part":
        return False
    # Both ends have good standing, so all that differs between them was signed.
    history = catalogue.history(version.path, version.shape)
    later = version
    for earlier in reversed(history[: history.index(version)]):
        if later.on_trust or later.ungated:
            break
        if earlier.digest == change.before.digest and earlier.standing.is_good:
            return True
        later = earlier
    return False


class Sources:
    """Every source of one policy. Making this fetches them, and with none it does nothing."""

    def __init__(self, repository: Repository, analyser: Analyser, policy: Policy) -> None:
        self._repository = repository
        self.each: Sequence[Source] = ()
        if policy.trusted:
            folder = _folder(repository)
            self.each = [Source(folder, trusted, analyser) for trusted in policy.trusted]

    @property
    def faults(self) -> list[str]:
        return [source.fault for source in self.each if source.fault]

    @cached_property
    def revocations(self) -> Revocations:
        catalogues = (source.catalogue for source in self.each)
        return reduce(or_, (each.revocations for each in catalogues if each), Revocations())

    @cached_property
    def revocations_may_reach_here(self) -> bool:
        """Whether the repository may have, or have had, a version that a source has revoked."""
        known = [(source.catalogue, source.mirror) for source in self.each if source.catalogue]
        fallen = self.revocations.fallen
        return bool(fallen) and may_have_held(self._repository, fallen, known)

    def able_to_vouch(self, change: Change, policy: Policy) -> Iterator[Source]:
        """Give the sources that a policy lets speak for a change."""
        if _is_content(change) and not owners_of(change, policy):  # 5
            gates = {trusted.gate for trusted in policy.trusted}
            yield from (source for source in self.each if source.trusted.gate in gates)

    def vouching(
        self, change: Change, policy: Policy, revoked: Revocations, *, has_landed: bool = False
    ) -> Vouching | None:
        """Return the first source's word for a change, if any gives it.

        A change that `has_landed` keeps its voucher when the source merely takes the version back.
        """
        for source in self.able_to_vouch(change, policy):
            if found := source.vouching(change, revoked, has_landed=has_landed):
                return found
        return None

    def refusals(self, change: Change, policy: Policy, revoked: Revocations) -> Iterator[str]:
        """Say why a change that a source also holds still needs a signature here."""
        for source in self.each if _is_content(change) else ():
            if owners_of(change, policy) and source.vouching(change, revoked, has_landed=False):
                yield f"{source.name} vouches for it, but the policy leaves its paths to owners."
            elif refusal := source.refusal(change, revoked):
                yield refusal


def _is_content(change: Change) -> bool:
    """Whether a change is one that a source could speak for. The gate and a removal are not."""
    return change.unit.type is not UnitType.POLICY and bool(change.after.files)


def _folder(repository: Repository) -> Path:
    """Return where the copies are kept: in Git's folder, or for one run if that is read-only."""
    shared = Path(repository.line("rev-parse", "--path-format=absolute", "--git-common-dir"))
    return (shared if os.access(shared, os.W_OK) else repository.scratch) / "skillgate-trusted"
