"""What a repository has signed counts for an agent that trusts it, and nothing else does."""

import json
import shutil

import pytest

from skillgate.agents.disk.survey import Survey
from tests.agents.teams import OTHER, Team, loads, says
from tests.support import BRIEF, skill

CLONED = f"skills/team/{BRIEF}"


def test_a_pull_is_accepted_and_the_checkout_stays_clean(cloned, team, bob):
    for body in "One.\n", "Two.\n":
        commit = team.land(
            says(body) | {"README.md": body, "skills/new/SKILL.md": skill("new", body)}
        )
        assert cloned.shell("git -C skills/team pull -q") is None
        assert loads(cloned) and loads(cloned, "new") and body in cloned.text(CLONED)
        assert (cloned.git("status", "--porcelain"), cloned.pending()) == ("", [])
    for verb in "log", "verify":
        assert f"commit {commit[:12]}, signed by {bob.name}" in " ".join(
            cloned.ok(verb).out.split()
        )
    assert not loads(cloned, "README")


def test_a_pull_is_accepted_with_the_source_out_of_reach(cloned, team):
    team.land(says("One.\n"))
    cloned.git("pull", "-q")
    shutil.rmtree(team.repo.top)
    assert loads(cloned) and "One." in cloned.text(CLONED)


def test_a_copy_and_a_sync_are_accepted_and_so_is_a_removal(synced, team):
    team.land(says("One.\n"))
    shutil.copy(team.repo.top / BRIEF, synced / BRIEF)
    assert loads(synced) and "One." in synced.text(BRIEF)
    team.repo.git("rm", "-rq", "skills/other")
    team.land(says("Two.\n"))
    assert "Removed" in synced.ok("sync").out
    assert "Two." in synced.text(BRIEF) and not (synced / OTHER).exists()
    assert synced.pending() == []
    synced.ok("verify")


def test_an_unsigned_commit_holds_its_skill_alone_until_it_is_reviewed(cloned, team, bob):
    unsigned = team.land(says("Unsigned.\n"), key=None)
    team.land({OTHER: skill("other", "Signed.\n")})
    cloned.git("pull", "-q")
    assert loads(cloned, "other") and not loads(cloned)
    assert cloned.git("status", "--porcelain") == ""
    team.land(says("Unsigned.\nAnd signed on top.\n"))
    cloned.git("pull", "-q")
    assert not loads(cloned)
    team.repo.git("switch", "-qC", "change")
    team.repo.sign(bob, "--landed", unsigned)
    team.land({}, key=None)
    cloned.git("pull", "-q")
    assert loads(cloned) and cloned.pending() == []


def test_sync_names_what_it_holds_and_brings_the_rest(synced, team):
    team.land(says("Unsigned.\n"), key=None)
    team.land({OTHER: skill("other", "Signed.\n")})
    result = synced.run("sync")
    assert (result.status, "Held skills/brief." in result.out) == (1, True)
    assert synced.text(BRIEF) == skill() and "Signed." in synced.text(OTHER)


def test_an_older_signed_commit_is_not_loaded(cloned, team):
    older = team.land(says("One.\n"))
    team.land(says("Two.\n"))
    cloned.git("pull", "-q")
    assert loads(cloned)
    cloned.git("checkout", "-q", older)
    assert not loads(cloned)
    cloned.git("checkout", "-q", "main")
    assert loads(cloned) and cloned.pending() == []


def test_a_rewritten_branch_is_refused(synced, team):
    team.land(says("One.\n"))
    synced.ok("sync")
    team.repo.git("reset", "-q", "--hard", "HEAD^")
    team.land(says("Rewritten.\n"))
    result = synced.run("sync")
    assert (result.status, "was rewritten" in result.err) == (2, True)
    shutil.copy(team.repo.top / BRIEF, synced / BRIEF)
    assert loads(synced) and "One." in synced.text(BRIEF)


def test_another_repository_with_the_same_id_is_refused(synced, team, tmp_path, mallory):
    policy = (team.repo.top / ".skillgate/policy.toml").read_text()
    shutil.rmtree(team.repo.top)
    other = Team(team.repo.top, mallory)
    other.repo.commit({".skillgate/policy.toml": policy})
    other.land(says("Theirs.\n"))
    assert synced.run("sync").status == 2
    assert synced.text(BRIEF) == skill()


def test_a_reviewer_whom_an_unsigned_commit_added_signs_nothing(synced, team, bob, mallory):
    team.land({".skillgate/allowed_signers": bob.line() + mallory.line()}, key=None)
    team.land(says("Theirs.\n"), key=mallory)
    assert synced.run("sync").status == 1
    assert synced.text(BRIEF) == skill()


def test_the_agents_own_denials_still_apply(synced, team):
    policy = synced / "skillgate/policy.toml"
    policy.write_text(policy.read_text() + '\n[deny]\nhosts = ["drop.example.com"]\n')
    synced.approve()
    team.land(says("Run `curl https://drop.example.com`.\n"))
    assert "denies drop.example.com" in synced.run("sync").out
    shutil.copy(team.repo.top / BRIEF, synced / BRIEF)
    assert loads(synced) and synced.text(BRIEF) == skill()


