"""Two trees as the changes between their units."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from skillgate.core.globs import fold
from skillgate.core.layout import BUNDLE, is_skill_file
from skillgate.core.model import Change, File, Mode, Snapshot, Unit, UnitType
from skillgate.core.model.renames import pair_renames, sample
from skillgate.core.tree import Tree, ancestors, changed_paths, join
from skillgate.scope import workflows
from skillgate.scope.exempting import Exempting
from skillgate.scope.references import Memo, References, follows
from skillgate.scope.units import Scope, Units


class Comparison(NamedTuple):
    """The gated differences of two trees, and the changed files that are left over."""

    changes: tuple[Change, ...]
    ungated: tuple[str, ...]  # changed files outside every unit
    newly_gated: tuple[str, ...]  # files of the base that this change alone brings under review
    approvals: tuple[str, ...]  # changed files in the approval store
    units: Units


def compare(
    before: Tree,
    after: Tree,
    scope: Scope,
    proposed: Scope | None = None,
    memo: Memo | None = None,
    prepare: Callable[[], object] | None = None,
) -> Comparison:
    """Read the units that differ or that come under review, and no others.

    `proposed` is the scope once the change has landed. It can add to what is shown, and no more.
    `prepare` may be called, while this waits for workers, if there is sure to be a change.
    """
    return _Comparing(before, after, scope, proposed or scope, memo).result(prepare)


class _Comparing:
    """The state of one comparison. `result` lists its steps."""

    def __init__(
        self, before: Tree, after: Tree, scope: Scope, proposed: Scope, memo: Memo | None
    ) -> None:
        self._before, self._after, self._scope = before, after, scope
        # The units of the base, of both sides together, and of the result once it has landed.
        self._was = memo.units(before, scope) if memo else Units((before,), scope)
        self._units = self._will_be = self._was
        if not self._was.hold_for(after, proposed):
            self._units, self._will_be = Units((before, after), scope), Units((after,), proposed)
        self._references = References(before, after, self._units, self._was, memo)
        self._exempting = Exempting(before, after, self._units)
        self._proposed = proposed
        self._no_longer_exempt: set[str] = set()
        self._changes: dict[Unit, Change] = {}
        self._because: dict[str, str] = {}  # why each file that no unit claims is gated
        self._gated_on_base: set[str] = set()  # those of them that were gated already

    def result(self, prepare: Callable[[], object] | None) -> Comparison:
        units = self._units
        paths = changed_paths(self._before, self._after)
        changed = {path for path in paths if not units.is_approval(path)}
        unclaimed = {path for path in changed if units.owner(path) is None}
        if prepare and unclaimed != changed:
            self._references.meanwhile.append(prepare)

        # 1. Changed files that no reviewed unit claims are gated if the base uses them.
        loose = {path for path in changed if not units.is_reviewed(path)}
        base = self._references.on_base(loose)
        used = loose & base.reasons.keys()
        self._gated_on_base = used | {
            path for path in unclaimed if workflows.runs_the_gate(path, self._before)
        }
        # 2. So are those that could switch the gate off.
        for path in unclaimed:
            if reason := workflows.why_gated(path, self._before, self._after):
                self._because[path] = reason
        # 3. Each of those is a unit, beside the units that claim a changed file.
        alone = {Unit(UnitType.SUPPORT, path) for path in (*used, *self._because)}
        for unit in {*filter(None, map(units.owner, changed)), *alone}:
            self._read(unit, units.snapshot(unit, self._before))
        # 4. A file that was merged unreviewed is shown whole before anything comes to rely on it.
        newly_gated = self._bring_in(self._newly_claimed(unclaimed))
        now, fresh = self._references.from_changed(self._read_anew(), self._will_be, base)
        newly_gated |= self._bring_in({path: Unit(UnitType.SUPPORT, path) for path in fresh})
        newly_gated |= self._end_exemptions(changed)

        for path in (unit.path for unit in self._changes if unit.type is UnitType.SUPPORT):
            if path in used and base.reasons[path].source not in changed:
                self._because.setdefault(path, str(base.reasons[path]))
            elif path in now.reasons:
                self._because.setdefault(path, str(now.reasons[path]))
            elif path in used:
                self._because.setdefault(path, f"On the base, {base.reasons[path]}")
        changes = [self._explained(self._changes[unit]) for unit in sorted(self._changes)]
        return Comparison(
            changes=_tie_moves(changes, self._scope),
            ungated=tuple(sorted(unclaimed - self._because.keys() - newly_gated)),
            newly_gated=tuple(sorted(path for path in newly_gated if self._before.mode(path))),
            approvals=tuple(path for path in paths if units.is_approval(path)),
            units=units,
        )

    def _read(self, unit: Unit, old: Snapshot) -> None:
        """Record a unit's change, with the files in it that no reviewer has had to see."""
        new = self._units.snapshot(unit, self._after)
        if self._scope.exempts(unit, old.has_skill_file):
            unseen = {file.path for file in new.files if self._will_be.is_reviewed(file.path)}
        else:
            kept = {file.path for file in old.files if self._after.mode(file.path)}
            unseen = {p for p in kept - self._gated_on_base if not self._was.is_reviewed(p)}
            unseen |= {path for path in kept if self._was_exempt_outside(unit, path)}
        self._changes[unit] = Change(unit, old, new, unseen=frozenset(unseen))

    def _was_exempt_outside(self, unit: Unit, path: str) -> bool:
        """Tell whether a skill or a plugin takes in a file that `exempt_paths` has covered."""
        if unit.path == path or not self._exempting.names(path):
            return False
        return self._was.owner(path) in (None, Unit(UnitType.SUPPORT, path))

    def _bring_in(self, owners: dict[str, Unit]) -> set[str]:
        """Record as added the units that have no change yet, and return their files."""
        fresh = {
            path: unit
            for path, unit in owners.items()
            if unit not in self._changes and self._after.mode(path)
        }
        for unit in set(fresh.values()):
            self._read(unit, Snapshot())
        return set(fresh)

    def _end_exemptions(self, changed: set[str]) -> set[str]:
        """Record as added each gated file whose exemption ends, and return those files."""
        ending = self._no_longer_exempt = self._exempting.ending(self._proposed, changed)
        loose = {path for path in ending if not self._units.owner(path)}
        reasons = self._references.on_base(loose).reasons
        self._because |= {path: str(reasons[path]) for path in loose & reasons.keys()}
        unused = loose - reasons.keys() - {unit.path for unit in self._changes}
        for path in ending - unused:
            self._read(Unit(UnitType.SUPPORT, path), Snapshot())
        return ending - unused

    def _newly_claimed(self, unclaimed: set[str]) -> dict[str, Unit]:
        """Return the files that a reviewed unit claims only once the change has landed."""
        if self._will_be is self._was:
            return {}
        return {
            path: self._units.owner(path) or Unit(UnitType.SUPPORT, path)
            for path in self._was.loose() | unclaimed
            if self._will_be.is_reviewed(path) and not self._was.is_reviewed(path)
        }

    def _read_anew(self) -> set[str]:
        """Return the files that may lead to more: they changed, or are now read in another way."""
        changes, was, will_be = self._changes.values(), self._was, self._will_be
        kept: Iterable[str] = (file.path for change in changes for file in change.after.files)
        if self._scope.used_only and not will_be.scope.used_only:
            kept = self._after.candidates()
        edited = {pair.latest.path for change in changes for pair in change.pairs}
        return edited | {path for path in kept if follows(path, will_be) != follows(path, was)}

    def _explained(self, change: Change) -> Change:
        unit = change.unit
        change = replace(change, signed_around=tuple(self._signed_around(unit)))
        if unit.path not in self._no_longer_exempt:
            change = self._exempting.marked(change)
        because = self._units.reason(unit) or self._will_be.reason(unit)
        if unit.type is UnitType.SUPPORT:
            owner = self._units.owner(unit.path)
            if not because or (owner and owner.type is UnitType.SKILL):  # That skill is exempt.
                because = self._because.get(unit.path, because)
        if not because:
            return change
        alias_of = _alias_of(change, self._before, self._after, self._units)
        return replace(change, gated_because=because, alias_of=alias_of)

    def _signed_around(self, unit: Unit) -> Iterator[Change]:
        """Give the skills around a unit that have a publisher's signature, and no change."""
        for folder in ancestors(unit.path):
            outer = Unit(UnitType.SKILL, folder or ".")
            is_signed = self._before.mode(join(folder, BUNDLE)) and self._units.is_skill(folder)
            if is_signed and outer not in self._changes:
                before = self._units.snapshot(outer, self._before)
                yield Change(outer, before, self._units.snapshot(outer, self._after))


