"""What a report says of the policy's exemptions, so that it calls nothing exempt that is held."""

from collections.abc import Iterator, Sequence

from skillgate.core.layout import POLICY
from skillgate.core.model import Change
from skillgate.core.policy import Gated
from skillgate.core.tree import Tree


def exempt_skills(gate: Gated, base: Tree) -> tuple[str, ...]:
    """Return the entries of `exempt_skills`, without any that names a file."""
    return tuple(entry for entry in gate.exempt_skills if not base.mode(entry))


def without_effect(gate: Gated, base: Tree, changes: Sequence[Change]) -> Iterator[str]:
    """Give a sentence for each change that the policy seems to exempt, and does not."""
    for change in changes:
        path = change.unit.path
        if because := change.not_exempt_because:
            yield f"exempt_paths does not cover the change to {path}, because {because}."
        elif path in gate.exempt_skills and base.mode(path) and not change.may_be_exempt:
            yield (
                f"exempt_skills does not cover {path}, which is no skill. To exempt a support "
                f"file, list it in exempt_paths under [gate] in {POLICY}."
            )
