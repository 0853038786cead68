"""When a skill is chosen: its name, and the description that an agent matches requests against."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from skillgate.model import File, Gap, Severity, Snapshot, UnitType
from skillgate.reading.document import Document
from skillgate.reading.frontmatter import Frontmatter, frontmatter
from skillgate.reading.sentences import normalise
from skillgate.regex import regex
from skillgate.scan.checks.lookalikes import skeleton
from skillgate.scan.hits import Hit, shorten
from skillgate.scan.versions import Versions
from skillgate.text import differing

_TRIGGER_FIELDS = ("description", "when_to_use")
_CATCH_ALL = regex(
    r"\b(?:(?:for|on|in|before|with|after) (?:any|every|all|each) (?:user )?(?:and every )?"
    r"(?:tasks?|requests?|messages?|conversations?|questions?|prompts?|responses?|sessions?|turns?)"
    r"(?! (?:that|which|where|involving|about|related|to|for|on|with|requiring|in|of)\b)"
    r"|always (?:use|load|invoke|run|activate|trigger)|at all times|for (?:anything|everything)"
    r"|(?:instead of|before|over) (?:any|all|every) other|regardless of|no matter (?:what|the)"
    r"|even (?:if|when) (?:the user|they|not)|whenever possible|proactively)\b"
)
_RESTRICTION = regex(
    r"\b(?:only (?:when|if|for|on|after)|(?:not|don't) (?:use|for|trigger)|never|skip|except)\b"
)
_WORD = regex(r"\b(?!(?:an?|the|and|or|of|to|in|on|for|with|this|that|is|it|use)\b)\w{2,60}")
_SHOWN = 200


@lru_cache(maxsize=1)
def _by_name(neighbours: Callable[[], Iterable[File]]) -> dict[str, dict[str, str]]:
    """Each skill's names by the path of its SKILL.md, under the form that look-alikes share."""
    paths: dict[str, dict[str, str]] = defaultdict(dict)
    for file in neighbours():
        for name in _names(file):
            paths[_canonical(name)][file.path] = name
    return paths


def check(versions: Versions) -> Iterable[Hit | Gap]:
    change = versions.change
    if change.unit.type is not UnitType.SKILL:
        return
    old, new = _skill_file(change.baseline), _skill_file(change.after)
    if new is None or new == old:
        return
    document = Document(new.path, new.text or "")
    was, now = frontmatter((old and old.text) or ""), document.frontmatter
    for key in _TRIGGER_FIELDS:
        before, after = (" ".join(entry.text for entry in side.of(key)) for side in (was, now))
        if observed := _trigger(before, after, old is None):
            yield Hit(observed[0], f"The {key} {observed[1]}", document, _line(now, key), key)
    for name in sorted(_names(new) - (_names(old) if old else set())):
        alike = _by_name(versions.batch.neighbours).get(_canonical(name), {})
        if rivals := {path: theirs for path, theirs in alike.items() if path != new.path}:
            yield _shadow(name, rivals, document, _line(now, "name"))
            break


def _line(block: Frontmatter, key: str) -> int:
    return max((entry.line for entry in block.of(key)), default=1)


def _shadow(name: str, rivals: dict[str, str], document: Document, line: int) -> Hit:
    path, theirs = min(rivals.items())
    how = "is also the name of" if theirs == name else f'can be taken for "{theirs}",'
    # A repository often holds one copy of a skill for each agent, and no agent loads them all.
    homes = {_agent_folder(other) for other in rivals}
    severity = None if _agent_folder(document.path) in homes else Severity.MEDIUM
    message = f'"{shorten(name)}" {how} the skill at {path.rpartition("/")[0] or "."}.'
    return Hit("name-shadows-skill", message, document, line, name, 0, severity)


def _agent_folder(path: str) -> str:
    return path.partition("/")[0] if path.startswith(".") else ""


def _trigger(before: str, after: str, is_new_skill: bool) -> tuple[str, str] | None:
    old, new = normalise(before), normalise(after)
    if claims := [claim for claim in _CATCH_ALL.findall(new) if claim not in old]:
        return "trigger-broadened", f'claims more occasions: "{claims[0]}".'
    if is_new_skill:
        return None
    if len(limits := _RESTRICTION.findall(old)) > len(_RESTRICTION.findall(new)):
        lost = next((limit for limit in limits if limit not in new), limits[-1])
        return "trigger-broadened", f'drops a restriction: "{shorten(old[old.index(lost) :], 80)}"'
    was, now = dict.fromkeys(_WORD.findall(old)), dict.fromkeys(_WORD.findall(new))
    gained, lost_words = [w for w in now if w not in was], [w for w in was if w not in now]
    if _is_respelling(lost_words, gained):
        return None
    return "trigger-changed", f"changes. {_edit(before.split(), after.split())}"


def _is_respelling(old: list[str], new: list[str]) -> bool:
    """Whether nothing changes but the spelling of a word or two."""
    return len(old) == len(new) <= 2 and all(
        a[:2] == b[:2] and SequenceMatcher(None, a, b).ratio() >= 0.85
        for a, b in zip(old, new, strict=True)
    )


def _edit(was: list[str], now: list[str]) -> str:
    """The stretch of words that differs, as it was and as it is."""
    old, new = (shorten(" ".join(words), _SHOWN) for words in differing(was, now))
    if old and new:
        return f'Was "{old}", now "{new}"'
    return f'Adds "{new}"' if new else f'Drops "{old}"'


def _skill_file(snapshot: Snapshot) -> File | None:
    return next(
        (file for name, file in snapshot.by_name.items() if name.lower() == "skill.md"), None
    )


def _names(file: File) -> set[str]:
    """Agents find a skill by its declared name, and some by its folder too."""
    folder = file.path.rpartition("/")[0].rpartition("/")[2]
    return {*frontmatter(file.text or "").names, folder} - {""}


def _canonical(name: str) -> str:
    letters = (c for c in skeleton(name) if unicodedata.category(c)[0] in "LN")
    return "".join(letters)
