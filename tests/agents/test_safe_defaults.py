"""Keys that the agent could use, homes that nothing would guard, and who may undo a rejection."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.agents.homes import BRIEF, SIGNED, Home, tree
from tests.support import Key, skill, skillgate

LEDGER = "skillgate/ledger.json"


def refuse_open_keys(monkeypatch):
    monkeypatch.delenv("SKILLGATE_ALLOW_OPEN_KEY")


def key_problems(home):
    (profile,) = home.run("doctor", "--format", "json").json["profiles"]
    return [
        c["detail"] for c in profile["checks"] if (c["name"], c["state"]) == ("keys", "problem")
    ]


def lock(file):
    subprocess.run(
        ["ssh-keygen", "-qp", "-a1", "-P", "", "-N", "a long one", "-f", file], check=True
    )


@pytest.mark.parametrize("half", ["private", "public"])
def test_install_refuses_a_key_with_no_passphrase(bare, alice, monkeypatch, half):
    refuse_open_keys(monkeypatch)
    before = tree(bare.path)
    result = bare.run("install", "--reviewer", alice.name, "--key", getattr(alice, half))
    assert (result.status, "ssh-keygen -p" in result.err) == (2, True)
    assert tree(bare.path) == before


@pytest.mark.parametrize("place", ["~/.ssh", "Git's setting", "where it signed"])
def test_doctor_fails_on_a_listed_key_with_no_passphrase(bare, tmp_path, monkeypatch, place):
    folder = Path.home() / ".ssh/work" if place == "~/.ssh" else tmp_path / "keys"
    folder.mkdir(parents=True)
    bare.key = Key.make(tmp_path, "first@example.com")
    carol, unlisted = Key.make(folder, "carol@example.com"), Key.make(folder, "dan@example.com")
    bare.install().set_policy("", carol)
    if place == "Git's setting":
        subprocess.run(["git", "config", "--global", "user.signingkey", carol.public], check=True)
    if place == "where it signed":
        bare.reword()
        bare.approve(key=carol)
    refuse_open_keys(monkeypatch)
    assert len(key_problems(bare)) == 2
    lock(bare.key.private)
    (problem,) = key_problems(bare)
    assert str(carol.private) in problem and str(unlisted.private) not in problem
    assert bare.run("doctor").status == 1
    lock(carol.private)
    bare.ok("doctor")


def test_install_refuses_a_protected_key_that_has_an_open_copy(bare, tmp_path, monkeypatch):
    key = Key.make(tmp_path, "carol@example.com")
    (Path.home() / ".ssh").mkdir()
    copy = Path.home() / ".ssh/old"
    shutil.copy(key.private, copy)
    copy.chmod(0o644)
    lock(key.private)
    refuse_open_keys(monkeypatch)
    result = bare.run("install", "--reviewer", key.name, "--key", key.private)
    assert (result.status, f"{copy} has no passphrase" in result.err) == (2, True)


@pytest.mark.parametrize("file", ["settings.json", "config.yaml", "SOUL.md"])
def test_a_home_of_no_known_runtime_is_an_error(tmp_path, alice, in_process, file):
    path = tmp_path / "other"
    home = Home(path, alice, {"skills/a/SKILL.md": skill("a"), file: "{}\n"}, ("--home", path))
    before = tree(path)
    result = home.run("install", "--reviewer", alice.name, "--key", alice.private)
    assert (result.status, "--runtime" in result.err, tree(path)) == (2, True, before)


@pytest.mark.parametrize("runtime", ["hermes", "claude-code"])
def test_an_empty_home_needs_its_runtime_named_only_once(tmp_path, alice, in_process, runtime):
    path = tmp_path / "new"
    Home(path, alice, {}, ("--runtime", runtime, "--home", path)).install()
    assert skillgate("agent", "--home", path, "verify").status == 0


def test_a_used_hermes_home_is_known_under_any_name(tmp_path, alice, in_process):
    path = tmp_path / "bot"
    Home(path, alice, {"config.yaml": "", "SOUL.md": "Be kind.\n"}, ("--home", path)).install()
    assert (path / "plugins/skillgate").is_dir()


def rejected_draft(home, *options):
    home.reword()
    draft = home.only()
    home.ok("reject", "brief", "--note", "Not now.", *options)
    return draft


def test_a_reviewer_overrules_a_rejection_that_has_no_signature(home, bob):
    home.set_policy("[quorum]\ndefault = 2\n", bob)
    draft = rejected_draft(home)
    assert "rejected before" in home.reword() and home.pending() == []
    assert "overrules" in " ".join(home.run("show", draft["id"]).out.split())
    assert home.approve(draft).status == 0 and home.text() == SIGNED
    assert home.approve(draft, key=bob).status == 0 and "Shorten" in home.text()
    home.ok("verify")


def test_a_rejected_change_is_not_overruled_onto_a_later_version(home):
    draft = rejected_draft(home)
    home.reword("document", "page")
    home.approve()
    assert home.approve(draft).status == 2 and "page" in home.text()


@pytest.mark.parametrize("status", ["rejected", "pending", "withdrawn"])
def test_a_signed_rejection_stands_whatever_the_ledger_calls_the_change(home, alice, status):
    draft = rejected_draft(home, "--key", alice.private)
    stored = json.loads(home.text(LEDGER))
    stored["held"][-1]["status"] = status
    home.write({LEDGER: json.dumps(stored)})
    if status == "withdrawn":
        home.reword()
    result = home.approve(draft)
    assert (result.status, f"Rejected by {alice.name}" in result.err) == (2, True)
    assert home.text(f"{BRIEF}/SKILL.md") == SIGNED


def test_a_rejection_whose_signature_is_false_does_not_stand(home, alice):
    before = set((home / "skillgate/approvals").glob("*.sig"))
    draft = rejected_draft(home, "--key", alice.private)
    (signature,) = set((home / "skillgate/approvals").glob("*.sig")) - before
    shutil.copy(before.pop(), signature)
    assert home.approve(draft).status == 0 and "Shorten" in home.text()


def test_a_later_install_knows_a_reviewer_by_their_key(home, alice, bob):
    home.set_policy("", bob)
    subprocess.run(["git", "config", "--global", "user.email", alice.name], check=True)
    home.write({"skills/new/SKILL.md": skill("new")})
    mistaken = home.run("install", "--reviewer", alice.name, "--key", bob.private)
    assert (mistaken.status, f"--reviewer {bob.name}" in mistaken.err) == (2, True)
    home.ok("install", "--adopt", "--key", bob.private)
    assert bob.name in home.run("log", "new").out


@pytest.mark.parametrize("is_signed", [True, False])
def test_adopting_again_overrules_only_an_unsigned_rejection(home, alice, bob, is_signed):
    home.set_policy("", bob)
    rejected_draft(home, *(["--key", bob.private] if is_signed else []))
    home.write({f"{BRIEF}/SKILL.md": SIGNED.replace("Summarise", "Shorten")})
    result = home.run("install", "--adopt", "--key", alice.private)
    assert (result.status, "signed a rejection" in result.err) == (2 if is_signed else 0, is_signed)
    home.turn()
    assert (home.text() == SIGNED) is is_signed
    home.ok("verify")
