"""Places outside the unit: absolute, under the home folder, above the unit, or well known."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cache

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor, Lines
from skillgate.analysis.extract.knowledge import groups, pattern, table, words
from skillgate.analysis.extract.severity import holds_secrets
from skillgate.analysis.extract.uses import Use
from skillgate.core.model import RUN_TIME, Kind
from skillgate.core.regex import regex

_VARIABLE = regex(r"(?:\$\{(\w+)(?::?-[^{}]*)?\}|\$(?:env:)?(\w+)|%(\w+)%)(?=/|$)")
_HOME = regex(r"(?:[A-Za-z]:)?/(?:home|Users)/[^/]+(?=/|$)")
_OWN_SCRATCH = regex(r'TMPDIR="?\$\(mktemp')
# A folder in which programs are looked for is neither read nor written.
_SEARCH_PATH = regex(r"""\bPATH ?\+?= ?["']?(?:[^\s"';]*+(?<=:))?$""")
_DRIVE = regex(r"[A-Za-z]:/")
_OPEN_PART = regex(rf"[{UNKNOWN}<>{{}}$*?\[\]%…|]|\.\.\.|-$|YYYY|XXX|xxx")
_MARKUP_AFTER = regex(r"</.*|<br.*")
_WORDS_AFTER = regex(r"\.?\s+(?![A-Z][\w. ]{0,30}(?:[/\\]|\.app|$))|[\"',;|)]|:(?![/\\]\w*[A-Z])")
_TAIL = r"(?:[\w.@+~/<>{}$*%-]|\\(?![nt\"'`]\W|[nt]$)[\w.\\ ]|(?<=Application) (?=Support)|(?<=Program) (?=Files)| (?=[A-Z][A-Za-z ]{0,20}\.app)){0,300}"  # noqa: E501
_QUOTED_REST = regex(r"(?: [A-Z(][\w./\\()-]{0,100}){1,5}(?=[\"'`])")


def search(text: str, cursor: Cursor, is_used: Callable[[int], bool] = lambda _: True) -> None:
    """Note every outside path that the text names.

    Where `is_used` says that a position is only a remark, only a place that holds secrets counts.
    """
    lines = Lines(text, cursor)
    owns_scratch: bool | None = None  # looked up at most once
    for match in _written_path().finditer(text):
        if text.endswith(("#!", "#! "), 0, match.start()):
            continue
        if _SEARCH_PATH.search(text, max(0, match.start() - 200), match.start()):
            continue
        path = match.group()
        if path.startswith(("$TMPDIR", "${TMPDIR}")):
            if owns_scratch is None:
                owns_scratch = bool(_OWN_SCRATCH.search(text))
            if owns_scratch and ".." not in path:
                continue
        if text.endswith(tuple("\"'`"), 0, match.start()):
            path += rest[0] if (rest := _QUOTED_REST.match(text, match.end())) else ""
        path = path.replace("\\ ", " ").replace("\\\\", "\\")
        if "/" in path:
            path = path.partition("\\")[0]  # an escape in a string, not a Windows separator
        path = _MARKUP_AFTER.sub("", path).rstrip(".*>}")
        if "{" not in path:
            path = path.replace("}", "")  # the end of a default, as in ${DIR:-~/a}/b
        value = outside(path, cursor.file.name, trusted=False)
        if value and not _is_program(value) and (is_used(match.start()) or holds_secrets(value)):
            lines.at(match.start()).note(Kind.PATH, value, Use.MENTION)


def touch(path: str, use: Use, cursor: Cursor) -> None:
    """Note a use of a path, unless it lies in the unit or is a placeholder."""
    if use is Use.MENTION:
        path = _WORDS_AFTER.split(path[:1024], maxsplit=1)[0]
    if value := outside(
        path, cursor.file.name, trusted=use is not Use.MENTION and not cursor.example
    ):
        cursor.note(Kind.PATH, value, use)


def delete_tree(path: str, cursor: Cursor) -> None:
    """Note the deletion of a folder, which matters more than reading or writing a file."""
    if path.strip("/*") == UNKNOWN and not cursor.example:
        cursor.note(Kind.PATH, RUN_TIME, Use.DELETE)
    touch(path, Use.DELETE, cursor)


def expand(variable: str) -> str | None:
    """Return what a well-known variable such as HOME stands for."""
    known: dict[str, str] = table("paths.variables")
    return known.get(variable)


def outside(path: str, origin: str, *, trusted: bool) -> str | None:
    """Return a path that leaves the unit, in normal form and cut before its first placeholder.

    Only a `trusted` string, one that is surely a path, may start in an unusual top folder:
    elsewhere `/users/me` is a route and `/review` a slash command.
    """
    if not path or len(path) > 1024 or "\n" in path or "://" in path:
        return None
    path = path.replace("\\", "/")
    if variable := _VARIABLE.match(path):
        path = (expand(variable[variable.lastindex or 0]) or UNKNOWN) + path[variable.end() :]
    if home := _HOME.match(path):
        path = "~" + path[home.end() :]
    if path.startswith("../"):
        folder = posixpath.dirname(origin)
        if not posixpath.normpath(posixpath.join(folder, path)).startswith(".."):
            return None
    elif path.startswith("/"):
        if not trusted and path.split("/")[1] not in words("paths.top_folders"):
            return None
    elif not (path.startswith("~/") or path == "~" or _DRIVE.match(path)):
        return _well_known(path)
    value = _fixed_part(posixpath.normpath(path))
    if value in ("", "~") or not value.strip("./"):
        return (value or "/") if trusted and path.rstrip("/*") == value else None
    is_example = not trusted and value.removeprefix("C:") in ("/home", "/Users", "")
    return None if is_example or value.startswith(tuple(words("paths.ignored"))) else value


def _is_program(path: str) -> bool:
    """Whether a path is a program such as /usr/bin/curl, which is reported as a command."""
    folder, _, name = path.rpartition("/")
    return folder in ("/bin", "/usr/bin") and name in groups("programs.severity")


def _well_known(path: str) -> str | None:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    for index, part in enumerate(parts):
        if part in words("paths.known_files") and index == len(parts) - 1:
            return part
        if part in words("paths.known_folders"):
            value = _fixed_part("/".join(parts[index:]))
            is_dull = value.startswith(".github/") and not value.startswith(".github/workflows")
            return value if "/" in value and not is_dull else None
    return None


def _fixed_part(path: str) -> str:
    parts = path.split("/")
    for index, part in enumerate(parts):
        if _OPEN_PART.search(part) or pattern("paths.placeholder").fullmatch(part):
            return "/".join(parts[:index])
    return path


@cache
def _written_path() -> re.Pattern[str]:
    def either(names: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(names, key=lambda name: (-len(name), name))))

    variables = either(table("paths.variables"))
    starts = (
        r"~[/\\](?=[\w.])",
        rf"(?:\$\{{(?:{variables})(?::?-[^{{}}\s]{{0,80}})?\}}|\$(?:env:)?(?:{variables})|%(?:{variables})%)[/\\]",
        rf"/(?:{either(words('paths.top_folders'))})/",
        r"\.\./",
        r"[A-Z]:\\(?=\\?[A-Z][a-z])",
        rf"(?:\./)?(?:{either(words('paths.known_folders'))})/",
    )
    files = rf"(?:\./)?(?:{either(words('paths.known_files'))})(?![\w/-]|\.\w)"
    first = re.escape(
        "".join({"~", "$", "%", "/", "."} | {name[0] for name in words("paths.known_files")})
    )
    return re.compile(
        rf"(?=[{first}A-Z])(?<![\w./~}})\]>\\*$?])(?:(?:{'|'.join(starts)}){_TAIL}|{files})"
    )
