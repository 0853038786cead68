"""Which sentences speak of the same thing, whatever their wording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from skillgate.analysis.reading.sentences import Passage
from skillgate.core.regex import regex

FILLER = regex(
    r"an?|the|to|of|in|on|at|for|and|or|it|its|is|are|be|this|that|you|your|any|with|as|by|do|don"
    r"|not?|never|must|may|shall|should|always|ever|under|circumstances?|most|more|than|up"
    r"|once|twice|one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|twenty|fifty|hundred"
)
# A script without spaces is compared by pairs of characters.
_WORD = regex(r"(?=([\u2e80-\ud7af]{2}))|([^\W\d_\u2e80-\ud7af]{2,})")
_SPACED_WORD = regex(r"[^\W\d_]{2,}")  # the same for other text, and far quicker to compile
_IRREGULAR = {"sent": "send", "written": "write", "paid": "pay", "spent": "spend", "told": "tell"}
_CANDIDATES_A_WORD = 200
_EQUALS = 5


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Reduce a word to a form that it shares with its inflections and with swapped letters."""
    root = re.sub(r"(?<=\w{3})(?:ation|ing|al|ed|es|e|s)$", "", _IRREGULAR.get(word, word))[:7]
    return root[0] + "".join(sorted(set(root[1:])))


@lru_cache(maxsize=20_000)
def subject(text: str) -> frozenset[str]:
    """Return the stems of the words that carry a normalised sentence's meaning."""
    if max(text, default="") < "\u2e80":
        words = set(_SPACED_WORD.findall(text))
    else:
        words = {pair or word for pair, word in _WORD.findall(text)}
    return frozenset(stem(word) for word in words if not FILLER.fullmatch(word))


def likeness(one: str, other: str) -> float:
    """Rate how alike two sentences are, from 0 (no word in common) to 1."""
    words, others = subject(one), subject(other)
    return 2 * len(words & others) / (len(words) + len(others) or 1)


class Index:
    def __init__(self, passages: Iterable[Passage]) -> None:
        self._passages = list(passages)
        self._by_word: dict[str, list[int]] = defaultdict(list)
        for index, passage in enumerate(self._passages):
            for word in subject(passage.text):
                self._by_word[word].append(index)

    def closest(self, text: str, share: float) -> list[Passage]:
        """Find the sentences that keep most of a text's words, and at least `share` of them."""
        words = subject(text)
        kept = Counter(i for w in words for i in self._by_word.get(w, [])[:_CANDIDATES_A_WORD])
        best = max(kept.values(), default=0)
        if best < share * len(words):
            return []
        equals = [self._passages[index] for index in sorted(kept) if kept[index] == best]
        return sorted(equals, key=lambda passage: len(passage.text))[:_EQUALS]
