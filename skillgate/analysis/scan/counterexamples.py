"""Commands that a reference document shows as what not to do.

A label is easy to write, so it never makes a finding low. It only takes a high one to medium.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from skillgate.analysis.extract.context import References
from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.references import Layout
from skillgate.analysis.scan.hits import Hit
from skillgate.core.model import Gap, Severity, Snapshot
from skillgate.core.regex import regex

# Guides to hardening are full of these. What destroys, leaks or runs foreign code keeps its rating.
_RULES = ("privileged-container", "host-defence-off")
_CONDEMNS = r"(?i)(?:#|//) ?(?:❌|(?:vulnerable|insecure|unsafe|dangerous|bad|wrong)(?::| -|$))"
_LABEL = regex(_CONDEMNS)
# "# BAD: Running as root" names the fault, and is no order to run anything.
_TITLE = regex(rf"{_CONDEMNS} \w+ing\b")
_LINES_UNDER_A_LABEL = 12


def tempered(found: Iterable[Hit | Gap], after: Snapshot) -> Iterator[Hit | Gap]:
    """Give what was found, with each counterexample rated medium."""
    references = References(after)
    layouts: dict[Document, Layout] = {}
    for hit in found:
        if isinstance(hit, Hit) and hit.rule in _RULES and not hit.severity and _is_labelled(hit):
            document = hit.document
            if not document.origin and after.relative(document.path) in references:
                if document not in layouts:
                    layouts[document] = Layout([_TITLE.sub("#", x) for x in document.lines])
                if layouts[document].unordered_fence_at(hit.line):
                    message = f"Labelled as what not to do: {hit.message[0].lower()}"
                    hit = hit._replace(message=message + hit.message[1:], severity=Severity.MEDIUM)
        yield hit


def _is_labelled(hit: Hit) -> bool:
    """Tell whether the nearest comment above a line, with no blank line between, condemns it."""
    above = hit.document.lines[max(0, hit.line - 1 - _LINES_UNDER_A_LABEL) : hit.line - 1]
    block = takewhile(lambda line: line and "```" not in line, map(str.strip, reversed(above)))
    comments = (line for line in block if line.startswith(("#", "//")))
    return bool(_LABEL.match(next(comments, "")))
