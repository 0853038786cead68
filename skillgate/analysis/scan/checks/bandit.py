"""bandit, as a library: its command line skips files by name and obeys a .bandit beside them."""

import ast
import io
import logging
import time
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from skillgate.analysis.scan.hits import Hit, introduced, shorten
from skillgate.analysis.scan.scripts import Script
from skillgate.analysis.scan.versions import Versions
from skillgate.core import limits
from skillgate.core.model import Gap, Severity
from skillgate.core.rulebook import builtin

_NAME = "<stdin>"  # what bandit calls code that is in no file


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
            issues, reason = _issues(script.code.encode("utf-8", "replace"))
            yield from _hits(script, issues)
        if reason:
            yield script.document.gap(reason)


@lru_cache(maxsize=256)  # Skills often carry copies of one script.
def _issues(code: bytes) -> tuple[list[Any], str]:
    """Return bandit's issues for some code, and the reason if it was not fully scanned."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tests, visitor_type = _tests(), _visitor_type()
    except ImportError:
        return [], "bandit is not installed"
    # It logs what it cannot do and carries on, so its log is where its gaps are.
    log, errors = logging.getLogger("bandit"), _Errors(logging.ERROR)
    log.handlers, log.propagate = [errors], False
    # With no lines marked, `# nosec` has no effect.
    visitor = visitor_type(_NAME, io.BytesIO(code), None, tests, False, {}, None)
    try:
        with warnings.catch_warnings(action="ignore"):
            visitor.process(code)
    except SyntaxError:
        return [], "bandit skipped it (syntax error while parsing AST from file)"
    except Exception:
        return [], "bandit skipped it (exception while scanning file)"
    return visitor.tester.results, "bandit failed on part of it" if errors.seen else ""


@cache
def _tests() -> Any:
    from bandit.core.config import BanditConfig
    from bandit.core.test_set import BanditTestSet

    profile = {"include": set(), "exclude": set(builtin("findings")["bandit"]["skipped"])}
    return BanditTestSet(BanditConfig(), profile)


@cache
def _visitor_type() -> Any:
    from bandit.core.node_visitor import BanditNodeVisitor

    class Visitor(BanditNodeVisitor):  # type: ignore[misc]
        """A quicker visitor, which skips the kinds of node for which bandit has no test."""

        def pre_visit(self, node: ast.AST) -> bool:
            kind = type(node).__name__
            if kind in self.testset.tests or f"visit_{kind}" in vars(BanditNodeVisitor):
                return bool(super().pre_visit(node))
            self.generic_visit(node)
            return False

    return Visitor


class _Errors(logging.Handler):
    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        self.seen = True


def _hits(script: Script, issues: list[Any]) -> Iterator[Hit]:
    minor = builtin("findings")["bandit"]["minor"]
    for issue in issues:
        severity = Severity.LOW if issue.test_id in minor else Severity[issue.severity]
        lines = issue.linerange or [issue.lineno]
        message = shorten(issue.text.partition(". ")[0], 160).rstrip(".") + "."
        yield script.hit(f"bandit.{issue.test_id}", message, lines[0], lines[-1], severity)
