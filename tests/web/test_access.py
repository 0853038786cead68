"""Signing in, one-time links and enrolment."""

import json

import httpx
import pytest

from skillgate.core import limits
from skillgate.web.access import Session
from skillgate.web.keeping import Keeping
from tests.agents.homes import Home
from tests.support import Repo
from tests.web.support import CAROL, Passkey, Visitor, offers_on, run_admission, secret_of

DAN = "dan@example.com"


def test_a_stranger_reads_nothing_and_locks_nobody_out(gated, serve, carol):
    server = serve(gated().top, "serve")
    stranger, visitor = Visitor(server), Visitor(server, carol)
    paths = "/", "/review?name=change", "/review?name=none", "/history", "/change/0", "/é"
    (page,) = {stranger.get(path).text for path in paths}
    assert "Sign in with your passkey" in page and "skills/brief" not in page
    for path in "/stamp", "/prepare", "/accept", "/carry-forward", "/prepare-revocation":
        assert stranger.post(path, entry="change").status_code == 401
    for _ in range(limits.STRANGERS_REQUESTS_A_MINUTE):
        last = stranger.post("/link", secret="guess")
    assert last.status_code == 429 and visitor.decide().is_success


def test_a_request_from_elsewhere_or_malformed_is_refused(gated, serve, carol):
    visitor = Visitor(server := serve(gated().top, "serve"), carol)
    refused = [
        visitor.get(headers={"Host": "rebound.test"}),
        visitor.get(headers={"Origin": "http://localhost:1"}),
        httpx.post(f"{server.origin}/prepare", json={}, cookies=visitor.cookies),
        visitor.post("/prepare", entries=1),
        visitor.post("/prepare", entries=[], shown=[], choices={}),
        visitor.post("/accept", ticket="", assertion=["?"]),
        visitor.post("/prepare", note="x" * limits.REQUEST_BYTES),
    ]
    assert [each.status_code for each in refused] == [403, 403, 403, 400, 400, 400, 413]
    assert "default-src 'none'" in visitor.get().text


def test_only_a_current_passkey_signs_in_and_stays_in(gated, serve, carol):
    server = serve((repo := gated()).top, "serve")
    stranger = Visitor(server)
    for key, lies in (Passkey(), {}), (carol, {"flags": 0x19}), (carol, {"crossOrigin": True}):
        answer = stranger.answer(stranger.post("/challenge"), key, **lies)
        assert stranger.post("/sign-in", **answer).status_code == 400
    visitor, leaving = Visitor(server, carol), Visitor(server, carol)
    stranger.cookies = httpx.Cookies(leaving.cookies)
    leaving.post("/sign-out")
    server.restart()
    assert offers_on(visitor.page()) and "skills/brief" not in stranger.page()
    with repo.on("main"):
        repo.run("reviewer", "remove", CAROL)
    assert "skills/brief" not in visitor.page()


def test_a_link_lets_one_browser_read_and_gives_the_commands_for_an_ssh_key(gated, serve, port):
    server = serve((repo := gated()).top, "serve")
    later = repo.run("serve", "--port", port, "--link").out.strip()
    for link in server.address, later:
        guest, second = Visitor(server), Visitor(server)
        assert guest.post("/link", secret=secret_of(link)).is_success
        assert second.post("/link", secret=secret_of(link)).status_code == 400
        assert "skillgate sign --base main" in guest.page() and not offers_on(guest.page())
    assert guest.post("/prepare", entries=["change"], shown=[], choices={}).status_code == 403
    stored = [path.read_text() for path in (repo.top / ".git/skillgate-serve").iterdir()]
    assert {json.loads(text)["format"] for text in stored} == {1}
    assert not any(token in str(stored) for token in guest.cookies.values())


def test_a_link_and_its_session_end_when_any_reviewer_is_removed(gated, serve, port, bob):
    server = serve((repo := gated(bob)).top, "serve")
    unused, guest = repo.run("serve", "--port", port, "--link").out.strip(), Visitor(server)
    guest.post("/link", secret=secret_of(server.address))
    with repo.on("main"):
        repo.append(".skillgate/allowed_signers", Passkey(DAN).line())
    assert "skills/brief" in guest.page()
    with repo.on("main"):
        repo.run("reviewer", "remove", bob.name)
    assert "skills/brief" not in guest.page()
    assert "has been removed" in guest.post("/link", secret=secret_of(unused)).text
    guest.post("/link", secret=secret_of(repo.run("serve", "--port", port, "--link").out.strip()))
    assert "skills/brief" in guest.page()


