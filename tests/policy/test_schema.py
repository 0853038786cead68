import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.core.errors import PolicyError
from skillgate.core.model import Severity
from skillgate.core.policy import Policy

HEAD = 'format = 1\nid = "x"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEAD + "self_reveiw = false",
            "line 3: 'self_reveiw' is not a known key. Did you mean 'self_review'",
        ),
        (HEAD + "# quorom\n[quorom]", "line 4: 'quorom' is not a known key. Did you mean 'quorum'"),
        (
            HEAD + "[deny]\nhosts = []\n[gate]\nhosts = []",
            "line 6: 'gate.hosts' is not a known key",
        ),
        (HEAD + "[quorum]\ndefault = 0", "line 4: 'quorum.default' is less than 1"),
        (HEAD + "[quorum]\ndefault = true", "a whole number"),
        (HEAD + 'self_review = "no"', "true or false"),
        (HEAD + '[deny]\nhosts = "example.com"', "a list"),
        (HEAD + '[deny]\nhosts = ["https://example.com"]', "not a host"),
        (HEAD + "[[owners]]\npaths = []", "'owners.reviewers' is missing"),
        (HEAD + '[github.logins]\na = "x"\nb = "X"', "line 5: 'github.logins' gives"),
        (HEAD + '[hermes]\n[github.logins]\n"a@b.test" = "x"\nc = 1', "line 6: 'github.logins.c'"),
        (HEAD + "[[owners]]\npaths = []\nreviewers = []\n[[owners]]\npaths = []", "line 6"),
        (HEAD + '[deny]\ncommands = [\n"hosts = 1",\n]\nhosts = 1', "line 7: 'deny.hosts'"),
        ('format = 2\nid = "x"\nfuture = true', "Upgrade"),
        ("", "'format' is missing"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[-24:],
)
def test_errors_name_the_place_and_the_cure(text, message):
    with pytest.raises(PolicyError) as raised:
        Policy.parse(text.encode())
    assert message in str(raised.value)


def test_a_quorum_never_falls_as_severity_rises():
    quorum = Policy.parse(f"{HEAD}[quorum]\nmedium = 3\nhigh = 2".encode()).quorum
    assert [quorum.at(severity) for severity in Severity] == [1, 1, 3, 3, 3]


@given(st.one_of(st.binary(), st.text().map(lambda text: (HEAD + text).encode())))
def test_any_bytes_give_a_policy_or_a_policy_error(content):
    with contextlib.suppress(PolicyError):
        assert Policy.parse(content).format == 1
