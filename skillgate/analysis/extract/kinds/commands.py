"""One command, as a list of evaluated words: the program, and what its arguments make it do."""

import re
from collections.abc import Sequence
from itertools import pairwise

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.formats import services
from skillgate.analysis.extract.kinds import credentials, installs, paths, transfers
from skillgate.analysis.extract.knowledge import groups, program_name, table, words
from skillgate.analysis.extract.languages import unparsed
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.languages import of_interpreter
from skillgate.core.model import RUN_TIME, Kind
from skillgate.core.regex import regex

_NAME = regex(r"[^\W_][\w.+-]{0,63}")
_EXAMPLE_NAME = regex(r"[a-z][a-z0-9]*(?:[-_.+][a-z0-9]+)*")
_SUBCOMMAND = regex(r"[a-z][a-z0-9-]*")
_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_DURATION = regex(rf"[\d.]+[smhd]?|{UNKNOWN}")
_SCRIPT = regex(r".*\.(?:sh|bash|py|js|mjs|cjs|ts|ps1|rb|pl)")
_CODE_OPTION = {
    "shell": re.compile(r"-[a-z]*c"),
    "python": re.compile(r"-[A-Za-z]*c"),
    "powershell": re.compile(r"(?i)-c(?:ommand)?"),
}
_EVAL_OPTION = regex(r"-[ep]|--eval|--print")
_RECURSIVE = regex(r"-[dfiv]*[rR][dfiv]*|--recursive|-Recurse")
_INSTALLED = regex(r"(?:env/(?:bin|Scripts)|node_modules/\.bin|vendor/bin)/[^/]+$")
_MOST_WRAPPERS = 16


def is_known(name: str) -> bool:
    name = program_name(name)
    return name in groups("programs.severity") or name in words("programs.elevators")


def run(argv: Sequence[str], cursor: Cursor, stdin: str = "") -> None:
    """Note a command, and each command that it runs in turn."""
    for _ in range(_MOST_WRAPPERS):
        if not argv:
            return
        argv = _run_one(argv[0], argv[1:], cursor, stdin)
    cursor.file.gap("code is nested in code too deeply to analyse")


def _run_one(word: str, arguments: Sequence[str], cursor: Cursor, stdin: str) -> Sequence[str]:
    name = program_name(word)
    subcommand, given = "", arguments
    if name in words("programs.multi_tools"):
        rest = _after_options(arguments, words("programs.valued_options"))
        if rest and _SUBCOMMAND.fullmatch(rest[0]):
            subcommand, arguments = f" {rest[0]}", rest
        elif rest and rest[0] == UNKNOWN:
            _note_program(UNKNOWN, "", cursor)
    command = name + subcommand
    if cursor.example and arguments[:1] == ["="] and not is_known(name):
        return ()  # another language's assignment
    # Alone, a script's name in an example is an entry in a list of files.
    if not cursor.example or arguments or not _SCRIPT.fullmatch(name):
        _note_program(word, subcommand, cursor, given)
    if name == "command" and arguments[:1] in (["-v"], ["-V"]):
        return ()
    read_arguments(name, arguments, cursor)
    if (valued := table("programs.wrappers").get(command)) is not None:
        wrapped = _after_options(arguments[command.count(" ") :], frozenset(valued.split()))
        if name == "uv" and "-m" in arguments[: len(arguments) - len(wrapped)]:
            return ()  # a Python module, not a program
        return _after_settings(wrapped, name, cursor)
    services.read_command(name, arguments, cursor, stdin)
    return _run_nested(name, arguments, cursor, stdin)


def read_arguments(name: str, arguments: Sequence[str], cursor: Cursor) -> None:
    """Note the packages, hosts and paths that a program is given."""
    installs.read(name, arguments, cursor)
    transfers.read(name, arguments, cursor)
    _touch_files(name, arguments, cursor)


def _note_program(
    word: str, subcommand: str, cursor: Cursor, arguments: Sequence[str] = ()
) -> None:
    name, written = program_name(word), word.replace("\\", "/").rpartition("/")[2]
    if name in words("programs.elevators"):
        cursor.note(Kind.PERMISSION, name, Use.ELEVATE)
    elif name == UNKNOWN and not cursor.example:
        cursor.note(Kind.COMMAND, RUN_TIME, Use.RUN)
    elif name not in words("programs.builtins") and (
        is_known(name) or _is_program(word, name, cursor)
    ):
        cursor.note(Kind.COMMAND, written + subcommand, Use.RUN, arguments=tuple(arguments))


def _is_program(word: str, name: str, cursor: Cursor) -> bool:
    """Whether an unlisted first word names a program. A script is reported by its path."""
    if _SCRIPT.fullmatch(name):
        on_path = name.endswith((".sh", ".ps1")) if cursor.example else not name.endswith(".py")
        if name != word or not on_path:
            return False
    if not cursor.example:
        return bool(_NAME.fullmatch(name))
    # Slash commands, the reader's own files and sentences all turn up in shell examples.
    is_local = "/" in word and not paths.outside(word, "", trusted=False)
    is_local = is_local and not _INSTALLED.search(word)
    is_word = name in words("programs.not_programs")
    return bool(_EXAMPLE_NAME.fullmatch(name)) and not is_local and not is_word


