"""Where a reader's key may be sent: over HTTPS, or to this machine."""

import ipaddress
import socket
from urllib.parse import urlsplit

from skillgate.core.errors import UsageError


def require_safe_for_key(url: str) -> None:
    """Raise UsageError if a key sent to this address would cross a network in clear text."""
    if urlsplit(url).scheme != "https" and not is_plain_loopback(url):
        raise UsageError(
            f"The reader's key would go to {urlsplit(url).hostname} unencrypted, "
            "so nothing was sent.",
            "Use an https address, or localhost. If the reader needs no key, "
            "unset SKILLGATE_READER_KEY.",
        )


def is_plain_loopback(url: str) -> bool:
    """Whether this is an http address on this machine.

    The only name that counts is `localhost`. Whoever owns another can point it elsewhere later.
    """
    parts = urlsplit(url)
    if parts.scheme != "http":
        return False
    try:
        if parts.hostname == "localhost":
            addresses = [found[4][0] for found in socket.getaddrinfo("localhost", None)]
        else:
            addresses = [parts.hostname or ""]
        return all(ipaddress.ip_address(address).is_loopback for address in addresses)
    except (OSError, ValueError):
        return False
