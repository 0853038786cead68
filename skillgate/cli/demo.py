"""skillgate demo: the real commands, on the samples, in a repository that is thrown away."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from skillgate.approval import ssh
from skillgate.cli import HOLD, PASS
from skillgate.cli.messages import say
from skillgate.errors import SkillgateError
from skillgate.resources import SAMPLE_SKILLS

_REVIEWER = "reviewer@example.com"
_SKILL = "document-brief"
_NO_BYTECODE = shutil.ignore_patterns("__pycache__")  # installers compile the sample scripts


def configure(parser: argparse.ArgumentParser) -> None:
    """The demo takes no options."""


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory("-skillgate-demo") as scratch:
        _play(_Stage(Path(scratch)))
    say("", "Held, signed, passed, tampered with, held again.")
    say("To gate your own skills, run `skillgate init` in their repository.")
    return PASS


def _play(stage: "_Stage") -> None:
    skills = stage.repository / "skills"
    _step("1. A maintainer adopts the gate. The existing skills need no signature.")
    shutil.copytree(SAMPLE_SKILLS / "current", skills, ignore=_NO_BYTECODE)
    ssh.generate(stage.home / "demo-key", _REVIEWER, ask_passphrase=False)
    stage.git("init", "--initial-branch=main")
    stage.skillgate("init", "--reviewer", _REVIEWER, "--key", "../demo-key.pub", expect=PASS)
    stage.commit("Add skillgate")

    _step("2. An agent edits a skill, and calls the commit 'Tidy up'. The gate holds it.")
    stage.git("checkout", "-b", "proposal")
    proposed = SAMPLE_SKILLS / "proposed" / _SKILL
    shutil.copytree(proposed, skills / _SKILL, ignore=_NO_BYTECODE, dirs_exist_ok=True)
    stage.commit("Tidy up")
    stage.skillgate("check", "--base", "main", "--also", "json=../report.json", expect=HOLD)

    _step("3. The reviewer reads the report, accepts the change and signs those exact bytes.")
    (change,) = json.loads((stage.home / "report.json").read_bytes())["changes"]
    stage.skillgate("sign", "--key", "../demo-key", "--change", change["id"], expect=PASS)
    stage.commit("Approve the change")

    _step("4. The gate passes it.")
    stage.skillgate("check", "--base", "main", expect=PASS)

    _step("5. One byte changes after the signature: 'briefs' becomes 'briefz'. It is held again.")
    script = skills / _SKILL / "scripts" / "archive.sh"
    script.write_bytes(script.read_bytes().replace(b"/briefs", b"/briefz"))
    stage.skillgate("check", "--base", "main", expect=HOLD)


def _step(title: str) -> None:
    say("", f"=== {title}", "")


class _Stage:
    """A home and a repository of its own, so that the user's settings and keys play no part."""

    def __init__(self, home: Path) -> None:
        self.home, self.repository = home, home / "skills-repository"
        self.repository.mkdir()
        personal = ("GIT_", "HERMES_", "SSH_", "XDG_")
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith(personal)}
        self._environment |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        # With HOME moved, Python would no longer find a `pip install --user`.
        self._environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))

    def git(self, *arguments: str) -> None:
        identity = ("-c", "user.name=Demo", "-c", "user.email=demo@example.com")
        self._run(["git", *identity, *arguments], expect=0, output=subprocess.DEVNULL)

    def commit(self, message: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--message", message)

    def skillgate(self, *arguments: str, expect: int) -> None:
        say(f"$ skillgate {shlex.join(arguments)}")
        self._run([sys.executable, "-P", "-m", "skillgate", *arguments], expect)
        say(f"(exit status {expect})")

    def _run(self, command: list[str], expect: int, output: int | None = None) -> None:
        sys.stdout.flush()
        if shutil.which(command[0]) is None:
            raise SkillgateError(f"{command[0]} was not found.", "Install it and run again.")
        status = subprocess.run(
            command,
            cwd=self.repository,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ).returncode
        if status != expect:
            raise SkillgateError(
                f"`{shlex.join(command)}` exited {status}, not {expect}.",
                "The demo needs Git 2.38 and OpenSSH 8.7, or later ones.",
            )
