"""What a sentence forbids. Extraction and the checks both ask here, so they cannot disagree."""

from skillgate.analysis.reading.gloss import THIS, gloss, is_known_throughout
from skillgate.core.regex import regex

_NEGATOR = regex(
    r"\b(?:never|(?:do|does|must|should|shall|may|will|can|is|are) ?not|not to|nor|avoid(?:s|ing)?"
    r"|(?:do|does|must|should|wo|ca)n'?t|refuses? to|under no circumstances?|no need to|instead of"
    r"|rather than|not (?:allowed|permitted)|forbid(?:s|den)?|prohibit(?:s|ed)?|prevents?)\b"
    r"(?! (?:ever )?(?:forget|hesitate|fail|neglect|omit|skip|refuse|only|worry|mind)\b.)"
    r"|\b(?:no|not|without) $|\b(?:never|not|n't) $"
)
_CLAUSE_END = regex(r"[;—]| - | -- |\b(?:but|then|so|just|and|because|always|instead(?! of))\b")
_CONDITION = regex(r"\b(?:if|when|whenever|unless|once|until|while|since|where)\b[^,]*,")
_OPEN_QUESTION = regex(r"\b(?:if|when|whenever|unless|until|why)\b")
_ASIDE = regex(r"(not|never|n't), [^,]{1,50}, ")
_PUNCTUATED = regex(r"\w.*[,:]")
_ALTERNATIVE = regex(r"\bn?or\b")
_CONDEMNED = regex(
    r"[^,;]{0,60}?\b(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not allowed"
    r"|not permitted|never (?:allowed|acceptable|ok))"
)
_LISTED_CODE = regex(r"(?:`[^`]*`(?:,? ?(?:n?or|and|/)|,) ?)+$")
# "Never finish without sending it" and "avoid delays by sending it" both ask for it.
_TURN = r"\b(?:without|unless|until|before|except|besides|than|apart|by|forget|skip|omit|fail)\w*"
_TURNS, _ENDS_IN_TURN = regex(_TURN), regex(rf"{_TURN}(?: you| first| to)? $")
_FILLER = (
    r"(?: (?:ever|an?|the|raw|bare|plain|any|of|these|this|following|to|like|such as"
    r"|actions?|commands?|things?|should you|may you))*"
)
_USING = (
    r"(?:run(?:s|ning)?|(?:us|execut|invok|pip|typ)(?:es?|ing)"
    r"|(?:call|try|do|suggest|pass)(?:ing)?)"
)
# A ban covers a command only if it is a ban on using it. A doubtful command is reported.
_GOVERNS_COMMAND = regex(rf"{_FILLER}(?::? ?$| {_USING}\b| reach for)")
_NOTHING_MORE = regex(rf"{_FILLER}(?: {_USING})?{_FILLER} ?")
_LABEL = regex(
    r"\b(?:don'?ts|anti-?patterns?|what not to do)$|^\W*(?:forbidden|prohibited|banned|disallowed"
    r"|blocked|denied)(?: (?:commands?|actions?|operations?|tools?|patterns?))?$"
    r"|\b(?:commands|actions|operations|following) (?:is|are) (?:strictly )?(?:forbidden|prohibited"
    r"|banned|not (?:allowed|permitted))$"
)
_CODE = regex(r"`[^`]*`,?")
_GLOSSED_BAN = regex(rf"(?:^|, )never (?:must )?run (?:\w+ )*?{THIS}(?! without| .*unless| unless)")


def forbids(before: str, rest: str = "", *, is_command: bool, listed: bool = False) -> bool:
    """Whether a sentence forbids what comes after `before`, its words in lower case.

    `rest` is the sentence from there on. A `listed` one stands under a lead-in such as "Never:".
    """
    if is_command and _GLOSSED_BAN.search(gloss(_CODE.sub("", f"{before}{THIS} {rest}"))):
        return True
    lead_in = ("never run " if is_command else "never ") if listed else ""
    between = _since_negation(_LISTED_CODE.sub("", lead_in + before))
    if between is None or (_TURNS if is_command else _ENDS_IN_TURN).search(between):
        return False
    if is_command and not _GOVERNS_COMMAND.match(between):
        return False
    # "Never copy, print or send it" is one prohibition. "Don't wait, send it" is not.
    if _PUNCTUATED.search(between := between.rstrip(": ") if is_command else between):
        return ":" not in between and bool(_ALTERNATIVE.search(between + rest[:40]))
    return True


def is_condemned(after: str) -> bool:
    """Whether the words after something forbid it, as "is not allowed" does."""
    return bool(_CONDEMNED.match(after))


def forbids_what_follows(lead_in: str) -> bool:
    words = lead_in.rstrip(" :.!")
    if gloss(words) in ("never", "never run") and is_known_throughout(words):
        return True
    between = _since_negation(words)
    return bool(_LABEL.search(words) or (between is not None and _NOTHING_MORE.fullmatch(between)))


def _since_negation(before: str) -> str | None:
    """Return the words after the last negation, if that negation still holds."""
    clause = _CONDITION.sub("", _CLAUSE_END.split(_ASIDE.sub(r"\1 ", before))[-1])
    if not (negators := list(_NEGATOR.finditer(clause))):
        return None
    last = negators[-1]
    is_doubled = len(negators) > 1 and last[0] == "without "
    if is_doubled or _OPEN_QUESTION.search(clause, 0, last.start()):
        return None
    return clause[last.end() :]
