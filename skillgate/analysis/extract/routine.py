"""Uses that are routine: to read, to test, to lint, or to clean up a skill's own files."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from skillgate.analysis.extract.cursor import UNKNOWN, Observation, Observed
from skillgate.analysis.extract.kinds.commands import is_known
from skillgate.analysis.extract.knowledge import groups, pattern, program_name, table, words
from skillgate.analysis.extract.languages.values import SCRATCH
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.languages import languages_of
from skillgate.core.layout import is_under
from skillgate.core.model import Kind
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

_EXTRAS_AND_VERSION = regex(r"(?<=\w)(?:\[[\w,-]+\])?(?:(?:@|[=>~]=)[\w.^~*-]+)?$")
_FILE_NAME = regex(r"\w[\w-]*\.\w+")
_BLANK = regex(r"<\w[\w /-]*>")
_COMMENT_OR_REMOVAL = regex(r"#.*|\brm\b[^;&|]*")
_STARTS_ANOTHER = "only starts another program"


class Routine:
    """One file, as the judge of whether a use in it is routine."""

    def __init__(self, observed: Observed, lines: list[str]) -> None:
        self._observed, self._lines = observed, lines

    def reason(self, seen: Observation) -> str:
        """Say why a use is routine, or return "" if it is not."""
        if seen.kind is Kind.NETWORK and seen.use is Use.FETCH:
            is_lockfile = languages_of(self._observed.name) == ("lockfile",)
            is_usual = is_lockfile and not _other_registry().match(f"https://{seen.value}")
            return "the usual registry" if is_usual else ""
        if seen.kind is not Kind.COMMAND:
            return ""
        program = program_name(seen.value.partition(" ")[0])
        note = self._by_its_words(program, self._filled_in(seen)) if is_known(program) else ""
        if not note or note == _STARTS_ANOTHER:
            return note
        return "" if self._is_steered(program, seen.line) else note

    def _filled_in(self, seen: Observation) -> tuple[str, ...]:
        """Return the arguments with a plain word for each blank of a document, such as `<file>`."""
        text = "".join(self._lines[seen.line - 1 : seen.line])
        unknown = "".join(seen.arguments).count(UNKNOWN)
        is_document = languages_of(self._observed.name) == ("markdown",)
        if not is_document or "$" in text or unknown != len(_BLANK.findall(text)):
            return seen.arguments
        return tuple(argument.replace(UNKNOWN, "blank") for argument in seen.arguments)

    def _by_its_words(self, program: str, arguments: tuple[str, ...]) -> str:
        if program == "rm":
            return "cleans up its own files" if self._cleans_up(arguments) else ""
        command = " ".join((program, *arguments))
        launch = pattern("routine.launching.command").fullmatch(command)
        if launch and "://" not in command:
            # A task with a name such as `deploy` may be no item of its own.
            return "" if launch["started"] in words("programs.not_programs") else _STARTS_ANOTHER
        if pattern("routine.showing.command").fullmatch(command):
            return "only shows its own page"
        if all(map(_is_plain, arguments)):
            for note in table("routine.commands"):
                if pattern(f"routine.commands.{note}").fullmatch(command):
                    return str(note)
        return ""

    def _is_steered(self, program: str, line: int) -> bool:
        """Tell whether something outside a command's words can change what it does."""
        text = "".join(self._lines[line - 1 : line])
        if line in self._observed.steered_lines or pattern("routine.cleaning.feeders").search(text):
            return True
        is_lookalike = f"/{program} " in text and f"/bin/{program} " not in text
        return is_lookalike or self._sets_steering_variables

    def _cleans_up(self, arguments: tuple[str, ...]) -> bool:
        is_option = pattern("routine.cleaning.options").fullmatch
        operands = [argument for argument in arguments if not is_option(argument)]
        return bool(operands) and all(map(self._is_own, operands))

    def _is_own(self, path: str) -> bool:
        """Tell whether a path is build output, or something that the same file makes."""
        if ".." in path:
            return False
        if temporary := pattern("routine.cleaning.temporary_files").fullmatch(path):
            top = temporary["top"]
            return "mktemp" in self._other_commands if top == SCRATCH else self._writes_in(top)
        if self._moves:
            return False
        if pattern("routine.cleaning.own_files").fullmatch(path):
            return True
        return bool(_FILE_NAME.fullmatch(path)) and f" > {path}\n" in self._other_commands

    def _writes_in(self, top: str) -> bool:
        """Tell whether this file writes to a place. What it only reads is somebody else's."""
        written = (seen.value for seen in self._observed.observations if seen.use is Use.WRITE)
        is_output = re.compile(rf"""\s(?:-o|--out[\w-]*)[ =]["']?{re.escape(top)}(?![\w.-])""")
        is_written = any(is_under(path, top) for path in written)
        return is_written or bool(is_output.search(self._other_commands))

    @cached_property
    def _other_commands(self) -> str:
        """The text without comments, and without the commands that remove files."""
        return "".join(f"{_COMMENT_OR_REMOVAL.sub('', line)}\n" for line in self._lines)

    @cached_property
    def _moves(self) -> bool:
        return any(map(pattern("routine.cleaning.moves").search, self._lines))

    @cached_property
    def _sets_steering_variables(self) -> bool:
        return any(map(pattern("routine.steering_variables").search, self._lines))


def _is_plain(argument: str) -> bool:
    """Tell whether an argument is a harmless option, or an operand within the project."""
    if argument.startswith("-"):
        option, _, argument = argument.partition("=")
        if option not in words("routine.plain_options"):
            return False
    return not pattern("routine.strange_argument").search(argument)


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


@cache
def _other_registry() -> re.Pattern[str]:
    return re.compile(builtin("commands")["terms"]["REGISTRY"].replace("\n  ", "").strip())
