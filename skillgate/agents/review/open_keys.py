"""Reviewers' keys that have no passphrase. An agent could sign with one."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from skillgate.agents.enforce.opening import opened, read_ledger
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import Check, Home
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SigningError

ALLOW = "SKILLGATE_ALLOW_OPEN_KEY"
_PRIVATE_KEY_START = b"-----BEGIN"
_MOST_KEY_BYTES = 64 * 1024


def require_protected(key: SigningKey) -> None:
    """Refuse a key if it, or a copy of it in a usual place, has no passphrase."""
    if _is_allowed():
        return
    for file, public in _open_keys([key.file] if key.file else []):
        if public == key.public:
            raise SigningError(
                f"{file} has no passphrase, so the agent could approve its own changes with it.",
                f"{_cure(file)} For a trial, set {ALLOW}=1.",
            )


def checks(ledger: Ledger) -> Iterator[Check]:
    """Report each listed key that lies on this machine without a passphrase."""
    for file, public in _open_keys(map(Path, ledger.records.key_files)):
        if reviewer := ledger.authority.reviewers.holder(public):
            yield Check(
                "keys",
                "warning" if _is_allowed() else "problem",
                f"{file}, a key of {reviewer}, has no passphrase. The agent could sign with it.",
                _cure(file),
            )


def remember(home: Home, key: SigningKey) -> None:
    """Note where a reviewer's key lies, so that `checks` looks there too."""
    if key.file is None or not is_installed(home.path):
        return
    file, ledger = str(key.file.absolute()), read_ledger(home)
    if file not in ledger.records.key_files and ledger.authority.reviewers.holder(key.public):
        with opened(home) as gate:
            gate.records.key_files.append(file)


def _is_allowed() -> bool:
    return os.environ.get(ALLOW) == "1"


def _cure(file: Path) -> str:
    return f"Add one with `ssh-keygen -p -f {file}`, or use a hardware key or a passkey."


def gits_key() -> list[Path]:
    """List the file that Git signs with, if it has one."""
    named = checkout.git(Path.cwd(), "config", "--type=path", "--get", "user.signingkey")
    return [Path(named).absolute()] if named else []


def usual_files(known: Iterable[Path]) -> list[Path]:
    """List where a private key may lie: in these files, beside their public halves, in ~/.ssh."""
    files = [*known, *sorted((Path.home() / ".ssh").rglob("*"))]
    return list(dict.fromkeys(Path(str(file).removesuffix(".pub")) for file in files))


def private_key(file: Path) -> bytes | None:
    """Return a file's content if it is a private key."""
    try:
        if not file.is_file() or file.stat().st_size > _MOST_KEY_BYTES:
            return None
        content = file.read_bytes()
    except OSError:
        return None  # An agent that runs as this user could not read it either.
    return content if content.startswith(_PRIVATE_KEY_START) else None


def _open_keys(known: Iterable[Path]) -> Iterator[tuple[Path, PublicKey]]:
    """Find the keys with no passphrase among these files, ~/.ssh and Git's signing key."""
    for file in usual_files([*known, *gits_key()]):
        if public := _opens_without_passphrase(file):
            yield file, public


def _opens_without_passphrase(file: Path) -> PublicKey | None:
    """Return the public half of a private key that needs no passphrase and no touch."""
    if (content := private_key(file)) is None:
        return None
    # ssh-keygen refuses a file that others may read, which is the worst case. So it gets a pipe.
    command = ["ssh-keygen", "-y", "-P", "", "-f", "/dev/stdin"]
    derived = subprocess.run(command, input=content, capture_output=True).stdout
    public = PublicKey.parse(derived.decode(errors="replace"))
    return public if public and not public.type.startswith("sk-") else None
