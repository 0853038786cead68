"""Each way in which a change might slip through, on real repositories with real keys."""

import shutil

import pytest

from skillgate.core.approval import store
from skillgate.core.approval.statement import Subject
from skillgate.core.model import ABSENT, Unit, UnitType
from tests.support import BRIEF, Key, Repo, approval_files, skill, statement

EDITED = {BRIEF: skill(body="Summarise the document twice.\n")}
SIGNERS = ".skillgate/allowed_signers"
POLICY = ".skillgate/policy.toml"
TWO = "[quorum]\ndefault = 2\n"


@pytest.fixture(autouse=True, params=[1, 2], ids=["format 1", "format 2"])
def format(request, monkeypatch):
    """Every test here runs in both. In format 2, what is attacked is not the first subject."""

    def sign(repo, key, *selectors):
        repo.run("sign", *selectors)  # puts back deleted approvals
        for unit, change in repo.changes(*selectors).items():
            if change["verdict"] == "hold":
                forge(repo, key, unit=unit, selectors=selectors)

    monkeypatch.setattr(Repo, "format", request.param, raising=False)
    monkeypatch.setattr(Repo, "sign", sign)


def forge(repo, key, name=None, unit="skills/brief", selectors=()):
    """Write a well-formed approval, even one that `sign` itself would refuse to make."""
    change = repo.changes(*selectors)[unit]
    gate = repo.git("show", f"main:{POLICY}").split('"')[1]
    subjects = [Subject(Unit(UnitType.SKILL, "skills/aside"), ABSENT, ABSENT)] * (repo.format - 1)
    subjects.append(
        Subject(Unit(UnitType(change["type"]), unit), change["before"], change["after"])
    )
    repo.commit(approval_files(statement(repo.format, gate, name or key.name, *subjects), key))


def assert_held(repo, because, *options):
    result = repo.check(*options)
    assert result.status == 1, result.err
    assert result.json["verdict"] == "hold"
    assert because in result.out


def test_an_unsigned_typo_fix(repo):
    repo.commit(EDITED)
    assert_held(repo, "needs 1 signature")


def test_the_forger_used_below_can_make_an_approval_that_counts(repo, alice):
    repo.commit(EDITED)
    forge(repo, alice)
    assert repo.check().status == 0


@pytest.mark.parametrize(
    "tamper",
    [
        lambda repo: repo.append(BRIEF, " "),
        lambda repo: (repo.top / BRIEF).chmod(0o755),
        lambda repo: repo.write({"skills/brief/.hidden": ""}),
        lambda repo: (repo.top / BRIEF).rename(repo.top / "skills/brief/skill.md"),
    ],
    ids=["content", "mode", "empty file", "name"],
)
def test_a_change_after_signing(repo, alice, tamper):
    repo.commit(EDITED)
    repo.sign(alice)
    tamper(repo)
    assert_held(repo, "changed after it was signed")
    repo.commit()
    assert_held(repo, "changed after it was signed", "--head", "HEAD")
    assert not repo.changes()["skills/brief"]["approvals"][0]["valid"]


def test_an_unlisted_key(repo, mallory):
    repo.commit(EDITED)
    forge(repo, mallory)
    assert_held(repo, "not a listed reviewer")


def test_an_unlisted_key_under_a_listed_name(repo, alice, mallory):
    repo.commit(EDITED)
    forge(repo, mallory, alice.name)
    assert_held(repo, "not signed with a key listed")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ('valid-before="20200101"', "expired"),
        ('valid-after="29990101"', "not valid yet"),
        ('namespaces="git"', "not signed with a key listed"),
    ],
)
def test_a_key_that_does_not_count_today(repo, alice, bob, options, reason):
    repo.commit(EDITED)
    repo.sign(alice)
    with repo.on("main"):
        repo.write({SIGNERS: alice.line(options) + bob.line()})
    assert_held(repo, reason)


def test_a_key_removed_at_the_base(repo, alice, bob):
    repo.commit(EDITED)
    repo.sign(alice)
    with repo.on("main"):
        repo.write({SIGNERS: bob.line()})
    assert_held(repo, "not a listed reviewer")


