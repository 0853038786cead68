"""Styled, wrapped lines for a terminal.

rich supplies styles and character widths. Its Console is not used: it takes seconds over a large
diff, and would read markup, emoji codes and links in a skill's text unless told not to each time.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from skillgate.core.text import visible
from skillgate.report import excerpts, safe

Span = tuple[str, str]  # text, and a rich style
_NARROWEST = 20
_HANG = 2


class Page:
    """A page of lines. It spells out invisible characters itself, so no caller can forget to."""

    def __init__(self, colour: bool, width: int | None) -> None:
        self.colour = colour
        self.width = width
        self._lines: list[str] = []

    def __str__(self) -> str:
        return safe.for_logs("\n".join(self._lines) + "\n")

    def __len__(self) -> int:
        return len(self._lines)

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def rule(self) -> None:
        self.gap()
        self._lines.append(self._paint([("─" * min(self.width or 80, 120), "dim")]))

    def unbroken(self, text: str, style: str = "", lead: str = "  ") -> None:
        """Add a line that is meant to be copied, and so is left for the terminal to wrap."""
        self._lines.append(lead + self._paint([(visible(text), style)]))

    def write(self, *spans: Span, lead: Sequence[Span] = (), hang: Sequence[Span] = ()) -> None:
        """Add the spans, wrapped. `lead` starts the first row, and `hang` or a blank each other."""
        for start, row in self._wrapped(spans, lead, hang):
            self._lines.append(self._paint([*start, *row]))

    def write_pointing(
        self,
        *spans: Span,
        lead: Sequence[Span],
        hang: Sequence[Span],
        pointers: Mapping[str, str],
        pointer_lead: str,
    ) -> None:
        """Add spans as `write` does. Without colour, point from below at those of some styles."""
        for start, row in self._wrapped(spans, lead, hang):
            self._lines.append(self._paint([*start, *row]))
            pieces = [excerpts.Piece(text, pointers.get(style, "")) for text, style in row if text]
            if not self.colour and (under := excerpts.pointers(pieces)):
                self._lines.append(pointer_lead + under)

    def _wrapped(
        self, spans: Sequence[Span], lead: Sequence[Span], hang: Sequence[Span]
    ) -> Iterator[tuple[Sequence[Span], list[Span]]]:
        """Give each row, with what starts it."""
        shown = [(visible(text).replace("\t", "    "), style) for text, style in spans]
        indent = sum(len(text) for text, _ in lead)
        if self.width is None:
            yield lead, shown
            return
        # Only the report's own words begin at the margin, so no name can pass for a verdict.
        margin = indent or _HANG
        room, later = (max(self.width - used, _NARROWEST) for used in (indent, margin))
        for row in _wrap(shown, room, later):
            yield lead, row
            lead = hang or [(" " * margin, "")]

    def _paint(self, spans: Sequence[Span]) -> str:
        if not self.colour:
            return "".join([text for text, _ in spans])
        return "".join([text.join(_codes(style)) for text, style in spans if text])


@cache
def _codes(style: str) -> tuple[str, str]:
    """Return the escape codes that go before and after text in a style."""
    from rich.color import ColorSystem
    from rich.style import Style

    sample = Style.parse(style).render(" ", color_system=ColorSystem.STANDARD)
    before, _, after = sample.partition(" ")
    return before, after


def _wrap(spans: list[Span], room: int, later: int) -> Iterator[list[Span]]:
    text = "".join([part for part, _ in spans])
    if len(text) <= room and text.isascii():
        yield spans
        return
    index = offset = 0  # the span that the next row starts in, and where that span starts
    for start, end in _rows(text, room, later):
        row = []
        while index < len(spans) and offset < end:
            part, style = spans[index]
            row.append((part[max(start - offset, 0) : end - offset], style))
            if offset + len(part) > end:
                break
            index, offset = index + 1, offset + len(part)
        yield row


def _rows(text: str, room: int, later: int) -> Iterator[tuple[int, int]]:
    """Yield where each row starts and ends. The first has `room` cells, and the others `later`.

    A break follows a space if it can, and drops nothing.
    """
    start = 0
    while start < len(text):
        end = start + _fitting(text[start : start + room], room)
        if end < len(text) and (space := text.rfind(" ", start + room // 3, end)) >= 0:
            end = space + 1
        yield start, end
        start, room = end, later


def _fitting(text: str, room: int) -> int:
    """Count the characters at the start of the text that fit in `room` cells."""
    if text.isascii():
        return len(text)
    from rich.cells import get_character_cell_size

    for index, character in enumerate(text):
        room -= get_character_cell_size(character)
        if room < 0:
            return index
    return len(text)
