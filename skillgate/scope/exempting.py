"""What `exempt_paths` may cover: a plain support file that is no part of a skill or the gate."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from skillgate.core import globs
from skillgate.core.globs import fold
from skillgate.core.layout import GATE, is_under
from skillgate.core.model import Change, Mode, Unit, UnitType
from skillgate.core.tree import Tree
from skillgate.scope import workflows
from skillgate.scope.references import Follow, Reason, References, follows
from skillgate.scope.units import Scope, Units


class _Open(Units):
    """Units that a walk may enter. An agent follows an import through a signed file too."""

    def _loose(self) -> set[str]:
        return {path for tree in self._trees for path in tree.candidates()}


class Exempting:
    """Applies the `exempt_paths` of the base to one comparison."""

    def __init__(self, before: Tree, after: Tree, units: Units) -> None:
        self._before, self._after, self._units = before, after, units
        self._patterns = units.scope.exempt_paths
        self._link_targets: dict[Tree, list[tuple[str, str]]] = {}
        self._loaded: dict[Tree, dict[str, Reason]] = {}

    def marked(self, change: Change) -> Change:
        """Return a change as one that may be exempt, or with the reason why it may not."""
        if not self._patterns:
            return change
        touched = {*change.before.files} ^ {*change.after.files}
        if not any(self.names(file.path) for file in touched):
            return change
        if bar := self._bar(change):
            return replace(change, not_exempt_because=bar)
        return replace(change, may_be_exempt=True)

    def ending(self, proposed: Scope, changed: Collection[str]) -> set[str]:
        """Return the files that are exempt now, and that a new policy, link or edit would gate."""
        if not self._patterns:
            return set()
        has_new_link = any(self._after.mode(path) is Mode.LINK for path in changed)
        has_new_patterns = proposed.exempt_paths != self._patterns
        may_end_others = has_new_link or has_new_patterns or self._may_load_more(changed)
        return {
            path
            for path in (self._after.candidates() if may_end_others else changed)
            if self._after.mode(path)
            and self._covers(self._before, path, self._patterns)
            and not self._covers(self._after, path, proposed.exempt_paths)
        }

    def _may_load_more(self, changed: Collection[str]) -> bool:
        """Tell whether a change has agents load a new file, which a wildcard may have covered."""
        if not any(map(self._may_lead_agents_on, changed)):
            return False
        named = filter(self.names, self._after.candidates())
        if all(globs.is_spelt_out(path, self._patterns) for path in named):
            return False
        return bool(self._loaded_in(self._after).keys() - self._loaded_in(self._before).keys())

    def _may_lead_agents_on(self, path: str) -> bool:
        """A skill's file can only be a step in a chain of `@` imports. Any other may start one."""
        if not _is_skill(self._units.owner(path)):
            return True
        return any("@" in text for text in self._after.texts([path]))

    def _covers(self, tree: Tree, path: str, patterns: Sequence[str]) -> bool:
        if not globs.matches(path, patterns):
            return False
        return not (self._bar_by_place(path) or self._bar_in(tree, path, patterns))

    def names(self, path: str) -> bool:
        return globs.matches(path, self._patterns)

    def _bar(self, change: Change) -> str:
        """Return a clause that says why no pattern covers a change, or "" if one can."""
        if change.unit.type is UnitType.POLICY:
            return "it is part of the gate"
        for file in (*change.before.files, *change.after.files):
            if bar := self._bar_by_place(file.path):
                return bar
            for tree in self._before, self._after:
                if bar := self._bar_in(tree, file.path, self._patterns):
                    return bar
        return ""

    def _bar_by_place(self, path: str) -> str:
        trees, owner = (self._before, self._after), self._units.owner(path)
        if _is_skill(owner):
            return "it is part of a skill"
        if GATE in fold(path).split("/"):
            return "it is part of the gate"
        if owner and owner.path != path:
            return "the files of a plugin are signed together"
        if any(tree.mode(path) in (Mode.LINK, Mode.SUBMODULE) for tree in trees):
            return "a link or a submodule can bring a whole skill"
        if workflows.why_gated(path, *trees):
            return "it could switch the gate off"
        return ""

    def _bar_in(self, tree: Tree, path: str, patterns: Sequence[str]) -> str:
        """Return why some patterns cannot cover a file as one tree has it, or "" if they can."""
        if workflows.may_supply_the_gate(path, tree):
            return "it names skillgate, so it may install or run the gate"
        links = self._links_to(path, tree)
        if any(self._units.owner(link) != Unit(UnitType.SUPPORT, link) for link in links):
            return "a link makes it part of a skill or a plugin"
        if globs.is_spelt_out(path, patterns):
            return ""
        if any(map(self._units.is_loaded_unasked, (path, *links))):
            return "agents or installers load it unasked, so only its exact path can exempt it"
        if reason := self._loaded_in(tree).get(path):
            return f"agents reach it through {reason.source}, so only its exact path can exempt it"
        return ""

    def _loaded_in(self, tree: Tree) -> dict[str, Reason]:
        """Return what an agent's standing instructions import, and what its settings lead to."""
        if tree not in self._loaded:
            scope = self._units.scope._replace(used_only=True)
            units = Units((tree,), scope)
            starts = {
                path: follow
                for path in tree.candidates()
                if (follow := follows(path, units)) in (Follow.IMPORTS, Follow.LOADS)
                and units.is_loaded_unasked(path)
            }
            self._loaded[tree] = {}
            for follow, among in (Follow.LOADS, units), (Follow.IMPORTS, _Open((tree,), scope)):
                paths = [path for path in starts if starts[path] is follow]
                reach = References(tree, tree, among, among, None).from_files(paths)
                self._loaded[tree] |= reach.reasons
        return self._loaded[tree]

    def _links_to(self, path: str, tree: Tree) -> list[str]:
        """Return the links of gated units that lead to a file, or to a folder above it."""
        if tree not in self._link_targets:
            self._link_targets[tree] = list(self._linked_in(tree))
        return [link for link, target in self._link_targets[tree] if is_under(fold(path), target)]

    def _linked_in(self, tree: Tree) -> Iterator[tuple[str, str]]:
        """Give each link of a gated unit with each file or folder, folded, that it leads to."""
        links = {path for path, mode in tree.files().items() if mode is Mode.LINK}
        for start in filter(self._units.owner, links):
            pending, unvisited = [start], links - {start}
            while pending:
                if (target := tree.follow(pending.pop())) is not None:
                    yield start, fold(target)
                    further = {link for link in unvisited if is_under(fold(link), fold(target))}
                    unvisited -= further
                    pending += further


def _is_skill(unit: Unit | None) -> bool:
    return unit is not None and unit.type is UnitType.SKILL
