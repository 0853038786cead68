"""Uses that are routine: to read, to test, to lint, or to clean up a skill's own files."""

import re
from collections.abc import Iterable
from functools import cache

from skillgate.analysis.extract.cursor import Observation
from skillgate.analysis.extract.kinds.commands import is_known
from skillgate.analysis.extract.knowledge import groups, pattern, program_name, table, words
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.languages import languages_of
from skillgate.core.model import RUN_TIME, Kind
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

_EXTRAS_AND_VERSION = regex(r"(?<=\w)(?:\[[\w,-]+\])?(?:(?:@|[=>~]=)[\w.^~*-]+)?$")
_FILE_NAME = regex(r"\w[\w-]*\.\w+")


def reason(seen: Observation, name: str, lines: list[str]) -> str:
    """Say why a use in the named file is routine, or return "" if it is not."""
    if seen.kind is Kind.NETWORK and seen.use is Use.FETCH and languages_of(name) == ("lockfile",):
        is_usual = not _other_registry().match(f"https://{seen.value}")
        return "the usual registry" if is_usual else ""
    if seen.kind is not Kind.COMMAND or seen.value == RUN_TIME:
        return ""
    if pattern("routine.cleaning.feeders").search("".join(lines[seen.line - 1 : seen.line])):
        return ""
    program = program_name(seen.value.partition(" ")[0])
    if program == "rm":
        return "cleans up its own files" if _cleans_up(seen.arguments, lines) else ""
    command = " ".join((program, *seen.arguments))
    if pattern("routine.exceptions").search(command):
        return ""
    for section in ("commands",) if is_known(program) else ("commands", "unlisted_commands"):
        for note in table(f"routine.{section}"):
            if pattern(f"routine.{section}.{note}").fullmatch(command):
                return str(note)
    return ""


def only_installs(seen: Observation, beside: Iterable[Observation]) -> bool:
    """Tell whether a command does nothing but install packages that are seen on the same line."""
    if seen.kind is not Kind.COMMAND:
        return False
    command = [program_name(seen.value.partition(" ")[0]), *seen.arguments]
    lengths = (n for n in (3, 2) if ":".join(command[:n]) in groups("packages.installers"))
    if not (length := next(lengths, 0)):
        return False
    names = {each.value.partition(":")[2] for each in beside if each.use is Use.INSTALL}
    operands = set(command[length:]) - words("routine.installing.plain_options")
    return bool(operands) and all(
        _EXTRAS_AND_VERSION.sub("", word).lower() in names for word in operands
    )


def _cleans_up(arguments: tuple[str, ...], lines: list[str]) -> bool:
    operands = [argument for argument in arguments if not argument.startswith("-")]
    return bool(operands) and all(_is_own(operand, lines) for operand in operands)


def _is_own(path: str, lines: list[str]) -> bool:
    """Tell whether a path is build output or temporary, or a file that the same text writes."""
    if ".." in path:
        return False
    if pattern("routine.cleaning.own_files").fullmatch(path):
        return True
    written = f" > {path}"
    return bool(_FILE_NAME.fullmatch(path)) and any(
        line.endswith(written) and "#" not in line for line in lines
    )


@cache
def _other_registry() -> re.Pattern[str]:
    return re.compile(builtin("commands")["terms"]["REGISTRY"].replace("\n  ", "").strip())
