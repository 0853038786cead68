"""What an owner can do with held content: carry it forward, edit or purge it."""

from collections.abc import Iterable

from skillgate.agents.enforce.drafts.merging import merge
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.units import root_of
from skillgate.core.errors import UsageError
from skillgate.core.model import Change, File, Snapshot, Unit


def carry_forward(ledger: Ledger, stale: Held) -> Held | None:
    """Hold the same edits on today's signed state. Return None if it has them already."""
    change, signed = ledger.change(stale), ledger.signed(stale.unit)
    sides = (change.before.by_name, signed.by_name, change.after.by_name)
    names = {name for side in sides for name in side}
    merged = (_merge(ledger, *(side.get(name) for side in sides)) for name in names)
    after = Snapshot.of(signed.root, filter(None, merged))
    if after == signed:
        ledger.records.withdraw(stale, note="the signed state has these edits already")
        return None
    kind = "drift" if stale.unit in ledger.records.drafts_for(stale.session) else stale.kind
    carried = Change(stale.unit, signed, after)
    held = ledger.hold(carried, kind, "carried forward", [stale.id], stale.session)
    held.author = stale.author
    return held


def keep_edit(gate: Gate, change: Change, base: Held | None, author: str) -> None:
    """Hold what a reviewer wrote in an editor. `author` is empty if they changed nothing."""
    replaces = [base.id] if base and base.id in gate.records.held else []
    held = gate.hold(change, "draft", "edit", replaces, base.session if base else "")
    held.author = author or held.author


def _merge(
    ledger: Ledger, base: File | None, signed: File | None, held: File | None
) -> File | None:
    if (merged := merge(ledger.store, base, signed, held)).is_clean:
        return merged.file
    path = next(file.path for file in (held, signed, base) if file)
    raise UsageError(
        f"The change cannot be carried forward: the signed {path} has changed in the same place.",
        "Make the edit again with `skillgate agent edit`, and reject this one.",
    )


def purge(ledger: Ledger, chosen: Iterable[Held]) -> tuple[list[Held], list[File]]:
    """Remove the content of changes and of their earlier revisions. Hashes and events stay.

    Gives what was purged, and the files that stay because another held change has them too.
    """
    purged: dict[str, Held] = {}
    pending = list(chosen)
    while pending:
        held = pending.pop()
        if held.id not in purged and held.status != "approved":
            purged[held.id] = held
            earlier = (ledger.records.held[id] for id in held.replaces)
            pending += (revision for revision in earlier if revision.status == "superseded")
    for held in purged.values():
        ledger.records.purge(held)
    ledger.commit()

    everything = ledger.records.held.values()
    signed = [(version.unit, version.digest) for version in ledger.records.every_version()]
    signed += [(held.unit, held.before) for held in everything]
    signed += [(held.unit, held.after) for held in everything if held.status == "approved"]
    ever_signed = _files(ledger, signed)
    still_held = _files(ledger, [(held.unit, held.after) for held in everything if not held.purged])
    shared = []
    for sha256, file in _files(ledger, [(h.unit, h.after) for h in purged.values()]).items():
        if sha256 in still_held and sha256 not in ever_signed:
            shared.append(file)
        elif sha256 not in ever_signed:
            ledger.store.forget(file)
    return list(purged.values()), shared


def _files(ledger: Ledger, states: Iterable[tuple[Unit, str]]) -> dict[str, File]:
    snapshots = (ledger.store.snapshot(root_of(unit), digest) for unit, digest in states)
    return {file.sha256: file for snapshot in snapshots for file in snapshot.files}
