"""An author's own approval passes no audit under `self_review = false`, whoever merges it."""

import pytest

from tests.support import BRIEF, Repo, skill


@pytest.fixture
def strict(tmp_path, alice, bob, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", alice.name)
    return Repo.gated(tmp_path, alice, bob, policy="self_review = false\n")


def squash_as(repo, key):
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", "change")
    repo.git("commit", "-qm", "Squash", f"--author=Someone <{key.name}>")


def states(repo):
    return [step["state"] for step in repo.run("audit", "--format", "json").json["steps"]]


def test_two_proposals_do_not_take_the_author_of_the_first_squash(strict, alice, bob):
    for body in "One.\n", "Two.\n":
        strict.git("switch", "-qC", "change", "main")
        strict.commit({BRIEF: skill(body=body)})
        strict.sign(alice)
        squash_as(strict, bob)
    assert states(strict) == ["unsigned", "unsigned"]


@pytest.mark.parametrize("by_its_author", [True, False])
def test_work_that_was_signed_before_its_commit_has_an_author(strict, alice, bob, by_its_author):
    strict.write({BRIEF: skill(body="One.\n")})
    strict.sign(alice if by_its_author else bob)
    squash_as(strict, bob)
    assert states(strict) == ["unsigned" if by_its_author else "signed"]
