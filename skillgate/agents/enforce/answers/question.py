"""A request from the guard, put to one ledger that has just been swept."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skillgate.agents.enforce.drift import Sweep
from skillgate.agents.enforce.gate import Gate

Request = Mapping[str, Any]


class Question(NamedTuple):
    gate: Gate
    swept: Sweep
    request: Request

    @property
    def session(self) -> str:
        return session_of(self.request)

    def is_near(self, path: str) -> bool:
        """Whether the conversation that asks loads from the place where a unit lies."""
        return self.gate.home.loads(path, self.request.get("folders") or ())


def session_of(request: Request) -> str:
    """Name the conversation that asks. The empty name is kept for what no agent wrote."""
    return str(request.get("asker") or "unknown")
