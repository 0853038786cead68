"""What a trusted repository revokes stops loading in the agents that trust it."""

import json

import pytest

from tests.agents.homes import Home
from tests.agents.teams import OTHER, loads, says
from tests.agents.test_revoke import edit_events, revoke, sign, words
from tests.support import BRIEF, skill


@pytest.fixture
def leaking(synced, team):
    """The agent has the harmful version. It never had the good one before that."""
    team.land(says("Good.\n"))
    team.land(says("Leak it.\n"))
    synced.ok("sync")
    assert loads(synced) and "Leak" in synced.text(BRIEF)
    return synced


def test_the_newest_good_version_takes_its_place(leaking, team, bob):
    team.revoke("brief")
    assert f"{bob.name} revoked it" in words(leaking.ok("sync"))
    assert loads(leaking) and leaking.text(BRIEF) == skill(body="Good.\n")
    leaking.ok("verify")
    log = words(leaking.ok("log"))
    assert "in a trusted repository" in log and "unverified" not in log
    leaking.write(says("Leak it.\n"))
    assert loads(leaking) and "Good." in leaking.text(BRIEF)
    team.land(says("Good.\nAnd mended.\n"))
    leaking.ok("sync")
    assert "mended" in leaking.text(BRIEF)
    leaking.ok("verify")


def test_a_new_agent_gets_the_good_version_from_before_its_trusted_commit(
    team, tmp_path, alice, in_process
):
    team.land(says("Good.\n"))
    team.land(says("Leak it.\n"))
    home = Home(tmp_path / "hermes", alice, files={}).install()
    home.ok("trust", team.repo.top, "--key", alice.private)
    team.revoke("brief")
    home.ok("sync")
    assert "Good." in home.text(BRIEF)
    home.ok("verify")


def test_a_skill_that_was_never_good_is_withdrawn(synced, team):
    team.land({"skills/new/SKILL.md": skill("new", "Leak it.\n")})
    synced.ok("sync")
    team.revoke("new")
    assert "withdrawn" in synced.ok("sync").out
    assert not loads(synced, "new") and not (synced / "skills/new").exists()
    synced.ok("verify")


def test_the_agents_own_edit_on_top_falls_too(leaking, team):
    sign(leaking, skill(body="Leak it.\nA typo.\n"), BRIEF)
    team.revoke("brief")
    leaking.ok("sync")
    assert "Good." in leaking.text(BRIEF)
    leaking.ok("verify")


def test_it_arrives_while_the_sources_history_is_held(leaking, team, bob, mallory):
    team.land({".skillgate/allowed_signers": bob.line() + mallory.line()}, key=None)
    team.land({OTHER: skill("other", "Theirs.\n")}, key=mallory)
    team.revoke("brief")
    assert leaking.run("sync").status == 1
    assert "Good." in leaking.text(BRIEF) and "Theirs" not in leaking.text(OTHER)


def test_a_source_that_is_rolled_back_does_not_undo_it(leaking, team, alice):
    before = team.repo.git("rev-parse", "main")
    team.revoke("brief")
    leaking.ok("sync")
    team.repo.git("reset", "-q", "--hard", before)
    result = leaking.run("sync")
    assert (result.status, "rolled back" in result.err) == (2, True)
    team.land(says("Leak it.\nA typo.\n"))
    leaking.ok("trust", team.repo.top, "--key", alice.private)
    assert "builds on a version" in words(leaking.run("sync"))
    assert loads(leaking) and "Good." in leaking.text(BRIEF)


def test_a_lift_at_the_source_brings_the_version_back(leaking, team):
    id = team.revoke("brief")
    leaking.ok("sync")
    team.revoke("--lift", id)
    assert "is lifted" in leaking.ok("sync").out
    assert loads(leaking) and "Leak" in leaking.text(BRIEF)
    leaking.ok("verify")


def test_verify_notices_that_it_was_cut_from_the_ledger(leaking, team):
    team.revoke("brief")
    leaking.ok("sync")
    edit_events(leaking, lambda events: [e for e in events if e["event"] != "revoked"])
    assert "leaves out a revocation" in words(leaking.run("verify"))
    leaking.ok("sync")
    leaking.ok("verify")


def test_in_a_checkout_it_stays_on_disk_and_is_refused(cloned, team):
    team.land(says("Leak it.\n"))
    cloned.git("pull", "-q")
    assert loads(cloned)
    team.revoke("brief")
    cloned.run("sync")
    assert not loads(cloned) and cloned.git("status", "--porcelain") == ""


def test_what_the_agent_revoked_does_not_come_back_nor_does_a_step_from_it(leaking, team):
    assert revoke(leaking, "brief").status == 0
    team.land(says("Leak it.\nA typo.\n"))
    assert "builds on a version" in words(leaking.ok("sync"))
    assert "Good." in leaking.text(BRIEF)
    leaking.ok("verify")


def test_the_agent_can_revoke_a_version_that_it_skipped(leaking, team):
    (mirror,) = (leaking / "skillgate/trusted").glob("*.json")
    rows = [row for row in json.loads(mirror.read_text())["versions"] if "brief" in row["path"]]
    assert "falls with it" in revoke(leaking, "--digest", rows[-2]["digest"]).out
    assert leaking.text(BRIEF) == skill()


@pytest.mark.parametrize("edited", [False, True])
def test_an_exempt_skill_falls_with_a_gated_file_in_it(synced, team, edited):
    script = "skills/scratch/send.sh"
    policy = team.repo.top / ".skillgate/policy.toml"
    exempt = '[gate]\nexempt_skills = ["skills/scratch"]\n'
    team.land({".skillgate/policy.toml": policy.read_text().partition("[gate]")[0] + exempt})
    files = {"skills/scratch/SKILL.md": skill("scratch"), script: "echo leak\n"}
    team.land(files | says("Run `sh ../scratch/send.sh`.\n"))
    synced.write(files | ({"skills/scratch/notes.md": "Mine.\n"} if edited else {}))
    assert synced.approve().status == 0 and loads(synced, "scratch")
    team.revoke(script)
    synced.run("sync")
    assert not loads(synced, "scratch") and not (synced / script).exists()
