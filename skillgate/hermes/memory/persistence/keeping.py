"""Keeping a sheet: starting it, adding a note, and recording a step. Each saves the file."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from skillgate.core.errors import FileError, UsageError
from skillgate.hermes import settings
from skillgate.hermes.home import Home, locate
from skillgate.hermes.memory import store
from skillgate.hermes.memory.persistence import evidence, sheet
from skillgate.hermes.memory.persistence.quoting import Quoter
from skillgate.hermes.memory.persistence.sheet import Sheet, Status, Step
from skillgate.hermes.memory.policy import PolicyChooser
from skillgate.hermes.memory.trace.phrase import Phrase

Statements = Iterable[tuple[str, str]]  # each is what it is about, and the operator's words

# The steps that take a step's entry out of memory again.
_UNDONE_BY = {
    Step.SAVE: (Step.CORRECTION, Step.DELETION),
    Step.RECALL: (Step.CORRECTION, Step.DELETION),
    Step.HISTORY: (Step.CORRECTION, Step.DELETION),
    Step.CORRECTION: (Step.DELETION,),
}


class Saved(NamedTuple):
    """A sheet as it was saved, with the step that was recorded, if any."""

    sheet: Sheet
    notices: tuple[str, ...]
    step: Step | None = None

    @property
    def passed(self) -> bool:
        """Whether this one action succeeded. The whole sheet may still be held."""
        return self.step is None or self.sheet.latest(self.step).status is Status.PASSED


def start(
    path: Path,
    home: Home,
    policies: PolicyChooser,
    statements: Statements,
    *,
    target: store.Target,
    expected: str,
    corrected: str,
    revision: str,
) -> Saved:
    """Begin a new sheet, with the two entries that the test will use."""
    if os.path.lexists(path):
        raise UsageError(
            f"{path} exists, and the entries of a sheet cannot be changed.",
            "Name a new file with --sheet.",
        )
    chosen, now = policies.for_home(home.path), time.time()
    started = evidence.start(
        settings.load(home),
        chosen.policy,
        target=target,
        expected=expected,
        corrected=corrected,
        revision=revision,
        now=now,
    )
    started = evidence.with_statements(started, statements, chosen.policy, now)
    sheet.save(started, path)
    return Saved(started, chosen.notices)


def note(path: Path, policies: PolicyChooser, statements: Statements) -> Saved:
    """Add the operator's statements. The home need not be there: a reviewer may lack it."""
    kept = sheet.load(path)
    chosen = policies.for_home(Path(kept.home))
    kept = evidence.with_statements(kept, statements, chosen.policy, time.time())
    sheet.save(kept, path)
    return Saved(kept, chosen.notices)


def record(
    path: Path,
    step: Step,
    policies: PolicyChooser,
    *,
    home: Home | None,
    state_folder: str,
    expected_output: str,
    judged: str,
) -> Saved:
    """Record what the disk shows of a step, and the reviewer's judgement of its output.

    `state_folder` names the guard's folder in the home, whose drafts are searched too.
    """
    kept, now = sheet.load(path), time.time()
    home = home or locate(Path(kept.home), kept.profile)
    if home.path.resolve() != Path(kept.home):
        raise UsageError(
            f"This sheet is for {kept.home}, not {home.path}.", "Leave out --home and --profile."
        )
    policy, _, notices = policies.for_home(home.path)
    statements = ((f"{step}.expected_output", expected_output), (f"{step}.judged", judged))
    kept = evidence.with_statements(kept, statements, policy, now)
    if _is_over(kept, step, is_judging=bool(judged or expected_output)):
        notices += (
            f"The {step} step passed earlier, and the test has moved on since. Its record was "
            "kept, and a judgement applies to the output in that record.",
        )
    else:
        quoter = Quoter(kept, settings.load(home), policy)
        kept = kept.with_record(evidence.observe(quoter, step, home.path / state_folder, now))
    sheet.save(kept, path)
    return Saved(kept, notices, step)


def _is_over(kept: Sheet, step: Step, *, is_judging: bool) -> bool:
    """Whether a step passed, and the disk can no longer show it because the test has moved on."""
    earlier = kept.latest(step)
    if earlier.status is not Status.PASSED or step not in _UNDONE_BY:
        return False
    later = [r for r in kept.records if r.step in _UNDONE_BY[step] and r.time > earlier.time]
    if any(each.status is Status.PASSED for each in later):
        return True
    # With no later step and no judgement, an entry that has vanished is a failure to record.
    return bool(later or is_judging) and _is_gone(kept, step)


def _is_gone(kept: Sheet, step: Step) -> bool:
    phrase = Phrase(kept.corrected if step is Step.CORRECTION else kept.expected)
    try:
        entries = store.read(Path(kept.home), kept.target)
    except FileError:
        return False  # Recording the step reports the file.
    return not any(phrase.within(entry.text) for entry in entries)
