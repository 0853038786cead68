"""When the gate cannot run, it exits 2 and names the cure."""

import pytest

from skillgate.analysis import linediff
from tests.support import BRIEF, Repo, skill, skillgate


def assert_refused(result, cure):
    assert (result.status, result.out) == (2, "")
    assert cure in result.err
    assert "Traceback" not in result.err


def test_a_shallow_clone(repo, tmp_path):
    repo.commit({BRIEF: skill(body="Edited.\n")})
    repo.git("clone", "-q", "--depth=1", repo.top.as_uri(), tmp_path / "shallow")
    assert_refused(skillgate("check", cwd=tmp_path / "shallow"), "git fetch --unshallow")


@pytest.mark.parametrize("option", ["--base=nowhere", "--head=nowhere", "--base=", "--head=--all"])
def test_an_unknown_revision(repo, option):
    assert_refused(repo.check(option), "git fetch")


def test_a_tag_that_shadows_the_base(repo):
    repo.commit({BRIEF: skill(body="Edited.\n")})
    repo.git("tag", "main")
    assert_refused(repo.check("--base", "main"), "refs/heads/main")
    assert repo.check().status == 1


def test_no_default_base(repo):
    repo.git("branch", "-D", "main")
    assert_refused(repo.check(), "--base")


def test_unrelated_histories(repo):
    repo.git("switch", "-q", "--orphan", "island")
    repo.commit({BRIEF: skill()})
    assert_refused(repo.check(), "shares no history")


def test_a_repository_without_commits(tmp_path):
    assert_refused(Repo(tmp_path).check("--base", "main"), "first commit")


def test_outside_a_repository(tmp_path):
    assert_refused(skillgate("check", cwd=tmp_path), "skillgate diff")


@pytest.mark.parametrize("option", [(), ("--report-only",)])
def test_a_broken_policy(repo, option):
    with repo.on("main"):
        repo.append(".skillgate/policy.toml", "[quorum]\ndefualt = 2\n")
    result = repo.check(*option)
    assert_refused(result, "Did you mean 'default'?")
    assert "line 7" in result.err


def test_a_missing_object(repo):
    repo.commit({BRIEF: skill(body="Edited.\n")})
    blob = repo.git("rev-parse", f"HEAD:{BRIEF}")
    (repo.top / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert_refused(repo.check("--head", "HEAD"), "git fsck")


def test_a_tree_that_holds_one_name_twice(repo, tmp_path):
    entry = b"100644 twice\0" + bytes.fromhex(repo.git("rev-parse", f"HEAD:{BRIEF}"))
    (tmp_path / "tree").write_bytes(entry * 2)
    tree = repo.git("hash-object", "-t", "tree", "-w", "--literally", tmp_path / "tree")
    commit = repo.git("commit-tree", "-p", "HEAD", "-m", "Made by hand", tree)
    assert_refused(repo.check("--head", commit), "do not merge")


def test_a_fault_of_our_own(repo, alice, monkeypatch):
    repo.commit({BRIEF: skill(body="Edited.\n")})
    repo.sign(alice)
    monkeypatch.delenv("SKILLGATE_DEBUG")
    monkeypatch.setattr(linediff, "diff_files", lambda *_: 1 / 0)
    assert_refused(repo.check(), "Nothing was passed")
