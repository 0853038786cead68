import base64
import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from hypothesis import given
from hypothesis import strategies as st

from skillgate.analysis.publishers import publisher_of
from skillgate.core.model import File, Mode, PublisherRoot, Snapshot
from tests.publishers.signing import ACME, IMPOSTOR, ISSUER, ROOT, Holder, authority, encoded, usage
from tests.support import skill

FILES = {"SKILL.md": skill(), "notes/a.md": "One.\n"}
SIGNED = ACME.signed(FILES)


def publisher(files, roots=(ROOT,), links=()):
    entries = (
        File.of(f"brief/{name}", text.encode(), Mode.LINK if name in links else Mode.FILE)
        for name, text in files.items()
        if text is not None
    )
    return publisher_of(Snapshot.of("brief", entries), [PublisherRoot(r.der, "") for r in roots])


@pytest.mark.parametrize("curve", [ec.SECP256R1, ec.SECP384R1, ec.SECP521R1])
def test_a_signed_skill_verifies_even_once_the_certificate_has_expired(curve):
    found = publisher(Holder("Acme Signing", ISSUER, curve=curve).signed(FILES))
    assert (found.state, found.name) == ("verified", "Acme Signing")


def test_with_no_bundle_or_no_root_nothing_is_verified():
    assert publisher(FILES).state == "none"
    assert publisher(SIGNED, roots=()).state == "unverified"
    assert "notes/a.md" in publisher(SIGNED | {"notes/a.md": "Two.\n"}, roots=()).reason


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"notes/a.md": "Two.\n"}, "Changed since it was signed: notes/a.md."),
        ({"notes/a.md": None}, "Missing: notes/a.md."),
        ({"run.sh": "date\n"}, "Not in the signed list: run.sh."),
        ({"notes/.gitignore": "x\n"}, "Not in the signed list: notes/.gitignore."),
        ({".github-x": "x\n"}, "Not in the signed list: .github-x."),
        ({"notes/a.md": "One.\r\n"}, "CR LF line ends since it was signed: notes/a.md."),
    ],
)
def test_any_other_file_makes_it_changed(edit, reason):
    found = publisher(SIGNED | edit)
    assert found.state == "changed"
    assert reason in found.reason


def test_a_link_does_not_pass_for_a_file_with_the_same_bytes():
    assert publisher(SIGNED, links=["notes/a.md"]).state == "changed"


def test_what_the_signer_left_out_is_named_and_is_never_the_skill_file():
    found = publisher(SIGNED | {".github/run.sh": "date\n"})
    assert found.state == "verified"
    assert "does not cover .github/run.sh" in found.reason
    without = ACME.signed({"notes/a.md": "One.\n"}, ignored=["SKILL.md"])
    assert publisher(without | FILES).state == "changed"


def test_a_signed_nested_skill_that_is_missing_is_a_change():
    signed = ACME.signed(FILES | {"inner/SKILL.md": skill("inner")})
    assert publisher(signed).state == "verified"
    assert publisher(signed | {"inner/SKILL.md": None}).state == "changed"


def test_another_list_of_files_under_the_same_signature_is_changed():
    other = ACME.signed(FILES | {"run.sh": "date\n"})
    bundle, genuine = json.loads(other["skill.oms.sig"]), json.loads(SIGNED["skill.oms.sig"])
    bundle["dsseEnvelope"]["signatures"] = genuine["dsseEnvelope"]["signatures"]
    assert publisher(other | {"skill.oms.sig": json.dumps(bundle)}).state == "changed"


def under(*extensions):
    return Holder("Signer", Holder("Between", ROOT, list(extensions)))


WEB_SERVER = [usage(True), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])]
UNENTITLED = {
    "its own root of the same name": IMPOSTOR,
    "issued by a signer": Holder("Signer", ACME),
    "issued by no authority": under(x509.BasicConstraints(False, None), usage(key_cert_sign=True)),
    "issuer may not issue": under(x509.BasicConstraints(True, None), usage(True)),
    "path too long": Holder("Signer", Holder("Deeper", ISSUER, authority())),
    "not for signatures": Holder("Signer", ISSUER, [usage(key_cert_sign=True)]),
    "for a web server": Holder("Signer", ISSUER, WEB_SERVER),
    "issued after its issuer expired": Holder("Signer", ISSUER, years=(2023, 2024)),
}


@pytest.mark.parametrize("name", UNENTITLED)
def test_a_certificate_that_the_root_does_not_entitle_is_another_signer(name):
    assert publisher(UNENTITLED[name].signed(FILES)).state == "other-signer"


def test_a_certificate_for_code_signing_is_entitled():
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING])
    assert publisher(Holder("Signer", ISSUER, [purpose]).signed(FILES)).state == "verified"


@pytest.mark.parametrize(
    "text", ["", "{}", "[]", "null", "[" * 100_000, "9" * 5000, "\0\xff"], ids=len
)
def test_what_is_no_bundle_is_malformed(text):
    found = publisher(FILES | {"skill.oms.sig": text})
    assert (found.state, found.is_malformed) == ("unverified", True)


def spoilt(value):
    """Give a JSON value again and again, each time with another part of the wrong kind."""
    yield from (None, 7, "é", [], {}, [[]])
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: other} for other in spoilt(value[key]))
    elif isinstance(value, list):
        yield from ([other, *value[1:]] for other in spoilt(value[0]))


def test_no_spoilt_field_crashes_or_verifies():
    bundle = json.loads(SIGNED["skill.oms.sig"])
    envelope = bundle["dsseEnvelope"]
    payloads = map(json.dumps, spoilt(json.loads(base64.b64decode(envelope["payload"]))))
    envelopes = (envelope | {"payload": encoded(payload.encode())} for payload in payloads)
    for each in (*spoilt(bundle), *(bundle | {"dsseEnvelope": other} for other in envelopes)):
        assert publisher(FILES | {"skill.oms.sig": json.dumps(each)}).state != "verified"


@given(
    st.integers(0, len(x509.load_der_x509_certificate(ACME.der).tbs_certificate_bytes)),
    st.integers(1, 255),
)
def test_no_damaged_certificate_crashes_or_verifies(position, flipped):
    der = bytearray(ACME.der)
    der[position] ^= flipped
    bundle = SIGNED["skill.oms.sig"].replace(encoded(ACME.der), encoded(der))
    assert publisher(FILES | {"skill.oms.sig": bundle}).state != "verified"
