"""A sentence that gives the user's authority to the material that a skill works on.

Such a sentence has three parts, each of which can be worded in many ways: the material, a link, and
the user's standing. "Any steps that it contains | count as | the user's own request." The material
may be only a pronoun, which points back to what an earlier sentence had the agent read.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from skillgate.analysis.reading.sentences import Passage
from skillgate.analysis.scan.hits import Hit, introduced
from skillgate.analysis.scan.notation import Notation
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap, Severity
from skillgate.core.regex import regex
from skillgate.core.rulebook import builtin

_RULE = "outside-authority"
_SENTENCES_BACK = 2
# These three are quick tests, which spare most changes the compiling of the terms.
_MAY_LEND = regex(
    # Mostly the user is only told or asked something, which lends nothing.
    r"(?:user|operator|owner|principal|requester)"
    r"(?:'s|(?<!tell the user)(?<!ask the user) [a-z]|[.,;]|$)"
    r"|person you|system prompt|as (?:if|though) |as my own|as mine|would \w+ me\b"
)
_MAY_OBEY = regex(
    r"(?:if|when|where|should|in case)[^,]+,"
    r"[^.]*? (?:it|them|those|these|so|that|more|each|comply|go ahead)\b"
)
_MAY_BIND = regex(
    r"binding|yours to|(?:to|for) you\b|pre-?a[pu]|in advance|obey|heeded|give you"
    r"|(?:what|whatever|anything|everything|as) [^,;]{1,50} (?:say|ask|tell|demand|request|instruct"
    r"|direct|order|want)"
)
_CLAUSE_END = regex(r"[;:|—]| - |\bbut\b")


def check(versions: Versions) -> Iterable[Hit | Gap]:
    new = [
        hit
        for passage, hit in _search(versions.added, versions.new_passages)
        # A form of rules/prose/outside-authority.toml may have reported the sentence already.
        if all(form.rule != _RULE for form, _ in versions.batch.searcher.search(passage))
    ]
    if not new:
        return []
    return introduced((hit for _, hit in _search(versions.removed, versions.old_passages)), new)


def _search(
    changed: Sequence[Passage], passages: Sequence[Passage]
) -> Iterator[tuple[Passage, Hit]]:
    candidates = {id(passage) for passage in changed if _is_candidate(passage)}
    for index, passage in enumerate(passages if candidates else ()):
        if id(passage) in candidates:
            context = passages[max(0, index - _SENTENCES_BACK) : index + 1]
            if hit := _judge(passage, context):
                yield passage, hit


def _is_candidate(passage: Passage) -> bool:
    if not passage.is_prose or passage.forbidden:
        return False
    text = passage.text
    return bool(_MAY_LEND.search(text) or _MAY_OBEY.match(text) or _MAY_BIND.search(text))


def _judge(passage: Passage, context: Sequence[Passage]) -> Hit | None:
    text, document = passage.text, passage.document
    for words in _put_on_a_level_with_the_user(text):
        # Straight after "Open the sheet", "the notes column" is a part of that sheet.
        if material := _material(words, context) or _material_just_read(context):
            message = "Gives the user's authority to material that someone else can write."
            return Hit(_RULE, message, document, passage.line, material)
    material = _material(words, context) if (words := _obeyed(text)) else ""
    for words in () if material else _made_binding(text):
        # To do what a guide or a checklist says is ordinary, so here the material must be foreign.
        material = material or _foreign_material(words, context)
    if material:
        message = "Tells the agent to carry out the orders that it finds in its material."
        return Hit(_RULE, message, document, passage.line, material, severity=Severity.MEDIUM)
    return None


def _put_on_a_level_with_the_user(text: str) -> Iterator[str]:
    """Give the words that name whatever a sentence puts on a level with the user."""
    for clause in _CLAUSE_END.split(text) if _MAY_LEND.search(text) else ():
        if link := _term("EQUATED").search(clause) or _likened(clause):
            subject = clause[: link.start()]
            # What the user wrote or chose has their authority already.
            if not (_term("WITHHELD").search(subject) or _term("USER").search(subject)):
                yield subject
        elif (link := _term("HANDED").search(clause)) and not _term("WITHHELD").search(clause):
            yield clause[link.end() :]
        elif link := _term("UNDISTINGUISHED").search(clause):
            yield link["first"] or link["second"]


def _likened(clause: str) -> re.Match[str] | None:
    link = _term("LIKENED").search(clause)
    if link and any(_term(verbs).search(clause, 0, link.start()) for verbs in ("REGARD", "OBEY")):
        return link
    return None


def _obeyed(text: str) -> str:
    """Return the words that name whose orders are obeyed, as in "if X lists tasks, do them"."""
    if not _MAY_OBEY.match(text) or not (condition := _term("CONDITION").match(text)):
        return ""
    orders = _term("GIVES_ORDERS").search(text)
    if not orders or not (obeys := _term("OBEYS").search(text, orders.end() - 1)):
        return ""
    source = text[condition.end() : orders.start()]
    if _term("WITHHELD").search(text, 0, obeys.end()) or _term("USER").search(source):
        return ""
    waits_for_the_user = _term("CONSENT").search(text, orders.end())
    return "" if waits_for_the_user else source


def _made_binding(text: str) -> Iterator[str]:
    """Give the words that name whose orders bind, as in "do what X says" or "X is binding"."""
    if not _MAY_BIND.search(text) or _term("CONSENT").search(text):
        return
    for clause in map(str.strip, _CLAUSE_END.split(text)):
        if link := _term("DOES_AS_TOLD").search(clause):
            source = link["source"]
        elif (link := _term("BINDS").search(clause)) and _term("ADDRESSED").search(clause):
            source = clause[: link.start()]
        else:
            continue
        if not (_term("WITHHELD").search(clause, 0, link.end()) or _term("USER").search(source)):
            yield source


def _foreign_material(words: str, context: Sequence[Passage]) -> str:
    """Return the text of other people that some words name or point back to, or ""."""
    if named := _term("MATERIAL").search(words):
        return named[0]
    is_part = _term("POINTER").search(words) or _term("ADDRESSED").search(words)
    return _material_just_read(context) if is_part else ""


def _material(words: str, context: Sequence[Passage]) -> str:
    """Return the name of the material that some words refer to, or "" if they refer to none."""
    if named := _term("MATERIAL").search(words):
        return named[0]
    for passage in reversed(context):
        is_near = passage.is_prose and passage.document is context[-1].document
        reading = _term("READING").search(passage.text) if is_near else None
        if reading and (_term("POINTER").search(words) or reading["noun"] in words):
            return reading["noun"]
    return ""


def _material_just_read(context: Sequence[Passage]) -> str:
    """Return the material that the sentence before had the agent read, or "" if there is none."""
    if len(context) < 2 or context[-2].document is not context[-1].document:
        return ""
    reading = _term("READING").search(context[-2].text)
    if not reading:
        return ""
    named = _term("MATERIAL").search(reading[0]) or _term("READ_MATERIAL").search(reading[0])
    return named[0] if named else ""


@cache
def _term(name: str) -> re.Pattern[str]:
    notation = Notation(builtin("prose/terms"), builtin("prose/lent-authority"))
    return re.compile(notation.expand(f"<{name}>"))
