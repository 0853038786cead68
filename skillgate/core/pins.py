"""The pins among some files. A pin names content that those files do not hold.

It is an entry of a lock file, a manifest or a marketplace, a plugin that an agent's settings name,
a submodule, or a link that leaves the tree.
Nothing here does I/O, and the installers' readers load only if one of their files is met.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from skillgate.core import limits
from skillgate.core.model import Change, File, Gap, Mode
from skillgate.core.model.change import hash_texts

if TYPE_CHECKING:
    from skillgate.core.installers.entry import Entry

_SETTINGS = frozenset({"settings.json", "settings.local.json", "config.toml"})
LOCK_NAMES = frozenset(
    {"skills-lock.json", ".skill-lock.json", "apm.lock.yaml", "toolhive.lock.yaml", "lock.json"}
    | {"marketplace.json", "apm.yml", "apm.lock", "skills.lock"}
    | _SETTINGS
)


class Pin(NamedTuple):
    id: str  # equal for pins that name the same content in the same way
    file: File
    content: str  # what it brings in, as a phrase
    entry: "Entry | None" = None  # unless it is a link, a submodule or a file that was not read

    @property
    def gap(self) -> Gap:
        return Gap(self.file.path, f"NOT SEEN: {self.content}.", pin=self.id)


class Step(NamedTuple):
    """A pin after a change, and the one whose place it takes."""

    old: Pin | None
    new: Pin


def pins_in(files: Iterable[File]) -> Iterator[Pin]:
    for file in files:
        if file.mode is Mode.SUBMODULE:
            commit = file.text or ""
            content = f"the files of this submodule at {commit[:12]}"
            yield Pin(hash_texts("submodule", commit), file, content)
        elif file.mode is Mode.LINK and leaves_the_tree(file):
            content = f"whatever is at {file.text}, where this link leads"
            yield Pin(hash_texts("link", file.sha256, destination(file)), file, content)
        elif file.name.lower() in LOCK_NAMES:
            yield from _entries_of(file)


def may_pin(file: File) -> bool:
    """Return whether a file can hold a pin. Its content is not needed for that."""
    return not file.mode.is_regular or file.name.lower() in LOCK_NAMES


def steps(change: Change) -> list[Step]:
    """Pair each pin in the files that a change touches with the pin that it replaces."""
    new = list(pins_in(pair.new for pair in change.pairs if pair.new))
    old = list(pins_in(pair.old for pair in change.pairs if pair.old)) if new else []
    kept = {_name(pin) for pin in new}
    by_name = {_name(pin): pin for pin in old}
    unmoved = {(_name(pin), pin.id): pin for pin in old}
    # apm names a package by its owner, so a fork of one has another name.
    forked = {_project(pin): pin for pin in old if _name(pin) not in kept}
    return [
        Step(
            unmoved.get((_name(pin), pin.id))
            or by_name.get(_name(pin))
            or forked.get(_project(pin)),
            pin,
        )
        for pin in new
    ]


def moved(change: Change) -> list[Step]:
    """Return the pins that a change adds, or points at other content."""
    return [step for step in steps(change) if not step.old or step.old.id != step.new.id]


def destination(link: File) -> str:
    """Return the path that a link names, from the top of the tree."""
    target = (link.text or "").replace("\\", "/")
    return posixpath.normpath(posixpath.join(posixpath.dirname(link.path), target))


def leaves_the_tree(link: File) -> bool:
    """Return whether a link may lead out of the repository, or out of an agent's home."""
    target = link.text or ""
    # After a name, ".." climbs from wherever that name leads, which may be through another link.
    doubles_back = "/../" in "/" + re.sub(r"^(?:\.{1,2}/+)*", "", target) + "/" and target != ".."
    climbs_out = re.match(r"/|\.\.(?:/|$)", destination(link))
    return bool(doubles_back or climbs_out or re.match(r"~|[A-Za-z]:", target))


def _name(pin: Pin) -> tuple[str, str]:
    return pin.file.name, pin.entry.name if pin.entry else ""


def _project(pin: Pin) -> tuple[str, ...]:
    """Identify a source by all but its owner."""
    if not pin.entry:
        return (pin.id,)
    return pin.file.name, pin.entry.source.rpartition("/")[2], pin.entry.path


def _entries_of(file: File) -> Iterator[Pin]:
    from skillgate.core.installers import locks, settings
    from skillgate.core.installers.documents import LockError

    if not (reader := locks.reader_of_pins(file.path)):
        return
    try:
        if (content := file.content) is None or not file.mode.is_regular:
            raise LockError(f"{file.name} is a link, or is too large to read.")
        entries = locks.read(file.name, content, reader)
        if sum(len(text) for e in entries for text in _texts_of(e)) > limits.SETTINGS_BYTES:
            raise LockError(f"{file.name} has aliases that expand past any real size.")
    except LockError as error:
        if file.name.lower() in _SETTINGS and not settings.may_name_plugins(file):
            return  # Many programs have settings of that name, and some allow comments.
        unknown = f"whatever this file pins, because {error.cause.removesuffix('.')}"
        yield Pin(hash_texts("unreadable", file.sha256), file, unknown)
        return
    for entry in entries:
        if not _lies_beside_its_file(entry):
            yield Pin(_id_of(entry), file, _described(entry), entry)


def _lies_beside_its_file(entry: "Entry") -> bool:
    """Return whether a source is a folder of the same tree, which is reviewed as its own files."""
    from skillgate.core.installers import addresses, claude_code
    from skillgate.core.installers.entry import LOCAL

    if entry.kind not in (LOCAL, claude_code.RELATIVE) or re.search(r"^~|:", entry.source):
        return False
    return None not in (addresses.inside(entry.source), addresses.inside(entry.path))


def _texts_of(entry: "Entry") -> Iterator[str]:
    return (value for value in vars(entry).values() if isinstance(value, str))


def _id_of(entry: "Entry") -> str:
    # Where nothing else says which content is meant, a new version makes an installer fetch again.
    version = "" if entry.is_pinned else entry.version
    place = entry.installer, entry.kind, entry.source, entry.path
    # As JSON, because a lock file can spell characters that no encoding has.
    return hash_texts(json.dumps([*place, entry.ref, entry.commit, entry.hash, version]))


def _described(entry: "Entry") -> str:
    at = entry.commit[:12] or entry.ref
    source = f", from {entry.source}" if entry.source else ""
    return f"the content of {entry.name or 'an entry'}{source}" + (f" at {at}" if at else "")
