"""A lockfile, summarised: one dependency whose facets are the locked packages."""

import re

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.kinds import hosts
from skillgate.analysis.extract.knowledge import table
from skillgate.analysis.extract.uses import Use
from skillgate.core.model import Kind
from skillgate.core.regex import regex

# Where packages come from. Funding and home page links are left out.
_SOURCE = regex(
    r"""\b(?:resolved|resolution|registry|tarball|git|source|remote)\b["':= {]{1,8}(?:\w+\+)?(\w+://[^\s"']+)"""
)
_DOWNLOAD = regex(r"""\burl = "(\w+://[^\s"]+)""")


def read(text: str, cursor: Cursor) -> None:
    value = f"lockfile:{cursor.file.name}"
    cursor.note(Kind.DEPENDENCY, value, Use.LOCK)
    pattern = table("packages.lockfiles")[cursor.file.name.lower().rpartition("/")[2]]
    for match, here in cursor.each(re.compile(pattern), text):
        here.note(Kind.DEPENDENCY, value, Use.LOCK, f"{match[1]} {match[2]}")
    for source in (_SOURCE, _DOWNLOAD):
        for match, here in cursor.each(source, text):
            hosts.reach_if_known(match[1], Use.FETCH, here)
