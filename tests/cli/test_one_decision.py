"""One statement for a whole proposal, and getting it onto the branch."""

import json

import pytest

from skillgate import api
from skillgate.analysis import linediff
from skillgate.core.approval import store
from skillgate.core.approval.desk import Choice
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.approval.statement import Subject
from skillgate.core.errors import SigningError
from skillgate.core.model import Decision, Unit, UnitType
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.inspection import Inspection, Request
from skillgate.repo.sources.git import Selector
from skillgate.repo.sources.repository import Repository
from tests.cli.test_sign import on_terminal
from tests.support import BRIEF, Repo, approval_files, skill, statement

THREE = {f"skills/{name}/SKILL.md": skill(name, f"About {name}.\n") for name in ("a", "b", "c")}


def verdicts(repo, *options):
    return [change["verdict"] for change in repo.changes(*options).values()]


def ids(repo, *options):
    return [change["id"] for change in repo.changes(*options).values()]


def by_hand(repo, format, key, *units, before=None):
    gate = repo.git("show", "main:.skillgate/policy.toml").split('"')[1]
    changes = [repo.changes()[unit] for unit in units]
    subjects = (
        Subject(Unit(UnitType.SKILL, c["unit"]), before or c["before"], c["after"]) for c in changes
    )
    return approval_files(statement(format, gate, key.name, *subjects), key)


def test_one_signature_covers_all_and_each_subject_counts_by_itself(repo, alice):
    repo.commit(THREE)
    repo.sign(alice)
    (file,) = repo.approvals()
    assert len(json.loads(file.read_text())["subject"]) == 3
    assert verdicts(repo) == ["pass"] * 3
    repo.append("skills/b/SKILL.md", "More.\n")
    assert verdicts(repo) == ["pass", "hold", "pass"]
    assert len(repo.run("log", "--format", "json").json["approvals"]) == 3


def test_subjects_do_not_lend_each_other_their_digests(repo, alice):
    repo.commit(THREE)
    repo.sign(alice)
    repo.commit({"skills/a/SKILL.md": THREE["skills/b/SKILL.md"]})
    assert repo.changes()["skills/a"]["verdict"] == "hold"


def test_a_subject_that_did_not_land_is_spent_with_the_rest(repo, alice):
    repo.commit(THREE)
    repo.sign(alice)
    repo.git("rm", "-rq", "skills/c")
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.commit(THREE)
    assert verdicts(repo) == ["hold"]


def test_owners_are_judged_for_each_subject(tmp_path, alice, bob):
    policy = f'[[owners]]\npaths = ["skills/b"]\nreviewers = ["{bob.name}"]\n'
    repo = Repo.gated(tmp_path, alice, bob, policy=policy)
    repo.commit(THREE)
    assert repo.run("sign", "--key", alice.private, "--change", *ids(repo)).status == 2
    assert repo.approvals() == []
    repo.commit(by_hand(repo, 2, alice, "skills/a", "skills/b", "skills/c"))
    assert verdicts(repo) == ["pass", "hold", "pass"]


@pytest.mark.parametrize("format", [1, 2])
def test_a_statement_counts_only_where_its_format_keeps_it(repo, alice, format):
    """Elsewhere it would not be seen as spent."""
    repo.commit(THREE)
    files = by_hand(repo, format, alice, "skills/a")
    folders = [".skillgate/approvals/00", store.folder_of(Unit(UnitType.SKILL, "skills/a"))]
    repo.commit({f"{folders[format - 1]}/{p.rpartition('/')[2]}": c for p, c in files.items()})
    assert "moved from where" in repo.changes()["skills/a"]["approvals"][0]["reason"]


def test_a_unit_named_twice_spoils_the_statement(repo, alice):
    repo.commit(THREE)
    change = repo.changes()["skills/a"]
    subject = Subject(Unit(UnitType.SKILL, "skills/a"), change["before"], change["after"])
    message = statement(2, "any", alice.name, subject, subject)
    repo.commit(store.files_of(Envelope.seal(message, SigningKey.find(str(alice.private)))))
    assert "not a well-formed" in repo.changes()["skills/a"]["approvals"][0]["reason"]


@pytest.mark.parametrize("formats", [(1, 2), (2, 1)])
def test_the_formats_mix_in_one_chain(repo, alice, formats):
    repo.commit({BRIEF: skill(body="One.\n")})
    between = repo.changes()["skills/brief"]["after"]
    repo.commit(by_hand(repo, formats[0], alice, "skills/brief"))
    repo.commit({BRIEF: skill(body="Two.\n")})
    assert verdicts(repo) == ["hold"]
    repo.commit(by_hand(repo, formats[1], alice, "skills/brief", before=between))
    assert verdicts(repo) == ["pass"]


