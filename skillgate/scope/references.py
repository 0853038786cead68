"""Files outside every unit that gated files lead to, and so may read or run.

Paths are found by their words, and no analysis is asked. A doubtful mention gates its file, unless
the rule in `imports.py` clears it.
"""

import fnmatch
import json
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import chain
from posixpath import basename
from typing import NamedTuple

from skillgate.core import rulebook
from skillgate.core.globs import fold
from skillgate.core.model import Mode, UnitType
from skillgate.core.tree import Node, Tree, ancestors
from skillgate.scope.imports import imported_modules
from skillgate.scope.mentions import Mentions
from skillgate.scope.targets import DOCUMENTS, PACKAGE, How, Lead, Targets, packages
from skillgate.scope.units import Scope, Units

_RULES = rulebook.builtin("units")
_MEDIA = tuple(_RULES["media_suffixes"])
_SETTINGS = (".json", ".jsonc", ".toml", ".yaml", ".yml")
_REUSES = 200
_INSTALLS = frozenset({"ci", "i", "install"})


class Follow(IntEnum):
    """What a file leads on to."""

    NOTHING = 1
    IMPORTS = 2  # `@path`
    USES = 3  # all that it names, and onwards from what is not a document
    EVERYTHING = 4


class _Step(NamedTuple):
    path: str
    follow: Follow
    script: str = ""  # of a package.json, in place of the whole file
    is_certain: bool = True


class Reason(NamedTuple):
    source: str
    lead: Lead
    tree: Tree

    def __str__(self) -> str:
        file = self.tree.read(self.source)
        lines = fold((file and file.text) or "").split("\n")
        word, is_import = self.lead.word, self.lead.how is How.IMPORT
        tests: list[tuple[str, ...]] = [(word, "import")] * is_import
        tests += [(word,), (basename(word),), (word.partition(" ")[0],)]
        numbered = sorted(enumerate(lines, 1), key=lambda row: row[1].lstrip()[:1] in "#/")
        found = (n for test in tests for n, line in numbered if all(w in line for w in test))
        place = "" if self.lead.how is How.LINK else f":{next(found, 1)}"
        return f"{self.source}{place} {self.lead.how}."


@dataclass
class Reach:
    reasons: dict[str, Reason] = field(default_factory=dict)
    steps: set[_Step] = field(default_factory=set)

    def beyond(self, other: "Reach") -> set[str]:
        """The files that the other does not reach, or reaches only for want of a parser."""
        ours, theirs = ({s.path for s in r.steps if s.is_certain} for r in (self, other))
        return (self.reasons.keys() - other.reasons.keys()) | (ours - theirs)


@dataclass
class Memo:
    """What has been read, for one who compares many trees in turn."""

    texts: dict[tuple[str, str], tuple[Node | None, Mentions]] = field(default_factory=dict)
    parsed: dict[tuple[str, Node | None], set[str] | None] = field(default_factory=dict)
    leads: dict[tuple[_Step, Node | None], list[Lead]] = field(default_factory=dict)
    targets: Targets | None = None  # those that the leads were found among
    _units: Units | None = None
    _uses: int = 0

    def units(self, tree: Tree, scope: Scope) -> Units:
        """Renewed now and then, since they keep the content of all that they have read."""
        self._uses += 1
        if not (self._units and self._uses % _REUSES and self._units.hold_for(tree, scope)):
            self._units = Units((tree,), scope)
        return self._units


