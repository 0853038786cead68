"""What a library call does, once a language's extractor has evaluated its arguments."""

from collections.abc import Mapping, Sequence

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.formats import services
from skillgate.analysis.extract.kinds import commands, credentials, hosts, paths, transfers
from skillgate.analysis.extract.languages.values import Value, as_words, flatten, text
from skillgate.analysis.extract.uses import Use
from skillgate.core.regex import regex

_RUNNER = regex(r"(?i)run|exec|spawn|cmd|command|^_?(?:sh|shell|call)$")
_BODY_OPTIONS = frozenset({"data", "json", "files", "body", "content"})


def perform(
    effect: str, values: Sequence[Value], options: Mapping[str, Value], cursor: Cursor
) -> None:
    """Note a call with one of the effects of rules/capabilities/calls.toml."""
    if not values:
        return
    first = values[0]
    if effect == "run" and isinstance(first, str) and first != UNKNOWN:
        cursor.analyse("shell", first.replace(UNKNOWN, "${_}"))
    elif effect in ("run", "spawn"):
        commands.run(flatten(values), cursor)
    elif effect in ("fetch", "send", "request"):
        method = text(options.get("method")).upper()
        has_body = not _BODY_OPTIONS.isdisjoint(options)
        sends = effect == "send" or has_body or method in transfers.SENDING_METHODS
        hosts.reach("".join(as_words(first)[:1]), Use.SEND if sends else Use.FETCH, cursor)
    elif effect == "env":
        credentials.read(text(first), cursor)
    elif effect == "copy":
        paths.touch(text(first), Use.READ, cursor)
        _touch(text(values[-1]) if len(values) > 1 else "", Use.WRITE, cursor)
    elif effect == "open":
        mode = text(values[1] if len(values) > 1 else options.get("mode"))
        _touch(text(first), Use.WRITE if set(mode[:2]) & set("wax+") else Use.READ, cursor)
    elif effect == "delete_tree":
        paths.delete_tree(text(first), cursor)
    else:
        _touch(text(first), Use(effect), cursor)


def is_runner(function: str) -> bool:
    """Whether a helper's name suggests that it runs the command that it is given."""
    return bool(_RUNNER.search(function))


def _touch(path: str, use: Use, cursor: Cursor) -> None:
    paths.touch(path, use, cursor)
    if use is Use.WRITE:
        services.read_written_path(path, cursor)
