"""What a change does to a pin: content that the diff does not show, and less to rely on."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core import pins
from skillgate.core.model import Gap

if TYPE_CHECKING:
    from skillgate.core.installers.entry import Entry


def check(versions: Versions) -> Iterable[Hit | Gap]:
    yield from (step.new.gap for step in pins.moved(versions.change))
    for old, new in pins.steps(versions.change):
        if old and old.entry and new.entry:
            for rule, message in _losses(old.entry, new.entry):
                document = Document(new.file.path, new.file.text or "")
                yield Hit(rule, message, document, _line_of(new.entry, document), message)


def _losses(old: "Entry", new: "Entry") -> Iterator[tuple[str, str]]:
    name = shorten(new.name)
    if old.owner != new.owner:
        was, now = (shorten(entry.owner or entry.source) for entry in (old, new))
        yield "pin-new-owner", f"{name} now comes from {now}, and came from {was}."
    if (old.commit and not new.commit) or (old.is_pinned and not new.is_pinned):
        was = f"the commit {old.commit[:12]}" if old.commit else "a hash"
        now = shorten(new.ref) or "the newest version"
        yield "pin-loosened", f"{name} was pinned to {was}. It now follows {now}, which can move."
    if old.signer and old.signer != new.signer:
        now = f"is now signed by {shorten(new.signer)}" if new.signer else "now has no signer"
        yield "pin-signature-lost", f"{name} was signed by {shorten(old.signer)}, and {now}."


def _line_of(entry: "Entry", document: Document) -> int:
    """Return the first line that has an entry's name, by preference as a whole value or key."""
    for spelling in (f'"{entry.name}"', f": {entry.name}", entry.name):
        for number, line in enumerate(document.lines, 1):
            if spelling in line:
                return number
    return 1
