"""The action asks a private source with a token that goes nowhere else."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skillgate.core.errors import SourceError, UsageError
from skillgate.repo.sources import remote
from tests.agents.test_trust import Team
from tests.ci.gitea import UPLOAD
from tests.repo.test_catalogue import mirror_of
from tests.support import BRIEF


def test_the_action_counts_a_private_sources_review(
    project, gitea, tmp_path, alice, bob, monkeypatch
):
    team = Team(tmp_path / "team", bob)
    team.land({"skills/upload/SKILL.md": UPLOAD[BRIEF]})
    gitea.call("rita", "POST", "user/repos", name="private-skills", private=True)
    team.repo.git("push", "-q", gitea.remote("rita", "rita/private-skills"), "main")
    scopes = ["read:repository"]
    token = gitea.call("rita", "POST", "users/rita/tokens", name="source", scopes=scopes)["sha1"]
    url, pinned = f"{gitea.url}/rita/private-skills.git", mirror_of(team).trusted
    entry = f'source = "{url}"\ngate = "{pinned.gate}"\nbranch = "main"\ncommit = "{pinned.commit}"'
    made = project(alice, policy=f"[[trusted]]\n{entry}")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")

    monkeypatch.setenv(remote.TOKENS_VARIABLE, f"{gitea.url}/rita/other.git={token}")
    assert made.status() == "failure" and "could not be reached" in made.comment
    monkeypatch.setenv(remote.TOKENS_VARIABLE, f"{url}={token}")
    assert made.status() == "success"
    assert "bob" in made.comment and "private-skills" in made.comment.replace("\\", "")
    written = (path.read_bytes() for path in made.temp.rglob("*") if path.is_file())
    assert token not in made.comment and not any(token.encode() in each for each in written)


def test_a_token_follows_no_redirect(monkeypatch):
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path.split("/")[1], "Authorization" in self.headers))
            self.send_response(302)
            self.send_header("Location", self.path.replace("/source.git", "/elsewhere.git"))
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/source.git"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(remote.TOKENS_VARIABLE, f"{url}=not-a-real-token")
        with pytest.raises(SourceError):
            remote.Remote(url, remote.credentials_for(url)).refs()
        server.shutdown()
    assert asked == [("source.git", True)]


def test_a_token_with_no_address_is_refused_and_not_shown(monkeypatch):
    monkeypatch.setenv(remote.TOKENS_VARIABLE, "not-a-real-token")
    with pytest.raises(UsageError, match="ADDRESS=TOKEN") as raised:
        remote.credentials_for("https://example.com/skills.git")
    assert "not-a-real-token" not in str(raised.value)
