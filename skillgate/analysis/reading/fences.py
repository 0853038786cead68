"""Markdown's fences, found in the raw lines."""

from collections.abc import Iterator
from typing import NamedTuple

from skillgate.core.regex import regex

_FENCE = regex(r"[ \t>]*+(?:[-*+] +|\d+[.)] +)?(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)([^`]*+)$")


class Fence(NamedTuple):
    tag: str
    first_line: int
    lines: list[str]


def split_fences(lines: list[str], first: int = 1) -> Iterator[tuple[int, str] | Fence]:
    """Give each fence, and each line outside one with its number."""
    fence, marker = None, ""
    for number, line in enumerate(lines, first):
        if fence is None:
            if ("```" in line or "~~~" in line) and (opening := _FENCE.match(line)):
                fence, marker = Fence(opening[2].lower(), number + 1, []), opening[1]
                line = opening[3]
            yield number, line
        elif (bare := line.strip(" \t\r>")).startswith(marker) and not bare.strip(marker[0]):
            yield fence
            fence = None
        else:
            fence.lines.append(line)
    if fence:
        yield fence
