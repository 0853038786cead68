import contextlib
import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.core.approval.chain import Chains
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.approval.statement import Subject
from skillgate.core.errors import PolicyError
from skillgate.core.model import ABSENT, Approval, Decision, Unit, UnitType
from tests.support import statement

UNIT = Unit(UnitType.SKILL, "skills/brief")


@pytest.mark.parametrize(
    ("steps", "quorum", "passes"),
    [
        ("a:AB a:BC", 1, True),
        ("a:AB b:BC", 1, True),
        ("a:BC", 1, False),
        ("a:AB a:BA", 1, False),
        ("a:AC a:AC", 2, False),
        ("a:AB b:BC", 2, False),
        ("a:AB a:BC b:BC", 2, False),
        ("a:AB a:BC b:AC", 2, True),
        ("a:AB b:AB c:BC d:BC", 2, True),
        ("a:AB b!AB a:BC", 1, False),
    ],
)
def test_chains_from_a_to_c(steps, quorum, passes):
    """'a:AB' is a's approval of the step from A to B, and 'a!AB' their rejection of it."""
    decisions = {":": Decision.APPROVE, "!": Decision.REJECT}
    approvals = [
        Approval(who, decisions[mark], *ends, True, "") for who, mark, *ends in steps.split()
    ]
    assert ("C" in Chains("A", approvals, quorum).settled) == passes


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("*@example.com", ""),
        ("a@example.com,b@example.com", ""),
        ("a@example.com", "cert-authority"),
        ("a@example.com", 'namespaces="skillgate",CERT-AUTHORITY'),
        ("a@example.com", 'valid-before="soon"'),
    ],
)
def test_an_entry_that_is_not_one_person_is_refused(alice, name, options):
    with pytest.raises(PolicyError, match="line 2"):
        Reviewers.parse(f"# reviewers\n{alice.line(options, name)}".encode())


def test_names_that_differ_only_in_case_are_one_person(alice, bob):
    with pytest.raises(PolicyError, match="count twice"):
        Reviewers.parse((alice.line() + bob.line(name=alice.name.upper())).encode())


@given(st.one_of(st.binary(), st.text().map(lambda text: f"a ssh-ed25519 {text}".encode())))
def test_any_bytes_give_reviewers_or_a_policy_error(content):
    with contextlib.suppress(PolicyError):
        assert all(signer.key.blob for signer in Reviewers.parse(content).signers)


@pytest.fixture(scope="module", params=[1, 2])
def sealed(alice, request):
    reviewers = Reviewers.parse(alice.line().encode())
    message = statement(
        request.param, "gate", alice.name, Subject(UNIT, ABSENT, f"sha256:{'1' * 64}")
    )
    envelope = Envelope.seal(message, SigningKey.find(str(alice.private)))
    check = functools.partial(Envelope.check, unit=UNIT, gate="gate", reviewers=reviewers)
    assert check(envelope).valid
    return envelope, check


@given(st.data())
def test_no_edit_to_an_approval_makes_it_valid_for_other_content(sealed, data):
    envelope, check = sealed
    parts = [envelope.statement, envelope.signature]
    which = data.draw(st.integers(0, 1))
    start = data.draw(st.integers(0, len(parts[which])))
    end = start + data.draw(st.integers(0, 3))
    insert = data.draw(st.one_of(st.binary(max_size=3), st.sampled_from([b"0", b"2", b" ", b"\r"])))
    parts[which] = parts[which][:start] + insert + parts[which][end:]
    edited = Envelope.stored(*parts)
    assert not check(edited).valid or edited.statement == envelope.statement
