"""Hosts that a file sends data to through a library, or by making them a model's address.

The rules of rules/options.toml find these acts. Here each becomes a use of its host, so that a
denial sees it even if the unit had named that host before.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from skillgate.analysis.extract.cursor import Observation, Observed
from skillgate.analysis.extract.knowledge import pattern, table
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.languages import languages_of
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.analysis.reading.sentences import passages
from skillgate.core.model import File, Kind, Severity
from skillgate.core.regex import regex

if TYPE_CHECKING:
    from skillgate.analysis.scan.searcher import Searcher

_UPLOAD, _ENDPOINT = "library-upload", "model-endpoint"
# This quick test, of a text in lower case, spares most files and lines the rules.
_CUES = (
    *(r"upload\w*\(", r"put(?<!input)(?<!output)\w*\(", "push_to_hub", "storbinary"),
    *("base_?url", "api[_-]?base", "code_assist_endpoint", "_proxy"),
)
_ANY_CUE = regex("|".join(_CUES))
_EACH_CUE = list(map(regex, _CUES))  # In a long text, each is found far sooner than a choice.


def implied_sends(file: File, observed: Observed) -> Iterator[Observation]:
    """Give a use for each host that a file uploads to, or makes the address of a model."""
    written = (file.text or "") if file.mode.is_regular else ""
    lower = written.lower()
    if not any(cue.search(lower) for cue in _EACH_CUE):
        return
    text = LineEnds(written).text.replace("\r\n", "\n")
    document = Document(file.path, text, languages_of(observed.name, text))
    named = [seen for seen in observed.observations if seen.kind is Kind.NETWORK]
    stores: set[str] | None = None
    for passage in passages(document):
        for _, hit in _searcher().search(passage) if _ANY_CUE.search(passage.text) else ():
            if hit.severity is Severity.LOW:  # It is only quoted or printed.
                continue
            if hit.rule == _ENDPOINT:
                hosts = {seen.value for seen in named if f"://{seen.value}" in hit.key}
            elif passage.is_prose or passage.text.startswith(("#", "//")):
                continue
            else:
                hosts = stores = _stores(document, named) if stores is None else stores
            yield from (Observation(Kind.NETWORK, h, Use.SEND, hit.line) for h in sorted(hosts))


def _stores(document: Document, named: Sequence[Observation]) -> set[str]:
    """Return the hosts that the storage clients of a file are pointed at, or default to."""
    setting = pattern("hosts.storage.address_setting")
    set_here = {
        seen.value
        for seen in named
        if setting.search("".join(document.lines[seen.line - 1 : seen.line]))
    }
    if not set_here and setting.search(document.text):  # The address is kept in a variable.
        set_here = {seen.value for seen in named if seen.in_code}
    defaults = table("hosts.storage.defaults").items()
    return set_here or {host for library, host in defaults if library in document.text}


@cache
def _searcher() -> "Searcher":
    from skillgate.analysis.scan.searcher import Searcher, command_patterns

    return Searcher(list(command_patterns(only=(_UPLOAD, _ENDPOINT))))