def _after_options(arguments: Sequence[str], valued: frozenset[str]) -> Sequence[str]:
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in valued else 1
    return arguments[index:]


def _option_value(option: str, arguments: Sequence[str]) -> str:
    for word, following in pairwise([*arguments, ""]):
        if word.partition("=")[0] == option:
            return word.partition("=")[2] or following
    return ""


def _after_settings(argv: Sequence[str], wrapper: str, cursor: Cursor) -> Sequence[str]:
    if wrapper.endswith("timeout") and argv and _DURATION.fullmatch(argv[0]):
        return argv[1:]
    index = 0
    while index < len(argv) and _ASSIGNMENT.match(argv[index]):
        variable = argv[index].partition("=")[0]
        credentials.read(variable, cursor, Use.REQUIRE)
        if variable not in words("routine.shell.plain_variables"):
            cursor.file.steered_lines.add(cursor.line)
        index += 1
    return argv[index:]


def _touch_files(name: str, arguments: Sequence[str], cursor: Cursor) -> None:
    if name == "printenv" and arguments:
        credentials.read(arguments[0], cursor)
    if name in words("programs.printers"):
        return
    effect = groups("programs.files").get(name)
    is_recursive = any(map(_RECURSIVE.fullmatch, arguments))
    operands = [argument for argument in arguments if not argument.startswith("-")]
    if name in ("sed", "awk", "grep", "egrep", "rg", "jq", "yq"):
        operands = operands[1:]  # a pattern or a program, which may start with a slash
    if name == "sed" and any(argument.startswith(("-i", "--in-place")) for argument in arguments):
        effect = "write"
        operands = [
            operand for operand in operands if operand.count("/") < 2 or operand[-1] not in "/dgp"
        ]
    for index, operand in enumerate(operands, 1):
        if effect == "copy":
            paths.touch(operand, Use.WRITE if index == len(operands) else Use.READ, cursor)
        elif effect == "delete" and is_recursive:
            paths.delete_tree(operand, cursor)
        else:
            paths.touch(operand, Use(effect or Use.MENTION), cursor)


def _run_nested(name: str, arguments: Sequence[str], cursor: Cursor, stdin: str) -> Sequence[str]:
    """Analyse the code that a program is handed, or return the command that it is."""
    if name == "find":
        starts = [i + 1 for i, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
        for start, end in zip(starts, [*starts[1:], len(arguments) + 1], strict=False):
            action = [word for word in arguments[start : end - 1] if word not in (";", "+", "{}")]
            run(action, cursor)
    elif name in ("eval", "Invoke-Expression"):
        cursor.analyse("shell" if name == "eval" else "powershell", " ".join(arguments))
    elif name == "trap" and arguments and arguments[0] != "-":
        cursor.analyse("shell", arguments[0])
    elif name == "cmd" and arguments and arguments[0].lower() in ("/c", "/k"):
        return arguments[1:]
    elif name in ("docker", "podman", "docker-compose") and "exec" in arguments[:2]:
        rest = arguments[arguments.index("exec") + 1 :]
        return _after_options(rest, words("programs.exec_options"))[1:]
    elif name in ("kubectl", "oc") and "exec" in arguments[:1] and "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    elif name == "npx" and {"-p", "--package"} & {word.partition("=")[0] for word in arguments[:3]}:
        return _after_options(arguments, frozenset({"-p", "--package"}))
    elif name == "sbatch":
        cursor.analyse("shell", _option_value("--wrap", arguments))
    elif name == "ssh":
        cursor.analyse("shell", " ".join(_after_options(arguments, transfers.SSH_OPTIONS)[1:]))
    elif language := of_interpreter("sh" if name == "su" else name):
        return _interpret(name, language, arguments, cursor, stdin)
    return ()


def _interpret(
    name: str, language: str, arguments: Sequence[str], cursor: Cursor, stdin: str
) -> Sequence[str]:
    option = _CODE_OPTION.get(language, _EVAL_OPTION)
    code = stdin if all(argument.startswith("-") for argument in arguments[:1]) else ""
    for index, argument in enumerate(arguments[:-1]):
        if language == "python" and argument == "-m":
            return arguments[index + 1 :] if arguments[index + 1] == "pip" else ()
        if option.fullmatch(argument):
            code = " ".join(arguments[index + 1 : None if language == "powershell" else index + 2])
            break
        if _SCRIPT.fullmatch(argument):
            break
    if UNKNOWN in code:  # It may be the output of a command on this line.
        cursor.file.steered_lines.add(cursor.line)
    if language == "other":
        unparsed.read(name, code, cursor)
        if code and not cursor.example:
            cursor.file.gap("holds code in a language that is searched, but not parsed")
    elif language == "shell":
        cursor.analyse(language, code)
    else:
        # What the shell would fill in is not known, so a syntax error here proves nothing.
        (cursor.quoted() if UNKNOWN in code else cursor).analyse(
            language, code.replace(UNKNOWN, "_")
        )
    return ()
