"""The JSON report. report.schema.json describes it; fields may be added, never changed."""

import io
import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from operator import call
from typing import Any

from skillgate import __version__
from skillgate.core.model import (
    Approval,
    EnvironmentCheck,
    FileDiff,
    Finding,
    Judgement,
    Publisher,
    Report,
    Review,
)
from skillgate.report import groups, lines, safe, wording
from skillgate.report.acts import acts
from skillgate.report.options import Options
from skillgate.report.sentences import describe
from skillgate.report.snippets import Snippets

FORMAT_VERSION = 1

Object = dict[str, Any]

NOT_HERMES = EnvironmentCheck(
    key="write_approval",
    name="skills.write_approval",
    state="not_checked",
    source="",
    reason="It is a setting of Hermes, and this is another agent.",
    details={"profile": None, "hermes_version": None},
)


def render(report: Report, options: Options) -> str:
    document = _document(report)
    return dumps(document | {k: v for k, v in options.fields.items() if k not in document})


def dumps(document: object) -> str:
    """Return JSON in ASCII that loses nothing, and that no terminal or CI runner acts on.

    A function in the document stands for what it returns, which is then held only for a moment.
    """
    # `json.dumps` would hold millions of small pieces at once.
    with io.TextIOWrapper(io.BytesIO(), "ascii", newline="") as file:
        json.dump(document, file, indent=2, default=call)
        file.write("\n")
        file.flush()
        text = file.buffer.getvalue().decode()
    return safe.LOG_COMMAND.sub(r"\\u0023", text)


def as_dict(report: Report) -> Object:
    """Return the JSON report as plain data."""
    document = _document(report)
    return document | {"changes": [make() for make in document["changes"]]}


def _document(report: Report) -> Object:
    """Return the report, with a function in the place of each change."""
    group_ids = groups.group_ids(report)
    return {
        **header(report.passed),
        "before": report.before,
        "after": report.after,
        "holds": list(report.holds),
        "notices": list(report.notices),
        **environment(report.environment),
        "changes": [
            partial(_change, each, group_ids[each.review.change.id]) for each in report.changes
        ],
        "ungated": list(report.ungated),
        "exempt": list(report.exempt),
        "sign_command": list(wording.unattended_command(report)),
    }


def header(passed: bool) -> Object:
    tool = {"name": "skillgate", "version": __version__}
    return {"format": FORMAT_VERSION, "tool": tool, "verdict": _verdict(passed)}


def environment(checks: Iterable[EnvironmentCheck]) -> Object:
    """Give each check its field. The schema promises `write_approval`, whatever the agent is."""
    return {
        check.key: {
            "state": check.state,
            "source": check.source,
            "reason": check.reason,
            "fix": check.fix,
            "required": check.required,
            **check.details,
        }
        for check in (NOT_HERMES, *checks)
    }


def _verdict(passed: bool) -> str:
    return "pass" if passed else "hold"


def _change(judgement: Judgement, group: str) -> Object:
    review, verdict, change = judgement.review, judgement.verdict, judgement.review.change
    step, vouched = judgement.since_approval, verdict.vouched
    return {
        "id": change.id,
        "group": group,
        "name": wording.name(change),
        "unit": change.unit.path,
        "type": change.unit.type.value,
        "status": change.status,
        "moved_from": wording.moved_from(change),
        "moved_to": change.moved_to,
        "gated_because": change.gated_because or None,
        "before": change.before.digest,
        "after": change.after.digest,
        "verdict": _verdict(verdict.passed),
        "reasons": list(verdict.reasons),
        "severity": str(review.severity),
        "quorum": verdict.quorum,
        "signed": list(verdict.signed),
        "awaiting": list(verdict.awaiting),
        "signable": verdict.signable,
        "rejected": verdict.rejected,
        "vouched_by": vouched and vouched_by(vouched.source, vouched.commit, vouched.reviewers),
        "fetched": [each._asdict() for each in change.fetched],
        "publisher": publisher_object(review.publisher),
        "publisher_before": publisher_object(review.publisher_before),
        **_observations(review),
        "approvals": [_approval(approval) for approval in verdict.approvals],
        "edit_signed_by": list(judgement.edit_signed_by),
        "since_approval": step and {"before": step.change.before.digest, **_observations(step)},
    }


def vouched_by(source: str, commit: str, reviewers: Iterable[str]) -> Object:
    return {"source": source, "commit": commit, "reviewers": list(reviewers)}


def publisher_object(publisher: Publisher) -> Object:
    name = publisher.name or None
    return {"state": publisher.state.value, "name": name, "reason": publisher.reason}


def _observations(review: Review) -> Object:
    unanalysed = {gap.path for gap in review.gaps}
    snippets = Snippets(review)
    return {
        "files": [_file(diff, diff.path not in unanalysed) for diff in review.files],
        "capabilities": [
            {
                "kind": capability.kind.value,
                "value": capability.value,
                "status": capability.status.value,
                "use": capability.use,
                "severity": str(capability.severity),
                "detail": capability.detail,
                "note": capability.note,
                "summary": str(describe(capability)),
                "locations": list(map(asdict, snippets.showing(capability))),
            }
            for capability in review.capabilities
        ],
        "findings": [
            *map(finding_object, review.findings),
            *(finding_object(opinion) | {"by": "reader"} for opinion in review.opinions),
        ],
        "acts": _acts(review),
        "gaps": list(map(asdict, review.gaps)),
    }


def _acts(review: Review) -> list[Object]:
    """Give each act, with the positions of its members in `capabilities` and `findings`."""
    lists = review.capabilities, review.findings
    position = {id(seen): index for listed in lists for index, seen in enumerate(listed)}
    return [
        {
            "severity": str(act.head.severity),
            "summary": wording.told(act).in_full,
            "capabilities": [position[id(m)] for m in act.members if not isinstance(m, Finding)],
            "findings": [position[id(m)] for m in act.members if isinstance(m, Finding)],
        }
        for act in acts(review)
    ]


def finding_object(finding: Finding) -> Object:
    return {
        **asdict(finding),
        "severity": str(finding.severity),
        "locations": list(map(asdict, finding.locations)),
    }


def _file(diff: FileDiff, analysed: bool) -> Object:
    old, new = diff.pair.old, diff.pair.new
    return {
        "path": diff.path,
        "status": diff.pair.status,
        "analysed": analysed,
        "old_path": old.path if old else None,
        "old_mode": old.mode.value if old else None,
        "new_mode": new.mode.value if new else None,
        "notes": list(diff.notes),
        "diff": "\n".join([*lines.unified(diff), ""]),
    }


def _approval(approval: Approval) -> Object:
    return {
        "reviewer": approval.reviewer,
        "decision": approval.decision.value,
        "valid": approval.valid,
        "reason": approval.reason,
        "basis": approval.basis,
        "before": approval.before,
        "after": approval.after,
        "note": approval.note,
        "time": approval.time,
        "path": approval.path,
    }
