"""The decisions that a repository holds: on its base, and on the branches that still wait."""

from collections.abc import Iterator, Mapping

from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.layout import APPROVALS
from skillgate.core.model import Decision
from skillgate.core.model.change import change_id
from skillgate.repo.sources.git import Base
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.web.inbox import Past

_VERBS = {Decision.APPROVE: "Approved", Decision.REJECT: "Rejected"}


def decisions(
    repository: Repository, base: Base, tips: Mapping[str, str], change: str
) -> list[Past]:
    """List every decision, or those on one change. Each is checked under today's reviewers."""
    authority, found = Authority.read(base.tree), []
    for entry, envelope in _statements(repository, base, tips):
        for subject in envelope.said.subjects if envelope.said else ():
            id = change_id(subject.unit, subject.before, subject.after)
            if change and change != id:
                continue
            said = envelope.check(subject.unit, authority.policy.id, authority.reviewers)
            found.append(
                Past(
                    said.time,
                    _VERBS[said.decision] if said.valid else "Unverified",
                    subject.unit.path,
                    id,
                    said.reviewer,
                    said.note,
                    where=f"on {entry or base.name}",
                    fault="" if said.valid else said.reason,
                    entry=entry,
                )
            )
    return sorted(found, key=lambda past: past.time, reverse=True)


def _statements(
    repository: Repository, base: Base, tips: Mapping[str, str]
) -> Iterator[tuple[str, Envelope]]:
    """Give each statement once, with the branch that has it, or with "" if the base does."""
    known: set[str] = set()
    trees = {"": base.tree} | {name: GitTree(repository, tip) for name, tip in tips.items()}
    for name, tree in trees.items():
        paths = set(tree.walk(APPROVALS)) - known
        known |= paths
        yield from ((name, envelope) for envelope in store.read(tree, paths))
