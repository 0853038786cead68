"""bandit, as a library: its command line skips files by name and obeys a .bandit beside them."""

import ast
import io
import logging
import warnings
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from skillgate import limits
from skillgate.model import Severity
from skillgate.rulebook import builtin
from skillgate.scan.hits import Hit, shorten
from skillgate.scan.scripts import Script

_NAME = "<stdin>"  # what bandit calls code that is in no file


class Bandit:
    """Equal scripts are scanned once."""

    def __init__(self) -> None:
        self._errors = _Errors(logging.ERROR)
        self._scanned: dict[str, tuple[list[Any], str]] = {}

    @cached_property
    def _tests(self) -> Any:
        from bandit.core.config import BanditConfig
        from bandit.core.test_set import BanditTestSet

        # It logs what it cannot do and carries on, so its log is where its gaps are.
        log = logging.getLogger("bandit")
        log.handlers, log.propagate = [self._errors], False
        profile = {"include": set(), "exclude": set(builtin("findings")["bandit"]["skipped"])}
        return BanditTestSet(BanditConfig(), profile)

    def scan(self, script: Script) -> tuple[list[Hit], str]:
        """The hits in a Python script, and the reason if it was not fully scanned."""
        if len(script.code) > limits.BANDIT_BYTES:
            return [], "too large for bandit"
        if script.code not in self._scanned:
            with warnings.catch_warnings(action="ignore"):
                self._scanned[script.code] = self._issues(script.code.encode("utf-8", "replace"))
        issues, reason = self._scanned[script.code]
        return list(_hits(script, issues)), reason

    def _issues(self, code: bytes) -> tuple[list[Any], str]:
        try:
            tests, visitor_type = self._tests, _visitor_type()
        except ImportError:
            return [], "bandit is not installed"
        self._errors.seen = False
        # With no lines marked, `# nosec` has no effect.
        visitor = visitor_type(_NAME, io.BytesIO(code), None, tests, False, {}, None)
        try:
            visitor.process(code)
        except SyntaxError:
            return [], "bandit skipped it (syntax error while parsing AST from file)"
        except Exception:
            return [], "bandit skipped it (exception while scanning file)"
        return visitor.tester.results, "bandit failed on part of it" if self._errors.seen else ""


@cache
def _visitor_type() -> Any:
    from bandit.core.node_visitor import BanditNodeVisitor

    class Visitor(BanditNodeVisitor):  # type: ignore[misc]
        """bandit builds a context for every node, though it has tests for few kinds."""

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
