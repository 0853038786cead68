"""Telling from its words alone that a file lacks a capability, which spares reading it."""

from skillgate.analysis.extract.delta import Key
from skillgate.analysis.extract.knowledge import table
from skillgate.core.model import RUN_TIME, File, Kind
from skillgate.core.regex import regex

_WORD = regex(r"[a-z0-9]+")
# For more words than this, indexing a file is quicker than searching it for each.
_FEW_WORDS = 100


def clues_of(key: Key) -> list[list[str]]:
    """List sets of words. A file with this capability holds all the words of at least one."""
    kind, value = key
    if value == RUN_TIME or kind is Kind.HOOK:
        return [[]]
    spellings = [value]
    if kind is Kind.DEPENDENCY:
        name = value.partition(":")[2]
        spellings = [name, *table("packages.import_names").get(name, "").split()]
    elif kind is Kind.PATH:
        # Its start may have been spelt as a variable.
        spellings = [value.rpartition("/")[2]]
        spellings += [name for name, path in table("paths.variables").items() if path == value]
    elif kind is Kind.NETWORK:
        for implying in table("hosts.buckets"), table("hosts.storage.defaults"):
            spellings += [name for name, host in implying.items() if host == value]
    return [_WORD.findall(spelling.lower()) for spelling in spellings]


def may_hold(file: File, clues: list[list[list[str]]]) -> bool:
    """Tell whether a file holds the clues of any of some capabilities."""
    text = f"{file.path}\n{file.text or ''}".lower()
    found = text if len(clues) < _FEW_WORDS else set(_WORD.findall(text))
    return any(all(word in found for word in some) for clue in clues for some in clue)
