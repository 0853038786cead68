"""The decisions that a repository holds: on its base, and on the branches that still wait."""

from collections.abc import Iterator, Mapping
from itertools import islice

from skillgate.analysis.analyser import ANALYSER
from skillgate.core.approval import store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Register, Revocation, id_of
from skillgate.core.layout import APPROVALS, REVOCATIONS
from skillgate.core.model import ABSENT, Decision, UnitType
from skillgate.core.model.change import change_id
from skillgate.repo.revoked import audit_of_base, withdrawals_on
from skillgate.repo.revoking import Plan
from skillgate.repo.sources import lineage
from skillgate.repo.sources.git import Base
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.web.inbox import Past

_VERBS = {Decision.APPROVE: "Approved", Decision.REJECT: "Rejected"}


class BranchHistory:
    def __init__(self, repository: Repository, base: Base, tips: Mapping[str, str]) -> None:
        """`tips` has the commit of each branch that waits, by its name."""
        self._repository, self._base = repository, base
        self._authority = Authority.read(base.tree)
        self._trees = {"": base.tree} | {name: GitTree(repository, c) for name, c in tips.items()}

    def newest(self, change: str, most: int) -> list[Past]:
        """List the latest decisions, or those on one change. Only these have to be verified."""
        register = self._register()
        found = list(islice(self._decisions(change, register), most))
        if not change:
            found += self._revocations(register)
        return sorted(found, key=lambda past: past.time, reverse=True)[:most]

    def _decisions(self, change: str, register: Register) -> Iterator[Past]:
        """Give the approvals and rejections, newest first, checked under today's reviewers."""
        policy, fallen = self._authority.policy, register.revocations().fallen
        stored = [(e.said, name, e) for name, e in self._statements(APPROVALS) if e.said]
        for statement, entry, envelope in sorted(stored, key=lambda s: s[0].time, reverse=True):
            for subject in statement.subjects:
                id = change_id(subject.unit, subject.before, subject.after, subject.fetched)
                if change and change != id:
                    continue
                said = envelope.check(subject.unit, policy.id, self._authority.reviewers)
                fall = fallen.get(subject.after) if said.decision is Decision.APPROVE else None
                is_version = subject.after != ABSENT and subject.unit.type is not UnitType.POLICY
                has_landed = said.decision is Decision.APPROVE and not entry
                yield Past(
                    said.time,
                    _VERBS[said.decision] if said.valid else "Unverified",
                    subject.unit.path,
                    id,
                    said.reviewer,
                    said.note,
                    where=f"on {entry or self._base.name}",
                    fault=(fall.reason if fall else "") if said.valid else said.reason,
                    entry=entry,
                    revocable=subject.after if has_landed and is_version and not fall else "",
                )

    def _register(self) -> Register:
        """Return the base's revocations. Only an audit can tell which counted when they came."""
        if not lineage.touching(self._repository, REVOCATIONS, self._base.commit):
            return Register()
        audit = audit_of_base(self._repository, ANALYSER, self._base)
        return withdrawals_on(audit, self._authority).register

    def _revocations(self, register: Register) -> Iterator[Past]:
        for id, said in register.statements.items():
            lifted = ", and since lifted" if id in register.lifted else ""
            yield from _revoked(said, f"on {self._base.name}{lifted}")
        proposed = Register()
        for name, envelope in self._statements(REVOCATIONS):
            if name and not proposed.add(envelope, self._authority):
                where = f"on {name}, and counts once that is merged into {self._base.name}"
                yield from _revoked(proposed.statements[id_of(envelope)], where)

    def _statements(self, folder: str) -> Iterator[tuple[str, Envelope]]:
        """Give each statement once, with the branch that has it, or with "" if the base does."""
        known: set[str] = set()
        for name, tree in self._trees.items():
            paths = set(tree.walk(folder)) - known
            known |= paths
            yield from ((name, envelope) for envelope in store.read(tree, paths))


def _revoked(said: Revocation, where: str) -> Iterator[Past]:
    for path in dict.fromkeys(target.unit.path for target in said.targets):
        yield Past(said.time, "Revoked", path, "", said.reviewer, said.note, where)


def described(plan: Plan, base: str) -> Iterator[str]:
    """Say what a revocation would do."""
    for unit, digest, through in plan.draft.targets:
        fate = "falls with it, as a step from that version" if through else "will be revoked"
        yield f"{unit.path} {digest} {fate}."
    for unit, digest, commit in plan.replacements:
        if digest:
            yield f"An agent will load {unit.path} as it was in commit {commit[:12]}."
        else:
            yield f"{unit.path} will be withdrawn from agents: it has no earlier good version."
    yield from plan.notices
    yield f"The revocation goes on a new branch, and counts once that is merged into {base}."
