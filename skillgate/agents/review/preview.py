"""A runtime's own queue in a home with no ledger. The disk stands in for one, and is only read."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Ledger, Signed
from skillgate.agents.ledger.store import Store
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import File, Snapshot


@contextmanager
def unguarded(home: Home) -> Iterator[Gate]:
    """The gate as it would be just after an install, but with no reviewer."""
    gate = Gate(home, Ledger())
    survey = Survey(home, gate.authority.policy.agent, None)
    gate.store = _OnDisk(home, survey)
    for unit, state in survey.present.items():
        gate.ledger.signed[unit] = Signed(unit, state.digest, [], "", adopted=True)
    yield gate


class _OnDisk(Store):
    def __init__(self, home: Home, survey: Survey) -> None:
        super().__init__(home.state)
        self._survey = survey
        self._states = {(state.root, state.digest): state for state in survey.present.values()}

    def _snapshot(self, root: str, digest: str) -> Snapshot:
        return self._states.get((root, digest), Snapshot(root))

    def chunks(self, file: File) -> Iterator[bytes]:
        return self._survey.read(file) if file.content is None else super().chunks(file)
