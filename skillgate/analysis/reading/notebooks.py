"""The cells of a Jupyter notebook, each in its own language."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from skillgate.analysis.reading.languages import of_fence
from skillgate.analysis.reading.structured import as_dict, as_list, dig, load_json, strings


class Cell(NamedTuple):
    language: str  # "none" for one that has no parser
    numbered: list[tuple[int, str]]  # each line of code, with its line in the file


def cells(text: str) -> Iterator[Cell]:
    """Give each cell's language and its numbered lines. Raises UnreadableError."""
    notebook = load_json(text)
    kernel = str(dig(notebook, "metadata", "kernelspec", "language") or "python").lower()
    # Jupyter stores one line of a cell on each line of the file.
    stored = (line.strip().rstrip(",")[1:-1].removesuffix("\\n") for line in text.split("\n"))
    places = dict(reversed([(line, number) for number, line in enumerate(stored, 1)]))
    for cell in map(as_dict, as_list(dig(notebook, "cells"))):
        lines = "".join(strings(cell.get("source"))).split("\n")
        numbers = [places.get(json.dumps(line, ensure_ascii=False)[1:-1], 1) for line in lines]
        language = of_fence(kernel if cell.get("cell_type") == "code" else "markdown")
        if lines[0].startswith("%%"):
            magic = "".join(lines[0][2:].removeprefix("script").split()[:1])
            language, lines[0] = of_fence(magic) or language, ""
        yield Cell(language or "none", list(zip(numbers, lines, strict=True)))
