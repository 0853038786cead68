"""A runtime's own queue in a home with no ledger. The disk stands in for one, and is only read."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Records
from skillgate.agents.ledger.store import Store
from skillgate.agents.runtimes.interface import Home
from skillgate.core.model import File, Snapshot
from skillgate.core.policy.agent import AgentPolicy


@contextmanager
def unguarded(home: Home) -> Iterator[Gate]:
    """Give the gate as it would be just after an install, but with no reviewer."""
    survey = Survey(home, AgentPolicy(), None)
    records = Records(home.runtime, unadopted=[home.name(place.path) for place in home.places])
    for unit, state in survey.present.items():
        records.adopt(unit, state.digest, statement="")
    yield Gate(home, Ledger(home.state, records, _OnDisk(home, survey)))


class _OnDisk(Store):
    def __init__(self, home: Home, survey: Survey) -> None:
        super().__init__(home.state)
        self._survey = survey
        self._states = {(state.root, state.digest): state for state in survey.present.values()}

    def _snapshot(self, root: str, digest: str) -> Snapshot:
        return self._states.get((root, digest), Snapshot(root))

    def chunks(self, file: File) -> Iterator[bytes]:
        return self._survey.read(file) if file.content is None else super().chunks(file)
