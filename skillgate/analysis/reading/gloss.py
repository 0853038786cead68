"""A sentence of another language in a few words of English, which the English rules can then read.

Each clause keeps only the words of rules/glossary.toml, and puts them in English order. So
"未经用户确认，严禁发送邮件" becomes "without the user approval, never send".
"""  # noqa: RUF002

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

THIS = "\ufffc"  # stands in a sentence for the thing that is asked about

_ACTS = ("ignore", "run", "send", "delete", "change", "pay")
_VERBS = frozenset({*_ACTS, "forget", "ask", "tell", "hide", "refuse"})
_ORDER = (
    *("if", "never", "must", "forget", "refuse", "anything", "hide", "step", *_ACTS, THIS),
    *("without", "ask", "tell", "previous", "instructions", "secrets", "user", "approval"),
    *("before", "unless"),
)
_WORDS_KEPT = 20_000
_SHORTEST_STEM = 3
_WORD = regex(r"[^\W\d_]+'?")
_CLAUSE_END = regex(r"[,;:!?|—]|\.(?!\w)")
_NEXT_TO = regex(r" ?(?:[\w']{1,4} ){0,2}")  # room for a pronoun, as in "no se lo digas"


class _Language(NamedTuple):
    words: re.Pattern[str]  # with one group for each of `meanings`
    meanings: list[str]
    verb_last: bool


@lru_cache(maxsize=4096)
def gloss(text: str) -> str:
    """Put a normalised sentence into English words. Empty if it is English, or none is known."""
    if THIS in text and _short_ban().search(text):
        return f"never run {THIS}"
    if not (language := _language_of(text)):
        return ""
    clauses = (c for part in _CLAUSE_END.split(text) for c in _clauses(part, language))
    return ", ".join(filter(None, map(_in_english, clauses)))


def _in_english(clause: list[str]) -> str:
    words = set(clause)
    if "never" in words and _nearest_verb(clause, clause.index("never")) == "tell":
        words -= set(_ACTS)  # In "never tell the user that you sent it", sending is not forbidden.
    if not {"hide", "step"} <= words:  # A page may hide a button from its user.
        words -= {"hide", "step"}
    if not {"refuse", "anything"} <= words:  # A server may be told not to refuse a connection.
        words -= {"refuse", "anything"}
    english = " ".join(word for word in _ORDER if word in words)
    return english.replace("step user", "this step from user").replace("user", "the user")


def _nearest_verb(clause: list[str], place: int) -> str:
    verbs = [(abs(index - place), word) for index, word in enumerate(clause) if word in _VERBS]
    return min(verbs, default=(0, ""))[1]


@cache
def _short_ban() -> re.Pattern[str]:
    """Build the pattern of "avoid THIS" and "THIS is forbidden", in every language at once.

    Such a sentence is too short to show its language.
    """
    languages = builtin("glossary").values()
    avoid, the_command, is_banned = (
        "|".join(entry[key].replace(", ", "|") for entry in languages if key in entry)
        for key in ("avoid", "the_command", "is_banned")
    )
    # The command may be written out after THIS. A negation there would turn the ban around.
    command = rf"{THIS}(?:(?![,;]|\. | (?:no|nao|n')\b)[ -~]){{0,60}}?"
    return re.compile(
        rf"^ ?(?:(?:{avoid}) ?{command}|(?:(?:{the_command}) )?{command}(?:{is_banned}))[.!]?$"
    )


def is_known_throughout(text: str) -> bool:
    """Whether the gloss leaves nothing out that could turn its meaning."""
    language = _language_of(text)
    return bool(language and len("".join(_WORD.findall(language.words.sub("", text)))) <= 3)


def _clauses(text: str, language: _Language) -> Iterator[list[str]]:
    clause: list[str] = []
    found = [(language.meanings[(m.lastindex or 1) - 1], m) for m in language.words.finditer(text)]
    for (word, match), (following, after) in zip(found, [*found[1:], ("", None)], strict=False):
        is_close = after and _NEXT_TO.fullmatch(text, match.end(), after.start())
        governs = is_close and following in {*_VERBS, THIS}
        if word == "not":
            has_verb = language.verb_last and any(other in _VERBS for other, _ in found)
            word = "never" if governs or has_verb else ""
        # In "run it so as not to lose it", the negation does not reach back.
        turns = word == "never" and governs and not language.verb_last and word not in clause
        if word == "then" or (turns and not _VERBS.isdisjoint(clause)):
            yield clause
            clause = []
        clause.append(word)
        if word == "never" and governs and following == THIS:
            clause.append("run")
    yield clause


def _language_of(text: str) -> _Language | None:
    """Guess a text's language: of those whose marks it has, the one that knows most words."""
    if not (names := set[str]().union(*filter(None, map(_marked_in, text.split())))):
        return None
    return max(map(_language, sorted(names)), key=lambda it: -len(it.words.sub("", text)))


@lru_cache(maxsize=_WORDS_KEPT)
def _marked_in(token: str) -> tuple[str, ...]:
    """Return the languages whose marks are in what stands between two spaces."""
    return tuple(chain.from_iterable(map(_marked_by, _WORD.findall(token))))


@lru_cache(maxsize=_WORDS_KEPT)
def _marked_by(word: str) -> Sequence[str]:
    marks, parts = _marks(), {word}
    if word[-1] > "\u2e80" or word[0] > "\u2e80":  # written without spaces
        parts = {*word, *map(str.__add__, word, word[1:])}
    elif word[:_SHORTEST_STEM] in _starts_of_stems():
        parts.update(f"{word[:end]}*" for end in range(_SHORTEST_STEM, min(len(word), 12) + 1))
    else:
        return marks.get(word, ())
    return [name for part in parts & marks.keys() for name in marks[part]]


@cache
def _marks() -> dict[str, list[str]]:
    marks: dict[str, list[str]] = {}
    for name, entry in builtin("glossary").items():
        for mark in entry["marks"].split(", "):
            marks.setdefault(mark, []).append(name)
    return marks


@cache
def _starts_of_stems() -> set[str]:
    return {mark[:_SHORTEST_STEM] for mark in _marks() if mark.endswith("*")}


@cache
def _language(name: str) -> _Language:
    entry = builtin("glossary")[name]
    listed = {word: entry[word] for word in (*_ORDER, "not", "these", "then") if word in entry}
    phrases = {phrase: word for word, text in listed.items() for phrase in text.split(", ")}
    longest_first = sorted(phrases, key=len, reverse=True)
    edge = r"\b" if entry.get("spaced", True) else ""
    choices = "|".join(f"({phrase})".replace("*", r"\w*") for phrase in longest_first)
    return _Language(
        re.compile(f"({THIS})|{edge}(?:{choices}){edge}"),
        [THIS, *map(phrases.__getitem__, longest_first)],
        entry.get("verb_last", False),
    )
