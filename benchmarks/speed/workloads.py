"""The repositories that are timed. In each, main is the base and the branch `change` is out."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from skillgate.core.approval import store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.statement import Statement, Subject
from skillgate.core.layout import GATE, POLICY
from skillgate.core.model import ABSENT, File, Snapshot, Unit, UnitType
from skillgate.core.policy import Policy

SKILLGATE = Path(sys.executable).with_name("skillgate")
REVIEWER = "reviewer@example.com"
_GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_GIT_SETTINGS = ("user.name=benchmark", "user.email=benchmark@example.com", "gc.auto=0")


class Workload:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.key = top.with_suffix(".key")
        top.mkdir()
        _run(top, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        self._git("init", "--quiet", "--initial-branch=main")
        _run(top, SKILLGATE, "init", "--reviewer", REVIEWER, "--key", f"{self.key}.pub")

    @property
    def head(self) -> str:
        return self._git("rev-parse", "HEAD")

    def copy(self, clone: Path, *paths: str) -> None:
        """Add files from the HEAD of a clone, which is only read."""
        archive = _run(self.top, "git", "-C", clone, "archive", "HEAD", *paths)
        _run(self.top, "tar", "-x", stdin=archive)

    def write(self, files: Mapping[str, str]) -> None:
        for path, text in files.items():
            (self.top / path).parent.mkdir(parents=True, exist_ok=True)
            (self.top / path).write_text(text)

    def append(self, path: str, text: str) -> None:
        with (self.top / path).open("a") as file:
            file.write(text)

    def approve(self, skills: Iterable[str]) -> None:
        """Give each skill a real approval, with one call to ssh-keygen for many of them."""
        gate = Policy.parse((self.top / POLICY).read_bytes()).id
        statements = {}
        for skill in skills:
            paths = (path for path in (self.top / skill).rglob("*") if path.is_file())
            files = (File.of(str(path.relative_to(self.top)), path.read_bytes()) for path in paths)
            unit, digest = Unit(UnitType.SKILL, skill), Snapshot.of(skill, files).digest
            statement = Statement(gate, REVIEWER, (Subject(unit, ABSENT, digest),)).encode()
            statements[store.path_of(Envelope(statement, b""))] = statement.decode()
        self.sign(statements)

    def trust(self, source: "Workload") -> None:
        _run(self.top, SKILLGATE, "trust", source.top, "--branch", "main")

    def sign(self, statements: Mapping[str, str]) -> None:
        self.write(statements)
        sign = ("ssh-keygen", "-q", "-Y", "sign", "-n", "skillgate", "-f", self.key)
        _run(self.top, "xargs", *sign, stdin="\n".join(statements).encode())

    def import_commits(self, commits: Iterable[Mapping[str, bytes]]) -> None:
        """Add commits to main, each as the files that it writes."""
        stream = [b"reset refs/heads/main\nfrom refs/heads/main^0\n"]
        for number, files in enumerate(commits):
            committer = f"benchmark <benchmark@example.com> {int(time.time()) + number} +0000"
            stream.append(f"commit refs/heads/main\ncommitter {committer}\ndata 0\n".encode())
            for path, content in files.items():
                stream.append(
                    b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content)
                )
        _run(self.top, "git", "fast-import", "--quiet", stdin=b"".join(stream))
        self._git("reset", "--quiet", "--hard")
        self._git("repack", "-adfq")

    def replay(self, clone: Path, first: str, last: str) -> Iterator[tuple[str, ...]]:
        """Each commit of a clone and its parent, with the gate added, as `check` selects them."""
        objects = _line(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (self.top / ".git/objects/info/alternates").write_text(objects)
        self.commit()

        def gated(commit: str, *parent: str) -> str:
            return self._git("commit-tree", *parent, "-m", commit, self._with_gate(commit))

        span = f"{first}^..{last}"
        for commit in _line(clone, "rev-list", "--reverse", "--first-parent", span).split():
            base = gated(f"{commit}^")
            yield "--base", base, "--head", gated(commit, "-p", base)

    def start_at(self, commit: str) -> None:
        """Make a commit the whole history of main."""
        self._git("reset", "--quiet", "--hard", commit)

    def propose(self, commit: str) -> None:
        """Start the branch `change` with the files of a commit, and the gate as main has it."""
        self._git("switch", "--quiet", "--force-create", "change", "main")
        self._git("read-tree", "-u", "--reset", self._with_gate(commit))
        self.commit()

    def merge(self) -> None:
        """Merge the branch `change`, or stop the benchmark if `check` still holds it."""
        _run(self.top, SKILLGATE, "check", "--base=main", "--head=change")
        self._git("switch", "--quiet", "main")
        self._git("merge", "--quiet", "--no-ff", "--no-edit", "change")

    def _with_gate(self, commit: str) -> str:
        """Return the id of a tree with a commit's files and the gate that is checked out."""
        rows = _run(self.top, "git", "ls-tree", "-z", commit).split(b"\0")[:-1]
        files = b"".join(row + b"\0" for row in rows if not row.endswith(f"\t{GATE}".encode()))
        gate = _run(self.top, "git", "ls-tree", "-z", "HEAD", GATE)
        return _run(self.top, "git", "mktree", "-z", stdin=files + gate).decode().strip()

    def skillgate(self, *arguments: str | Path) -> bytes:
        return _run(self.top, SKILLGATE, *arguments, statuses=(0, 1))

    def commit_base(self) -> None:
        self.commit()
        self._git("repack", "-adq")  # as a clone would be
        self._git("switch", "--quiet", "--create", "change")

    def branch(self, name: str, files: Mapping[str, str]) -> None:
        self._git("switch", "--quiet", "--create", name, "main")
        self.write(files)
        self.commit()

    def commit(self) -> None:
        self._git("add", "--all", "--force")
        self._git("commit", "--quiet", "--allow-empty", "--message=benchmark")

    def _git(self, *arguments: str) -> str:
        settings = (part for setting in _GIT_SETTINGS for part in ("-c", setting))
        return _line(self.top, *settings, *arguments)


