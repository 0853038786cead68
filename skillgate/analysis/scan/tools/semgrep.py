"""semgrep, offline and in the background, over the scripts of a batch.

semgrep skips files without a word, by name, folder, size and ignore file. So it is given numbered
copies in an empty folder, and any copy that it does not report as scanned is a gap.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.scripts import SUFFIXES, Script
from skillgate.analysis.scan.tools import sinks, split_script
from skillgate.core import limits
from skillgate.core.model import Gap
from skillgate.core.resources import RULES
from skillgate.core.scratch import scratch_folder

_OPTIONS = (
    # This selects the native command line, which starts ten times faster and runs no Git.
    *("scan", "--experimental", "--json", "--quiet", "--no-rewrite-rule-ids"),
    *("--metrics=off", "--disable-version-check"),
    *("--disable-nosem", "--no-git-ignore", "--x-ignore-semgrepignore-files"),
    *("--max-target-bytes=0", "--max-memory=700", "--jobs=1", "--config=rules.json"),
)
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH")
# Its own limit goes by the clock. So that only sets a script aside, to be tried again alone.
_FIRST_TRY, _SECOND_TRY = ("--timeout=5", "--timeout-threshold=1"), ("--timeout=0",)
_OVER_LIMIT = (-9, -24)  # SIGKILL and SIGXCPU
_PARSE_ERROR = "semgrep could not parse all of it"


def find() -> str | None:
    """Find the semgrep that was installed with skillgate, whether or not it is on PATH."""
    beside = os.pathsep.join((str(Path(sys.executable).parent), sysconfig.get_path("scripts")))
    # A relative entry would name a folder of the repository under review.
    absolute = (entry for entry in os.get_exec_path() if Path(entry).is_absolute())
    return shutil.which("semgrep", path=os.pathsep.join((beside, *absolute)))


def rules_of(name: str) -> list[Any]:
    """Load rules/semgrep/NAME.yaml, and resolve its aliases, which semgrep cannot read."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return list(yaml.load((RULES / "semgrep" / f"{name}.yaml").read_bytes(), loader)["rules"])


class Semgrep:
    """semgrep for a batch. An old script is scanned only to account for a match in a new one."""

    def __init__(self, custom_rules: Sequence[Any]) -> None:
        self._custom_rules = custom_rules

    @contextmanager
    def running(self, sides: Sequence[tuple[list[Script], list[Script]]]) -> Iterator[None]:
        """Begin to scan. `sides` has the old and the new scripts of each change."""
        self._sides = sides
        with ExitStack() as self._cleanup:
            self._of_new = self._run([script for _, new in sides for script in new])
            yield

    def found_in_new(self, scripts: Sequence[Script]) -> Iterator[Hit | Gap]:
        yield from self._of_new.found_in(scripts)

    def found_in_old(self, scripts: Sequence[Script]) -> Iterator[Hit | Gap]:
        """Give what the old scripts hold, as far as it could account for a match in a new one."""
        yield from self._of_old.found_in([each for each in scripts if each in self._suspects])

    @cached_property
    def _of_old(self) -> "_Run":
        return self._run(list(self._suspects))

    @cached_property
    def _suspects(self) -> dict[Script, None]:
        """The old scripts that have the code of a match in a new script of their change."""
        suspects: dict[Script, None] = {}
        for old, new in self._sides:
            hits = [found for found in self.found_in_new(new) if isinstance(found, Hit)]
            suspects |= dict.fromkeys(each for each in old if hits and each.has_code_of(hits))
        return suspects

    def _run(self, scripts: Sequence[Script]) -> "_Run":
        return _Run(scripts, self._custom_rules, self._cleanup)


