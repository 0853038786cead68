"""The sentences that tell an agent to run or to follow something.

Most sentences only speak of a folder or a document. These make it part of the skill.
"""

import re
from collections.abc import Iterable
from functools import cache

from skillgate.core import rulebook
from skillgate.scope import commands

_RULES = rulebook.builtin("units")
# An order is its verb and the next few words, as far as the end of a clause.
_AFTER_VERB = r"(?:[ \t]*+\n?[ \t]*+(?<=\s)\S++(?<![.,;:])){0,5}(?:\s\S++)?"


def to_run(text: str) -> list[str]:
    """Return phrases such as "run every script in checks/"."""
    return _phrases(text, _RULES["verbs_of_running"])


def to_follow(text: str) -> list[str]:
    """Return phrases such as "follow the rules in STYLE.md"."""
    return _phrases(text, _RULES["verbs_of_following"])


def extract(document: str) -> str:
    """Return a document that holds only the commands and the orders of another."""
    blocks = [f"~~~~~~\n{command}\n~~~~~~" for command in commands.of_document(document)]
    return "\n\n".join((*blocks, *to_run(document), *to_follow(document)))


def _phrases(text: str, verbs: Iterable[str]) -> list[str]:
    lowered = text.lower()
    return [phrase for verb in verbs for phrase in _order(verb).findall(lowered)]


@cache
def _order(verb: str) -> re.Pattern[str]:
    # The verb comes before the test for the start of a word, which makes a search much quicker.
    return re.compile(rf"{verb}(?<![\w/-]{verb})(?=:?\s):?{_AFTER_VERB}")
