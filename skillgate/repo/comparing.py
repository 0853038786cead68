"""Comparing two trees of a repository under a policy."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skillgate.core.approval.authority import Authority
from skillgate.core.errors import PolicyError
from skillgate.core.layout import POLICY
from skillgate.core.policy import Policy
from skillgate.core.tree import Tree
from skillgate.repo.named_home import name_home
from skillgate.repo.sources.repository import Repository
from skillgate.scope.changes import Comparison, compare
from skillgate.scope.references import Memo
from skillgate.scope.units import Scope


def compare_under(
    policy: Policy,
    repository: Repository,
    trees: tuple[Tree, Tree],
    hermes_home: Path | None = None,
    memo: Memo | None = None,
    prepare: Callable[[], object] | None = None,
) -> Comparison:
    """Return the gated differences of two trees. Keep one `memo` to compare many in turn."""

    def scope(policy: Policy) -> Scope:
        gate, home = policy.gate, name_home(repository, trees, hermes_home, None, policy.hermes)
        return Scope(
            gate.extra_paths,
            home.folder,
            exempt_skills=gate.exempt_skills,
            used_only=gate.reach == "used",
            exempt_paths=gate.exempt_paths,
        )

    before, after = trees
    proposed = None
    if before.node(POLICY) != after.node(POLICY):
        with suppress(PolicyError):  # `policy_obstacles` holds the change, and says why
            proposed = scope(Authority.read(after).policy)
    return compare(before, after, scope(policy), proposed, memo, prepare)
