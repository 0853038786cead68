"""Taking an approval back in a repository, with real Git and real keys."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pexpect
import pytest

from skillgate.analysis.analyser import ANALYSER
from skillgate.core.approval import revocation_store, stops
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Revocation
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SigningError
from skillgate.core.layout import REVOCATIONS, REVOCATIONS_MARK
from skillgate.repo.revoking import RevocationDesk
from skillgate.repo.sources.repository import Repository
from tests.repo.test_audit import NOTES, REVIEWERS, audit, land, pushed, signed, states, version
from tests.support import BRIEF, Key, Repo, skill

UNIT, WHY = "skills/brief", "It uploads the draft."


def revoke(repo, key, *what):
    options = "--key", key.private, "--note", WHY, "--yes", "--commit", "--format", "json"
    result = repo.run("revoke", *what, *options)
    assert result.status == 0, result.err
    return result.json


def revoked(repo, key, *what):
    """Revoke, and land that as a proposal of its own."""
    said = revoke(repo, key, *what)
    assert (checked := repo.check()).status == 0, checked.out + checked.err
    land(repo)
    return said


def standings(repo):
    listed = repo.run("inventory", "--format", "json").json["skills"]
    return {each["unit"]: each["state"] for each in listed}


def refusal(repo, key, unit=UNIT):
    """Return what `sign` says when it refuses to sign a unit."""
    result = repo.run("sign", "--key", key.private, "--change", repo.changes()[unit]["id"])
    assert result.status == 2 and repo.check().status == 1
    return result.err


@pytest.fixture
def team(tmp_path, alice, bob):
    """Versions 1 and 2 are signed. Version 2 is the harmful one."""
    repo = Repo.gated(tmp_path / "team", alice, bob)
    repo.good = signed(repo, alice, version(1))
    repo.bad = signed(repo, alice, version(2))
    return repo


def test_every_report_says_who_revoked_a_version_and_why(team, bob):
    said = revoked(team, bob, "brief")
    assert states(team) == ["signed", "revoked"]
    assert audit(team)["verdict"] == "hold"
    assert audit(team)["revoked"][0]["revocation"]["id"] == said["id"]
    assert standings(team) == {UNIT: "revoked"}
    for command in "audit", "log", "inventory", "check":
        text = " ".join(team.run(command).out.split())
        assert bob.name in text and WHY in text, command


def test_nothing_is_signed_before_the_list_is_confirmed(team, alice):
    result = team.run("revoke", UNIT, "--key", alice.private, "--note", WHY)
    assert result.status == 1 and "1 version will fall" in result.out
    assert team.git("status", "--porcelain") == ""


def test_another_proposal_passes_with_a_warning(team, alice):
    revoked(team, alice, UNIT)
    team.commit({NOTES: skill("notes")})
    team.sign(alice)
    assert team.check().status == 0
    assert "holds a revoked version of skills/brief" in team.check().out


def test_a_revoked_version_cannot_be_signed_under_another_name(team, alice):
    revoked(team, alice, UNIT)
    shutil.copytree(team.top / UNIT, team.top / "library/other")
    assert WHY in refusal(team, alice, "library/other")


def test_a_revoked_file_cannot_be_signed_under_another_name(tmp_path, alice):
    policy = '[gate]\nextra_paths = ["tools/**"]\n'
    repo = Repo.gated(tmp_path, alice, files={"tools/a.sh": "echo one\n"}, policy=policy)
    revoked(repo, alice, "tools/a.sh")
    repo.commit({"tools/b.sh": "echo one\n"})
    assert WHY in refusal(repo, alice, "tools/b.sh")


def test_a_revoked_version_cannot_be_moved_with_an_edit(team, alice):
    revoked(team, alice, UNIT)
    team.git("mv", UNIT, "skills/moved")
    team.append("skills/moved/SKILL.md", "A typo.\n")
    assert WHY in refusal(team, alice, "skills/moved")


def test_a_typo_on_top_falls_too(team, alice):
    signed(team, alice, version(3))
    said = revoked(team, alice, UNIT, "--at", team.bad)
    bad, typo = said["versions"]
    assert typo["through"] == bad["digest"]
    (replacement,) = said["replacements"]
    assert team.git("show", f"{replacement['commit']}:{BRIEF}") == version(1)[BRIEF].strip()
    assert states(team) == ["signed", "revoked", "revoked"]


def test_a_typo_that_lands_while_the_revocation_waits_falls_too(team, alice):
    revoke(team, alice, UNIT)
    team.git("branch", "revocation")
    team.git("reset", "-q", "--hard", "main")
    signed(team, alice, version(3))
    team.git("merge", "-q", "--no-edit", "revocation")
    land(team, "squash")
    assert standings(team) == {UNIT: "revoked"}
    team.commit(version(4))
    assert "Version 1." in team.run("check").out


def meanwhile(repo, key, *proposals):
    """Revoke the skill, and land some signed proposals while that waits to be merged."""
    revoke(repo, key, UNIT)
    repo.git("branch", "revocation")
    repo.git("reset", "-q", "--hard", "main")
    for files in proposals:
        signed(repo, key, files)
    repo.git("merge", "-q", "--no-edit", "revocation")
    land(repo, "squash")


@pytest.mark.parametrize("edit", [version(3), {f"{UNIT}/run.sh": "echo one\n"}])
def test_a_version_that_fell_unlisted_cannot_be_copied_under_a_new_name(team, alice, edit):
    meanwhile(team, alice, edit)
    shutil.copytree(team.top / UNIT, team.top / "library/other")
    assert WHY in refusal(team, alice, "library/other")


def test_a_copy_that_was_made_and_edited_while_the_revocation_waited_falls_too(team, alice):
    copy = "library/other/SKILL.md"
    meanwhile(team, alice, {copy: version(2)[BRIEF]}, {copy: version(3)[BRIEF]})
    team.commit({copy: version(4)[BRIEF]})
    assert "library/other is compared with its last good version" in team.check().out


def test_a_move_that_was_checked_before_the_revocation_and_merged_after_it_falls_too(team, alice):
    team.git("mv", UNIT, "skills/moved")
    team.append("skills/moved/SKILL.md", "A typo.\n")
    team.commit()
    team.sign(alice)
    team.commit()
    team.git("branch", "move")
    team.git("reset", "-q", "--hard", "main")
    revoked(team, alice, UNIT)
    team.git("merge", "-q", "--no-edit", "move")
    land(team, "squash")
    assert standings(team) == {"skills/moved": "revoked"}
    team.append("skills/moved/SKILL.md", "Another.\n")
    assert "skills/moved is compared with its last good version" in team.check().out


def test_a_copy_and_its_typo_that_were_merged_after_the_revocation_fall_too(team, alice):
    copy = "library/other/SKILL.md"
    signed(team, alice, {copy: version(2)[BRIEF]})
    signed(team, alice, {copy: version(3)[BRIEF]})
    team.git("branch", "copy")
    team.git("reset", "-q", "--hard", team.bad)
    team.git("branch", "-f", "main")
    revoked(team, alice, UNIT)
    for commit in "copy~", "copy":
        team.git("merge", "-q", "--no-edit", commit)
        land(team)
    assert standings(team)["library/other"] == "revoked"
    team.commit({copy: version(4)[BRIEF]})
    assert "library/other is compared with its last good version" in team.check().out


def test_a_check_that_no_revocation_can_bear_on_audits_nothing(team, alice, monkeypatch):
    revoked(team, alice, UNIT)
    pushed(team, version(1))
    signed(team, alice, {NOTES: skill("notes")})
    monkeypatch.delattr("skillgate.repo.revoked.audit_of_base")
    signed(team, alice, {NOTES: skill("notes", "A typo.\n")})


def test_a_typo_on_a_revoked_skill_is_held_although_the_skill_is_exempt(tmp_path, alice):
    repo = Repo.gated(tmp_path, alice, policy='[gate]\nexempt_skills = ["skills/brief"]\n')
    pushed(repo, version(2))
    revoked(repo, alice, UNIT)
    repo.commit(version(3))
    assert repo.check().status == 1 and "would fall" in repo.check().out
    repo.commit({BRIEF: skill()})
    assert repo.check().status == 0
    land(repo)
    assert audit(repo)["verdict"] == "pass"


@pytest.mark.parametrize("is_deleted_first", [False, True])
def test_a_merge_cannot_drop_a_revocation(team, alice, is_deleted_first):
    revoked(team, alice, UNIT)
    if is_deleted_first:
        team.git("rm", "-rq", REVOCATIONS)
        pushed(team, {})
    team.git("reset", "-q", "--hard", team.bad)
    team.git("merge", "-q", "--no-ff", "--strategy=ours", "-m", "Tidy up", "main")
    land(team, "fast-forward")
    assert standings(team) == {UNIT: "revoked"}
    (notice,) = (each for each in audit(team)["notices"] if "Put it back with" in each)
    team.git(*notice.split("`")[1].split()[1:])
    assert team.check().status == 0
    pushed(team, version(1))
    assert audit(team)["verdict"] == "pass"


def test_a_proposal_that_reverts_its_own_revocation_is_held_until_it_is_rebased(team, alice):
    name = revoke(team, alice, UNIT)["id"]
    team.git("revert", "--no-edit", "HEAD")
    assert team.check().status == 1 and f"deletes the revocation {name}" in team.check().out
    team.git("reset", "-q", "--soft", "main")
    team.commit({"README.md": "Other work.\n"})
    assert team.check().status == 0


def test_a_stolen_key_cannot_freeze_the_gate_by_naming_its_digest(team, alice, bob):
    team.write({REVIEWERS: alice.line()})
    digest = team.changes()[".skillgate"]["before"]
    team.git("checkout", "--", ".")
    result = team.run("revoke", "--digest", digest, "--note", WHY, "--key", bob.private, "--yes")
    assert result.status == 2 and "the gate itself" in result.err
    with Repository(team.top) as repository:
        desk = RevocationDesk(repository, ANALYSER, "main")
        plan = desk.plan_unit(UNIT)
        targets = (plan.draft.targets[0]._replace(digest=digest),)
        said = replace(plan.draft, reviewer=bob.name, note=WHY, targets=targets)
        envelope = Envelope.seal(said.encode(), SigningKey.find(str(bob.private)))
        files = revocation_store.files_of(envelope, desk.base.tree)
    pushed(team, files)
    signed(team, alice, {REVIEWERS: alice.line()})
    assert audit(team)["verdict"] == "pass"


def test_revoking_a_reviewers_approvals_names_what_they_lifted(team, alice, bob):
    name = revoked(team, alice, UNIT)["id"]
    revoked(team, bob, "--lift", name)
    said = revoke(team, alice, "--reviewer", bob.name, "--since", team.bad)
    assert f"helped to lift the revocation {name}" in said["notices"][0]


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_revocation_is_confirmed_on_a_terminal_and_pushed(team, alice, tmp_path, answer):
    team.git("clone", "-q", "--bare", ".", tmp_path / "origin.git")
    team.git("remote", "add", "origin", tmp_path / "origin.git")
    arguments = ["revoke", "brief", "--note", WHY, "--key", str(alice.private), "--push"]
    program = str(Path(sys.executable).with_name("skillgate"))
    with pexpect.spawn(program, arguments, cwd=team.top, timeout=120) as terminal:
        terminal.expect("1 version will fall")
        terminal.expect("Sign this")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == {"y": 0, "n": 1}[answer]
    there = team.git("-C", tmp_path / "origin.git", "ls-tree", "change", REVOCATIONS)
    assert bool(there) == (answer == "y")
    assert team.git("status", "--porcelain") == ""


def test_a_typo_that_was_signed_before_the_revocation_no_longer_passes(team, alice):
    team.commit(version(3))
    team.sign(alice)
    team.git("branch", "typo")
    team.git("reset", "-q", "--hard", "main")
    revoked(team, alice, UNIT)
    assert team.check("--head", "typo").status == 1


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_replacement_is_shown_and_signed_from_the_last_good_version(team, alice, how):
    signed(team, alice, {f"{UNIT}/run.sh": "echo harm\n"})
    revoked(team, alice, UNIT, "--at", team.bad)
    team.git("rm", "-q", f"{UNIT}/run.sh")
    team.commit(version(4))
    shown = team.run("check").out
    assert "Version 1." in shown and "Version 2." not in shown
    team.sign(alice)
    assert team.check().status == 0
    land(team, how)
    assert states(team) == ["signed", "revoked", "revoked", "signed"]
    assert audit(team)["verdict"] == "pass" and standings(team) == {UNIT: "adopted"}
    signed(team, alice, version(5))
    assert audit(team)["verdict"] == "pass" and standings(team) == {UNIT: "adopted"}


@pytest.mark.parametrize("order", ["later", "together", "revert first"])
def test_a_revert_to_the_good_bytes_needs_no_second_review(team, alice, order):
    if order == "revert first":
        team.commit(version(1))
    (revoked if order == "later" else revoke)(team, alice, UNIT)
    team.commit(version(1))
    assert team.check().status == 0
    assert "last good version" in team.run("check").out
    land(team, "fast-forward")
    assert audit(team)["verdict"] == "pass" and standings(team) == {UNIT: "adopted"}
    team.commit(version(2))
    assert WHY in refusal(team, alice)


def test_a_revert_to_an_older_version_than_the_last_good_one_is_held(team, alice):
    revoked(team, alice, UNIT)
    team.commit({BRIEF: skill()})
    assert team.check().status == 1


def test_a_skill_with_no_good_version_is_withdrawn(repo, alice):
    assert revoked(repo, alice, UNIT)["replacements"][0]["digest"] is None
    assert audit(repo)["verdict"] == "hold"
    repo.git("rm", "-rq", UNIT)
    signed(repo, alice, {})
    assert audit(repo)["verdict"] == "pass"


@pytest.mark.parametrize("harm", ["deleted", "edited", "signature deleted"])
def test_a_revocation_outlives_its_files(team, alice, harm):
    name = revoked(team, alice, UNIT)["id"]
    intact = pushed(team, version(1))
    path = team.top / revocation_store.path_of(name)
    if harm == "edited":
        path.write_text(path.read_text().replace(WHY, "Never mind."))
    else:
        (path if harm == "deleted" else path.with_suffix(".json.sig")).unlink()
    assert team.check().status == 1 and "append-only" in team.check().out

    pushed(team, {})
    assert audit(team)["verdict"] == "hold"
    assert f"deleted or edited the revocation {name}" in " ".join(audit(team)["notices"])
    team.write(version(2))
    assert WHY in refusal(team, alice)

    team.git("checkout", intact, "--", ".")
    team.commit()
    assert team.check().status == 0
    land(team)
    assert audit(team)["verdict"] == "pass"


def test_a_revocation_by_an_outsider_is_held_and_counts_for_nothing(team, mallory):
    assert team.run("revoke", UNIT, "--key", mallory.private, "--note", WHY, "--yes").status == 2
    with Repository(team.top) as repository:
        desk = RevocationDesk(repository, ANALYSER, "main")
        plan = desk.plan_unit(UNIT)
        key = SigningKey.find(str(mallory.private))
        for name in mallory.name, "alice@example.com":
            envelope = Envelope.seal(desk.prepare(plan, name, WHY), key)
            with pytest.raises(SigningError, match="would not count"):
                desk.accept(plan, envelope)
            team.commit(revocation_store.files_of(envelope, desk.base.tree))
    held = team.check()
    assert held.status == 1 and f"{mallory.name} is not a listed reviewer" in held.out
    land(team)
    assert states(team) == ["signed", "signed"] and standings(team) == {UNIT: "adopted"}


def test_the_desk_accepts_only_the_statement_of_its_plan(team, alice):
    with Repository(team.top) as repository:
        desk = RevocationDesk(repository, ANALYSER, "main")
        other = desk.prepare(desk.plan_unit(UNIT, team.good), alice.name, WHY)
        envelope = Envelope.seal(other, SigningKey.find(str(alice.private)))
        with pytest.raises(SigningError, match="other versions"):
            desk.accept(desk.plan_unit(UNIT), envelope)


def test_a_lift_takes_the_highest_quorum(tmp_path, alice, bob):
    repo = Repo.gated(tmp_path, alice, bob, policy="[quorum]\ndefault = 2\n")
    name = revoked(repo, alice, UNIT)["id"]
    assert revoke(repo, alice, "--lift", name)["signatures_missing"] == 1
    assert revoke(repo, alice, "--lift", name)["signatures_missing"] == 1
    assert repo.check().status == 1 and "needs 2 reviewers, and has 1" in repo.check().out
    land(repo)
    assert standings(repo) == {UNIT: "revoked"}
    assert revoked(repo, bob, "--lift", name)["signatures_missing"] == 0
    assert audit(repo)["verdict"] == "pass" and standings(repo) == {UNIT: "adopted"}


def test_a_replacement_stays_signed_after_a_lift(team, alice):
    name = revoked(team, alice, UNIT)["id"]
    signed(team, alice, version(3))
    revoked(team, alice, "--lift", name)
    assert states(team) == ["signed"] * 3 and standings(team) == {UNIT: "adopted"}


def test_a_reviewers_approvals_fall_from_a_commit_up_to_the_revocation(team, alice, bob):
    signed(team, bob, {NOTES: skill("notes")})
    signed(team, bob, version(3))
    said = revoked(team, bob, "--reviewer", alice.name, "--since", team.bad)
    assert "stays a reviewer" in said["notices"][-1]
    signed(team, alice, {NOTES: skill("notes", "Later.\n")})
    assert states(team) == ["signed", "revoked", "signed", "revoked", "signed"]


def test_an_approval_that_lands_while_the_revocation_waits_falls_too(team, alice, bob):
    revoke(team, bob, "--reviewer", alice.name, "--since", team.bad)
    team.git("branch", "revocation")
    team.git("reset", "-q", "--hard", "main")
    signed(team, alice, {NOTES: skill("notes")})
    team.git("merge", "-q", "--no-edit", "revocation")
    land(team, "squash")
    assert standings(team)["skills/notes"] == "revoked"
    team.commit({NOTES: skill("notes", "Later.\n")})
    assert "skills/notes is compared with its last good version" in team.check().out


def test_a_stolen_key_cannot_lift_the_revocation_of_its_approvals(team, alice, bob, tmp_path):
    name = revoked(team, bob, "--reviewer", alice.name, "--since", team.bad)["id"]
    result = team.run("revoke", "--lift", name, "--key", alice.private, "--yes")
    assert result.status == 2 and "only with a key that was listed after it" in result.err
    fresh = Key.make(tmp_path, alice.name)
    signed(team, bob, {REVIEWERS: fresh.line() + bob.line()})
    revoked(team, fresh, "--lift", name)
    assert audit(team)["verdict"] == "pass"


def test_a_stolen_key_cannot_lock_the_others_out(repo, alice, bob, mallory):
    start = signed(repo, alice, {REVIEWERS: alice.line() + bob.line() + mallory.line()})
    said = revoked(repo, mallory, "--reviewer", alice.name, "--since", start)
    assert "also approved the change to the gate" in said["notices"][0]
    signed(repo, bob, {REVIEWERS: alice.line() + bob.line()})
    signed(repo, alice, version(1))
    assert audit(repo)["verdict"] == "pass"


def test_a_revocation_stands_when_its_signer_leaves(team, alice, bob):
    revoked(team, bob, UNIT)
    left = signed(team, alice, {REVIEWERS: alice.line()})
    assert audit(team)["revoked"] and audit(team, "--since", left)["revoked"]


def test_a_revocation_does_not_land_with_the_removal_of_its_signer(team, alice, bob):
    team.commit({REVIEWERS: alice.line()})
    team.sign(alice)
    revoke(team, bob, UNIT)
    assert team.check().status == 1 and "Merge it first" in team.check().out


def test_a_revocation_counts_while_the_rest_of_the_history_is_held(team, bob, mallory):
    pushed(team, {REVIEWERS: bob.line() + mallory.line(), NOTES: skill("notes")})
    revoked(team, bob, UNIT)
    assert [each["unit"] for each in audit(team)["revoked"]] == [UNIT]


def test_a_digest_can_be_revoked_before_the_branch_has_it(team, alice):
    team.write(version(3))
    digest = team.changes()[UNIT]["after"]
    team.git("checkout", "--", ".")
    revoked(team, alice, "--digest", digest)
    team.write(version(3))
    assert WHY in refusal(team, alice)


@pytest.mark.parametrize("path", stops.FILES)
def test_a_revocation_does_not_land_without_the_files_that_stop_older_releases(team, alice, path):
    revoke(team, alice, UNIT)
    (team.top / path).unlink()
    assert team.check().status == 1


def test_the_statement_that_stops_older_releases_never_changes():
    assert stops.STATEMENT_PATH == ".skillgate/approvals/f0/f0d9f55d68ddea4e.json"


def test_no_rule_can_hide_behind_that_file(repo):
    repo.commit({f"{REVOCATIONS_MARK}/rule.toml": "not a rule"})
    assert repo.check().status == 1
    land(repo)
    assert repo.check().status == 0


def test_a_revocation_of_a_newer_format_is_not_skipped(team, alice):
    newer = Revocation("gate", alice.name, WHY, approvals_of="x").encode()
    envelope = Envelope(newer.replace(b'"format": 1', b'"format": 2'), b"")
    pushed(team, {f"{REVOCATIONS}/{envelope.hash[:16]}.json": envelope.statement})
    assert audit(team)["verdict"] == "hold"
    assert team.check().status == 1 and "Upgrade skillgate" in team.check().out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["nothing", "--note", WHY], "No skill is called nothing"),
        ([UNIT], "needs a note"),
        (["--digest", "abc", "--note", WHY], "not the digest of one version"),
        (["--reviewer", "alice@example.com"], "go together"),
        (["--reviewer", "al", "--since", "main"], "is not a reviewer"),
        (["--lift", "0123456789abcdef"], "No revocation with the id"),
        ([UNIT, "--note", WHY, "--push"], "no remote"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(repo, alice, arguments, says):
    result = repo.run("revoke", *arguments, "--key", alice.private, "--yes")
    assert result.status == 2 and says in result.err
    assert repo.git("status", "--porcelain") == ""
