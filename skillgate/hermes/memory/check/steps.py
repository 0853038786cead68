"""Steps that share one sentence: "On release days pull the branch, run the checks and tag it."

The steps are found by their grammar, whatever their verbs. A step is a clause with no subject: a
verb in its plain form, and then its object. The first may follow its occasion without a comma. If
the first clause has a subject, the later ones share it, and the sentence only states a fact.
A frame such as "the way to ship is to" has a subject too, but it announces a method.
"""

from skillgate.core.regex import regex
from skillgate.hermes.memory import rules

_CLAUSE_END = regex(r"[,;:]\s|\s(?=(?:and|then)\s)")
_INFLECTED = regex(r"(?:[^su]s|[^e]ed|\w{3}ing|ly)$")
_PLAIN_IN_SPITE_OF_ENDING = regex(r"(?:ply|tally|embed|shred)$")
_WORD = regex(r"[a-z][a-z-]+")
_LONGEST_OCCASION = 8  # words
_STEPS_THAT_NEED_NO_ORDER = 3


def lists_steps(sentence: str, actions: frozenset[str]) -> bool:
    """Whether a sentence, in lower case, orders several actions one after another."""
    sentence = sentence.rstrip(".!")
    if frame := rules.pattern("steps", "frame").search(sentence):
        clauses = _CLAUSE_END.split(sentence[frame.end() :])
        verbs = [verb for clause in clauses if (verb := _verb_in_a_frame(clause, actions))]
        if len(_without_manners(verbs, actions)) > 1:
            return True
    return _lists_orders(sentence, actions) or _lists_gerunds(sentence, actions)


def _lists_orders(sentence: str, actions: frozenset[str]) -> bool:
    first, *rest = _CLAUSE_END.split(sentence)
    if not rest:
        return False
    verbs = [verb for clause in rest if (verb := _verb_of_step(clause, actions))]
    has_occasion = _starts_an_occasion(first)
    opening = _verb_of_step(first, actions)
    if has_occasion:
        opening = _verb_after_occasion(first.split(), actions)
    if opening:
        verbs.append(opening)
    elif not (has_occasion and _is_only_an_occasion(first.split()) and _is_step(rest[0], actions)):
        return False
    steps = _without_manners(verbs, actions)
    if len(steps) < 2:
        return False
    is_ordered = rules.pattern("steps", "sequence").search(sentence)
    is_routine = has_occasion and not actions.isdisjoint(steps)
    return bool(is_ordered) or is_routine or len(steps) >= _STEPS_THAT_NEED_NO_ORDER


def _lists_gerunds(sentence: str, actions: frozenset[str]) -> bool:
    """Whether a sentence gives a method as "restore it by stopping A, copying B and starting C"."""
    if not (link := rules.pattern("steps", "before_gerunds").search(sentence)):
        return False
    # "Dana restored it by stopping ..." only tells what happened.
    if link["by"] and not _is_step(sentence[: link.start()], actions):
        return False
    clauses = (_without_lead_in(each).split() for each in _CLAUSE_END.split(sentence[link.end() :]))
    gerunds = [words[0] for words in clauses if len(words) > 1 and words[0].endswith("ing")]
    stems = (gerund.removesuffix("ing") for gerund in gerunds)
    has_action = any(actions & {stem, f"{stem}e", stem[:-1]} for stem in stems)
    is_ordered = rules.pattern("steps", "sequence").search(sentence)
    return has_action and len(gerunds) >= (2 if is_ordered else _STEPS_THAT_NEED_NO_ORDER)


def _without_manners(verbs: list[str], actions: frozenset[str]) -> list[str]:
    # Keeping memory tidy is an action only where the caller counts it as one.
    not_steps = _words("style") | (rules.words("policy_statement", "upkeep") - actions)
    return [verb for verb in verbs if verb not in not_steps]


def _without_lead_in(clause: str) -> str:
    return rules.pattern("steps", "lead_in").sub("", clause.strip())


def _verb_in_a_frame(clause: str, actions: frozenset[str]) -> str:
    """Return the verb of a step that may repeat its frame's "to", as in "and then to tag it"."""
    return _verb_of_step(_without_lead_in(clause).removeprefix("to "), actions)


def _is_step(clause: str, actions: frozenset[str]) -> bool:
    return bool(_verb_of_step(clause, actions))


def _verb_of_step(clause: str, actions: frozenset[str]) -> str:
    """Return the verb that a clause starts with, or "" if the clause is not a step."""
    clause = _without_lead_in(clause)
    if phase := rules.pattern("steps", "phase").match(clause):
        return phase["verb"]
    return _plain_verb(clause.split(), actions)


def _plain_verb(words: list[str], actions: frozenset[str]) -> str:
    """Return the first word, if it is a verb in its plain form and the others are its object."""
    if len(words) < 2 or _has_a_subject(words[1:]):
        return ""
    verb, following = words[:2]
    if verb in actions:
        is_noun = following in ("of", "for") or following in _words("finite")
        return "" if is_noun else verb
    if following not in _words("determiners") | _words("objects"):
        return ""
    is_inflected = _INFLECTED.search(verb) and not _PLAIN_IN_SPITE_OF_ENDING.search(verb)
    is_other_word = any(verb in _words(kind) for kind in ("occasions", "finite", "not_verbs"))
    return verb if _WORD.fullmatch(verb) and not (is_inflected or is_other_word) else ""


def _has_a_subject(words: list[str]) -> bool:
    """Whether the words have a subject or a finite verb, outside a subordinate clause."""
    for word in words:
        if word in _words("subordinators"):
            return False
        if word in _words("finite") or word in _words("subjects"):
            return True
    return False


def _starts_an_occasion(clause: str) -> bool:
    return clause.partition(" ")[0] in _words("occasions")


def _verb_after_occasion(words: list[str], actions: frozenset[str]) -> str:
    for start in range(2, min(len(words), _LONGEST_OCCASION + 1)):
        occasion, step = words[:start], words[start:]
        if occasion[-1] in _words("determiners") or not _is_only_an_occasion(occasion):
            continue
        # With no comma to go by, only an object shows that "release" is a verb and not a noun.
        has_object = len(step) > 1 and step[1] in _words("determiners") | _words("objects")
        if has_object and (verb := _plain_verb(step, actions)):
            return verb
    return ""


def _is_only_an_occasion(words: list[str]) -> bool:
    """Whether words such as "on release days" stop short of the subject of a main clause."""
    if words[0] in _words("subordinators"):  # "Once the draft is ready" has a subject of its own.
        return _words("subjects").isdisjoint(words[3:])
    if _has_a_subject(words):
        return False
    # An article that follows no preposition starts a subject: "in winter the shop opens".
    first_checked = 3 if words[0] in ("to", "having") else 1
    return all(
        word not in _words("determiners") or before in _words("occasions")
        for before, word in zip(words[first_checked - 1 :], words[first_checked:], strict=False)
    )


def _words(kind: str) -> frozenset[str]:
    return rules.words("steps", kind)
