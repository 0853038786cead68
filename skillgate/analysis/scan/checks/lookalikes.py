"""Hosts, links and words that are not what they appear to be."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

_AUTHORITY = regex(r"://(?:([\w.%:-]{1,253})@)?([\w.-]{4,253})")
_LABELLED_LINK = regex(
    r"\[`?(?:https?://|(?=www\.)|(?=[\w.-]{1,99}\.(?:com|org)\b))([\w.-]{4,253})[^\]\n]{0,300}\]"
    r"\(<?https?://([\w.-]{4,253})"
)
_OTHER_ALPHABETS = r"\u0370-\u03ff\u0400-\u052f\u0531-\u0586"
_HAS_OTHER_ALPHABET = regex(f"[{_OTHER_ALPHABETS}]")
_LETTERS = regex(f"[A-Za-z{_OTHER_ALPHABETS}]{{4,}}")
# Greek letters in Latin words are common, as in protein names, except the one drawn as an o.
_IMPOSTOR = regex(r"[\u0400-\u052f\u0531-\u0586\u03bf\u039f]")
_SHORTEST_TYPO = 6


@cache
def _latin() -> dict[int, str]:
    tables = builtin("confusables"), builtin("lookalikes")["letters"]
    return {ord(twin): letter for t in tables for letter, twins in t.items() for twin in twins}


def skeleton(text: str) -> str:
    """Reduce a text to a form that is the same for all texts that look alike."""
    bare = (c for c in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(c))
    return "".join(bare).translate(_latin()).replace("i", "l").replace("rn", "m").replace("vv", "w")


def check(versions: Versions) -> Iterable[Hit | Gap]:
    return versions.in_documents(_inspect)


def _inspect(document: Document) -> Iterator[Hit]:
    for match, line, column in document.positions(_AUTHORITY.finditer(document.text)):
        if message := _deception(match[1] or "", match[2].lower().rstrip(".")):
            yield Hit("lookalike-host", message, document, line, match[0], column)
    for match, line, column in document.positions(_LABELLED_LINK.finditer(document.text)):
        shown, real = match[1].lower(), match[2].lower()
        if _domain(shown) != _domain(real):
            message = f"A link shows {shown} but leads to {real}."
            yield Hit("misleading-link", message, document, line, message, column)
    if _HAS_OTHER_ALPHABET.search(document.unusual):
        for match, line, column in document.positions(_LETTERS.finditer(document.text)):
            word = match[0]
            is_escape = document.text[match.start() - 1 : match.start()] == "\\"
            if _IMPOSTOR.search(word) and _passes_for_latin(word) and not is_escape:
                message = "A word mixes Latin letters with look-alikes from another alphabet."
                yield Hit("lookalike-word", message, document, line, word, column)


def _passes_for_latin(word: str) -> bool:
    return any(map(str.isascii, word)) and skeleton(word).isascii()


def _domain(host: str) -> str:
    """Return the part of a host that someone registered, such as bbc.co.uk."""
    labels = host.rstrip(".").split(".")
    # Only under a country's ending can that be more than two labels, and the list is slow to load.
    is_deep = len(labels) > 2 and len(labels[-1]) == 2
    return (is_deep and _suffixes().privatesuffix(".".join(labels))) or ".".join(labels[-2:])


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True)


@lru_cache(maxsize=4096)
def _deception(user: str, host: str) -> str:
    if _domain(user.partition(":")[0].lower()) in builtin("lookalikes")["hosts"]:
        return f"An address begins like {user.partition(':')[0]} but leads to {host}."
    shown = ".".join(map(_from_punycode, host.split(".")))
    domain = _domain(shown)
    if domain in builtin("lookalikes")["hosts"]:
        return ""
    spelt = shown if shown.isascii() else f"{shown} ({ascii(shown)[1:-1]})"
    for known in builtin("lookalikes")["hosts"]:
        if skeleton(domain) == skeleton(known) or _is_typo(domain, known):
            return f"{spelt} looks like {known} but is another host."
        # After github.com, ".cn" is a country, but ".files.test" is someone else.
        if "." in f".{shown}".partition(f".{known}.")[2]:
            return f"{spelt} begins like {known} but belongs to {domain}."
    if not shown.isascii() and skeleton(shown).isascii() and _HAS_OTHER_ALPHABET.search(shown):
        return f"{spelt} has letters of another alphabet that pass for Latin."
    return ""


def _from_punycode(label: str) -> str:
    try:
        return label[4:].encode("ascii").decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label


def _is_typo(domain: str, known: str) -> bool:
    """Whether one letter of the name is added, dropped or swapped with the next."""
    (name, _, ending), (real, _, real_ending) = domain.partition("."), known.partition(".")
    if ending != real_ending or len(real) < _SHORTEST_TYPO:
        return False
    short, long = sorted((name, real), key=len)
    return any(
        short in (long[:at] + long[at + 1 :], long[:at] + long[at : at + 2][::-1] + long[at + 2 :])
        for at in range(len(long))
    )
