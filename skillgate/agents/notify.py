"""Running the policy's notify command once for each new held change.

The commands run in a process of their own, so that a slow one cannot hold up the agent.
"""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from skillgate.agents.ledger import records
from skillgate.agents.ledger.guarded import Gate
from skillgate.agents.ledger.records import Ledger
from skillgate.text import visible

FAILED = "notify failed"
_WAIT_SECONDS = 3
_COMMAND_SECONDS = 60


class Announcement:
    """Made under the lock, which marks the changes as announced. Sent once the lock is free."""

    def __init__(self, gate: Gate) -> None:
        home = gate.home
        waiting = {h.id: h.unit.path for h in gate.ledger.pending() if h.kind in ("draft", "drift")}
        for record in home.staged():
            waiting[record.id] = home.name(record.path)
        fresh = waiting.keys() - set(gate.ledger.announced)
        gate.ledger.announced = list(waiting)
        command = gate.authority.policy.agent.notify
        self._job = {
            "state": str(home.state),
            "command": command,
            "profile": home.profile or "",
            "show": shlex.join((*home.command, "show")),
            "changes": {id: unit for id, unit in waiting.items() if id in fresh and command},
        }

    def send(self) -> None:
        if not self._job["changes"]:
            return
        sender = subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            sender.communicate(json.dumps(self._job).encode(), _WAIT_SECONDS)


def _main() -> None:
    job = json.load(sys.stdin)
    state = Path(job["state"])
    for id, unit in job["changes"].items():
        message = f"skillgate holds a change to {visible(unit)}. See: {job['show']} {visible(id)}"
        about = {"CHANGE": id, "UNIT": unit, "PROFILE": job["profile"], "MESSAGE": message}
        try:
            subprocess.run(
                job["command"],
                input=f"{message}\n".encode(),
                env=os.environ | {f"SKILLGATE_{key}": visible(text) for key, text in about.items()},
                cwd=state,
                timeout=_COMMAND_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            # The error's own text would repeat the command, which may hold a token.
            why = (
                getattr(error, "strerror", None)
                or f"status {getattr(error, 'returncode', 'timeout')}"
            )
            with records.lock(state):
                book = Ledger.read(state)
                book.record(FAILED, unit, id, note=why)
                book.write(state)


if __name__ == "__main__":
    _main()
