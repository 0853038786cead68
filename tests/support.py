"""Real repositories and real keys, so that tests read as scenarios."""

import contextlib
import io
import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from skillgate.cli import main
from skillgate.core.approval import store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.approval.statement import Statement

BRIEF = "skills/brief/SKILL.md"


def skill(name="brief", body="Summarise the document.\n"):
    return f"---\nname: {name}\ndescription: Work on the {name}.\n---\n\n{body}"


def require(found, what):
    """Give `found` back. Without it, skip on a developer's machine and fail in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{what} is missing: see `make test`"
        )
    return found


def eventually(probe, seconds=120):
    """For work that another process does, and that nothing waits for."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.1)
    return found


def is_running(pid):
    """A process that has ended stays listed, as a zombie, until it is collected."""
    listed = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listed.stdout.strip()[:1] not in ("", "Z")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def skillgate(*arguments, cwd=None):
    """Run the command line in this process."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        contextlib.chdir(cwd or Path.cwd()),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def write_files(top, files):
    for name, content in files.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return top


@dataclass
class Key:
    name: str
    private: Path

    @classmethod
    def make(cls, folder, name, kind="ed25519", passphrase=""):
        private = folder / f"{name}-{os.urandom(4).hex()}"
        command = ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", private]
        subprocess.run(command, check=True)
        return cls(name, private)

    @property
    def public(self):
        return Path(f"{self.private}.pub")

    def line(self, options="", name=None):
        parts = name or self.name, options, self.public.read_text().strip()
        return " ".join(filter(None, parts)) + "\n"


class Repo:
    def __init__(self, top, *init_options):
        self.top = top
        top.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", *init_options)

    @classmethod
    def gated(cls, top, *reviewers, files=None, policy="", init_options=(), reach="used"):
        """A repository with the settings that `init` writes. `policy` adds to them."""
        repo = cls(top, *init_options)
        repo.write({BRIEF: skill()} if files is None else files)
        repo.write({".skillgate/allowed_signers": "".join(key.line() for key in reviewers)})
        if reach and "[gate]" in policy:
            policy = policy.replace("[gate]\n", f'[gate]\nreach = "{reach}"\n')
        elif reach:
            policy = f'{policy}\n[gate]\nreach = "{reach}"\n'
        start = f'format = 1\nid = "{os.urandom(8).hex()}"\n'
        repo.write({".skillgate/policy.toml": start + policy})
        repo.commit()
        repo.git("switch", "-qc", "change")
        return repo

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.top, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        write_files(self.top, files)

    def append(self, name, text):
        with (self.top / name).open("a") as stream:
            stream.write(text)

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", "--allow-empty")
        return self.git("rev-parse", "HEAD")

    @contextlib.contextmanager
    def on(self, branch):
        """Work on another branch, and commit that work."""
        self.git("switch", "-q", branch)
        yield
        self.commit()
        self.git("switch", "-q", "-")

    def run(self, *arguments):
        return skillgate(*arguments, cwd=self.top)

    def check(self, *options):
        return self.run("check", "--format", "json", *options)

    def changes(self, *options):
        """The changes of the JSON report, by unit."""
        result = self.check(*options)
        assert result.status in (0, 1), result.err
        return {change["unit"]: change for change in result.json["changes"]}

    def sign(self, key, *selectors, options=()):
        """Sign every held change, and commit."""
        held = [c["id"] for c in self.changes(*selectors).values() if c["verdict"] == "hold"]
        result = self.run("sign", "--key", key.private, *selectors, *options, "--change", *held)
        assert result.status == 0, result.err
        self.commit()
        return result

    def approvals(self):
        return sorted((self.top / ".skillgate/approvals").rglob("*.json"))


def statement(format, gate, reviewer, *subjects):
    """The bytes to sign. Format 1 is no longer written, so it is spelt out here."""
    if format == 2:
        return Statement(gate, reviewer, subjects).encode()
    (subject,) = subjects
    predicate = {"format": 1, "gate": gate, "unit_type": subject.unit.type}
    predicate |= {"before": subject.before, "decision": subject.decision, "reviewer": reviewer}
    predicate |= {"note": subject.note, "time": "2026-12-25T09:00:00Z"}
    document = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": subject.unit.path, "digest": {"sha256": subject.after[7:]}}],
        "predicateType": "urn:skillgate:approval",
        "predicate": predicate | {"nonce": os.urandom(16).hex(), "shown": {}},
    }
    return json.dumps(document, indent=2).encode() + b"\n"


def approval_files(message, key):
    """A statement and its signature, where its format keeps them."""
    envelope = Envelope.seal(message, SigningKey.find(str(key.private)))
    if envelope.said.format == 2:
        return store.files_of(envelope)
    path = f"{store.folder_of(envelope.said.subjects[0].unit)}/{envelope.hash[:16]}.json"
    return {path: envelope.statement, f"{path}.sig": envelope.signature}