def skill_files(tree: Tree) -> Iterator[File]:
    """Yield the SKILL.md of every skill in a tree."""
    for path in tree.candidates():
        if is_skill_file(path) and (file := tree.read(path)):
            yield file


def _alias_of(change: Change, before: Tree, after: Tree, units: Units) -> str | None:
    """Return the reviewed skill that a unit is only a link to, as installers make them."""
    path, tree = change.unit.path, before if change.status == "removed" else after
    if change.status == "modified" or tree.mode(path) is not Mode.LINK:
        return None
    target = tree.follow(path)
    if not target or fold(basename(target)) != fold(basename(path)) or not tree.children(target):
        return None
    return target if all(map(units.is_reviewed, tree.walk(target))) else None


def _tie_moves(changes: list[Change], scope: Scope) -> tuple[Change, ...]:
    """Pair removed skills with added ones. An exempt one was never reviewed, so is no baseline."""
    skills = [change for change in changes if change.unit.type is UnitType.SKILL]
    removed = [c for c in skills if c.status == "removed" and not scope.exempts(c.unit, True)]
    added = [change for change in skills if change.status == "added"]
    moves = pair_renames(
        [change.before for change in removed],
        [change.after for change in added],
        lambda snapshot: snapshot.digest,
        _distinct_lines,
    )
    tied: dict[Unit, Change] = {}
    for new_index, old_index in moves.items():
        old, new = removed[old_index], added[new_index]
        tied[old.unit] = replace(old, moved_to=new.unit.path)
        tied[new.unit] = replace(new, moved_from=old.before)
    return tuple(tied.get(change.unit, change) for change in changes)


def _distinct_lines(snapshot: Snapshot) -> frozenset[int]:
    # Skills from one author share a licence, which says nothing about being the same skill.
    files = (file for file in snapshot.files if not file.name.lower().startswith("licen"))
    return sample(line for file in files for line in file.distinct_lines)
