"""TypeScript: JavaScript's extractor on another grammar."""

from skillgate.extract.cursor import Cursor
from skillgate.extract.languages.grammar import Source
from skillgate.extract.languages.javascript import read_source


def read(code: str, cursor: Cursor) -> None:
    # `<T>value` is a cast in one dialect and an element in the other.
    source = Source("typescript.typescript", code, cursor)
    if source.root.has_error and not (tsx := Source("typescript.tsx", code, cursor)).root.has_error:
        source = tsx
    read_source(source, "TypeScript", cursor)
