"""Which files outside every unit one file may lead to.

This errs towards gating: a name is tried from every folder that it could be relative to, in any
spelling. The answer depends on the file and on the other's path, never on what else is in the
tree, so that no ungated file can bring another into reach.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from posixpath import basename, splitext
from typing import NamedTuple

from skillgate.core import globs, rulebook
from skillgate.core.globs import fold
from skillgate.core.layout import is_under
from skillgate.core.model import File, Mode
from skillgate.core.regex import regex
from skillgate.core.tree import Tree, ancestors, join, parent, resolve
from skillgate.scope.mentions import ROOT, Mentions
from skillgate.scope.units import is_manifest_folder

_RULES = rulebook.builtin("units")
DOCUMENTS = tuple(_RULES["document_suffixes"])
PACKAGE = "package.json"
_MODULES = tuple(_RULES["module_suffixes"])
_SCRIPTS = (*_MODULES, *_RULES["script_suffixes"])
_COMMENT_MARKS = dict.fromkeys((suffix for suffix in _MODULES if suffix != ".py"), "//")
_PACKAGE_FILES = ("index", "__init__")
_SOURCE_FOLDER = "src"
_INSTALLED = regex(r"^[/$%]|(?:^|/)(?:skills|plugins|extensions)/")
_PYTHON_SHEBANG = regex(r"#!.*\b(?:python|uv\b)")
_STEM = regex(r"[^\W_]+")


class How(StrEnum):
    """Each ends a sentence about the file that is led to."""

    LINK = "links to it"
    NAME = "names it"
    IMPORT = "imports it"
    RUN = "runs it"


class Lead(NamedTuple):
    path: str
    how: How
    word: str  # as the text has it, folded
    doubt: str = ""  # the module or program that a parser would see, if words alone cannot tell
    arguments: tuple[str, ...] = ()  # of the program that runs it


class Targets:
    def __init__(self, outside: set[str], trees: Sequence[Tree]) -> None:
        self.outside = outside
        self._spellings = defaultdict[str, set[str]](set)
        for path in outside:
            self._spellings[fold(path)].add(path)
        self._under, self._by_name, self._modules = (defaultdict[str, set[str]](set) for _ in "abc")
        for path in self._spellings:
            for place in (path, *ancestors(path)):
                self._under[place].add(path)
            self._by_name[basename(path)].add(path)
            if path.endswith(_MODULES):
                self._modules[stem := splitext(path)[0]].add(path)
                if basename(stem) in _PACKAGE_FILES:
                    self._modules[parent(stem)].add(path)
        self._python = [path for path in self._spellings if path.endswith(".py")]
        # A path may lead through a link or a submodule as if it were a folder.
        ways = Mode.LINK, Mode.SUBMODULE
        self.passages = {fold(p) for p in outside for tree in trees if tree.mode(p) in ways}
        # Only a word that has a part of one of these paths in it can name one.
        self._parts = {part for path in self._spellings for part in path.split("/")}
        self._parts |= {part.rpartition(".")[0] for part in self._parts} - {""}
        self._has_spaces = any(" " in part for part in self._parts)
        self._runners = {n: p for n, p in _RULES["runners"].items() if n in self._by_name}

    @property
    def clues(self) -> set[str]:
        """A text that leads to any file has one of these in it."""
        stems = {found[0] if (found := _STEM.search(part)) else part for part in self._parts}
        return stems.union(*self._runners.values())

    def of_link(self, link: File, tree: Tree) -> list[Lead]:
        hop = resolve(parent(fold(link.path)), fold(link.text or "")) or ""
        paths = self.passages.intersection([hop, *ancestors(hop)])
        if (target := tree.follow(link.path)) is not None:
            paths.update(self._under.get(fold(target), ()))
        return self._spelt(Lead(path, How.LINK, "") for path in paths)

    def attached(self, source: str, text: Mentions) -> list[Lead]:
        """What an instruction file imports. Agents differ on the folder that this starts from."""
        return self._spelt(
            Lead(path, How.IMPORT, word)
            for word in text.attached
            for path in self._from(ancestors(fold(source)), word.lstrip("/"))
        )

    def of_text(self, source: str, text: Mentions, *, used_only: bool) -> list[Lead]:
        source = fold(source)
        is_code = source.endswith(_SCRIPTS) or text.text.startswith("#!")
        is_code |= basename(source) in _RULES["runners"]
        if used_only and is_code:
            text = text.without_comments(_COMMENT_MARKS.get(splitext(source)[1], "#"))
        words = text.words | text.quoted if self._has_spaces else text.words
        if used_only and source.endswith(_MODULES):
            # Python's imports are read apart and JavaScript's have a slash, so a word is no module.
            words = {word for word in words if not word.isidentifier() or word in self._by_name}
            # Code opens a document by its path alone. In a sentence it only speaks of one.
            spoken = {word for word in words if word.endswith(DOCUMENTS)}
            words -= spoken and spoken - text.literals
        is_library = used_only and source.endswith(_MODULES) and source in self._spellings
        near = set(ancestors(source))
        leads = [
            Lead(path, How.NAME, word)
            for word in words
            if word in self._parts or ("/" in word and not self._parts.isdisjoint(word.split("/")))
            for path in self._named(word, source, text, is_code)
            # A library names many files in passing. It counts where it gives the path.
            if not is_library or path.endswith(_SCRIPTS) or "/" in word or parent(path) in near
        ]
        leads += [
            Lead(p, How.NAME, g) for g in text.globs for p in self._matched(g, source, is_code)
        ]
        imports = [*self._run(source, text), *self._imported(source, text)]
        return self.attached(source, text) + self._spelt([*leads, *imports])

    def _spelt(self, leads: Iterable[Lead]) -> list[Lead]:
        spelt = (
            lead._replace(path=p) for lead in leads for p in self._spellings.get(lead.path, ())
        )
        return sorted(set(spelt))

    def _from(self, folders: Iterable[str], relative: str) -> Iterator[str]:
        for path in filter(None, (resolve(folder, relative) for folder in folders)):
            yield path
            yield from self.passages.intersection(ancestors(path)) if self.passages else ()

    def _named(self, word: str, source: str, text: Mentions, is_code: bool) -> Iterator[str]:
        relative, is_rooted = _start(word, source)
        is_prefixed, is_script = relative != word, relative.endswith(_SCRIPTS)
        is_program = word.startswith("./") and "." not in relative
        folders = list(ancestors(source))
        # A lone README.md or ./notes.txt rarely means the one at the top of the repository.
        if not ("/" in relative or is_rooted or is_script or is_program):
            folders = folders[:1] if is_code or is_prefixed or "." in relative else []
        if is_code and word.startswith("/"):  # what is left of the aliases @/ and ~/
            folders += [join(folder, _SOURCE_FOLDER) for folder in folders]
        for path in self._from(folders, relative):
            yield path
            if (is_code and (is_prefixed or word[-1] != "/")) or word.startswith("../"):
                yield from self._modules.get(path, ())
                if path.endswith(_MODULES):  # TypeScript imports a.ts as a.js
                    yield from self._modules.get(path.rpartition(".")[0], ())
            if ("../" in word or is_rooted) and not is_under(source, path):
                yield from self._under.get(path, ())
        for path in self._by_name.get(basename(relative), ()):
            # As in ~/.claude/skills/REPOSITORY/tools/run.sh, once the repository is installed.
            if word.endswith(f"/{path}") and _INSTALLED.search(word) and (is_script or "/" in path):
                yield path
            elif f"/{path}".endswith(f"/{relative}"):
                renames = source.endswith(tuple(_RULES["renaming_settings"]))
                is_data = is_code and "." in relative and relative not in _RULES["guides"]
                is_used = is_script or is_program or is_data
                if (renames and path.endswith(DOCUMENTS)) or (
                    is_used and _may_enter(path.removesuffix(relative).rstrip("/"), source, text)
                ):
                    yield path

    def _matched(self, glob: str, source: str, is_code: bool) -> Iterator[str]:
        """Patterns such as src/**/*.ts say what a skill works on, not what it follows or runs."""
        relative, is_rooted = _start(glob, source)
        is_run = "**" not in glob and (is_code or glob.endswith(_SCRIPTS))
        if is_run or is_rooted or "../" in glob or glob.endswith(DOCUMENTS):
            for pattern in filter(None, (resolve(f, relative) for f in ancestors(source))):
                folder = parent(pattern.partition("*")[0])
                if not is_under(source, folder) or folder in self._parts & set(glob.split("/")):
                    under = self._under.get(folder, ())
                    yield from (path for path in under if globs.matches(path, [pattern]))

    def _run(self, source: str, text: Mentions) -> Iterator[Lead]:
        for name, programs in self._runners.items():
            runs = [run for program in programs for run in text.runs(program)]
            for path in self._by_name[name] if runs else ():
                if _may_enter(parent(path), source, text):
                    for program, arguments, is_plain in runs:
                        word = " ".join((program, *arguments[:2]))
                        yield Lead(path, How.RUN, word, "" if is_plain else program, arguments)

    def _imported(self, source: str, text: Mentions) -> Iterator[Lead]:
        if not self._python:
            return
        run = {package for module in text.run_as_modules for package in packages(module)}
        is_python = source.endswith(".py") or bool(_PYTHON_SHEBANG.match(text.text))
        # No parser of ours sees Python that another language writes or holds, so that is not asked.
        is_parsed = is_python or source.endswith(DOCUMENTS)
        names = text.importable(is_python=is_python)
        names |= {name for module in run for name in module.split(".")}
        searches = "sys.path" in text.text or "PYTHONPATH" in text.text
        for path in self._python:
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in reversed(range(len(parts))):
                if parts[start] not in names:
                    break
                root = "/".join(parts[:start])
                # A package may be installed from any folder. A lone module is found nearby.
                is_near = is_under(source, root) or basename(root) == _SOURCE_FOLDER
                if is_near or searches or path.count("/") > start:
                    module = ".".join(parts[start:])
                    doubt = module if is_parsed and module not in run else ""
                    yield Lead(path, How.IMPORT, parts[-1], doubt)


def packages(module: str) -> Iterator[str]:
    """What importing a.b.c loads: a, a.b and itself."""
    parts = fold(module).strip(".").split(".")
    return (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _start(word: str, source: str) -> tuple[str, bool]:
    """A word less the folder that it starts from, and whether that is a plugin's top."""
    # What follows "$folder/" or "$(dirname $0)/" is relative too.
    head, slash, tail = word.partition("/")
    is_prefixed = slash and (head in ("", ".") or head.startswith(("$", "%")))
    is_manifest = basename(source) in _RULES["manifests"]
    is_manifest |= is_manifest_folder(basename(parent(source)))
    return tail.lstrip("/") if is_prefixed else word, head == ROOT or (head == "." and is_manifest)


def _may_enter(folder: str, source: str, text: Mentions) -> bool:
    """Whether a text names each step to a folder, as `cd tools` or `--directory servers/s` do."""
    steps = (place for place in (folder, *ancestors(folder)) if not is_under(source, place))
    return all(basename(step) in text.folders for step in steps)
