"""Which statements a branch has used up. `check` and `audit` both ask here."""

from collections import defaultdict
from functools import cached_property

from skillgate.core.approval.envelope import Envelope
from skillgate.core.layout import APPROVALS
from skillgate.core.model import Change
from skillgate.repo.sources import lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.units import Units


class Spending:
    """The statements that are spent at `head`, or at any of its ancestors."""

    def __init__(self, repository: Repository, head: str) -> None:
        self._repository, self._head = repository, head

    def was_deleted(self, base: str, envelope: Envelope) -> bool:
        """Whether the base's history deleted a statement, which cannot then be offered again."""
        deletions = self._deletions.get(envelope.hash, ())
        return any(lineage.descends(self._repository, base, commit) for commit in deletions)

    def counts_ahead(self, base: str, envelope: Envelope, change: Change, units: Units) -> bool:
        """Whether a statement that landed ahead of its change is still good for that change.

        It is spent once any commit after the one that it names has another version of the unit.
        Every parent is searched, so that no way of merging can hide such a commit.
        """
        said, unit, before = envelope.said, change.unit, change.before.digest
        if not (said and envelope.is_about(unit) and said.by_unit[unit].before == before):
            return False
        if not lineage.descends(self._repository, base, said.ahead_of):
            return False
        later = "--ancestry-path", base, f"^{said.ahead_of}"
        for commit in lineage.touching(self._repository, unit.path, *later):
            if units.snapshot(unit, GitTree(self._repository, commit)).digest != before:
                return False
        return not self.was_deleted(base, envelope)

    @cached_property
    def _deletions(self) -> dict[str, list[str]]:
        """The commits that deleted or edited each statement, by its hash."""
        found = defaultdict(list)
        for commit, content in lineage.lost_blobs(self._repository, self._head, APPROVALS):
            found[Envelope.stored(content, b"").hash].append(commit)
        return found
