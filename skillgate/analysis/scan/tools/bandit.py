"""bandit, as a library: its command line skips files by name and obeys a .bandit beside them."""

import ast
import gc
import io
import logging
import warnings
from functools import cache, lru_cache
from typing import Any

from skillgate.core.rulebook import builtin

_NAME = "<stdin>"  # what bandit calls code that is in no file
_WORTH_FREEING = 30_000  # bytes of code, whose tree takes fifty times as much


@lru_cache(maxsize=256)  # Skills often carry copies of one script.
def issues_in(code: bytes) -> tuple[list[Any], str]:
    """Return bandit's issues for some code, and the reason if it was not fully scanned."""
    outcome = _scanned(code)
    if len(code) > _WORTH_FREEING:
        gc.collect(1)  # bandit makes a cycle of the syntax tree.
    return outcome


def _scanned(code: bytes) -> tuple[list[Any], str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tests, visitor_type = _tests(), _visitor_type()
    except ImportError:
        return [], "bandit is not installed"
    # It logs what it cannot do and carries on, so its log is where its gaps are.
    log, errors = logging.getLogger("bandit"), _Errors(logging.ERROR)
    log.handlers, log.propagate = [errors], False
    # With no lines marked, `# nosec` has no effect. Looking for marks is a fifth of each test.
    visitor = visitor_type(_NAME, io.BytesIO(code), None, tests, False, {}, None)
    visitor.tester._get_nosecs_from_contexts = _no_marks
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
            if not node._fields:  # All trees share one `Load`, which would keep this one alive.
                vars(node).pop("_bandit_parent", None)
            elif not isinstance(node, ast.Name):  # Half of all nodes are names, or inside one.
                self.generic_visit(node)
            return False

    return Visitor


def _no_marks(*_: object, **__: object) -> None:
    return None


class _Errors(logging.Handler):
    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        self.seen = True