def test_a_stored_value_that_is_expired_damaged_or_newer_gives_no_session(tmp_path):
    keeping = Keeping(tmp_path)
    keeping.put("old", Session(), -1)
    assert keeping.get(Session, "old") is None
    keeping.remove_expired()
    keeping.put("token", Session(), 60)
    (path,) = tmp_path.iterdir()
    assert keeping.get(Session, "token") == Session()
    for text in path.read_text().replace('"format": 1', '"format": 2'), "[]", "{":
        path.write_text(text)
        assert keeping.get(Session, "token") is None


def test_the_agent_cannot_write_what_the_server_keeps(guarded, serve):
    home = guarded("a")
    serve(home.path.parent, "agent", "--home", home.path, "serve")
    address = home / "skillgate/serve/address.json"
    assert address.exists()
    assert home.call("write_file", path=str(address), content="{}")
    assert home.call("terminal", command=f"echo > {address}")


def test_a_reviewer_of_one_profile_does_not_read_another(guarded, serve, alice, carol):
    home = guarded("a")
    other = Home(home / "profiles/work", alice).install()
    other.reword()
    server = serve(home.path.parent, "agent", "--home", home.path, "serve")
    guest, visitor = Visitor(server), Visitor(server, carol)
    guest.post("/link", secret=secret_of(server.address))
    address = guest.get(f"/change/{other.only()['id']}").url.raw_path.decode()
    assert "notes/brief" in guest.inbox() and "notes/brief" not in visitor.inbox()
    assert visitor.get(address).status_code == 404


def test_an_invitation_lasts_works_once_and_only_proposes(repo, serve):
    server, dan = serve(repo.top, "serve", "--invite", DAN), Passkey(DAN)
    (link,), main, visitor = server.invitations, repo.git("rev-parse", "main"), Visitor(server)
    server.restart()
    assert "OpenSSH cannot check" in visitor.enrol(link, dan, sorts_fields=True).text
    assert "present and verified" in visitor.enrol(link, dan, flags=0x19).text
    assert visitor.enrol(link, dan).is_success
    assert "has been used" in visitor.enrol(link, Passkey()).text
    server.restart()
    shown = visitor.invitation(link)
    assert (shown["code"], shown["counts"]) == (dan.public.code, False)
    (change,) = repo.changes("--head", f"skillgate-enrol/{dan.public.code}").values()
    assert (change["verdict"], repo.git("rev-parse", "main")) == ("hold", main)
    assert dan.public.code in str(change["findings"]) and server.origin in str(change["findings"])


@pytest.mark.parametrize("is_agent", [False, True])
def test_one_owner_admits_two_who_were_invited_together(tmp_path, serve, alice, is_agent):
    if is_agent:
        folder, start = tmp_path, ("agent", "--home", Home(tmp_path / "h", alice).install().path)
    else:
        folder, start = Repo.gated(tmp_path / "repo", alice).top, ()
    server = serve(folder, *start, "serve", "--invite", alice.name, "--invite", DAN)
    keys, visitor = [Passkey(alice.name), Passkey(DAN)], Visitor(server)
    for link, key in zip(server.invitations, keys, strict=True):
        assert visitor.enrol(link, key).is_success
    run_admission(visitor.invitation(server.invitations[0])["commands"], folder, alice)
    for link, key in zip(server.invitations, keys, strict=True):
        assert visitor.invitation(link)["counts"]
        assert "Sign out" in Visitor(server, key).get().text


def test_a_passkey_that_comes_after_the_first_was_signed_does_not_conflict(repo, serve, alice):
    server = serve(repo.top, "serve", "--invite", CAROL, "--invite", DAN)
    visitor, (first, second) = Visitor(server), server.invitations
    visitor.enrol(first, Passkey())
    signing, *merging = visitor.invitation(first)["commands"]
    run_admission([signing], repo.top, alice)
    visitor.enrol(second, Passkey(DAN))
    run_admission([*merging, *visitor.invitation(second)["commands"]], repo.top, alice)
    assert all(visitor.invitation(link)["counts"] for link in server.invitations)
    assert repo.run("audit").status == 0


def test_a_port_in_use_is_named(repo, serve, port):
    serve(repo.top, "serve")
    result = repo.run("serve", "--port", port)
    assert result.status == 2 and f"Port {port} is in use" in result.err
