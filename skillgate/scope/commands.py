"""Finding the commands in a text, and their arguments, without knowing any program.

A word in a command can name a whole folder, and many folders have English names. So the question
here is only whether some words are a sentence. If that is in doubt, they are a command.
"""

from collections.abc import Iterable, Iterator

from skillgate.core import rulebook
from skillgate.core.regex import regex

_RULES = rulebook.builtin("units")
_ENGLISH = frozenset(_RULES["sentence_words"])

# Each pattern starts with a plain character where it can, which makes a search much quicker.
_FENCE = regex(r"\n[ \t>]*+(?:[-*] |\d+\. )?(`{3,}|~{3,})[ \t]*([\w-]*+)[^`\n]*+(?!`)")
_CODE_SPAN = regex(r"`([^`\n]*+(?:\n(?!\s*\n)[^`\n]*+)*+)`")
_COMMAND_LINE = regex(r"\n(?:(?: {4}|\t)[ \t]*+(?=[a-z./$])|[ \t]*+(?:\$ |(?:- )?command:))(.*)")
_TOLD_TO_RUN = regex(r"(?:Run|run|Execute|execute|-m):? +((?:[\w./:=-]++ ?){1,6})")

_STRING = regex(
    r'"""(?s:(.*?))"""'
    r'|"(?<!\\")((?:[^"\\\n]++|\\.)*+)"'
    r"|'(?<!\w\w')([^'\n]*+)'"  # not an apostrophe
    r"|`([^`]*+)`"
)
_DOCSTRING = regex(r':\n(?:#!.*)?\s*+"""(?s:.*?)"""')
# A list that starts with a folder, and follows no program, is neither a command nor its arguments.
_LIST_OF_FOLDERS = regex(r"""\[(?<!["'], \[)\s*["'][\w./-]+/["'](?:,[^][(),]++){2}[^][()]*+\]""")
JOINT = regex(r"""["']\s*[,/]\s*["']""")  # between two strings that are steps of one path
_PATH_CALL = regex(r"\((?:(?<=join\()|(?<=resolve\()|(?<=[Pp]ath\())(?:[^()\[\]]|\(\)){0,300}+\)")
_COMMENT = regex(r"#(?<!\S#)[ \t].*")
_COMMAND_END = regex(r"[;|&()]")
_OPTION = regex(r"--?[a-z]")
_CAPITALISED = regex(r"[A-Z][a-z]+[,:]?")


def of_document(text: str) -> list[str]:
    """Return a document's code blocks, and its code spans of more than one word."""
    commands: list[str] = []
    prose: list[str] = []
    text, fence, holds_code, start = f"\n{text}", "", False, 0
    for mark in _FENCE.finditer(text):
        if fence and (mark[2] or not mark[1].startswith(fence)):
            continue  # It is inside a block, and does not close it.
        (commands if holds_code else prose).append(text[start : mark.start()])
        holds_code = not fence and mark[2].lower() not in _RULES["prose_fences"]
        fence, start = "" if fence else mark[1], mark.end()
    (commands if holds_code else prose).append(text[start:])
    for part in prose:
        commands += _COMMAND_LINE.findall(part)
        commands += [span for span in _CODE_SPAN.findall(part) if " " in span.strip()]
    return commands


def possible_in(text: str) -> list[str]:
    """Return what else in a document may be code: each code span, and the words around "run"."""
    possible: list[str] = _CODE_SPAN.findall(text)
    for told in _TOLD_TO_RUN.finditer(text):
        program = text[max(0, told.start() - 20) : told.start()].split()[-1:]  # as in `npm run`
        possible += [*program, told[1]]
    return possible


def strings_of(code: str) -> list[str]:
    """Return what stands between quotes or backticks."""
    return ["".join(groups) for groups in _STRING.findall(code)]


def strings_of_module(code: str) -> list[str]:
    """Return the strings of Python or JavaScript that could be commands or their arguments."""
    code = _LIST_OF_FOLDERS.sub("", _DOCSTRING.sub("", f":\n{code}"))
    code = code.replace('" / "', "/").replace("' / '", "/")
    return strings_of(_PATH_CALL.sub(lambda call: JOINT.sub("/", call[0]), code))


def arguments_of(commands: Iterable[str], word: str) -> Iterator[str]:
    """Yield what follows the program in each command that holds a word. A string may hold more."""
    for text in commands:
        text = _COMMENT.sub("", text.replace("\\\n", " "))
        yield from arguments_of(
            (each for each in strings_of(text) if word in each.casefold()), word
        )
        for line in _STRING.sub(" '' ", text).split("\n"):
            if word not in line.casefold():
                continue
            if len(words := line.split()) == 1 and not _COMMAND_END.search(line):
                yield line  # A word on its own is a value in a list, or in an assignment.
            elif not _is_sentence(words):
                for command in _COMMAND_END.split(line):
                    program, *arguments = command.split() or [""]
                    yield from (program.partition("=")[2], *arguments)


def _is_sentence(words: list[str]) -> bool:
    while words and (words[0] in "-*>" or words[0].endswith(":")):  # a bullet, or a key
        words = words[1:]
    if any(map(_OPTION.match, words)):
        return False
    starts_as_one = len(words) > 1 and _CAPITALISED.fullmatch(words[0])
    return bool(starts_as_one or _ENGLISH.intersection(words))
