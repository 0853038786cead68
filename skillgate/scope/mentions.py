"""The words of a text that may name files, found without knowing its language. All are folded."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple
from urllib.parse import unquote

from skillgate.core import rulebook
from skillgate.core.globs import fold
from skillgate.core.regex import regex

ROOT = "$root$"  # stands for each variable that runtimes set to the top of a plugin or repository

_ROOT_VARIABLE = regex(
    r"\$\{?\w*(?:plugin_root|project_dir|repo_root|workspace(?:path|folder)?|extensionpath)\}?[\"']?"
)
_SEPARATOR = regex(r"\$\{(?:/|pathseparator)\}|\\")
_URL = regex(r"https?://[^\s\"'<>)]*")
_WORD = regex(r"[\w.@%$+/-]+")
_ASCII_WORD = regex(r"[\w.@%$+/-]+", re.ASCII)  # Chinese and Japanese put no space around a name.
_GLOB = regex(r"(?<![\w.$/-])[\w.$/-]*/[\w.-]*+\*[\w./*?-]*")
_SPACED = regex(r"""(?<=["'`<(])[^"'`<>()\n]{1,200}(?=["'`>)])""")
# "shared" / "run.py" and join("shared", "run.py") name shared/run.py.
_JOINED = regex(r"""["'][\w./ -]{1,200}["'](?:\s*[,/]\s*["'][\w./ -]{1,200}["']){1,20}""")
_JOINT = regex(r"""["']\s*[,/]\s*["']""")
# These are read from the current folder, which for an agent is the top of the repository.
_REQUIREMENTS = regex(r" (?:-r|-c|--requirements?|--with-requirements)[ =]([\w.-]+\.\w+)")
_RUN_AS_MODULE = regex(r"""-m["', ]+([\w.]+)""")
_ATTACHED = regex(r"(?:@(?<![a-z0-9]@)|#\[\[file:)((?:[\w.%$+/-]|\\ ?)+)")
_IMPORT_LINES = regex(r"(?m)^.*import(?:_module|__)?\b(?: *\([^)]{0,2000})?.*")
_COMMENTS = {
    "#": regex(r"(?m)^[ \t]*#(?![!\w]).*"),
    "//": regex(r"(?m)^[ \t]*(?://.*|/\*\*?(?:[^*]|\*(?!/))*+\*/)"),
}
_LITERAL = regex(r"""(?:["'`}]|\bcat )([^\s"'`]{1,300})(?=["'`])""")
_NAME = regex(r"\w+")
# After any other word, "make" and "just" are English.
_COMMAND_START = regex(
    r"(?:^|[^\w\s,.-]|\b(?:[Rr]un|sudo|exec|time|env|then|else|do|if|xargs)|=\S*|^\s*-)\s*$"
)
_ENGLISH = frozenset({"make", "just", "task", "rake"})
_ARGUMENT = regex(r"[\w:.*/@-]+")
_OF_OTHER_PACKAGES = regex(
    r"$|(?:add|audit|create|dlx|exec|info|init|ls|registry|remove|search|view|x)\b|i(?:nstall)? \S"
)


class Run(NamedTuple):
    """A program such as make, which runs a file without being told its name."""

    program: str
    arguments: tuple[str, ...]
    is_plain: bool  # or it may be a word in a sentence


class Mentions:
    def __init__(self, text: str) -> None:
        self.text = text
        self._code: dict[str, Mentions] = {}

    def without_comments(self, mark: str) -> "Mentions":
        """Less the lines that are only a comment. One that could run in a here-document stays."""
        if mark not in self._code:
            comments = _COMMENTS[mark].sub(lambda found: found[0] * ("$(" in found[0]), self.text)
            self._code[mark] = Mentions(comments)
        return self._code[mark]

    @cached_property
    def literals(self) -> set[str]:
        """The words that end a string, after a program that reads them or with nothing before."""
        return Mentions(" ".join((*_LITERAL.findall(self.text), *_JOINED.findall(self.text)))).words

    @cached_property
    def _tokens(self) -> str:
        """Each run of text between spaces once, which is a fraction of the whole."""
        tokens = _URL.sub(" ", fold("\n".join(set(self.text.split()))))
        return _SEPARATOR.sub("/", _ROOT_VARIABLE.sub(ROOT, tokens))

    @cached_property
    def words(self) -> set[str]:
        words = set(_WORD.findall(self._tokens))
        if not self._tokens.isascii():
            words.update(_ASCII_WORD.findall(self._tokens))
        words.update(fold(_JOINT.sub("/", each)[1:-1]) for each in _JOINED.findall(self.text))
        words.update(f"{ROOT}/{fold(name)}" for name in _REQUIREMENTS.findall(self.text))
        marked = [word for word in words if not word.isalpha()]
        words.update(word.rstrip(".").strip("_") for word in marked if word[0] == "_")  # emphasis
        words.update(map(_tidy, marked))
        return words

    @cached_property
    def folders(self) -> set[str]:
        """Every part of every word."""
        return set("/".join(self.words).split("/"))

    @cached_property
    def quoted(self) -> set[str]:
        """For names that have spaces."""
        text = _ROOT_VARIABLE.sub(ROOT, _URL.sub(" ", fold(self.text)))
        return set(map(_tidy, _SPACED.findall(text)))

    @cached_property
    def globs(self) -> set[str]:
        return {glob.rstrip(".") for glob in _GLOB.findall(self._tokens)}

    @cached_property
    def attached(self) -> set[str]:
        """What an instruction file imports, as `@path`."""
        paths = {_tidy(path.replace("\\ ", " ")) for path in _ATTACHED.findall(fold(self.text))}
        return paths | {word for path in paths for word in Mentions(path).words}

    @cached_property
    def run_as_modules(self) -> set[str]:
        return {f"{fold(module)}.__main__" for module in _RUN_AS_MODULE.findall(self.text)}

    def importable(self, *, is_python: bool) -> set[str]:
        """Every name that could be part of a Python import. Only a parser can tell which are."""
        if "import" not in self.text:
            return set()
        if is_python:
            return set(_NAME.findall(self._tokens))
        lines = _IMPORT_LINES.findall(self.text)
        return set(_NAME.findall(fold(" ".join(lines))))

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(word.rstrip(".:") for word in _ARGUMENT.findall(fold(self.text)))

    def runs(self, program: str) -> Iterator[Run]:
        for match in _command(program).finditer(self.text) if program in self.folders else ():
            before = self.text[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]
            arguments = Mentions(match[1]).arguments
            if program in _ENGLISH:
                if _COMMAND_START.search(before):
                    yield Run(program, arguments, before.endswith("`"))
            elif not self._is_idle(program, arguments, before):
                yield Run(program, arguments, True)

    def _is_idle(self, program: str, arguments: tuple[str, ...], before: str) -> bool:
        """Whether a package manager is only spoken of, or works on some other package."""
        if program not in rulebook.builtin("units")["runners"]["package.json"]:
            return not _COMMAND_START.search(before)
        words = " ".join(word for word in arguments if not word.startswith("-"))
        is_told = arguments[:1] == ("run",) or _COMMAND_START.search(before)
        return not is_told or bool(_OF_OTHER_PACKAGES.match(words))


@cache
def _command(program: str) -> re.Pattern[str]:
    """The program, and the rest of its command: a line, or a list in brackets."""
    return re.compile(
        rf"""{program}(?<![\w.-]{program})(?![\w/-]|\.\w)"""
        r"""(?=(["'],[^\])]{0,300}|(?:\\\n|[^`;&|#)\n]){0,300}))"""
    )


def _tidy(word: str) -> str:
    word = fold(unquote(word)) if "%" in word else word
    return word.replace("\\", "/").lstrip("@").rstrip(".")