class _Run:
    """One run of semgrep. Only processor time limits it, so a busy machine changes no result."""

    def __init__(
        self, scripts: Sequence[Script], custom_rules: Sequence[Any], cleanup: ExitStack
    ) -> None:
        self._rules = {rule["id"]: rule for rule in custom_rules}
        self._copies: dict[tuple[str, str], str] = {}
        self._cleanup = cleanup
        wanted = [s for s in scripts if custom_rules or sinks.may_match(s.language, s.code)]
        self._wanted = set(wanted)
        if wanted:
            self._begin(wanted)

    def found_in(self, scripts: Sequence[Script]) -> Iterator[Hit | Gap]:
        """Wait for the run to end, and return what it found in these scripts."""
        for script in filter(self._wanted.__contains__, scripts):
            found: dict[Hit | Gap, None] = {}  # Every part has the lines outside the functions.
            for part in self._parts.get(script, [script]):
                matches, reason = self._outcome[self._copy(part)]
                for match in matches:
                    # The message is the rule's own: semgrep's can quote the code and its secrets.
                    rule, lines = match["check_id"], (match["start"]["line"], match["end"]["line"])
                    message = self._rules[rule]["message"]
                    found[part.hit(rule.rpartition(".")[0], message, *lines)] = None
                if reason and not (script.is_fragment and reason == _PARSE_ERROR):
                    found[script.document.gap(reason)] = None
            yield from found

    def _begin(self, scripts: Sequence[Script]) -> None:
        scratch = scratch_folder(ignore_cleanup_errors=True)
        self._folder = Path(self._cleanup.enter_context(scratch))
        (self._folder / "scripts").mkdir()
        # A repository's own rules may match across functions.
        self._parts = {} if self._rules else split_script.parts_of_each(scripts)
        for script in scripts:
            for part in self._parts.get(script, [script]):
                self._copy(part)
        names = {script.language.replace("typescript", "javascript") for script in scripts}
        self._rules |= {rule["id"]: rule for name in sorted(names) for rule in rules_of(name)}
        (self._folder / "rules.json").write_text(json.dumps({"rules": [*self._rules.values()]}))
        work = sum(len(code) + 10_000 for _, code in self._copies)
        self._first = self._start("scripts", _FIRST_TRY, limits.SEMGREP_SECONDS + work // 100_000)

    def _copy(self, script: Script) -> str:
        name = (script.document.origin or script.document.path).lower()
        suffix = ".tsx" if name.endswith(".tsx") else SUFFIXES[script.language]
        if (key := (suffix, script.code)) not in self._copies:
            self._copies[key] = copy = f"scripts/{len(self._copies)}{suffix}"
            (self._folder / copy).write_bytes(script.code.encode("utf-8", "replace"))
        return self._copies[key]

    def _start(
        self, target: str, timing: Sequence[str], seconds: int
    ) -> subprocess.Popen[bytes] | None:
        if not (program := find()):
            return None
        # No token, proxy or SEMGREP_ setting of the user's reaches it, and it writes only here.
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(self._folder))
        limit = (
            ["/bin/sh", "-c", f'ulimit -t {seconds}; exec "$@"', "-"] if os.name == "posix" else []
        )
        with (self._folder / "output.json").open("wb") as output:
            process = subprocess.Popen(
                [*limit, program, *_OPTIONS, *timing, "--project-root=.", target],
                cwd=self._folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process

    @cached_property
    def _outcome(self) -> dict[str, tuple[list[Any], str]]:
        """The matches in each copy, and the reason if that copy was not fully scanned."""
        outcome = self._finish(self._first, list(self._copies.values()))
        for copy, (matches, reason) in outcome.items():
            if reason.endswith("(timeout)"):
                alone = self._start(copy, _SECOND_TRY, limits.SEMGREP_SCRIPT_SECONDS)
                more, reason = self._finish(alone, [copy])[copy]
                outcome[copy] = matches + more, reason
        return outcome

    def _finish(
        self, process: subprocess.Popen[bytes] | None, copies: list[str]
    ) -> dict[str, tuple[list[Any], str]]:
        if process is None:
            return {copy: ([], "semgrep is not installed") for copy in copies}
        status, matches = process.wait(), defaultdict(list)
        failure = "timed out" if status in _OVER_LIMIT else f"failed (exit status {status})"
        reasons = dict.fromkeys(copies, f"semgrep {failure}")
        with suppress(ValueError, KeyError, TypeError):
            output = json.loads((self._folder / "output.json").read_bytes())
            if status == 0 or output["errors"]:
                for match in output["results"]:
                    matches[Path(match["path"]).as_posix()].append(match)
                reasons = dict(_shortfalls(output, copies))
        return {copy: (matches[copy], reasons.get(copy, "")) for copy in copies}


def _shortfalls(output: Any, copies: list[str]) -> Iterator[tuple[str, str]]:
    """Give the reasons why copies were not fully scanned. The last for each copy counts."""
    scanned = {Path(path).as_posix() for path in output["paths"].get("scanned", ())}
    yield from ((copy, "semgrep skipped it") for copy in copies if copy not in scanned)
    for error in sorted(output["errors"], key=lambda error: error["type"] == "Timeout"):
        kind = (error["type"] if isinstance(error["type"], str) else error["type"][0]).lower()
        copy = Path(error.get("path", "")).as_posix()
        if copy not in scanned:
            rule = error.get("rule_id", "").rpartition(".")[0]
            reason = f"semgrep could not use the rule {rule}" if rule else "semgrep failed"
            yield from ((each, f"{reason} ({kind})") for each in copies)
        elif any(word in kind for word in ("pars", "syntax", "lexical")):
            yield copy, _PARSE_ERROR
        else:
            yield copy, f"semgrep stopped early ({kind})"
