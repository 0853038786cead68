"""Working out the catalogue of a trusted branch, in one pass over its audit.

The audit counts only the branch's own reviewers, so trust never passes on to its sources.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from skillgate.core.analyser import Analyser
from skillgate.core.approval.authority import Authority
from skillgate.core.errors import PolicyError, SourceError, UsageError
from skillgate.core.evidence import Adoption, NoGrounds, Transition
from skillgate.core.layout import GATE, SKILL_FILE, is_skill_file, is_under
from skillgate.core.model import (
    ABSENT,
    Change,
    Fall,
    FileVersion,
    Revocations,
    Snapshot,
    Standing,
    State,
    Unit,
    UnitType,
)
from skillgate.core.policy.trusted import Trusted
from skillgate.core.standing import Evidence, standing, standing_after, standing_together
from skillgate.core.tree import MemoryTree, Tree, ancestors, changed_paths, parent
from skillgate.repo.history.audit import POLICY, Audit
from skillgate.repo.history.records import count_records
from skillgate.repo.history.steps import Signing, Step, transitions_of
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.catalogue import Catalogue, Shape, Summary, Version, files_at, sketch_of
from skillgate.scope.units import Scope, Units

_Place = tuple[Shape, str]
_COMMITS_IN_MEMORY = 50


def compile_catalogue(
    repository: Repository, analyser: Analyser, trusted: Trusted, head: str
) -> Catalogue:
    """Audit a branch as far as `head`, and list the versions that it has held."""
    audit = _audit(repository, analyser, trusted, head)
    if trusted.forge_reviews:
        count_records(audit)
    reader = _Reader(audit, trusted)
    versions = list(reader.versions())
    rejected = tuple(dict.fromkeys(_rejected(audit, head, versions)))
    summary = Summary(head, reader.fault, rejected, bool(audit.replay.pin_faults))
    commits = [commit.id for commit in audit.commits]
    return Catalogue.of(
        summary, audit.revocations | Revocations(reader.fallen_folders), commits, versions
    )


def _rejected(audit: Audit, head: str, versions: list[Version]) -> Iterator[str]:
    """Give the digest of each rejected unit, and of each version of a skill that holds it."""
    for unit, _ in audit.report.rejections:
        digest = audit.whole(unit, head).after.digest
        yield digest
        for version in versions:
            is_around = version.shape == "skill" and is_under(unit.path, version.path)
            if is_around and audit.whole(unit, version.commit).after.digest == digest:
                yield version.digest


def _audit(repository: Repository, analyser: Analyser, trusted: Trusted, head: str) -> Audit:
    """Audit from the adoption of the gate, to learn who reviewed what the trusted commit holds.

    A history that does not lead through that commit, with a signed gate, is read only from there.
    """
    with suppress(PolicyError, SourceError, UsageError):
        audit = Audit(repository, analyser, head, branch=trusted.branch)
        ids = [commit.id for commit in audit.commits]
        if trusted.commit in ids:
            gate = audit.whole(POLICY, trusted.commit).after
            if standing(POLICY, gate, audit.evidence(ids.index(trusted.commit))).is_good:
                return audit
    return Audit(repository, analyser, head, trusted.commit, trusted.branch)


class _Reader:
    """The state of the pass. The evidence grows by one commit at a time."""

    def __init__(self, audit: Audit, trusted: Trusted) -> None:
        self._audit, self._trusted = audit, trusted
        self._evidence = audit.evidence(0)
        self._now, self._tree = 0, audit.replay.tree(audit.commits[0].id)
        self._first_units = Units((self._tree,), Scope())
        self.fault = self._gate_fault()
        # The skills that are no unit themselves, and hold one that is revoked. By digest.
        self.fallen_folders: dict[str, Fall] = {}
        self._latest: dict[_Place, Version] = {}
        self._bases: dict[_Place, str] = {}  # the digest that the next version builds on
        # By the path of a file, and of each folder above it: the files as the gate last saw them,
        # and the last signing that touched any.
        self._seen: dict[str, dict[str, FileVersion]] = defaultdict(dict)
        self._signings: dict[str, Signing] = {}
        self._stepped: set[str] = set()  # the files that have had a step
        self._drafts: dict[str, Step] = {}  # by file: a step that was signed with later ones

    def versions(self) -> Iterator[Version]:
        steps: dict[int, list[Step]] = defaultdict(list)
        for step in self._audit.steps:
            steps[step.position].append(step)
        for shape, path in _places(self._tree, self._tree.candidates()):
            self._see(path, files_at(self._tree, shape, path))
        before: Tree = MemoryTree()
        for position, commit in enumerate(self._audit.commits):
            self._now = position
            if self._now % _COMMITS_IN_MEMORY == 0:
                self._audit.repository.parsed_trees.clear()
            self._tree = self._audit.replay.tree(commit.id)
            yield from self._read_commit(before, steps[self._now])
            before = self._tree

    @property
    def _commit(self) -> str:
        return self._audit.commits[self._now].id

    def _read_commit(self, before: Tree, steps: list[Step]) -> Iterator[Version]:
        paths = {*_changed_outside_the_gate(before, self._tree), *self._take_steps(steps)}
        had_fault, is_trusted_commit = self.fault, self._commit == self._trusted.commit
        if any(step.unit == POLICY for step in steps):
            self.fault = self._gate_fault()
        places = _places(before, paths) | _places(self._tree, paths)
        if is_trusted_commit or (had_fault and not self.fault):
            places |= _places(self._tree, self._tree.candidates())

        found = [self._version(*place) for place in sorted(places)]
        if is_trusted_commit:
            units = Units((self._tree,), Scope())
            found = [self._taken_on_trust(version, units) for version in found]
        listed = {(version.path, version.digest) for version in found}
        for step in steps:
            path = "" if step.unit.path == "." else step.unit.path
            is_listed = (path, step.after) in listed and ("part", path) not in self._latest
            if step.unit != POLICY and not is_listed:
                state = self._audit.whole(step.unit, self._commit).after
                good = self._standing(step.unit, state)
                found.append(Version("part", path, state.digest, self._commit, good))
        for version in found:
            last = self._latest.get((version.shape, version.path))
            if last is None or replace(last, commit=version.commit) != version:
                self._latest[version.shape, version.path] = version
                previous = self._bases.get((version.shape, version.path), ABSENT)
                # Nothing builds on a folder that fell: each unit in it has its own steps.
                if version.digest not in self.fallen_folders:
                    self._bases[version.shape, version.path] = version.digest
                yield replace(version, builds_on=_base_of(version, previous, steps))

    def _take_steps(self, steps: list[Step]) -> set[str]:
        """Add one commit's steps to the evidence, and return the files that it settles."""
        for transition in transitions_of(steps, len(self._audit.commits)):
            self._evidence.add(transition)
        paths = {path for path, step in self._drafts.items() if self._is_settled(step)}
        for path in paths:
            del self._drafts[path]
        for step in steps:
            if step.unit == POLICY:
                continue
            files: dict[str, FileVersion | None] = {o.path: None for o, _ in step.edits if o}
            files |= {new.path: new for _, new in step.edits if new}
            for path, file in files.items():
                self._note(path, file, step.signing)
            paths.update(files)
            self._stepped.update(files)
            if not self._is_settled(step):
                self._drafts |= dict.fromkeys(files, step)
        return paths

    def _is_settled(self, step: Step) -> bool:
        return all(signing.last <= self._now for signing in step.signings)

    def _note(self, path: str, file: FileVersion | None, signing: Signing | None = None) -> None:
        for place in path, *ancestors(path):
            if file:
                self._seen[place][path] = file
            else:
                self._seen[place].pop(path, None)
            if signing:
                self._signings[place] = signing

    def _see(self, path: str, state: Snapshot) -> None:
        """Take what a path holds as what the gate last saw there."""
        for earlier in list(self._seen[path]):
            self._note(earlier, None)
        for file in state.files:
            self._note(file.path, FileVersion.of(file))

    def _version(self, shape: Shape, path: str) -> Version:
        unit, state = _unit(shape, path), files_at(self._tree, shape, path)
        is_unseen = self._seen[path] != {file.path: FileVersion.of(file) for file in state.files}
        ungated = False
        if shape == "file":
            # A file that has left the gate is judged by what the gate saw of it, and marked.
            found = self._standing(unit, Snapshot() if is_unseen else state)
            ungated = is_unseen or not (path in self._stepped or self._first_units.owner(path))
        elif is_unseen:
            found = _unsigned(unit, state, "it has files that changed outside the gate")
        else:
            parts = self._parts(shape, path, state)
            found = standing_together(self._standing(*part) for part in parts.items())
        if shape == "skill" and (part := self._revoked_part(path, state)) and part.fall:
            found = part
            self.fallen_folders[state.digest] = part.fall.of(unit, part.fall.through)
        # A folder may hold several units. Its reviewers are those of the last change to any.
        if found.is_good and (signing := self._signings.get(path)):
            found = replace(found, reviewers=signing.reviewers, time=signing.time)
        sketch = sketch_of(state) if shape == "skill" and found.state is State.REVIEWED else ""
        return Version(shape, path, state.digest, self._commit, found, ungated, sketch=sketch)

    def _parts(self, shape: Shape, path: str, state: Snapshot) -> dict[Unit, Snapshot]:
        """Divide what a path holds into the gate's units: each nested skill is signed by itself."""
        folders = {parent(file.path) for file in state.files if is_skill_file(file.path)}
        if shape == "skill" and folders - {path}:
            units = (_unit(shape, folder) for folder in sorted({path, *folders}))
            parts = {unit: self._audit.whole(unit, self._commit).after for unit in units}
            claimed = {file.path for part in parts.values() for file in part.files}
            if claimed == {file.path for file in state.files}:
                return parts
        return {_unit(shape, path): state}

    def _revoked_part(self, path: str, state: Snapshot) -> Standing | None:
        """Return the standing of a revoked unit in a skill that has other skills nested in it.

        An agent takes such a folder whole, under a digest that no revocation names.
        """
        folders = {parent(file.path) for file in state.files if is_skill_file(file.path)}
        if not (self._audit.revocations and folders - {path}):
            return None
        evidence = Evidence((), self._audit.revocations)
        for unit in (_unit("skill", folder) for folder in sorted(folders)):
            found = standing(unit, self._audit.whole(unit, self._commit).after, evidence)
            if found.fall:
                return found
        return None

    def _standing(self, unit: Unit, state: Snapshot) -> Standing:
        if self.fault:
            return _unsigned(unit, state, self.fault)
        folder = "" if unit.path == "." else unit.path
        drafts = [step for path, step in self._drafts.items() if is_under(path, folder)]
        if any(step.signings[0].last > self._now for step in drafts):
            return _unsigned(unit, state, "its reviewers saw only a later version")
        # A step that was signed, and then again with later ones, is not in the evidence yet.
        return standing(unit, state, self._audit.evidence(self._now) if drafts else self._evidence)

    def _taken_on_trust(self, version: Version, units: Units) -> Version:
        """Adopt what the trusted commit holds, if its history does not speak for it."""
        shape, path = version.shape, version.path
        if self.fault or (version.standing.is_good and not version.ungated):
            return version
        state = files_at(self._tree, shape, path)
        is_unsigned = self._evidence.unsigned_paths(_unit(shape, path), state)
        if is_unsigned and Authority.read(self._tree).policy.trusted:
            return version  # It may rest on the branch's own sources, and trust does not pass on.
        for unit, part in self._parts(shape, path, state).items():
            self._evidence.add(Transition.of(Change(unit, Snapshot(part.root), part), Adoption()))
        self._see(path, state)
        self._signings.pop(path, None)
        self._stepped.discard(path)
        self._drafts = {at: step for at, step in self._drafts.items() if not is_under(at, path)}
        adopted = self._version(shape, path)
        is_loose = shape == "file" and not units.owner(path)
        return replace(adopted, ungated=is_loose, on_trust=True)

    def _gate_fault(self) -> str:
        """Say why the gate at this commit is not the trusted one, with every change signed."""
        try:
            if Authority.read(self._tree).policy.id != self._trusted.gate:
                return "its gate has another id than the one that was trusted"
        except PolicyError:
            return "its policy cannot be read"
        gate = self._audit.whole(POLICY, self._commit).after
        if not standing(POLICY, gate, self._audit.evidence(self._now)).is_good:
            return "its gate, which says who may sign, has an unsigned change"
        return ""


