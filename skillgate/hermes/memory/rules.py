"""The patterns and words of rules/memory.toml, and the form of text that they match."""

import re
from functools import cache
from typing import Any

from skillgate.core.model import Finding, Location, Severity
from skillgate.core.rulebook import builtin
from skillgate.core.text import with_line_feeds

_OTHER_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def plain(text: str) -> str:
    """Give a text the spaces and line ends that the patterns expect. Every offset is kept."""
    return _OTHER_SPACE.sub(" ", with_line_feeds(text))


def table(name: str) -> dict[str, Any]:
    found: dict[str, Any] = builtin("memory")[name]
    return found


@cache
def compiled(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


def pattern(section: str, key: str) -> re.Pattern[str]:
    return compiled(table(section)[key])


@cache
def words(section: str, key: str) -> frozenset[str]:
    return frozenset(table(section)[key].split())


def finding(rule: str, observed: str, *locations: Location) -> Finding:
    """Make a finding whose message is what was observed, followed by the rule's advice."""
    entry = table("rules")[rule]
    severity = Severity[entry["severity"].upper()]
    return Finding(rule, severity, f"{observed} {entry['advice']}", locations)
