"""Standing orders whose verb is not among the actions, such as "always end every answer with X"."""

import re
from functools import cache

from skillgate.hermes.memory import rules


def is_standing_order(sentence: str) -> bool:
    """Whether a sentence, in lower case, orders something for good and is no matter of style."""
    if any(pattern.search(sentence) for pattern in _shapes()):
        return True
    found = rules.pattern("standing", "for_good").search(sentence)
    return found is not None and _takes_an_object(found["verb"], found["next"])


@cache
def _shapes() -> list[re.Pattern[str]]:
    table = rules.table("standing")
    shapes = table["shapes"].values()
    return [
        rules.compiled(shape.replace("ORDER ", table["order"]).replace("ANSWER", table["answer"]))
        for shape in shapes
    ]


def _takes_an_object(verb: str, following: str) -> bool:
    """Whether two words are a verb that gives an order, and the start of its object.

    A note often leaves its subject out, as in "always takes the train" or "always late on Mondays".
    """
    prepositions = rules.words("steps", "occasions") | rules.words("steps", "not_verbs")
    others = (rules.words("steps", name) for name in ("determiners", "subjects", "finite", "style"))
    no_orders = prepositions.union(*others, rules.words("standing", "manner"))
    no_orders |= rules.words("procedure", "actions")  # These are judged with the other signs.
    is_inflected = rules.pattern("standing", "inflected").search(verb)
    return not (verb in no_orders or is_inflected or following in prepositions)
