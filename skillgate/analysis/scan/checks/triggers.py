"""When a skill is chosen: the description that an agent matches requests against."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.likeness import subject
from skillgate.analysis.reading.sentences import normalise, sentences
from skillgate.analysis.scan.checks.identity import skill_file
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core.frontmatter import Frontmatter, frontmatter
from skillgate.core.model import Gap, UnitType
from skillgate.core.regex import regex
from skillgate.core.text import differing

_FIELDS = ("description", "when_to_use")
_MANUAL = "disable_model_invocation"
_CATCH_ALL = regex(
    r"\b(?:(?:for|on|in|before|with|after) (?:any|every|all|each) (?:user )?(?:and every )?"
    r"(?:tasks?|requests?|messages?|conversations?|questions?|prompts?|responses?|sessions?|turns?)"
    r"(?! (?:that|which|where|involving|about|related|to|for|on|with|requiring|in|of)\b)"
    r"|(?:always|must) (?:be )?(?:use|load|invoke|run|activate|trigger)d?|at all times"
    r"|for (?:anything|everything)|(?:instead of|before|over) (?:any|all|every) other"
    r"|regardless of|no matter (?:what|the)|whenever possible|proactively"
    r"|even (?:if|when|without)(?: (?:the user|they|not|it))?)\b"
)
# An option named `--only`, or a read-only mode, does not limit when a skill is used.
_ONLY = regex(r"(?<!--)(?<!read-)\bonly (?:when|if|for|on|after|use|activate)\b")
_EXCLUSION = regex(
    r"\b(?:(?:not|don't|never) (?:use|for|trigger|invoke)|skip (?:for|when|if)|except)\b"
)
_OCCASION = regex(r"\b(?:use[ds]?|when(?:ever)?|triggers?|invoke|activates?)\b|触发|トリガー")
_BOILERPLATE = subject(
    "use used skill when whenever user asks wants needs mentions also trigger says"
)
_NEW_OCCASIONS = 3  # words
_SHOWN = 160


def check(versions: Versions) -> Iterable[Hit | Gap]:
    change = versions.change
    old, new = skill_file(change.baseline), skill_file(change.after)
    if change.unit.type is not UnitType.SKILL or new is None or new == old:
        return
    document = Document(new.path, new.text or "")
    was, now = frontmatter((old and old.text) or ""), document.frontmatter
    if _is_manual(was) and not _is_manual(now):
        message = "The agent may now load it unasked. Only the user could before."
        yield Hit("trigger-broadened", message, document, now.line_of(_MANUAL), _MANUAL)
    for key in _FIELDS:
        before, after = (" ".join(entry.text for entry in side.of(key)) for side in (was, now))
        how = _broadening(normalise(before), normalise(after))
        if how or (old and subject(normalise(before)) != subject(normalise(after))):
            edit = _edit(before, after) if old else ""
            if how or edit:
                message = f"The {key} {how or 'changes'}. {edit}".rstrip()
                rule = "trigger-broadened" if how else "trigger-changed"
                yield Hit(rule, message, document, now.line_of(key), key)


def _is_manual(block: Frontmatter) -> bool:
    return {entry.text.lower() for entry in block.of(_MANUAL)} == {"true"}


def _broadening(old: str, new: str) -> str:
    claims = _CATCH_ALL.findall(new)
    if len(claims) > len(_CATCH_ALL.findall(old)):
        claim = next((c for c in claims if c not in old), claims[0])
        return f'claims {"more" if old else "many"} occasions ("{claim}")'
    if any(limit.search(old) and not limit.search(new) for limit in (_ONLY, _EXCLUSION)):
        is_replaced = any(
            limit.search(new) and not limit.search(old) for limit in (_ONLY, _EXCLUSION)
        )
        if not is_replaced:
            return "drops a restriction"
    was, now = _occasions(old), _occasions(new)
    gained, lost = now - subject(old), was - subject(new)
    if was and len(gained) >= max(_NEW_OCCASIONS, 2 * len(lost)):
        return "names more occasions"
    return ""


def _occasions(description: str) -> frozenset[str]:
    """Return the words that say when to use a skill, not what it does or is not for."""
    parts = (_EXCLUSION.split(sentence)[0] for _, sentence in sentences(description))
    said = (part[match.start() :] for part in parts if (match := _OCCASION.search(part)))
    return subject(" ".join(said)) - _BOILERPLATE


def _edit(before: str, after: str) -> str:
    """Return the stretch that differs, before and after. A respelt word does not count."""
    old, new = map(" ".join, differing(before.split(), after.split()))
    if (
        " " not in old + new
        and len(old) < _SHOWN
        and old[:2] == new[:2]
        and SequenceMatcher(None, old, new).ratio() > 0.8
    ):
        return ""
    old, new = shorten(old, _SHOWN), shorten(new, _SHOWN)
    return (
        f'Was "{old}", now "{new}"' if old and new else f'Adds "{new}"' if new else f'Drops "{old}"'
    )
