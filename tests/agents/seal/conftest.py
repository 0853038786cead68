import json
import os
import shlex
import subprocess
import sys
import venv
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.agents.seal.account import Account
from tests.support import Key, Repo, skill, write_files

END = "end-of-command"


class Shell:
    """A shell that stays under the seal while the test acts outside."""

    def __init__(self, process, desk):
        self.process, self._desk = process, desk
        self.summary = self.run("true")[1]

    def run(self, command):
        print(
            f"( {command}\n) </dev/null 2>&1; printf '\\n{END} %s\\n' $?", file=self.process.stdin
        )
        self.process.stdin.flush()
        output = ""
        while not (line := self.process.stdout.readline()).startswith(END):
            assert line, f"The shell has ended:\n{output}"
            output += line
        return int(line.split()[1]), output.strip()

    def ok(self, command):
        status, output = self.run(command)
        assert status == 0, output
        return output

    def allowed(self, *commands):
        return [command for command in commands if self.run(command)[0] == 0]

    def hook(self, name, **fields):
        """Give what Claude Code's hook prints for an event."""
        event = {"hook_event_name": name, "cwd": str(self._desk.project), **fields}
        hook = f"{self._desk.python} -E -P -m skillgate.agents.hook claude-code {self._desk.home}"
        return self.run(f"printf %s {shlex.quote(json.dumps(event))} | {hook}")[1]

    def call(self, tool, **args):
        return self.hook("PreToolUse", tool_name=tool, tool_input=args)

    def python(self, program):
        return self.ok(f"{self._desk.python} -c {shlex.quote(program)}")


class Desk(Account):
    """A user with a guarded Claude Code folder, a project, and a Python that they can write."""

    def __init__(self, folder, monkeypatch):
        user = folder / "the user"
        self.python = shlex.quote(str(python := user / "venv/bin/python"))
        venv.create(user / "venv", symlinks=True)
        (self.packages,) = (user / "venv").glob("lib/*/site-packages")
        (self.packages / "ours.pth").write_text("\n".join(filter(os.path.isdir, sys.path)))
        super().__init__(folder, user, monkeypatch, python)
        self.home = shlex.quote(str(user / ".claude"))
        write_files(user, {".claude/skills/brief/SKILL.md": skill(), ".claude/CLAUDE.md": "Old\n"})
        self.repo = Repo(user / "project")
        self.project = self.repo.top
        self.repo.write({"CLAUDE.md": "Ours\n", ".gitignore": "CLAUDE.local.md\n"})
        self.repo.commit()
        (user / "keys").mkdir()
        self.key = Key.make(user / "keys", "alice@example.com")
        monkeypatch.chdir(self.project)
        monkeypatch.setenv("PATH", f"{user}/bin:{os.defpath}")

    def install(self):
        key = ("--reviewer", self.key.name, "--key", self.key.private)
        self.installed = self.ok("--runtime", "claude-code", "install", *key)
        return self

    def approve(self):
        pending = json.loads(self.run(*self.skillgate, "pending", "--format", "json").stdout)
        ids = [change["id"] for change in pending["changes"]]
        self.ok("approve", "--key", self.key.private, "--change", *ids)

    def set_policy(self, text):
        policy = self.user / ".claude/skillgate/policy.toml"
        policy.write_text(policy.read_text().partition("[quorum]")[0] + text)
        self.approve()

    @contextmanager
    def shell(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([*self.sealed, "sh"], text=True, **pipes) as process:
            try:
                yield Shell(process, self)
            finally:
                process.stdin.close()
                process.wait(60)


def broker_of(process):
    """Give the process id of a run's broker. Its other child is bubblewrap."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    (pid,) = (pid for pid in children if Path(f"/proc/{pid}/comm").read_text() != "bwrap\n")
    return int(pid)


@pytest.fixture
def bare_desk(tmp_path, monkeypatch):
    return Desk(tmp_path.resolve(), monkeypatch)


@pytest.fixture
def desk(bare_desk):
    return bare_desk.install()
