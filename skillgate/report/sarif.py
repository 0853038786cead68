"""The report as SARIF 2.1.0, for code-scanning services."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from skillgate import __version__
from skillgate.core.model import Capability, Finding, Judgement, Location, Report, Severity
from skillgate.core.text import encode_name, some, visible
from skillgate.report import wording
from skillgate.report.acts import Act, acts
from skillgate.report.json import Object, dumps, environment
from skillgate.report.options import Options

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
LEVELS = {
    Severity.INFO: "note",
    Severity.LOW: "note",
    Severity.MEDIUM: "warning",
    Severity.HIGH: "error",
    Severity.CRITICAL: "error",
}
_RELATED_LOCATIONS = 100
FINGERPRINTS = ("skillgate/v1", "primaryLocationLineHash")  # GitHub reads only the second
_DESCRIPTIONS = ("shortDescription", "fullDescription")
_HELP = "Read the change in the whole report. `skillgate rules ID` explains a finding's rule."


class Result(NamedTuple):
    rule: str
    title: str  # of the rule
    severity: Severity
    message: str
    locations: tuple[Location, ...]
    identity: tuple[str, ...]  # with the rule and the unit; no line number, so edits keep it


def render(report: Report, options: Options) -> str:
    rules: dict[str, str] = {}
    results = []
    for judgement in report.in_reading_order:
        unit = judgement.review.change.unit
        seen: Counter[str] = Counter()
        for result in _results(judgement):
            rules.setdefault(visible(result.rule), visible(result.title))
            identity = json.dumps([unit.type, unit.path, result.rule, *result.identity])
            seen[identity] += 1
            fingerprint = f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}:{seen[identity]}"
            results.append(_result(result, fingerprint, judgement))
    notifications = [
        {
            "level": "error" if remark.tone == "bad" else "warning",
            "message": message_object(remark.text),
        }
        for remark in (*wording.remarks(report), *map(wording.environment, report.environment))
        if remark.tone in ("bad", "warn")
    ]
    run = {
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {
            "verdict": wording.verdict_word(report.passed).lower(),
            "before": report.before,
            "after": report.after,
            **environment(report.environment),
        },
    }
    return document(rules, run)


def document(titles: dict[str, str], run: Object) -> str:
    """Return the log of one run. `titles` must have each rule that the run's results name."""
    rules = [
        {"id": id, **{key: {"text": titles[id]} for key in _DESCRIPTIONS}, "help": {"text": _HELP}}
        for id in sorted(titles)
    ]
    tool = {"driver": {"name": "skillgate", "version": __version__, "rules": rules}}
    return dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [{"tool": tool, **run}]})


def result_object(
    rule: str, severity: Severity, message: str, places: Sequence[Location]
) -> Object:
    related = enumerate(places[1 : 1 + _RELATED_LOCATIONS], 1)
    return {
        "ruleId": visible(rule),
        "level": LEVELS[severity],
        "message": message_object(message),
        "locations": [location_object(place) for place in places[:1]],
        "relatedLocations": [{"id": id, **location_object(place)} for id, place in related],
        "properties": {"severity": str(severity)},
    }


def _results(judgement: Judgement) -> Iterator[Result]:
    review = judgement.review
    if not judgement.verdict.passed:
        reasons = " ".join(remark.text for remark in wording.standing(judgement))
        message = f"{wording.name(review.change)} is held. {reasons}"
        if step := judgement.since_approval:
            message += (
                f" {wording.step_title(judgement)}: {some([diff.path for diff in step.files])}."
            )
        yield Result("gate/held", "A change is held for review", Severity.HIGH, message, (), ())
    found = acts(review, findings_apart=True)
    yield from (_act(act) for act in found if isinstance(act.head, Capability))
    yield from (_act(act) for act in found if isinstance(act.head, Finding))
    if signature := wording.publisher(review):
        title = "The state of a publisher's signature"
        yield Result("gate/publisher", title, Severity.INFO, signature, (), ())
    for gap in review.gaps:
        yield Result(
            "gate/not-analysed",
            "A changed file was not fully analysed",
            Severity.INFO if gap.inert else Severity.MEDIUM,
            f"Not analysed: {gap.reason}",
            (Location(gap.path, 1),),
            (gap.path,),
        )


def _act(act: Act) -> Result:
    head, item = act.head, wording.told(act)
    if isinstance(head, Capability):
        rule, title = f"capability/{head.kind}", f"A new or widened capability: {head.kind}"
        identity = head.value, head.use
    else:
        rule, title = head.rule, f"Finding: {head.rule}"
        first = head.locations[0] if head.locations else Location("", 0)
        identity = first.path, " ".join(first.snippet.split())
        item = item._replace(aside="")  # It is the rule, which the result has already.
    # An alert that was dismissed must not go on to cover a package or a detail that joins it.
    others = sorted(f"{each.kind} {each.value} {each.use}" for each in act.capabilities)
    places = tuple(place for each in item.with_details for place in each.locations)
    return Result(rule, title, item.severity, item.in_full, places, (*identity, *others))


def _result(result: Result, fingerprint: str, judgement: Judgement) -> Object:
    change = judgement.review.change
    first, *others = result.locations or (_first_change(judgement),)
    message = result.message
    if first.side == "before":
        message += f" At {wording.place(first)}: {first.snippet}"
    entry = result_object(result.rule, result.severity, message, (first, *others))
    entry["partialFingerprints"] = dict.fromkeys(FINGERPRINTS, fingerprint)
    entry["properties"] |= {"unit": visible(change.unit.path), "change": change.id}
    if judgement.verdict.passed:
        why = visible(" ".join(judgement.verdict.reasons))
        entry["suppressions"] = [{"kind": "external", "status": "accepted", "justification": why}]
    return entry


def _first_change(judgement: Judgement) -> Location:
    """Choose the line for a result about a whole change, since code-scanning services need one."""
    review = judgement.review
    for diff in review.files:
        added = (line for hunk in diff.hunks for line in hunk.lines if line.sign == "+")
        if line := next(added, None):
            return Location(diff.path, line.new_number or 1)
    paths = [diff.path for diff in review.files] or [f.path for f in review.change.before.files]
    return Location(paths[0] if paths else review.change.unit.path, 1)


def location_object(location: Location) -> Object:
    # A line of the old file would point at unrelated text in the new one.
    exists = location.side == "after" and location.line > 0
    line = location.line if exists else 1
    # The whole line: a region ends before its last column.
    region: Object = {"startLine": line, "startColumn": 1, "endLine": line + 1, "endColumn": 1}
    if exists and location.snippet:
        region["snippet"] = {"text": visible(location.snippet)}
    artifact = {"uri": quote(encode_name(location.path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def message_object(text: str) -> Object:
    """Return a SARIF message. Brackets would make links and braces placeholders, so escape them."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text))
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}