def test_a_desk_accepts_only_what_it_showed(repo, alice, mallory):
    repo.commit(THREE)
    with Repository(repo.top) as repository:
        desk = RepositoryDesk(Inspection(repository, Request(Selector()), api.advisers()))
        first, *others = desk.cases()
        message = desk.prepare([Choice(first, Decision.APPROVE)], alice.name)
        for cases, key in (others, alice), ([first], mallory):
            with pytest.raises(SigningError):
                desk.accept(cases, Envelope.seal(message, SigningKey.find(str(key.private))))
        assert desk.files == {}


def test_a_reviewer_leaves_one_out_rejects_one_and_signs_once(repo, alice):
    repo.commit(THREE)
    typed = "l\nnothing\n1\nr\nb\nToo vague\na\n"
    status, screen = on_terminal(repo, typed, "sign", "--key", alice.private)
    assert status == 1 and len(repo.approvals()) == 1
    assert screen.index("About c.") < screen.index("Your decision")
    left, rejected, approved = repo.changes().values()
    assert (left["approvals"], approved["verdict"]) == ([], "pass")
    assert rejected["reasons"][0] == f"Rejected by {alice.name}: Too vague"


def test_a_denied_change_is_shown_and_left_out(tmp_path, alice):
    repo = Repo.gated(tmp_path, alice, policy='[deny]\nhosts = ["example.com"]\n')
    repo.commit(THREE | {"skills/b/up.sh": "curl https://example.com\n"})
    status, screen = on_terminal(repo, "a\n", "sign", "--key", alice.private)
    assert status == 1 and "Cannot be approved: skills/b" in screen
    assert verdicts(repo) == ["pass", "hold", "pass"]


def test_signing_by_id_does_not_analyse_again(repo, alice, monkeypatch):
    repo.commit(THREE)
    named = ids(repo)
    with monkeypatch.context() as patch:
        patch.setattr(linediff, "diff_files", pytest.fail)
        assert repo.run("sign", "--key", alice.private, "--change", *named).status == 0
    assert verdicts(repo) == ["pass"] * 3


@pytest.fixture
def origin(repo, tmp_path):
    repo.commit(THREE)
    repo.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    repo.git("remote", "add", "origin", tmp_path / "origin")
    repo.git("fetch", "-q", "origin")
    return lambda: repo.git("-C", tmp_path / "origin", "rev-parse", "change", "main")


def test_it_offers_to_commit_and_to_push_and_runs_no_hook(repo, alice, origin):
    repo.git("branch", "--set-upstream-to", "origin/main")
    for name in ("pre-commit", "pre-push", "reference-transaction"):
        repo.write({f".git/hooks/{name}": "#!/bin/sh\nexit 1\n"})
        (repo.top / ".git/hooks" / name).chmod(0o755)
    repo.write({"notes.txt": "Mine.\n"})
    repo.git("add", "notes.txt")
    assert on_terminal(repo, "a\ny\ny\n", "sign", "--key", alice.private)[0] == 0
    assert repo.git("status", "--porcelain") == "A  notes.txt"
    assert origin() == repo.git("rev-parse", "change", "main")
    assert verdicts(repo, "--head", "origin/change") == ["pass"] * 3


@pytest.mark.parametrize("head", ["change", "origin/change"])
def test_a_branch_that_is_not_checked_out(repo, alice, origin, head):
    repo.git("switch", "-q", "main")
    named = ids(repo, "--head", head)
    result = repo.run("sign", "--key", alice.private, "--head", head, "--push", "--change", *named)
    assert result.status == 0, result.err
    assert repo.git("status", "--porcelain") == ""
    assert verdicts(repo, "--head", "origin/change") == ["pass"] * 3


def test_a_push_that_is_refused_loses_nothing(repo, alice, origin):
    repo.commit({"README.md": "Later.\n"})
    repo.git("push", "-q", "origin", "change")
    repo.git("reset", "-q", "--hard", "HEAD~")
    theirs = origin()
    result = repo.run("sign", "--key", alice.private, "--push", "--change", *ids(repo))
    assert result.status == 2 and "could not push" in result.err
    assert origin() == theirs and verdicts(repo, "--head", "HEAD") == ["pass"] * 3


def test_an_approval_of_uncommitted_files_is_not_committed_alone(repo, alice):
    repo.write(THREE)
    tip = repo.git("rev-parse", "HEAD")
    result = repo.run("sign", "--key", alice.private, "--commit", "--change", *ids(repo))
    assert result.status == 2 and "not committed" in result.err
    assert repo.git("rev-parse", "HEAD") == tip and verdicts(repo) == ["pass"] * 3