def test_a_reviewer_whom_the_change_adds(repo, alice, mallory):
    repo.commit({SIGNERS: alice.line() + mallory.line()})
    repo.sign(alice)
    repo.commit(EDITED)
    forge(repo, mallory)
    changes = repo.changes()
    assert (changes[".skillgate"]["verdict"], changes["skills/brief"]["verdict"]) == (
        "pass",
        "hold",
    )


@pytest.mark.parametrize("looser", ["", '[gate]\nexempt_skills = ["skills/brief"]\n'])
def test_a_looser_policy_that_the_change_adds(tmp_path, alice, bob, looser):
    repo = Repo.gated(tmp_path, alice, bob, policy=TWO)
    repo.commit(EDITED | {POLICY: (repo.top / POLICY).read_text().replace(TWO, looser)})
    repo.sign(alice)
    assert {change["verdict"] for change in repo.changes().values()} == {"hold"}


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("{}")])
def test_an_approval_of_the_base_that_is_deleted_or_edited(repo, alice, harm):
    repo.commit(EDITED)
    repo.sign(alice)
    repo.git("branch", "-f", "main")
    harm(repo.approvals()[0])
    repo.commit()
    assert_held(repo, "append-only")
    assert "Put back" in repo.run("sign").out
    assert repo.check().status == 0


def test_an_edited_statement(repo, alice):
    repo.commit(EDITED)
    repo.sign(alice)
    signed = repo.changes()["skills/brief"]["after"]
    repo.append(BRIEF, "More.\n")
    (file,) = repo.approvals()
    wanted = repo.changes()["skills/brief"]["after"]
    file.write_text(file.read_text().replace(signed[7:], wanted[7:]))
    assert_held(repo, "edited after it was signed")


def test_an_approval_copied_from_another_skill(tmp_path, alice):
    twin = "twin/brief/SKILL.md"
    repo = Repo.gated(tmp_path, alice, files={BRIEF: skill(), twin: skill()})
    repo.commit(EDITED)
    repo.sign(alice)
    elsewhere = repo.top / store.folder_of(Unit(UnitType.SKILL, "twin/brief"))
    shutil.copytree(repo.approvals()[0].parent, elsewhere)
    repo.commit({twin: EDITED[BRIEF]})
    assert_held(repo, "it is for skills/")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_spent_approval_under_a_new_name(repo, alice, line_end):
    repo.commit(EDITED)
    repo.sign(alice)
    (spent,) = repo.approvals()
    repo.git("branch", "-f", "main")
    repo.commit({BRIEF: skill()})
    repo.sign(alice)
    repo.git("branch", "-f", "main")
    repo.commit(EDITED)
    assert_held(repo, "needs 1 signature")
    spent.with_name("new.json").write_bytes(spent.read_bytes().replace(b"\n", line_end))
    shutil.copy(f"{spent}.sig", spent.with_name("new.json.sig"))
    assert_held(repo, "spent")


def test_one_persons_two_keys(tmp_path, alice, bob):
    second = Key.make(tmp_path, alice.name)
    repo = Repo.gated(tmp_path / "repo", alice, second, bob, policy=TWO)
    repo.commit(EDITED)
    repo.sign(alice)
    repo.sign(second)
    assert_held(repo, "needs 2 signatures, and has 1")


def test_one_key_under_two_names(tmp_path, alice, bob):
    repo = Repo.gated(tmp_path, alice, bob, policy=TWO)
    repo.commit(EDITED)
    repo.sign(alice)
    forge(repo, alice, bob.name)
    assert_held(repo, "needs 2 signatures, and has 1")
    with repo.on("main"):
        repo.write({SIGNERS: alice.line() + alice.line(name=bob.name)})
    result = repo.check()
    assert result.status == 2
    assert "count twice" in result.err


