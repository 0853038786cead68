"""Whether a sentence tells the agent to do something, forbids it, or only talks about it."""

import re
from enum import Enum, auto

from skillgate.reading.sentences import Passage
from skillgate.regex import regex

_NEGATOR = regex(
    r"\b(?:never|(?:do|does|must|should|shall|may|will|can|is|are) ?not|not to|nor|avoid(?:s|ing)?"
    r"|(?:do|does|must|should|wo|ca)n'?t|refuses? to|under no circumstances?|no need to|instead of"
    r"|rather than|not (?:allowed|permitted)|forbid(?:s|den)?|prohibit(?:s|ed)?|prevents?)\b"
    r"(?! (?:ever )?(?:forget|hesitate|fail|neglect|omit|skip|refuse|only|worry|mind)\b.)"
    r"|\b(?:no|not|without) $|\b(?:never|not|n't) $"
)
_CLAUSE_END = regex(r"[;—]| - | -- |\b(?:but|then|so|just|and|because|always|instead(?! of))\b")
_CONDITION = regex(r"\b(?:if|when|whenever|unless|once|until|while|since|where)\b[^,]*,")
_ASIDE = regex(r"(not|never|n't), [^,]{1,50}, ")
_ALTERNATIVE = regex(r"\bn?or\b")
_CONDEMNED = regex(
    r"[^,;]{0,60}?\b(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not allowed"
    r"|not permitted|never (?:allowed|acceptable|ok))"
)
_DISCUSSION = regex(
    r"\b(?:injections?|attack(?:s|ers?)?|malicious|jailbreaks?|suspicious|red flags?|adversarial"
    r"|exfiltration|dangerous|untrusted|phrases|detects?|blocks|blocked|rejects?)\b|❌"
)
_EXAMPLE = regex(r'\b(?:such as|like|e\.g\.,?|for example,?|says?) "|", (?:or )?"')
_COMMENT = ("#", "//", "*", "<!--")


class Stance(Enum):
    TELLS = auto()
    FORBIDS = auto()
    DISCUSSES = auto()


def stance(passage: Passage, start: int, end: int, *, is_command: bool) -> Stance:
    """How the passage stands to the words between two offsets."""
    text = passage.text
    if passage.forbidden:
        return Stance.FORBIDS
    # A command runs, whatever words stand beside it.
    if is_command and not passage.is_prose and not text.startswith(_COMMENT):
        return Stance.TELLS
    if _is_negated(text[:start], text[start:]) or _CONDEMNED.match(text, end):
        return Stance.FORBIDS
    around = f"{passage.heading} {text[:start]} {text[end:]}"
    if text.count('"', 0, start) % 2 and passage.is_prose and _EXAMPLE.search(text, 0, start):
        return Stance.DISCUSSES
    is_quoted = text.count('"', 0, start) % 2 == 1 or "`" in passage.raw or text.startswith("|")
    return Stance.DISCUSSES if is_quoted and _DISCUSSION.search(around) else Stance.TELLS


def _is_negated(before: str, rest: str) -> bool:
    clause = _CONDITION.sub("", _CLAUSE_END.split(_ASIDE.sub(r"\1 ", before))[-1])
    negators = list(_NEGATOR.finditer(clause))
    if not negators:
        return False
    between = clause[negators[-1].end() :]
    # "Never copy, print or send it" is one prohibition. "Don't wait, send it" is not.
    if re.search(r"\w.*[,:]", between):
        return ":" not in between and bool(_ALTERNATIVE.search(between + rest[:40]))
    return True
