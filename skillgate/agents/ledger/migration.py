"""Opening a ledger of format 1. Only ledger.json differs, and nothing is signed or written here.

Format 1 kept each unit's state apart from the events, and its events named no statements. The
migration finds each event's statement among those that are stored, so that the events alone give
the same state. It checks no signature: `verify` does that afterwards, as it does for any ledger.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from skillgate.agents.hook import protocols
from skillgate.agents.ledger import adoption_list
from skillgate.agents.ledger.store import Store
from skillgate.agents.ledger.units import NOTED
from skillgate.core.errors import SourceError
from skillgate.core.layout import is_under
from skillgate.core.model import Decision, Unit, UnitType, change_id

Stored = dict[str, Any]

_DECISIONS = {Decision.APPROVE: "approved", Decision.REJECT: "rejected"}


def from_format_1(
    stored: Stored, folder: Path, places: Sequence[str], new: Sequence[str]
) -> Stored:
    """Return the content of format 2 for the parsed content of format 1."""
    stored = dict(stored)
    signed = {_unit(entry): entry for entry in stored.pop("signed")}
    held = {entry["id"]: entry for entry in stored["held"]}
    _name_statements(stored["events"], Store(folder))
    _attach_receipts(stored["events"], held)
    _match_state(stored["events"], held, signed)
    stored["landing"] = [stored["landing"]] if stored.get("landing") else []
    for entry in held.values():
        entry.pop("approvals", None)
        entry["receipt"] = _receipt(entry) if entry["id"] in stored["landing"] else None
    # Release 0.1.0 guarded only skills. The rest waits for `install` to adopt it with a key.
    earlier = () if stored.pop("has_places", False) else places
    stored["unadopted"] = list(dict.fromkeys((*earlier, *new)))
    stored["runtime"] = stored.get("runtime") or runtime_of(folder)
    return stored


def runtime_of(folder: Path) -> str:
    """Tell the runtime of a ledger that does not name one, by what install changed in its home."""
    if found := protocols.by_folder(folder.parent.name):
        return found
    return "claude-code" if any(folder.glob("backups/*-settings.json")) else "hermes"


def _name_statements(events: list[Stored], store: Store) -> None:
    """Give each signed event its statement. One whose statement is lost keeps its own words."""
    unused = _statements_by_event(store)
    for event in events:
        about = event["unit"] if event["event"] == "adopted" else event.get("change", "")
        if found := unused.get((event["event"], about, event.get("by", ""))):
            event.update(found.pop(0), by="", note="")


def _statements_by_event(store: Store) -> dict[tuple[str, str, str], list[Stored]]:
    """Index the stored statements, oldest first, by the event that each subject would have made."""
    statements = ((name, store.envelope(name).said) for name in store.envelope_names())
    readable = [(said.time, name, said) for name, said in statements if said]
    index = defaultdict(list)
    for _, name, said in sorted(readable):
        for subject in said.subjects:
            if subject.unit != adoption_list.ADOPTION:
                id = change_id(subject.unit, subject.before, subject.after)
                index[_DECISIONS[subject.decision], id, said.reviewer].append({"statement": name})
                continue
            with suppress(SourceError):
                for unit, digest in adoption_list.read(store, subject.after).items():
                    fields = {"statement": name, "unit_type": unit.type.value, "digest": digest}
                    index["adopted", unit.path, said.reviewer].append(fields)
    return index


def _attach_receipts(events: list[Stored], held: dict[str, Stored]) -> None:
    for event in events:
        if event["event"] == "accepted" and (receipt := _receipt(held[event["change"]])):
            event.update(receipt=receipt, by="", note="")


def _match_state(events: list[Stored], held: dict[str, Stored], signed: dict[Unit, Stored]) -> None:
    """Make the events end in the state that format 1 stored, which is what the agent has."""
    last = _last_versions(events, held)
    if last.keys() - signed.keys():
        raise ValueError("its events name a unit that it has no state for")
    for unit, entry in signed.items():
        event = last.get(unit)
        is_applied = event is not None and event["event"] != "adopted"
        if event and is_applied and held[event["change"]]["after"] == entry["digest"]:
            if receipt := _receipt(entry):
                event["receipt"] = receipt
            continue
        if event is None or is_applied:
            # No event explains this state. It stays in use, and `verify` asks for a signature.
            event = {"time": entry["time"], "event": "adopted", "unit": unit.path}
            events.append(event)
        statement = next(iter(entry["approvals"]), "")
        event.update(statement=statement, unit_type=unit.type.value, digest=entry["digest"])


def _last_versions(events: list[Stored], held: dict[str, Stored]) -> dict[Unit, Stored]:
    """Return the last event that put each unit in use."""
    last: dict[Unit, Stored] = {}
    for event in events:
        if event["event"] in ("applied", "accepted"):
            last[_unit(held[event["change"]])] = event
        elif event["event"] == "adopted" and "unit_type" in event:
            last[Unit(UnitType(event["unit_type"]), event["unit"])] = event
        elif event["event"] == "shared":
            last = {
                u: e for u, e in last.items() if u in NOTED or not is_under(u.path, event["unit"])
            }
    return last


def _unit(entry: Stored) -> Unit:
    return Unit(UnitType(entry["unit"]["type"]), entry["unit"]["path"])


def _receipt(entry: Stored) -> Stored | None:
    """Return an entry's receipt less its reviewers, which are now read from their repository."""
    receipt = entry.get("receipt")
    if not receipt:
        return None
    return {key: value for key, value in receipt.items() if key not in ("reviewers", "time")}
