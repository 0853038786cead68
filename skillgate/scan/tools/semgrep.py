"""One offline run of semgrep, in the background.

semgrep skips files without a word, by name, folder, size and ignore file. So it is given numbered
copies in an empty folder, and any copy that it does not report as scanned is a gap.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from skillgate import limits, parallel
from skillgate.scan.hits import Hit
from skillgate.scan.scripts import Script

_OPTIONS = (
    # This selects the native command line, which starts ten times faster and runs no Git.
    *("scan", "--experimental", "--json", "--quiet", "--no-rewrite-rule-ids"),
    *("--metrics=off", "--disable-version-check"),
    *("--disable-nosem", "--no-git-ignore", "--x-ignore-semgrepignore-files"),
    *("--max-target-bytes=0", "--max-memory=700", "--timeout=5", "--timeout-threshold=2"),
)
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH")
_SCRIPTS_A_JOB = 8
_PARSE_ERROR = "semgrep could not parse all of it"


def find() -> str | None:
    """The semgrep that was installed with skillgate, whether or not it is on PATH."""
    beside = os.pathsep.join((str(Path(sys.executable).parent), sysconfig.get_path("scripts")))
    # A relative entry would name a folder of the repository under review.
    absolute = (entry for entry in os.get_exec_path() if Path(entry).is_absolute())
    return shutil.which("semgrep", path=os.pathsep.join((beside, *absolute)))


class Semgrep:
    """Starts when it is made. `copies` are the names of the files in `folder`/scripts."""

    def __init__(self, folder: Path, copies: Sequence[str], rules: Sequence[Any]) -> None:
        self._folder, self._copies = folder, copies
        self._rules = {rule["id"]: rule for rule in rules}
        self._deadline = time.monotonic() + limits.SEMGREP_SECONDS + len(copies) / 10
        self._process: subprocess.Popen[bytes] | None = None
        self._failure = "semgrep is not installed"
        if program := find():
            try:
                self._process = self._start(program)
            except OSError as error:
                self._failure = f"semgrep could not be started ({error.strerror})"

    def _start(self, program: str) -> subprocess.Popen[bytes]:
        folder = self._folder
        (folder / "rules.json").write_text(json.dumps({"rules": [*self._rules.values()]}), "utf-8")
        # No token, proxy or SEMGREP_ setting of the user's reaches it, and it writes only here.
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder))
        # Our own workers need the cores too, and its threads spin while they wait for each other.
        jobs = 1 + min((parallel.cores() - 1) // 2, len(self._copies) // _SCRIPTS_A_JOB)
        command = [program, *_OPTIONS, f"--jobs={jobs}", "--config=rules.json"]
        with (folder / "output.json").open("wb") as output:
            return subprocess.Popen(
                [*command, "--project-root=.", "scripts"],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
            )

    def stop(self) -> None:
        if self._process:
            with contextlib.suppress(OSError):
                self._process.kill()
            self._process.wait()

    def result(self, script: Script, copy: str) -> tuple[list[Hit], str]:
        """The hits in a script, and the reason if it was not fully scanned."""
        matches, reasons = self._outcome
        # The message is the rule's own, since semgrep's can quote the code and its secrets.
        hits = [
            script.hit(rule["id"].rpartition(".")[0], rule["message"], first, last)
            for rule, first, last in matches.get(copy, ())
        ]
        reason = reasons.get(copy, "")
        return hits, "" if script.is_fragment and reason == _PARSE_ERROR else reason

    @cached_property
    def _outcome(self) -> tuple[dict[str, list[tuple[Any, int, int]]], dict[str, str]]:
        output = self._output()
        if output is None:
            return {}, dict.fromkeys(self._copies, self._failure)
        matches: dict[str, list[tuple[Any, int, int]]] = {}
        for found in output["results"]:
            match = self._rules[found["check_id"]], found["start"]["line"], found["end"]["line"]
            matches.setdefault(Path(found["path"]).name, []).append(match)
        return matches, dict(self._shortfalls(output))

    def _output(self) -> Any:
        if self._process is None:
            return None
        try:
            status = self._process.wait(max(0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self._failure = "semgrep timed out"
            return None
        self._failure = f"semgrep failed (exit status {status})"
        try:
            output = json.loads((self._folder / "output.json").read_bytes())
        except (OSError, ValueError):
            return None
        is_whole = isinstance(output, dict) and {"results", "errors", "paths"} <= output.keys()
        return output if is_whole and (status == 0 or output["errors"]) else None

    def _shortfalls(self, output: Any) -> Iterator[tuple[str, str]]:
        scanned = {Path(path).name for path in output["paths"].get("scanned", ())}
        yield from ((copy, "semgrep skipped it") for copy in self._copies if copy not in scanned)
        for error in output["errors"]:
            kind = (error["type"] if isinstance(error["type"], str) else error["type"][0]).lower()
            copy = Path(error.get("path", "")).name
            if copy not in scanned:
                rule = error.get("rule_id", "").rpartition(".")[0]
                reason = f"semgrep could not use the rule {rule}" if rule else "semgrep failed"
                yield from ((each, f"{reason} ({kind})") for each in self._copies)
            elif any(word in kind for word in ("pars", "syntax", "lexical")):
                yield copy, _PARSE_ERROR
            else:
                yield copy, f"semgrep stopped early ({kind})"
