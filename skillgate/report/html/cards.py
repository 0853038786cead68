"""Prepares a report's sections for `change.html`: the ids, the links, and what starts folded."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skillgate.core.model import FileDiff, FilePair, Gap, Location, Severity
from skillgate.report import lines, wording
from skillgate.report.edits import Edit
from skillgate.report.html.diff import DiffTable, Spot
from skillgate.report.outline import Body, Section
from skillgate.report.wording import Item, Quoted

_MOST_MEMBERS_OPEN = 10
_MOST_REMOVED_LINES_OPEN = 40
_STATUS_WORDS = {"added": "new", "removed": "deleted", "renamed": "renamed", "modified": "edited"}


class Link(NamedTuple):
    location: Location
    target: str | None  # the id of its line or of its file, if the page shows either


class Entry(NamedTuple):
    """A capability or a finding in a list."""

    item: Item
    links: list[Link]
    is_stop: bool  # whether "Next flag" stops here, because no line has the item pinned under it


class FileCard(NamedTuple):
    id: str
    edit: Edit
    diff: FileDiff  # the edit's diff, made readable
    table: DiffTable
    shown_in_id: str | None  # an earlier card that shows the same edit
    is_linked: bool  # whether an item of the part points into this file
    severity: Severity | None  # of the worst item in the file
    added: int
    removed: int

    @property
    def status_word(self) -> str:
        return _STATUS_WORDS[self.diff.pair.status]

    @property
    def has_lines(self) -> bool:
        """A file that repeats an edit shows its own lines only if a link leads to them."""
        return bool(self.diff.hunks) and (self.is_linked or not self.shown_in_id)

    @property
    def content_key(self) -> str:
        """A mark of "read" is kept under this, so that it is gone once the content moves."""
        pairs = [diff.pair for diff in (self.diff, *self.edit.copies)]
        return hashlib.sha256(ascii(pairs).encode()).hexdigest()[:24]

    @property
    def is_open(self) -> bool:
        """Only a long file that was deleted starts folded, and lines that are shown above."""
        if self.shown_in_id and self.has_lines:
            return False
        is_short = self.removed <= _MOST_REMOVED_LINES_OPEN
        return bool(self.diff.pair.new or self.edit.copies or is_short)


class Part(NamedTuple):
    """The whole of a change, or its step from an earlier version."""

    flagged: list[tuple[str, list[Entry]]]  # each list with its title
    gaps: list[Gap]
    folded: list[tuple[str, list[Entry]]]
    files: list[FileCard]


class Card(NamedTuple):
    """A group of changes."""

    id: str
    section: Section
    steps: list[tuple[str, Part]]  # each with its title
    whole: Part

    @property
    def change_ids(self) -> list[str]:
        return [id for member in self.section.members for id in member.ids]

    @property
    def has_members_open(self) -> bool:
        return len(self.section.members) <= _MOST_MEMBERS_OPEN or not self.section.has_alike_members


def cards_of(sections: Sequence[Section], allowance: lines.Allowance) -> list[Card]:
    parts, cards = _Parts(allowance), []
    for number, section in enumerate(sections, 1):
        id, steps = f"c{number}", []
        if section.since_approval:
            steps.append((section.step_title, parts.of(f"{id}-since", section.since_approval)))
        if section.since_seen:
            steps.append((wording.SINCE_SEEN, parts.of(f"{id}-since-seen", section.since_seen)))
        cards.append(Card(id, section, steps, parts.of(id, section.body)))
    return cards


class _Parts:
    """Builds the parts of one page, which share an allowance and link to each other's files."""

    def __init__(self, allowance: lines.Allowance) -> None:
        self._allowance = allowance
        self._card_ids: dict[FilePair, str] = {}

    def of(self, id: str, body: Body) -> Part:
        files = self._files(id, body)
        line_ids: dict[Spot, str] = {}
        for file in files:
            line_ids |= file.table.pinned_line_ids()
        file_ids = {path: file.id for file in files for path in _paths(file.diff)}
        quoted: Quoted = {}

        def entries(items: list[Item], is_flagged: bool) -> list[Entry]:
            return [_entry(item, line_ids, file_ids, quoted, is_flagged) for item in items]

        observed = body.observed
        flagged = [(title, entries(items, is_flagged=True)) for title, items in observed.sections]
        folded = [(title, entries(items, is_flagged=False)) for title, items in observed.folded]
        return Part(flagged, body.gaps, folded, files)

    def _files(self, part_id: str, body: Body) -> list[FileCard]:
        pins: dict[str, dict[Spot, list[Item]]] = {}  # by path
        worst: dict[str, Severity] = {}
        flagged = [each for item in body.observed.flagged for each in item.with_details]
        for item in sorted(flagged, key=lambda item: -item.severity):
            # A list names all its members, so it is pinned only at the places that must be shown.
            pinned = item.locations[: item.least_places] if item.is_list else item.locations
            for spot in set(map(Spot.of, pinned)):
                pins.setdefault(spot.path, {}).setdefault(spot, []).append(item)
            for location in item.locations:
                worst.setdefault(location.path, item.severity)
        listed = (*flagged, *body.observed.minor, *body.observed.lost)
        linked = {at.path for item in listed for at in item.locations}
        cards = []
        for index, edit in enumerate(_with_own_cards(body.edits, linked)):
            id, diff = f"{part_id}-f{index}", lines.readable(edit.diff)
            table = DiffTable(diff, id, pins, self._allowance)
            shown_in_id = self._card_ids[edit.shown_in.pair] if edit.shown_in else None
            self._card_ids[diff.pair] = id
            is_linked = not linked.isdisjoint(_paths(diff))
            counts = wording.line_counts([diff])
            severity = worst.get(diff.path)
            cards.append(FileCard(id, edit, diff, table, shown_in_id, is_linked, severity, *counts))
        return cards


def _paths(diff: FileDiff) -> list[str]:
    return [file.path for file in (diff.pair.old, diff.pair.new) if file]


def _with_own_cards(edits: Sequence[Edit], linked: Collection[str]) -> Iterator[Edit]:
    """Give each edit, and then each copy of it that a link leads to, as an edit of its own."""
    for edit in edits:
        own = [copy for copy in edit.copies if any(path in linked for path in _paths(copy))]
        pairs = {copy.pair for copy in own}
        yield edit._replace(copies=[copy for copy in edit.copies if copy.pair not in pairs])
        yield from (Edit(copy, [], edit.shown_in or edit.diff, []) for copy in own)


def _entry(
    item: Item,
    line_ids: Mapping[Spot, str],
    file_ids: Mapping[str, str],
    quoted: Quoted,
    is_flagged: bool,
) -> Entry:
    # Only the first place is unfolded, so only it can repeat a quotation in plain sight.
    locations = (*wording.places(item, 1, quoted), *item.locations[1:])
    links = [
        Link(location, line_ids.get(Spot.of(location)) or file_ids.get(location.path))
        for location in locations
    ]
    is_pinned = any(Spot.of(location) in line_ids for location in item.locations)
    return Entry(item, links, is_flagged and not is_pinned)
