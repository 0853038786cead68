"""Which files one file leads to. Doubt gates, so a word leads to all that it could name.

    1. Anywhere in a text, a word names the file that has it for a path. A shell script needs no
       folder before its name.
    2. In code, a word also names a module: a file less its suffix, with dots or with slashes.
    3. In code, a word also names the files that a program of that name reads unasked, and the
       manifest that installs a command of that name.
    4. As an argument, or in an order to run it, a word also names a folder, and so all in it that
       could be run. In an order to follow it, a word names the folder's documents too.
    5. A pattern names what it matches, and so does a path with a variable in it.
    6. An import of a JavaScript package names the settings that say where packages are.
    7. A file in a language whose imports cannot be followed leads to its whole project.
    8. A link leads to what it points at.

A word is tried from each folder above the text, and under rules 1 to 3 from any that the text
names. No ungated file can bring another into reach unseen: a word depends on no file's content but
a manifest's, and a manifest is gated by the commands that it declares on either side of a change.
`search.py` must be able to find every text that these rules would let lead to a file.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from posixpath import normpath
from typing import NamedTuple

from skillgate.core import globs, rulebook
from skillgate.core.globs import fold
from skillgate.core.layout import is_under
from skillgate.core.model import File
from skillgate.core.regex import regex
from skillgate.core.tree import Tree, ancestors, join, parent, resolve
from skillgate.scope import kinds
from skillgate.scope.index import Index
from skillgate.scope.kinds import Language, is_document, name_of
from skillgate.scope.mentions import ROOT, Mentions
from skillgate.scope.units import is_manifest_folder

_RULES = rulebook.builtin("units")
_MOST_PARTS = 40
_NAME_WITH_A_GAP = regex(r"[a-z0-9]+[_-][\w-]*\*\.\w+")  # such as deploy-*.sh


class How(StrEnum):
    """Each ends a sentence about the file that is led to."""

    NAME = "names it"
    IMPORT = "imports it"
    RUN = "runs a program that reads it"
    FOLDER = "names a folder that holds it"
    PROJECT = "is in the same project, and its imports cannot be followed"
    LINK = "links to it"
    INSTALL = "runs a command that it installs"


class Lead(NamedTuple):
    path: str
    how: How
    word: str = ""  # as the text has it, folded


class Project(NamedTuple):
    language: Language
    folder: str


def of_text(source: str, text: Mentions, index: Index) -> list[Lead]:
    """Apply rules 1 to 6."""
    return _spelt(_Reading(fold(source), text, index).leads(), index)


def of_instructions(source: str, text: Mentions, index: Index) -> list[Lead]:
    """Return what an instruction file imports, as `@path`."""
    return _spelt(_Reading(fold(source), text, index).attached(), index)


def project_of(path: str, language: Language, tree: Tree) -> Project:
    """Return the project of rule 7: the outermost folder with a manifest, else the whole tree."""
    for folder in reversed(list(ancestors(path))) if language.manifests else ():
        if any(_is_manifest(fold(name), language) for name in tree.children(folder)):
            return Project(language, fold(folder))
    return Project(language, "")


def of_project(project: Project, index: Index) -> list[Lead]:
    """Apply rule 7. A manifest above the project counts too, since it would widen the project."""
    language, folder = project
    paths = (
        path
        for path in index.languages.get(language, ())
        if is_under(path, folder)
        or (is_under(folder, parent(path)) and _is_manifest(name_of(path), language))
    )
    return _spelt((Lead(path, How.PROJECT) for path in paths), index)


def of_link(link: File, tree: Tree, index: Index) -> list[Lead]:
    """Apply rule 8."""
    hop = resolve(parent(fold(link.path)), fold(link.text or "")) or ""
    paths = index.passages.intersection([hop, *ancestors(hop)])
    if target := fold(tree.follow(link.path) or ""):
        paths.update((target, *index.under.get(target, ())))
    return _spelt((Lead(path, How.LINK) for path in paths), index)


def _is_manifest(name: str, language: Language) -> bool:
    return name in language.manifests or kinds.suffix_of(name) in language.manifests


def _spelt(leads: Iterable[Lead], index: Index) -> list[Lead]:
    """Return each lead once, with the path as the tree spells it, and the plainest first."""
    spelt = {
        lead._replace(path=path) for lead in leads for path in index.spellings.get(lead.path, ())
    }
    order = list(How)
    return sorted(spelt, key=lambda lead: (order.index(lead.how), lead))


class _Reading:
    """One text, read against one set of files."""

    def __init__(self, source: str, text: Mentions, index: Index) -> None:
        self._text, self._index, self._source = text, index, source
        self._above = set(ancestors(source))

    def leads(self) -> Iterator[Lead]:
        yield from self.attached()
        yield from self._files()  # 1
        yield from self._scripts()
        yield from self._passages()
        yield from self._modules()  # 2
        yield from self._programs()  # 3
        yield from self._installed_commands()
        yield from self._folders()  # 4
        yield from self._patterns()  # 5
        yield from self._package_settings()  # 6

    def attached(self) -> Iterator[Lead]:
        for word in self._text.attached:
            for folder in self._above:
                if path := resolve(folder, word.lstrip("/")):
                    passages = self._index.passages.intersection(ancestors(path))
                    yield from (Lead(each, How.IMPORT, word) for each in (path, *passages))

    def _files(self) -> Iterator[Lead]:
        files = self._index.files
        words = list(self._file_words)
        if self._index.has_spaces:
            words += self._text.with_spaces
        for word in words:
            for ending in _endings(word):
                found = files.ending_in(ending)
                paths = files.find(ending, self._entered) if found else []
                if self._source.endswith(tuple(_RULES["renaming_settings"])):
                    paths += [path for group in found.values() for path in group]
                for path in paths:
                    if not is_document(path) or self._means_document(word, ending, path):
                        yield Lead(path, How.NAME, word)

    def _scripts(self) -> Iterator[Lead]:
        """Yield scripts that are run from the PATH, or by a path that starts outside the tree."""
        files = self._index.files
        for word in self._file_words:
            if not word.endswith(kinds.SHELL + kinds.PYTHON + kinds.JAVASCRIPT):
                continue
            if word.count("/") > 1:  # The first part may be the name of the checkout.
                paths = files.find(word.partition("/")[2], {""})
                yield from (Lead(path, How.NAME, word) for path in paths)
            ending = _endings(word)[0]
            if "/" in ending or word.startswith("."):
                continue
            if word.endswith(kinds.SHELL) or word in self._text.to_run:
                for paths in files.ending_in(ending).values():
                    yield from (Lead(path, How.NAME, word) for path in paths)

    def _means_document(self, word: str, ending: str, path: str) -> bool:
        """Tell whether a word means this document, and not any that has so common a name."""
        text = self._text
        # Code opens a document by its path alone. A message, like a comment, only speaks of one.
        if text.is_module and not (text.with_comments or word in text.string_ends or " " in word):
            return False
        if self._is_anchored(word) or parent(path) == parent(self._source):
            return True
        if word in text.to_follow:
            return True
        if "/" in ending:
            return path.removesuffix(ending).rstrip("/") in self._above or not text.is_document
        if self._source.endswith(tuple(_RULES["renaming_settings"])):
            return True
        if text.is_module and parent(path) not in self._above:
            return False
        if "." not in ending or ending in _RULES["guides"]:
            return False
        return (text.is_document and parent(path) in self._above) or text.is_argument(word)

    def _passages(self) -> Iterator[Lead]:
        for passage in self._index.passages:
            if name_of(passage) in self._text.parts and parent(passage) in self._entered:
                yield Lead(passage, How.NAME, name_of(passage))

    def _modules(self) -> Iterator[Lead]:
        modules, text = self._index.modules, self._text
        for word, module in self._module_names():
            for ending in _endings(module):
                if not modules.ending_in(ending):
                    continue
                paths = [*modules.find(ending, self._above), *self._installed(ending, word)]
                further = modules.find(ending, self._further) if text.is_document else []
                if further and text.is_argument(word):
                    paths += further
                if word.startswith("/"):  # what is left of the aliases @/ and ~/
                    for folder in _RULES["source_folders"]:
                        paths += modules.find(join(folder, ending), self._above)
                if paths and ("/" in word.rstrip("/") or text.is_in_code(word)):
                    yield from (Lead(path, How.IMPORT, module) for path in paths)
        if self._source.endswith(kinds.JAVASCRIPT):  # TypeScript imports a.ts as a.js.
            for word in (word for word in text.words if word.endswith(kinds.JAVASCRIPT)):
                for ending in _endings(word.rpartition(".")[0]) if "/" in word else ():
                    paths = modules.find(ending, self._above)
                    yield from (Lead(path, How.IMPORT, word) for path in paths)

    def _module_names(self) -> Iterator[tuple[str, str]]:
        """Yield words with the module that each may be. Importing a.b.c also loads a and a/b."""
        names = self._index.modules.names
        yield from ((word, word) for word in self._words_ending_in(names))
        for word in self._text.dotted:
            if not names.isdisjoint(word.split(".")):
                parts = word.strip(".").split(".")[:_MOST_PARTS]
                ends = (end for end, part in enumerate(parts, 1) if part in names)
                yield from ((word, "/".join(parts[:end])) for end in ends)

    def _installed(self, module: str, word: str) -> Iterator[str]:
        """Yield Python found from elsewhere: a package may be installed from any folder."""
        for folder, paths in self._index.modules.ending_in(module).items():
            for path in (path for path in paths if path.endswith(kinds.PYTHON)):
                is_in_package = parent(path) != folder and word in self._text.dotted
                is_found = is_in_package or name_of(folder) in _RULES["source_folders"]
                if is_found or self._moves_python_path:
                    yield path

    @cached_property
    def _moves_python_path(self) -> bool:
        return "sys.path" in self._text.text or "PYTHONPATH" in self._text.text

    def _programs(self) -> Iterator[Lead]:
        programs = self._index.programs
        for word in self._words_ending_in(programs.names):
            name = name_of(word)
            # Further down, ci.yml is seldom the settings of a program called ci.
            further = programs.find(name, self._further)
            paths = [path for path in further if not name_of(path).startswith(f"{name}.")]
            paths += programs.find(name, self._above)
            if paths and not word.endswith("/") and self._text.is_in_code(word):
                yield from (Lead(path, How.RUN, word) for path in paths)

    def _installed_commands(self) -> Iterator[Lead]:
        commands = self._index.commands
        for word in self._words_ending_in(commands.names):
            if self._text.is_in_code(word):
                for paths in commands.ending_in(name_of(word)).values():
                    yield from (Lead(path, How.INSTALL, word) for path in paths)

    def _folders(self) -> Iterator[Lead]:
        for word in self._words_ending_in(self._index.folders.names):
            ending, is_anchored = _endings(word)[0], self._is_anchored(word)
            for folder in self._index.folders.find(ending, self._above):
                if folder in self._above:
                    continue  # It holds the text itself, which says where it stands.
                start = folder.removesuffix(ending).rstrip("/")
                paths = self._index.under[folder]
                if is_anchored or ("/" in word and word in self._text.to_follow):
                    yield from (Lead(path, How.FOLDER, word) for path in paths)
                elif self._may_start_at(start, word) and self._is_run(word):
                    runnable = filter(kinds.may_run_with_its_folder, paths)
                    yield from (Lead(path, How.FOLDER, word) for path in runnable)

    def _is_run(self, word: str) -> bool:
        """Tell whether a folder is run. Without a slash, "run the tests" names no folder."""
        return ("/" in word and word in self._text.to_run) or self._text.is_argument(word)

    def _may_start_at(self, folder: str, word: str) -> bool:
        """Tell whether a command may run in a folder: the top, the text's own or the one above."""
        if not folder or word.startswith(("$", "%", "/")):
            return True
        own = parent(self._source)
        return folder in (own, parent(own)) and self._text.may_start_nearby(word)

    def _patterns(self) -> Iterator[Lead]:
        text = self._text
        for glob in text.globs | text.templates:
            pattern = _endings(glob)[0]
            fixed = parent(pattern.partition("*")[0])
            is_meant = self._is_anchored(glob) or pattern.endswith(kinds.DOCUMENTS)
            if text.is_document and glob in text.templates:
                is_meant = False  # There it mostly says where to write a document.
            if fixed:
                folders = self._index.folders.find(fixed, self._starts_of(glob))
            elif pattern.startswith("*.") and "*" not in pattern[1:] and not self._text.is_document:
                folders = [parent(self._source)]
            elif _NAME_WITH_A_GAP.fullmatch(pattern):
                folders = list(self._above)
            else:
                continue
            # A pattern such as src/**/*.ts says what a skill works on, and not what it runs.
            if is_meant or "**" not in pattern:
                for folder in folders:
                    whole = [join(folder, pattern.removeprefix(fixed).lstrip("/"))]
                    for path in self._index.under.get(folder, ()):
                        if (is_meant or not is_document(path)) and globs.matches(path, whole):
                            yield Lead(path, How.NAME, glob)

    def _starts_of(self, glob: str) -> set[str]:
        """Return the folders from which a pattern is tried."""
        if glob in self._text.globs or self._is_anchored(glob):
            return self._above
        word = glob.partition("*")[0]
        return {folder for folder in self._above if self._may_start_at(folder, word)}

    def _package_settings(self) -> Iterator[Lead]:
        for name in _RULES["javascript_settings"] if self._text.imports_a_package else ():
            yield from (Lead(p, How.IMPORT) for p in self._index.files.find(name, self._above))

    @cached_property
    def _file_words(self) -> list[str]:
        return self._words_ending_in(self._index.files.names)

    def _words_ending_in(self, names: set[str]) -> list[str]:
        longer = self._text.by_last_part
        return [*(self._text.words & names), *(w for n in longer.keys() & names for w in longer[n])]

    @cached_property
    def _entered(self) -> set[str]:
        """The folders above the text, and those to which it names each step, as `cd a/b` does."""
        starts, pending = set(self._above), list(self._above)
        names = self._text.parts
        while pending:
            folder = pending.pop()
            below = {join(folder, n) for n in self._index.subfolders.get(folder, set()) & names}
            pending += below - starts
            starts |= below
        return starts

    @cached_property
    def _further(self) -> set[str]:
        return self._entered - self._above

    def _is_anchored(self, word: str) -> bool:
        """Tell whether a word surely means this repository, and not one that a skill works on."""
        if word.startswith("./") and _is_plugin_manifest(self._source):
            return True
        return word.startswith(f"{ROOT}/") or "../" in word


def _is_plugin_manifest(path: str) -> bool:
    return name_of(path) in _RULES["manifests"] or is_manifest_folder(name_of(parent(path)))


def _endings(word: str) -> list[str]:
    """Return the relative paths that a word may stand for, the longest first.

    What follows a variable or a leading slash may be a copy of the repository, in a container or
    where it is installed, so any number of the first parts may lie outside it.
    """
    if "/" not in word:
        return [word]
    head, _, rest = word.partition("/")
    is_unknown = not head or head.startswith(("$", "%"))
    path = normpath(rest if is_unknown else word)
    parts = [part for part in path.split("/") if part not in ("", ".", "..")][-_MOST_PARTS:]
    firsts = range(len(parts)) if is_unknown and head != ROOT else (0,)
    return ["/".join(parts[first:]) for first in firsts] or [""]
