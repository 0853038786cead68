"""Recognising an edit that reviewers signed before its base moved. This only shapes the report.

    old base --- signed edit ---> signed version
       |                               |
     move                            move
       v                               v
    new base --- this edit -----> this version

A rebase leaves the signed version in no commit. So it is rebuilt by taking the move out of this
version, and counts only if it has the digest that was signed, and the move leads back from it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.core import limits
from skillgate.core.approval.chain import Chains
from skillgate.core.approval.verdict import SIGNED_OTHERWISE
from skillgate.core.model import (
    Change,
    Decision,
    File,
    Judgement,
    Review,
    Revocations,
    Snapshot,
    Unit,
)
from skillgate.core.scratch import scratch_folder
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.units import Units


class _ConflictError(Exception):
    """Two edits cannot both be made."""


class MovedBase:
    """The earlier versions of one base, on which a proposal's approvals may have been signed."""

    def __init__(
        self, repository: Repository, base: str, units: Units, revoked: Revocations
    ) -> None:
        self._repository, self._base, self._units = repository, base, units
        self._revoked = revoked

    def explain(
        self, judgement: Judgement, review: Callable[[Sequence[Change]], list[Review]]
    ) -> Judgement:
        """Return a held change with who signed the same edit, and what has moved, if anyone did."""
        change, verdict = judgement.review.change, judgement.verdict
        if change.unseen:
            return judgement  # Files come under review that its signers may not have been shown.
        approvals = [each for each in verdict.approvals if each.outdated]
        starts = {each.before for each in approvals} - {change.before.digest}
        rejected = {each.after for each in approvals if each.decision is Decision.REJECT}
        for old_base in self._versions(change.unit, starts):
            signed = self._without_the_move(change, old_base)
            if signed is None:
                continue
            if signed.digest in rejected or self._revoked.of(signed):
                break  # That outweighs an approval of the same edit on a still older base.
            if signers := Chains(old_base.digest, approvals, verdict.quorum).signers(signed.digest):
                said = (
                    f"This is the same edit that {', '.join(signers)} already signed. Its base has "
                    "moved since, so it has to be signed again."
                )
                others = (reason for reason in verdict.reasons if reason != SIGNED_OTHERWISE)
                (moved,) = review([Change(change.unit, signed, change.after)])
                return replace(
                    judgement,
                    verdict=replace(verdict, reasons=(said, *others)),
                    since_approval=moved,
                    edit_signed_by=signers,
                    is_edit_known=len(signers) >= verdict.quorum,
                )
        return judgement

    def _versions(self, unit: Unit, digests: set[str]) -> Iterator[Snapshot]:
        """Give the versions with these digests that a unit lately had on the base, newest first."""
        most = f"--max-count={limits.MOVED_BASE_COMMITS}"
        selection = ("--full-history", most, self._base, "--", unit.path)
        for commit in self._repository.line("rev-list", *selection).split():
            version = self._units.snapshot(unit, GitTree(self._repository, commit))
            if version.digest in digests:
                yield version
                digests = digests - {version.digest}
                if not digests:
                    return

    def _without_the_move(self, change: Change, old_base: Snapshot) -> Snapshot | None:
        """Return what a change's edit makes of an older base, or None if the two are entangled."""
        try:
            earlier = self._merged(change.before, old_base, change.after)
            again = self._merged(old_base, change.before, earlier)
        except _ConflictError:
            return None
        # Otherwise the change also undoes some of the move, which nobody signed.
        return earlier if again.digest == change.after.digest else None

    def _merged(self, base: Snapshot, one: Snapshot, other: Snapshot) -> Snapshot:
        names = base.by_name.keys() | one.by_name.keys() | other.by_name.keys()
        sides = ([side.by_name.get(name) for side in (base, one, other)] for name in names)
        return Snapshot.of(other.root, filter(None, (self._merged_file(*each) for each in sides)))

    def _merged_file(self, base: File | None, one: File | None, other: File | None) -> File | None:
        if base in (one, other):
            return other if base == one else one
        if not (base and one and other):
            raise _ConflictError
        with scratch_folder() as scratch:
            paths = [Path(scratch, name) for name in ("one", "base", "other")]
            for path, file in zip(paths, (one, base, other), strict=True):
                if (content := file.content) is None or not file.mode.is_regular:
                    raise _ConflictError
                path.write_bytes(content)
            status, merged, _ = self._repository.attempt("merge-file", "-p", *map(str, paths))
        if status:
            raise _ConflictError
        return File.of(other.path, merged, other.mode if base.mode is one.mode else one.mode)
