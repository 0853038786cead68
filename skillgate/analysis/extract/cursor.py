"""What extractors write to: a place in a file, and the notes taken on that file."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple

from skillgate.analysis.extract.uses import Use
from skillgate.core import limits
from skillgate.core.model import Kind
from skillgate.core.regex import regex

# Stands, inside an evaluated string, for a part that is known only at run time.
UNKNOWN = "\ufffc"
# JSON and Python can spell half a surrogate pair, which no report could encode.
_UNSPEAKABLE = regex("[\ufffc\ud800-\udc7f\udd00-\udfff]")
_GRACE_SECONDS = 3
# `analyse` finds the module for each of these in languages/, and for any other name in formats/.
CODE = frozenset({"shell", "powershell", "python", "javascript", "typescript"})


class OverLimitError(Exception):
    """Ends the analysis of a file. The gap is already recorded."""


class Observation(NamedTuple):
    kind: Kind
    value: str
    use: Use
    line: int  # a lone carriage return counts as a line end, which it does not in the diff
    facet: str = ""  # a version, an owner or a hook's command: a new one widens the capability
    in_code: bool = False  # a host in a script, outside its comments
    arguments: tuple[str, ...] = ()  # all those of a command, its subcommand included
    note: str = ""  # why it is low here; this depends on the whole unit, so `unit` sets it


@dataclass
class Observed:
    """All that was seen in one file."""

    name: str  # from the top of its unit
    deadline: float  # in processor time
    observations: list[Observation] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)  # defined in shell, and so not programs
    sourced: set[str] = field(default_factory=set)  # names of scripts, which may define more
    variables: dict[str, list[str | list[str]]] = field(default_factory=dict)  # of shell examples
    # Lines whose command is given variables, or whose output may be run.
    steered_lines: set[int] = field(default_factory=set)
    inert: bool = False
    nested_room: int = limits.NESTED_CHARACTERS
    steps: int = 0

    def is_late(self, grace: float = 0) -> bool:
        if late := time.thread_time() > self.deadline + grace:
            self.gap("too slow to analyse, so only parts were read")
        return late

    def step(self) -> None:
        """Count one step of work, and raise OverLimitError if the file is past a limit.

        Parsers stop at the deadline. Reading what they have parsed may take a little longer.
        """
        self.steps += 1
        if self.steps % 256 == 0 and self.is_late(_GRACE_SECONDS):
            raise OverLimitError
        if len(self.observations) > limits.OBSERVATIONS:
            self.gap("names too many things to list them all")
            raise OverLimitError

    def gap(self, reason: str) -> None:
        if reason not in self.gaps:
            self.gaps.append(reason)


class Cursor(NamedTuple):
    file: Observed
    line: int = 1
    depth: int = 0
    example: bool = False  # quoted in a document, so it may be a fragment or hold placeholders

    def below(self, lines: int) -> "Cursor":
        self.file.step()
        return Cursor(self.file, self.line + lines, self.depth, self.example)

    def each(self, pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], "Cursor"]]:
        """Give each match in a text that starts here, with a cursor at its place."""
        lines = Lines(text, self)
        return ((match, lines.at(match.start())) for match in pattern.finditer(text))

    def quoted(self) -> "Cursor":
        return self._replace(example=True)

    def note(
        self, kind: Kind, value: str, use: Use, facet: str = "", arguments: tuple[str, ...] = ()
    ) -> None:
        self.file.observations.append(
            Observation(kind, _shown(value), use, self.line, _shown(facet), arguments=arguments)
        )

    def unparsed(self, language: str) -> None:
        """Record a syntax error. Examples are full of them, and are read as far as they go."""
        if not self.example:
            self.file.gap(f"does not parse as {language}, so only parts were analysed")

    def analyse(self, language: str, code: str, most: int | None = None) -> None:
        """Read code that starts here."""
        if self.depth > 1:
            self.file.nested_room -= len(code)
        if self.depth > limits.NESTED_LANGUAGES or self.file.nested_room < 0:
            self.file.gap("code is nested in code too deeply to analyse")
        elif len(code) > (most or limits.PARSED_CHARACTERS):
            self.file.gap("too large to parse, so only searched for hosts and paths")
        elif code.strip() and not self.file.is_late():
            package = "languages" if language in CODE else "formats"
            reader = import_module(f"skillgate.analysis.extract.{package}.{language}")
            reader.read(code, self._replace(depth=self.depth + 1))


class Lines:
    """Cursors for positions in a text. Asking in rising order takes linear time in all."""

    def __init__(self, text: str, start: Cursor) -> None:
        self._text, self._start = text, start
        self._position = self._line = 0

    def at(self, position: int) -> Cursor:
        if position >= self._position:
            self._line += self._text.count("\n", self._position, position)
        else:
            self._line -= self._text.count("\n", position, self._position)
        self._position = position
        return self._start.below(self._line)

    def find(self, *needles: str) -> Cursor:
        """Find where parsed data came from, by the first needle that occurs.

        It looks ahead first.
        """
        for needle in filter(None, needles):
            # Bounded, so that a huge manifest costs a rough line and not quadratic time.
            for start in (self._position, 0):
                found = self._text.find(needle[:60], start, start + limits.LOOKAHEAD_CHARACTERS)
                if found >= 0:
                    return self.at(found)
        return self.at(self._position)


def one_line(text: str, limit: int = limits.SNIPPET_CHARACTERS) -> str:
    """Put a text on one line. It is cut at a space, since half a secret would escape masking."""
    head = " ".join(text[: 8 * limit].split())
    if len(head) <= limit and len(text) <= 8 * limit:
        return head
    return f"{head[:limit].rpartition(' ')[0]} …".lstrip()


def _shown(text: str) -> str:
    return " ".join(_UNSPEAKABLE.sub("…", text).split())
