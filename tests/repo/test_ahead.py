"""An approval that lands before its change, for a fork that its reviewer cannot push to."""

import pytest

from tests.support import BRIEF, skill


def sign_apart(repo, key, *options):
    """Sign `change` from a branch off main, and stay there."""
    (change,) = repo.changes().values()
    repo.git("switch", "-qc", "review", "main")
    selected = "--head", "change", "--change", change["id"], "--key", key.private
    assert repo.run("sign", *selected, *options).status == 0
    repo.commit()


@pytest.fixture
def fork(repo, alice):
    repo.commit({BRIEF: skill(body="Translate it.\n")})
    sign_apart(repo, alice, "--ahead", "--commit")
    assert repo.check().status == 0
    assert repo.check("--head", "change").status == 1
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "review")
    repo.commit({"README.md": "Later work.\n"})
    return repo


def test_it_passes_that_change_and_no_other(fork):
    assert fork.check("--head", "change").status == 0
    with fork.on("change"):
        fork.append(BRIEF, "And more.\n")
    assert fork.check("--head", "change").status == 1


def test_it_audits_as_signed_and_cannot_undo_a_revert(fork):
    fork.git("merge", "-q", "--squash", "change")
    fork.commit()
    assert fork.run("audit").status == 0
    fork.git("revert", "--no-edit", "HEAD")
    assert fork.check("--head", "change").status == 1


@pytest.mark.parametrize("with_other_work", [False, True])
def test_an_ordinary_approval_may_not_land_without_its_change(repo, alice, with_other_work):
    repo.commit({BRIEF: skill(body="Translate it.\n")})
    sign_apart(repo, alice)
    (misplaced,) = repo.approvals()
    if with_other_work:
        repo.commit({"skills/other/SKILL.md": skill("other")})
        repo.sign(alice)
    held = repo.check()
    assert held.status == 1
    assert misplaced.name in held.json["holds"][0]
    assert "sign --ahead" in held.json["holds"][0]
    repo.git("rm", "-q", f"{misplaced}*")
    assert repo.check().status == 0


def test_an_approval_of_a_withdrawn_change_may_land(repo, alice):
    repo.commit({BRIEF: skill(body="Translate it.\n")})
    repo.sign(alice)
    repo.commit({BRIEF: skill()})
    assert repo.check().status == 0


def test_an_approval_may_land_after_its_change(repo, alice):
    repo.commit({BRIEF: skill(body="Translate it.\n")})
    sign_apart(repo, alice)
    repo.git("branch", "-f", "main", "change")
    assert repo.check().status == 0
