"""Each installer's own hash of a folder. These only say whether content is what a lock names.

Several run names and contents together, so two folders can share a hash. No signature rests on one.
"""

import hashlib
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from skillgate.core.installers.entry import Entry, Installer
from skillgate.core.model import File, Mode
from skillgate.core.text import encode_name

_SHA_1_DIGITS = 40
_SHORTEST_HERMES_HASH = len("sha256:") + 16
# The order of JavaScript's `localeCompare`, in which `skills` hashes files.
_COLLATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$" + string.digits + string.ascii_lowercase
_RANKS = {character: rank for rank, character in enumerate(_COLLATION)}


def matches(entry: Entry, files: Sequence[File], tree_id: str = "") -> bool | None:
    """Return whether a folder has an entry's hash, or None if the entry gives none to compare.

    `tree_id` is Git's id of the folder, if it is known.
    """
    regular = [file for file in files if file.mode.is_regular]
    if not entry.hash:
        return None
    match entry.installer:
        case Installer.SKILLS | Installer.GH if len(entry.hash) == _SHA_1_DIGITS:
            return entry.hash == (tree_id or _tree_id({file.path: file for file in regular}))
        case Installer.SKILLS:
            kept = (file for file in regular if is_hashed_by_skills(file))
            return entry.hash == _hash(kept, _as_javascript_sorts, _name_and_content)
        case Installer.APM:
            kept = (f for f in regular if "__pycache__" not in f.path.split("/"))
            kept = (file for file in kept if file.path != ".apm-pin")
            return entry.hash == f"sha256:{_hash(kept, str, _name_and_content)}"
        case Installer.TOOLHIVE:
            return entry.hash == f"sha256:{_hash(regular, encode_name, _name_and_digest)}"
        case Installer.HERMES:
            whole = f"sha256:{_hash(regular, lambda path: path.split('/'), _name_nul_content)}"
            return len(entry.hash) >= _SHORTEST_HERMES_HASH and whole.startswith(entry.hash)
    return None


def is_hashed_by_skills(file: File) -> bool:
    return file.mode.is_regular and "node_modules" not in file.path.split("/")[:-1]


def of_deployed_file(content: bytes) -> str:
    """Return apm's hash of one file, in which the line endings of text do not count."""
    is_text = b"\0" not in content and content.decode(errors="replace").encode() == content
    plain = content.replace(b"\r\n", b"\n") if is_text else content
    return f"sha256:{hashlib.sha256(plain).hexdigest()}"


def _tree_id(files: dict[str, File]) -> str:
    """Return the id that Git would give to a folder of regular files."""
    folders: dict[str, dict[str, File]] = {}
    rows: dict[bytes, tuple[bytes, str]] = {}  # by the name as Git sorts it
    for path, file in files.items():
        name, _, rest = path.partition("/")
        if rest:
            folders.setdefault(name, {})[rest] = file
        else:
            mode = b"100755" if file.mode is Mode.EXECUTABLE else b"100644"
            rows[encode_name(name)] = mode, _object_id(b"blob", file.content or b"")
    for name, below in folders.items():
        rows[encode_name(f"{name}/")] = b"40000", _tree_id(below)
    listing = (
        b"%b %b\0%b" % (mode, name.rstrip(b"/"), bytes.fromhex(id))
        for name, (mode, id) in sorted(rows.items())
    )
    return _object_id(b"tree", b"".join(listing))


def _object_id(kind: bytes, content: bytes) -> str:
    stored = b"%b %d\0%b" % (kind, len(content), content)
    return hashlib.sha1(stored, usedforsecurity=False).hexdigest()


def _hash(
    files: Iterable[File],
    order: Callable[[str], str | bytes | list[str] | list[list[int]]],
    record: Callable[[File], bytes],
) -> str:
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: order(file.path)):
        digest.update(record(file))
    return digest.hexdigest()


def _name_and_content(file: File) -> bytes:
    return encode_name(file.path) + (file.content or b"")


def _name_nul_content(file: File) -> bytes:
    return encode_name(file.path) + b"\0" + (file.content or b"")


def _name_and_digest(file: File) -> bytes:
    return encode_name(file.path) + b"\0" + bytes.fromhex(file.sha256) + b"\n"


def _as_javascript_sorts(path: str) -> list[list[int]]:
    """Return a key that compares letters first, then accents, and case last."""
    characters = unicodedata.normalize("NFD", path)
    letters = [character for character in characters if not unicodedata.combining(character)]
    return [
        [_RANKS.get(letter.lower(), ord(letter.lower()[0]) + len(_RANKS)) for letter in letters],
        [ord(character) if unicodedata.combining(character) else 0 for character in characters],
        [1 if letter.isupper() else 0 for letter in letters],
    ]
