"""skillgate demo: the real commands, on the samples, in a repository that is thrown away."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from skillgate.cli.messages import say
from skillgate.cli.status import HOLD, PASS
from skillgate.core.approval import ssh
from skillgate.core.errors import SkillgateError
from skillgate.core.resources import SAMPLE_SKILLS

_REVIEWER = "reviewer@example.com"
_SKILLGATE = sys.executable, "-P", "-m", "skillgate"
_SKILL = "document-brief"
_NO_BYTECODE = shutil.ignore_patterns("__pycache__")  # installers compile the sample scripts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--serve", action="store_true", help="review the samples in a browser")


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory("-skillgate-demo") as scratch:
        stage = _Stage(Path(scratch))
        if args.serve:
            _serve(stage)
        else:
            _play(stage)
    say("To gate your own skills, run `skillgate init` in their repository.")


def _adopt(stage: "_Stage") -> None:
    _step("1. A maintainer adopts the gate. The existing skills need no signature.")
    _copy(SAMPLE_SKILLS / "current", stage.repository / "skills")
    ssh.generate(stage.home / "demo-key", _REVIEWER, ask_passphrase=False)
    stage.git("init", "--initial-branch=main")
    stage.skillgate("init", "--reviewer", _REVIEWER, "--key", "../demo-key.pub", expect=PASS)
    stage.commit("Add skillgate")


def _propose(stage: "_Stage", skill: str) -> None:
    stage.git("checkout", "-b", f"edit-{skill}", "main")
    _copy(SAMPLE_SKILLS / "proposed" / skill, stage.repository / "skills" / skill)
    stage.commit("Tidy up")


def _play(stage: "_Stage") -> None:
    _adopt(stage)
    _step("2. An agent edits a skill, and calls the commit 'Tidy up'. The gate holds it.")
    _propose(stage, _SKILL)
    stage.skillgate("check", "--base", "main", "--also", "json=../report.json", expect=HOLD)

    _step("3. The reviewer reads the report, accepts the change and signs those exact bytes.")
    stage.skillgate("sign", "--key", "../demo-key", "--change", stage.change_id(), expect=PASS)
    stage.commit("Approve the change")

    _step("4. The gate passes it.")
    stage.skillgate("check", "--base", "main", expect=PASS)

    _step("5. One byte changes after the signature: 'briefs' becomes 'briefz'. It is held again.")
    script = stage.repository / "skills" / _SKILL / "scripts" / "archive.sh"
    script.write_bytes(script.read_bytes().replace(b"/briefs", b"/briefz"))
    stage.skillgate("check", "--base", "main", expect=HOLD)
    say("", "Held, signed, passed, tampered with, held again.")


def _serve(stage: "_Stage") -> None:
    _adopt(stage)
    for sample in sorted((SAMPLE_SKILLS / "proposed").iterdir()):
        _propose(stage, sample.name)
    stage.git("checkout", "main")
    _step("2. An agent has edited the skills. Review its branches, and press Ctrl-C to end.")
    serving = stage.start("serve", "--port", "0", "--invite", "you@example.com")
    with serving as server, suppress(KeyboardInterrupt):
        assert server.stdout
        address, invitation = (server.stdout.readline().strip() for _ in range(2))
        say(address, invitation, "To sign, enrol first. The demo's reviewer then approves you.")
        sys.stdout.flush()
        webbrowser.open(address)
        enrolments = stage.repository / ".git/refs/heads/skillgate-enrol"
        while server.poll() is None:
            time.sleep(0.5)
            for ref in enrolments.glob("????-????-????-????"):
                _admit(stage, f"{enrolments.name}/{ref.name}")


def _admit(stage: "_Stage", branch: str) -> None:
    _step("3. The demo's reviewer signs your passkey into the list.")
    stage.skillgate("check", "--head", branch, "--also", "json=../report.json", expect=HOLD)
    signing = "--key", "../demo-key", "--change", stage.change_id(), "--commit"
    stage.skillgate("sign", "--head", branch, *signing, expect=PASS)
    stage.git("merge", branch)
    stage.git("branch", "--delete", branch)
    say("", "Now you can approve. Sign in on the page where you enrolled.")
    sys.stdout.flush()


def _copy(source: Path, target: Path) -> None:
    """Copy a folder without its times: Git would miss an edit that keeps size and time."""
    shutil.copytree(
        source, target, ignore=_NO_BYTECODE, copy_function=shutil.copy, dirs_exist_ok=True
    )


def _step(title: str) -> None:
    say("", f"=== {title}", "")


class _Stage:
    """A home and a repository of its own, so that the user's settings and keys play no part."""

    def __init__(self, home: Path) -> None:
        self.home, self.repository = home, home / "skills-repository"
        self.repository.mkdir()
        personal = ("GIT_", "HERMES_", "SSH_", "XDG_", "SKILLGATE_READER")
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith(personal)}
        self._environment |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        (home / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n")
        # With HOME moved, Python would no longer find a `pip install --user`.
        self._environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))

    def git(self, *arguments: str) -> None:
        self._run(["git", *arguments], expect=0, output=subprocess.DEVNULL)

    def commit(self, message: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--message", message)

    def skillgate(self, *arguments: str, expect: int) -> None:
        say(f"$ skillgate {shlex.join(arguments)}")
        self._run([*_SKILLGATE, *arguments], expect)
        say(f"(exit status {expect})")

    def start(self, *arguments: str) -> "subprocess.Popen[str]":
        command, folder = [*_SKILLGATE, *arguments], self.repository
        return subprocess.Popen(
            command, cwd=folder, env=self._environment, stdout=subprocess.PIPE, text=True
        )

    def change_id(self) -> str:
        (change,) = json.loads((self.home / "report.json").read_bytes())["changes"]
        return str(change["id"])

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
