"""Declaring a skill's cache or data to be state. That is a change to the policy."""

import os
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from skillgate.agents.enforce import state
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.review import naming
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.runtimes.interface import Home
from skillgate.core import atomic
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.errors import UsageError
from skillgate.core.model import UnitType
from skillgate.core.policy.encoding import migrate_to_utf_8


def propose(home: Home, names: Sequence[str], key: PublicKey) -> list[HeldCase]:
    """Add paths to `state_paths`, and return the change to sign, if there is one."""
    desk = LedgerDesk(home)
    desk.current_reviewer(key)
    with opened(home) as gate:
        if gate.noted()[POLICY].digest != gate.records.digest(POLICY):
            raise UsageError(
                "The policy has an edit that nobody has approved, so nothing was added to it.",
                "Approve that edit, or run `skillgate agent restore skillgate`.",
            )
        listed = gate.ledger.authority.policy.agent.state_paths
        paths = dict.fromkeys(_inside_a_skill(gate, name) for name in names)
        if not (added := [path for path in paths if path not in listed]):
            return []
        file = home.state / "policy.toml"
        policy = tomlkit.parse(migrate_to_utf_8(file.read_bytes()).decode("utf-8-sig"))
        policy.setdefault("agent", tomlkit.table())["state_paths"] = [*listed, *added]
        atomic.write_file(file.resolve(), tomlkit.dumps(policy).encode(), PRIVATE)
    changes = desk.cases(naming.named([POLICY.path]))
    return [case for case in changes if case.change.unit == POLICY and case.item.on_disk]


def give_back(home: Home) -> list[str]:
    """Put the held files that are now state back on disk, and list them."""
    with opened(home) as gate:
        return state.release(gate)


def _inside_a_skill(gate: Gate, name: str) -> str:
    """Return the ledger's name for a path, given as a report names it or as a shell would."""
    skills = [unit.path for unit in gate.ledger.signed_states if unit.type is UnitType.SKILL]
    for path in (os.path.normpath(name), gate.home.name(Path(name).expanduser().resolve())):
        if any(path.startswith(f"{skill}/") for skill in skills):
            return path
    raise UsageError(
        f"{name} is not inside a signed skill.",
        "Name the cache or the data itself, such as skills/brief/cache.",
    )
