"""What `exempt_paths` may cover: a plain support file that is no part of a skill or the gate."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from skillgate.core import globs
from skillgate.core.globs import fold
from skillgate.core.layout import GATE, is_under
from skillgate.core.model import Change, Mode, UnitType
from skillgate.core.tree import Tree
from skillgate.scope import workflows
from skillgate.scope.units import Scope, Units


class Exempting:
    """Applies the `exempt_paths` of the base to one comparison."""

    def __init__(self, before: Tree, after: Tree, units: Units) -> None:
        self._before, self._after, self._units = before, after, units
        self._patterns = units.scope.exempt_paths
        self._link_targets: dict[Tree, set[str]] = {}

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

    def ending(self, proposed: Scope, changed: Iterable[str]) -> set[str]:
        """Return the files that are exempt now, and that a new policy or a new link would gate."""
        if not self._patterns:
            return set()
        has_new_link = any(self._after.mode(path) is Mode.LINK for path in changed)
        if proposed.exempt_paths == self._patterns and not has_new_link:
            return set()
        return {
            path
            for path in self._after.candidates()
            if self.names(path)
            and not (self._bar_by_place(path) or self._is_linked(path, self._before))
            and (
                not globs.matches(path, proposed.exempt_paths) or self._is_linked(path, self._after)
            )
        }

    def names(self, path: str) -> bool:
        return globs.matches(path, self._patterns)

    def _bar(self, change: Change) -> str:
        """Return a clause that says why no pattern covers a change, or "" if one can."""
        if change.unit.type is UnitType.POLICY:
            return "it is part of the gate"
        for file in (*change.before.files, *change.after.files):
            if bar := self._bar_by_place(file.path):
                return bar
            if any(self._is_linked(file.path, tree) for tree in (self._before, self._after)):
                return "a link makes it part of a skill"
        return ""

    def _bar_by_place(self, path: str) -> str:
        trees, owner = (self._before, self._after), self._units.owner(path)
        if owner and owner.type is UnitType.SKILL:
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

    def _is_linked(self, path: str, tree: Tree) -> bool:
        """Tell whether a skill holds a file by way of links."""
        if tree not in self._link_targets:
            self._link_targets[tree] = set(self._linked_in(tree))
        return any(is_under(fold(path), target) for target in self._link_targets[tree])

    def _linked_in(self, tree: Tree) -> Iterator[str]:
        """Give the files and folders, folded, that the links of skills lead to."""
        links = {path for path, mode in tree.files().items() if mode is Mode.LINK}
        pending = [link for link in links if self._is_in_a_skill(link)]
        while pending:
            if (target := tree.follow(pending.pop())) is not None:
                yield fold(target)
                further = {link for link in links if is_under(fold(link), fold(target))}
                links -= further
                pending += further

    def _is_in_a_skill(self, path: str) -> bool:
        owner = self._units.owner(path)
        return owner is not None and owner.type is UnitType.SKILL
