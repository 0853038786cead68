"""A scan as SARIF 2.1.0, with a result for each act and for each file that was not analysed."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from skillgate.core.model import Location, Severity
from skillgate.core.model.scan import Scanned
from skillgate.core.text import visible
from skillgate.report import sarif
from skillgate.report.json import Object
from skillgate.report.scan import words
from skillgate.report.scan.view import View
from skillgate.report.sentences import Sentence

_NOT_ANALYSED = "gate/not-analysed"


def render(view: View) -> str:
    titles, results = {}, []
    seen: Counter[str] = Counter()
    for unit in view.units:
        for item in _items(view, unit):
            titles[visible(item.rule)] = visible(_title(item.rule))
            result = _result(unit, item)
            # With no line number in it, an alert outlasts an edit elsewhere in its file.
            files = sorted({location.path for location in item.locations})[:1]
            identity = ascii([unit.places[0].path, item.rule, str(item.sentence), *files])
            seen[identity] += 1
            fingerprint = f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}:{seen[identity]}"
            result["partialFingerprints"] = dict.fromkeys(sarif.FINGERPRINTS, fingerprint)
            results.append(result)
    notes = [("error", unread.reason) for unread in view.scan.unread]
    notes += [("note", notice) for notice in view.scan.notices]
    invocation = {
        "executionSuccessful": not view.scan.unread,
        "toolExecutionNotifications": [
            {"level": level, "message": sarif.message_object(text)} for level, text in notes
        ],
    }
    return sarif.document(titles, {"invocations": [invocation], "results": results})


def _items(view: View, unit: Scanned) -> Iterator[words.Item]:
    yield from words.items(view, unit)
    for gap in unit.gaps:
        severity = Severity.INFO if gap.inert else Severity.MEDIUM
        message = Sentence(f"Not analysed: {gap.reason}")
        yield words.Item(severity, message, "", (Location(gap.path, 1),), _NOT_ANALYSED)


def _title(rule: str) -> str:
    if rule == _NOT_ANALYSED:
        return "A file was not fully analysed"
    group, _, kind = rule.partition("/")
    return f"A capability: {kind}" if group == "capability" else f"Finding: {rule}"


def _result(unit: Scanned, item: words.Item) -> Object:
    message = f"{item.sentence} ({item.aside})" if item.aside else str(item.sentence)
    locations = item.locations or (Location(unit.places[0].path, 1),)
    result = sarif.result_object(item.rule, item.severity, message, locations)
    written = (*result["locations"], *result["relatedLocations"])
    for location, entry in zip(locations, written, strict=False):
        if (path := Path(location.path)).is_absolute():
            entry["physicalLocation"]["artifactLocation"] = {"uri": path.as_uri()}
    result["properties"] |= {
        "unit": visible(unit.unit.path),
        "digest": unit.digest,
        "places": [visible(words.path_of(place)) for place in unit.places],
    }
    return result
