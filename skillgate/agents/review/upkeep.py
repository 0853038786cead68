"""Restoring, exporting and purging the content of a home, by name."""

from collections.abc import Sequence
from pathlib import Path

from skillgate.agents.disk import landing
from skillgate.agents.enforce import drift
from skillgate.agents.enforce.drafts import revisions
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory.screening import Screen
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Held
from skillgate.agents.review import naming
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import StorageError, UsageError
from skillgate.core.model import ABSENT, File, Snapshot
from skillgate.hermes.memory.guard import needs_review


def restore(home: Home, names: Sequence[str]) -> drift.Sweep:
    """Put back the signed files of the named units, or of all."""

    def is_named(path: str) -> bool:
        return any(naming.is_path(name, path) for name in names)

    with opened(home) as gate:
        result = drift.restore(gate, is_named if names else None)
        screen = Screen(gate, needs_review, "on disk", "")
        for file in gate.home.memory.files() if gate.records.knows_memory else ():
            if is_named(gate.home.name(file)):
                result.entries += screen.set_aside(file)
        return result


def export(homes: Sequence[Home], name: str, folder: Path) -> Snapshot:
    """Copy a skill, a change or the version with a digest to a new folder, and return it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists and is not an empty folder.", "Name a new one.")
    for home in homes:
        with opened(home, read_only=True) as gate:
            if (state := _named_state(gate, name)) is None:
                continue
            store = gate.ledger.store
            try:
                filled = store.filled(state, gate.survey.read)
                landing.export(store, filled, folder, gate.records.private)
            except OSError as error:
                cause = f"Could not write in {folder}: {error.strerror}."
                raise StorageError(cause, "Name another folder.") from error
            return state
    raise UsageError(
        f"'{name}' names no skill, change or version that the ledger holds.",
        "`skillgate agent log --format json` lists the ids and the digests.",
    )


def _named_state(gate: Gate, name: str) -> Snapshot | None:
    units = [unit for unit in gate.records.units() if naming.is_path(name, unit.path)]
    states = [gate.ledger.signed(unit) for unit in units]
    if not states:
        states = [item.change.after for item in naming.named([name], past=True)(gate)]
    if not states:
        versions = (_version(gate.ledger, d) for d in naming.digests_named(gate.records, name))
        states = [version for version in versions if version]
    if len(states) > 1:
        raise UsageError(f"'{name}' names several versions.", "Give a whole path, id or digest.")
    return states[0] if states else None


def _version(ledger: Ledger, digest: str) -> Snapshot | None:
    """Return the files with a digest, whether they were ever in use or only proposed."""
    for version in ledger.records.every_version():
        if version.digest == digest != ABSENT:
            return ledger.state(version.unit, digest)
    changes = [held for held in ledger.records.held.values() if held.after == digest != ABSENT]
    if changes and all(held.purged for held in changes):
        raise UsageError(f"The content of {digest} was purged.", "Only its hash is kept.")
    return ledger.state(changes[0].unit, digest) if changes else None


def purge(home: Home, names: Sequence[str], *, rejected: bool) -> tuple[list[Held], list[File]]:
    """Purge the named changes, and all `rejected` ones. The result is `revisions.purge`'s."""

    def is_chosen(held: Held) -> bool:
        if rejected and held.status == "rejected":
            return True
        return any(naming.is_id(n, held) or naming.is_path(n, held.unit.path) for n in names)

    with opened(home) as gate:
        return revisions.purge(gate.ledger, filter(is_chosen, gate.records.held.values()))
