"""Files outside every unit that gated files link to or name, and so may read or run.

This errs towards gating: a name is tried from every folder that it could be relative to.
"""

from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

from skillgate import rulebook
from skillgate.globs import fold
from skillgate.layout import GATE, is_under
from skillgate.model import File, Mode
from skillgate.sources.mentions import ROOT, path_words, python_modules
from skillgate.sources.tree import Tree, ancestors, join, parent, resolve
from skillgate.sources.units import Units

_MODULE_ENDINGS = (".py", "/__init__.py", ".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
_FEW_NAMES = 50


class References:
    """Which files outside every unit the units reach, directly or through other files."""

    def __init__(self, before: Tree, after: Tree, outside: set[str], gated_before: Units) -> None:
        self._before, self._after = before, after
        self._owner_before = gated_before.owner
        self._finder = _Finder((before, after), outside)

    def first_reached(self, changed: Iterable[str]) -> set[str]:
        """The files that these changed files lead to, and that no unit led to before."""
        changed = list(changed)
        fresh = self._reach(self._after, changed)
        if fresh:
            fresh -= self._reach(self._before, filter(self._owner_before, changed))
        return fresh - self.reached_before(fresh)

    def reached_before(self, wanted: set[str]) -> set[str]:
        if not wanted:
            return set()
        paths = self._before.walk("", lambda folder: folder != GATE)
        return wanted & self._reach(self._before, filter(self._owner_before, paths), wanted)

    def _reach(self, tree: Tree, starts: Iterable[str], enough: set[str] | None = None) -> set[str]:
        media = tuple(rulebook.builtin("units")["media_suffixes"])
        enough = enough or self._finder.outside
        reached: set[str] = set()
        pending = list(starts)
        while pending and not enough <= reached:
            path = pending.pop()
            is_media = tree.mode(path) is Mode.FILE and path.lower().endswith(media)
            if not is_media and (file := tree.read(path)):
                fresh = self._finder.targets(file, tree) - reached
                reached |= fresh
                pending += fresh
        return reached


class _Finder:
    """Works on folded paths, since a name reaches a file in any spelling on a Mac."""

    def __init__(self, trees: Sequence[Tree], outside: set[str]) -> None:
        self.outside = outside
        self._scripts = tuple(rulebook.builtin("units")["script_suffixes"])
        self._spellings: dict[str, set[str]] = {}
        self._under: dict[str, set[str]] = {}
        for path in outside:
            self._spellings.setdefault(folded := fold(path), set()).add(path)
            for place in (folded, *ancestors(folded)):
                self._under.setdefault(place, set()).add(folded)
        # A path may lead through a link or a submodule as if it were a folder.
        ways = Mode.LINK, Mode.SUBMODULE
        self._passages = {fold(p) for p in outside for tree in trees if tree.mode(p) in ways}
        # Only a word that has a part of one of these paths in it can name one.
        self._parts = {part for path in self._spellings for part in path.split("/")}
        self._parts |= {part.rpartition(".")[0] for part in self._parts} - {""}
        self._has_spaces = any(" " in part for part in self._parts)

    def targets(self, file: File, tree: Tree) -> set[str]:
        return {path for name in self._names(file, tree) for path in self._spellings.get(name, ())}

    def _names(self, file: File, tree: Tree) -> Iterator[str]:
        source = fold(file.path)
        if file.mode is Mode.LINK:
            hop = resolve(parent(source), fold(file.text or "")) or ""
            yield from self._passages.intersection([hop, *ancestors(hop)])
            if (target := tree.follow(file.path)) is not None:
                yield from self._under.get(fold(target), ())
        elif (text := file.text) and self._may_name_one(fold(text)):
            is_code = source.endswith(self._scripts) or text.startswith("#!")
            for word in map(fold, path_words(normalize("NFC", text), with_spaces=self._has_spaces)):
                if not self._parts.isdisjoint(word.split("/")):
                    yield from self._named(word, source, is_code)
            if "import " in text or "-m" in text:
                yield from self._imported(text, source)

    def _may_name_one(self, text: str) -> bool:
        """Searching for a few plain names is far quicker than splitting the text into words."""
        if len(self._parts) > _FEW_NAMES or self._has_spaces:
            return True
        return any(part in text or not part.isascii() for part in self._parts)

    def _named(self, word: str, source: str, is_code: bool) -> Iterator[str]:
        # What follows "$folder/" or "$(dirname $0)/" is relative too.
        head, slash, tail = word.partition("/")
        prefixed = slash and (head in ("", ".") or head.startswith(("$", "%")))
        relative = tail.lstrip("/") if prefixed else word
        # A plugin's manifest, in .claude-plugin/ or the like, gives paths from the plugin's top.
        rooted = head == fold(ROOT) or (head == "." and parent(source).endswith("-plugin"))
        folders = list(ancestors(source))
        # A lone README.md or ./notes.txt rarely means the one at the top of the repository.
        if "/" not in relative and not rooted and not relative.endswith(self._scripts):
            folders = folders[:1] if is_code or prefixed or "." in relative else []
        for path in filter(None, (resolve(folder, relative) for folder in folders)):
            modules = [path + ending for ending in _MODULE_ENDINGS] if is_code else []
            yield from (path, *modules)
            yield from self._passages.intersection(ancestors(path))
            if ("../" in word or rooted) and not is_under(source, path):
                yield from self._under.get(path, ())

    def _imported(self, text: str, source: str) -> Iterator[str]:
        folders = self._under if "sys.path" in text else list(ancestors(source))
        for module in map(fold, python_modules(text)):
            if not self._parts.isdisjoint(module.split("/")):
                for path in (join(folder, module) for folder in folders):
                    yield from (f"{path}.py", f"{path}/__init__.py")