def _base_of(version: Version, previous: str, steps: list[Step]) -> str:
    """Return the digest that a version's reviewers compared it with, or else the previous one."""
    for step in reversed(steps):
        shown = step.signing.shown if step.signing else None
        if shown and shown.after == version.digest:
            return shown.moved_from or shown.before
    return previous


def _changed_outside_the_gate(before: Tree, after: Tree) -> Iterator[str]:
    """Give the files that differ, without opening the approvals, which grow with the history."""
    old, new = before.children(""), after.children("")
    for name in (old.keys() | new.keys()) - {GATE}:
        if old.get(name) != new.get(name):
            if before.mode(name) or after.mode(name):
                yield name
            yield from changed_paths(before, after, name)


def _places(tree: Tree, paths: Iterable[str]) -> set[_Place]:
    """Return the outermost skill that holds each of some paths, or else the file itself."""
    places: set[_Place] = set()
    for path in paths:
        folders = reversed(list(ancestors(path)))
        skill = next((f for f in folders if tree.spellings(f, SKILL_FILE)), None)
        if skill is not None:
            places.add(("skill", skill))
        elif tree.mode(path):
            places.add(("file", path))
    return places


def _unit(shape: Shape, path: str) -> Unit:
    return Unit(UnitType.SKILL if shape == "skill" else UnitType.SUPPORT, path or ".")


def _unsigned(unit: Unit, state: Snapshot, reason: str) -> Standing:
    return standing_after(Change(unit, Snapshot(), state), NoGrounds(reason))
