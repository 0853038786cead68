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


def test_an_ordinary_approval_that_would_land_alone_is_warned_of(repo, alice):
    repo.commit({BRIEF: skill(body="Translate it.\n")})
    sign_apart(repo, alice)
    assert "sign --ahead" in repo.check().json["notices"][0]
