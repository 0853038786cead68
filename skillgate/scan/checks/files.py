"""What a file is, apart from what it says: its mode, its kind and its effect on a checkout."""

import posixpath
import re
from collections.abc import Iterator

from skillgate.layout import is_under
from skillgate.model import Change, File, FilePair, Mode, Severity, UnitType
from skillgate.reading.document import Document
from skillgate.regex import regex
from skillgate.scan.hits import Hit, shorten

_COMPILED_MARKS = {
    b"\x7fELF": "a Linux program",
    b"\xcf\xfa\xed\xfe": "a macOS program",
    b"\xce\xfa\xed\xfe": "a macOS program",
    b"\xca\xfe\xba\xbe": "a macOS program or Java class",
    b"\0asm": "WebAssembly",
    b"!<arch>": "a library or package",
    b"\x1bLua": "Lua bytecode",
}
_MEDIA_MARKS = (
    *(b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"%PDF", b"\0\0\1\0", b"ID3", b"OggS"),
    *(b"wOFF", b"wOF2", b"OTTO", b"\0\1\0\0"),
)
_REWRITING_ATTRIBUTE = regex(r"(?:filter|working-tree-encoding)=\S+|ident|export-\w+")
_HIDING_ATTRIBUTE = regex(r"-diff|binary|diff=\S+|merge=\S+|linguist-generated(?:=true)?")
_MEDIA_PATTERN = regex(r"\*\.(?:png|jpe?g|gif|webp|ico|pdf|woff2?|[ot]tf|mp[34])", re.I)


def compiled_kind(file: File) -> str:
    """What sort of compiled code the file is, if it is any."""
    content = file.content or b""
    if content.startswith(b"MZ") and b"PE\0\0" in content[:4096]:
        return "a Windows program"
    if content[2:4] == b"\r\n" and content[5:8] == b"\0\0\0":
        return "Python bytecode"
    if file.name.lower().endswith((".pyc", ".pyo")):
        return "Python bytecode"
    if file.name.lower().endswith((".pkl", ".pickle", ".joblib")):
        return "a pickle"
    return next((kind for mark, kind in _COMPILED_MARKS.items() if content.startswith(mark)), "")


def is_media(content: bytes) -> bool:
    return content.startswith(_MEDIA_MARKS) or content[4:8] == b"ftyp"


def inspect(change: Change) -> Iterator[Hit]:
    for pair in change.pairs:
        new = pair.new
        if new is None:
            continue
        is_same = pair.same_content and pair.old is not None and pair.old.mode is new.mode
        if new.mode is Mode.LINK:
            yield from _link(change, pair, new, is_same)
        elif new.mode is Mode.SUBMODULE and not is_same:
            yield _hit("submodule", _submodule(pair.old, new), new)
        elif new.mode is Mode.EXECUTABLE and (pair.old is None or pair.old.mode is not new.mode):
            if pair.old:
                yield _hit("new-executable", "Makes a file executable.", new, Severity.MEDIUM)
            else:
                yield _hit("new-executable", "Adds an executable file.", new)


def _hit(rule: str, message: str, file: File, severity: Severity | None = None) -> Hit:
    text = "" if file.mode.is_regular else file.text or ""
    return Hit(rule, message, Document(file.path, text), 1, file.path, 0, severity)


def _destination(link: File) -> str:
    target = (link.text or "").replace("\\", "/")
    return posixpath.normpath(posixpath.join(posixpath.dirname(link.path), target))


def _link(change: Change, pair: FilePair, new: File, is_same: bool) -> Iterator[Hit]:
    target, reached = new.text or "", _destination(new)
    if is_same and pair.old and _destination(pair.old) == reached:
        return
    # After a name, ".." climbs from wherever that name leads, which may be through another link.
    doubles_back = "/../" in "/" + re.sub(r"^(?:\.{1,2}/+)*", "", target) + "/" and target != ".."
    is_one_file = change.unit.type is UnitType.SUPPORT and change.unit.path == new.path
    if doubles_back or re.match(r"/|\.\.(?:/|$)", reached) or re.match(r"~|[A-Za-z]:", target):
        message = f"Links to {shorten(target)}, which may lie outside the repository."
        yield _hit("link-leaves-unit", message, new)
    elif is_one_file or not is_under(reached, change.after.root):
        message = f"Links to {shorten(reached)}, which this signature does not cover."
        yield _hit("link-leaves-unit", message, new, Severity.MEDIUM)


def _submodule(old: File | None, new: File) -> str:
    commit = (new.text or "")[:12]
    if old and old.mode is Mode.SUBMODULE:
        return (
            f"Moves a submodule from {(old.text or '')[:12]} to {commit}. Its files are not shown."
        )
    return f"Adds a submodule at {commit}. Its files are not shown."


def inspect_git_settings(document: Document) -> Iterator[Hit]:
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
