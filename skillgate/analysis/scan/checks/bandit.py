"""What bandit finds in the Python scripts that a change edits."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from skillgate.analysis.scan.hits import Hit, introduced, shorten
from skillgate.analysis.scan.scripts import Script
from skillgate.analysis.scan.versions import Versions
from skillgate.core import limits
from skillgate.core.model import Gap, Severity
from skillgate.core.rulebook import builtin


def check(versions: Versions) -> Iterable[Hit | Gap]:
    return introduced(_scan(versions.old_scripts), _scan(versions.new_scripts))


def _scan(scripts: list[Script]) -> Iterator[Hit | Gap]:
    whole = (s for s in scripts if s.language == "python" and not s.is_fragment)
    deadline = time.process_time() + limits.BANDIT_SECONDS
    for script in sorted(whole, key=lambda script: len(script.code)):
        if len(script.code) > limits.BANDIT_BYTES:
            reason = "too large for bandit"
        elif time.process_time() >= deadline:
            reason = "bandit timed out"
        else:
            from skillgate.analysis.scan.tools.bandit import issues_in

            issues, reason = issues_in(script.code.encode("utf-8", "replace"))
            yield from _hits(script, issues)
        if reason:
            yield script.document.gap(reason)


def _hits(script: Script, issues: list[Any]) -> Iterator[Hit]:
    minor = builtin("findings")["bandit"]["minor"]
    for issue in issues:
        severity = Severity.LOW if issue.test_id in minor else Severity[issue.severity]
        lines = issue.linerange or [issue.lineno]
        message = shorten(issue.text.partition(". ")[0], 160).rstrip(".") + "."
        yield script.hit(f"bandit.{issue.test_id}", message, lines[0], lines[-1], severity)
