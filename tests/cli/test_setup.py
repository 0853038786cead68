"""init and reviewer"""

from pathlib import Path

from tests.support import Repo


def listed(repo):
    return [
        row["name"] for row in repo.run("reviewer", "list", "--format", "json").json["reviewers"]
    ]


def test_someone_who_has_never_made_a_key(tmp_path):
    repo = Repo(tmp_path)
    assert "keygen" in repo.run("init", "--reviewer", "new@example.com").err
    assert "--no-passphrase" in repo.run("reviewer", "keygen").err
    assert repo.run("reviewer", "keygen", "--no-passphrase").status == 0
    assert "already exists" in repo.run("reviewer", "keygen", "--no-passphrase").err
    result = repo.run("init", "--reviewer", "new@example.com", "--key", "~/.ssh/skillgate.pub")
    assert "--hermes-home" in result.out
    assert listed(repo) == ["new@example.com"]


def test_init_stores_only_the_public_half_and_no_path_of_this_machine(tmp_path, alice):
    repo = Repo(tmp_path)
    home = Path.home() / ".hermes"
    repo.run("init", "--reviewer", alice.name, "--key", alice.private, "--hermes-home", home)
    stored = "".join(file.read_text() for file in (tmp_path / ".skillgate").iterdir())
    assert alice.public.read_text().strip() in stored
    assert "PRIVATE" not in stored
    assert str(Path.home()) not in stored


def test_init_leaves_an_existing_gate_alone(repo, bob):
    assert repo.run("init", "--reviewer", bob.name, "--key", bob.public).status == 2
    assert repo.git("status", "--short") == ""


def test_adding_and_removing_keeps_the_other_lines(repo, alice, bob):
    repo.append(".skillgate/allowed_signers", "# The night shift\n")
    repo.run("reviewer", "add", bob.name, "--key", bob.public, "--expires", "2999-01-01")
    assert listed(repo) == [alice.name, bob.name]
    repo.run("reviewer", "remove", alice.name)
    assert listed(repo) == [bob.name]
    assert "# The night shift" in (repo.top / ".skillgate/allowed_signers").read_text()


def test_edits_that_would_break_the_list_are_refused(repo, alice, bob):
    for arguments in (
        ("add", bob.name, "--key", alice.public),
        ("add", "*@example.com", "--key", bob.public),
        ("add", bob.name, "--key", "absent.pub"),
        ("remove", alice.name),
        ("remove", bob.name),
    ):
        assert repo.run("reviewer", *arguments).status == 2
    assert repo.git("status", "--short") == ""


def test_an_expiry_for_a_login_is_refused_because_it_would_never_take_effect(repo):
    result = repo.run("reviewer", "add", "--login", "rita", "--expires", "2030-01-01")
    assert (result.status, "Only a key can expire" in result.err) == (2, True)
    assert repo.git("status", "--short") == ""
