"""Quotes enough of a long line to show a value in use. The diff has the rest of the line."""

from dataclasses import replace
from functools import cached_property

from skillgate.core.model import Capability, Location, Review

_AROUND_A_VALUE = 150
_FROM_THE_START = 300


class Snippets:
    def __init__(self, review: Review) -> None:
        self._review = review

    def around(self, value: str, location: Location) -> Location:
        """Return the location with a snippet that is cut to the words around the value."""
        name = value.rpartition(":")[2]  # a package is written without its "pypi:"
        text = location.snippet
        if name not in text:
            # Analysis may have cut the line before it came to the value.
            whole = self._lines.get((location.side, location.path, location.line), "")
            text = whole if name in whole else text
        text = text.strip(" \t").removesuffix("\r")
        length = _AROUND_A_VALUE + len(name) if name and name in text else _FROM_THE_START
        start = max(0, min(text.find(name) - _AROUND_A_VALUE // 2, len(text) - length))
        end = start + length
        snippet = text[start:end]
        if start > 0:
            snippet = f"...{snippet}"
        if end < len(text):
            snippet = f"{snippet}..."
        return replace(location, snippet=snippet)

    def showing(self, capability: Capability) -> tuple[Location, ...]:
        """Return a capability's locations, quoting again any line cut before the value."""
        name = capability.value.rpartition(":")[2]
        return tuple(
            self.around(capability.value, place)
            if place.snippet.endswith("…") and name not in place.snippet
            else place
            for place in capability.locations
        )

    @cached_property
    def _lines(self) -> dict[tuple[str, str, int | None], str]:
        """The long lines of the review's diffs, by side, path and line number."""
        return {
            (side, file.path, line.old_number if side == "before" else line.new_number): line.text
            for diff in self._review.files
            for side, file in (("before", diff.pair.old), ("after", diff.pair.new))
            if file
            for hunk in diff.hunks
            for line in hunk.lines
            if len(line.text) > _AROUND_A_VALUE
        }
