"""Which changes and units a name or an id means."""

import re
from collections.abc import Callable, Iterable, Sequence

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held, Records
from skillgate.agents.review import queue
from skillgate.agents.review.queue import Item
from skillgate.core.approval.statement import DIGEST
from skillgate.core.errors import UsageError

Chooser = Callable[[Gate], Iterable[Item]]

_ID = re.compile(r"[0-9a-f]{8,32}")


def is_id(name: str, held: Held) -> bool:
    return bool(_ID.fullmatch(name)) and held.id.startswith(name)


def digests_named(records: Records, name: str) -> set[str]:
    """Return the digest that a name spells, or those in the ledger whose first digits it is."""
    digits = name.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{8,64}", digits):
        return set()
    if DIGEST.fullmatch(start := f"sha256:{digits}"):
        return {start}
    known = {version.digest for version in records.every_version()}
    known.update(held.after for held in records.held.values())
    return {digest for digest in known if digest.startswith(start)}


def is_path(name: str, path: str) -> bool:
    """Whether a name is a unit's path, or the last part of it."""
    return f"/{path}".endswith(f"/{name.strip('/')}")


def matches(name: str, item: Item) -> bool:
    by_record = item.record is not None and name in (item.record.id, *item.record.skills)
    return by_record or is_id(name, item.held) or is_path(name, item.held.unit.path)


def named(names: Sequence[str], *, past: bool = False) -> Chooser:
    """Choose the waiting changes with these names, or all. An id can also name a `past` one."""

    def choose(gate: Gate) -> Iterable[Item]:
        chosen = {item.held.id: item for item in _matching(names, queue.waiting(gate))}
        ids = [name for name in names if _ID.fullmatch(name)]
        if not (past and ids):
            return chosen.values()
        for item in queue.adopted(gate.ledger):
            if any(is_id(id, item.held) for id in ids):
                chosen.setdefault(item.held.id, item)
        for held in gate.records.held.values():
            if held.id not in chosen and any(is_id(id, held) for id in ids):
                if held.purged:
                    cause = f"The content of {held.id} was purged."
                    raise UsageError(cause, f"Its digest was {held.after}.")
                chosen[held.id] = queue.recorded(gate.ledger, held)
        return chosen.values()

    return choose


def adopted(names: Sequence[str]) -> Chooser:
    """Choose the skills with these names that nobody has reviewed whole, or all such skills."""
    return lambda gate: _matching(names, queue.adopted(gate.ledger))


def _matching(names: Sequence[str], items: Iterable[Item]) -> list[Item]:
    return [item for item in items if not names or any(matches(name, item) for name in names)]
