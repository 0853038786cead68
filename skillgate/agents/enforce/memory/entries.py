"""A held entry, as a small file that names its memory file and gives its text.

That file is a unit like any other, so it is shown, signed, verified and revoked as they are. Its
text is in the memory only while it is signed.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import files
from skillgate.agents.ledger.records import Held
from skillgate.agents.runtimes.memory import APPROVED, LINES
from skillgate.core.layout import is_under
from skillgate.core.model import ABSENT, Change, File, Snapshot, Unit, UnitType

_HEADING = "To remember in "


class Entry(NamedTuple):
    file: Path
    text: str


def hold(gate: Gate, entry: Entry, origin: str, session: str, replaced: Sequence[str]) -> Held:
    """Hold an entry. Any agent may remove text, so what it has `replaced` is not signed."""
    unit, state = _as_unit(gate, entry)
    if replaced:
        gate.records.displaces = {**gate.records.displaces, unit.path: files.in_order(replaced)}
    return gate.hold(Change(unit, gate.ledger.signed(unit), state), "draft", origin, (), session)


def is_signed(gate: Gate, entry: Entry) -> bool:
    unit, state = _as_unit(gate, entry)
    return gate.records.digest(unit) == state.digest


def deliver(gate: Gate) -> None:
    """Add each newly signed entry to its memory file, and take out each that no longer is."""
    records = gate.records
    units = (unit for unit in records.units() if is_under(unit.path, APPROVED))
    signed = {unit.path: records.digest(unit) for unit in units}
    for path in sorted(signed.keys() | records.delivered.keys()):
        old, new = records.delivered.get(path, ABSENT), signed.get(path, ABSENT)
        if old != new and (entry := _read(gate, path, old)):
            _take_out(gate, entry)
        if old != new and (entry := _read(gate, path, new)):
            displaces = dict(records.displaces)
            _put_in(gate, entry, displaces.pop(path, []))
            records.displaces = displaces
    records.delivered = signed


def _as_unit(gate: Gate, entry: Entry) -> tuple[Unit, Snapshot]:
    content = f"{_HEADING}{gate.home.name(entry.file)}\n\n{entry.text.strip()}\n"
    path = f"{APPROVED}/{files.tag(content)}.md"
    file = File.of(path, content.encode(errors="backslashreplace"))
    return Unit(UnitType.SUPPORT, path), Snapshot.of(APPROVED, [file])


def _read(gate: Gate, path: str, digest: str) -> Entry | None:
    for file in gate.ledger.state(Unit(UnitType.SUPPORT, path), digest).files:
        content = b"".join(gate.ledger.store.chunks(file)).decode(errors="replace")
        heading, _, text = content.partition("\n")
        place = gate.home.place(heading.strip().removeprefix(_HEADING))
        if text.strip() and (target := gate.home.memory.as_named(str(place))):
            return Entry(target, text.strip())
    return None


def _put_in(gate: Gate, entry: Entry, replaced: list[str]) -> None:
    """Write an entry in the place of what it replaces, or at the end if that has gone."""
    delimiter, added = gate.home.memory.delimiter, files.tags(gate, entry.text)
    with files.locked(entry.file):
        text = files.read(entry.file)
        pieces = gate.home.memory.pieces(text)
        if files.find(pieces, files.in_order(gate.home.memory.pieces(entry.text))):
            pass  # It was held where it is.
        elif span := files.find(pieces, replaced):
            pieces[span.start : span.stop] = [entry.text]
            files.write(gate, entry.file, delimiter.join(pieces))
        elif not set(added) <= set(files.tags(gate, text)):
            joined = delimiter.join(filter(None, [text.rstrip("\n"), entry.text]))
            files.write(gate, entry.file, f"{joined}\n" if delimiter == LINES else joined)
    name, known = gate.home.name(entry.file), gate.records.remembered
    gate.records.remembered = {**known, name: sorted({*known.get(name, ()), *added})}


def _take_out(gate: Gate, entry: Entry) -> None:
    memory, gone = gate.home.memory, set(files.tags(gate, entry.text))
    with files.locked(entry.file):
        pieces = memory.pieces(files.read(entry.file))
        kept = list(pieces)
        # A line of the entry, such as a code fence, may also be part of another.
        while span := files.find(kept, files.in_order(memory.pieces(entry.text))):
            del kept[span.start : span.stop]
        if kept == pieces:  # It has been edited since, so its lines go one by one.
            kept = [piece for piece in pieces if files.tag(piece) not in gone]
        if kept != pieces:
            files.write(gate, entry.file, memory.delimiter.join(kept))
    gone -= set(files.in_order(kept))
    known = dict(gate.records.remembered)
    for name in known.keys() & files.copies_of(gate, entry.file):
        known[name] = sorted(set(known[name]) - gone)
    gate.records.remembered = known
