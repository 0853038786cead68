"""A publisher with certificates of its own, who signs skills as the reference tool does."""

import base64
import hashlib
import json
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

PAYLOAD_TYPE = b"application/vnd.in-toto+json"
HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}


def usage(digital_signature=False, key_cert_sign=False):
    unused = "content_commitment key_encipherment data_encipherment key_agreement crl_sign"
    off = dict.fromkeys([*unused.split(), "encipher_only", "decipher_only"], False)
    return x509.KeyUsage(digital_signature=digital_signature, key_cert_sign=key_cert_sign, **off)


def authority(path_length=None):
    return [x509.BasicConstraints(True, path_length), usage(key_cert_sign=True)]


class Holder:
    """A key and its certificate. With no issuer, it is a root."""

    def __init__(self, name, issuer=None, extensions=None, curve=ec.SECP384R1, years=(2020, 2022)):
        self.key = ec.generate_private_key(curve())
        self.name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        builder = x509.CertificateBuilder(
            issuer_name=(issuer or self).name,
            subject_name=self.name,
            public_key=self.key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime(years[0], 1, 1),
            not_valid_after=datetime(years[1], 1, 1),
        )
        if extensions is None:
            extensions = [usage(digital_signature=True)] if issuer else authority()
        for extension in extensions:
            is_critical = not isinstance(extension, x509.ExtendedKeyUsage)
            builder = builder.add_extension(extension, is_critical)
        certificate = builder.sign((issuer or self).key, hashes.SHA384())
        self.der = certificate.public_bytes(serialization.Encoding.DER)
        self.pem = certificate.public_bytes(serialization.Encoding.PEM).decode()
        self.chain = [self.der, *(issuer.chain if issuer else ())]

    def signed(self, files, ignored=(".gitignore", ".github")):
        """Return the files, with a bundle that lists them."""
        digests = {name: hashlib.sha256(files[name].encode()) for name in sorted(files)}
        whole = hashlib.sha256(b"".join(digest.digest() for digest in digests.values()))
        statement = {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": "brief", "digest": {"sha256": whole.hexdigest()}}],
            "predicateType": "https://model_signing/signature/v1.0",
            "predicate": {
                "serialization": {
                    "method": "files",
                    "hash_type": "sha256",
                    "ignore_paths": ignored,
                },
                "resources": [
                    {"name": name, "algorithm": "sha256", "digest": digest.hexdigest()}
                    for name, digest in digests.items()
                ],
            },
        }
        payload = json.dumps(statement).encode()
        message = b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE, len(payload), payload)
        signature = self.key.sign(message, ec.ECDSA(HASHES[self.key.curve.key_size]))
        certificates = [{"rawBytes": encoded(der)} for der in self.chain]
        bundle = {
            "verificationMaterial": {"x509CertificateChain": {"certificates": certificates}},
            "dsseEnvelope": {
                "payloadType": PAYLOAD_TYPE.decode(),
                "payload": encoded(payload),
                "signatures": [{"sig": encoded(signature)}],
            },
        }
        return {**files, "skill.oms.sig": json.dumps(bundle)}


def encoded(content):
    return base64.b64encode(content).decode()


ROOT = Holder("Acme Root")
ISSUER = Holder("Acme Issuing", ROOT, authority(0))
ACME = Holder("Acme Signing", ISSUER)
# The same names, with other keys.
IMPOSTOR = Holder("Acme Signing", Holder("Acme Issuing", Holder("Acme Root"), authority(0)))
