"""From files to documents, including those packed in an archive or encoded in another text."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from skillgate.analysis.publishers.bundle import Bundle, MalformedError, UnsupportedError
from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.languages import languages_of
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.analysis.scan.blobs import SHORTEST_FILE, Blob, as_text, decodes_again, find_blobs
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.layout import BUNDLE
from skillgate.core.model import File, Gap, Severity
from skillgate.core.text import count, with_line_feeds

_ARCHIVE_MARKS = (b"PK\x03\x04", b"\x1f\x8b")
_OTHER_ARCHIVES = (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")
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
_OFFICE_PART = "[Content_Types].xml"
_LISTED_MEMBERS = 8
_SMALL_FILE, _SHARE_OF_LARGE_FILES = 64 * 1024, 0.9
_OPAQUE_BYTES = 1500  # more than a key, a signature or a certificate


@dataclass
class Contents:
    """All that can be read in the changed files on one side of a change."""

    side: Literal["before", "after"]
    documents: list[Document] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    nested: dict[str, list[File]] = field(default_factory=dict)  # by the file that holds them
    _room: int = limits.NESTED_BYTES
    _texts: int = 0
    _characters: int = 0
    _lines: int = 0

    def read(self, files: Iterable[File]) -> "Contents":
        for file in files:
            if file.mode.is_regular:
                self._add(file, Document(file.path, side=self.side), 0)
        return self

    def _add(self, file: File, place: Document, depth: int) -> None:
        content = file.content
        if content is None:
            self._gap(place, "too large to scan")
        elif content.startswith(_ARCHIVE_MARKS) or content.startswith(b"ustar", 257):
            self._archive(file, place, depth)
        elif content.startswith(_OTHER_ARCHIVES):
            message = "Holds an archive of a kind that skillgate cannot open."
            self._hit("archive", message, place, file.sha256, Severity.HIGH)
            self._gap(place, "an archive that is neither zip nor tar")
        elif kind := compiled_kind(file):
            message = f"Holds {kind}, which cannot be reviewed as text."
            self._hit("compiled-code", message, place, file.sha256)
            self._gap(place, "compiled code")
        elif (text := file.text) is None:
            if depth and not is_media(content):
                self._gap(place, "binary")
        elif len(content) > limits.SCAN_BYTES:
            self._gap(place, f"too large to scan (over {limits.SCAN_BYTES // limits.MEBIBYTE} MiB)")
        elif not self._admit(text):
            self._gap(place, "its unit has more changed text than is scanned")
        else:
            languages = languages_of(file.path, text)
            document = replace(place, text=text, languages=languages, content=content)
            document = _broken_at_returns(document)
            self.documents.append(document)
            expected = _parts_of_bundle(file)
            for blob in find_blobs(document):
                self._blob(blob, document, depth, is_expected=blob.content in expected)

    def _admit(self, text: str) -> bool:
        characters, lines = (
            self._characters + len(text),
            self._lines + with_line_feeds(text).count("\n"),
        )
        # Large files cannot take all the room, so padding does not hide a small one.
        share = 1 if len(text) <= _SMALL_FILE else _SHARE_OF_LARGE_FILES
        if characters > share * limits.SCAN_UNIT_BYTES or lines > share * limits.SCAN_UNIT_LINES:
            return False
        self._characters, self._lines = characters, lines
        return True

    def _archive(self, file: File, place: Document, depth: int) -> None:
        from skillgate.repo.sources.archive import read_archive

        try:
            members = read_archive(file.content or b"", file.name, limit=max(0, self._room))
        except SourceError as error:
            # A refused archive may have been expanded up to the limit first.
            self._room -= limits.NESTED_BYTES // 8
            self._hit("archive", error.cause, place, file.sha256, Severity.HIGH)
            self._gap(place, "an archive that could not be opened")
            return
        self._room -= sum(member.size for member in members)
        names = sorted(member.path for member in members)
        is_office = _OFFICE_PART in names and all(
            name.endswith((".xml", ".rels", ".png", ".jpeg", ".jpg")) for name in names
        )
        listing = shorten(", ".join(names[:_LISTED_MEMBERS]), 300)
        more = f" and {len(names) - _LISTED_MEMBERS} more" if len(names) > _LISTED_MEMBERS else ""
        message = f"An archive holds {count(len(names), 'file')}: {listing}{more}."
        self._hit("archive", message, place, file.sha256, Severity.LOW if is_office else None)
        for member in members:
            inside = self._inside(place, f"member {member.path}", 1)
            if not member.mode.is_regular:
                message = f"Is a link to {shorten(member.text or '')}."
                self._hit("link-leaves-unit", message, inside, member.sha256)
            elif not self._nest(member, inside, depth, is_listed=not is_office):
                break

    def _blob(self, blob: Blob, document: Document, depth: int, *, is_expected: bool) -> None:
        text, content = as_text(blob.content), blob.content
        if text is None and (len(content) < SHORTEST_FILE or is_media(content)):
            return
        file = File.of("decoded.md", text.encode() if text else content)
        severity = None
        if text is not None:
            # The parts of a token or an identifier decode too, but not to words or code.
            if not any(mark in text for mark in " \n(/") and not decodes_again(text):
                return
            if _is_json(text):
                # Signatures and tokens carry JSON this way. Only what is found in it stands out.
                self._room -= len(content)
                place = self._inside(document, f"decoded {blob.encoding}", blob.line)
                self._nest(replace(file, path="decoded.json"), place, depth, is_listed=False)
                severity = Severity.INFO
            message = f'Text in {blob.encoding} reads "{shorten(text)}"'
            file = _as_script(file, text)
        elif compiled_kind(file) or content.startswith(_ARCHIVE_MARKS):
            message = f"A file of {len(content):,} bytes is embedded as {blob.encoding}."
        elif len(content) >= _OPAQUE_BYTES:
            message, severity = (
                f"Data in {blob.encoding} decodes to nothing readable.",
                Severity.LOW,
            )
        else:
            return
        if is_expected and severity is not None:
            return  # Whatever is found in it is still told.
        key = hashlib.sha256(content).hexdigest()
        self.hits.append(
            Hit("encoded-text", message, document, blob.line, key, blob.column, severity)
        )
        if severity is None:
            self._room -= len(content)
            self._nest(file, self._inside(document, f"decoded {blob.encoding}", blob.line), depth)

    def _nest(self, file: File, place: Document, depth: int, *, is_listed: bool = True) -> bool:
        self._texts += 1
        if depth >= limits.NESTED_DEPTH or self._room < 0 or self._texts > limits.NESTED_TEXTS:
            self._gap(replace(place, origin=""), "more is packed or encoded in it than is scanned")
            return False
        if is_listed:
            self.nested.setdefault(place.path, []).append(file)
        self._add(file, place, depth + 1)
        return True

    def _inside(self, outer: Document, what: str, line: int) -> Document:
        origin = f"{outer.origin}, {what}" if outer.origin else what
        return Document(outer.path, "", (), self.side, b"", origin, outer.line_in_diff(line))

    def _hit(
        self, rule: str, message: str, place: Document, key: str, severity: Severity | None = None
    ) -> None:
        self.hits.append(Hit(rule, message, place, 1, key, 0, severity))

    def _gap(self, place: Document, reason: str) -> None:
        self.gaps.append(place.gap(reason))


def _parts_of_bundle(file: File) -> tuple[bytes, ...]:
    """Return what a publisher's signature always has in base64, if the file is one."""
    if file.name != BUNDLE:
        return ()
    try:
        bundle = Bundle.read(file)
    except (MalformedError, UnsupportedError):
        return ()
    return bundle.payload, *bundle.certificates


def _broken_at_returns(document: Document) -> Document:
    """Take lone carriage returns for line ends, unless a shell would then be misread."""
    ends = LineEnds(document.text)
    if not ends.has_lone_returns:
        return document
    are_the_usual_end = ends.text.count("\n") > 2 * ends.stored.count("\n")
    is_prose = document.languages == ("markdown",)
    if ends.may_run_differently(document.languages) and not (is_prose and are_the_usual_end):
        return document
    return replace(document, text=ends.text, line_ends=ends)


def compiled_kind(file: File) -> str:
    """Name the kind of compiled code that a file holds, or return "" if it holds none."""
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


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _as_script(file: File, text: str) -> File:
    """Give decoded text a file name, by the language that it seems to be in."""
    first = text.lstrip()[:200]
    if first.startswith(("import ", "from ", "exec(", "def ", "__import__")):
        return replace(file, path="decoded.py")
    is_sentence = first[:1].isupper() or not any(mark in first for mark in "|$/&=-")
    return file if is_sentence else replace(file, path="decoded.sh")
