"""What the gate asks of analysis. The trusted code is handed an analyser, and never imports one.

An analyser's answer can raise the quorum or deny a change. It cannot pass a change, drop one or
put another in its place.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from skillgate.core.approval.authority import Authority
from skillgate.core.errors import PolicyError, SkillgateError
from skillgate.core.layout import GATE, POLICY, REVIEWERS
from skillgate.core.model import Change, File, Review
from skillgate.core.policy.encoding import read_utf_8
from skillgate.core.rulebook import Rulebook

# Gives the SKILL.md of every skill that the changed ones would stand beside.
Neighbours = Callable[[], Iterable[File]]


class Analyser(Protocol):
    def review(
        self, changes: Sequence[Change], rules: Rulebook, neighbours: Neighbours
    ) -> list[Review]:
        """Return the diff, capabilities and findings of each change, in order."""

    def capabilities(self, changes: Sequence[Change]) -> list[Review]:
        """Return only what each change gains. No verdict rests on such a review.

        A host that many share is listed once for each owner, which is then the detail.
        """

    def validate(self, rules: Rulebook) -> None:
        """Raise PolicyError if a repository's own rules cannot be used."""

    def load(self) -> None:
        """Load now what nearly every review needs. This only saves time later."""


def reviewed(
    analyser: Analyser, changes: Sequence[Change], rules: Rulebook, neighbours: Neighbours = tuple
) -> list[Review]:
    """Review some changes, and make sure that the reviews are of exactly those."""
    reviews = analyser.review(changes, rules, neighbours)
    if [review.change.id for review in reviews] != [change.id for change in changes]:
        raise SkillgateError("The analysis lost a change.", "Nothing was passed. Report this.")
    return reviews


def policy_obstacles(
    analyser: Analyser, change: Change, read_proposed: Callable[[], Authority]
) -> Iterator[str]:
    """Give the reasons why no change could be judged or signed under a proposed policy."""
    try:
        _require_utf_8(change)
        proposed = read_proposed()
        analyser.validate(proposed.rules)
    except PolicyError as error:
        yield f"The proposed policy cannot be used. {error}"
    else:
        yield from (f"The proposed policy cannot be met: {why}." for why in proposed.dead_ends())


def _require_utf_8(change: Change) -> None:
    """Raise PolicyError if a change writes the policy or the reviewers in another encoding."""
    for path in POLICY, REVIEWERS:
        name = path.removeprefix(f"{GATE}/")
        old, new = change.before.by_name.get(name), change.after.by_name.get(name)
        if new and not (old and old.sha256 == new.sha256):
            read_utf_8(new.content or b"", new.path)