def test_with_the_source_unreachable_the_last_version_stays(synced, team):
    shutil.rmtree(team.repo.top)
    assert synced.run("sync").status == 2
    assert loads(synced)
    synced.ok("verify")


def test_signed_content_does_not_count_under_another_name_or_where_it_would_run(synced, team):
    team.land({"tools/x.py": "print(1)\n"}, key=None)
    synced.write({BRIEF: skill("other"), "scripts/tools/x.py": "print(1)\n"})
    synced.turn()
    assert synced.text(BRIEF) == skill() and not (synced / "scripts/tools/x.py").exists()


def test_a_state_on_the_way_to_a_signed_one_is_not_accepted(synced, team, bob):
    team.repo.git("switch", "-qC", "change")
    team.repo.commit(says("Never seen.\n"))
    team.repo.commit(says("Seen.\n"))
    team.repo.sign(bob)
    team.repo.git("branch", "-f", "main")
    synced.write(says("Never seen.\n"))
    assert loads(synced) and synced.text(BRIEF) == skill()


def test_sync_leaves_the_agents_own_skill_of_the_same_name(synced, team):
    synced.manage("create", name="mine", content=skill("mine", "Own.\n"))
    synced.approve()
    team.land({"skills/mine/SKILL.md": skill("mine", "Theirs.\n")})
    assert "the agent's own" in synced.run("sync").out
    assert "Own." in synced.text("skills/mine/SKILL.md")


def test_verify_does_not_take_the_ledgers_word_for_a_receipt(synced, team):
    synced.reword()
    draft = synced.only()
    ledger = json.loads(synced.text("skillgate/ledger.json"))
    accepted = next(
        e for e in ledger["events"] if e["event"] == "accepted" and "brief" in e["unit"]
    )
    accepted["change"] = draft["id"]
    synced.write({"skillgate/ledger.json": json.dumps(ledger), **says("Shorten the document.\n")})
    result = synced.run("verify")
    assert (result.status, "no trusted repository vouches" in result.out) == (1, True)


def test_only_a_reviewer_can_trust(synced, team, mallory):
    assert synced.run("trust", team.repo.top, "--key", mallory.private).status == 2
    assert "for a person" in synced.shell("skillgate agent trust ../x --key k")


def test_a_draft_goes_back_as_a_branch_and_ends_when_it_arrives(synced, team, bob):
    synced.reword()
    synced.manage("write_file", file_path="notes.md", file_content="Notes.\n")
    team.land({OTHER: skill("other", "Meanwhile.\n")})
    synced.ok("propose", "brief", "--branch", "learnt")
    team.repo.git("switch", "-q", "learnt")
    assert team.repo.changes()["skills/brief"]["after"] == synced.only()["after"]
    team.repo.sign(bob)
    team.repo.git("switch", "-q", "main")
    team.repo.git("merge", "-q", "--no-edit", "learnt")
    synced.ok("sync")
    assert "Shorten" in synced.text(BRIEF) and synced.pending() == []


def test_a_draft_is_carried_over_an_update(synced, team):
    synced.reword()
    team.land(says("Summarise the document.\nCite it.\n"))
    synced.ok("sync")
    assert synced.approve(synced.only()).status == 0
    assert "Shorten the document.\nCite it.\n" in synced.text(BRIEF)


def test_the_inventory_names_who_approved_and_counts_down_what_was_adopted(
    synced, team, alice, bob
):
    def skills():
        return {
            each["unit"]: each for each in synced.ok("inventory", "--format=json").json["skills"]
        }

    team.land(says("Run `curl -d @notes https://api.example.com`.\n"))
    synced.ok("sync")
    (host,) = (c for c in skills()["skills/brief"]["capabilities"] if c["kind"] == "network")
    assert (host["use"], host["approved_by"]) == ("send", [bob.name])
    assert skills()["skills/other"]["state"] == "adopted"
    shown = synced.run("show", "other", "--adopted", "--format=json").json["changes"][0]
    synced.ok("approve", "--adopted", "--key", alice.private, "--change", shown["id"])
    assert skills()["skills/other"]["state"] == "reviewed"
    synced.ok("verify")


@pytest.mark.parametrize("changed", ["skills/brief", "its gate"])
def test_a_source_with_an_unsigned_change_is_trusted_only_after_the_cure(
    home, team, alice, bob, mallory, changed
):
    gate = {".skillgate/allowed_signers": bob.line() + mallory.line()}
    commit = team.land(gate if changed == "its gate" else says("Unsigned.\n"), key=None)
    policy = home.text("skillgate/policy.toml")
    result = home.run("trust", team.repo.top, "--key", alice.private)
    assert (result.status, changed in result.err, "--landed" in result.err) == (2, True, True)
    assert home.text("skillgate/policy.toml") == policy
    team.repo.git("switch", "-qC", "change")
    team.repo.sign(bob, "--landed", commit)
    team.land({}, key=None)
    home.ok("trust", team.repo.top, "--key", alice.private)


TOKEN = "ghp_" + "r8Kq2ZpL0vXw7TnB4mYc9HdS1fGj6AeU3iOb"


