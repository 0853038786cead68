"""Setting up a gate in a repository's working tree."""

from pathlib import Path
from typing import NamedTuple

from skillgate.core.approval import setup, store
from skillgate.core.approval.reviewers import Signer
from skillgate.core.layout import POLICY, REVIEWERS
from skillgate.repo.sources.repository import Repository


class Login(NamedTuple):
    """An account on a forge."""

    forge: str
    name: str


class NewGate(NamedTuple):
    """What a new gate's policy says."""

    hermes_home: str | None  # as it is stored there


def has_gate(repository: Repository) -> bool:
    """Return whether the working tree has a gate, or a part of one."""
    if (repository.top / POLICY).exists() or (repository.top / REVIEWERS).exists():
        return True
    # A sparse checkout has the gate in its index and not on disk.
    return bool(repository.run("ls-files", "--", POLICY))


def set_up_gate(
    top: Path, signer: Signer | None, login: Login | None, hermes_home: str | None
) -> NewGate:
    """Write the first policy and reviewer list. The first reviewer has a key, a login or both."""
    stored_home = _portable_path(hermes_home, top) if hermes_home else None
    policy = setup.first_policy(stored_home)
    if login:
        policy = setup.with_login(policy, login.forge, login.name, signer.name if signer else None)
    store.write(top, REVIEWERS, setup.with_signer(b"", signer) if signer else b"")
    store.write(top, POLICY, policy)
    return NewGate(stored_home)


def _portable_path(home: str, top: Path) -> str:
    """Return a path that other machines can use: from the repository, or from the user's home."""
    path = Path(home).expanduser().resolve()
    if path.is_relative_to(top):
        return path.relative_to(top).as_posix()
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return path.as_posix()
