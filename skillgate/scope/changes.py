"""Two trees as the changes between their units."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from posixpath import basename

from skillgate.core.globs import fold
from skillgate.core.layout import is_skill_file
from skillgate.core.model import Change, File, Mode, Snapshot, Unit, UnitType
from skillgate.core.model.renames import pair_renames, sample
from skillgate.core.tree import Tree, changed_paths
from skillgate.scope.references import Memo, References, follows
from skillgate.scope.units import Scope, Units


@dataclass(frozen=True)
class Comparison:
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
) -> Comparison:
    """Read the units that differ or that come under review, and no others.

    `proposed` is the scope once the change has landed. It can add to what is shown, and no more.
    """
    units = was = will_be = memo.units(before, scope) if memo else Units((before,), scope)
    if is_reshaped := not was.hold_for(after, proposed or scope):
        units, will_be = Units((before, after), scope), Units((after,), proposed or scope)
    paths = changed_paths(before, after)
    approvals = tuple(path for path in paths if units.is_approval(path))
    owners = {path: units.owner(path) for path in paths if not units.is_approval(path)}
    references = References(before, after, units, was, memo)
    ungated = {path for path, unit in owners.items() if unit is None}
    reached = ungated and ungated & references.before.reasons.keys()
    changes: dict[Unit, Change] = {}

    # A file that was merged unreviewed must be seen before anything comes to rely on it.
    def read(unit: Unit, old: Snapshot) -> None:
        new = units.snapshot(unit, after)
        if scope.exempts(unit, old.has_skill_file):
            unseen = [file.path for file in new.files if will_be.is_reviewed(file.path)]
        else:
            kept = (file.path for file in old.files if after.mode(file.path))
            unseen = [path for path in kept if not (path in reached or was.is_reviewed(path))]
        changes[unit] = Change(unit, old, new, unseen=frozenset(unseen))

    def bring_in(files: Iterable[str]) -> set[str]:
        fresh = {p: units.owner(p) or Unit(UnitType.SUPPORT, p) for p in files}
        fresh = {p: unit for p, unit in fresh.items() if unit not in changes and after.mode(p)}
        for unit in set(fresh.values()):
            read(unit, Snapshot())
        return set(fresh)

    for unit in {*filter(None, owners.values()), *(Unit(UnitType.SUPPORT, p) for p in reached)}:
        read(unit, units.snapshot(unit, before))
    newly_gated: set[str] = set()
    if is_reshaped:
        free = before.candidates() if scope.exempt_skills else was.unowned()
        unreviewed = (path for path in {*free, *ungated} if not was.is_reviewed(path))
        newly_gated = bring_in(filter(will_be.is_reviewed, unreviewed))

    # A file leads to more if it changed, or if it is now read in another way.
    starts = {pair.latest.path for change in changes.values() for pair in change.pairs}
    kept: Iterable[str] = (file.path for change in changes.values() for file in change.after.files)
    if scope.used_only and not will_be.scope.used_only:
        kept = after.candidates()
    starts.update(path for path in kept if follows(path, will_be) != follows(path, was))
    now, fresh = references.from_changed(starts, will_be)
    newly_gated |= bring_in(fresh)

    def explained(change: Change) -> Change:
        path = change.unit.path
        because = units.reason(change.unit) or will_be.reason(change.unit)
        if not because and path in now.reasons:
            because = str(now.reasons[path])
        elif not because and path in reached:
            reason = references.before.reasons[path]
            because = f"On the base, {reason}" if reason.source in owners else str(reason)
        alias_of = _alias_of(change, before, after, units)
        return replace(change, gated_because=because, alias_of=alias_of) if because else change

    return Comparison(
        changes=_tie_moves([explained(changes[unit]) for unit in sorted(changes)], scope),
        ungated=tuple(sorted(ungated - reached - newly_gated)),
        newly_gated=tuple(sorted(path for path in newly_gated if before.mode(path))),
        approvals=approvals,
        units=units,
    )


def skill_files(tree: Tree) -> Iterator[File]:
    """The SKILL.md of every skill in a tree."""
    for path in tree.candidates():
        if is_skill_file(path) and (file := tree.read(path)):
            yield file


def _alias_of(change: Change, before: Tree, after: Tree, units: Units) -> str | None:
    """Installers link one agent's folder to a skill in another's. That adds nothing to read."""
    path, tree = change.unit.path, before if change.status == "removed" else after
    if change.status == "modified" or tree.mode(path) is not Mode.LINK:
        return None
    target = tree.follow(path)
    if not target or fold(basename(target)) != fold(basename(path)) or not tree.children(target):
        return None
    return target if all(map(units.is_reviewed, tree.walk(target))) else None


def _tie_moves(changes: list[Change], scope: Scope) -> tuple[Change, ...]:
    """An exempt skill was never reviewed, so it cannot stand as the baseline of another."""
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
