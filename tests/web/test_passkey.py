"""What `check` requires of a passkey, beyond what ssh-keygen does."""

import base64

import pytest

from skillgate import api
from skillgate.core.approval import passkey, ssh, store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import PASSKEY, Signer
from skillgate.core.approval.statement import Statement, Subject
from skillgate.core.model import Decision
from skillgate.repo.inspection import Inspection, Request
from skillgate.repo.sources.git import Selector
from skillgate.repo.sources.repository import Repository


def statement_for(repo, key):
    with Repository(repo.top) as repository:
        inspection = Inspection(repository, Request(Selector()), api.advisers())
        subject = Subject.about(inspection.report.changes[0].review, Decision.APPROVE, "", "")
        return Statement(inspection.authority.policy.id, key.name, (subject,)).encode()


def reason_given(repo, key, statement, signature):
    assert ssh.verify(statement, signature, [Signer(key.name, key.public)]) is None
    repo.commit(store.files_of(Envelope(statement, signature)))
    (change,) = repo.changes().values()
    assert (change["verdict"] == "pass") == change["approvals"][0]["valid"]
    return change["approvals"][0]["reason"]


@pytest.mark.parametrize(
    ("lies", "said"),
    [
        ({}, "signed with a listed key"),
        ({"flags": 0x1C}, "present and verified"),
        ({"flags": 0x19}, "present and verified"),
        ({"origin": "http://localhost:1"}, "[passkeys] origins"),
        ({"crossOrigin": True}, "[passkeys] origins"),
    ],
)
def test_ssh_keygen_accepts_more_than_counts(gated, carol, port, lies, said):
    statement = statement_for(repo := gated(), carol)
    origin = lies.get("origin", f"http://localhost:{port}")
    assertion = carol.assertion(passkey.challenge(statement), origin, **lies)
    signature = passkey.wrap(carol.public, origin, assertion)
    assert said in reason_given(repo, carol, statement, signature)


def test_a_passkey_that_is_driven_without_a_browser_names_no_origin(gated, carol):
    statement = statement_for(repo := gated(), carol)
    data, _, der = carol.sign(passkey.challenge(statement), 0x05)
    r, s = der[4 : 4 + der[3]], der[6 + der[3] :]
    inner = passkey._strings(PASSKEY.encode(), passkey._strings(r, s)) + data[32:]
    fields = passkey._strings(carol.public.blob, b"skillgate", b"", b"sha512", inner)
    body = base64.encodebytes(b"SSHSIG\0\0\0\1" + fields)
    signature = b"-----BEGIN SSH SIGNATURE-----\n%s-----END SSH SIGNATURE-----\n" % body
    assert "not used through a browser" in reason_given(repo, carol, statement, signature)


def test_a_lost_passkey_is_removed_by_its_code(gated, carol):
    repo = gated()
    assert carol.public.code in repo.run("reviewer", "list").out
    assert repo.run("reviewer", "remove", carol.name, "--key", carol.public.code).status == 0
    assert carol.name not in repo.run("reviewer", "list").out
