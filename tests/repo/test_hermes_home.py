"""skills.write_approval in a check."""

import os
from pathlib import Path

from tests import real_hermes
from tests.support import BRIEF, Repo, skill, write_files

ON, OFF = (f"skills:\n  write_approval: {value}\n" for value in ("true", "false"))
IN_REPOSITORY = '[hermes]\nhome = "deploy"\n'


def outcome(repo, *options):
    result = repo.check(*options)
    return result.status, result.json["write_approval"]["state"]


def test_no_home_is_not_checked(repo):
    assert outcome(repo) == (0, "not_checked")


def test_a_home_that_is_merely_found_warns(repo):
    write_files(Path.home(), {".hermes/config.yaml": OFF})
    assert outcome(repo) == (0, "off")
    assert "Warning" in repo.run("check").out


def test_off_in_a_named_home_holds_though_all_is_signed(repo, tmp_path, alice):
    home = write_files(tmp_path / "hermes", {"config.yaml": OFF})
    repo.commit({BRIEF: skill(body="Edited.\n")})
    repo.sign(alice)
    assert outcome(repo, "--hermes-home", home) == (1, "off")
    assert "write_approval: true" in repo.run("check", "--hermes-home", home).out
    write_files(home, {"config.yaml": ON})
    assert outcome(repo, "--hermes-home", home) == (0, "on")


def test_a_named_home_or_profile_that_is_missing_holds(repo, tmp_path):
    assert outcome(repo, "--hermes-home", tmp_path / "absent") == (1, "not_checked")
    home = write_files(tmp_path / "hermes", {"config.yaml": ON})
    assert outcome(repo, "--hermes-home", home, "--profile", "absent") == (1, "not_checked")


def test_a_home_in_the_repository_is_gated_and_read_as_proposed(tmp_path, alice):
    repo = Repo.gated(tmp_path, alice, files={"deploy/config.yaml": ON}, policy=IN_REPOSITORY)
    assert outcome(repo) == (0, "on")
    repo.commit({"deploy/config.yaml": OFF})
    repo.sign(alice)
    repo.write({"deploy/config.yaml": ON})
    assert outcome(repo, "--head", "HEAD") == (1, "off")
    assert outcome(repo, "--head", "HEAD", "--hermes-home", "deploy") == (1, "off")
    assert repo.check().json["write_approval"]["source"].startswith("deploy/config.yaml")


def test_a_link_out_of_the_repository_is_not_read(tmp_path, alice):
    repo = Repo.gated(tmp_path / "repo", alice, files={"deploy/x": ""}, policy=IN_REPOSITORY)
    write_files(tmp_path, {"outside.yaml": ON})
    (repo.top / "deploy/config.yaml").symlink_to(tmp_path / "outside.yaml")
    assert outcome(repo) == (1, "not_checked")


def test_a_proposed_env_file_cannot_copy_a_variable_into_the_report(tmp_path, alice, monkeypatch):
    repo = Repo.gated(tmp_path, alice, files={"deploy/config.yaml": ON}, policy=IN_REPOSITORY)
    repo.commit({"deploy/.env": "HERMES_HOME=/x/${JOB_SETTING}\n"})
    monkeypatch.setenv("JOB_SETTING", "only-the-job-knows")
    result = repo.check()
    assert (result.status, result.json["write_approval"]["state"]) == (1, "off")
    assert "only-the-job-knows" not in result.out


def test_the_version_is_that_of_the_hermes_on_the_path(repo, tmp_path, monkeypatch):
    home = write_files(tmp_path / "hermes", {"config.yaml": ON})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/hermes").symlink_to(real_hermes.installation() / "bin/hermes")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert repo.check("--hermes-home", home).json["write_approval"]["hermes_version"] == "0.19.0"
