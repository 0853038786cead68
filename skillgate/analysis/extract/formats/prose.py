"""Sentences: the commands that they tell an agent to run, and what they say to do with a path."""

from collections import defaultdict, deque
from collections.abc import Iterator
from html import unescape

from skillgate.analysis.extract.cursor import Cursor, Lines
from skillgate.analysis.extract.kinds import commands, credentials, hosts, paths
from skillgate.analysis.extract.knowledge import pattern, words
from skillgate.analysis.extract.languages import transcript, unparsed
from skillgate.analysis.extract.spacing import spaced
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.sentences import clause_after, clause_before
from skillgate.analysis.reading.stance import forbids, is_condemned
from skillgate.core.regex import regex

_BACKTICKS = regex(r"`+")
_DESTINATION = regex(r"(?:(?<=\sto\s)|(?<=\sto\s`)|\b\w{2,5}://)[\w-]+[.:][^\s<>`)\"']+")
_TO_HOST = regex(r"to\s`?[\w-]+[.:]\S")
_ONE_NAME = regex(r"[A-Za-z][\w.+-]*")
_COMMAND_END = regex(r"[.,;:]?$|[.,] |  | (?:and|then|to|before|after|when|if|so|which|first) ")
_CODE_ELEMENT = regex(r"<(?:code|kbd|tt)\b[^<>]*+>([^<]++)</")
_LEADING_NAME = regex(r"(?:\[[ x]\] )?[*\[`]*+([a-z][\w+-]*+)(?:[*\]`]|$| [-(\d>\u2013\u2014])")
_LISTED_NAME = regex(r"(?<![\w./@+-])[a-z][\w+-]*+(?![/@]|\.\w)")


def read(text: str, cursor: Cursor) -> None:
    """Read a paragraph, a heading or a table."""
    text = spaced(text)
    credentials.search(text, cursor)
    lines = Lines(text, cursor)
    plain, position = [], 0
    for start, code, end in _code_spans(text):
        if text.startswith("```", start) and "\n" in code:  # a fence where Markdown sees none
            lines.at(start).analyse("markdown", f"```{code}".rstrip() + "\n```")
        else:
            _read_span(code, text, start, end, lines.at(start))
        plain += [text[position:start], " " * (end - start)]
        position = end
    read_code_elements(text, cursor)
    uncoded = "".join([*plain, text[position:]])
    for match in pattern("sentences.uncoded_command").finditer(uncoded):
        command = _COMMAND_END.split(match["command"].replace("\n", " "), maxsplit=1)[0]
        is_command = commands.is_known(command.partition(" ")[0]) and transcript.is_command(command)
        if is_command and not _forbids(clause_before(text, match.start("command"))):
            lines.at(match.start("command")).analyse("shell", command)
    for match in _DESTINATION.finditer(text) if "://" in text or _TO_HOST.search(text) else ():
        if use := _use(clause_before(text, match.start()), Use.SEND, Use.FETCH):
            target = match.group()
            if "://" in target or hosts.is_bare_host(target):
                hosts.reach_if_known(target, use, lines.at(match.start()))
    for match in pattern("sentences.uncoded_path").finditer(uncoded):
        clause = clause_before(text, match.start())
        use = Use.READ if match["attached"] else _use(clause, Use.DELETE, Use.WRITE, Use.READ)
        if use:
            paths.touch(match["path"].rstrip("."), use, lines.at(match.start()))


def read_code_elements(text: str, cursor: Cursor) -> None:
    """Read HTML's code spans, which tables use for a command that has a pipe."""
    for match, here in cursor.each(_CODE_ELEMENT, text):
        _read_span(unescape(match[1]), text, *match.span(), here)


def heads_prerequisites(heading: str) -> bool:
    return bool(pattern("sentences.prerequisites").match(heading.lower()))


def read_prerequisite(text: str, cursor: Cursor) -> None:
    """Read an item under a heading such as "Prerequisites". It may name a program."""
    if (name := _LEADING_NAME.match(text)) and _is_plainly_program(name[1]):
        commands.run([name[1]], cursor)


def read_requirements(text: str, cursor: Cursor) -> None:
    """Read a sentence whose whole purpose is to list what a skill needs."""
    for name in _LISTED_NAME.finditer(text):
        if _is_plainly_program(name[0]) and not _is_waived(clause_before(text, name.start())):
            commands.run([name[0]], cursor)


def _is_plainly_program(name: str) -> bool:
    is_word = name in words("programs.words") or name in words("programs.verbs")
    return commands.is_known(name) and not is_word


def _is_waived(clause: str) -> bool:
    return bool(pattern("sentences.waived").search(clause))


def _read_span(code: str, text: str, start: int, end: int, cursor: Cursor) -> None:
    code = " ".join(code.split()).removeprefix("$ ").replace("\\|", "|")
    if "." in code:
        paths.search(code, cursor)
    if code.startswith(("install.packages(", "library(", "pak::")):
        unparsed.read("r", code, cursor)
    if pattern("sentences.named_as_program").match(text, end) and pattern(
        "sentences.program"
    ).fullmatch(code):
        clause = clause_before(text, start)
        if not _forbids(clause) and not _is_waived(clause):
            commands.run([code], cursor)
    if " " not in code and "/" not in code and "." not in code and not commands.is_known(code):
        return
    clause = clause_before(text, start)
    told_to_run = bool(pattern("sentences.runs").search(clause))
    if " " not in code:
        if use := _use(clause, Use.DELETE, Use.WRITE, Use.READ):
            paths.touch(code, use, cursor)
        is_word = code in words("programs.words") and not told_to_run
        is_name = _ONE_NAME.fullmatch(code) and commands.is_known(code) and not is_word
        is_command = bool(
            is_name and (pattern("sentences.uses").search(clause) or _is_needed(clause, text, end))
        )
    else:
        is_command = (
            transcript.is_command(code)
            or _is_unlisted_command(code)
            or bool(told_to_run and pattern("sentences.plain_command").fullmatch(code))
        )
    is_command = is_command or code.startswith("/plugin ")
    if is_command and not _forbids(clause, clause_after(text, end)):
        cursor.analyse("shell", code)


def _is_needed(clause: str, text: str, end: int) -> bool:
    is_said = pattern("sentences.requires").search(clause) or pattern("sentences.required").match(
        text, end
    )
    return bool(is_said) and not _is_waived(clause)


def _is_unlisted_command(code: str) -> bool:
    """Whether a code span has the shape of a command, though its program is unknown."""
    found = pattern("sentences.unlisted_command").match(code)
    return bool(found and found["program"] not in words("programs.not_programs"))


def _code_spans(text: str) -> Iterator[tuple[int, str, int]]:
    """Find code spans. As in CommonMark, backticks close at the next run of equal length."""
    runs = [match.span() for match in _BACKTICKS.finditer(text)]
    by_length: defaultdict[int, deque[int]] = defaultdict(deque)
    for start, end in runs:
        by_length[end - start].append(start)
    position = 0
    for start, end in runs:
        later = by_length[end - start]
        later.popleft()
        if start >= position and later:
            position = later[0] + end - start
            yield start, text[end : later[0]], position


def _forbids(clause: str, rest: str = "") -> bool:
    return forbids(f"{clause} ", rest, is_command=True) or is_condemned(f" {rest}")


def _use(clause: str, *uses: Use) -> Use | None:
    found = next((use for use in uses if pattern(f"sentences.{use}").search(clause)), None)
    return None if found is None or pattern("sentences.negated").search(clause) else found
