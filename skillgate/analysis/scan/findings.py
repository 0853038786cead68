"""From hits to the findings that a reviewer reads: one for each thing to say, with its places."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from skillgate.analysis.scan.catalog import Rule, explain
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.core import limits
from skillgate.core.model import Finding, Severity

# bandit's tests for running code and commands say less than a rule that saw where it came from.
_EXPLAINS_BANDIT = ("download-and-run", "decode-and-run", "reverse-shell")
_VERIFICATION_IN_BANDIT = ("bandit.B323", "bandit.B501", "bandit.B507")


def summarise(hits: Iterable[Hit], custom: Mapping[str, Rule]) -> Iterator[Finding]:
    groups: dict[tuple[str, Severity, str], list[Hit]] = {}
    for severity, hit in _distinct(hits, custom):
        origin = hit.document.origin
        message = f"{hit.message} (In {shorten(origin, 200)}.)" if origin else hit.message
        groups.setdefault((hit.rule, severity, message), []).append(hit)
    in_order = sorted(groups, key=lambda key: (key[0], -key[1]))
    for rule, grouped in groupby(in_order, key=lambda key: key[0]):
        keys = list(grouped)
        for key in keys[: limits.FINDINGS_A_RULE]:
            yield _finding(*key, groups[key])
        if rest := keys[limits.FINDINGS_A_RULE :]:
            others = [hit for key in rest for hit in groups[key]]
            yield _finding(rule, rest[0][1], f"{len(rest)} more findings of this rule.", others)


def _distinct(hits: Iterable[Hit], custom: Mapping[str, Rule]) -> list[tuple[Severity, Hit]]:
    """Keep the more severe hit where a pattern and semgrep see the same thing on a line."""
    best: dict[tuple[object, ...], tuple[Severity, Hit]] = {}
    for hit in hits:
        rule = custom.get(hit.rule) or explain(hit.rule)
        assert rule, hit.rule
        severity = rule.severity if hit.severity is None else hit.severity
        said = "" if rule.group == "Code" else hit.message
        place = (hit.rule, *_line(hit), said)
        if place not in best or severity > best[place][0]:
            best[place] = severity, hit
    for place in list(best):
        if place[0] in _VERIFICATION_IN_BANDIT:
            best.pop(("verification-off", *place[1:]), None)
    return [
        (severity, hit)
        for severity, hit in best.values()
        if not hit.rule.startswith("bandit.")
        or not any((rule, *_line(hit), "") in best for rule in _EXPLAINS_BANDIT)
    ]


def _line(hit: Hit) -> tuple[object, ...]:
    """Identify a hit's line by value, since a hit from a worker has a copy of its document."""
    document = hit.document
    return document.path, document.side, document.origin, document.origin_line, hit.line


def _finding(rule: str, severity: Severity, message: str, hits: list[Hit]) -> Finding:
    shown = sorted(hits, key=lambda hit: hit.document.path)[: limits.FINDING_LOCATIONS]
    if len(hits) > len(shown):
        message = f"{message} The first {len(shown)} of {len(hits):,} places are listed."
    locations = {hit.location for hit in shown}
    return Finding(rule, severity, message, tuple(sorted(locations)))
