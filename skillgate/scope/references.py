"""Following gated files to the files that they may read or run, and onwards from those.

`targets.py` says where one file leads. This walks from file to file, and decides how much of each
is read. Only a loose file can be reached: one that no unit claims, or one of an exempt skill.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from typing import NamedTuple

from skillgate.core import parallel, rulebook
from skillgate.core.globs import fold
from skillgate.core.model import Mode, UnitType
from skillgate.core.tree import Node, Tree
from skillgate.scope import installed, kinds, packages, search, targets
from skillgate.scope.index import Index
from skillgate.scope.mentions import Mentions
from skillgate.scope.targets import How, Lead, Project
from skillgate.scope.units import Scope, Units

_RULES = rulebook.builtin("units")
_REUSES = 200
_QUICKER_THAN_ANALYSIS = 6  # times, for a text of the same size
_READ_AT_ONCE = 1000
_TEXTS_KEPT = 50  # so that memory does not grow with the number of skills


class Follow(IntEnum):
    """How much a file leads on to."""

    IMPORTS = 1  # only what it gives as `@path`
    ORDERS = 2  # only what its commands name, and what it says to run or to follow
    USES = 3  # all that it names; a document among those is read for its orders
    LOADS = 4  # the same for an agent's settings, whose documents the agent itself loads
    EVERYTHING = 5


class _Step(NamedTuple):
    """A file to read, and how."""

    path: str
    follow: Follow
    part: str = packages.WHOLE
    from_exempt: bool = False  # The walk began in an exempt skill, so it gates no exempt file.

    @property
    def with_comments(self) -> bool:
        return self.follow in (Follow.EVERYTHING, Follow.IMPORTS)

    @property
    def reading(self) -> tuple[str, str, Follow]:
        """What two steps have in common if they read the same words."""
        return self.path, self.part, self.follow


class Reason(NamedTuple):
    """The file, and the word in it, by which another was reached."""

    source: str
    lead: Lead
    tree: Tree

    def __str__(self) -> str:
        if self.lead.how in (How.LINK, How.PROJECT):
            return f"{self.source} {self.lead.how}."
        return f"{self.source}:{self._line_number()} {self.lead.how}."

    def _line_number(self) -> int:
        file, word = self.tree.read(self.source), self.lead.word or "import"
        lines = enumerate(fold((file and file.text) or "").split("\n"), 1)
        comments_last = sorted(lines, key=lambda row: row[1].lstrip().startswith(("#", "//")))
        for spelling in (word, word.replace("/", "."), kinds.name_of(word)):
            for number, line in comments_last:
                if spelling in line:
                    return number
        return 1


@dataclass
class Reach:
    """The files that a walk reached, and the steps that it took."""

    reasons: dict[str, Reason] = field(default_factory=dict)
    steps: set[_Step] = field(default_factory=set)
    # Steps to a manifest that declares a command only after the change. The base never took them.
    new_steps: set[_Step] = field(default_factory=set)


@dataclass
class Memo:
    """What has been read, for a caller who compares many trees in turn."""

    texts: dict[tuple[str, str, Follow], tuple[Node | None, Mentions]] = field(default_factory=dict)
    leads: dict[tuple[_Step, Node | None], list[Lead]] = field(default_factory=dict)
    loose: set[str] | None = None  # the files among which the leads were found
    index: Index | None = None
    manifests: list[str] = field(default_factory=list)  # those of the loose files
    manifest_nodes: set[tuple[str, Node | None]] = field(default_factory=set)
    _units: Units | None = None
    _uses: int = 0

    def units(self, tree: Tree, scope: Scope) -> Units:
        """Return a tree's units. They keep all that they read, so they are renewed now and then."""
        self._uses += 1
        if not (self._units and self._uses % _REUSES and self._units.hold_for(tree, scope)):
            self._units = Units((tree,), scope)
        return self._units


