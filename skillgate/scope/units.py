"""Which unit a file belongs to. Units are found in both trees, and the first claim wins.

Names are compared folded: a checkout on a Mac pours Brief/ and brief/ into one folder, so what
gates one gates the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple

from skillgate.core import globs, rulebook
from skillgate.core.globs import fold
from skillgate.core.layout import BUNDLE, GATE, POLICY, SKILL_FILE, is_record, is_under
from skillgate.core.model import Mode, Snapshot, Unit, UnitType
from skillgate.core.policy import exempts
from skillgate.core.tree import Tree, ancestors, changed_paths, join, parent
from skillgate.scope.spool import Spool

_SKILLS_FOLDER = "skills"
_WAYS = Mode.LINK, Mode.SUBMODULE


class Scope(NamedTuple):
    """What is gated beyond the built-in units."""

    extra_paths: tuple[str, ...] = ()
    hermes_home: str | None = None  # a folder of the tree
    everything: bool = False  # no file is left out, approvals included
    exempt_skills: tuple[str, ...] = ()
    used_only: bool = False  # `reach = "used"`
    exempt_paths: tuple[str, ...] = ()

    def exempts(self, unit: Unit, was_a_skill: bool) -> bool:
        return exempts(self.exempt_skills, unit, was_a_skill)


class Units:
    """The units of one tree, or of the two sides of a change taken together."""

    def __init__(self, trees: Sequence[Tree], scope: Scope) -> None:
        self._trees = self._alike = trees
        self.scope = scope
        self._spool = Spool()
        self._rules = rulebook.builtin("units")
        self.owner, self.unowned = cache(self._owner), cache(self._unowned)
        self.loose, self.is_skill = cache(self._loose), cache(self._is_skill)
        self._spellings = cache(self._paths_that_fold_alike)
        self._names = cache(self._spellings_by_name)
        self._manifests = cache(self._plugin_manifests)
        self._holds_a_skill = cache(self._has_skill_below)
        self._around = cache(self._unit_around)
        self._holds_a_way = cache(self._has_way_inside)
        self._place = cache(self._why_place_is_loaded)

    def hold_for(self, tree: Tree, scope: Scope) -> bool:
        """Tell whether these are also the units of another tree. An edit alone changes none."""
        pairs = ((own, path) for own in self._alike for path in changed_paths(own, tree))
        moved = (path for own, path in pairs if own.mode(path) != tree.mode(path))
        if holds := scope == self.scope and all(map(self.is_approval, moved)):
            self._alike = [tree]  # In a history, the next tree is nearest to this one.
        return holds

    def is_approval(self, path: str) -> bool:
        return is_record(path) and not self.scope.everything

    def _owner(self, path: str) -> Unit | None:
        """Return the unit that claims a file by where it stands. References gate other files."""
        if self.is_approval(path):
            return None
        if is_under(path, GATE):
            return Unit(UnitType.POLICY, GATE)
        if unit := self._around(parent(path)):
            return unit
        if self._manifests("") and self._root_plugin_claims(path):
            return Unit(UnitType.SUPPORT, ".")
        if self.scope.everything or self._why_loaded(path):
            return Unit(UnitType.SUPPORT, path)
        return None

    def _unit_around(self, inner: str) -> Unit | None:
        """Return the nearest skill around a folder, or else the nearest plugin below the top."""
        folders = [inner, *ancestors(inner)]
        for folder in folders:
            if self.is_skill(folder):
                return Unit(UnitType.SKILL, folder or ".")
        for folder in filter(None, folders):
            if self._manifests(folder):
                return Unit(UnitType.SUPPORT, folder)
        return None

    def reason(self, unit: Unit) -> str:
        """Return why a support unit is gated by where it stands, if it is."""
        if unit.type is not UnitType.SUPPORT or self.scope.everything:
            return ""
        if manifests := self._manifests("" if unit.path == "." else unit.path):
            return f"{min(manifests)} makes its folder a plugin."
        return self._why_loaded(unit.path)

    def is_reviewed(self, path: str) -> bool:
        """Tell whether a unit that is not exempt claims a file."""
        unit = self.owner(path)
        return unit is not None and not self.scope.exempts(unit, was_a_skill=True)

    def _unowned(self) -> set[str]:
        """Return the files that no unit claims. Folders that are claimed whole are not opened."""

        def enter(folder: str) -> bool:
            return not (self._is_agents_folder(folder) or self.is_skill(folder))

        if self.scope.everything or self.is_skill(""):
            return set()
        paths = {path for tree in self._trees for path in tree.walk("", enter)}
        return {path for path in paths if self.owner(path) is None}

    def _loose(self) -> set[str]:
        """Return the files that pass unsigned unless a gated file leads to them."""
        if not self.scope.exempt_skills:
            return self.unowned()
        paths = {path for tree in self._trees for path in tree.candidates()}
        return {path for path in paths if not self.is_reviewed(path)}

    def snapshot(self, unit: Unit, tree: Tree) -> Snapshot:
        path = "" if unit.path == "." else unit.path
        if unit.type is UnitType.SUPPORT and not self._manifests(path):
            return tree.snapshot(parent(path), [path], self._spool.keep)
        # A file may stand where the other tree has the folder, so names start one level up.
        replaced = unit.type is not UnitType.SKILL and any(t.mode(path) for t in self._trees)
        paths = self._files(unit, path, tree)
        own = tree.snapshot(parent(path) if replaced else path, paths, self._spool.keep)
        if unit.type is not UnitType.SKILL or BUNDLE not in own.by_name:
            return own
        others = (each for each in tree.walk(path) if own.relative(each) not in own.by_name)
        return replace(own, nested=tree.snapshot(path, others, self._spool.keep).files)

    def _files(self, unit: Unit, folder: str, tree: Tree) -> Iterator[str]:
        def enter(below: str) -> bool:
            nested_skill = unit.type is not UnitType.POLICY and self.is_skill(below)
            return not (self.is_approval(below) or nested_skill)

        paths = sorted(tree.walk(folder, enter))
        return (path for path in paths if (self.owner(path) or Unit(unit.type, path)) == unit)

    def _paths_that_fold_alike(self, path: str) -> set[str]:
        """Return the paths in either tree that fold to the same as this one."""
        if not path:
            return {""}
        folder, _, name = path.rpartition("/")
        return {
            join(twin, spelling)
            for twin in self._spellings(folder)
            for tree in self._trees
            for spelling in tree.spellings(twin, name)
        }

    def _spellings_by_name(self, folder: str) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for twin in self._spellings(folder):
            for name in set(chain(*(tree.children(twin) for tree in self._trees))):
                names.setdefault(fold(name), set()).add(join(twin, name))
        return names

    def _is_skill(self, folder: str) -> bool:
        return bool(self._spellings(join(folder, SKILL_FILE)))

    def _has_skill_below(self, folder: str) -> bool:
        """Tell whether a folder holds a skill. A link or a submodule may be one."""
        inside = (
            join(twin, name)
            for twin in self._spellings(folder)
            for tree in self._trees
            for name in tree.children(twin)
        )
        is_one = self._is_way(folder) or self.is_skill(folder)
        return is_one or any(map(self._holds_a_skill, inside))

    def _is_way(self, path: str) -> bool:
        return any(t.mode(twin) in _WAYS for twin in self._spellings(path) for t in self._trees)

    def _has_way_inside(self, folder: str) -> bool:
        listings = (tree.children(twin) for twin in self._spellings(folder) for tree in self._trees)
        return any(node.mode in _WAYS for listing in listings for node in listing.values())

    def _plugin_manifests(self, folder: str) -> set[str]:
        names = self._rules["plugin_manifests"]
        return {path for name in names for path in self._spellings(join(folder, name))}

    def _root_plugin_claims(self, path: str) -> bool:
        """Tell whether a plugin at the top claims a file. No agent loads its tests and docs."""
        code_plugin = not self._names("").keys().isdisjoint(self._rules["plugin_manifests"])
        return code_plugin or fold(path.partition("/")[0]) in self._rules["components"]

    def is_loaded_unasked(self, path: str) -> bool:
        """Tell whether an agent or an editor loads a file for its name or its place alone."""
        return bool(self._why_agents_load(path))

    def _why_loaded(self, path: str) -> str:
        if reason := self._why_agents_load(path):
            return reason
        is_extra = globs.matches(path, self.scope.extra_paths)
        return f"{POLICY} lists it in extra_paths." if is_extra else ""

    def _why_agents_load(self, path: str) -> str:
        name = path.rpartition("/")[2]
        folded = fold(name)
        if folded in self._rules["instructions"] or folded in self._rules["settings"]:
            return f"Agents load any file named {name}."
        if folded.endswith(tuple(self._rules["settings_endings"])):
            return f"An editor loads {path}."
        if fold(path) in self._rules["top_instructions"]:
            return f"Agents load {path} from the top of a repository."
        if folded in self._rules["pins"]:
            return f"{name} decides what a checkout or an installer brings."
        return self._place(path)

    def _why_place_is_loaded(self, path: str) -> str:
        """Return why agents load a file or folder, by the outermost folder that gives a reason."""
        folder, _, name = path.rpartition("/")
        if folder and (reason := self._place(folder)):
            return reason
        name, beside = fold(name), self._names(folder)
        if self._is_agents_folder(path):
            return f"Agents load what is in {path}."
        folder_name = fold(folder.rpartition("/")[2])
        if name in self._rules["inside"].get(folder_name, ()):
            return f"An agent or an editor loads {path}."
        if (folder_name, name) == (".github", "workflows"):
            return ""  # These are the forge's, even if they stand beside an agents folder.
        if name in self._rules["components"] and (self._has_skills(folder) or not folder):
            return f"Agents load {path} as part of a plugin."
        if self._is_for_hermes(folder, name):
            return f"Hermes loads {path} from its home."
        for rule in self._rules["beside"]:
            for mark in filter(beside.get, rule["marks"]) if name in rule["names"] else ():
                if mark != _SKILLS_FOLDER or self._has_skills(folder):
                    return f"Agents load {path}, which stands beside {min(beside[mark])}."
        # A link or submodule among skills is loaded as one, whatever their folder is called.
        is_way = self._holds_a_way(folder) and self._is_way(path)
        if is_way and any(map(self.is_skill, chain(*beside.values()))):
            return f"{path} is a link or submodule among skills."
        return ""

    def _is_agents_folder(self, path: str) -> bool:
        name = fold(path.rpartition("/")[2])
        if name in self._rules["skill_folders"]:
            return not self.scope.used_only or self._holds_a_skill(path)
        return name in self._rules["folders"] or is_manifest_folder(name)

    def _has_skills(self, folder: str) -> bool:
        return any(map(self._is_agents_folder, self._names(folder).get(_SKILLS_FOLDER, ())))

    def _is_for_hermes(self, folder: str, name: str) -> bool:
        if name == "scripts":
            is_marked = not self._names(folder).keys().isdisjoint(self._rules["hermes_home_marks"])
            return self._is_home(folder) or (is_marked and self._has_skills(folder))
        is_setting = name in self._rules["hermes_home"]
        return is_setting and (self._has_skills(folder) or self._is_home(folder))

    def _is_home(self, folder: str) -> bool:
        root, _, profiles = fold(parent(folder)).rpartition("/")
        if profiles == "profiles" and "config.yaml" in self._names(root) | self._names(folder):
            return True
        return self.scope.hermes_home is not None and fold(folder) == fold(self.scope.hermes_home)


def is_manifest_folder(name: str) -> bool:
    """Tell whether a name is like .claude-plugin, of which each agent has its own."""
    return name.startswith(".") and name.endswith("-plugin")
