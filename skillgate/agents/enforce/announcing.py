"""Starting the sender of notices for each change that is new. `review/notify.py` is the sender."""

import json
import subprocess
import sys
from collections.abc import Iterator

from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import Change


class Announcement:
    """The notices for new changes. Make it under the lock, and send it once the lock is free."""

    def __init__(self, home: Home, ledger: Ledger) -> None:
        waiting = dict(_waiting(home, ledger))
        fresh = waiting.keys() - set(ledger.records.announced)
        ledger.records.announced = list(waiting)
        command = ledger.authority.policy.agent.notify
        self._job = {
            "runtime": home.runtime,
            "home": str(home.path),
            "command": command,
            "changes": {id: unit for id, unit in waiting.items() if id in fresh and command},
        }

    def send(self) -> None:
        if not self._job["changes"]:
            return
        # The shell ends at once, and leaves the sender with no parent that must wait for it.
        detached = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh"]
        subprocess.run(
            [*detached, sys.executable, "-E", "-P", "-m", "skillgate.agents.review.notify"],
            input=json.dumps(self._job).encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _waiting(home: Home, ledger: Ledger) -> Iterator[tuple[str, str]]:
    """Give the id and the unit of each change. Staged records go by their own ids."""
    yield from (
        (h.id, h.unit.path) for h in ledger.records.pending() if h.kind in ("draft", "drift")
    )
    yield from ((record.id, home.name(record.path)) for record in home.staged())
    for unit, state in home.standing_instructions().items():
        if state.digest != ledger.records.digest(unit):
            yield Change(unit, ledger.signed(unit), state).id, unit.path
