"""The content of an evidence sheet, for every format.

A sheet claims nothing that was not observed. It says "not run", "unverified" or "unknown".
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from skillgate import __version__
from skillgate.core.model import Judgement, Kind, Report, Review
from skillgate.report import wording
from skillgate.report.json import NOT_HERMES
from skillgate.report.options import Options
from skillgate.report.sentences import Sentence

FORMAT_VERSION = 1
_TITLE = "Skill change evidence sheet"
_CAVEAT = (
    "This sheet records one run and is not itself signed. It comes from reading the files: "
    "no skill was run, and no author's or agent's summary was used."
)

_UNKNOWN = [Sentence("unknown")]
_KINDS = {
    Kind.COMMAND: "New commands",
    Kind.PATH: "New paths",
    Kind.NETWORK: "New network destinations",
    Kind.DEPENDENCY: "New dependencies",
    Kind.PERMISSION: "New permissions",
    Kind.HOOK: "New hooks",
}

Rows = dict[str, list[Sentence]]


class Section(NamedTuple):
    title: Sentence
    rows: Rows


class Form(NamedTuple):
    title: str
    passed: bool
    sections: list[Section]
    caveat: str


def form(report: Report, options: Options) -> Form:
    return Form(_TITLE, report.passed, list(_sections(report, options)), _CAVEAT)


def _sections(report: Report, options: Options) -> Iterator[Section]:
    yield Section(Sentence("Run"), _run(report, options))
    for judgement in report.in_reading_order:
        name = wording.name(judgement.review.change)
        yield Section(Sentence("Change to ", name), _change(judgement))


def words(*texts: str) -> list[Sentence]:
    return [Sentence(text) for text in texts]


def _value(text: str | None, after: str = "") -> list[Sentence]:
    return [Sentence("", text, after)] if text else _UNKNOWN


def _run(report: Report, options: Options) -> Rows:
    setting = next((c for c in report.environment if c.key == NOT_HERMES.key), NOT_HERMES)
    state = "not run" if setting.state == "not_checked" else setting.state
    write_approval = words(*filter(None, (state, setting.reason)))
    if setting.state != "not_checked":
        write_approval.append(Sentence("Source: ", setting.source))
    if setting.fix:
        write_approval.append(Sentence("Fix: ", setting.fix))
    remarks = [remark.text for remark in wording.remarks(report)]
    return {
        "Decision": words(f"{wording.verdict_word(report.passed)}. {wording.headline(report)}."),
        "Permitted next action": _next_action(report),
        "Time and zone": _time(options.run.time),
        "Operator": _value(options.run.operator, " (unverified)"),
        "Reviewer": _reviewers(report.changes),
        "Tool version": _value(f"skillgate {__version__}"),
        "Hermes version": _value(setting.details["hermes_version"]),
        "Hermes profile": _value(setting.details["profile"]),
        "Effective write_approval": write_approval,
        "Before revision": _value(report.before),
        "After revision": _value(report.after),
        "Complete diff": _value(options.whole_report),
        "Test of the skill's behaviour": words("not run"),
        "Notes": words(*remarks, *wording.outside_the_gate(report)) or words("none"),
        "Sheet format": words(str(FORMAT_VERSION)),
    }


def _time(time: datetime | None) -> list[Sentence]:
    if time is None:
        return _UNKNOWN
    return _value(time.isoformat(timespec="seconds"), f" ({time.tzname() or 'zone unknown'})")


def _next_action(report: Report) -> list[Sentence]:
    if not report.passed:
        return words("HOLD. Do not merge, install or load this change.")
    if not report.changes:
        return words("None is needed: the gate has nothing to release.")
    # The after revision may be a working tree, which can change and keep its name.
    return words("Apply exactly the content with the after digests. Any edit needs a new review.")


def _reviewers(judgements: tuple[Judgement, ...]) -> list[Sentence]:
    entries = (
        Sentence("", a.reviewer, f" ({a.decision}, {wording.basis(a)})")
        for judgement in judgements
        for a in judgement.verdict.approvals
    )
    return list(dict.fromkeys(entries)) or words("none recorded")


def _change(judgement: Judgement) -> Rows:
    review, verdict, change = judgement.review, judgement.verdict, judgement.review.change
    standing = (remark.text for remark in wording.standing(judgement))
    findings = [
        Sentence(
            f"{finding.severity}: {finding.message} ",
            wording.place(finding.locations[0]) if finding.locations else finding.rule,
        )
        for finding in review.findings
    ]
    step = judgement.since_approval
    accepted = verdict.passed and bool(verdict.signed or verdict.vouched)
    return {
        "Decision": words(wording.state(verdict), *standing),
        "Change": _value(change.id, f" ({wording.change_summary(review)})"),
        "Before digest": _value(change.before.digest),
        "After digest": _value(change.after.digest),
        **({"Publisher": words(signature)} if (signature := wording.publisher(review)) else {}),
        "Files reviewed": _files(review) or words("none"),
        **({wording.step_title(judgement): _files(step)} if step else {}),
        **{title: _gained(review, kind) for kind, title in _KINDS.items()},
        "Not analysed": [Sentence("", gap.path, f" ({gap.reason})") for gap in review.gaps]
        or words("none"),
        "Unresolved findings": findings if findings and not accepted else _nothing(review),
        **({"Findings in the approved content": findings} if findings and accepted else {}),
    }


def _files(review: Review) -> list[Sentence]:
    unanalysed = {gap.path for gap in review.gaps}
    entries = []
    for diff in review.files:
        status = wording.file_status(diff)
        if diff.path in unanalysed:
            status += ", not analysed"
        entries.append(Sentence("", diff.path, f" ({status})"))
    return entries


def _gained(review: Review, kind: Kind) -> list[Sentence]:
    items = [wording.item_of(capability) for capability in review.gained if capability.kind is kind]
    return [
        Sentence(f"{severity}: {start}", value, f"{end} ({aside})" if aside else end)
        for severity, (start, value, end), aside, *_ in items
    ] or _nothing(review)


def _nothing(review: Review) -> list[Sentence]:
    """Say that nothing was found, or that this is unknown because some file was not analysed."""
    if not review.is_analysed:
        return words("unknown: none detected, but not everything was analysed")
    return words("none detected")
