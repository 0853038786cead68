"""Starting to count the signatures of a repository. That is a signed edit to the policy."""

from dataclasses import dataclass

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.hook import background
from skillgate.agents.ledger.mirrors import mirror_of
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.review import queue
from skillgate.agents.review.desk import LedgerDesk
from skillgate.agents.review.sources import syncing
from skillgate.agents.runtimes.interface import Home
from skillgate.core import atomic
from skillgate.core.approval.desk import Choice, Outcome, sign
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, Decision
from skillgate.core.policy.editing import edited
from skillgate.core.policy.trusted import Trusted


@dataclass(frozen=True)
class Trust:
    trusted: Trusted
    outcomes: list[Outcome]  # of the signature on the policy
    passed: bool  # False while the policy's quorum is not met
    revoked: list[syncing.Result]  # what the source's revocations took out of use


def trust(home: Home, trusted: Trusted, key: SigningKey) -> Trust:
    """Sign what `examine` found into the agent's policy."""
    desk = LedgerDesk(home)
    with opened(home) as gate:
        desk.authority = gate.ledger.authority
        desk.reviewer(key.public)
        change = _edit_policy(gate, trusted)
    outcomes: list[Outcome] = []
    if change.before != change.after:
        (case,) = desk.cases(
            lambda gate: (i for i in queue.waiting(gate) if i.held.id == change.id)
        )
        (outcomes,) = sign([Choice(case, Decision.APPROVE)], key)
    with opened(home, read_only=True) as gate:
        is_in_force = trusted in gate.ledger.authority.policy.trusted_by_agent
        mirror = mirror_of(gate.ledger, trusted)
    if not is_in_force:
        return Trust(trusted, outcomes, False, [])
    revoked = syncing.revoke_only(home, mirror)
    background.schedule_sync(str(home.path), background.SYNC_INTERVAL_SECONDS)
    return Trust(trusted, outcomes, True, revoked)


def _edit_policy(gate: Gate, trusted: Trusted) -> Change:
    """Write it into the policy on disk, where it waits for a signature like any edit."""
    if gate.noted()[POLICY].digest != gate.records.digest(POLICY):
        raise UsageError(
            "The agent's policy has an edit that is not approved.",
            "Approve it, or run `skillgate agent restore skillgate`, and run this again.",
        )

    mirror_of(gate.ledger, trusted).update()
    file = gate.home.state / "policy.toml"
    atomic.write_file(file, edited(file.read_bytes(), trusted.add_to), PRIVATE)
    return Change(POLICY, gate.ledger.signed(POLICY), gate.noted()[POLICY])
