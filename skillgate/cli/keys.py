"""Choosing the key to sign with."""

from collections.abc import Callable
from pathlib import Path

from skillgate.cli.messages import warn
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError


def gits_key(setting: Callable[[str], str | None]) -> str | None:
    """Return Git's user.signingkey. Raises UsageError if that is not an SSH key."""
    name = setting("user.signingkey")
    if not name or setting("gpg.format") == "ssh":
        return name
    if Path(name).expanduser().is_file() or PublicKey.parse(name.removeprefix("key::")):
        return name
    raise UsageError(
        f"Git's user.signingkey is {name}, which names no SSH key. Git takes it for an OpenPGP or "
        "X.509 key, and skillgate signs only with SSH keys.",
        "Give --key FILE. To make a key, run `skillgate reviewer keygen`.",
    )


def signing_key(name: str | None) -> SigningKey:
    """Return the named key, with a warning if an agent could use it too."""
    if not name:
        raise UsageError(
            "No signing key was named.",
            "Give --key FILE, or set it once with `git config user.signingkey FILE`.",
        )
    key = SigningKey.find(name)
    if file := key.unprotected_file:
        warn(
            f"warning: {file} has no passphrase, so an agent running as you could sign with it.",
            f"Add one with `ssh-keygen -p -f {file}`, or use a hardware key.",
        )
    return key
