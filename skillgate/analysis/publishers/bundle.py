"""Reads a bundle, which is Sigstore's JSON around an in-toto statement. Nothing is trusted yet."""

import base64
import hashlib
import json
from typing import Any, NamedTuple, Self, TypeVar

from skillgate.core import limits
from skillgate.core.model import File

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_PREDICATE_TYPE = "https://model_signing/signature/v1.0"
_MOST_CERTIFICATES = 10
_T = TypeVar("_T")


class MalformedError(Exception):
    """The file is not a bundle. The argument is a clause that says why."""


class UnsupportedError(Exception):
    """The bundle is of a kind that skillgate cannot check. The argument is a clause."""


class Bundle(NamedTuple):
    certificates: tuple[bytes, ...]  # DER, the signer's first
    signature: bytes
    payload: bytes  # the statement, as JSON
    signed_bytes: bytes
    digests: dict[str, str]  # of each file, by its path from the skill's folder
    ignored: tuple[str, ...]  # files and folders that the signer left out

    @classmethod
    def read(cls, file: File) -> Self:
        """Read a bundle. Raises MalformedError or UnsupportedError."""
        if not file.mode.is_regular:
            raise MalformedError("it is not a plain file")
        if file.size > limits.SETTINGS_BYTES or (content := file.content) is None:
            raise MalformedError("it is too large")
        document = _json(content, "it")
        envelope = _field(document, "dsseEnvelope", dict)
        if _field(envelope, "payloadType", str) != _PAYLOAD_TYPE:
            raise MalformedError("its payload is not an in-toto statement")
        payload = _base64(envelope, "payload")
        signature = _base64(_only(envelope, "signatures"), "sig")
        digests, ignored = _listing(_json(payload, "its payload"))
        kind = _PAYLOAD_TYPE.encode()
        signed_bytes = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
        return cls(_certificates(document), signature, payload, signed_bytes, digests, ignored)


def _certificates(document: object) -> tuple[bytes, ...]:
    material = _field(document, "verificationMaterial", dict)
    if "x509CertificateChain" not in material and material.keys() & {"publicKey", "certificate"}:
        raise UnsupportedError("it was made with a bare key or through Sigstore's public service")
    chain = _field(_field(material, "x509CertificateChain", dict), "certificates", list)
    if not 0 < len(chain) <= _MOST_CERTIFICATES:
        raise MalformedError(f"it has {len(chain)} certificates")
    return tuple(_base64(entry, "rawBytes") for entry in chain)


def _listing(statement: object) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the digest of each file that a statement lists, and the paths that it leaves out."""
    if _field(statement, "predicateType", str) != _PREDICATE_TYPE:
        raise UnsupportedError("it is not version 1.0 of a Model Signing statement")
    predicate = _field(statement, "predicate", dict)
    method = _field(predicate, "serialization", dict)
    if (_field(method, "method", str), _field(method, "hash_type", str)) != ("files", "sha256"):
        raise UnsupportedError("it does not list whole files by their SHA-256")
    ignored = _field(method, "ignore_paths", list) if "ignore_paths" in method else []
    if not all(isinstance(path, str) for path in ignored):
        raise MalformedError("its ignore_paths are not all paths")

    resources = _field(predicate, "resources", list)
    digests = {_field(each, "name", str): _field(each, "digest", str) for each in resources}
    if len(digests) < len(resources):
        raise MalformedError("it lists a file twice")
    try:
        whole = hashlib.sha256(b"".join(map(bytes.fromhex, digests.values()))).hexdigest()
    except ValueError:
        raise MalformedError("a file's digest is not hexadecimal") from None
    if _field(_field(_only(statement, "subject"), "digest", dict), "sha256", str) != whole:
        raise MalformedError("its subject is not the digest of the files that it lists")
    return digests, tuple(ignored)


def _json(content: bytes, what: str) -> object:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise MalformedError(f"{what} is not JSON") from None


def _field(table: object, key: str, kind: type[_T]) -> _T:
    value = table.get(key) if isinstance(table, dict) else None
    if not isinstance(value, kind):
        raise MalformedError(f"its field {key} is missing or of the wrong kind")
    return value


def _only(table: object, key: str) -> Any:
    entries = _field(table, key, list)
    if len(entries) != 1:
        raise MalformedError(f"its field {key} does not have exactly one entry")
    return entries[0]


def _base64(table: object, key: str) -> bytes:
    try:
        # Both of base64's alphabets are allowed in an envelope.
        return base64.b64decode(_field(table, key, str), b"-_", validate=True)
    except ValueError:
        raise MalformedError(f"its field {key} is not base64") from None
