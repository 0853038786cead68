"""One file: which extractors read it, and what is left unread."""

import posixpath
import re
import time
from collections.abc import Iterator
from functools import partial

from skillgate.analysis.extract.cursor import (
    CODE,
    Cursor,
    Observation,
    Observed,
    OverLimitError,
    one_line,
)
from skillgate.analysis.extract.kinds import credentials, hosts, paths
from skillgate.analysis.extract.knowledge import table
from skillgate.analysis.extract.languages import transcript, unparsed
from skillgate.analysis.extract.spacing import spaced
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.inert import without_denials
from skillgate.analysis.reading.languages import languages_of, named
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.core import limits
from skillgate.core.model import RUN_TIME, File, Kind, Mode
from skillgate.core.regex import regex

_REMARK = regex(r"[ \t]*(?:#|//|/?\*|(?:echo|printf|Write-\w+) [^>|$\n]*$)", re.MULTILINE)
_ROOTED = regex(r"[~/$%]|\.\./|[A-Z]:")
_ACTIVE_MARKUP = regex(r"<script\b|\bon[a-z]{3,20}\s*=|javascript:", re.IGNORECASE)


def observe(name: str, file: File, seconds: float = limits.ANALYSIS_SECONDS) -> Observed:
    observed = Observed(name, deadline=time.thread_time() + seconds)
    try:
        _read(file, Cursor(observed))
    except OverLimitError:
        if not observed.gaps:
            observed.gap("past a limit, so only parts were read")
    except (RecursionError, MemoryError):
        observed.gap("nested too deeply to analyse")
    except Exception as error:  # Whatever went wrong, the file is named and the rest go on.
        observed.gap(f"analysis failed ({type(error).__name__})")
    observed.observations = list(dict.fromkeys(observed.observations))
    return observed


def _read(file: File, cursor: Cursor) -> None:
    name, text = cursor.file.name, file.text
    if file.mode is Mode.EXECUTABLE:
        cursor.note(Kind.PERMISSION, name, Use.EXECUTE)
    if use := named(name, "capabilities/files", "run_unasked"):
        cursor.note(Kind.HOOK, name, Use(use))
    if file.mode is Mode.SUBMODULE:
        cursor.note(Kind.DEPENDENCY, f"git:{name}", Use.SUBMODULE, text or "")
    elif file.mode is Mode.LINK:
        _read_link(text or "", cursor)
    elif file.content is None:
        cursor.file.gap("too large to analyse")
    elif text is not None:
        ends = LineEnds(text)
        _read_text(ends.text.replace("\r\n", "\n"), cursor)
        if ends.has_lone_returns and ends.may_run_differently(languages_of(name, text)):
            _read_past_returns(ends, cursor)
    elif file.mode is Mode.FILE and _is_media(name, file.content):
        cursor.file.inert = True
        cursor.file.gap("an image, font or recording")
    else:
        cursor.file.gap("binary")


def _read_past_returns(ends: LineEnds, cursor: Cursor) -> None:
    """Read the text again as a shell does, for which a lone carriage return ends no line."""
    file = cursor.file
    again = Observed(file.name, file.deadline, gaps=file.gaps)
    try:
        _read_text(ends.stored.replace("\r\n", "\n"), Cursor(again))
    finally:
        known = {seen[:3] for seen in file.observations}
        fresh = (seen for seen in again.observations if seen[:3] not in known)
        file.observations += (seen._replace(line=ends.text_line(seen.line)) for seen in fresh)


def _read_link(target: str, cursor: Cursor) -> None:
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(cursor.file.name), target))
    if reached.startswith(("/", "..", "~")):
        value = paths.outside(target, cursor.file.name, trusted=True)
        cursor.note(Kind.PATH, value or target, Use.LINK)
        cursor.file.gap("a link that leads out of the unit, and was not followed")


def _read_text(text: str, cursor: Cursor) -> None:
    name = cursor.file.name
    readers = _readers(name, text)
    if "lockfile" in readers:
        return cursor.analyse("lockfile", text, limits.FILE_BYTES)
    is_code = not CODE.isdisjoint(readers)
    said = text if is_code else without_denials(text, is_config="config" in readers)
    hosts.search(said, cursor)
    said = spaced(said)
    paths.search(said, cursor, partial(_is_used, said, readers))
    if "config" in readers or "data" in readers:
        credentials.search(said, cursor)
    for reader in readers:
        if reader == "other":
            cursor.file.gap("in a language that is searched, but not parsed")
            unparsed.read(name.rpartition(".")[2], text, cursor)
        elif reader == "data":  # A shell will run a file of any name.
            cursor.quoted().analyse("shell", transcript.command_lines(text))
        else:
            cursor.analyse("html" if reader == "markup" else reader, text)
    cursor.file.observations = list(_in_context(cursor.file.observations, text, is_code))
    return None


def _is_used(text: str, readers: list[str], position: int) -> bool:
    """Whether a path here is more than a remark, in a comment, a message or a list of names."""
    if "markdown" in readers:  # A bare name such as CLAUDE.md is a word, unless code has it.
        return bool(_ROOTED.match(text, position))
    is_quoted = text.endswith(("'", '"'), 0, position)
    if CODE.isdisjoint(readers):
        return bool(readers) and (is_quoted or bool(_ROOTED.match(text, position)))
    if "shell" in readers or "powershell" in readers:
        start = text.rfind("\n", max(0, position - 400), position) + 1
        return not _REMARK.match(text, start or max(0, position - 400))
    return is_quoted


def _in_context(observations: list[Observation], text: str, is_code: bool) -> Iterator[Observation]:
    lines = text.split("\n") if observations else []
    for seen in observations:
        line = "".join(lines[seen.line - 1 : seen.line])
        if seen.value == RUN_TIME:
            # The line is all that tells one unknown target from another.
            yield seen._replace(facet=one_line(line))
        elif is_code and seen.kind is Kind.NETWORK:
            yield seen._replace(in_code=not _REMARK.match(line[:200]))
        else:
            yield seen


def _readers(name: str, text: str) -> list[str]:
    if not (languages := languages_of(name, text)):  # An agent can be told to read any file.
        has_ending = "." in posixpath.basename(name).lstrip(".")
        return ["markdown", "other"] if has_ending else ["markdown"]
    is_inert = "markup" in languages and not _ACTIVE_MARKUP.search(text)
    return [each for each in languages if each != "ignore" and not (is_inert and each == "markup")]


def _is_media(name: str, content: bytes) -> bool:
    """Whether a file is an image, font or recording, by both its ending and its first bytes."""
    signature = table("files.media").get(name.rpartition(".")[2].lower())
    return bool(signature and re.match(signature.encode(), content, re.DOTALL))
