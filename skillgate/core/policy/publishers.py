"""The [publishers] table, and the root certificates that it or the user names."""

import binascii
import re
from dataclasses import dataclass
from pathlib import Path

from skillgate.core.errors import UsageError
from skillgate.core.files import DISK
from skillgate.core.model import PublisherRoot
from skillgate.core.policy.schema import InvalidValueError

_PEM = r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----"
_DER_START = b"\x30\x82"


@dataclass(frozen=True)
class Publishers:
    """The roots are written out in the policy, so that no root changes unless the gate does."""

    roots: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(map(certificates_in, self.roots)):
            cure = (
                "Paste the certificate itself between triple quotes, from its line "
                "-----BEGIN CERTIFICATE----- to its line -----END CERTIFICATE-----."
            )
            raise InvalidValueError("roots", "has an entry that is not a PEM certificate", cure)

    @property
    def certificates(self) -> tuple[PublisherRoot, ...]:
        source = "[publishers] roots in the policy"
        return tuple(
            PublisherRoot(der, source) for text in self.roots for der in certificates_in(text)
        )


def certificates_in(text: str) -> list[bytes]:
    """Return the certificates of a PEM text, unparsed. If any is damaged, return none."""
    blocks = re.findall(_PEM, text)
    if len(blocks) != text.count("-----BEGIN CERTIFICATE-----"):
        return []
    try:
        found = [binascii.a2b_base64("".join(block.split()), strict_mode=True) for block in blocks]
    except ValueError:
        return []
    return found if all(map(_is_whole, found)) else []


def read_roots(path: Path) -> list[PublisherRoot]:
    """Return the certificates of a PEM or DER file. Raises SkillgateError if it has none."""
    content = DISK.read(path)
    if content is None:
        raise UsageError(f"The publisher's root {path} does not exist.", "Check the path.")
    found = [content] if _is_whole(content) else certificates_in(content.decode("latin-1"))
    if not found:
        raise UsageError(
            f"{path} does not hold a whole certificate.",
            "Give the publisher's root certificate as DER, or as PEM that is saved in UTF-8.",
        )
    return [PublisherRoot(der, str(path)) for der in found]


def _is_whole(der: bytes) -> bool:
    """Return whether some bytes start as a certificate does, and have the length that it states."""
    return der.startswith(_DER_START) and int.from_bytes(der[2:4]) == len(der) - 4
