"""What a reviewer does outside while a sealed agent runs."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from skillgate.agents.disk import landing, under_seal
from skillgate.agents.seal.stand_ins import StandIns
from tests.agents.homes import Home, tree
from tests.support import eventually, require, skill, write_files

# It stands before the real program, and waits while the agent looks for the reviewer's files.
PAUSE = """#!/bin/sh
case "$2" in sign)
  for statement; do :; done
  echo "$statement" > ~/signing
  until test -e ~/looked; do sleep 0.1; done
esac
exec {} "$@"
"""


def test_the_agent_cannot_change_what_is_being_signed(desk, monkeypatch):
    write_files(desk.user, {"bin/ssh-keygen": PAUSE.format(shutil.which("ssh-keygen"))})
    (desk.user / "bin/ssh-keygen").chmod(0o755)
    (shared := desk.user / "tmp").mkdir()  # Under root, each command has a /tmp of its own.
    monkeypatch.setenv("TMPDIR", str(shared))
    revoke = ("revoke", "brief", "--key", desk.key.private, "--note", "Wrong", "--yes")
    with desk.shell() as shell, subprocess.Popen([*desk.skillgate, *revoke]) as reviewer:
        try:
            eventually(lambda: shell.allowed("test -s ~/signing"), 60)
            allowed = shell.allowed('echo x >> "$(cat ~/signing)"', 'cat "$(cat ~/signing)"')
        finally:
            shell.ok("touch ~/looked")
    assert (allowed, reviewer.returncode) == ([], 0)
    desk.ok("verify")


def test_a_real_ssh_agent_signs_outside_and_is_out_of_reach_inside(desk, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", "../agent.sock")  # The whole path may be too long.
    start = [*desk.prefix, "ssh-agent", "-D", "-a", "../agent.sock"]
    with subprocess.Popen(start, stdout=subprocess.PIPE) as ssh_agent:
        try:
            assert ssh_agent.stdout.readline()
            desk.run(*desk.prefix, "ssh-add", desk.key.private, check=True)
            desk.key.private.unlink()
            with desk.shell() as shell:
                assert shell.allowed("ssh-add -l", "SSH_AUTH_SOCK=../agent.sock ssh-add -l") == []
                assert shell.call("Skill", skill="brief") == ""
                desk.ok("revoke", "brief", "--key", desk.key.public, "--note", "Wrong", "--yes")
                assert shell.allowed("cat ~/.claude/skills/brief/SKILL.md") == []
                assert shell.allowed("mkdir -p ~/.claude/skills/brief/new") == []
        finally:
            ssh_agent.terminate()
    desk.ok("verify")


@pytest.fixture
def other_mount(tmp_path):
    require(not under_seal.same_mount(tmp_path, Path("/dev/shm")), "A second mount")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def test_during_a_run_files_for_another_mount_are_prepared_in_the_ledger(
    tmp_path, other_mount, alice, in_process, monkeypatch
):
    write_files(other_mount, {"skills/brief/SKILL.md": skill(), "skills/brief/run.sh": "true\n"})
    (other_mount / "skills/brief/run.sh").chmod(0o755)
    (other_mount / "skills/brief/start.sh").symlink_to("run.sh")
    home = Home(tmp_path / "hermes", alice, {})
    (home / "skills").symlink_to(other_mount / "skills")
    home.install()
    signed, prepared, create = tree(other_mount), [], landing._create

    def note(place, *rest):
        prepared.append(place)
        create(place, *rest)

    monkeypatch.setattr(landing, "_create", note)
    stand_ins = StandIns()
    for name in signed:
        (other_mount / name).unlink()
    write_files(other_mount, {"skills/brief/SKILL.md": skill(body="Other.\n")})
    home.turn()
    stand_ins.release()

    assert tree(other_mount) == signed and os.access(other_mount / "skills/brief/run.sh", os.X_OK)
    assert prepared and all(place.is_relative_to(home / "skillgate") for place in prepared)
