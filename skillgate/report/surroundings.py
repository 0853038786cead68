"""Finds what an edit stands under: its headings, the line that leads into its list, its function.

A diff shows three lines on each side of an edit. The line that gives the edit its meaning, such
as the heading "Never", can be much further up.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillgate.analysis.reading.fences import Fence, split_fences
from skillgate.core.frontmatter import frontmatter
from skillgate.core.model import FileDiff
from skillgate.core.regex import regex
from skillgate.report import lines

_PROSE_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_HEADING = regex(r" {0,3}(#{1,6})\s")
_UNDERLINE = regex(r" {0,3}(=+|-{2,})\s*$")
_INTRODUCED = regex(r"\s*([-*+]\s|\d+[.)]\s|[|>]|```|~~~)")  # a list, table, quote or fence
_TABLE_HEADER = regex(r"\[.+\]\s*(#.*)?$")  # of TOML and INI

# A line stands under the nearest earlier line that has a smaller depth. Text at the margin has
# the depth 0, so headings have negative depths.
_ABOVE_EVERY_HEADING = -7
_INTRODUCED_DEPTH = 1
_DEPTH_OF_A_SPACE = 2


class Place(NamedTuple):
    """The line at which an edit starts, and the lines that it stands under, outermost first."""

    line: int
    under: tuple[str, ...]


def places(diff: FileDiff) -> list[Place]:
    """Return the place of each run of changed lines. A new or deleted file has no places."""
    texts = diff.whole()
    if not texts:
        return []
    depths = _prose_depths(texts) if _is_prose(diff.path) else _code_depths(texts)
    found = []
    open_lines: list[int] = []  # the indexes of the lines that a later line can stand under
    read = 0
    for index, removed in _starts(diff):
        for earlier in range(read, min(index, len(texts))):
            if texts[earlier].strip():
                while open_lines and depths[open_lines[-1]] >= depths[earlier]:
                    open_lines.pop()
                open_lines.append(earlier)
        read = index
        depth = depths[index] if removed is None else _depth(removed)
        under = tuple(texts[above].strip() for above in open_lines if depths[above] < depth)
        found.append(Place(index + 1, under))
    return found


def _starts(diff: FileDiff) -> Iterator[tuple[int, str | None]]:
    """Yield the index in the new file of each run of changed lines.

    A run that only removes text has no line in the new file, so its first line comes with it.
    """
    index = 0
    for hunk in diff.hunks:
        for old, new in lines.runs(hunk):
            if added := [line for line in new if line.sign == "+" and line.text.strip()]:
                yield (added[0].new_number or 1) - 1, None
            elif removed := [line for line in old if line.sign == "-" and line.text.strip()]:
                yield index, removed[0].text
            if new:
                index = new[-1].new_number or index


def _is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE_ENDINGS)


def _depth(text: str) -> int:
    depth = _DEPTH_OF_A_SPACE * (len(text) - len(text.lstrip()))
    return depth + _INTRODUCED_DEPTH if _INTRODUCED.match(text) else depth


def _code_depths(texts: Sequence[str]) -> list[int]:
    return [_ABOVE_EVERY_HEADING if _TABLE_HEADER.match(text) else _depth(text) for text in texts]


def _prose_depths(texts: list[str]) -> list[int]:
    depths = [_depth(text) for text in texts]
    start = frontmatter("\n".join(texts)).last_line
    for part in split_fences(texts[start:], first=start):
        if isinstance(part, Fence):
            for index in range(part.first_line, part.first_line + len(part.lines)):
                depths[index] += _DEPTH_OF_A_SPACE
            continue
        index, text = part
        if heading := _HEADING.match(text):
            depths[index] = _ABOVE_EVERY_HEADING + len(heading[1])
        elif _UNDERLINE.match(text) and index > start and depths[index - 1] == 0:
            level = 1 if "=" in text else 2
            depths[index - 1] = _ABOVE_EVERY_HEADING + level
    return depths
