"""A sheet as people read it. What was not observed is shown as not run, unverified or unknown."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from skillgate.hermes.memory import rules
from skillgate.hermes.memory.persistence.sheet import Record, Sheet, Status, Step
from skillgate.hermes.memory.store import FILES
from skillgate.report.evidence import Form, Rows, Section, words
from skillgate.report.sentences import Sentence

_CAVEAT = (
    "Each step says what the disk showed when it was recorded. Matching output is no proof: a "
    'model can guess. What is marked "stated" is the operator\'s word. This sheet is not signed.'
)
_TO_DO = {
    Step.SAVE: "ask Hermes to remember the entry",
    Step.RECALL: "ask for it in a new conversation",
    Step.HISTORY: "let the saving conversation end its turn",
    Step.CORRECTION: "ask Hermes to correct the entry, and ask for it in a new conversation",
    Step.DELETION: "ask Hermes to forget it, and ask for it in a new conversation",
}
_OF_THE_WHOLE = ("Permitted next action", "Sheet format")  # which one sheet says once
_WRITE = {
    "receipt": "Tool's receipt",
    "stored": "Stored wording",
    "other_changes": "Other changes to memory",
}
_ANSWER = {
    "new_conversation": "New conversation",
    "memory_given": "Memory it was given",
    "history_given": "History it was given",
    "prompt": "Prompt",
    "output": "Actual output",
}
_QUOTED = {
    Step.SAVE: _WRITE,
    Step.RECALL: _ANSWER,
    Step.HISTORY: {},
    Step.CORRECTION: _WRITE | {"conflicts": "Conflicts"} | _ANSWER,
    Step.DELETION: _WRITE | _ANSWER | {"reuse": "Unexplained reuse"},
}


def headline(sheet: Sheet) -> str:
    passed = sum(sheet.latest(step).status is Status.PASSED for step in Step)
    return f"Persistence test: {passed} of {len(Step)} steps passed"


def form(sheet: Sheet, only: Step | None = None) -> Form:
    if only:
        sections = [_step(sheet, only)]
    else:
        sections = [_heading(sheet), *(_step(sheet, step) for step in Step), _retention(sheet)]
        sections += [*_skill(sheet), _closing(sheet)]
    return Form(headline(sheet), sheet.passed, sections, _CAVEAT)


def _values(texts: Iterable[str], otherwise: str = "unknown", after: str = "") -> list[Sentence]:
    lines = (line for text in texts for line in text.split("\n") if line.strip())
    return [Sentence("", line, after) for line in lines] or words(otherwise)


def _stated(texts: Iterable[str], otherwise: str = "unknown") -> list[Sentence]:
    return [Sentence(f"{text} (stated)") for text in texts if text] or words(otherwise)


def _heading(sheet: Sheet) -> Section:
    def stated(about: str) -> list[Sentence]:
        return _stated(sheet.said(about)[-1:])

    def detected(key: str) -> list[Sentence]:
        return _values([sheet.detected.get(key, "")])

    ids = [sheet.latest(Step.SAVE).conversations, sheet.latest(Step.RECALL).conversations]
    boundary = [f"{a} saved it; {b} began afresh" for a, b in zip(*ids, strict=False)]
    rows = {
        "Date, time and zone": _values([sheet.detected.get("time") or time(sheet.started_at)]),
        "Operator": stated("operator"),
        "Reviewer": stated("reviewer"),
        "Installed Hermes, detected": detected("hermes"),
        **({"Hermes revision": _stated([sheet.hermes_revision])} if sheet.hermes_revision else {}),
        "Documentation reference": stated("documentation"),
        "Profile": _values([sheet.profile]),
        "Home": _values([sheet.home]),
        "Store": _values([str(Path(sheet.home, FILES[sheet.target]))]),
        "Memory provider": detected("provider"),
        "Effective memory.write_approval": detected("memory_write_approval"),
        "Effective skills.write_approval": detected("skills_write_approval"),
        "Fictional input": stated("input"),
        "Expected entry": _values([sheet.expected]),
        "Its correction": _values([sheet.corrected]),
        "Authorised by": stated("authorised_by"),
        "First conversation boundary": _values(boundary, "unverified"),
    }
    return Section(Sentence("The test"), rows)


def _step(sheet: Sheet, step: Step) -> Section:
    record = sheet.latest(step)
    rows: Rows = {"Result": words(f"{record.status.replace('_', ' ')}. {record.observed}")}
    if not record.time:
        rows["To do"] = words(f"{_TO_DO[step]}, then record {step}")
        return Section(Sentence(step.title()), rows)
    rows["Recorded"] = _values([time(record.time)])
    if record.conversations and record.conversations != record.seen.get("new_conversation"):
        rows["Conversation"] = _values(record.conversations)
    for kind, label in _QUOTED[step].items():
        if kind == "output":
            rows["Expected output"] = _stated(sheet.said(f"{step}.expected_output")[-1:])
        absent = "none" if kind in record.seen else "unknown"
        absent = "not run" if kind == "new_conversation" and record.seen else absent
        rows[label] = _values(record.seen.get(kind, ()), absent)
        if kind == "output":
            rows["Reviewer's judgement"] = _stated([sheet.judgement(record)], "unverified")
    if "stored" in _QUOTED[step]:
        rows["File revision"] = _values([record.revision])
    if earlier := [r for r in sheet.records if r.step is step and r is not record]:
        tries = (f"{time(r.time)}, {r.status}. {r.observed}" for r in earlier)
        rows["Earlier attempts"] = words(*tries, *(t for r in earlier for t in r.unexpected))
    return Section(Sentence(step.title()), rows)


def _retention(sheet: Sheet) -> Section:
    """Show where else the entries were kept when the latest step was recorded."""
    last = sheet.records[-1] if sheet.records else Record(Step.SAVE, Status.NOT_RUN, "")
    states = dict.fromkeys(last.absent_from, "checked, absent")
    states |= dict.fromkeys(last.retained_in, "checked, present")
    known = {
        k: v for k, v in rules.table("surfaces").items() if not FILES[sheet.target].endswith(k)
    }
    named = (s.about.removeprefix("surface.") for s in sheet.stated if "surface." in s.about)
    rows: Rows = {}
    for name in dict.fromkeys((*known, *named)):
        owner, expiry = known.get(name, ("unknown", "unknown"))
        usual = f"Owner: {owner}. Expires: {expiry}."
        keeping = next((f"{text} (stated)" for text in sheet.said(f"surface.{name}")[-1:]), usual)
        rows[name] = words(f"{states.get(name, 'unknown')}. {keeping}")
    return Section(Sentence("Other retention"), rows)


def _skill(sheet: Sheet) -> Iterator[Section]:
    if not sheet.skill_reviews:
        how = "not run. Add --sheet FILE to `check`, `diff` or `agent show`."
        yield Section(Sentence("Skill"), {"Review": words(how)})
    for part in (part for review in sheet.skill_reviews[-1:] for part in review.parts):
        rows = {k: [Sentence(*(*e, "")[:3]) for e in entries] for k, entries in part.rows.items()}
        rows = {label: entries for label, entries in rows.items() if label not in _OF_THE_WHOLE}
        yield Section(Sentence(f"Skill: {part.title}"), rows)


def _closing(sheet: Sheet) -> Section:
    points, permitted = sheet.open_points, sheet.said("next_action")[-1:]
    nothing = "HOLD. Nobody has stated a next action."
    rows = {
        "Where the evidence lies": _values([str(Path(sheet.home, "state.db"))], after=" (history)")
        + _stated(sheet.said("location"), "Other places: unknown"),
        "Notes": _stated(sheet.said("note"), "none"),
        "Permitted next action": words("HOLD", *points) if points else _stated(permitted, nothing),
    }
    return Section(Sentence("Outcome"), rows)


def time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
