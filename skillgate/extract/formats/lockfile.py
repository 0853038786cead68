"""A lockfile, summarised: one dependency whose facets are the locked packages."""

import re

from skillgate.extract.cursor import Cursor, Lines
from skillgate.extract.kinds import hosts
from skillgate.extract.knowledge import table
from skillgate.extract.uses import Use
from skillgate.model import Kind
from skillgate.regex import regex

# Where packages come from. Funding and home page links are left out.
_SOURCE = regex(
    r"""\b(?:resolved|resolution|registry|tarball|git|source|remote)\b["':= {]{1,8}(?:\w+\+)?(\w+://[^\s"']+)"""
)
_DOWNLOAD = regex(r"""\burl = "(\w+://[^\s"]+)""")


def read(text: str, cursor: Cursor) -> None:
    name, lines = cursor.file.name, Lines(text, cursor)
    cursor.note(Kind.DEPENDENCY, f"lockfile:{name}", Use.LOCK)
    pattern = table("packages.lockfiles")[name.lower().rpartition("/")[2]]
    for match in re.finditer(pattern, text):
        lines.at(match.start(1)).note(
            Kind.DEPENDENCY, f"lockfile:{name}", Use.LOCK, f"{match[1]} {match[2]}"
        )
    for source in (_SOURCE, _DOWNLOAD):
        for match in source.finditer(text):
            hosts.reach_if_known(match[1], Use.FETCH, lines.at(match.start()))
