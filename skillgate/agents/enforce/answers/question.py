"""A request from the guard, put to one ledger that has just been swept."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skillgate.agents.enforce.drift import Sweep
from skillgate.agents.enforce.gate import Gate
from skillgate.core.model import Change, Fall

Request = Mapping[str, Any]


class Question(NamedTuple):
    gate: Gate
    swept: Sweep
    request: Request
    # In a shared folder: what this ledger lets load, and the home that asks has revoked.
    revoked_by_asker: Sequence[tuple[Change, Fall]] = ()

    @property
    def session(self) -> str:
        return session_of(self.request)

    def refused(self) -> list[Change]:
        """List what the home that asks may not load, less what waits in a folder it is not in."""
        gate, reached = self.gate, reached_by(self.request)
        own = (
            change
            for change in gate.refused()
            if not gate.waits_for_entry(change) or gate.home.loads(change.unit.path, reached)
        )
        return [*own, *(change for change, _ in self.revoked_by_asker)]

    def fall_of(self, change: Change) -> Fall | None:
        """Return why a refused change's result is revoked, or None if it is only unsigned."""
        revoked = self.gate.ledger.revoked(change.unit, change.after)
        return revoked.fall if revoked else dict(self.revoked_by_asker).get(change)

    def is_near(self, path: str) -> bool:
        """Whether the conversation that asks loads from the place where a unit lies."""
        return self.gate.home.loads(path, self.request.get("folders") or ())


def reached_by(request: Request) -> list[str]:
    """List the folders that a conversation works in, and the paths that its call names."""
    return [*(request.get("folders") or ()), *request.get("paths", ())]


def session_of(request: Request) -> str:
    """Name the conversation that asks. The empty name is kept for what no agent wrote."""
    return str(request.get("asker") or "unknown")
