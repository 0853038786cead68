"""What a proposal's own commits would mean to the audit, once they are on the branch.

After a rebase or a fast-forward, Git no longer knows which commits were proposed together. After
a squash, it no longer knows who wrote them. A statement therefore records both.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from skillgate.core import limits
from skillgate.core.approval.statement import Origin
from skillgate.core.model import Change, Unit, UnitType
from skillgate.core.policy import Policy
from skillgate.core.tree import Tree
from skillgate.repo.comparing import compare_under
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.lineage import Commit
from skillgate.repo.sources.repository import Repository
from skillgate.scope.references import Memo


class ProposedCommits:
    """The commits that a proposal has and its base lacks."""

    def __init__(
        self, repository: Repository, base: git.Base, proposal: git.Proposal, policy: Policy
    ) -> None:
        self._repository, self._policy = repository, policy
        self._base, self._proposal = base, proposal
        self._branch = lineage.branch_name(base.name)
        self._span = (proposal.head or base.commit, f"^{base.commit}")
        self._commits: list[Commit] = []
        if proposal.head not in (None, base.commit):
            self._commits = lineage.commits(repository, "--topo-order", *self._span, "--")

    def origin(self, units: Iterable[Unit], stated_author: str | None = None) -> Origin:
        """Describe the proposal, for a statement about some of its units."""
        recent = self._commits[-limits.HISTORY_COMMITS :]
        steps = self._trees_around(recent)
        head, working = self._proposal.head, self._proposal.uncommitted
        is_committed = head is not None
        if head and working and working.children("") != self._tree(head).children(""):
            steps.append((self._tree(head), working))
            is_committed = False
        drafts = defaultdict(list)
        if len(steps) > 1:  # A single step leads straight to what is signed.
            for change in self._changes(steps):
                drafts[change.unit.path].append(change.after.digest)
        is_on_base = bool(recent) and recent[0].parents == (self._base.commit,)
        is_exact = is_committed and is_on_base and not any(each.is_merge for each in recent)
        if self._policy.self_review:
            return Origin(drafts, is_exact)
        return Origin(drafts, is_exact, self._authors(units, stated_author))

    def touch(self, unit: Unit) -> bool:
        """Whether any of the commits changed a unit, even if a later one undid that."""
        return bool(lineage.touching(self._repository, unit.path, "--no-merges", *self._span))

    def misleading_merge(self) -> Commit | None:
        """Find a merge of the base that would make the audit misjudge the base's own commits.

        The audit knows a catch-up merge by its message. Under another message it would, after a
        fast-forward, take the base's commits for one change. That matters if they changed the
        gate, or undid a change.
        """
        base, own = self._base.commit, {commit.id: commit for commit in self._commits}
        merges = [commit for commit in self._commits if base in commit.parents[1:]]
        merge = next((commit for commit in merges if not self._names_the_base(commit)), None)
        if merge is None:
            return None
        commit = self._commits[-1]
        while commit.parents and (parent := self._parent(commit)) in own:
            commit = own[parent]
        if not commit.parents:
            return merge
        hidden = lineage.mainline(self._repository, base, self._branch, self._parent(commit))[1:]
        left = set()
        for change in self._changes(self._trees_around(hidden)):
            if change.unit.type is UnitType.POLICY or (change.unit, change.after.digest) in left:
                return merge
            left.add((change.unit, change.before.digest))
        return None

    def _names_the_base(self, merge: Commit) -> bool:
        if self._branch:
            return lineage.is_catch_up(merge, self._branch)
        return bool(lineage.merged_branch(merge))  # The base was given by its id.

    def _authors(self, units: Iterable[Unit], stated_author: str | None) -> dict[str, str]:
        """Return who first changed each unit. Uncommitted work belongs to whoever commits here."""
        head, working = self._proposal.head, self._proposal.uncommitted
        authors = {}
        for path in (unit.path for unit in units):
            author = lineage.first_author(self._repository, path, *self._span)
            if (
                not author
                and head
                and working
                and working.node(path) != self._tree(head).node(path)
            ):
                author = stated_author or lineage.next_author(self._repository)
            if author:
                authors[path] = author
        return authors

    def _changes(self, steps: Iterable[tuple[Tree, Tree]]) -> Iterator[Change]:
        memo = Memo()
        for trees in steps:
            yield from compare_under(self._policy, self._repository, trees, memo=memo).changes

    def _trees_around(self, commits: Sequence[Commit]) -> list[tuple[Tree, Tree]]:
        return [(self._tree(self._parent(c)), self._tree(c.id)) for c in commits if c.parents]

    def _parent(self, commit: Commit) -> str:
        return lineage.mainline_first(commit, self._branch)[0]

    def _tree(self, commit: str) -> GitTree:
        return GitTree(self._repository, commit)
