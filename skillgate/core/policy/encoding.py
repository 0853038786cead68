"""The policy and the reviewer list are UTF-8. This reads them, and migrates those that are not."""

from skillgate.core.errors import PolicyError
from skillgate.core.text import decode


def read_utf_8(content: bytes, source: str) -> str:
    """Return the text of a UTF-8 file. Raises PolicyError, naming `source`, for any other."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PolicyError(
            f"{source}, line {line}: this is not UTF-8.", "Save the file again as UTF-8."
        ) from None


def migrate_to_utf_8(stored: bytes) -> bytes:
    """Return a file that a gate already holds, converted to UTF-8 in memory.

    Earlier releases accepted UTF-16, UTF-32 and Latin-1. Such a file stays in a repository's
    history and in an agent's ledger under its signed digest, so it cannot be rewritten there.
    A proposed file has to pass `read_utf_8` as it is: see `policy_obstacles`.
    """
    text = decode(stored)
    return stored if text is None else text.encode()
