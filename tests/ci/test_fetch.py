"""The action, on a pull request that moves a pin."""

from tests.installers.conftest import certificates, hosting, upstream  # noqa: F401
from tests.installers.test_pins import DENY, HOSTS, UPLOADS, URL, market
from tests.support import BRIEF, Repo


def test_the_action_fetches_a_private_source(tmp_path, hub, alice, request, monkeypatch):
    source, server = request.getfixturevalue("upstream"), request.getfixturevalue("hosting")
    server.answers["/"] = lambda asking: None if asking.headers["Authorization"] else (401,)
    monkeypatch.setenv("SKILLGATE_SOURCE_TOKENS", f"{URL}=dummy")
    repo = Repo.gated(tmp_path / "repo", alice, policy=HOSTS + DENY)
    repo.commit(market(source.commit({BRIEF: UPLOADS})))
    assert hub.pull_request(repo).run("--fetch=false").verdict == "hold"
    assert "NOT SEEN" in hub.summary and server.requests == []
    hub.api.statuses.clear()
    assert hub.pull_request(repo).run("--fetch=true").verdict == "hold"
    assert "The policy denies" in hub.summary and "NOT SEEN" not in hub.summary
