"""TypeScript: JavaScript's extractor on another grammar."""

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.languages.javascript import Program


def read(code: str, cursor: Cursor) -> None:
    # `<T>value` is a cast in one dialect and an element in the other.
    program = Program("typescript.typescript", code, cursor)
    if program.root.has_error:
        tsx = Program("typescript.tsx", code, cursor)
        program = program if tsx.root.has_error else tsx
    program.read("TypeScript")
