"""Choosing the policy that a memory command obeys."""

import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skillgate.core.errors import UsageError
from skillgate.core.files import DISK
from skillgate.core.policy import Policy, schema
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.policy.memory import MemoryPolicy


class GuardPolicy(NamedTuple):
    """What the guard knows of a home's policy. The caller reads it from the ledger."""

    path: Path  # the file that people edit, and that the agent can reach too
    approved: MemoryPolicy | None = None  # None if the home has no ledger
    is_edited: bool = False  # the file is not the approved one


PolicyLookup = Callable[[Path], GuardPolicy]


class Chosen(NamedTuple):
    """The policy in force, where it came from, and what was passed over for it."""

    policy: MemoryPolicy
    source: str
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class PolicyChooser:
    """Takes the file that the operator named, else the approved policy, else the defaults."""

    named: Path | None
    look_up: PolicyLookup

    def for_home(self, home: Path) -> Chosen:
        if self.named:
            return Chosen(_read(self.named), str(self.named))
        path, approved, is_edited = self.look_up(home)
        if approved is None and os.path.lexists(path):
            raise UsageError(
                f"{home} has no ledger, so nothing shows that {path} was approved.",
                "Run `skillgate agent install`, or name the file with --policy to use it as it is.",
            )
        if approved is None:
            return Chosen(MemoryPolicy(), "the defaults")
        if not is_edited:
            return Chosen(approved, str(path))
        notice = (
            f"An unapproved edit to {path} was ignored, and the approved policy was used. "
            "Run `skillgate agent pending` to see the edit."
        )
        return Chosen(approved, str(path), (notice,))


@dataclass(frozen=True)
class _MemoryOnly:
    """A policy file with only a [memory] section, for someone who runs no gate."""

    memory: MemoryPolicy


def _read(path: Path) -> MemoryPolicy:
    content = DISK.read(path)
    if content is None:
        raise UsageError(f"There is no policy at {path}.", "Check the path given to --policy.")
    content = migrate_to_utf_8(content)
    if _is_memory_only(content):
        return schema.load(_MemoryOnly, content, str(path)).memory
    return Policy.parse(content, str(path)).memory


def _is_memory_only(content: bytes) -> bool:
    try:
        return tomllib.loads(content.decode("utf-8-sig")).keys().isdisjoint(("format", "id"))
    except (ValueError, RecursionError):
        return False  # Whichever schema reads the file reports where it is broken.
