"""Taking a trusted repository's revocations into the ledger, whether a sync or a pull brought them.

They count whatever else on the branch is held.
"""

from contextlib import suppress
from typing import NamedTuple

from skillgate.agents.enforce import retiring
from skillgate.agents.enforce.accepting import audited
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.mirrors import mirror_of, mirrors
from skillgate.agents.ledger.records import Receipt, Records
from skillgate.core.analyser import Analyser
from skillgate.core.errors import SkillgateError
from skillgate.core.model import Revocations, Unit
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.trust.catalogue import Catalogue


class Taken(NamedTuple):
    lifted: list[str]  # the ids of revocations
    outcomes: dict[Unit, str]  # what became of each unit that held a revoked version


def take(gate: Gate, analyser: Analyser, trusted: Trusted, branch: Catalogue) -> Taken:
    """Record what a source has revoked or lifted, and take the revoked versions out of use."""
    records, verifier = gate.records, Verifier(gate.ledger, analyser)
    fallen = branch.revocations.fallen
    known = _recorded_on(records, trusted, branch)
    new = {
        digest: fall
        for digest, fall in fallen.items()
        if fall.id not in known or (fall.id, digest) not in records.revoked
    }
    if new:
        # A branch that leaves these out then no longer goes on from what was accepted.
        records.accepted = {**records.accepted, trusted.commit: branch.head}
        for digest, fall in verifier.falling_with(Revocations(new)).fallen.items():
            records.revoke(digest, fall, receipt=Receipt(trusted.gate, branch.head, fall.path))
    lifted = sorted(known - {fall.id for fall in fallen.values()})
    for id in lifted:
        records.lift(id)
    taken = mirror_of(gate.ledger, trusted).revocations_id(branch.head)
    records.revocations_taken = {**records.revocations_taken, trusted.commit: taken}
    outcomes = retiring.put_in_place(gate, retiring.record(gate, verifier)) if new else {}
    return Taken(lifted, outcomes)


def take_pulled(gate: Gate, analyser: Analyser) -> bool:
    """Take the revocations that Git has brought into a checkout. This needs no network.

    Return False while a long audit goes on in the background.
    """
    mark, tops = gate.pull_mark(), gate.checkout_tops()
    for mirror in mirrors(gate.ledger):
        for place, ref in mirror.nearby(tops):
            with suppress(SkillgateError):  # Not every checkout is of this source.
                mirror.fetch(place, ref)
        taken = gate.records.revocations_taken.get(mirror.trusted.commit, "")
        if (tip := mirror.tip) and mirror.revocations_id(tip) != taken:
            if (branch := audited(gate.home, mirror)) is None:
                return False
            take(gate, analyser, mirror.trusted, branch)
    gate.records.pulled = mark
    return True


def _recorded_on(records: Records, trusted: Trusted, branch: Catalogue) -> set[str]:
    """Return the ids of the revocations that were taken from this history of a source.

    Only these can have been lifted there. A branch that was rolled back has merely lost one.
    """
    return {
        id
        for (id, _), event in records.revoked.items()
        if event.receipt and event.receipt.gate == trusted.gate
        if branch.position(event.receipt.commit) >= 0
    }
