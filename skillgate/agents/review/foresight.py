"""What a reviewer should know of a held change, from the ledger and not from its diff."""

import shlex
from collections.abc import Iterator, Sequence

from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger, authority_of
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.runtimes.interface import Home
from skillgate.core.approval.authority import Authority
from skillgate.core.errors import PolicyError
from skillgate.core.model import Approval, Change, Decision
from skillgate.core.text import some

_MOST_NAMED = 8


def proposed_authority(ledger: Ledger, change: Change) -> Authority:
    """Return the policy and reviewers that a change would put in force. Raises PolicyError."""
    authority, present = authority_of(change.after), ledger.authority
    if authority.policy.id != present.policy.id:
        raise PolicyError("It has another id, which would void every signature.", "Put it back.")
    return authority.listing(present.reviewers) if ledger.records.reviewers_file else authority


def will_stop_loading(home: Home, ledger: Ledger, held: Held, change: Change) -> str:
    """Say which units a change to the policy would leave without signatures that count."""
    if (held.unit, held.kind, held.status) != (POLICY, "noted", "pending"):
        return ""
    try:
        later = Verifier(ledger, None, proposed_authority(ledger, change))
    except PolicyError:
        return ""  # Nobody can sign it, and the verdict says why.
    now, signed = Verifier(ledger, None), ledger.records.signed
    units = (unit for unit in ledger.records.units() if unit != POLICY)
    lost = [
        unit.path for unit in units if later.lapse(signed[unit]) and not now.lapse(signed[unit])
    ]
    if not lost:
        return ""
    return (
        f"Once this is approved, {some(lost, _MOST_NAMED)} will stop loading, for lack of a "
        f"signature that counts. {_cure(home, lost)}"
    )


def has_stopped_loading(home: Home, paths: Sequence[str]) -> str:
    """Say what a change to the policy has just left without signatures that count."""
    verb = "has" if len(paths) == 1 else "have"
    return f"{some(paths, _MOST_NAMED)} {verb} stopped loading. {_cure(home, paths)}"


def _cure(home: Home, paths: Sequence[str]) -> str:
    command = shlex.join((*home.command, "approve", *(paths if len(paths) == 1 else ())))
    return f"The agent's turns are refused until a listed reviewer signs again, with `{command}`."


def earlier_rejections(
    ledger: Ledger, verifier: Verifier, held: Held, change: Change
) -> Iterator[Approval]:
    """Give the rejection of each change that this one may be a redraft of.

    That is one to the same version of the unit, or one that added a line which this adds too.
    """
    if held.status != "pending" or held.kind == "unverified":
        return
    for other in ledger.records.held.values():
        if other.status != "rejected" or other.unit != held.unit or other.id == held.id:
            continue
        if other.before == held.before or _adds_the_same(ledger, other, change):
            yield Approval(
                _rejecter(verifier, other),
                Decision.REJECT,
                other.before,
                other.after,
                valid=False,
                reason="it rejected an earlier version",
                note=other.note,
                outdated=True,
            )


def _rejecter(verifier: Verifier, rejected: Held) -> str:
    signed = (each for each in verifier.approvals(rejected) if each.valid)
    names = (each.reviewer for each in signed if each.decision is Decision.REJECT)
    return next(names, "Someone, with no signature that counts,")


def _adds_the_same(ledger: Ledger, rejected: Held, change: Change) -> bool:
    if rejected.purged:
        return False
    earlier, filled = ledger.change(rejected), ledger.store.filled
    earlier = Change(earlier.unit, filled(earlier.before), filled(earlier.after))
    return not _added_lines(earlier).isdisjoint(_added_lines(change))


def _added_lines(change: Change) -> set[bytes]:
    before, after = (
        {line.strip() for file in state.files for line in (file.content or b"").splitlines()}
        for state in (change.before, change.after)
    )
    return {line for line in after - before if any(chr(byte).isalnum() for byte in line)}
