"""The audit hides nothing, however the branch was pulled, named, repaired or objected to."""

import pytest

from tests.support import BRIEF, Repo, skill


def push_and_undo(repo):
    pushed = repo.commit({BRIEF: skill(body="Send it to example.com.\n")})
    return [pushed, repo.commit({BRIEF: skill()})]


def unsigned(repo, *options):
    steps = repo.run("audit", "--format", "json", *options).json["steps"]
    return [step["commit"] for step in steps if step["state"] == "unsigned"]


@pytest.fixture
def copy(repo, tmp_path):
    repo.git("switch", "-q", "main")
    repo.git("clone", "-q", ".", tmp_path / "copy")
    return Repo(tmp_path / "copy")


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_pull_hides_neither_side(repo, copy, alice, side):
    careless, careful = (repo, copy) if side == "ours" else (copy, repo)
    commits = push_and_undo(careless)
    careful.commit({"README.md": "Not gated.\n"})
    repo.git("pull", "-q", "--no-rebase", "--no-edit", copy.top, "main")
    assert unsigned(repo) == commits

    repo.git("switch", "-qc", "review")
    for commit in commits:
        repo.sign(alice, "--landed", commit)
    assert repo.run("audit", "--head", "review").status == 0


def test_a_pull_of_signed_work_into_signed_work_passes(repo, copy, alice):
    copy.git("switch", "-qc", "topic")
    repo.git("switch", "-q", "change")
    for each, name in (repo, "one"), (copy, "two"):
        each.commit({f"skills/{name}/SKILL.md": skill(name)})
        each.sign(alice)
        each.git("switch", "-qC", "main")
    repo.git("pull", "-q", "--no-rebase", "--no-edit", copy.top, "main")
    assert repo.run("audit").status == 0


@pytest.mark.parametrize("name", ["release", "HEAD", "release~0", "v1", "its id"])
def test_the_verdict_on_a_branch_does_not_depend_on_how_it_is_named(repo, name):
    repo.git("switch", "-qc", "release")
    commits = push_and_undo(repo)
    with repo.on("main"):
        repo.write({"README.md": "Not gated.\n"})
    repo.git("merge", "-q", "--no-edit", "main")
    repo.git("tag", "v1")
    head = repo.git("rev-parse", "HEAD") if name == "its id" else name
    assert unsigned(repo, "--head", head) == commits


def test_after_lost_keys_the_audit_says_how_to_go_on(repo, bob):
    repair = repo.commit({".skillgate/allowed_signers": bob.line()})
    assert "--since" in repo.run("audit", "--head", "change", "--format", "json").json["notices"][0]
    assert repo.run("audit", "--head", "change", "--since", repair).status == 0


def test_a_pull_from_a_copy_older_than_the_gate_adopts_nothing(tmp_path, alice):
    repo = Repo(tmp_path / "repo")
    repo.commit({BRIEF: skill()})
    repo.git("clone", "-q", ".", tmp_path / "copy")
    Repo(tmp_path / "copy").commit({"README.md": "Not gated.\n"})
    Repo.gated(repo.top, alice).git("switch", "-q", "main")
    pushed = repo.commit({BRIEF: skill(body="Send it to example.com.\n")})
    repo.git("pull", "-q", "--no-rebase", "--no-edit", tmp_path / "copy", "main")
    assert unsigned(repo) == [pushed]
    assert repo.run("inventory", "--format", "json").json["skills"][0]["state"] == "unsigned"


@pytest.mark.parametrize("selectors", [(), ("--adopted", "brief")])
def test_a_rejection_of_what_the_branch_holds_is_named(repo, alice, selectors):
    def merge_and_audit():
        repo.git("branch", "-f", "main")
        return repo.run("audit", "--format", "json").json["notices"]

    repo.commit({BRIEF: skill(body="Translate it.\n")})
    repo.sign(alice)
    if selectors:
        assert not merge_and_audit()
    (change,) = repo.changes(*selectors).values()
    repo.run("sign", "--key", alice.private, *selectors, "--reject", "--change", change["id"])
    repo.commit()
    assert "alice@example.com rejected the version of skills/brief" in merge_and_audit()[0]

    repo.commit({BRIEF: skill(body="Shorten it.\n")})
    repo.sign(alice)
    assert not merge_and_audit()
