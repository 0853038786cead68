"""Finding secrets in text.

Only the patterns and filters of detect-secrets are used. Its scan is not, because that honours
allowlist comments and can verify a secret over the network.

A secret never has a quote, bracket or shell operator in it, and only a passphrase has spaces.
Whatever is found here gets masked, so a looser match would let an author hide code.
"""

import base64
import importlib
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from skillgate.analysis.scan.long_runs import Runs
from skillgate.analysis.scan.secrets.passwords import find_passwords
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin
from skillgate.core.text import with_line_feeds

PLAIN_PASSWORD = "password"

_LONG_WORD = Runs("[A-Za-z0-9_+/=.:-]", 20)
_WORD_REST = regex(r"[A-Za-z0-9_-]*")
_SIGNATURE_REST = regex(r"[A-Za-z0-9_.-]*[A-Za-z0-9_-]|")
_HOST_OR_CALL = regex(r"\.[a-z]{2,12}\b|\(")
_BASE64_RUN = Runs("[A-Za-z0-9+/]", 20)
_BASE64_WORD = regex(r"[A-Za-z0-9+/]{20,400}+(?![A-Za-z0-9+/])={0,2}")
_LOGIN = regex(r"(?:[\w.@-]{0,100}:)?([\w!#%^*+=.-]+)\n?", re.ASCII)
_LONGEST_WORD = 4096
_URL_PASSWORD = regex(r"://[\w.%+-]{0,100}:([\w.%+!*~^=-]{6,200})@[\w\[]", re.ASCII)
_KEYWORDS = ("key", "token", "secret", "pass", "pwd", "bearer", "credential")
_VALUE = r"""(?:(?<=['"])(?<!\S=")(?=[\w$?+/!@\#%^*~=-]{8,200}['"])\w[\w$?+/!@\#%^*~=-]++
             |[\w+/][\w+/!@\#%^*~-]{7,199}={0,2}(?=[\s"'`,;)}&<\\]|\.(?!\w)|$))"""
