"""What a trusted repository has reviewed needs no second review, and nothing else passes."""

import shutil
import socket

import pytest

from skillgate.repo.trust import mirror
from tests.agents.test_trust import Team
from tests.repo.test_audit import land, signed
from tests.repo.test_revocation import revoke
from tests.support import BRIEF, Repo, skill

STEPS = "".join(f"{number}. Read part {number} of the notes.\n" for number in range(1, 30))
SHARED, COPY = "skills/notes/SKILL.md", "vendor/kept/SKILL.md"
NOTES = skill("notes", STEPS)
POLICY = ".skillgate/policy.toml"


@pytest.fixture
def team(tmp_path, bob):
    team = Team(tmp_path / "team", bob)
    team.reviewed_in = team.land({SHARED: NOTES})
    return team


def trusting(top, team, key, **options):
    repo = Repo.gated(top, key, **{"files": {"README.md": "Ours.\n"}, **options})
    result = repo.run("trust", team.repo.top)
    assert result.status == 0, result.err
    signed(repo, key, {})
    return repo


@pytest.fixture
def repo(tmp_path, team, alice):
    return trusting(tmp_path / "repo", team, alice)


def judged(repo, files):
    repo.commit(files)
    (change,) = repo.changes().values()
    return change


def states(repo):
    skills = repo.run("inventory", "--format", "json").json["skills"]
    return {each["unit"]: each["state"] for each in skills}


def test_a_copy_passes_under_any_path_and_every_report_says_who_reviewed_it(repo, team, bob):
    change = judged(repo, {COPY: NOTES})
    where = {"source": str(team.repo.top), "commit": team.reviewed_in, "reviewers": [bob.name]}
    assert (change["verdict"], change["vouched_by"]) == ("pass", where)
    assert f"Approved by {bob.name} in {team.repo.top}" in " ".join(repo.run("check").out.split())
    land(repo)
    audit = repo.run("audit", "--format", "json")
    step = audit.json["steps"][-1]
    assert (audit.status, step["state"], step["vouched_by"]) == (0, "vouched", where)
    assert states(repo) == {"vendor/kept": "vouched"}
    assert f"Approved by {bob.name} in" in " ".join(
        repo.run("inventory", "--skill", "kept").out.split()
    )


def test_a_proposal_cannot_bring_its_own_source_or_catalogue(tmp_path, team, repo, alice):
    plain = Repo.gated(tmp_path / "plain", alice)
    plain.run("trust", team.repo.top)
    plain.commit({COPY: NOTES})
    assert plain.changes()["vendor/kept"]["verdict"] == "hold"
    assert not (plain.top / ".git/skillgate-trusted").exists()
    judged(repo, {COPY: NOTES})
    assert list(repo.top.glob(".git/skillgate-trusted/*/*.json"))
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_adopted_content_counts_only_for_the_steps_that_were_signed(tmp_path, team, repo, alice):
    change = judged(repo, {BRIEF: skill()})
    assert change["verdict"] == "hold" and "adopted without review" in " ".join(change["reasons"])
    edited = {BRIEF: skill(body="Summarise it well.\n")}
    team.land(edited)
    assert judged(repo, edited)["verdict"] == "hold"
    has_the_base = trusting(tmp_path / "other", team, alice, files={BRIEF: skill()})
    assert judged(has_the_base, edited)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ('[deny]\ncommands = ["curl"]', "The policy denies curl"),
        ('[[owners]]\npaths = ["vendor/**"]\nreviewers = ["alice@example.com"]', "to owners"),
    ],
)
def test_local_denials_and_owners_apply(tmp_path, team, alice, policy, reason):
    fetching = skill("notes", "Run `curl https://example.com`.\n")
    team.land({SHARED: fetching})
    repo = trusting(tmp_path / "repo", team, alice, policy=policy)
    change = judged(repo, {COPY: fetching})
    assert change["verdict"] == "hold" and reason in " ".join(change["reasons"])
    land(repo)
    assert repo.run("audit").status == 1


def test_a_local_rejection_outweighs_a_voucher(repo, alice):
    id = judged(repo, {COPY: NOTES})["id"]
    repo.run("sign", "--key", alice.private, "--reject", "--note", "No", "--change", id)
    assert judged(repo, {})["rejected"]
    land(repo)
    assert repo.run("audit").status == 1


def test_trust_does_not_pass_on(tmp_path, repo, alice):
    repo.commit({COPY: NOTES})
    land(repo)
    middle = type("Middle", (), {"repo": repo})
    repo.git("switch", "-q", "main")
    third = trusting(tmp_path / "third", middle, alice)
    assert judged(third, {COPY: NOTES})["verdict"] == "hold"


def test_a_near_copy_is_shown_against_the_reviewed_version_and_signed_whole(repo, team, alice):
    team.land({SHARED: NOTES + "Be brief.\nBe kind.\n"})
    change = judged(repo, {COPY: NOTES.replace("name: notes", "name: kept")})
    (file,) = change["since_approval"]["files"]
    edited = [row for row in file["diff"].splitlines() if row.startswith(("-n", "+n", "-B", "+1"))]
    assert (change["verdict"], edited) == ("hold", ["-name: notes", "+name: kept"])
    assert f"nearly skills/notes of {team.repo.top}" in " ".join(change["reasons"])
    repo.sign(alice)
    (approval,) = repo.changes()["vendor/kept"]["approvals"]
    assert (approval["before"], approval["after"]) == (change["before"], change["after"])


def unsign_the_gate(team):
    team.repo.append(POLICY, "# Edited.\n")
    team.repo.commit()


