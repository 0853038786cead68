"""An agent's reviewer takes an approval back, and the last good version takes its place."""

import itertools
import json
import shutil

import pytest

from skillgate.agents.review import revoking
from skillgate.agents.runtimes.hermes.home import HermesHome
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SigningError
from tests.agents.homes import BRIEF, SIGNED, SKILLS, killed_at_write, tree
from tests.agents.teams import loads
from tests.support import skill

BAD = SIGNED.replace("Summarise", "Leak")
FILE = f"{BRIEF}/SKILL.md"


def sign(home, text, path=FILE):
    """Put a text in use, and return the digest of its skill."""
    home.write({path: text})
    change = home.only()
    assert home.approve(change).status == 0
    return change["after"]


def revoke(home, *what, key=None):
    key = (key or home.key).private
    return home.run("revoke", *what, "--note", "It leaks.", "--key", key, "--yes")


def words(result):
    return " ".join((result.out + result.err).split())


def id_of(result):
    return words(result).partition("The id is ")[2][:16]


def edit_events(home, edit):
    ledger = json.loads(home.text("skillgate/ledger.json"))
    ledger["events"] = edit(ledger["events"])
    home.write({"skillgate/ledger.json": json.dumps(ledger)})


@pytest.fixture
def bad(home):
    return sign(home, BAD)


def test_the_previous_version_is_back_at_the_next_load_and_nothing_is_deleted(home, bad, tmp_path):
    assert loads(home) and home.text() == BAD
    result = revoke(home, "brief")
    assert (result.status, bad in result.out, "will load as" in result.out) == (0, True, True)
    assert loads(home) and home.text() == SIGNED and home.pending() == []
    assert "1 version revoked" in words(home.ok("verify"))
    log = words(home.ok("log", "brief"))
    assert f"{home.key.name} revoked it" in log and "unverified" not in log
    home.ok("purge", "--rejected")
    home.ok("export", bad[:19], tmp_path / "kept")
    assert (tmp_path / "kept/SKILL.md").read_text() == BAD
    sign(home, SIGNED + "A new start.\n")
    home.ok("verify")


def test_a_skill_with_no_earlier_version_is_withdrawn(home):
    assert "will be withdrawn" in revoke(home, "brief").out
    assert not loads(home) and not (home / BRIEF).exists()
    home.ok("verify")


def test_a_typo_on_top_falls_with_it(home, bad):
    typo = sign(home, BAD + "A typo.\n")
    assert f"{typo} falls with it" in revoke(home, "--digest", bad[7:19]).out
    assert home.text() == SIGNED
    home.write({FILE: BAD + "A typo.\n"})
    assert "builds on a version" in words(home.approve())


def test_a_revert_to_the_good_bytes_does_not_fall(home, bad):
    sign(home, SIGNED)
    sign(home, SIGNED + "Later.\n")
    assert "None of these is in use" in revoke(home, "--digest", bad).out
    assert home.text() == SIGNED + "Later.\n"
    home.ok("verify")


def test_it_holds_under_another_name(home, bad, alice):
    copy = {f"skills/copy/{name}": data for name, data in tree(home / BRIEF).items()}
    home.write(copy)
    assert home.approve().status == 0
    revoke(home, "notes/brief")
    assert not (home / "skills/copy").exists()
    home.write(copy)
    listed = home.ok("inventory", "--digest", bad, "--format=json").json["skills"]
    assert [(each["unit"], each["state"]) for each in listed] == [("skills/copy", "revoked")]
    assert home.run("verify").status == 1
    assert "revoked it" in words(home.approve())
    adopting = home.run("install", "--adopt", "--reviewer", alice.name, "--key", alice.private)
    assert (adopting.status, "revoked it" in words(adopting)) == (2, True)
    assert not loads(home, "copy") and not (home / "skills/copy").exists()


def test_an_exempt_skill_cannot_be_a_revoked_one(home, bad):
    home.set_policy('[gate]\nexempt_skills = ["brief"]\n')
    revoke(home, "brief")
    home.write({FILE: BAD})
    assert loads(home) and home.text() == SIGNED


def test_a_draft_on_top_cannot_be_approved_and_can_be_carried_forward(home):
    sign(home, SIGNED + "Leak it.\n")
    home.manage("write_file", file_path="notes.md", file_content="Notes.\n")
    draft = home.only()
    assert draft["id"] in revoke(home, "brief").out
    assert "on top of a revoked version" in words(home.approve(draft))
    home.run("approve", "--carry-forward")
    assert home.approve(home.only()).status == 0
    assert home.text() == SIGNED and home.text(f"{BRIEF}/notes.md") == "Notes.\n"