class References:
    """Which files outside every unit the units reach, directly or through other files."""

    def __init__(
        self, before: Tree, after: Tree, both: Units, was: Units, memo: Memo | None
    ) -> None:
        self._before, self._after, self._both, self._was = before, after, both, was
        self._memo, self._remembers = memo or Memo(), memo is not None

    @cached_property
    def _targets(self) -> Targets:
        outside, known = self._both.unowned(), self._memo.targets
        if known and known.outside is outside:  # The same units gave it, so no name or mode moved.
            return known
        targets = self._memo.targets = Targets(outside, (self._before, self._after))
        if not known or (known.outside, known.passages) != (outside, targets.passages):
            self._memo.leads = {}
        return targets

    @cached_property
    def before(self) -> Reach:
        """All that the units of the base lead to. Finding it means searching every one."""
        paths = self._before.candidates(() if self._remembers else self._targets.clues)
        return self._reach(self._before, self._starts(paths, self._was))

    def from_changed(self, changed: set[str], will_be: Units) -> tuple[Reach, set[str]]:
        """What some changed files now lead to, and the part of it that nothing led to before."""
        starts = self._starts(changed, self._both) | self._starts(changed, will_be)
        if outside := changed & self._targets.outside:
            starts |= {step for step in self.before.steps if step.path in outside}
        now = self._reach(self._after, starts)
        fresh = set(now.reasons)
        if fresh:
            fresh &= now.beyond(self._reach(self._before, self._starts(changed, self._was)))
        return now, fresh and fresh & now.beyond(self.before)

    def _starts(self, paths: Iterable[str], units: Units) -> set[_Step]:
        return {_Step(path, follow) for path in paths if (follow := follows(path, units))}

    def _reach(self, tree: Tree, starts: Iterable[_Step]) -> Reach:
        reach = Reach()
        # A doubt is settled last, since another file may name the same one plainly.
        pending = deque(sorted(starts))
        doubts: deque[tuple[_Step, Lead]] = deque()

        def take(source: _Step, lead: Lead) -> None:
            fresh = [step for step in self._steps(source, lead) if step not in reach.steps]
            if fresh and lead.doubt and lead.how is How.IMPORT:
                if (seen := self._parsed(source.path, tree)) is None:
                    fresh = list({step._replace(is_certain=False) for step in fresh} - reach.steps)
                elif lead.doubt not in seen:
                    return
            if lead.path != source.path:
                reach.reasons.setdefault(lead.path, Reason(source.path, lead, tree))
            reach.steps.update(fresh)
            pending.extend(fresh)

        while (pending or doubts) and self._targets.outside:
            if not pending:
                take(*doubts.popleft())
                continue
            for lead in self._leads(source := pending.popleft(), tree):
                if lead.doubt:
                    doubts.append((source, lead))
                else:
                    take(source, lead)
        return reach

    def _steps(self, source: _Step, lead: Lead) -> Iterator[_Step]:
        """How the file that a lead points to is read in its turn."""
        step, path = source._replace(path=lead.path, script=""), fold(lead.path)
        if lead.how is How.LINK or step.follow is not Follow.USES:
            yield step
        elif basename(path) == PACKAGE:
            # It lists all that anyone runs in the repository, and a skill uses little of that.
            yield step._replace(follow=Follow.NOTHING)
            installs = () if _INSTALLS.isdisjoint(lead.arguments) else ("install", "prepare")
            yield from (step._replace(script=name) for name in (*lead.arguments, *installs) if name)
        elif not path.endswith(DOCUMENTS):
            yield step
        elif fold(source.path).endswith(_SETTINGS) and not _is_in_skill(source.path, self._both):
            yield step._replace(follow=_follows_by_name(path))  # a command, say, of a manifest
        else:
            yield step._replace(follow=Follow.NOTHING)

    def _leads(self, step: _Step, tree: Tree) -> list[Lead]:
        path, node = step.path, tree.node(step.path)
        if node is None or node.mode is None:
            return []
        if node.mode is Mode.LINK and (link := tree.read(path)):
            return self._targets.of_link(link, tree)
        if step.follow is Follow.NOTHING or (
            node.mode is Mode.FILE and fold(path).endswith(_MEDIA)
        ):
            return []
        if (step, node) not in self._memo.leads:
            text = self._mentions(step, tree)
            if step.follow is Follow.IMPORTS:
                leads = self._targets.attached(path, text)
            else:
                leads = self._targets.of_text(path, text, used_only=step.follow is Follow.USES)
            if step.script:  # It may run other scripts by their names alone.
                leads.append(Lead(path, How.RUN, step.script, "", text.arguments))
            self._memo.leads[step, node] = leads
        return self._memo.leads[step, node]

    def _mentions(self, step: _Step, tree: Tree) -> Mentions:
        key, node = (step.path, step.script), tree.node(step.path)
        read, mentions = self._memo.texts.get(key, (None, None))
        if mentions is None or read != node:
            text = (file.text if (file := tree.read(step.path)) else None) or ""
            mentions = Mentions(_script(text, step.script) if step.script else text)
            if self._remembers:
                self._memo.texts[key] = node, mentions
        return mentions

    def _parsed(self, path: str, tree: Tree) -> set[str] | None:
        if (key := (path, tree.node(path))) not in self._memo.parsed:
            seen = imported_modules(file) if (file := tree.read(path)) else None
            self._memo.parsed[key] = seen if seen is None else {*chain(*map(packages, seen))}
        return self._memo.parsed[key]


def follows(path: str, units: Units) -> Follow | None:
    """How far a file of some unit leads. None for any other, and for the policy."""
    unit = units.owner(path)
    if unit is None or unit.type is UnitType.POLICY:
        return None
    if not units.scope.used_only:
        return Follow.EVERYTHING
    return Follow.USES if unit.type is UnitType.SKILL else _follows_by_name(fold(path))


def _follows_by_name(path: str) -> Follow:
    *folders, name = path.split("/")
    is_guide = any(name in _RULES[kind] for kind in ("instructions", "guides", "pins"))
    is_rule = name.endswith(DOCUMENTS) and not set(folders).isdisjoint(
        _RULES["instruction_folders"]
    )
    return Follow.IMPORTS if is_guide or is_rule else Follow.USES


def _is_in_skill(path: str, units: Units) -> bool:
    return any(map(units.is_skill, ancestors(path)))


def _script(package: str, name: str) -> str:
    """What npm runs under a name. If that cannot be told, the whole file."""
    if (scripts := _scripts(package)) is None:
        return package
    names = fnmatch.filter(scripts, name) if "*" in name else [name]
    return "\n".join(scripts.get(when + name, "") for name in names for when in ("pre", "", "post"))


@lru_cache(maxsize=8)
def _scripts(package: str) -> dict[str, str] | None:
    scripts: dict[str, str] = {}
    try:
        for name, command in json.loads(package).get("scripts", {}).items():
            scripts[fold(name)] = f"{scripts.get(fold(name), '')}\n{command}"
    except (ValueError, RecursionError, AttributeError):
        return None
    return scripts
