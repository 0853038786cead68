"""The approvals that a repository holds, each checked against the reviewers of its time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from skillgate.core.analyser import Analyser
from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Revocation
from skillgate.core.errors import PolicyError
from skillgate.core.layout import APPROVALS, REVIEWERS, REVOCATIONS
from skillgate.core.model import Approval, Unit, UnitType
from skillgate.repo.revoked import audit_of_base, withdrawals_on
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.repo.sources.worktree import store_worktree

_UNKNOWN = Unit(UnitType.SUPPORT, "unknown")


@dataclass(frozen=True)
class Entry:
    unit: str
    approval: Approval


def history(repository: Repository, unit: str | None) -> list[Entry]:
    """List the approvals, newest first. `unit` keeps those of one path or folder name."""
    head = repository.commit("HEAD")
    tree = GitTree(repository, head)
    if not repository.is_bare:
        tree = GitTree(repository, store_worktree(repository, tree))
    authorities = [Authority.read(tree), *_earlier_authorities(repository, head)]
    entries = []
    for envelope in store.read(tree, tree.walk(APPROVALS)):
        for about in envelope.said.by_unit if envelope.said else [_UNKNOWN]:
            if unit in (None, about.path, about.path.rpartition("/")[2]):
                entries.append(Entry(about.path, _check(envelope, about, authorities)))
    return sorted(entries, key=lambda entry: entry.approval.time, reverse=True)


class Withdrawal(NamedTuple):
    """A revocation or a lift that counts on the branch."""

    id: str
    said: Revocation
    is_lifted: bool


def withdrawals(repository: Repository, analyser: Analyser, unit: str | None) -> list[Withdrawal]:
    """List the revocations and lifts, newest first by commit. Deleted ones count too."""
    base = git.open_base(repository, "HEAD")
    if not lineage.touching(repository, REVOCATIONS, base.commit):
        return []
    audit = audit_of_base(repository, analyser, base)
    register = withdrawals_on(audit, Authority.read(base.tree)).register
    found = []
    for name, said in reversed(register.statements.items()):
        paths = {each.unit.path for each in register.statements[said.lifts or name].targets}
        if unit is None or any(unit in (path, path.rpartition("/")[2]) for path in paths):
            found.append(Withdrawal(name, said, name in register.lifted))
    return found


def _earlier_authorities(repository: Repository, head: str) -> Iterator[Authority]:
    for commit in repository.line("rev-list", head, "--", REVIEWERS).split():
        try:
            yield Authority.read(GitTree(repository, commit))
        except PolicyError:
            continue  # nothing could be signed under it


def _check(envelope: Envelope, unit: Unit, authorities: list[Authority]) -> Approval:
    checks = (envelope.check(unit, each.policy.id, each.reviewers) for each in authorities)
    today = next(checks)
    if not today.valid and any(earlier.valid for earlier in checks):
        return replace(today, reason="signed with a key that was listed then, and no longer is")
    return today