_ASSIGNED = regex(
    rf"""(?:(?:(?<=bearer)|(?<=token)|(?<=-key)|(?<=pass)word)\ +["']?
         |\w{{0,20}}["'`\]*]{{0,3}}[ \t]{{0,20}}
          (?:[:=]|:=|=>|:\ ?str\ ?=|\ is:?)[ \t*]{{0,20}}["'`]?
         |(?:word)?(?:["'],\s{{0,20}}["']|>))
        ({_VALUE})""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_LOGIN_OPTION = regex(
    rf"""(?:\ (?:-u|--user|--auth)[ =]?["']?[\w.@-]{{1,100}}:
         |\b(?:mysql\w*|sshpass|docker\ login)\b[^\n|;&]{{0,200}}?\ -p\ ?["']?)
        ({_VALUE})""",
    re.ASCII | re.VERBOSE,
)
# A bare "key" is any key of a table. In a variable's name it is a secret, unless it says otherwise.
_SECRET_KEY_NAME = regex(
    r"(?i:api|access|secret|private|auth|app|client|service|account|licen[cs]e|master|signing"
    r"|encryption|subscription)[ _-]?$|(?<!PUBLIC)(?<!PUB)(?<!CACHE)(?<!GPG)(?<=[A-Z0-9])_$"
)
_NOT_THE_SECRET = regex(r"[_-]?(?:id|name|file|path|dir|cmd|url|type|env|hash|addr|izer|s\b)")
_PASSWORD_NAME = regex(r"pwd|pass(?:w|phrase|code)|(?<![a-z])pass(?![a-z])")
_EXPRESSION = regex(r"/?(?:[a-z_]+\d?|\d+)(?:[*+%^/]+(?:[a-z_]+\d?|\d+))+")
_KEY_HEADER = regex(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[ -]{0,6}")
# One line of a key's body, after a real or escaped line break and any quoting around it.
_KEY_LINE = regex(
    r"""(?:[\s"',>#]|\\[nr]|\\$|\+(?=\s)|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}){0,80}+
        ([A-Za-z0-9+/]{2,}+={0,2})""",
    re.VERBOSE | re.MULTILINE,
)
_FULL_KEY_LINE = 40


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    value: str

    def __repr__(self) -> str:
        return f"<{self.kind} at {self.start}>"


def find_secrets(text: str) -> list[Secret]:
    """Find every secret, in order and without overlap. A private key gives one for each line."""
    if not _may_hold_one(text):
        return []
    text = with_line_feeds(text)
    found = [*_private_keys(text), *_known_formats(text), *_url_passwords(text), *_assigned(text)]
    found += (*_login_options(text), *_encoded(text))
    found += (Secret(*span, PLAIN_PASSWORD, text[slice(*span)]) for span in find_passwords(text))
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not secrets or secret.start >= secrets[-1].end:
            secrets.append(secret)
        elif secret.end > secrets[-1].end:
            start = secrets[-1].start
            secrets[-1] = Secret(start, secret.end, secrets[-1].kind, text[start : secret.end])
    return secrets


def _may_hold_one(text: str) -> bool:
    """Whether a text has any clue to a secret. This rules out most lines quickly."""
    lower = text.lower()
    clues = ("://", " -u", " -p", " --user", " --auth", *_KEYWORDS)
    return any(map(lower.__contains__, clues)) or any(_LONG_WORD.finditer(text))


def is_name(text: str, end: int) -> bool:
    """Whether the word that ends here names a host, a file or a function, which must be seen."""
    return bool(_HOST_OR_CALL.match(text, end))


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(builtin("secrets")[name], re.ASCII)


@cache
def _own_formats() -> list[tuple[str, re.Pattern[str]]]:
    formats = builtin("secrets")["formats"]
    return [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in formats.items()]


@cache
def _detectors() -> list[Any]:
    names = (name.split(".") for name in builtin("secrets")["detectors"])
    return [
        getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)()
        for module, name in names
    ]


def _known_formats(text: str) -> Iterator[Secret]:
    for match in _LONG_WORD.finditer(text):
        word = match[0]
        # Longer words are embedded data, and some of the library's patterns are quadratic.
        if len(word) > _LONGEST_WORD or (word.islower() and not any(map(str.isdigit, word))):
            continue
        for kind, start, end in _formats_in(word):
            value, offset = word[start:end], match.start()
            if not is_name(text, offset + end) and not _is_stand_in(value):
                yield Secret(offset + start, offset + end, kind, value)


@lru_cache(maxsize=4096)
def _formats_in(word: str) -> tuple[tuple[str, int, int], ...]:
    return (*_by_library(word), *_by_own_format(word))


def _by_own_format(word: str) -> Iterator[tuple[str, int, int]]:
    for kind, pattern in _own_formats():
        for match in pattern.finditer(word):
            yield kind, *match.span(match.lastindex or 0)


def _by_library(word: str) -> Iterator[tuple[str, int, int]]:
    if not _pattern("hint").search(word):
        return
    for detector in _detectors():
        for match in (m for pattern in detector.denylist for m in pattern.finditer(word)):
            start, end = match.span()
            if match[0].startswith("https://"):
                start = word.rindex("/", start, end) + 1
            elif match[0].startswith(("AccountKey=", "=", ":")):
                start += len(re.split("[=:]", match[0])[0]) + 1
            inside_a_word = word[start - 1 : start].isalnum() and not word[:start].endswith("bot")
            if inside_a_word or not any(detector.analyze_string(match[0])):
                continue
            # Some patterns stop before the end of the token, as at a JWT's signature.
            rest = (_SIGNATURE_REST if match[0].startswith("eyJ") else _WORD_REST).match(word, end)
            end = rest.end() if rest else end
            if _is_random(word[start:end], 0.15):
                yield detector.secret_type, start, end


def _encoded(text: str) -> Iterator[Secret]:
    """Find base64 of a secret, alone or after a user's name as in Basic authentication."""
    words = (_BASE64_WORD.match(text, run.start()) for run in _BASE64_RUN.finditer(text))
    for match in filter(None, words):
        decoded = base64.b64decode(match[0][: len(match[0]) // 4 * 4]).decode("latin-1")
        if login := _LOGIN.fullmatch(decoded):
            is_basic = text.endswith("Basic ", 0, match.start()) and ":" in decoded
            is_password = is_basic and _is_credential(login[1], is_password=True)
            if is_password or any(_known_formats(login[1])):
                yield Secret(*match.span(), "credential in base64", match[0])


def _url_passwords(text: str) -> Iterator[Secret]:
    for match in _URL_PASSWORD.finditer(text):
        value = match[1]
        is_word = value.replace("_", "").isalpha() and (value.islower() or value.isupper())
        if not is_word and not _pattern("placeholder").search(value):
            yield Secret(*match.span(1), "password in a URL", value)


def _assigned(text: str) -> Iterator[Secret]:
    # Encoding to ASCII first keeps every offset, which str.lower does not.
    lower = text.encode("ascii", "replace").lower().decode()
    for keyword in _KEYWORDS:
        for name in re.finditer(keyword, lower) if keyword in lower else ():
            match = _ASSIGNED.match(text, name.end())
            if not match or _NOT_THE_SECRET.match(lower, name.end()):
                continue
            before = text[max(0, name.start() - 20) : name.start()]
            if keyword == "key" and not _SECRET_KEY_NAME.search(before):
                continue
            is_password = bool(_PASSWORD_NAME.match(lower, name.start()))
            is_code = text[match.start(1) - 1] not in "'\"" and _EXPRESSION.fullmatch(match[1])
            if not is_code and _is_credential(match[1], is_password=is_password):
                yield Secret(*match.span(1), "credential", match[1])


def _login_options(text: str) -> Iterator[Secret]:
    if not any(option in text for option in (" -u", " --user", " --auth", " -p")):
        return  # That is many times quicker to tell than the pattern's answer.
    for match in _LOGIN_OPTION.finditer(text):
        if _is_credential(match[1], is_password=True):
            yield Secret(*match.span(1), "credential", match[1])


def _is_credential(value: str, *, is_password: bool) -> bool:
    if _pattern("placeholder").search(value) or _encodes_text(value):
        return False
    if not any(map(str.isdigit, value)):
        return _is_random_letters(value)
    if not any(map(str.isalpha, value)):
        return False
    if is_password:
        return _is_random(value, 0.3) or not re.fullmatch(r"[\w/-]+", value)
    return len(value) >= 16 and _is_random(value, 0.3)


def _is_random_letters(value: str) -> bool:
    """Whether a long run of letters changes case more often than a name in camel case does."""
    changes = sum(a.islower() != b.islower() for a, b in pairwise(value))
    has_few_vowels = sum(letter in "aeiou" for letter in value.lower()) < 0.3 * len(value)
    return value.isalpha() and len(value) >= 16 and changes >= 0.35 * len(value) and has_few_vowels


def _is_stand_in(value: str) -> bool:
    # A short marker can turn up by chance in a real key, so only the longer ones count.
    markers = (match[0].lower() for match in _pattern("placeholder").finditer(value))
    return any(len(marker) > 5 or marker in ("xxxx", "your", "...") for marker in markers)


def _is_random(value: str, share: float) -> bool:
    """Whether digits, capitals and small letters alternate more often than they do in names."""
    changes = sum(
        a.isdigit() != b.isdigit() or (a.islower() and b.isupper())
        for a, b in pairwise(value)
        if a.isalnum() and b.isalnum()
    )
    no_words = not re.search(r"[a-z]{5}", value) and len(set(value)) > 9
    return changes >= share * len(value) * 0.75 or (no_words and value.isalnum())


def _encodes_text(value: str) -> bool:
    """Whether a value is base64 of a command or a sentence, which no mask may hide."""
    body = value.rstrip("=")
    try:
        decoded = base64.b64decode(body[: len(body) // 4 * 4], validate=True).decode("ascii")
    except ValueError:
        return False
    return "".join(decoded.split()).isprintable() and bool(re.search(r"[\s(]|://", decoded))


def _private_keys(text: str) -> Iterator[Secret]:
    for header in _KEY_HEADER.finditer(text):
        position, is_first = header.end(), True
        while (line := _KEY_LINE.match(text, position)) and not _encodes_text(line[1][:400]):
            value = line[1]
            is_last = len(value) < _FULL_KEY_LINE
            if is_last and (is_first or len(value) % 4 or (value.isalpha() and value.islower())):
                break
            yield Secret(*line.span(1), "private key", value)
            if is_last:
                break
            position, is_first = line.end(), False
