"""Naming the skills that already do what a change to the policy is about to deny."""

from collections.abc import Callable, Sequence

from skillgate.core.analyser import Analyser
from skillgate.core.errors import PolicyError
from skillgate.core.inventory import newly_denied
from skillgate.core.model import Change, Snapshot, UnitType
from skillgate.core.policy import Deny, Policy
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.scope.borrowing import borrowed


def already_doing(
    analyser: Analyser, change: Change, wholes: Callable[[], Sequence[Change]]
) -> list[str]:
    """Return a sentence for each entry that a change adds under [deny], if any unit does that.

    `wholes` gives every unit as if it were new. It is called only if there is such an entry.
    """
    if change.unit.type is not UnitType.POLICY:
        return []
    added = _denied_by(change.after).added_to(_denied_by(change.before))
    if added == Deny():
        return []
    units = [whole for whole in wholes() if whole.unit.type is not UnitType.POLICY]
    return list(newly_denied(analyser, units, borrowed(units), added))


def _denied_by(gate: Snapshot) -> Deny:
    file = gate.by_name.get("policy.toml")
    try:
        return Policy.parse(migrate_to_utf_8((file and file.content) or b"")).deny
    except PolicyError:
        return Deny()  # There is no such policy, or the change is held because of it.
