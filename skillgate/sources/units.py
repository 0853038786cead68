"""Which unit a file belongs to. Units are found in both trees, and the first claim wins.

Names are compared folded: a checkout on a Mac pours Brief/ and brief/ into one folder, so what
gates one gates the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, product

from skillgate import globs, rulebook
from skillgate.globs import fold
from skillgate.layout import APPROVALS, GATE, SKILL_FILE, is_under
from skillgate.model import Mode, Snapshot, Unit, UnitType
from skillgate.sources.spool import Spool
from skillgate.sources.tree import Tree, ancestors, join, parent

_SKILLS_FOLDER = "skills"


@dataclass(frozen=True)
class Scope:
    """What is gated beyond the built-in units."""

    extra_paths: tuple[str, ...] = ()
    hermes_home: str | None = None  # a folder of the tree
    everything: bool = False  # no file is left out, approvals included
    exempt_skills: tuple[str, ...] = ()

    def exempts(self, unit: Unit, was_a_skill: bool) -> bool:
        """A bare name covers only skills that exist, or a new one could take an exempt name."""
        folder, _, name = unit.path.rpartition("/")
        by_path = (bool(folder) or name == ".") and unit.path in self.exempt_skills
        by_name = was_a_skill and name in self.exempt_skills
        return unit.type is UnitType.SKILL and (by_path or by_name)


class Units:
    def __init__(self, trees: Sequence[Tree], scope: Scope) -> None:
        self._trees = trees
        self._scope = scope
        self._spool = Spool()
        self._rules = rulebook.builtin("units")
        self._names = cache(self._spellings_by_name)
        self._is_plugin = cache(self._has_plugin_manifest)
        self._stands_for_a_skill = cache(self._is_link_among_skills)

    def is_approval(self, path: str) -> bool:
        return is_under(path, APPROVALS) and not self._scope.everything

    def owner(self, path: str) -> Unit | None:
        """The unit that claims a file by where it stands. A reference can gate the rest."""
        if self.is_approval(path):
            return None
        if is_under(path, GATE):
            return Unit(UnitType.POLICY, GATE)
        folders = list(ancestors(path))
        for folder in folders:
            if self.is_skill(folder):
                return Unit(UnitType.SKILL, folder or ".")
        for folder in folders:
            if self._is_plugin(folder) and (folder or self._root_plugin_claims(path)):
                return Unit(UnitType.SUPPORT, folder or ".")
        if self._scope.everything or self._is_support(path, folders):
            return Unit(UnitType.SUPPORT, path)
        return None

    def is_reviewed(self, path: str) -> bool:
        """Whether a unit that is not exempt claims a file."""
        unit = self.owner(path)
        return unit is not None and not self._scope.exempts(unit, was_a_skill=True)

    def unowned(self) -> set[str]:
        """The files that no unit claims. Folders that are claimed whole are not opened."""

        def enter(folder: str) -> bool:
            name = fold(folder.rpartition("/")[2])
            return name not in self._rules["folders"] and not self.is_skill(folder)

        if self._scope.everything or self.is_skill(""):
            return set()
        paths = {path for tree in self._trees for path in tree.walk("", enter)}
        return {path for path in paths if self.owner(path) is None}

    def snapshot(self, unit: Unit, tree: Tree) -> Snapshot:
        path = "" if unit.path == "." else unit.path
        if unit.type is UnitType.SUPPORT and not self._is_plugin(path):
            return tree.snapshot(parent(path), [path], self._spool.keep)
        # A file may stand where the other tree has the folder, so names start one level up.
        replaced = unit.type is not UnitType.SKILL and any(t.mode(path) for t in self._trees)
        paths = self._files(unit, path, tree)
        return tree.snapshot(parent(path) if replaced else path, paths, self._spool.keep)

    def _files(self, unit: Unit, folder: str, tree: Tree) -> Iterator[str]:
        def enter(below: str) -> bool:
            nested_skill = unit.type is not UnitType.POLICY and self.is_skill(below)
            return not (self.is_approval(below) or nested_skill)

        paths = sorted(tree.walk(folder, enter))
        return (path for path in paths if (self.owner(path) or Unit(unit.type, path)) == unit)

    def _spellings(self, path: str) -> set[str]:
        """The paths in either tree that fold to the same as this one."""
        folder, _, name = path.rpartition("/")
        return self._names(folder).get(fold(name), set()) if path else {""}

    def _spellings_by_name(self, folder: str) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for twin, tree in product(self._spellings(folder), self._trees):
            for name in tree.children(twin):
                names.setdefault(fold(name), set()).add(join(twin, name))
        return names

    def is_skill(self, folder: str) -> bool:
        return SKILL_FILE in self._names(folder)

    def _has_plugin_manifest(self, folder: str) -> bool:
        return any(self._spellings(join(folder, name)) for name in self._rules["plugin_manifests"])

    def _root_plugin_claims(self, path: str) -> bool:
        """A repository that is itself a plugin also holds tests and docs, which no agent loads."""
        code_plugin = not self._names("").keys().isdisjoint(self._rules["plugin_manifests"])
        return code_plugin or fold(path.partition("/")[0]) in self._rules["components"]

    def _is_support(self, path: str, folders: list[str]) -> bool:
        parts = fold(path).split("/")
        if parts[-1] in self._rules["files"] or not set(parts).isdisjoint(self._rules["folders"]):
            return True
        for folder, name in zip(folders, reversed(parts), strict=True):
            beside_skills = _SKILLS_FOLDER in self._names(folder)
            if name in self._rules["components"] and (beside_skills or not folder):
                return True
            if name in self._rules["hermes_home"] and (beside_skills or self._is_home(folder)):
                return True
        is_extra = globs.matches(path, self._scope.extra_paths)
        return is_extra or any(map(self._stands_for_a_skill, (path, *folders[:-1])))

    def _is_home(self, folder: str) -> bool:
        root, _, profiles = fold(parent(folder)).rpartition("/")
        if profiles == "profiles" and "config.yaml" in self._names(root) | self._names(folder):
            return True
        return self._scope.hermes_home is not None and fold(folder) == fold(self._scope.hermes_home)

    def _is_link_among_skills(self, path: str) -> bool:
        """A link or submodule among skills is loaded as one, whatever their folder is called."""
        modes = {tree.mode(twin) for twin in self._spellings(path) for tree in self._trees}
        if modes.isdisjoint((Mode.LINK, Mode.SUBMODULE)):
            return False
        return any(map(self.is_skill, chain(*self._names(parent(path)).values())))
