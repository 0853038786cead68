"""Network destinations: in URLs, and bare in text."""

import re
from collections.abc import Iterator
from functools import cache

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor, Lines
from skillgate.analysis.extract.knowledge import table, words
from skillgate.analysis.extract.spacing import UNSPACED, spaced
from skillgate.analysis.extract.uses import Use
from skillgate.core.model import RUN_TIME, Kind
from skillgate.core.regex import regex

_SCHEMES = r"(?i:https?|wss?|s?ftps?|ssh|git|oci|s3|gs|smtps?|rediss?|postgres(?:ql)?|mysql|mongodb|srv|amqps?|tcp|udp)"  # noqa: E501
_AUTHORITY = (
    r"(?:[^\s/@\"'`<>\\?#]{0,200}@)?(?P<host>\[[0-9a-fA-F:]{2,45}\]|[\w.$%{}<*\ufffc-]{1,253})"
)
_REST = r"(?::\d{1,5})?(?P<rest>/[A-Za-z0-9_./@~+-]{0,120})?"
# Starting at the literal lets the engine skip ahead; the scheme is checked by looking back.
_URL = regex(rf":(?://|\\/\\/){_AUTHORITY}{_REST}")
_SCHEME = regex(rf"{_SCHEMES}$")
_URL_START = regex(rf"(?:\w{{2,8}}\+)?{_SCHEMES}://")
_SCP = regex(r"git@(?P<host>[\w.-]{1,253}):(?P<rest>[\w./-]{1,120})")
_TARGET = regex(rf"{_AUTHORITY}{_REST}")
_HOST = regex(r"(?:[^\W_][\w-]*\.)+[^\W\d_][\w-]+|\d{1,3}(?:\.\d{1,3}){3}|localhost|\[.+\]")
_ADDRESS = regex(r"(?<![\w./-])((?:[12]?\d?\d\.){3}[12]?\d?\d)(?:(:\d+)|(?![\w-]|\.\d))")
_DOTTED_NUMBERS = regex(r"\.\d+\.\d+\.\d")  # far quicker to look for than an address
_PREPOSITION = regex(r"\b(?:to|from|at|host|server)\s`?$")
_SITE_FOLLOWS = regex(r"(?i)(?:\b(?:to|from|at|on|via|see|visit|open|use) \**|\[)$")
_MACHINE = regex(r"[a-z][a-z0-9_-]{0,61}[a-z0-9]")
_NUMERIC = regex(r"\d{8,10}|0x[0-9a-f]{8}")
_LABELS_BEFORE = regex(r"(?<![\w./@\\$%{}*>-])(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}$")
_NAMESPACE = regex(
    r"(?:xmlns(?::[\w-]+)?|namespace|schemaLocation|\$schema)\\?[\"']?\s*[=:]\s*\\?[\"']\w+$"
    r'|//(?:EN|DTD)"\s+"\w+$'
)
_WORDS_AFTER = regex(rf"(?:\.[a-z0-9]+|^localhost)([{UNSPACED}].*)")
_BEFORE_A_VARIABLE = regex(r"([\w.-]+\w)[$%{\ufffc][^.]*")
_VARIABLE_PART = regex(r"^.*[$%{}<*\ufffc][^.]*\.?")


def search(text: str, cursor: Cursor) -> None:
    """Note every host that the text names."""
    lines = Lines(text, cursor)
    for match in _URL.finditer(text):
        before = text[max(0, match.start() - 60) : match.start()]
        if (scheme := _SCHEME.search(before[-10:])) and not _NAMESPACE.search(before):
            _note(match, Use.MENTION, lines.at(match.start()), scheme.group())
    for match in _SCP.finditer(text):
        _note(match, Use.MENTION, lines.at(match.start()))
    lines = Lines(text := spaced(text), cursor)
    for start, target in _bare(text):
        reach_if_known(target, Use.MENTION, lines.at(start))


def reach(target: str, use: Use, cursor: Cursor) -> None:
    """Note a request to a URL, or to a host given without a scheme."""
    if not reach_if_known(target, use, cursor) and UNKNOWN in target and not cursor.example:
        cursor.note(Kind.NETWORK, RUN_TIME, use)


def reach_if_known(target: str, use: Use, cursor: Cursor) -> bool:
    scheme, separator, rest = target.strip().partition("://")
    match = _SCP.match(target) or _TARGET.match(rest if separator else scheme)
    return bool(match and _note(match, use, cursor, scheme if separator else ""))


