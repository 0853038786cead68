"""Short messages and questions. They may quote file names and Git, so they are made inert."""

import json
import sys
from typing import TextIO

from skillgate.core.text import visible


def say(*lines: str) -> None:
    _write(sys.stdout, lines)


def warn(*lines: str) -> None:
    _write(sys.stderr, lines)


def say_json(**fields: object) -> None:
    print(json.dumps({"format": 1, **fields}, indent=2).replace("##[", "##\\u005b"))


def on_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def question(text: str) -> str:
    try:
        return input(f"{text} ").strip()
    except EOFError:
        return ""


def agrees(text: str) -> bool:
    return question(f"{text} [y/N]").lower()[:1] == "y"


def _write(stream: TextIO, lines: tuple[str, ...]) -> None:
    for line in lines:
        # CI runners obey "::command" at the start of a line and "##[command]" anywhere in it.
        inert = visible(line).replace("##[", "##<U+005B>")
        if inert.lstrip().startswith("::"):
            inert = inert.replace("::", "<U+003A>:", 1)
        encoding = stream.encoding or "utf-8"
        print(inert.encode(encoding, "backslashreplace").decode(encoding), file=stream)
