"""What is observed in a text, and which observations a change introduces."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.secrets.redaction import redact
from skillgate.core.model import Gap, Location, Severity

_SNIPPET = 200
_REDACTED_AROUND = 4200  # more than the longest secret, so that none is cut before it is masked
_T = TypeVar("_T")


def _snippet(line: str, column: int) -> str:
    start = max(0, column - _SNIPPET // 4) if len(line) > _SNIPPET else 0
    return ("…" if start else "") + shorten(line[start:], _SNIPPET)


def shorten(text: str, length: int = 100) -> str:
    """Put a text on one line, mask its secrets, and then cut it."""
    text = " ".join(redact(text.lstrip()[: length + _REDACTED_AROUND]).split())
    return text if len(text) <= length else text[: length - 1] + "…"


class Hit(NamedTuple):
    """One observation. It is the same one, wherever it moves, while its rule and key stay."""

    rule: str
    message: str
    document: Document
    line: int
    key: str
    column: int = 0
    severity: Severity | None = None  # where it differs from the rule's

    @property
    def location(self) -> Location:
        document = self.document
        text = document.lines[min(self.line, len(document.lines)) - 1]
        line = document.line_in_diff(self.line)
        return Location(document.path, line, _snippet(text, self.column), document.side)


def unmatched(new: Sequence[_T], old: Iterable[_T], key: Callable[[_T], Hashable]) -> list[_T]:
    """Return what is left of `new` once each item of `old` has cancelled one with its key."""
    if not new or not (known := Counter(map(key, old))):
        return list(new)
    left = []
    for item in new:
        if known[identity := key(item)]:
            known[identity] -= 1
        else:
            left.append(item)
    return left


def introduced(before: Iterable[Hit | Gap], after: Iterable[Hit | Gap]) -> list[Hit | Gap]:
    """Return the hits that no old one accounts for. Of equal hits, an untouched line's is old."""

    def on_its_line(hit: Hit) -> Hashable:
        lines = hit.document.lines
        text = lines[min(hit.line, len(lines)) - 1][:_SNIPPET].strip()
        return hit.rule, hit.key, hit.severity, hit.document.path, text

    found = list(after)
    new = [hit for hit in found if isinstance(hit, Hit)]
    # The old side is searched only if there is something for it to account for.
    old = [hit for hit in before if isinstance(hit, Hit)] if new else []
    old, new = unmatched(old, new, on_its_line), unmatched(new, old, on_its_line)
    gaps = (gap for gap in found if isinstance(gap, Gap))
    return [*unmatched(new, old, lambda hit: (hit.rule, hit.key, hit.severity)), *gaps]