def is_url(text: str) -> bool:
    return bool(_URL_START.match(text) or _SCP.match(text))


def is_bare_host(text: str) -> bool:
    return any(_bare(text))


def _note(match: re.Match[str], use: Use, cursor: Cursor, scheme: str = "") -> bool:
    host, rest = match["host"].lower(), (match["rest"] or "").lstrip("/")
    # What follows may be the rest of a sentence, or of a name that is made to mislead.
    if (words_after := _WORDS_AFTER.search(host)) and not _endings().search(words_after[1]):
        host, rest = host[: words_after.start(1)], ""
    if bucket_host := table("hosts.buckets").get(scheme.lower()):
        host, rest = bucket_host, host
    # In https://example.com$path the host is known, unless the variable goes on with its name.
    if (start := _BEFORE_A_VARIABLE.fullmatch(host)) and _has_a_known_ending(start[1]):
        cursor.note(Kind.NETWORK, start[1], use)
    # A name made at run time under a fixed domain is reported as that domain.
    host = _VARIABLE_PART.sub("", host.rstrip("*}<$%{.-_")).strip(".")
    is_internal = (
        scheme.startswith("http") and use is not Use.MENTION and _is_machine(match["host"])
    )
    if not (_HOST.fullmatch(host) or is_internal or (scheme and _NUMERIC.fullmatch(host))):
        return False
    if use is Use.MENTION and f"{host}/{rest}".startswith(tuple(words("hosts.namespaces"))):
        return False
    owner = rest.split("/")[: table("hosts.shared").get(host, 0)]
    cursor.note(Kind.NETWORK, host, use, "/".join(owner).lower().rstrip("."))
    return True


def _has_a_known_ending(host: str) -> bool:
    return bool(_HOST.fullmatch(host) and _endings().match(host, host.rfind(".")))


def _is_machine(name: str) -> bool:
    """Whether this is a host name without a dot, which only a local network resolves."""
    parts = re.split("[-_]", name)
    return bool(_MACHINE.fullmatch(name)) and words("hosts.placeholders").isdisjoint(parts)


def _bare(text: str) -> Iterator[tuple[int, str]]:
    """Find each host that has no scheme, with its offset."""
    for ending in _endings().finditer(text):
        start = max(0, ending.start() - 120)
        labels = _LABELS_BEFORE.search(text, start, ending.start() + 1)
        if labels and _is_host(labels.group().split(".")[:-1], ending, text, labels.start()):
            yield labels.start(), text[labels.start() : ending.end() + 120].partition("://")[0]
    for address in _ADDRESS.finditer(text) if _DOTTED_NUMBERS.search(text) else ():
        # Four numbers are also a version, and "from 1.2.0.1 to 1.3.0.0" has prepositions too.
        first, second, *_ = address[1].split(".")
        is_large = first == "10" or 3 in (len(first), len(second))
        if address[2] or (is_large and _is_place(text, address.start())):
            yield address.start(), address[1]


def _is_host(labels: list[str], ending: re.Match[str], text: str, start: int) -> bool:
    """Whether a dotted name is a host.

    `api.a.io`, `a.io/v1` and "on a.io" are hosts. `scipy.io` and `run.sh` are not.
    """
    if labels[0] in words("hosts.not_first_labels"):
        return False
    is_label = len(labels) > 1 and f"{labels[-1]}.{ending[1]}" in words("hosts.label_domains")
    if is_label and ending[2] and labels[0] not in words("hosts.first_labels"):
        return False
    if ending[1] in words("hosts.plain_endings"):
        return True
    if len(labels) > 1 and labels[0] in words("hosts.first_labels"):
        return True
    if len(labels) > 1 and ending[1] != "sh" and _is_place(text, start):
        return not text.startswith(" import", ending.end())
    if ending[1] in words("hosts.site_endings") and _SITE_FOLLOWS.search(
        text, max(0, start - 10), start
    ):
        return not text.startswith((" import", " as "), ending.end())
    return bool(ending[2]) and ending[1] not in words("hosts.file_endings")


def _is_place(text: str, position: int) -> bool:
    return bool(_PREPOSITION.search(text, max(0, position - 10), position))


@cache
def _endings() -> re.Pattern[str]:
    endings = "|".join(sorted(words("hosts.plain_endings") | words("hosts.doubtful_endings")))
    return re.compile(rf"\.({endings})(?![\w(\[=-]|\.\w)(/\w)?")
