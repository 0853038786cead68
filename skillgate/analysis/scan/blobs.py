"""Encoded runs of text, and the bytes they stand for."""

import base64
import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.long_runs import Runs
from skillgate.core import limits
from skillgate.core.regex import regex

SHORTEST_FILE = 64  # bytes

_BASE64 = regex(
    r"(?<![A-Za-z0-9+/_-])(?:[A-Za-z0-9+/]{60,}+[\"']?\r?\n[ \t]*+[\"']?(?=[A-Za-z0-9+/=]{4}))*+"
    r"[A-Za-z0-9+/_-]{2,}+={0,2}"
)
_LONG_RUN = Runs("[A-Za-z0-9+/_-]", 24)
_HEX = regex(r"(?:[0-9a-fA-F]{2}){12,}")
_ESCAPES = regex(r"\\x[0-9a-fA-F]{2}(?:\\x[0-9a-fA-F]{2}){7,}")
_PERCENT = regex(r"%[2-7][0-9a-fA-F](?:%[2-7][0-9a-fA-F]){11,}")
_TAGS = regex("[\U000e0020-\U000e007e]{8,}")
_COMPRESSED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_ANY_ZLIB_HEADER = zlib.MAX_WBITS | 32


class Blob(NamedTuple):
    encoding: str
    content: bytes
    line: int
    column: int


def find_blobs(document: Document) -> Iterator[Blob]:
    """Find every run that decodes. Some are noise, such as a very long name read as base64."""
    runs = (run for run in _long_runs(document.text) if not _is_only_a_name(run[0]))
    for match, line, column in document.positions(runs):
        encoding, content = _decode_run(match[0])
        if content.startswith(_COMPRESSED) and (expanded := _inflate(content)):
            encoding, content = f"compressed {encoding}", expanded
        yield Blob(encoding, content, line, column)
    decoders: list[tuple[str, re.Pattern[str], Callable[[str], bytes]]] = [
        ("escaped bytes", _ESCAPES, lambda run: bytes.fromhex(run.replace("\\x", ""))),
        ("percent-encoding", _PERCENT, unquote_to_bytes),
    ]
    if _TAGS.search(document.unusual):
        decoders.append(("invisible tag characters", _TAGS, _untag))
    for encoding, pattern, decode in decoders:
        for match, line, column in document.positions(pattern.finditer(document.text)):
            yield Blob(encoding, decode(match[0]), line, column)


def _is_only_a_name(run: str) -> bool:
    """Whether a run decodes to no text, and to too little to be a file."""
    return len(run) < SHORTEST_FILE and _is_gibberish(run)


@lru_cache(maxsize=4096)  # A long name is mostly written many times.
def _is_gibberish(run: str) -> bool:
    content = _decode_run(run)[1]
    return as_text(content) is None and not content.startswith(_COMPRESSED)


def as_text(content: bytes) -> str | None:
    """Return the content as text if it is readable. PowerShell encodes commands as UTF-16."""
    is_wide = content[1:8:2] == b"\0\0\0\0"
    try:
        text = content.decode("utf-16-le" if is_wide else "utf-8")
    except UnicodeDecodeError:
        return None
    return text if text.strip() and "".join(text.split()).isprintable() else None


def decodes_again(text: str) -> bool:
    runs = (_decode_run(run[0])[1] for run in _long_runs(text))
    return any(as_text(content) or content.startswith(_COMPRESSED) for content in runs)


def _long_runs(text: str) -> Iterator[re.Match[str]]:
    read_to = 0
    for run in _LONG_RUN.finditer(text):
        if run.end() > read_to:
            wrapped = _BASE64.match(text, run.start()) or run
            yield wrapped
            read_to = wrapped.end()


def _decode_run(run: str) -> tuple[str, bytes]:
    letters = re.sub(r"[\s\"'=]", "", run)
    if _HEX.fullmatch(letters.removeprefix("0x")):
        return "hexadecimal", bytes.fromhex(letters.removeprefix("0x"))
    if len(letters) % 4 == 1:
        letters = letters[:-1]
    return "base64", base64.urlsafe_b64decode(letters + "==")


def _untag(run: str) -> bytes:
    return bytes(ord(tag) & 0x7F for tag in run)


def _inflate(content: bytes) -> bytes:
    try:
        # One byte more than can be analysed, so that a longer text is seen to be too long.
        return zlib.decompressobj(_ANY_ZLIB_HEADER).decompress(content, limits.SCAN_BYTES + 1)
    except zlib.error:
        return b""
