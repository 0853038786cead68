"""Choosing the key to sign with."""

from skillgate.cli.messages import warn
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError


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