class References:
    """Which loose files the units reach, on each side of one change."""

    def __init__(
        self, before: Tree, after: Tree, both: Units, was: Units, memo: Memo | None
    ) -> None:
        self._before, self._after, self._both, self._was = before, after, both, was
        self._memo, self._is_one_of_many = memo or Memo(), memo is not None
        self._package = cache(_text)
        self._mentions_of = lru_cache(_READ_AT_ONCE)(Mentions)  # Skills often share a file.
        # Work that is needed later, such as to import the analyser. If workers come to read
        # texts, this process does it first, and otherwise it is left to whoever needs it.
        self.meanwhile: list[Callable[[], object]] = []

    def on_base(self, wanted: set[str]) -> Reach:
        """Return what the base's units reach. It is complete for the wanted files alone."""
        if not wanted:
            return Reach()
        if self._is_one_of_many:
            return self._all_on_base
        paths = search.starts_towards(wanted, (self._before, self._after), self._is_loose)
        return self._walk(self._before, self._starts(paths, self._was))

    def from_changed(
        self, changed: set[str], will_be: Units, base: Reach
    ) -> tuple[Reach, set[str]]:
        """Return what the changed files now reach, and the part that nothing reached before.

        `base` must be complete for the changed files.
        """
        reached = {step for step in base.steps if step.path in changed}
        starts = self._starts(changed, self._both) | self._starts(changed, will_be)
        now = self._walk(self._after, starts | reached | base.new_steps)
        fresh = now.reasons.keys() - base.reasons.keys()
        if fresh:  # Most of it is what the same files reached before, which needs no search.
            earlier = self._walk(self._before, self._starts(changed, self._was) | reached)
            fresh -= earlier.reasons.keys()
        return now, fresh - self.on_base(fresh).reasons.keys()

    def from_files(self, paths: Iterable[str]) -> Reach:
        """Return what some files of units reach once the change has landed."""
        return self._walk(self._after, self._starts(paths, self._both))

    @cached_property
    def _all_on_base(self) -> Reach:
        return self._walk(self._before, self._starts(self._before.candidates(), self._was))

    @cached_property
    def _index(self) -> Index:
        memo, loose = self._memo, self._both.loose()
        trees, ways = (self._before, self._after), (Mode.LINK, Mode.SUBMODULE)
        is_unmoved = memo.loose is loose  # The same units gave it, so no name or mode moved.
        if not is_unmoved:
            memo.manifests = installed.manifests_among(loose)
        nodes = {(path, tree.node(path)) for path in memo.manifests for tree in trees}
        if memo.index and is_unmoved and nodes == memo.manifest_nodes:
            return memo.index
        passages = {fold(path) for path in loose for tree in trees if tree.mode(path) in ways}
        commands = {each for tree in trees for each in installed.commands_of(memo.manifests, tree)}
        index = memo.index
        if not index or (memo.loose, index.passages, index.installed) != (
            loose,
            passages,
            commands,
        ):
            memo.leads, index = {}, Index(loose, passages, commands)
        memo.loose, memo.manifest_nodes, memo.index = loose, nodes, index
        return index

    def _is_loose(self, path: str) -> bool:
        return not self._was.is_reviewed(path)

    def _starts(self, paths: Iterable[str], units: Units) -> set[_Step]:
        return {
            _Step(path, follow, from_exempt=not units.is_reviewed(path))
            for path in paths
            if (follow := follows(path, units))
        }

    def _walk(self, tree: Tree, starts: Iterable[_Step]) -> Reach:
        reach, pending = Reach(), deque(sorted(starts))
        projects: set[tuple[Project, Follow, bool]] = set()  # Each is gone through only once.
        if not (pending and self._index.spellings):
            return reach
        while pending:
            if self._is_unread(pending[0], tree):
                self._read_ahead(islice(pending, _READ_AT_ONCE), tree)
            source = pending.popleft()
            leads = self._leads(source, tree)
            project = self._project(source, tree)
            if project and (key := (project, source.follow, source.from_exempt)) not in projects:
                projects.add(key)
                leads = leads + targets.of_project(project, self._index)
            # Many words of one text may lead to a file. The first is reason enough.
            for lead in {lead.path: lead for lead in reversed(leads)}.values():
                if source.from_exempt and self._both.owner(lead.path):
                    continue
                if lead.path != source.path and lead.path not in reach.reasons:
                    reach.reasons[lead.path] = Reason(source.path, lead, tree)
                for step in self._next_steps(source, lead, tree):
                    if lead.how is How.INSTALL and self._is_declared_later(lead, tree):
                        reach.new_steps.add(step)
                    elif step not in reach.steps:
                        reach.steps.add(step)
                        pending.append(step)
        return reach

    def _is_declared_later(self, lead: Lead, tree: Tree) -> bool:
        if tree.node(lead.path) == self._after.node(lead.path):
            return False
        declared = installed.commands_of([lead.path], tree)
        return (kinds.name_of(lead.word), fold(lead.path)) not in declared

    def _project(self, step: _Step, tree: Tree) -> Project | None:
        """Return the project that a file gates. A deleted manifest counts: it may widen one."""
        path = fold(step.path)
        if step.follow < Follow.USES or not (tree.mode(step.path) or self._before.mode(step.path)):
            return None
        language = kinds.language_of(path)
        if not (language or kinds.suffix_of(kinds.name_of(path))):
            language = kinds.language_by_shebang(self._mentions(step, tree).text)
        return targets.project_of(step.path, language, tree) if language else None

    def _next_steps(self, source: _Step, lead: Lead, tree: Tree) -> Iterator[_Step]:
        """Yield the ways in which the file that a lead points to is read in its turn."""
        step, path = source._replace(path=lead.path, part=packages.WHOLE), fold(lead.path)
        is_as_if_in_unit = lead.how is How.LINK and self._both.owner(source.path)
        if is_as_if_in_unit or source.follow in (Follow.IMPORTS, Follow.EVERYTHING):
            yield step
        elif kinds.name_of(path) == kinds.PACKAGE:
            user = self._mentions(source, tree).text
            if source.path != lead.path:  # One of its own scripts needs only the name of another.
                user = packages.commands_in(user)
            # The scripts of both sides count, so that a change cannot add one unseen.
            sides = (self._package(lead.path, side) for side in (self._before, self._after))
            for part in {part for side in sides for part in packages.parts_used(side, user)}:
                yield step._replace(follow=Follow.USES, part=part)
        elif source.follow is Follow.LOADS:
            yield step._replace(follow=_follows_by_name(path))
        elif kinds.is_document(path):
            yield step._replace(follow=Follow.ORDERS)
        else:
            yield step._replace(follow=Follow.USES)

    def _leads(self, step: _Step, tree: Tree) -> list[Lead]:
        node = tree.node(step.path)
        if node and node.mode is Mode.LINK and (link := tree.read(step.path)):
            return targets.of_link(link, tree, self._index)  # It depends on other links as well.
        if (step, node) not in self._memo.leads:
            self._memo.leads[step, node] = self._find_leads(step, tree)
        return self._memo.leads[step, node]

    def _find_leads(self, step: _Step, tree: Tree) -> list[Lead]:
        mode = tree.mode(step.path)
        is_inert = mode is Mode.FILE and fold(step.path).endswith(kinds.MEDIA + kinds.INERT)
        if mode is None or is_inert:
            return []
        return _leads_in(step, self._mentions(step, tree), self._index)

    def _mentions(self, step: _Step, tree: Tree) -> Mentions:
        if not self._has_read(step, tree):
            self._remember(step, tree, _text(step.path, tree))
        return self._memo.texts[step.reading][1]

    def _has_read(self, step: _Step, tree: Tree) -> bool:
        known = self._memo.texts.get(step.reading)
        return known is not None and known[0] == tree.node(step.path)

    def _remember(self, step: _Step, tree: Tree, text: str) -> None:
        if step.part != packages.WHOLE:
            text = packages.part_of(text, step.part)
        mentions = self._mentions_of(
            kinds.name_of(fold(step.path)),
            text,
            with_comments=step.with_comments,
            only_orders=step.follow is Follow.ORDERS,
        )
        self._memo.texts[step.reading] = tree.node(step.path), mentions

    def _is_unread(self, step: _Step, tree: Tree) -> bool:
        if (step, tree.node(step.path)) in self._memo.leads:
            return False
        is_inert = fold(step.path).endswith(kinds.MEDIA + kinds.INERT)
        return not (is_inert or self._has_read(step, tree))

    def _read_ahead(self, steps: Iterable[_Step], tree: Tree) -> None:
        if not self._is_one_of_many and len(self._memo.texts) > _TEXTS_KEPT:
            self._memo.texts.clear()
        unread = [step for step in steps if self._is_unread(step, tree)]
        for step, text in zip(unread, tree.texts([step.path for step in unread]), strict=True):
            self._remember(step, tree, text)
        if not self._is_one_of_many:  # Otherwise the words of each text must stay in this process.
            self._find_leads_in_parallel(unread, tree)

    def _find_leads_in_parallel(self, steps: list[_Step], tree: Tree) -> None:
        by_text = defaultdict[Mentions, list[_Step]](list)  # Copies of a file are cut up once.
        for step in steps:
            if (mode := tree.mode(step.path)) and mode.is_regular:
                by_text[self._mentions(step, tree)].append(step)
        # The longest stand at the two ends, which are taken first.
        texts = sorted(by_text, key=lambda text: len(text.whole))
        texts = [*reversed(texts[::2]), *texts[1::2]]
        jobs = [partial(_leads_of_each, text, by_text[text], self._index) for text in texts]
        size = sum(len(text.whole) for text in texts) // _QUICKER_THAN_ANALYSIS
        with parallel.Sharing(jobs, size) as sharing:
            while sharing.has_workers and self.meanwhile:
                self.meanwhile.pop()()
            for found in sharing.results():
                self._memo.leads |= {(step, tree.node(step.path)): found[step] for step in found}


