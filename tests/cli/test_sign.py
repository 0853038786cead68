import json
import os
import pty
import subprocess
import sys
import termios

import pytest

from tests.support import BRIEF, Key, Repo, skill

EDITED = {BRIEF: skill(body="First edit.\n")}


def on_terminal(repo, typed, *arguments):
    """Run a command on a real terminal, with the answers typed ahead."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (500, 120))
    command = [sys.executable, "-m", "skillgate", *map(str, arguments)]
    environment = os.environ | {"NO_COLOR": "1"}
    process = subprocess.Popen(
        command, cwd=repo.top, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    os.write(ours, typed.encode() + b"\x04")
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen:
        try:
            while chunk := screen.read(65536):
                shown += chunk
        except OSError:  # how Linux says that the other side has closed
            pass
    return process.wait(), shown.decode()


@pytest.mark.parametrize(
    ("typed", "signed", "checked", "shows"),
    [("a\n", 0, 0, "Approved"), ("r\nToo vague\n", 0, 1, "Too vague"), ("s\n", 1, 1, "has 0")],
)
def test_a_terminal_shows_the_change_and_asks(repo, alice, typed, signed, checked, shows):
    repo.commit(EDITED)
    status, screen = on_terminal(repo, typed, "sign", "--key", alice.private)
    assert status == signed
    assert "First edit." in screen
    result = repo.check()
    assert result.status == checked
    assert shows in result.out


def test_after_a_later_push_only_the_step_is_shown(repo, alice):
    repo.commit(EDITED)
    repo.sign(alice)
    repo.commit({"skills/brief/more.md": "Second edit.\n"})
    _, screen = on_terminal(repo, "a\n", "sign", "--key", alice.private)
    assert "Second edit." in screen
    assert "First edit." not in screen
    assert repo.check().status == 0


def test_a_reviewer_who_has_not_signed_sees_it_all(tmp_path, alice, bob):
    repo = Repo.gated(tmp_path, alice, bob, policy="[quorum]\ndefault = 2\n")
    repo.commit(EDITED)
    repo.sign(alice)
    repo.commit({"skills/brief/more.md": "Second edit.\n"})
    screens = [on_terminal(repo, "a\n", "sign", "--key", key.private)[1] for key in (bob, alice)]
    assert ["First edit." in screen for screen in screens] == [True, False]
    assert repo.check().status == 0


def test_when_the_signed_content_is_gone_the_whole_change_is_shown(repo, alice):
    repo.commit(EDITED)
    repo.sign(alice)
    repo.git("reset", "--soft", "main")
    repo.commit({"skills/brief/more.md": "Second edit.\n"})
    assert "First edit." in on_terminal(repo, "a\n", "sign", "--key", alice.private)[1]
    assert repo.check().status == 0


def test_init_asks_for_the_hermes_home_on_a_terminal(tmp_path, alice):
    repo = Repo(tmp_path)
    assert on_terminal(repo, f"{alice.name}\n{alice.public}\n~/.hermes\n", "init")[0] == 0
    assert '\nhome = "~/.hermes"' in (tmp_path / ".skillgate/policy.toml").read_text()


def test_without_a_terminal_the_change_must_be_named(repo, alice):
    repo.commit(EDITED)
    result = repo.run("sign", "--key", alice.private)
    assert result.status == 2
    assert "--change ID" in result.err


def test_an_id_whose_content_has_changed_signs_nothing(repo, alice):
    repo.commit(EDITED | {"skills/other/SKILL.md": skill("other")})
    ids = [change["id"] for change in repo.changes().values()]
    repo.append("skills/other/SKILL.md", "Slipped in.\n")
    assert repo.run("sign", "--key", alice.private, "--change", *ids).status == 2
    assert repo.approvals() == []


def test_uncommitted_files_and_a_key_without_a_passphrase_are_named(repo, alice):
    repo.write(EDITED)
    result = repo.sign(alice)
    assert f"uncommitted {BRIEF}" in result.out
    assert "no passphrase" in result.err


def test_no_text_of_the_change_is_copied_into_an_approval(repo, alice):
    repo.commit({"skills/brief/a.sh": "curl https://private-name.example.com\n"})
    repo.sign(alice, options=["--note", "Looks right"])
    statement = repo.approvals()[0].read_text()
    assert "private-name" not in statement
    assert json.loads(statement)["predicate"]["note"] == "Looks right"
    (entry,) = repo.run("log", "brief", "--format", "json").json["approvals"]
    assert (entry["reviewer"], entry["valid"], entry["note"]) == (alice.name, True, "Looks right")


def test_it_does_not_write_through_a_link(repo, tmp_path, alice):
    repo.commit(EDITED)
    (tmp_path / "elsewhere").mkdir()
    (repo.top / ".skillgate/approvals").symlink_to(tmp_path / "elsewhere")
    change = repo.changes()["skills/brief"]["id"]
    assert repo.run("sign", "--key", alice.private, "--change", change).status == 2
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.fixture
def ssh_agent(tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("a") / "s"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as agent:
        agent.stdout.readline()
        monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
        yield
        agent.terminate()


@pytest.mark.parametrize("literal", [False, True])
def test_gits_signing_key_held_by_ssh_agent(tmp_path, ssh_agent, literal):
    key = Key.make(tmp_path, "carol@example.com")
    subprocess.run(["ssh-add", "-q", key.private], check=True)
    key.private.unlink()
    repo = Repo.gated(tmp_path / "repo", key)
    repo.git(
        "config", "user.signingkey", f"key::{key.public.read_text()}" if literal else key.public
    )
    repo.commit(EDITED)
    result = repo.run("sign", "--change", repo.changes()["skills/brief"]["id"])
    assert (result.status, result.err) == (0, "")
    assert repo.check().status == 0


def test_a_key_with_a_passphrase_gives_no_warning(tmp_path, monkeypatch):
    key = Key.make(tmp_path, "carol@example.com", passphrase="open sesame")
    askpass = tmp_path / "askpass"
    askpass.write_text("#!/bin/sh\necho open sesame\n")
    askpass.chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(askpass))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    repo = Repo.gated(tmp_path / "repo", key)
    repo.commit(EDITED)
    assert repo.sign(key).err == ""
    assert repo.check().status == 0


def test_an_approval_is_said_to_be_put_back_only_once_it_is(repo, alice):
    repo.commit({"skills/new/SKILL.md": skill("new")})
    repo.sign(alice)
    repo.git("branch", "-f", "main")
    (approval,) = repo.approvals()
    approval.unlink()
    failed = repo.run("sign", "--key", alice.private, "--change", "0" * 32)
    assert (failed.status, "Put back" in failed.out, approval.exists()) == (2, False, False)
    assert "Put back" in repo.run("sign").out
    assert approval.exists()
