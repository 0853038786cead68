"""Copies of the files that drafts change, for the agent to read and to name in further edits.

They lie side by side under names that no runtime loads. The ledger never reads them back.
"""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from skillgate.agents.disk import under_seal
from skillgate.agents.hook.watch import DRAFTS_FOLDER
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.runtimes.interface import Home
from skillgate.core import atomic
from skillgate.core.files import DISK
from skillgate.core.model import File
from skillgate.core.text import encode_name

_MOST_BYTES = 1024 * 1024
_MOST_FILES = 50  # of one draft


def drafted(ledger: Ledger, drafts: Iterable[Held]) -> dict[str, tuple[Held, File | None]]:
    """Return each path that some drafts change, with the draft and what it has there."""
    found: dict[str, tuple[Held, File | None]] = {}
    for held in drafts:
        change = ledger.change(held)
        after = {file.path: file for file in change.after.files}
        differing = sorted({file.path for file in {*change.before.files} ^ {*change.after.files}})
        found |= {path: (held, after.get(path)) for path in differing[:_MOST_FILES]}
    return found


def place_of(home: Home, path: str, session: str) -> Path:
    tag = hashlib.sha256(encode_name(f"{session}/{path}")).hexdigest()[:8]
    return home.path / DRAFTS_FOLDER / f"{tag}-{path.rpartition('/')[2][-100:]}"


def is_copied(file: File | None) -> bool:
    return file is not None and file.mode.is_regular and file.size <= _MOST_BYTES


def by_place(home: Home, ledger: Ledger, drafts: Iterable[Held]) -> dict[Path, File]:
    """Return the copies of some drafts."""
    return {
        place_of(home, file.path, held.session): file
        for held in drafts
        for _, file in drafted(ledger, [held]).values()
        if file and is_copied(file)
    }


def update(home: Home, ledger: Ledger) -> None:
    folder = home.path / DRAFTS_FOLDER
    wanted = by_place(home, ledger, ledger.records.open_drafts())
    if folder.is_symlink():
        folder.unlink()
    if not (wanted or under_seal.is_held(folder)):
        shutil.rmtree(folder, ignore_errors=True)
        return
    # The second hides them from the agents' search tools.
    for name in (".gitignore", ".ignore") if wanted else ():
        wanted[folder / name] = File.of("", b"*\n")
    for stale in {*folder.glob("*-*"), *folder.glob(".*ignore")} - wanted.keys():
        stale.unlink()
    for place, file in wanted.items():
        if File.of("", DISK.read(place) or b"\0").sha256 != file.sha256:
            atomic.write_file(place, ledger.store.chunks(file), PRIVATE)
