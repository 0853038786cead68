"""The ledger's copies of the repositories that its policy trusts."""

from skillgate.agents.hook.background import MIRRORS_FOLDER
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Receipt
from skillgate.core.model import Standing, Unit, UnitType
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.trust.catalogue import Shape
from skillgate.repo.trust.mirror import Mirror


def mirror_of(ledger: Ledger, trusted: Trusted) -> Mirror:
    accepted = ledger.records.accepted.get(trusted.commit)
    return Mirror(ledger.folder / MIRRORS_FOLDER, trusted, accepted)


def mirrors(ledger: Ledger) -> list[Mirror]:
    return [mirror_of(ledger, trusted) for trusted in ledger.authority.policy.trusted_by_agent]


def shape_of(unit: Unit) -> Shape:
    return "file" if unit.type is UnitType.SUPPORT else "skill"


def origin(receipt: Receipt, standing: Standing) -> str:
    """Say where a version came from, and who signed it there."""
    if receipt.ungated:
        how = "not gated"
    elif standing.reviewers:
        verb = "approved" if standing.names_a_forge_review else "signed"
        how = f"{verb} by {', '.join(standing.reviewers)}"
    else:
        how = "taken on trust"
    return f"commit {receipt.commit[:12]}, {how}"
