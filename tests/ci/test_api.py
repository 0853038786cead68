import pytest

from skillgate.repo.forges.api import ApiError
from skillgate.repo.forges.github import GitHub
from skillgate.repo.forges.interface import COMMENT_MARK, PullRequest

HEAD, EARLIER = "a" * 40, "b" * 40
PULL_REQUEST = PullRequest(7, HEAD, "author", "main", is_open=True)
STRANGER = {"login": "stranger", "type": "User"}


@pytest.fixture
def github(api, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    api.pull_request = {
        "number": 7,
        "state": "open",
        "user": {"login": "author"},
        "base": {"ref": "main"},
        "head": {"sha": HEAD},
    }
    return GitHub(api.url, "acme/skills", api.token)


@pytest.mark.parametrize(
    ("reviews", "standing"),
    [
        ([("APPROVED", HEAD)], "approved"),
        ([("APPROVED", EARLIER)], None),
        ([("APPROVED", None)], None),
        ([("DISMISSED", HEAD)], None),
        ([("APPROVED", HEAD), ("DISMISSED", HEAD)], None),
        ([("APPROVED", HEAD), ("COMMENTED", HEAD), ("PENDING", HEAD)], "approved"),
        ([("APPROVED", HEAD), ("CHANGES_REQUESTED", HEAD)], "rejected"),
        ([("APPROVED", HEAD), ("CHANGES_REQUESTED", EARLIER)], None),
        ([("CHANGES_REQUESTED", HEAD), ("APPROVED", HEAD)], "approved"),
        ([("CHANGES_REQUESTED", HEAD, 9), ("APPROVED", HEAD, 5)], "rejected"),
    ],
)
def test_only_the_latest_decision_on_the_head_stands(api, github, reviews, standing):
    api.review(None, "APPROVED", HEAD)
    for review in reviews:
        api.review("rita", *review)
    attestation = github.attestation(PULL_REQUEST)
    assert attestation.commit == HEAD
    assert attestation.approved == (("rita",) if standing == "approved" else ())
    assert attestation.rejected == (("rita",) if standing == "rejected" else ())


def test_a_new_base_voids_approvals_and_no_rejection(api, github):
    api.review("rita", "APPROVED", HEAD, minute=5)
    api.review("sam", "CHANGES_REQUESTED", HEAD, minute=1)
    for _ in range(100):
        api.event("labeled", minute=2)
    api.event("base_ref_changed", minute=5)
    attestation = github.attestation(PULL_REQUEST)
    assert (attestation.approved, attestation.rejected) == ((), ("sam",))


def test_a_repeated_run_counts_no_approval_once_the_base_is_another(api, github):
    api.pull_request["base"]["ref"] = "staging"
    api.event("base_ref_changed", minute=1)
    api.review("rita", "APPROVED", HEAD, minute=2)
    assert github.attestation(PULL_REQUEST).approved == ()


def test_a_rejection_on_a_later_page_is_seen(api, github):
    api.review("rita", "APPROVED", HEAD)
    for _ in range(199):
        api.review("author", "COMMENTED", HEAD)
    api.review("rita", "CHANGES_REQUESTED", HEAD)
    assert github.attestation(PULL_REQUEST).rejected == ("rita",)


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (302, 1), (502, 3), (200, 1)])
def test_a_bad_answer_is_an_error_and_no_redirect_leaves_the_api(api, github, status, tries):
    api.failures["GET", "reviews"] = status
    with pytest.raises(ApiError) as caught:
        github.attestation(PULL_REQUEST)
    assert api.requests == [("GET", "/repos/acme/skills/pulls/7/reviews")] * tries
    assert api.token not in str(caught.value)


@pytest.mark.parametrize("user", [None, {"login": "release-account", "type": "User"}])
def test_one_comment_is_kept_and_a_strangers_copy_is_left_alone(api, github, user):
    api.user = user
    for _ in range(120):
        api.comment(STRANGER, COMMENT_MARK + "PASS")
    for text in ("first", "second", "second"):
        github.keep_comment(7, text, create=True)
    *theirs, ours = (comment["body"].removeprefix(COMMENT_MARK) for comment in api.comments)
    assert (theirs, ours) == (["PASS"] * 120, "second")
    assert [method for method, _ in api.requests if method != "GET"] == ["POST", "PATCH"]


@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_is_waited_out_and_named(api, github, monkeypatch, status):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    api.failures["GET", "7"], api.headers = status, {"Retry-After": "7"}
    with pytest.raises(ApiError, match="rate limit"):
        github.pull_request(7)
    assert waits == [7, 7]


def test_a_redirect_within_the_api_is_followed(api, github):
    api.failures["GET", "6"], api.headers = 301, {"Location": "/repos/acme/skills/pulls/7"}
    assert github.pull_request(6) == PULL_REQUEST
