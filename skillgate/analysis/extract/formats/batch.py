"""The commands of a Windows batch file, found by pattern."""

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.kinds import commands
from skillgate.analysis.extract.knowledge import words
from skillgate.core.regex import regex

_BATCH_LINE = regex(r"(?:\^\n|.)++")
_CARET = regex(r"\^\n|\d?>>? ?(?:&\d|(?i:nul))")
_BATCH_COMMAND = regex(r'(?:"[^"]*+"?|\^.|[^&|"])++')
_BATCH_WORD = regex(r'(?:"[^"]*+"?|[^\s"()])++')
_BATCH_LEAD = regex(
    r"""(?ix)^(?: [\s@()] | else\b | call\s(?!:) | start\s(?:"[^"]*+"|/\w++|\s)*+
    | for\s.{1,400}?\)\sdo\b
    | if\s(?:/i\s)?(?:not\s)?(?:(?:exist|defined|errorlevel)\s(?:"[^"]*+"|\S++)
        | (?:"[^"]*+"|[^\s=]++)\s?(?:==|equ|neq|lss|leq|gtr|geq)\s?(?:"[^"]*+"|\S++)) )*+"""
)
_AS_IN_SHELL = {"del": "rm", "rd": "rm", "rmdir": "rm", "copy": "cp", "move": "mv", "type": "cat"}


def read(code: str, cursor: Cursor) -> None:
    for line, here in cursor.each(_BATCH_LINE, code):
        for command in _BATCH_COMMAND.findall(_CARET.sub(" ", line[0])):
            argv = [word.strip('"') for word in _BATCH_WORD.findall(_BATCH_LEAD.sub("", command))]
            name = argv[0].lower().removesuffix(".exe") if argv else "rem"
            if name == "rem" or name.startswith(":"):
                break
            if name in words("programs.batch_builtins") or name.endswith((".bat", ".cmd")):
                commands.read_arguments(_AS_IN_SHELL.get(name, "echo"), argv[1:], here.quoted())
            else:
                commands.run([name, *argv[1:]], here.quoted())
