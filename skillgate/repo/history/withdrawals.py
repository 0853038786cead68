"""The revocations of a branch, in the order of its commits. No signer's clock has a part."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy, deepcopy
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

from skillgate.core.approval import revocation_store, stops
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Register, id_of, is_lift
from skillgate.core.approval.statement import UNKNOWN_FORMAT
from skillgate.core.layout import REVOCATIONS
from skillgate.core.model import Revocations
from skillgate.core.tree import Tree
from skillgate.repo.sources import lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.lineage import Commit
from skillgate.repo.sources.repository import Repository


class _Loss(NamedTuple):
    """A commit that deleted or edited a revocation."""

    commit: str
    name: str  # the revocation's id
    holder: str  # a revision that has it


class Withdrawals:
    """What the audit has read of revocations, and of the approvals that they may take back."""

    def __init__(self, repository: Repository, commits: Sequence[Commit]) -> None:
        self._repository, self._commits = repository, commits
        self.register = Register()
        self.refused: dict[str, str] = {}  # why each statement that does not count fails, by path
        self._counted: dict[str, Envelope] = {}  # as each first landed, by path
        self._spans: dict[str, range] = {}  # the positions of the approvals that each takes back
        self._approvals: dict[str, list[tuple[int, str]]] = defaultdict(list)  # by reviewer
        self._losses: list[_Loss] = []

    def copy(self) -> Self:
        """Return a copy that can take more statements, to see what they would do."""
        other = copy(self)
        other.register, other.refused = deepcopy(self.register), dict(self.refused)
        other._spans, other._counted = dict(self._spans), dict(self._counted)
        return other

    def take(
        self,
        envelopes: Iterable[Envelope],
        authority: Authority,
        position: int,
        *,
        on_trust: bool = False,
    ) -> None:
        """Take in the statements that arrive at a position of the mainline."""
        for envelope in sorted(envelopes, key=is_lift):
            name = id_of(envelope)
            if name in self.register.statements:
                continue
            if envelope.path != revocation_store.path_of(name):
                self.refused[envelope.path] = "it was edited or moved after it was signed"
            elif problem := self.register.add(envelope, authority, on_trust=on_trust):
                self.refused[envelope.path] = problem
            else:
                self.refused.pop(envelope.path, None)
                self._counted[envelope.path] = envelope
                if (said := self.register.statements[name]).approvals_of:
                    self._spans[name] = range(self._position_of(said.since), position + 1)

    def take_commit(
        self, trees: tuple[Tree, Tree], paths: Sequence[str], authority: Authority, position: int
    ) -> None:
        """Take in what one commit does to the store. A revocation outlives its files."""
        before, after = trees
        paths = sorted({path.removesuffix(".sig") for path in revocation_store.among(paths)})
        for envelope in revocation_store.read(before, paths):
            if self.is_intact(before, envelope.path) and not self.is_intact(after, envelope.path):
                commit, holder = self._commits[position].id, self._commits[position - 1].id
                self._losses.append(_Loss(commit, id_of(envelope), holder))
        self.take(revocation_store.read(after, paths), authority, position)

    def take_merge(self, authority: Authority, position: int) -> None:
        """Take in the revocations that a merge's other side has had, and the merge leaves out.

        That side may have been the branch itself, so a merge could otherwise drop one unseen.
        """
        for loss in self._all_losses.get(position, ()):
            path = revocation_store.path_of(loss.name)
            found = revocation_store.read(GitTree(self._repository, loss.holder), [path])
            if loss.name not in self.register.statements and not any(map(is_lift, found)):
                self.take(found, authority, position)
                if loss.name in self.register.statements:
                    self._losses.append(loss)

    @cached_property
    def _all_losses(self) -> dict[int, list[_Loss]]:
        """What each commit may have lost, by the position at which it reached the mainline."""
        losses: dict[int, list[_Loss]] = defaultdict(list)
        lost = lineage.lost_blobs(self._repository, self._commits[-1].id, REVOCATIONS)
        for commit, blobs in groupby(lost, key=itemgetter(0)):
            names = [id_of(Envelope.stored(content, b"")) for _, content in blobs]
            parents = self._repository.line("rev-parse", f"{commit}^@").split()
            found = (_Loss(commit, name, parent) for name in names for parent in parents)
            losses[self._position_of(commit)] += found
        return losses

    def note_approval(self, envelope: Envelope, position: int) -> None:
        if envelope.said:
            self._approvals[envelope.said.reviewer].append((position, envelope.path))

    def note_review(self, reviewer: str, position: int, path: str) -> None:
        """Note a recorded review on a forge, which can be taken back as an approval can."""
        self._approvals[reviewer].append((position, path))

    def named(self) -> Revocations:
        """Return the versions and the approvals that the revocations in force name."""
        taken_back = {
            path: name
            for name, said in self.register.in_force()
            for position, path in self._approvals.get(said.approvals_of, ())
            if position in self._spans.get(name, ())
        }
        return self.register.revocations(taken_back)

    def is_intact(self, tree: Tree, path: str) -> bool:
        """Whether a tree holds a statement that counts, and its signature, as they first landed."""
        path = path.removesuffix(".sig")
        return revocation_store.read(tree, [path]) == [self._counted.get(path)]

    def remarks(self, head: Tree) -> Iterator[tuple[str, bool]]:
        """Give a sentence for each fault of the store, and whether it must still be mended."""
        for commit, name, holder in self._losses:
            path = revocation_store.path_of(name)
            sentence = f"{commit[:12]} deleted or edited the revocation {name}, which still counts."
            if self.is_intact(head, path):
                yield f"{sentence} Its files are there again.", False
            else:
                then = GitTree(self._repository, holder)
                lost = [stop for stop in stops.FILES if then.node(stop) and not head.node(stop)]
                command = " ".join((f"git checkout {holder[:12]} -- {path} {path}.sig", *lost))
                yield f"{sentence} Put it back with `{command}`.", True
        for path, problem in self.refused.items():
            if head.node(path):
                yield f"{path} does not count, because {problem}.", problem == UNKNOWN_FORMAT

    def _position_of(self, since: str) -> int:
        """Return where a commit reached the mainline. One that is not found stands for all."""
        if not since or not lineage.descends(self._repository, self._commits[-1].id, since):
            return 0
        span = "--ancestry-path", self._commits[-1].id, f"^{since}", "--"
        reached = {since, *self._repository.line("rev-list", *span).split()}
        return next(at for at, commit in enumerate(self._commits) if commit.id in reached)