def generated_skill(number: int, steps: int = 10) -> dict[str, str]:
    """Instructions and a script, in which every step names a new host, path and function."""
    name = f"skill-{number}"
    prose = [f"---\nname: {name}\ndescription: Collects the daily figures.\n---\n"]
    code = ["import json\nimport urllib.request\nfrom pathlib import Path\n"]
    for step in range(steps):
        url, path = f"https://feed-{number}-{step}.example.com/v1", f"~/figures/{step}.json"
        prose.append(
            f"\n## Step {step}\n\nCompare today's figures for region {step} of {name} with last "
            f"week's, and note what moved.\n\n```sh\ncurl -s {url} | jq .total > {path}\n```\n"
        )
        code.append(
            f"\n\ndef region_{step}():\n    with urllib.request.urlopen({url!r}) as answer:\n"
            f"        figures = json.load(answer)\n"
            f"    Path({path!r}).expanduser().write_text(json.dumps(figures))\n"
        )
    return {f"skills/{name}/SKILL.md": "".join(prose), f"skills/{name}/collect.py": "".join(code)}


def _line(folder: Path, *arguments: str) -> str:
    return _run(folder, "git", *arguments).decode().strip()


def _run(
    folder: Path, *arguments: str | Path, stdin: bytes = b"", statuses: tuple[int, ...] = (0,)
) -> bytes:
    environment = os.environ | _GIT_ENVIRONMENT | {"SKILLGATE_ALLOW_OPEN_KEY": "1"}
    done = subprocess.run(arguments, cwd=folder, env=environment, input=stdin, capture_output=True)
    if done.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, arguments))} failed:\n{done.stderr.decode()}")
    return done.stdout
