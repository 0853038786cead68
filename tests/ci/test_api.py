import base64
import socket
import ssl
import subprocess
import time

import pytest

from skillgate.core.errors import SourceError
from skillgate.repo.forges.api import Api, ApiError
from skillgate.repo.forges.clone import origin
from skillgate.repo.forges.github import GitHub
from skillgate.repo.forges.interface import COMMENT_MARK, PullRequest
from tests.support import free_port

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


@pytest.mark.parametrize(
    ("status", "headers"), [(502, {}), (429, {"Retry-After": "1"}), (403, {"Retry-After": "1"})]
)
def test_a_new_comment_is_never_sent_twice(api, github, status, headers):
    api.failures["POST", "comments"], api.headers = status, headers
    with pytest.raises(ApiError, match=str(status)):
        github.keep_comment(7, "text", create=True)
    assert [method for method, _ in api.requests] == ["GET", "POST"]


@pytest.mark.parametrize(("once", "tries"), [(True, 1), (False, 3)])
def test_a_request_whose_answer_is_lost_is_repeated_only_if_it_may_be(api, github, once, tries):
    api.failures["POST", "comments"] = "hang up"
    with pytest.raises(ApiError, match="Could not reach"):
        github.api.call("POST", "comments", {}, once=once)
    assert len(api.requests) == tries


@pytest.mark.parametrize(("seconds", "tries"), [(30, 3), (3000, 1)])
def test_a_spent_token_is_waited_for_only_if_it_comes_back_soon(api, github, seconds, tries):
    api.failures["GET", "7"] = 403
    api.headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time() + seconds)}
    with pytest.raises(ApiError, match="rate limit"):
        github.pull_request(7)
    assert len(api.requests) == tries


def test_a_forge_that_never_answers_is_an_error(github, monkeypatch):
    monkeypatch.setattr("skillgate.repo.forges.api._TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        forge = GitHub(f"http://127.0.0.1:{silent.getsockname()[1]}", "acme/skills", "token")
        with pytest.raises(ApiError, match="timed out"):
            forge.open_pull_requests()


def test_git_follows_no_redirect_with_the_token(api):
    api.token, api.headers = None, {"Location": f"{api.url}/elsewhere/info/refs"}
    api.failures["GET", "refs"] = 301
    with pytest.raises(SourceError, match="301"):
        origin(f"{api.url}/acme/skills", "token").refs()
    assert api.requests == [("GET", "/acme/skills/info/refs")]


def test_a_fault_that_passes_is_waited_out(api, github, monkeypatch):
    api.failures["GET", "7"] = 502
    monkeypatch.setattr("time.sleep", lambda _: api.failures.clear())
    assert github.pull_request(7) == PULL_REQUEST


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_environments_proxy_is_used_with_its_login(api, github, monkeypatch, scheme):
    """The stand-in plays the proxy, and nothing listens at the forge's own address."""
    forge = GitHub(f"http://127.0.0.1:{free_port()}", "acme/skills", api.token)
    monkeypatch.setenv("http_proxy", f"{scheme}ci:p%40ss@127.0.0.1:{api.server_port}")
    with pytest.raises(ApiError, match="Could not reach"):
        forge.pull_request(7)  # no_proxy names this host
    monkeypatch.setenv("no_proxy", "")
    assert forge.pull_request(7) == PULL_REQUEST
    assert base64.b64decode(api.proxy_authorization.removeprefix("Basic ")) == b"ci:p@ss"


def test_a_certificate_counts_only_if_the_environment_trusts_it(api, github, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=forge"
    options = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    api.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    api.tls.load_cert_chain(certificate, key)
    secure = Api("GitHub", api.url.replace("http:", "https:"), api.token)
    with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
        secure.call("GET", "pulls/7")
    assert api.requests == []
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert secure.call("GET", "pulls/7")["number"] == 7
