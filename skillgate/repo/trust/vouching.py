"""Which versions of a file or folder a branch vouches for, from a trusted commit on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from skillgate.core.analyser import Analyser
from skillgate.core.approval.authority import Authority
from skillgate.core.errors import PolicyError
from skillgate.core.evidence import NoGrounds, Transition
from skillgate.core.layout import GATE, is_skill_file, is_under
from skillgate.core.model import Edit, FileVersion, Snapshot, Standing, Unit, UnitType
from skillgate.core.policy.trusted import Trusted
from skillgate.core.standing import Evidence, standing
from skillgate.core.tree import ancestors, parent
from skillgate.repo.history.audit import POLICY, Audit
from skillgate.repo.history.steps import Step
from skillgate.repo.sources import lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.units import Scope, Units


class Vouched(NamedTuple):
    """A version of a file or folder that has good standing on the branch."""

    commit: str
    path: str
    state: Snapshot
    standing: Standing  # in the source; it has no reviewers if the trusted commit held it already
    ungated: bool  # a single file that no review covers


class Vouching:
    def __init__(
        self, repository: Repository, analyser: Analyser, trusted: Trusted, head: str
    ) -> None:
        self._repository, self._gate, self.head = repository, trusted.gate, head
        self._audit = Audit(repository, analyser, head, trusted.commit, trusted.branch)
        self._order = {commit.id: number for number, commit in enumerate(self._audit.commits)}
        self._first = self._tree(trusted.commit)
        self._evidence = cache(self._evidence_at)
        self._is_this_gate = cache(self._has_a_signed_gate)

    def position(self, commit: str) -> int:
        """Return a commit's place on the mainline, or -1 if it is not there."""
        return self._order.get(commit, -1)

    def is_later(self, commit: str, other: str) -> bool:
        return self.position(commit) > self.position(other)

    def skills(self, *commits: str) -> set[str]:
        """Return the outermost folders with a SKILL.md at any of these commits. The top is ""."""
        paths = (path for commit in commits for path in self._tree(commit).candidates())
        folders = {parent(path) for path in paths if is_skill_file(path)}
        return {folder for folder in folders if folders.isdisjoint(ancestors(folder))}

    def has_file(self, path: str, *commits: str) -> bool:
        return any(self._tree(commit).mode(path) for commit in commits)

    def versions(self, path: str, since: str, *, is_file: bool = False) -> Iterator[Vouched]:
        """Give each version of a path that has good standing, from `since` on, oldest first."""
        touching = lineage.touching(self._repository, path or ".", self.head, f"^{since}")
        changed = sorted(touching & self._order.keys(), key=self.position)
        for commit in dict.fromkeys((since, *changed, self.head)):
            if found := self.at(commit, path, is_file=is_file):
                yield found

    def state(self, commit: str, path: str, *, is_file: bool = False) -> Snapshot:
        tree = self._tree(commit)
        paths = [path] if is_file else tree.walk(path, lambda folder: folder != GATE)
        return tree.snapshot(parent(path) if is_file else path, paths)

    def at(self, commit: str, path: str, *, is_file: bool = False) -> Vouched | None:
        """Return the version at a commit, unless it lacks good standing there."""
        if commit not in self._order or not self._is_this_gate(commit):
            return None
        unit = Unit(UnitType.SUPPORT if is_file else UnitType.SKILL, path or ".")
        state = self.state(commit, path, is_file=is_file)
        steps = list(self._steps_under(commit, path))
        unseen = self._ungated_edits(path, state, steps, is_file=is_file)
        evidence = self._evidence(commit)
        if unseen and not is_file:
            evidence = self._evidence_at(commit)
            grounds = NoGrounds("it has files that changed outside the gate")
            evidence.add(Transition(unit, "", state.digest, unseen, grounds))
        # A file that has left the gate is judged by what the gate saw of it, and marked.
        found = standing(unit, Snapshot() if unseen and is_file else state, evidence)
        if not found.is_good:
            return None
        # The folder may hold several units. Its reviewers are those of the last change to any.
        signing = next((step.signing for step in reversed(steps) if step.signing), None)
        if signing:
            found = replace(found, reviewers=signing.reviewers, time=signing.time)
        is_loose = is_file and not steps and not Units((self._first,), Scope()).owner(path)
        return Vouched(commit, path, state, found, is_loose or bool(unseen))

    def _ungated_edits(
        self, path: str, state: Snapshot, steps: list[Step], *, is_file: bool
    ) -> tuple[Edit, ...]:
        """List how some files differ from what the trusted commit and the steps would give."""
        start = self.state(self._audit.commits[0].id, path, is_file=is_file)
        expected: dict[str, FileVersion | None] = {f.path: FileVersion.of(f) for f in start.files}
        for step in steps:
            expected |= {old.path: None for old, _ in step.edits if old}
            expected |= {new.path: new for _, new in step.edits if new}
        found = {file.path: FileVersion.of(file) for file in state.files}
        names = (name for name in sorted({*expected, *found}) if is_under(name, path))
        edits = (Edit(expected.get(name), found.get(name)) for name in names)
        return tuple(edit for edit in edits if edit.old != edit.new)

    def _evidence_at(self, commit: str) -> Evidence:
        return self._audit.evidence(self.position(commit))

    def _has_a_signed_gate(self, commit: str) -> bool:
        """Whether the gate at a commit is the trusted one, with no unsigned change to it."""
        try:
            if Authority.read(self._tree(commit)).policy.id != self._gate:
                return False
        except PolicyError:
            return False
        version = self._audit.whole(POLICY, commit).after
        return standing(POLICY, version, self._evidence(commit)).is_good

    def _steps_until(self, commit: str) -> Iterator[Step]:
        return (step for step in self._audit.steps if not self.is_later(step.commit.id, commit))

    def _steps_under(self, commit: str, path: str) -> Iterator[Step]:
        for step in self._steps_until(commit):
            versions = (version for edit in step.edits for version in edit if version)
            if step.unit != POLICY and any(is_under(version.path, path) for version in versions):
                yield step

    def _tree(self, commit: str) -> GitTree:
        return GitTree(self._repository, commit)