def rewrite(team):
    team.repo.git("commit", "-q", "--amend", "-m", "Other")


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda team: shutil.rmtree(team.repo.top), "it could not be reached"),
        (rewrite, "it was rewritten,"),
        (lambda team: team.repo.git("reset", "-q", "--hard", "HEAD~"), "it was rolled back"),
        (unsign_the_gate, "its gate, which says who may sign, has an unsigned change"),
    ],
)
def test_a_faulty_source_vouches_for_nothing_and_says_why(repo, team, alice, spoil, why):
    team.land({"skills/later/SKILL.md": skill("later")})
    assert judged(repo, {COPY: NOTES})["verdict"] == "pass"
    spoil(team)
    result = repo.check()
    assert result.status == 1 and f"vouches for nothing, because {why}" in result.json["notices"][0]
    repo.sign(alice)
    assert repo.check().status == 0


@pytest.mark.parametrize("limit", ["silence", "whole fetch"])
def test_a_source_that_never_answers_does_not_hang_a_check(repo, team, monkeypatch, limit):
    if limit == "silence":
        monkeypatch.setitem(mirror._GIVE_UP_ON_SILENCE, "GIT_HTTP_LOW_SPEED_TIME", "1")
    else:
        monkeypatch.setattr(mirror, "_FETCH_SECONDS", 1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/skills.git"
        policy = (repo.top / POLICY).read_text().replace(str(team.repo.top), address)
        repo.commit({POLICY: policy})
        land(repo)
        repo.commit({COPY: NOTES})
        result = repo.check()
    assert result.status == 1 and "could not be reached" in result.json["notices"][0]
    assert ("did not finish" in result.json["notices"][0]) == (limit == "whole fetch")


def test_an_unsigned_version_and_one_that_was_taken_back_do_not_count(repo, team):
    team.land({SHARED: NOTES + "Bad.\n"})
    team.land({SHARED: NOTES})
    team.land({SHARED: NOTES + "Pushed.\n"}, key=None)
    for ending, why in ("Bad.\n", "taken back"), ("Pushed.\n", "no approval"):
        change = judged(repo, {COPY: NOTES + ending})
        assert change["verdict"] == "hold" and why in " ".join(change["reasons"])
    refused = repo.run("trust", team.repo.top)
    assert refused.status == 2 and "skills/notes changed there with no signature" in refused.err


def revoke_in(team, unit):
    team.repo.git("switch", "-qC", "change")
    revoke(team.repo, team.key, unit)
    team.land({}, key=None)


@pytest.mark.parametrize("is_held", [False, True])
def test_a_sources_revocation_counts_even_while_its_history_is_held(repo, team, alice, is_held):
    repo.commit({COPY: NOTES})
    land(repo)
    signed(repo, alice, {COPY: NOTES + "A typo.\n"})
    if is_held:
        unsign_the_gate(team)
    revoke_in(team, "skills/notes")
    (listed,) = repo.run("inventory", "--format", "json").json["skills"]
    assert (listed["state"], listed["revoked_by"]["reviewer"]) == ("revoked", team.key.name)
    assert listed["revoked_by"]["note"] in " ".join(repo.run("inventory").out.split())
    audit = repo.run("audit", "--format", "json")
    expected = ["unsigned" if is_held else "revoked", "revoked"]
    assert (audit.status, [step["state"] for step in audit.json["steps"][1:]]) == (1, expected)
    team.repo.git("reset", "-q", "--hard", "HEAD~")  # A roll-back does not lift it.
    change = judged(repo, {"skills/again/SKILL.md": NOTES})
    assert not change["signable"] and "revoked it" in change["reasons"][0]
    assert any("holds a revoked version of vendor/kept" in n for n in repo.check().json["notices"])


def test_a_sources_revocation_of_what_was_never_here_costs_no_audit(repo, team, alice, monkeypatch):
    revoke_in(team, "skills/notes")
    with monkeypatch.context() as patch:
        patch.delattr("skillgate.repo.revoked.audit_of_base")
        signed(repo, alice, {BRIEF: skill()})
    repo.write({COPY: NOTES})
    assert "revoked it" in repo.changes()["vendor/kept"]["reasons"][0]


@pytest.mark.parametrize("ending", ["", "Mended.\n"])
def test_a_revoked_copy_goes_back_or_takes_the_sources_replacement(tmp_path, team, alice, ending):
    repo = trusting(tmp_path / "repo", team, alice, files={BRIEF: skill()})
    bad, good = {BRIEF: skill() + "Bad.\n"}, {BRIEF: skill() + ending}
    team.land(bad)
    repo.commit(bad)
    land(repo)
    revoke_in(team, "skills/brief")
    team.land(good, key=team.key if ending else None)
    assert judged(repo, good)["verdict"] == "pass"
    land(repo)
    assert repo.run("audit").status == 0
    assert states(repo) == {"skills/brief": "vouched" if ending else "adopted"}


def test_a_sources_typo_does_not_bring_back_what_is_revoked_here(repo, team, alice):
    repo.commit({COPY: NOTES})
    land(repo)
    revoke(repo, alice, "vendor/kept")
    repo.commit()
    land(repo)
    team.land({SHARED: NOTES + "A typo.\n"})
    change = judged(repo, {COPY: NOTES + "A typo.\n"})
    assert (change["verdict"], change["since_approval"]) == ("hold", None)
    assert "builds on a version that alice@example.com revoked" in " ".join(change["reasons"])
    repo.sign(alice)
    land(repo, "fast-forward")
    assert (repo.run("audit").status, states(repo)) == (0, {"vendor/kept": "reviewed"})