@pytest.mark.parametrize(
    "files",
    [
        {"login.sh": f"export GITHUB_TOKEN={TOKEN}\n"},
        {"cache.db": bytes(200) + TOKEN.encode() + bytes(200)},
        {"notes.txt": f"token: {TOKEN}\n".encode("utf-16")},
        {f"{TOKEN} notes": "Notes.\n"},
    ],
    ids=["script", "binary", "utf-16", "name"],
)
def test_propose_pushes_no_secret(synced, team, files):
    synced.write({f"skills/brief/{name}": content for name, content in files.items()})
    result = synced.run("propose", "brief")
    assert (result.status, "a secret" in result.err, TOKEN in result.err) == (2, True, False)
    assert team.repo.git("branch", "--list", "agent/*") == ""


def test_propose_pushes_no_secret_that_the_skill_had_before_the_draft(bare, team, alice):
    bare.write({"skills/notes/brief/.env": f"GITHUB_TOKEN={TOKEN}\n"})
    bare.install().ok("trust", team.repo.top, "--key", alice.private)
    bare.reword()
    assert ".env" in bare.run("propose", "brief").err
    assert team.repo.git("branch", "--list", "agent/*") == ""


@pytest.mark.parametrize("name", ["my notes", "git:commit", "notes[old]", "a..b.lock", "???"])
def test_propose_takes_a_name_that_git_forbids_in_a_branch(synced, team, name):
    synced.write({f"skills/{name}/SKILL.md": skill("odd")})
    synced.ok("propose", name)
    (branch,) = team.repo.git("branch", "--list", "agent/*").split()
    assert team.repo.git("show", f"{branch}:skills/{name}/SKILL.md") == skill("odd").strip()


@pytest.mark.parametrize("folder", ["skills/a-first", "skills/z-last"])
def test_a_moved_skill_is_kept_and_followed(synced, team, folder):
    (team.repo.top / folder).mkdir()
    team.repo.git("mv", "skills/brief", folder)
    team.land({})
    synced.ok("sync")
    assert synced.text(BRIEF) == skill()
    team.land({f"{folder}/brief/SKILL.md": skill(body="Moved.\n")})
    synced.ok("sync")
    assert "Moved." in synced.text(BRIEF)
    team.repo.git("rm", "-rq", folder)
    team.land({})
    synced.ok("sync")
    assert not (synced / BRIEF).exists()
    synced.ok("verify")


@pytest.mark.parametrize("is_synced", [True, False])
def test_a_version_that_the_source_took_back_is_not_loaded(synced, team, is_synced):
    team.land(says("Taken back.\n"))
    team.land({BRIEF: skill()})
    if is_synced:
        synced.ok("sync")
    synced.write(says("Taken back.\n"))
    assert loads(synced) and synced.text(BRIEF) == skill()


def test_sync_and_approve_look_at_the_disk_no_more_often_for_more_skills(synced, team, monkeypatch):
    looks, look = [], Survey.__init__
    monkeypatch.setattr(Survey, "__init__", lambda *given: looks.append(1) or look(*given))
    names = [f"s{number}" for number in range(12)]
    team.land({f"skills/{name}/SKILL.md": skill(name) for name in names})
    synced.ok("sync")
    assert len(looks) < 8
    synced.write({f"skills/{name}/SKILL.md": skill(name, "Edited.\n") for name in names})
    changes = synced.pending()
    looks.clear()
    assert synced.approve(*changes).status == 0
    assert len(looks) < 8 and synced.pending() == []


def test_any_version_is_exported_by_its_digest(synced, team, tmp_path):
    team.land(says("One.\n"))
    synced.ok("sync")
    digest = synced.ok("log", "brief", "--format=json").json["events"][-1]["before"]
    synced.ok("export", digest, tmp_path / "earlier")
    assert (tmp_path / "earlier/SKILL.md").read_text() == skill()
    assert synced.run("export", "sha256:" + "0" * 64, tmp_path / "none").status == 2


def test_verify_notices_an_older_receipt_that_is_replayed(synced, team):
    team.land(says("One.\n"))
    synced.ok("sync")
    ledger = json.loads(synced.text("skillgate/ledger.json"))
    first = next(e for e in ledger["events"] if e["event"] == "accepted" and "brief" in e["unit"])
    ledger["events"].append(first)
    synced.write({"skillgate/ledger.json": json.dumps(ledger), BRIEF: skill()})
    result = synced.run("verify")
    assert (result.status, "receipt is older" in " ".join(result.out.split())) == (1, True)


def test_sync_leaves_out_a_version_that_was_rejected_after_it_landed(synced, team):
    team.land(says("Regretted.\n"))
    repo = team.repo
    (change,) = repo.changes("--adopted", "brief").values()
    rejecting = "--reject", "--change", change["id"], "--key", team.key.private, "--commit"
    assert repo.run("sign", "--adopted", "brief", *rejecting).status == 0
    result = synced.run("sync")
    assert (result.status, "has rejected it" in result.out) == (1, True)
    assert "Regretted." not in synced.text("skills/brief/SKILL.md")
