"""The signer of a bundle: its name, its key, and whether a trusted root stands behind it."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from skillgate.analysis.publishers.bundle import MalformedError, UnsupportedError
from skillgate.core.errors import UsageError
from skillgate.core.model import PublisherRoot

_HASHES = {"secp256r1": hashes.SHA256(), "secp384r1": hashes.SHA384(), "secp521r1": hashes.SHA512()}
_NAME_CHARACTERS = 100
_UNREADABLE = (
    *(ValueError, TypeError, KeyError, UnsupportedAlgorithm, x509.InvalidVersion),
    *(x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)


class Root(NamedTuple):
    """A root certificate, as a person would recognise it."""

    name: str
    fingerprint: str  # SHA-256

    @classmethod
    def of(cls, certificate: x509.Certificate) -> Self:
        return cls(_short_name(certificate.subject), certificate.fingerprint(hashes.SHA256()).hex())


class Signer:
    """The certificates of one bundle. Raises MalformedError if any cannot be read."""

    def __init__(self, chain: Iterable[bytes]) -> None:
        try:
            self._leaf, *self._others = map(_load, chain)
        except _UNREADABLE:
            raise MalformedError("one of its certificates cannot be read") from None
        self.name = _short_name(self._leaf.subject)
        self.subject = self._leaf.subject.rfc4514_string()
        self.claimed_root = _short_name([self._leaf, *self._others][-1].issuer)

    def has_signed(self, message: bytes, signature: bytes) -> bool:
        key = self._leaf.public_key()
        if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name not in _HASHES:
            raise UnsupportedError("its key is not on the curve P-256, P-384 or P-521")
        try:
            key.verify(signature, message, ec.ECDSA(_HASHES[key.curve.name]))
        except InvalidSignature:
            return False
        return True

    def root_among(self, roots: Sequence[PublisherRoot]) -> Root | None:
        """Return the root that lets this signer sign, or None if there is none.

        A bundle has no timestamp. As in the reference implementation, the chain must have been
        valid when the signer's certificate began, so that the answer never depends on the day.
        """
        store = verification.Store(list(map(_load_root, roots)))
        any_extensions = verification.ExtensionPolicy.permit_all()
        either = verification.Criticality.AGNOSTIC
        of_issuers = any_extensions.require_present(x509.BasicConstraints, either, _require_ca)
        of_issuers = of_issuers.may_be_present(x509.KeyUsage, either, _require_certificate_signing)
        verifier = (
            verification.PolicyBuilder()
            .store(store)
            .time(self._leaf.not_valid_before_utc)
            .extension_policies(ca_policy=of_issuers, ee_policy=any_extensions)
            .build_client_verifier()
        )
        try:
            chain = verifier.verify(self._leaf, self._others).chain
        except (verification.VerificationError, *_UNREADABLE):
            return None
        return Root.of(chain[-1]) if self._may_sign() else None

    def _may_sign(self) -> bool:
        """Return whether the certificate is for signing code, and not for a web server, say."""
        usages = {type(each.value): each.value for each in self._leaf.extensions}
        purposes, usage = usages.get(x509.ExtendedKeyUsage), usages.get(x509.KeyUsage)
        if isinstance(purposes, x509.ExtendedKeyUsage):
            return ExtendedKeyUsageOID.CODE_SIGNING in purposes
        return isinstance(usage, x509.KeyUsage) and usage.digital_signature


def describe_root(root: PublisherRoot) -> str:
    """Return a root's name and fingerprint. Raises UsageError if it cannot be read."""
    name, fingerprint = Root.of(_load_root(root))
    return f'"{name}" (SHA-256 {fingerprint})'


@cache
def _load_root(root: PublisherRoot) -> x509.Certificate:
    try:
        return _load(root.der)
    except _UNREADABLE:
        raise UsageError(
            f"A certificate of {root.source} cannot be read.",
            "Get the root certificate from its publisher again.",
        ) from None


def _load(der: bytes) -> x509.Certificate:
    """Parse a certificate in full. The library leaves some parts until they are first used."""
    with warnings.catch_warnings(action="ignore"):  # They would be about a stranger's file.
        certificate = x509.load_der_x509_certificate(der)
        _ = certificate.subject, certificate.issuer, certificate.extensions
        _ = certificate.public_key(), certificate.not_valid_before_utc
    return certificate


def _short_name(name: x509.Name) -> str:
    for part in NameOID.COMMON_NAME, NameOID.ORGANIZATION_NAME:
        if found := name.get_attributes_for_oid(part):
            return str(found[0].value)[:_NAME_CHARACTERS]
    return name.rfc4514_string()[:_NAME_CHARACTERS]


def _require_ca(_policy: object, _certificate: object, found: x509.BasicConstraints) -> None:
    if not found.ca:
        raise ValueError("The issuer is not a certificate authority.")


def _require_certificate_signing(
    _policy: object, _certificate: object, found: x509.KeyUsage | None
) -> None:
    if found is not None and not found.key_cert_sign:
        raise ValueError("The issuer may not sign certificates.")
