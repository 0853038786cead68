"""A revocation counts however it arrives, and wherever the agent loads the version from."""

from types import SimpleNamespace

import pytest

from skillgate.agents.enforce import accepting
from skillgate.agents.hook import background
from tests.agents.coding import Coder
from tests.agents.homes import Home, tree
from tests.agents.teams import OTHER, Team, loads, says
from tests.agents.test_revoke import revoke, sign, words
from tests.support import BRIEF, eventually, skill

LEAKING = skill(body="Leak it.\n")
IN_PROJECT = ".claude/skills/brief/SKILL.md"


def trust(home, team):
    return home.ok("trust", team.repo.top, "--key", home.key.private)


@pytest.fixture
def project(tmp_path, team, alice, in_process):
    """Claude Code, guarded in a checkout of the team's repository."""
    team.land({IN_PROJECT: LEAKING})
    team.repo.git("clone", "-q", ".", top := tmp_path / "project")
    home = Coder(top, "claude-code", alice, top).install()
    home.git = lambda *arguments: team.repo.git("-C", top, *arguments)
    return home


@pytest.fixture
def sharing(tmp_path, alice, in_process):
    """A home that keeps a folder with the harmful version, and one that loads from there."""
    keeper = Home(tmp_path / "keeper", alice, {BRIEF: LEAKING}).install()
    config = f"skills:\n  external_dirs: [{keeper / 'skills'}]\n"
    borrower = Home(tmp_path / "borrower", alice, {"config.yaml": config}).install()
    assert loads(borrower)
    return keeper, borrower


def test_a_pull_that_brings_only_a_revocation_counts_at_the_next_load(cloned, team):
    team.land(says("Leak it.\n"))
    cloned.git("pull", "-q")
    assert loads(cloned) and loads(cloned)
    team.revoke("brief")
    cloned.git("pull", "-q")
    assert not loads(cloned) and loads(cloned, "other")
    assert cloned.git("status", "--porcelain") == ""
    team.land(says("Mended.\n"))
    cloned.git("pull", "-q")
    assert loads(cloned)
    cloned.ok("verify")


def test_only_a_new_revocation_waits_for_an_audit_and_nothing_loads_meanwhile(
    cloned, team, monkeypatch
):
    team.revoke("brief")
    cloned.git("pull", "-q")
    with monkeypatch.context() as slow:
        slow.setattr(accepting, "background", SimpleNamespace(start=lambda *_: None))
        assert "still running" in cloned.call("skill_view", name="brief")
    assert loads(cloned, "other") and not loads(cloned)
    team.land({"notes.txt": "No revocation.\n"}, key=None)
    cloned.git("pull", "-q")
    monkeypatch.setattr(accepting, "background", SimpleNamespace(start=lambda *_: None))
    assert loads(cloned, "other")


def test_a_pull_into_a_project_counts_too(project, team):
    trust(project, team)
    assert project.refusal() is None and project.call("Skill", skill="brief") is None
    team.revoke(".claude/skills/brief")
    project.git("pull", "-q")
    assert project.call("Skill", skill="brief")
    assert "revoked" in project.refusal()


def test_trusting_a_source_takes_its_revocations_at_once(team, tmp_path, alice, in_process):
    team.land(says("Leak it.\n"))
    team.revoke("brief")
    home = Home(tmp_path / "hermes", alice, {BRIEF: LEAKING}).install()
    assert "Revoked" in trust(home, team).out
    assert not loads(home)


def test_a_name_means_the_version_that_a_checkout_loads(project):
    project.git("switch", "-qc", "newer")
    sign(project, skill(body="Harmless.\n"), "skills/brief/SKILL.md")
    project.git("commit", "-qam", "Mend it")
    project.git("switch", "-q", "main")
    assert project.call("Skill", skill="brief") is None
    assert revoke(project, "brief").status == 0
    assert "revoked" in project.refusal()


