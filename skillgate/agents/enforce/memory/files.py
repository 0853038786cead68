"""Reading and rewriting a memory file, and what the ledger knows to be in it."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger import storage
from skillgate.agents.ledger.store import PRIVATE
from skillgate.core import atomic
from skillgate.core.files import DISK


def read(file: Path) -> str:
    return (DISK.read(file) or b"").decode(errors="surrogateescape").replace("\r\n", "\n")


def write(file: Path, text: str) -> None:
    if b"\r\n" in (DISK.read(file) or b""):
        text = text.replace("\n", "\r\n")
    atomic.write_file(file.resolve(), text.encode(errors="surrogateescape"), PRIVATE)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Take the lock that the runtime keeps beside a file, if it keeps one."""
    with ExitStack() as stack:
        if (lock := file.with_name(f"{file.name}.lock")).is_file():
            stack.enter_context(storage.lock(lock))
        yield


def tag(text: str) -> str:
    """Return what stands for a text in the ledger, which must not keep a deleted fact."""
    return hashlib.sha256(text.strip().encode(errors="backslashreplace")).hexdigest()[:16]


def tags(gate: Gate, text: str) -> list[str]:
    return sorted(set(in_order(gate.home.memory.pieces(text))))


def in_order(pieces: Iterable[str]) -> list[str]:
    """Return the tag of each piece that is not blank."""
    return [tag(piece) for piece in pieces if piece.strip()]


def find(pieces: list[str], wanted: list[str]) -> range | None:
    """Return the first place where the pieces with these tags follow one another."""
    numbers = [number for number, piece in enumerate(pieces) if piece.strip()]
    found = in_order(pieces)
    for start in range(len(found)) if wanted else ():
        if found[start : start + len(wanted)] == wanted:
            return range(numbers[start], numbers[start + len(wanted) - 1] + 1)
    return None


def adopt(gate: Gate) -> None:
    """Accept the memory as it is, the first time that the guard sees it."""
    if not gate.records.knows_memory:
        files = gate.home.memory.files()
        gate.records.remembered = {gate.home.name(file): tags(gate, read(file)) for file in files}
        gate.records.knows_memory = True


def is_known(gate: Gate) -> bool:
    """Whether all that is in the memory has been screened."""
    known, name = gate.records.remembered, gate.home.name
    files = gate.home.memory.files()
    return all({*tags(gate, read(file))} <= {*known.get(name(file), ())} for file in files)
