"""Passkeys as SSH keys. docs/approval-format.md has the layouts, which are OpenSSH's own.

ssh-keygen checks the signature. It does not check that a person was there, nor which page asked.
"""

import base64
import hashlib
import json
import re
from collections.abc import Collection
from io import BytesIO
from typing import NamedTuple

from skillgate.core.approval.reviewers import NAMESPACE, PASSKEY, PublicKey

_WEBAUTHN = f"webauthn-{PASSKEY}".encode()
_P256_PREFIX = bytes.fromhex("3059301306072a8648ce3d020106082a8648ce3d030107034200")
_P256_POINT_BYTES = 65
_PRESENT_AND_VERIFIED = 0x05
_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----\n", b"\n-----END SSH SIGNATURE-----"
_SCOPE = NAMESPACE.encode(), b"", b"sha512"


class Assertion(NamedTuple):
    """What a browser gives back, byte for byte."""

    authenticator_data: bytes
    client_data: bytes
    signature: bytes  # DER


def public_key(spki: bytes, site: str) -> PublicKey | None:
    """Return a browser's key as an SSH key, or None unless it is P-256, as OpenSSH requires."""
    point = spki.removeprefix(_P256_PREFIX)
    blob = _strings(PASSKEY.encode(), b"nistp256", point, site.encode())
    is_p256 = spki.startswith(_P256_PREFIX) and len(point) == _P256_POINT_BYTES
    return PublicKey(PASSKEY, blob) if is_p256 else None


def challenge(statement: bytes) -> bytes:
    """Return the bytes that a passkey must sign for its signature to cover a statement."""
    return b"SSHSIG" + _strings(*_SCOPE, hashlib.sha512(statement).digest())


def wrap(key: PublicKey, origin: str, assertion: Assertion) -> bytes:
    """Return an assertion as the signature file that ssh-keygen would have written."""
    data, der = assertion.authenticator_data, BytesIO(assertion.signature[2:])
    r, s = (der.read(int.from_bytes(der.read(2)[1:])) for _ in range(2))
    inner = _strings(_WEBAUTHN, _strings(r, s)) + data[32:37]
    inner += _strings(origin.encode(), assertion.client_data, data[37:])
    blob = b"SSHSIG" + (1).to_bytes(4) + _strings(key.blob, *_SCOPE, inner)
    return _BEGIN + base64.encodebytes(blob).rstrip() + _END + b"\n"


def fault(signature: bytes, origins: Collection[str]) -> str | None:
    """Return why a passkey's signature does not count although ssh-keygen accepts it.

    The answer is None if it does count, and for a signature of any other kind of key.
    """
    try:
        armoured = re.sub(rb"\s", b"", signature.removeprefix(_BEGIN).partition(_END)[0])
        key, *_, signed = _read(BytesIO(base64.b64decode(armoured, validate=True)[10:]), 5)
        inner = BytesIO(signed)
        kind, _ = _read(inner, 2)
        if kind != _WEBAUTHN:
            is_passkey = PublicKey(_read(BytesIO(key), 1)[0].decode(), key).site
            return "the passkey was not used through a browser" if is_passkey else None
        flags = inner.read(5)[0]
        origin, client_data = _read(inner, 2)
        is_framed = json.loads(client_data).get("crossOrigin")
    except (ValueError, IndexError, RecursionError):
        return "the signature is malformed"
    if flags & _PRESENT_AND_VERIFIED != _PRESENT_AND_VERIFIED:
        return "the passkey did not confirm that its owner was present and verified"
    if is_framed or origin not in (listed.encode() for listed in origins):
        return "the passkey was used on a page that is not in the policy's [passkeys] origins"
    return None


def _strings(*parts: bytes) -> bytes:
    """Encode strings as SSH does, each after four bytes of length."""
    return b"".join(len(part).to_bytes(4) + part for part in parts)


def _read(stream: BytesIO, number: int) -> list[bytes]:
    """Read some strings that `_strings` encoded."""
    return [stream.read(int.from_bytes(stream.read(4))) for _ in range(number)]
