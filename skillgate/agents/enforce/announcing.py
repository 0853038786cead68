"""Starting the sender of notices for each change that is new. `review/notify.py` is the sender."""

import json
import subprocess
import sys
from collections.abc import Iterator

from skillgate.agents.enforce.gate import Gate
from skillgate.core.model import Change


class Announcement:
    """Made under the lock, which marks the changes as announced. Sent once the lock is free."""

    def __init__(self, gate: Gate) -> None:
        waiting = dict(_waiting(gate))
        fresh = waiting.keys() - set(gate.records.announced)
        gate.records.announced = list(waiting)
        command = gate.ledger.authority.policy.agent.notify
        self._job = {
            "runtime": gate.home.runtime,
            "home": str(gate.home.path),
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


def _waiting(gate: Gate) -> Iterator[tuple[str, str]]:
    """The id and the unit of each change. Staged records go by their own ids."""
    yield from ((h.id, h.unit.path) for h in gate.records.pending() if h.kind in ("draft", "drift"))
    yield from ((record.id, gate.home.name(record.path)) for record in gate.home.staged())
    for unit, state in gate.home.standing_instructions().items():
        if state.digest != gate.records.digest(unit):
            yield Change(unit, gate.ledger.signed(unit), state).id, unit.path
