"""The revocations of a branch, in the order of its commits. No signer's clock has a part."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy, deepcopy
from typing import Self

from skillgate.core.approval import revocation_store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Register, id_of, is_lift
from skillgate.core.approval.statement import UNKNOWN_FORMAT
from skillgate.core.model import Revocations
from skillgate.core.tree import Tree
from skillgate.repo.sources import lineage
from skillgate.repo.sources.lineage import Commit
from skillgate.repo.sources.repository import Repository


class Withdrawals:
    """What the audit has read of revocations, and of the approvals that they may take back."""

    def __init__(self, repository: Repository, commits: Sequence[Commit]) -> None:
        self._repository, self._commits = repository, commits
        self.register = Register()
        self.refused: dict[str, str] = {}  # why each statement that does not count fails, by path
        self._counted: dict[str, Envelope] = {}  # as each first landed, by path
        self._spans: dict[str, range] = {}  # the positions of the approvals that each takes back
        self._approvals: dict[str, list[tuple[int, str]]] = defaultdict(list)  # by reviewer
        self._losses: list[tuple[str, str]] = []  # a commit, and the id that it deleted or edited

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
                self._losses.append((self._commits[position].id, id_of(envelope)))
        self.take(revocation_store.read(after, paths), authority, position)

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
        for commit, name in self._losses:
            path = revocation_store.path_of(name)
            sentence = f"{commit[:12]} deleted or edited the revocation {name}, which still counts."
            if self.is_intact(head, path):
                yield f"{sentence} Its files are there again.", False
            else:
                command = f"git checkout {commit[:12]}^ -- {path} {path}.sig"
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
