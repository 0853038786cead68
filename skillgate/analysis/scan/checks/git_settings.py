"""Settings that make a checkout differ from what was signed."""

import re
from collections.abc import Iterable, Iterator

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap, Severity
from skillgate.core.regex import regex

_REWRITING_ATTRIBUTE = regex(r"(?:filter|working-tree-encoding)=\S+|ident|export-\w+")
_HIDING_ATTRIBUTE = regex(r"-diff|binary|diff=\S+|merge=\S+|linguist-generated(?:=true)?")
_MEDIA_PATTERN = regex(r"\*\.(?:png|jpe?g|gif|webp|ico|pdf|woff2?|[ot]tf|mp[34])", re.I)


def check(versions: Versions) -> Iterable[Hit | Gap]:
    return versions.in_documents(_inspect)


def _inspect(document: Document) -> Iterator[Hit]:
    name = document.path.rpartition("/")[2].lower()
    if name not in (".gitattributes", ".gitmodules", ".lfsconfig"):
        return
    for number, line in enumerate(document.lines, 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        if name == ".gitattributes":
            yield from _attributes(document, number, words[0], words[1:])
        elif setting := re.match(
            r"(url|pushurl|ignore|update|branch)\s*=\s*(.*)", line.strip(), re.I
        ):
            rule = "submodule" if name == ".gitmodules" else "git-attributes"
            message = f"Sets {setting[1]} to {shorten(setting[2])} in {name}."
            yield Hit(rule, message, document, number, message)


def _attributes(document: Document, line: int, files: str, attributes: list[str]) -> Iterator[Hit]:
    said = set()
    for attribute in attributes:
        if _REWRITING_ATTRIBUTE.fullmatch(attribute):
            effect, severity = "what is checked out can differ from what is signed", None
        elif attribute == "eol=crlf":
            effect, severity = "line endings on disk differ from those signed", Severity.LOW
        elif _HIDING_ATTRIBUTE.fullmatch(attribute):
            effect, severity = "other tools may not show what changes", Severity.MEDIUM
        else:
            continue
        if effect not in said and not (severity and _MEDIA_PATTERN.fullmatch(files)):
            said.add(effect)
            message = f"With {shorten(attribute)} on {shorten(files)}, {effect}."
            yield Hit("git-attributes", message, document, line, message, 0, severity)
