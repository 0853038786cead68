"""Declaring a skill's cache or data to be state. That is a change to the policy."""

import os
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from skillgate.agents.disk.data import PLACEHOLDERS, is_data
from skillgate.agents.enforce import state
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.review import naming
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.runtimes.interface import Home
from skillgate.core import atomic, globs
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.errors import UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import File, UnitType
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.text import some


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
        _require_only_data(gate, added)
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


def _require_only_data(gate: Gate, paths: Sequence[str]) -> None:
    """Refuse a path that covers signed code or text, since a new file beside that can steer it."""
    signed = [file for state in gate.ledger.signed_states.values() for file in state.files]
    for path in paths:
        covered = (file for file in signed if globs.matches(file.path, [path]))
        others = (file for file in covered if not any(_frees(name, file) for name in paths))
        if kept := [file.path for file in others if not file.path.endswith(PLACEHOLDERS)]:
            raise UsageError(
                f"{path} cannot be state: the agent may follow or run {some(kept)}.",
                "Name only the data files, or a folder that holds nothing else.",
            )


def _frees(named: str, file: File) -> bool:
    return is_under(file.path, named) and is_data(file, named)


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
