"""Jupyter notebooks: each cell, in its own language."""

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.reading.notebooks import cells
from skillgate.analysis.reading.structured import UnreadableError


def read(text: str, cursor: Cursor) -> None:
    try:
        for language, numbered in cells(text):
            if language == "none":
                cursor.file.gap("holds code in a language that is searched, but not parsed")
            else:
                code = "\n".join(line for _, line in numbered)
                cursor.below(numbered[0][0] - 1).quoted().analyse(language, code)
    except UnreadableError:
        cursor.unparsed("JSON")
