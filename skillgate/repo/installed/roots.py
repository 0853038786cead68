"""The publishers' roots that a gated repository names, for the skills that are installed in it."""

from pathlib import Path

from skillgate.core.approval.authority import Authority
from skillgate.core.layout import POLICY
from skillgate.core.model import PublisherRoot
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository


def roots_of(checkout: Path) -> tuple[PublisherRoot, ...]:
    """Return the roots on a checkout's base. Raises SkillgateError if its gate cannot be read."""
    if not (checkout / POLICY).exists():
        return ()
    with Repository(checkout) as repository:
        if not repository.run("for-each-ref", "--count=1"):
            return ()  # Nothing has been committed yet.
        base = GitTree(repository, repository.commit(repository.default_base()))
        return Authority.read(base).rules.publisher_roots
