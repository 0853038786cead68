"""Keeping each conversation's drafts in step with the disk, and apart from the others'."""

from collections.abc import Sequence

from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held
from skillgate.core.model import Change


class Stacks:
    """The drafts as they stand before a sweep. `session` is the conversation whose call ended."""

    def __init__(self, gate: Gate, session: str = "") -> None:
        self._gate, self._session = gate, session
        authors = {held.session for held in gate.records.open_drafts()}
        self._own = Workspace(gate, session=session) if authors & {"", session} else None
        self._others = [
            Workspace(gate, session=author, drafts=gate.records.drafts_by(author))
            for author in sorted(authors - {"", session})
        ]

    def add(self, found: Sequence[Change], origin: str, *, appends: bool = False) -> list[Held]:
        """Add what was `found` and put back to its author's drafts, and return those.

        An edit that no conversation made joins every draft, so that approving one does not lose it.
        """
        if not (self._own or self._others):
            return []
        expected = self._gate.ledger.expected_states()
        stacked = self._own.stack(expected, found, origin, appends=appends) if self._own else []
        for workspace in self._others:
            if self._session:
                workspace.stack(expected, (), origin)
            else:
                stacked += workspace.stack(expected, found, origin)
        return stacked
