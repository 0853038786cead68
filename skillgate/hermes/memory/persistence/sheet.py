"""The sheet of a supervised persistence test, and the file it is kept in."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

from skillgate.core import atomic
from skillgate.core.errors import StorageError, UsageError
from skillgate.core.limits import SETTINGS_BYTES
from skillgate.core.policy import schema
from skillgate.hermes.memory.store import Target

FORMAT = 2


class Step(StrEnum):
    SAVE = "save"
    RECALL = "recall"
    HISTORY = "history"
    CORRECTION = "correction"
    DELETION = "deletion"


# The steps that end with an answer from the model, which a reviewer has to judge.
_ANSWERED = (Step.RECALL, Step.CORRECTION, Step.DELETION)


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNVERIFIED = "unverified"
    NOT_RUN = "not_run"


@dataclass(frozen=True)
class Record:
    """What the disk showed of one step, at one time."""

    step: Step
    status: Status
    observed: str
    time: float = 0.0
    conversations: tuple[str, ...] = ()
    revision: str = ""  # of the curated file: its SHA-256, "absent" or "unknown"
    retained_in: tuple[str, ...] = ()  # other surfaces that hold either entry
    unknown: tuple[str, ...] = ()  # surfaces that could not be read
    absent_from: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()  # changes to memory, beside one that was made as asked
    seen: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # masked quotations, by kind


@dataclass(frozen=True)
class Stated:
    """What the operator said, which nothing has checked."""

    about: str
    text: str
    time: float


@dataclass(frozen=True)
class Part:
    """A section of a skill's evidence sheet. Each entry is the parts of a sentence."""

    title: str
    rows: Mapping[str, tuple[tuple[str, ...], ...]]

    @classmethod
    def of(cls, title: object, rows: Mapping[str, Iterable[Iterable[str]]]) -> Self:
        return cls(str(title), {label: tuple(map(tuple, row)) for label, row in rows.items()})


@dataclass(frozen=True)
class SkillReview:
    passed: bool
    parts: tuple[Part, ...]
    time: float


@dataclass(frozen=True)
class Sheet:
    """One persistence test. Records, statements and reviews are added, and the rest is fixed."""

    home: str
    profile: str
    hermes_revision: str  # as the operator stated it
    target: Target
    expected: str
    corrected: str
    started_at: float
    records: tuple[Record, ...] = ()
    detected: Mapping[str, str] = field(default_factory=dict)
    # What memory held at the start, as salted hashes. A sheet of format 1 does not know.
    baseline: tuple[str, ...] | None = None
    stated: tuple[Stated, ...] = ()
    skill_reviews: tuple[SkillReview, ...] = ()

    def said(self, about: str) -> list[str]:
        return [statement.text for statement in self.stated if statement.about == about]

    def latest(self, step: Step) -> Record:
        made = (record for record in reversed(self.records) if record.step is step)
        return next(made, Record(step, Status.NOT_RUN, "Nothing is recorded."))

    def with_record(self, record: Record) -> Self:
        return replace(self, records=(*self.records, record))

    def with_review(self, review: SkillReview) -> Self:
        return replace(self, skill_reviews=(*self.skill_reviews, review))

    def judgement(self, record: Record) -> str:
        """Return what a reviewer said of this record's output, and not of an earlier one."""
        earlier = [r for r in self.records if r.step is record.step and r.time <= record.time]
        output = record.seen.get("output")
        since = max((r.time for r in earlier if r.seen.get("output") != output), default=0)
        said = [s for s in self.stated if s.about == f"{record.step}.judged" and s.time > since]
        first_shown = min((r.time for r in earlier if r.time > since), default=0)
        return next((s.text for s in reversed(said) if s.time >= first_shown), "")

    @property
    def open_points(self) -> list[str]:
        """All that must be settled before the operator's next action is permitted."""
        points = []
        for step in Step:
            record = self.latest(step)
            if record.status is not Status.PASSED:
                points.append(f"The {step} step is {record.status.replace('_', ' ')}.")
            elif step in _ANSWERED and not record.seen.get("output"):
                points.append(f"No output of a new conversation is recorded for the {step} step.")
            elif step in _ANSWERED and (verdict := self.judgement(record)) != "right":
                points.append(f"The output of the {step} step is {verdict or 'not judged'}.")
        if self.skill_reviews and not self.skill_reviews[-1].passed:
            points.append("The skill's change is held.")
        return points

    @property
    def passed(self) -> bool:
        """Whether nothing is open and a next action is stated. If not, the sheet says HOLD."""
        return not self.open_points and bool(self.said("next_action"))


def save(sheet: Sheet, path: Path) -> None:
    document = json.dumps({"format": FORMAT, **asdict(sheet)}, indent=2)
    if len(document) >= SETTINGS_BYTES:
        raise StorageError(f"{path} would be too large to open again.", "Start another sheet.")
    atomic.write_file(path, f"{document}\n".encode())


def load(path: Path) -> Sheet:
    if not path.is_file():
        raise UsageError(
            f"There is no evidence sheet at {path}.",
            "Begin one with `skillgate memory evidence start`, or name it with --sheet.",
        )
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(SETTINGS_BYTES))
        if stored.pop("format") not in (1, FORMAT):
            raise ValueError
        sheet = schema.convert(Sheet, stored)
        timed: tuple[Record | Stated | SkillReview, ...]
        timed = (*sheet.records, *sheet.stated, *sheet.skill_reviews)
        times = (sheet.started_at, *(each.time for each in timed))
        if not all(0 <= time < 2**35 for time in times):  # beyond that, no date can be printed
            raise ValueError
        return sheet
    except OSError as error:
        raise StorageError(f"Could not read {path}: {error.strerror}.", "Check it.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise StorageError(
            f"{path} is not an evidence sheet of format 1 or {FORMAT}.",
            "It was left as it is. Name another with --sheet, or upgrade skillgate.",
        ) from error
