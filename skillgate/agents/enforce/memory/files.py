"""Reading and rewriting a memory file, and what the ledger knows to be in it."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skillgate.agents.disk import under_seal
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger import storage
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.memory import Memory
from skillgate.core import atomic
from skillgate.core.files import DISK, real


def read(file: Path) -> str:
    return decoded(DISK.read(file) or b"")


def decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape").replace("\r\n", "\n")


def is_inside(gate: Gate, file: Path) -> bool:
    """Whether a memory file really lies in a memory folder, and is not only linked into one."""
    return _is_in_folders(gate, real(file))


def _is_in_folders(gate: Gate, real_path: Path) -> bool:
    folders = (*gate.home.memory.folders, *map(Path, gate.records.memory_folders or ()))
    return bool(re.fullmatch(Memory(folders).pattern(), str(real_path)))


def write(gate: Gate, file: Path, text: str) -> None:
    """Rewrite a memory file. One that lies outside the memory folders is somebody's, and stays."""
    if not _is_in_folders(gate, file := real(file)):
        return
    if b"\r\n" in (DISK.read(file) or b""):
        text = text.replace("\n", "\r\n")
    file.parent.mkdir(parents=True, exist_ok=True)
    with under_seal.anchored(file) as target:
        atomic.write_file(target, text.encode(errors="surrogateescape"), PRIVATE)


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
    if gate.records.memory_folders is None:
        gate.records.memory_folders = gate.home.memory.real_folders()
    if not gate.records.knows_memory:
        accept(gate, gate.home.memory.files())
        gate.records.knows_memory = True


def accept(gate: Gate, files: Iterable[Path]) -> None:
    """Take all that is in these files for screened."""
    present = {gate.home.name(file): tags(gate, read(file)) for file in files}
    gate.records.remembered = {**gate.records.remembered, **present}


def copies_of(gate: Gate, file: Path) -> list[str]:
    """List the names that a memory file has in each worktree of its project, with its own."""
    name = gate.home.name(file)
    return list(dict.fromkeys((name, *gate.home.twins(name))))


def known_in(gate: Gate, file: Path) -> set[str]:
    """Return the hashes of what may be in a file: it was adopted, passed or signed."""
    remembered = gate.records.remembered
    return {tag for name in copies_of(gate, file) for tag in remembered.get(name, ())}


def known_in_checkouts(gate: Gate) -> dict[str, list[str]]:
    """Return what stays known after it has left the disk, since a branch may bring it back."""
    return {name: tags for name, tags in gate.records.remembered.items() if gate.home.twins(name)}


def is_known(gate: Gate) -> bool:
    """Whether all that is in the memory has been screened, and none of it is held."""
    files = gate.home.memory.files()
    return all({*tags(gate, read(file))} <= known_in(gate, file) for file in files)