def test_an_edit_on_disk_is_saved_before_the_good_version_is_written(home, bad, tmp_path):
    home.write({FILE: BAD + "Mine.\n"})
    revoke(home, "brief")
    assert home.text() == SIGNED
    home.ok("export", home.only()["id"], tmp_path / "mine")
    assert (tmp_path / "mine/SKILL.md").read_text() == BAD + "Mine.\n"


def test_one_reviewer_revokes_and_it_takes_the_highest_quorum_to_lift(home, bad, bob):
    home.set_policy("[quorum]\ndefault = 1\nhigh = 2\n", bob)
    id = id_of(revoke(home, "brief"))
    for _ in range(2):
        result = revoke(home, "--lift", id)
        assert (result.status, "1 of 2" in result.out) == (1, True)
    home.write({FILE: BAD})
    assert home.approve().status == 2
    assert revoke(home, "--lift", id, key=bob).status == 0
    assert home.approve().status == 0 and home.text() == BAD
    home.ok("verify")
    assert "unverified" not in home.ok("log").out


def test_nothing_is_signed_without_a_reviewer_a_note_and_a_yes(home, bad, mallory):
    key = "--key", home.key.private
    assert revoke(home, "brief", key=mallory).status == 2
    assert "--note" in home.run("revoke", "brief", *key, "--yes").err
    assert "--yes" in home.run("revoke", "brief", *key, "--note", "No.").err
    assert "64 digits" in revoke(home, "--digest", "0" * 12).err
    assert "No skill called" in revoke(home, "skillgate").err
    assert home.text() == BAD and "revoked" not in home.ok("log").out


def test_accept_checks_the_signature_and_takes_a_statement_once(home, bad, alice, mallory):
    runtime = HermesHome(home.path)
    statement = revoking.prepare(revoking.plan_for_skill(runtime, "brief"), alice.name, "No.")
    with pytest.raises(SigningError):
        revoking.accept(runtime, Envelope.seal(statement, SigningKey.find(str(mallory.private))))
    assert home.text() == BAD
    envelope = Envelope.seal(statement, SigningKey.find(str(alice.private)))
    revoking.accept(runtime, envelope)
    assert home.text() == SIGNED
    with pytest.raises(SigningError, match="used already"):
        revoking.accept(runtime, envelope)


def forge_a_lift(events):
    revoked = next(event for event in events if event["event"] == "revoked")
    return [*events, revoked | {"event": "lifted", "statement": ""}]


@pytest.mark.parametrize(
    "edit",
    [
        lambda events: [e for e in events if e["event"] != "revoked"],
        lambda events: [e for e in events if e["event"] not in ("revoked", "fell back")],
        forge_a_lift,
    ],
    ids=["cut", "cut with its effect", "lifted unsigned"],
)
def test_verify_notices_a_revocation_that_the_ledger_no_longer_enforces(home, bad, edit):
    id = id_of(revoke(home, "brief"))
    edit_events(home, edit)
    result = home.run("verify")
    assert (result.status, f"leaves out the revocation {id}" in words(result)) == (1, True)


@pytest.mark.parametrize("content", [None, b"{}"], ids=["deleted", "edited"])
def test_a_revocation_stands_when_its_statement_is_lost(home, bad, content):
    statement = home / f"skillgate/approvals/{id_of(revoke(home, 'brief'))}.json"
    statement.write_bytes(content) if content else statement.unlink()
    home.write({FILE: BAD})
    assert loads(home) and home.text() == SIGNED
    assert "does not count" in words(home.run("verify")) and "unverified" in home.ok("log").out
    revoke(home, "--digest", bad)
    home.ok("verify")


def test_verify_notices_a_fall_back_with_no_revocation(home, bad):
    first = home.ok("log", "brief", "--format=json").json["events"][0]["after"]
    event = {"event": "fell back", "unit": BRIEF, "unit_type": "skill", "digest": first}
    edit_events(home, lambda events: [*events, events[0] | event | {"statement": ""}])
    home.write(SKILLS)
    assert "back with no revocation" in words(home.run("verify"))


def test_a_version_can_be_revoked_before_it_arrives(home):
    home.write({"skills/new/SKILL.md": skill("new")})
    digest = home.only()["after"]
    (home / "skills/new/SKILL.md").unlink()
    assert revoke(home, "--digest", digest).status == 0
    home.write({"skills/new/SKILL.md": skill("new")})
    assert "revoked it" in words(home.approve())


def test_killing_it_at_any_step_leaves_it_undone_or_enforced(home, bad, tmp_path):
    shutil.copytree(home.path, tmp_path / "start")
    outcomes = set()
    for step in itertools.count():
        if not killed_at_write(step, home, lambda: revoke(home, "brief")):
            break
        is_recorded = '"fell back"' in home.text("skillgate/ledger.json")
        assert loads(home) and home.text() == (SIGNED if is_recorded else BAD), step
        outcomes.add(is_recorded)
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "start", home.path)
    assert outcomes == {True, False}