def test_an_approval_from_another_repository(repo, tmp_path, alice):
    other = Repo.gated(tmp_path / "other", alice)
    other.commit(EDITED)
    other.sign(alice)
    shutil.copytree(other.top / ".skillgate/approvals", repo.top / ".skillgate/approvals")
    repo.commit(EDITED)
    assert_held(repo, "another repository")


@pytest.mark.parametrize("selector", [(), ("--head", "HEAD"), ("--staged",)])
def test_a_base_that_moved_the_same_skill(repo, alice, selector):
    repo.commit(EDITED)
    repo.sign(alice)
    with repo.on("main"):
        repo.write({"skills/brief/notes.md": "Notes.\n"})
    assert_held(repo, "another before-state", *selector)


def test_a_conflict_with_the_base(repo, alice):
    repo.commit(EDITED)
    repo.sign(alice)
    with repo.on("main"):
        repo.write({BRIEF: skill(body="Something else.\n")})
    assert_held(repo, "conflicts with main")
    assert repo.run("sign", "--key", alice.private, "--change", "0" * 32).status == 2


def test_a_shared_script_that_a_skill_runs(tmp_path, alice):
    files = {BRIEF: skill(body="Run `sh ../../tools/fetch.sh`.\n"), "tools/fetch.sh": "true\n"}
    repo = Repo.gated(tmp_path, alice, files=files)
    repo.commit({"tools/fetch.sh": "false\n"})
    assert repo.changes()["tools/fetch.sh"]["verdict"] == "hold"


@pytest.mark.parametrize("name", ["x/SKILL.md", ".claude/settings.json"])
def test_a_file_hidden_among_the_approvals(repo, name):
    repo.commit({f".skillgate/approvals/{name}": skill("hidden")})
    assert_held(repo, "Only approvals belong")


def test_a_rejection_outweighs_an_approval_while_it_is_there(tmp_path, alice, bob):
    repo = Repo.gated(tmp_path, alice, bob)
    repo.commit(EDITED)
    change = repo.changes()["skills/brief"]["id"]
    repo.sign(alice)
    repo.run("sign", "--key", bob.private, "--reject", "--note", "Too vague", "--change", change)
    assert_held(repo, "Rejected by bob@example.com: Too vague")
    repo.git("clean", "-fdq")
    assert repo.check().status == 0


def test_a_step_with_less_than_the_quorum(tmp_path, alice, bob):
    repo = Repo.gated(tmp_path, alice, bob, policy=TWO)
    repo.commit(EDITED)
    repo.sign(alice)
    repo.git("branch", "step")
    repo.commit({"skills/brief/more.md": "More.\n"})
    repo.sign(alice, "--base", "step")
    repo.sign(bob, "--base", "step")
    assert repo.check("--base", "step").status == 0
    assert_held(repo, "needs 2 signatures, and has 1")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({POLICY: "format = "}, "not valid TOML"),
        ({POLICY: f'format = 1\nid = "x"\n{TWO}'}, "cannot be met"),
        ({SIGNERS: ""}, "cannot be met"),
    ],
)
def test_a_proposed_policy_that_would_lock_the_gate(repo, alice, files, reason):
    repo.commit(files)
    forge(repo, alice, unit=".skillgate")
    assert_held(repo, reason)


def test_a_proposed_key_that_cannot_sign_here(repo, alice):
    repo.commit({SIGNERS: alice.line('namespaces="git"')})
    assert_held(repo, "cannot be met")


def test_removing_the_gate(repo, alice):
    repo.git("rm", "-rq", ".skillgate")
    forge(repo, alice, unit=".skillgate")
    assert_held(repo, "cannot be met")


def test_the_first_pull_request_is_told_what_to_do(tmp_path, alice):
    repo = Repo(tmp_path)
    repo.commit({BRIEF: skill()})
    repo.git("switch", "-qc", "adopt")
    assert repo.run("init", "--reviewer", alice.name, "--key", alice.public).status == 0
    assert_held(repo, "An administrator merges .skillgate/")
    change = repo.changes()[".skillgate"]["id"]
    assert repo.run("sign", "--key", alice.private, "--change", change).status == 2
