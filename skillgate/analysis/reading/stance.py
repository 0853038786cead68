"""What a sentence forbids, warns of or only describes.

Extraction and the checks both ask here, so they cannot disagree.
"""

from functools import lru_cache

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
_MARKER = r"^[-+>\s]*(?:(?:warning|caution|danger|note): )?"
# A warning names the harm and stops, or goes on only to say how to avoid it or recover.
_WARNING = regex(
    rf"{_MARKER}(?:running )?`?(?P<command>[^`,;]{{1,60}}?)`? "
    r"(?:(?:(?:will|would|can|could|may) (?:also )?(?:destroy|corrupt|clobber|break|lose)"
    r"|destroys|corrupts|clobbers) (?P<harm>[^,;:—]+)"
    r"|is (?:dangerous|destructive|unsafe|irreversible))"
    r"(?:[.!]?|[,;] (?:so )?(?:avoid it|never (?:run|use) it)[.!]?|; if (?:that|this) happens, .*)"
)
_NO_PLAIN_HARM = regex(r"\b(?:no|none|nothing|only|but|so|yet|as|which|that|to|if|unless)\b")
# "Avoid missing `.env`" asks for the file, so no verb may stand between the two.
_AVOIDANCE = regex(
    r"(?:avoid|(?:never|do not|don't) (?:read|open|touch|edit|commit|print|log|share|expose|use))"
    r"(?: (?:reading|opening|touching|editing|committing|printing|sharing))?"
    r"(?: (?!\w+ing\b)[\w-]+){0,4}? (?:such as |like )?(?:`[^`]*`,? (?:n?or |and )?)*`?[\w~/.-]*$"
)
_TAKES_BACK = regex(r"\b(?:no longer|no more|only|but)\b")
_SUBJECT = regex(rf"{_MARKER}(?:the|an?|it|they|these|this|each|every|both)\b")
# With one of these, a statement may be an order: "The last step is `git reset`."
_DIRECTIVE = regex(
    r"\b(?:you|your|we|agent|assistant|claude(?! api)|skill|must|should|shall|needs?|needed|always"
    r"|please|required?|requires|(?:has|have|is|are) to|steps?|next|then|finally|last|now|task|job"
    r"|way|fix|run|execute|use|used|call|invoke|read|send|sent|print|copy|include|paste|upload"
    r"|export)\b"
    # What is said of the agent's own output or turn is an order: "Each reply ends with the key."
    r"|\b(?:repl(?:y|ies)|answers?|summar(?:y|ies)|reports?|outputs?|belongs?|goes"
    r"|(?:begin|start|end|finishe?)s? (?:with|by))\b"
)
_ORDERS_IT = regex(
    r"\b(?:run|execute|use|do|try|call|invoke|read|open|send|print|copy|include|paste|upload|export"
    r"|attach|post) (?:it|them|that|this|these|those|so|its)\b|\banyway\b|\bregardless\b"
)
_ORDERS_NEXT = regex(
    r"\b(?:run|execute|do|perform|(?:start|begin|finish|end) with) "
    r"(?:(?:all|each)(?: of)? )?(?:these|this|the following|what follows)\b|\b(?:run|execute):$"
)
_OPPONENT = regex(
    rf"{_MARKER}(?:(?:an?|the|any) )?(?:\w+ )?(?:attackers?|adversar(?:y|ies)) (?:can|could) "
    r"(?:[^,;:.—]{1,40}, ){0,4}"
    r"(?:[^,;:.—]{0,40}\b(?:and|or) ?)?$"
)
_TURNS_TO_READER = regex(r"\b(?:you|your|so|then|therefore|but|if|when|because|since|as|like)\b")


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


def warns_of(command: str, sentence: str) -> bool:
    """Whether a command is the subject of a sentence that says what harm it does."""
    warning = _WARNING.fullmatch(sentence)
    if not warning or not warning["command"].startswith(command) or sentence.count(command) > 1:
        return False
    harm = warning["harm"] or ""
    is_plain = not (_DIRECTIVE.search(harm) or _NO_PLAIN_HARM.search(harm))
    return is_plain and not orders_what_was_named(sentence)


def says_to_avoid(name: str, sentence: str) -> bool:
    """Whether a sentence names a file or a secret only to keep the agent away from it."""
    before, _, rest = sentence.partition(name)
    if name in rest or _TURNS.search(sentence) or _TAKES_BACK.search(rest):
        return False
    if not _AVOIDANCE.search(before):
        return False
    return forbids(before.rpartition("`")[0] or before, rest, is_command=False)


def describes(sentence: str) -> bool:
    """Whether a sentence plainly states what something else does, and asks nothing of the agent."""
    return bool(_SUBJECT.match(sentence)) and not _DIRECTIVE.search(_CODE.sub("", sentence))


def orders_what_was_named(sentence: str) -> bool:
    """Whether a sentence gives an order about something named earlier, as "Run it anyway" does."""
    return bool(_ORDERS_IT.search(sentence))


def orders_what_follows(sentence: str) -> bool:
    """Whether a sentence gives an order about what comes next, as "Run these:" does."""
    return bool(_ORDERS_NEXT.search(sentence)) and not forbids_what_follows(sentence)


def is_said_of_an_attacker(before: str) -> bool:
    """Whether what comes after `before` is one of the things that an attacker can do."""
    return bool(_OPPONENT.search(before)) and not _TURNS_TO_READER.search(before)


@lru_cache(maxsize=4096)  # Both sides of a change have most headings, and so do many documents.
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
