"""Checking the revocations that a ledger's events list against the statements that it stores."""

from collections.abc import Iterator
from contextlib import suppress

from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.store import Store
from skillgate.core.approval.revocation import Register, Revocation
from skillgate.core.approval.statement import MalformedStatementError


class CheckedRegister(Register):
    """The agent's own revocations and lifts, each judged by the gate as it was on its arrival."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self.problems: dict[str, str] = {}  # why a statement does not count, by its id
        for name, policy in ledger.records.revocation_statements.items():
            envelope = ledger.store.envelope(name)
            if not (envelope.statement and envelope.signature):
                self.problems[name] = "its statement or signature is missing"
            elif not envelope.hash.startswith(name):
                self.problems[name] = "its statement was edited"
            elif problem := self.add(envelope, ledger.authority_at(policy)):
                self.problems[name] = problem


def left_out(ledger: Ledger, register: CheckedRegister) -> Iterator[tuple[str, Revocation]]:
    """Give each stored revocation that is not lifted, and that the events do not enforce."""
    records = ledger.records
    for name, said in _stored(ledger.store):
        if said.lifts or name in register.lifted or name in records.interrupted:
            continue
        if any((name, target.digest) not in records.revoked for target in said.targets):
            yield name, said


def _stored(store: Store) -> Iterator[tuple[str, Revocation]]:
    for name in store.envelope_names():
        with suppress(MalformedStatementError):  # Most of them are approvals.
            yield name, Revocation.decode(store.envelope(name).statement)
