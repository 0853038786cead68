"""The sheet of a supervised persistence test, and the file it is kept in."""

import json
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

from skillgate import atomic
from skillgate.errors import StorageError, UsageError
from skillgate.limits import SETTINGS_BYTES
from skillgate.memory.store import Target
from skillgate.policy import schema

FORMAT = 1


class Step(StrEnum):
    SAVE = "save"
    RECALL = "recall"
    HISTORY = "history"
    CORRECTION = "correction"
    DELETION = "deletion"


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


@dataclass(frozen=True)
class Sheet:
    """Everything but `records` is fixed before the test. Records are only ever added."""

    home: str
    profile: str
    hermes_revision: str  # as the operator stated it
    target: Target
    expected: str
    corrected: str
    started_at: float
    records: tuple[Record, ...] = ()

    def latest(self, step: Step) -> Record:
        made = (record for record in reversed(self.records) if record.step is step)
        return next(made, Record(step, Status.NOT_RUN, "Nothing is recorded."))

    def with_record(self, record: Record) -> Self:
        return replace(self, records=(*self.records, record))

    @property
    def passed(self) -> bool:
        return all(self.latest(step).status is Status.PASSED for step in Step)


def save(sheet: Sheet, path: Path) -> None:
    document = json.dumps({"format": FORMAT, **asdict(sheet)}, indent=2)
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
        if stored.pop("format") != FORMAT:
            raise ValueError
        sheet = schema.convert(Sheet, stored)
        times = (sheet.started_at, *(record.time for record in sheet.records))
        if not all(0 <= time < 2**35 for time in times):  # beyond that, no date can be printed
            raise ValueError
        return sheet
    except OSError as error:
        raise StorageError(f"Could not read {path}: {error.strerror}.", "Check it.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise StorageError(
            f"{path} is not an evidence sheet of format {FORMAT}.",
            "It was left as it is. Name another with --sheet, or upgrade skillgate.",
        ) from error
