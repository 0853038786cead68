"""Which versions of a file or folder a branch vouches for, from a trusted commit on."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from skillgate.core.approval.authority import Authority
from skillgate.core.errors import PolicyError
from skillgate.core.layout import GATE, is_skill_file, is_under
from skillgate.core.model import Snapshot, Unit, UnitType
from skillgate.core.model.history import Signing, Step, Version
from skillgate.core.tree import ancestors, parent
from skillgate.repo.history.audit import POLICY, Audit
from skillgate.repo.history.trail import Provenance
from skillgate.repo.sources import lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.units import Scope, Units


class Vouched(NamedTuple):
    commit: str
    path: str
    state: Snapshot
    signing: Signing | None  # None for what the trusted commit held already
    ungated: bool  # a single file that no review covers


class Vouching:
    def __init__(self, repository: Repository, gate: str, trusted: str, head: str) -> None:
        self._repository, self._gate, self.head = repository, gate, head
        self._audit = Audit(repository, head, trusted)
        self._order = {commit.id: number for number, commit in enumerate(self._audit.commits)}
        self._first = self._tree(trusted)
        self._provenance = cache(lambda commit: Provenance(self._steps_until(commit)))

    def position(self, commit: str) -> int:
        return self._order.get(commit, -1)

    def is_later(self, commit: str, other: str) -> bool:
        return self.position(commit) > self.position(other)

    def skills(self, *commits: str) -> set[str]:
        """The outermost folders that have a SKILL.md at any of these commits. The top is ""."""
        paths = (path for commit in commits for path in self._tree(commit).candidates())
        folders = {parent(path) for path in paths if is_skill_file(path)}
        return {folder for folder in folders if folders.isdisjoint(ancestors(folder))}

    def has_file(self, path: str, *commits: str) -> bool:
        return any(self._tree(commit).mode(path) for commit in commits)

    def versions(self, path: str, since: str, *, is_file: bool = False) -> Iterator[Vouched]:
        """Oldest first, from `since` on."""
        span = "--first-parent", self.head, f"^{since}", "--", path or "."
        changed = (commit.id for commit in lineage.commits(self._repository, *span))
        for commit in dict.fromkeys((since, *changed, self.head)):
            if found := self.at(commit, path, is_file=is_file):
                yield found

    def state(self, commit: str, path: str, *, is_file: bool = False) -> Snapshot:
        tree = self._tree(commit)
        paths = [path] if is_file else tree.walk(path, lambda folder: folder != GATE)
        return tree.snapshot(parent(path) if is_file else path, paths)

    def at(self, commit: str, path: str, *, is_file: bool = False) -> Vouched | None:
        """None unless all in which it differs from the trusted commit was signed as it is."""
        if commit not in self._order or not self._is_this_gate(commit):
            return None
        provenance, steps = self._provenance(commit), list(self._steps_under(commit, path))
        is_signed = all(map(provenance.is_signed, (POLICY, Unit(UnitType.SUPPORT, path or "."))))
        latest = {step.unit: step for step in steps}.values()
        if not is_signed or any(step.signing and not step.was_seen for step in latest):
            return None
        state = self.state(commit, path, is_file=is_file)
        start = self.state(self._audit.commits[0].id, path, is_file=is_file)
        expected = {file.path: Version.of(file) for file in start.files}
        for step in steps:
            expected |= {old.path: None for old, _ in step.edits if old}
            expected |= {new.path: new for _, new in step.edits if new}
        found = {Version.of(file) for file in state.files}
        is_covered = found == {v for v in expected.values() if v and is_under(v.path, path)}
        if not (is_covered or is_file):
            return None
        is_loose = is_file and not steps and not Units((self._first,), Scope()).owner(path)
        signing = next((step.signing for step in reversed(steps) if step.signing), None)
        return Vouched(commit, path, state, signing, is_loose or not is_covered)

    def _is_this_gate(self, commit: str) -> bool:
        try:
            return Authority.read(self._tree(commit)).policy.id == self._gate
        except PolicyError:
            return False

    def _steps_until(self, commit: str) -> Iterator[Step]:
        return (step for step in self._audit.steps if not self.is_later(step.commit.id, commit))

    def _steps_under(self, commit: str, path: str) -> Iterator[Step]:
        for step in self._steps_until(commit):
            versions = (version for edit in step.edits for version in edit if version)
            if step.unit != POLICY and any(is_under(version.path, path) for version in versions):
                yield step

    def _tree(self, commit: str) -> GitTree:
        return GitTree(self._repository, commit)
