"""tree-sitter, with a deadline and without recursion."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from skillgate.analysis.extract.cursor import Cursor
from skillgate.core import limits

_CHUNK = 1024


class Source:
    """Parsed code. Each language extends this with a `visit_TYPE` method for the nodes it reads."""

    def __init__(self, grammar: str, code: str, cursor: Cursor) -> None:
        self.bytes = code.encode("utf-8", "replace")
        if len(self.bytes) > limits.GRAMMAR_BYTES:
            cursor.file.gap("too large to parse, so only its start was analysed")
            self.bytes = self.bytes[: limits.GRAMMAR_BYTES]
        self._cursor = cursor

        def chunk(offset: int, _: object) -> bytes:
            # Ending the input ends the parse, and what was read by then is still analysed.
            return b"" if cursor.file.is_late() else self.bytes[offset : offset + _CHUNK]

        parser = Parser(_language(grammar))
        self.root = parser.parse(self.bytes if len(self.bytes) <= _CHUNK else chunk).root_node

    def text(self, node: Node | None) -> str:
        if node is None:
            return ""
        return self.bytes[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def cursor(self, node: Node) -> Cursor:
        return self._cursor.below(node.start_point[0])

    def visit(self, node: Node) -> None:
        if method := getattr(self, f"visit_{node.type.lower()}", None):
            method(node)

    def walk(self) -> Iterator[Node]:
        """Give every named node, in the order of the text."""
        pending = [self.root]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.named_children)


@cache
def _language(grammar: str) -> Language:
    """Load a grammar, named as `bash`, or as `typescript.tsx` if its package has several."""
    package, _, dialect = grammar.partition(".")
    module = import_module(f"tree_sitter_{package}")
    return Language(getattr(module, f"language_{dialect}" if dialect else "language")())