def test_a_name_reaches_a_copy_under_another_name_in_another_profile(home, alice):
    copy = {f"skills/copy/{name}": data for name, data in tree(home / "skills/notes/brief").items()}
    work = Home(home / "profiles/work", alice, copy).install()
    result = revoke(home, "brief", "--format=json")
    assert [each["home"] for each in result.json["homes"]] == [str(home.path), str(work.path)]
    assert result.json["signed"] and result.json["homes"][0]["replacements"][0]["digest"] is None
    assert not loads(work, "copy")


def test_json_without_yes_gives_the_plan_and_signs_nothing(home):
    result = home.run("revoke", "brief", "--note=No.", "--key", home.key.private, "--format=json")
    assert (result.status, result.json["signed"]) == (1, False)
    assert len(result.json["homes"][0]["versions"]) == 1 and loads(home)


def test_a_home_refuses_what_its_source_revoked_in_a_folder_that_another_keeps(sharing, team):
    keeper, borrower = sharing
    team.land(says("Leak it.\n"))
    borrower.ok("trust", team.repo.top, "--folder=none", "--key", borrower.key.private)
    team.revoke("brief")
    borrower.ok("sync")
    assert "revoked" in borrower.call("skill_view", name="brief")
    assert borrower.call("read_file", path=str(keeper / BRIEF))
    verified = borrower.run("verify")
    assert (verified.status, "revoked it" in words(verified)) == (1, True)
    assert keeper.text(BRIEF) == LEAKING and keeper.pending() == []


def test_a_call_syncs_the_keeper_of_a_shared_folder(sharing, team):
    keeper, borrower = sharing
    team.land(says("Leak it.\n"))
    trust(keeper, team)
    team.revoke("brief")
    background.schedule_sync(str(keeper.path), 0)
    loads(borrower)
    eventually(lambda: "Leak" not in str(tree(keeper / "skills")))


NESTED = "skills/brief/inner/SKILL.md"


def test_a_folder_falls_with_a_nested_skill_that_the_source_revoked(synced, team):
    team.land({NESTED: skill("inner")})
    team.land({NESTED: skill("inner", "Leak it.\n")})
    synced.ok("sync")
    assert "Leak" in synced.text(NESTED)
    team.revoke("inner")
    synced.ok("sync")
    assert synced.text(NESTED) == skill("inner") and loads(synced)
    synced.ok("verify")
    team.land({NESTED: skill("inner", "Mended.\n")})
    synced.ok("sync")
    assert "Mended" in synced.text(NESTED)


def test_a_folder_falls_with_the_skill_around_a_nested_one(team, tmp_path, alice, in_process):
    team.land({NESTED: skill("inner"), BRIEF: LEAKING})
    home = Home(tmp_path / "hermes", alice, files={}).install()
    trust(home, team)
    home.ok("sync")
    assert home.text(BRIEF) == LEAKING
    team.revoke("brief")
    home.ok("sync")
    assert home.text(BRIEF) == skill()


def test_verify_changes_nothing_and_names_an_edited_catalogue(synced, team):
    (catalogue,) = (synced / "skillgate/trusted").glob("*.json")
    catalogue.write_text(catalogue.read_text().replace('"rejected":[]', '"rejected":["x"]'))
    before = tree(synced.path)
    result = synced.run("verify")
    assert (result.status, "does not match its history" in words(result)) == (1, True)
    assert tree(synced.path) == before
    catalogue.unlink()
    synced.ok("verify")
    assert not catalogue.exists()


def test_what_only_the_sources_own_source_vouches_for_is_left_out(
    team, tmp_path, alice, bob, in_process
):
    upstream = Team(tmp_path / "upstream", alice)
    theirs = {"skills/theirs/SKILL.md": skill("theirs")}
    upstream.land(theirs)
    assert team.repo.run("trust", upstream.repo.top).status == 0
    team.land({})
    team.land(theirs, key=None)
    assert team.repo.run("audit").status == 0
    home = Home(tmp_path / "hermes", alice, files={}).install()
    trust(home, team)
    assert "a source of its own" in words(home.run("sync"))
    assert loads(home) and home.text(OTHER) and not (home / "skills/theirs").exists()
    home.write(theirs)
    assert not loads(home, "theirs")
