"""How long ago an agent last heard from each repository that it trusts."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from skillgate.agents.enforce.opening import read_ledger
from skillgate.agents.hook.background import SYNC_INTERVAL_SECONDS
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.core.text import count

_AGES = (("day", 86400), ("hour", 3600), ("minute", 60))


class LastSync(NamedTuple):
    source: str
    time: str | None  # None if it has never been synced
    seconds_ago: int | None

    @property
    def is_overdue(self) -> bool:
        return self.seconds_ago is None or self.seconds_ago > SYNC_INTERVAL_SECONDS

    @property
    def sentence(self) -> str:
        if self.seconds_ago is None:
            return f"No sync with {self.source} is recorded."
        ages = (count(self.seconds_ago // s, unit) for unit, s in _AGES if self.seconds_ago >= s)
        return f"The last sync with {self.source} was {next(ages, 'less than a minute')} ago."


def last_syncs(home: Home) -> list[LastSync]:
    """Say when a guarded home last synced with each of its sources. This takes no lock."""
    return of_ledger(read_ledger(home))


def of_ledger(ledger: Ledger) -> list[LastSync]:
    found = []
    for trusted in ledger.authority.policy.trusted_by_agent:
        time = ledger.records.synced.get(trusted.gate)
        found.append(LastSync(trusted.source, time, _seconds_since(time) if time else None))
    return found


def checks(home: Home, ledger: Ledger) -> Iterator[Check]:
    """Give `doctor` a line for each source."""
    for last in of_ledger(ledger):
        if last.is_overdue:
            detail = f"{last.sentence} The agent knows of no later revocation."
            yield Check("sync", "warning", detail, f"Run `{shlex.join(home.command)} sync`.")
        else:
            yield Check("sync", "ok", last.sentence)


def _seconds_since(time: str) -> int:
    return max(0, int((datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()))
