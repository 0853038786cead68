"""The words of a text that may name files. Nothing here knows which files exist.

No language is parsed. A text is cut into folded words, and all that is asked about a word is
whether it stands in a command or in code, where it can name more than it can in a sentence.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from urllib.parse import unquote

from skillgate.core import rulebook
from skillgate.core.globs import fold
from skillgate.core.regex import regex
from skillgate.scope import commands, orders
from skillgate.scope.kinds import JAVASCRIPT, PYTHON, is_document, name_of

ROOT = "$root$"  # stands for each variable that runtimes set to the top of a plugin or repository

_RULES = rulebook.builtin("units")

# Cutting a text into words.
_ROOT_VARIABLE = regex(
    r"\$(?i:\{?\w*(?:plugin_root|project_dir|repo_root|workspace(?:path|folder)?|extensionpath))"
    r"\}?[\"']?"
)
_SEPARATOR = regex(r"\$\{(?:/|path[Ss]eparator)\}")
_TO_WORDS = re.sub(rb"[^\w.@%$+/\x80-\xff-]", b" ", bytes(range(256)).lower())
_URL = regex(r"https?://[^\s\"'<>)]*")
_WORD = regex(r"[\w.@%$+/-]+")
_ASCII_WORD = regex(r"[\w.@%$+/-]+", re.ASCII)  # Chinese and Japanese put no space around a name.
_GLOB = regex(r"(?<![\w.$/*-])[\w.$/-]*+\*[\w./*?-]*")
_GLOB_MARK = regex(r"\*(?:(?<=[\w/\\}.-]\*)(?!\*[^/\n])|\.\w)")
# jobs/$name.sh and f"jobs/{name}.sh" may be any of jobs/*.sh.
_PLACEHOLDER = regex(r"(?<=[\w/-])(?:\$?\{[\w.]*\}|\$(?!root\$)\w+|%s|\?(?=\.\w))")
_ADDED_IN = regex(r"""/["'] ?\+ ?[\w.]+(?: ?\+ ?["'])?""")  # "jobs/" + name + ".sh"
_PLACEHOLDER_MARKS = {  # A pattern that starts with one plain sign is found far more quickly.
    "$": regex(r"\$(?<=[/_-].)"),
    "{": regex(r"\{(?<=[/_-].)"),
    "%": regex(r"%(?<=/.)s"),
    "?": regex(r"\?\."),
    "+": regex(r"""\+(?<=/["'] .)"""),
}
_ESCAPED_SPACE = regex(r"\\ ")
_SHELL_WORD = regex(r"(?:[\w.$/-]|\\ )++")
_ENCLOSED = regex(r"""(?<=["'`<(])[^"'`<>()\n]{1,200}(?=["'`>)])""")
# "shared" / "run.py" and join("shared", "run.py") name shared/run.py.
_JOINED = regex(r"""["'][\w./ -]{1,200}+["'](?:\s*+[,/]\s*+["'][\w./ -]{1,200}+["']){1,20}""")
_JOINTS = [regex(rf"""{quote}\s*+[,/]\s*+["']""") for quote in "\"'"]  # a quicker first test
_ATTACHED = regex(r"@(?<![A-Za-z0-9]@)((?:[\w.%$+/-]|\\ ?)+)")

# Reading code.
_HASH_COMMENT = regex(r"\n[ \t]*+#(?![!\w])(?!.*\$\().*")  # $(...) runs in a here-document.
_SLASH_COMMENT = regex(r"\n[ \t]*+(?://.*|/\*(?:[^*\n]++|\*(?!/)|\n(?![ \t]*+/\*))*+\*/)")
_MODULE_SHEBANG = regex(r"#!.*\b(?:python|uv|node|bun|deno)")
_STRING_END = regex(r"""(?:["'`}]|\bcat )([^\s"'`]{1,300})(?=["'`])""")
_FROM_IMPORT = regex(r"from[ \t]+([\w.]+)[ \t]+import\b[ \t]*(\([^()]*+|(?:\\\n|[^\n;])*)")
_LINE_COMMENT = regex(r"#.*")
_OWN_PLACE = regex(r"__file__|__dirname|__filename|import\.meta|argv\[0|chdir")
_ASSIGNED = regex(r"\b(\w++) *+=(?!=)")
_NAME = regex(r"\w+")
_ASCII_NAME = regex(r"[a-z0-9]+")
_PACKAGE_IMPORT = regex(r"""(?:from|import|require)[ (]*["']([@#~\w][^"'\s]*)["']""")


class Mentions:
    """The words of one file. Its folded `name` tells what kind of text this is.

    Nothing is read until it is asked for, so that a worker can do the reading.
    """

    def __init__(
        self, name: str, whole: str, *, with_comments: bool, only_orders: bool = False
    ) -> None:
        self._name, self.whole, self.with_comments = name, whole, with_comments
        is_script = whole.startswith("#!")
        self._only_orders = only_orders and not is_script
        self.is_document = is_document(name) and not is_script
        self.is_module = name.endswith((*PYTHON, *JAVASCRIPT)) or bool(_MODULE_SHEBANG.match(whole))

    @cached_property
    def text(self) -> str:
        """The part of the file that counts, with Unix line ends."""
        text = self.whole.replace("\r\n", "\n")
        if self._only_orders:
            text = orders.extract(text)
        if self.with_comments or self.is_document:
            return text
        comment = _SLASH_COMMENT if self._name.endswith(JAVASCRIPT) else _HASH_COMMENT
        return comment.sub("\n", f"\n{text}").lstrip()

    @cached_property
    def words(self) -> set[str]:
        """Every word, in a sentence or not."""
        words = words_of(self.text)
        words.update(self._joined)
        return words

    def is_in_code(self, word: str) -> bool:
        """Tell whether a name stands in code. One that is no word was taken from an import."""
        return not self.is_document or word in self._code_words or word not in self.words

    def is_argument(self, word: str) -> bool:
        """Tell whether a word of the text is given to a program, and so may name a folder."""
        spelling = max(_ASCII_NAME.findall(word), key=len, default="")
        # Few commands hold the word, and taking a command apart is slow.
        holding = [command for command in self._commands if spelling in command.casefold()]
        return word in words_of(" ".join(commands.arguments_of(holding, spelling)))

    @cached_property
    def to_run(self) -> set[str]:
        """The words of a document's orders to run something."""
        return words_of(" ".join(orders.to_run(self.text))) if self.is_document else set()

    @cached_property
    def to_follow(self) -> set[str]:
        """The words of a document's orders to follow something."""
        return words_of(" ".join(orders.to_follow(self.text))) if self.is_document else set()

    @cached_property
    def string_ends(self) -> set[str]:
        """The words that end a string, as a path does and a word in a message does not."""
        return words_of(" ".join(_STRING_END.findall(self.text))) | self._joined

    @cached_property
    def by_last_part(self) -> dict[str, list[str]]:
        """The words that have a slash, each under what follows the last one."""
        found = defaultdict(list)
        for word in self._paths:
            found[name_of(word.rstrip("/"))].append(word)
        return found

    @cached_property
    def parts(self) -> set[str]:
        """Every word, and every part of one."""
        return self.words.union("/".join(self._paths).split("/"))

    @cached_property
    def with_spaces(self) -> set[str]:
        """What has a space, as a file's name may: in quotes, in brackets or after a backslash."""
        text = _ROOT_VARIABLE.sub(ROOT, _URL.sub(" ", fold(self.text)))
        found = [each for each in _ENCLOSED.findall(text) if " " in each]
        for row in _rows_with(_ESCAPED_SPACE, text):
            found += [each.replace("\\ ", " ") for each in _SHELL_WORD.findall(row)]
        return set(map(_tidy, found))

    @cached_property
    def globs(self) -> set[str]:
        """The words with a star that may be patterns for files."""
        return _globs_of(_normalised(" ".join(_rows_with(_GLOB_MARK, self.text))))

    @cached_property
    def templates(self) -> set[str]:
        """The paths with a part that is filled in later, each as a pattern."""
        marks = (mark for sign, mark in _PLACEHOLDER_MARKS.items() if sign in self.text)
        rows = {row for mark in marks for row in _rows_with(mark, self.text)}
        filled = _PLACEHOLDER.sub("*", _normalised(_ADDED_IN.sub("/*", " ".join(rows))))
        return _globs_of(filled) - self.globs

    @cached_property
    def attached(self) -> set[str]:
        """The paths that an instruction file imports, as `@path`."""
        found = _ATTACHED.findall(self.text.replace("#[[file:", " @"))  # Kiro's way to write it
        paths = {_tidy(fold(path).replace("\\ ", " ")) for path in found}
        return paths | words_of(" ".join(paths))

    @cached_property
    def dotted(self) -> set[str]:
        """The words that have dots and no slash, and a.b for each `from a import b`."""
        dotted = {word for word in self._marked if "." in word and "/" not in word}
        for package, names in _FROM_IMPORT.findall(self.text) if "import" in self.words else ():
            imported = _NAME.findall(_LINE_COMMENT.sub("", names))
            dotted.update(fold(f"{package}.{name}") for name in imported)
        return dotted

    @cached_property
    def imports_a_package(self) -> bool:
        """Whether this is JavaScript with an import that only the project's settings resolve."""
        names = _PACKAGE_IMPORT.findall(self.text) if self._name.endswith(JAVASCRIPT) else ()
        own = _RULES["javascript_builtins"]
        return any(":" not in name and name.partition("/")[0] not in own for name in names)

    def may_start_nearby(self, word: str) -> bool:
        """Tell whether a path may start from this file's folder, which a module must ask for."""
        return not self.is_module or word in self._words_near_own_place

    @cached_property
    def _words_near_own_place(self) -> set[str]:
        """The words of each line that asks where the file is, or uses a variable set by one."""
        if not _OWN_PLACE.search(self.text):
            return set()
        lines = self.text.splitlines()
        asking = [line for line in lines if _OWN_PLACE.search(line)]
        variables = set(_ASSIGNED.findall("\n".join(asking)))
        using = [line for line in lines if not variables.isdisjoint(_NAME.findall(line))]
        return words_of("\n".join((*asking, *using)))

    @cached_property
    def _marked(self) -> list[str]:
        """The few words that have more than letters and digits. Only they need more work."""
        return list(filterfalse(str.isalnum, self.words))

    @cached_property
    def _paths(self) -> list[str]:
        return [word for word in self._marked if "/" in word]

    @cached_property
    def _code_words(self) -> set[str]:
        if not self.is_document:
            return self.words
        return words_of("\n".join((*self._commands, *commands.possible_in(self.text))))

    @cached_property
    def _joined(self) -> set[str]:
        if not any(joint.search(self.text) for joint in _JOINTS):
            return set()
        return {fold(commands.JOINT.sub("/", each)[1:-1]) for each in _JOINED.findall(self.text)}

    @cached_property
    def _commands(self) -> list[str]:
        if self.is_document:
            return commands.of_document(self.text)
        if self.is_module:  # Outside its strings, Python or JavaScript has no command.
            return commands.strings_of_module(self.text)
        return [self.text]


def words_of(text: str) -> set[str]:
    """Return the folded words of a text, each also without the marks that may surround a path."""
    # Cutting bytes is several times quicker than a regular expression, and all skills may be cut.
    spaced = _normalised(text).encode(errors="replace").translate(_TO_WORDS)
    distinct = b" ".join([*set(spaced.split()), b""]).replace(b". ", b" ").decode()
    words = set(distinct.split())
    if not distinct.isascii():
        foreign = fold(" ".join(filterfalse(str.isascii, words)))
        words.update(_WORD.findall(foreign), _ASCII_WORD.findall(foreign))
    marked = filterfalse(str.isalnum, words)
    for word in [w for w in marked if w[0] in "@_-" or w[-1] == "." or "%" in w]:
        words.add(_tidy(word))
        if word[0] == "_":  # emphasis
            words.add(word.rstrip(".").strip("_"))
        elif word[0] == "-" and word[1:2].isalpha():  # an option and its value, as in -Ilib
            words.add(word[2:])
    words.discard("")
    return words


def _globs_of(text: str) -> set[str]:
    tokens = {token for token in text.split() if "*" in token}
    found = (glob.rstrip(".") for glob in _GLOB.findall(fold(" ".join(tokens))))
    return {glob for glob in found if "/" in glob or "*." in glob}


def _rows_with(mark: re.Pattern[str], text: str) -> Iterator[str]:
    """Yield the lines that hold a mark, without cutting up the rest of the text."""
    end = 0
    while found := mark.search(text, end):
        place = found.start()
        if (end := text.find("\n", place)) < 0:
            end = len(text)
        yield text[text.rfind("\n", 0, place) + 1 : end]


def _normalised(text: str) -> str:
    """Return a text with no URL, and with one way to write a slash and the top."""
    text = _SEPARATOR.sub("/", _ROOT_VARIABLE.sub(ROOT, _URL.sub(" ", text)))
    return text.replace("\\", "/").replace("::", "/")


def _tidy(word: str) -> str:
    if "%" in word:
        word = fold(unquote(word))
    return word.replace("\\", "/").lstrip("@").rstrip(".")
