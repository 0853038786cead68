"""Passwords made of plain words, which only the name beside them gives away.

Words can also be a command, a variable or an order to the agent, and a mask must hide none of
those. So a value counts only where it is plainly a literal, and reads like none of them.
"""

import re
from collections import Counter
from functools import cache

from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

_NAME = r"(?:password|passwd|passphrase|passcode|secret|(?<=[a-z0-9]_)(?:pass|pwd))"
_WORD = r"[^\W_]{1,64}+"
# No character here means anything to a shell, or can spell a host, a path or an option.
_VALUE = rf"(?P<value>{_WORD}(?:(?:,?\ |-){_WORD}){{0,23}}+[!?]?)"
_QUOTED = regex(
    rf"""{_NAME}(?:["']?[ \t]{{0,20}}(?:[:=]|:=|=>|:\ ?str\ ?=)[ \t]{{0,20}}|\ (?:is:?\ )?)
         (?P<quote>["']){_VALUE}(?P=quote)""",
    re.IGNORECASE | re.VERBOSE,
)
# With no quotes, the setting has to fill its line, up to any comment.
_SETTING = regex(
    rf"""^[ \t]{{0,40}}+(?:-\ |export\ |ENV\ )?(?P<prefix>[\w.-]{{0,40}}?)(?P<name>{_NAME})
         (?P<sign>=|\ =\ |:\ ){_VALUE}(?:[ \t]++\#|[ \t]*+\r?$)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_IN_A_COMMAND = regex(
    r"""(?:--pass(?:word|phrase)[ =]
          |\b[A-Z_]{0,40}(?:PASSWORD|PASSPHRASE|_PASS|_PWD)=
          |\bsshpass\ -p\ ?
          |\bmysql\w*\b[^\n|;&]{0,200}?\ -p
          |\bcurl\b[^\n|;&]{0,200}?\ (?:-u|--user)[ =]?["']?[\w.@-]{1,100}:
          |://[\w.%+-]{0,100}:(?=\w+@))
        (?P<value>[A-Za-z0-9]{6,64}+)(?=[\s"'`]|@\w|$)""",
    re.VERBOSE,
)
# One pattern each, because a search for a fixed start is several times quicker than for a choice.
_CLUES = tuple(map(regex, ("pass", "secret", "pwd", "mysql", "curl ", r"://[\w.%+-]{0,100}:")))
_WORDS = regex(r"[^\W_]+")
_IDENTIFIER = regex(r"\w+")
_SHORTEST = 6
_LONGEST_LINE = 2000


def find_passwords(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each plain password in a text."""
    quoted: list[re.Match[str]] = []
    bare: list[re.Match[str]] = []
    for start, end in _lines_with_a_clue(text):
        quoted += [m for m in _QUOTED.finditer(text, start, end) if _opens_a_string(m, start)]
        bare += _IN_A_COMMAND.finditer(text, start, end)
        if (setting := _SETTING.match(text, start, end)) and _is_literal(setting):
            bare.append(setting)
    quoted = [match for match in quoted if _reads_as_a_password(match["value"])]
    bare = [match for match in bare if _reads_as_a_password(match["value"])]
    spans = {match.span("value") for match in quoted}
    return sorted(spans | _without_variables(text, {m.span("value") for m in bare}, spans))


def _lines_with_a_clue(text: str) -> set[tuple[int, int]]:
    # Encoding to ASCII first keeps every offset, which str.lower does not.
    lower = text.encode("ascii", "replace").lower().decode() + "\n"
    lines = set()
    for clue in _CLUES:
        end = 0
        while found := clue.search(lower, end):
            end = lower.index("\n", found.end())
            lines.add((lower.rfind("\n", 0, found.start()) + 1, end))
    return lines


def _opens_a_string(match: re.Match[str], line_start: int) -> bool:
    """Whether the first quote opens the value. In `"password="x y""` it closes another string."""
    quote = match.start("quote")
    before = match.string[max(line_start, quote - _LONGEST_LINE) : quote]
    return before.count(match["quote"]) % 2 == 0


def _is_literal(setting: re.Match[str]) -> bool:
    """Whether a value with no quotes is data, and not a command, a type or a description."""
    words = setting["value"].split()
    if setting["name"].lower() == "secret" and not setting["prefix"].endswith("_"):
        return False  # `secret` or `tlsSecret` is usually the name under which a secret is kept.
    if len(words) == 1:
        return setting["sign"] != " = " or words[0].isalnum()
    # After `NAME=word`, a shell runs the next word.
    is_phrase = setting["sign"] != "=" and len(words) > 2 and setting["value"].islower()
    return is_phrase and _listed("small_words").isdisjoint(words)


def _reads_as_a_password(value: str) -> bool:
    words = _WORDS.findall(value.lower())
    if len(value) < _SHORTEST or not any(map(str.isalpha, value)):
        return False
    if re.search(builtin("secrets")["placeholder"], value) or re.search(r"(?i)passphrase", value):
        return False
    if len(words) == 1 and words[0] in _listed("not_a_password"):
        return False
    # In a script that puts no space between words, one word can be a whole sentence.
    if any(character >= "\u0e00" for character in value):
        return False
    if not _listed("sentence_words").isdisjoint(words):
        return False
    from skillgate.analysis.extract.kinds.commands import is_known

    return not is_known(value.split()[0])


def _without_variables(
    text: str, bare: set[tuple[int, int]], quoted: set[tuple[int, int]]
) -> set[tuple[int, int]]:
    """Drop each unquoted word that the text also uses elsewhere, since it may be a variable."""
    if not bare:
        return bare
    as_passwords = Counter(
        word for span in bare | quoted for word in _IDENTIFIER.findall(text, *span)
    )
    elsewhere = Counter(_IDENTIFIER.findall(text)) - as_passwords
    return {(start, end) for start, end in bare if text[start:end] not in elsewhere}


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(builtin("secrets")["plain_passwords"][name].split())
