"""Jupyter notebooks: each cell, in its own language."""

import json

from skillgate.extract.cursor import Cursor, Lines
from skillgate.extract.knowledge import groups
from skillgate.reading.structured import UnreadableError, as_dict, as_list, dig, load_json, strings


def read(text: str, cursor: Cursor) -> None:
    try:
        notebook = load_json(text)
    except UnreadableError:
        return cursor.unparsed("JSON")
    kernel = str(dig(notebook, "metadata", "kernelspec", "language") or "python").lower()
    lines = Lines(text, cursor)
    for cell in map(as_dict, as_list(dig(notebook, "cells"))):
        code = "".join(strings(cell.get("source")))
        # Jupyter stores one line of a cell on each line of the file.
        here = lines.find(json.dumps(code.partition("\n")[0], ensure_ascii=False)[1:-1]).quoted()
        tag = kernel if cell.get("cell_type") == "code" else "markdown"
        if code.startswith("%%"):
            magic, _, body = code[2:].partition("\n")
            named = "".join(magic.removeprefix("script").split()[:1])
            tag, code = named if named in groups("files.fences") else tag, f"\n{body}"
        if (language := groups("files.fences").get(tag, "none")) == "none":
            cursor.file.gap("holds code in a language that is only searched for hosts and paths")
        else:
            here.analyse(language, code)
    return None