def _leads_of_each(text: Mentions, steps: list[_Step], index: Index) -> dict[_Step, list[Lead]]:
    own = copy(text)  # Its words take many times the memory of the text, and are freed with it.
    return {step: _leads_in(step, own, index) for step in steps}


def _leads_in(step: _Step, text: Mentions, index: Index) -> list[Lead]:
    if step.follow is Follow.IMPORTS:
        return targets.of_instructions(step.path, text, index)
    leads = targets.of_text(step.path, text, index)
    if step.part not in (packages.WHOLE, packages.SETTINGS):
        leads.append(Lead(step.path, How.RUN))  # One script may run others by name alone.
    return leads


def follows(path: str, units: Units) -> Follow | None:
    """Return how far a file of some unit leads, or None for any other file and for the policy."""
    unit = units.owner(path)
    if unit is None or unit.type is UnitType.POLICY:
        return None
    if not units.scope.used_only:
        return Follow.EVERYTHING
    return Follow.USES if unit.type is UnitType.SKILL else _follows_by_name(fold(path))


def _follows_by_name(path: str) -> Follow:
    *folders, name = path.split("/")
    if any(name in _RULES[kind] for kind in ("instructions", "top_instructions", "guides", "pins")):
        return Follow.IMPORTS
    if kinds.is_document(name) and not set(folders).isdisjoint(_RULES["instruction_folders"]):
        return Follow.IMPORTS
    return Follow.LOADS if name.endswith(kinds.SETTINGS) else Follow.USES


def _text(path: str, tree: Tree) -> str:
    file = tree.read(path)
    return (file and file.text) or ""
