"""semgrep and bandit, once a run, over the old and new versions of the changed scripts."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skillgate import limits
from skillgate.model import Gap
from skillgate.resources import RULES
from skillgate.scan.hits import Hit
from skillgate.scan.scripts import SUFFIXES, Script
from skillgate.scan.tools import split_script
from skillgate.scan.tools.bandit import Bandit
from skillgate.scan.tools.semgrep import Semgrep


def semgrep_rules(name: str) -> list[Any]:
    """The rules of rules/semgrep/NAME.yaml, with the aliases that semgrep cannot read resolved."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return list(yaml.load((RULES / "semgrep" / f"{name}.yaml").read_bytes(), loader)["rules"])


class Programs:
    """semgrep starts when this is made, and `close` ends it. Equal scripts are scanned once."""

    def __init__(self, scripts: Sequence[Script], custom_rules: Sequence[Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory("-skillgate", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        (self._folder / "scripts").mkdir()
        self._copies: dict[tuple[str, str], Path] = {}
        # A repository's own rules may match across functions.
        self._parts = {} if custom_rules else _parts_of_long(scripts)
        pieces = (part for script in scripts for part in self._parts.get(script, [script]))
        copies = list(dict.fromkeys(self._copy(piece).name for piece in pieces))
        names = sorted({script.language.replace("typescript", "javascript") for script in scripts})
        rules = [rule for name in names for rule in semgrep_rules(name)]
        self._semgrep = Semgrep(self._folder, copies, [*rules, *custom_rules])
        self._bandit = Bandit()

    def _copy(self, script: Script) -> Path:
        name = (script.document.origin or script.document.path).lower()
        suffix = ".tsx" if name.endswith(".tsx") else SUFFIXES[script.language]
        if (key := (suffix, script.code)) not in self._copies:
            self._copies[key] = self._folder / "scripts" / f"{len(self._copies)}{suffix}"
            self._copies[key].write_bytes(script.code.encode("utf-8", "replace"))
        return self._copies[key]

    def close(self) -> None:
        self._semgrep.stop()
        self._scratch.cleanup()

    def bandit(self, scripts: Sequence[Script]) -> tuple[list[Hit], list[Gap]]:
        whole = [s for s in scripts if s.language == "python" and not s.is_fragment]
        deadline = time.process_time() + limits.BANDIT_SECONDS
        results = {
            script: self._bandit.scan(script)
            for script in sorted(whole, key=lambda script: len(script.code))
            if time.process_time() < deadline
        }
        hits, gaps = [], []
        for script in whole:
            found, reason = results.get(script, ([], "bandit timed out"))
            hits += found
            gaps += [script.document.gap(reason)] if reason else []
        return hits, gaps

    def semgrep(self, scripts: Sequence[Script]) -> tuple[list[Hit], list[Gap]]:
        """Waits for the run to end."""
        hits, gaps = [], []
        for script in scripts:
            seen: set[Hit] = set()  # Every part has the lines outside the functions.
            for part in self._parts.get(script, [script]):
                found, reason = self._semgrep.result(part, self._copy(part).name)
                hits += [hit for hit in found if hit not in seen]
                seen.update(found)
                gaps += [script.document.gap(reason)] if reason else []
        return hits, gaps


def _parts_of_long(scripts: Sequence[Script]) -> dict[Script, list[Script]]:
    room, split = limits.SPLIT_CHARACTERS, {}
    for script in filter(split_script.is_long, scripts):
        if (room := room - len(script.code)) >= 0:
            split[script] = split_script.split(script)
    return split
