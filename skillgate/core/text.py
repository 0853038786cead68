"""Turning untrusted bytes into text, and untrusted text into something safe to show."""

import codecs
import re
import unicodedata
from collections.abc import Sequence

from skillgate.core.regex import regex

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\f\r\x1b"))
_BINARY_SHARE = 0.02
_PLAIN_ASCII = b"\t\n\r" + bytes(range(0x20, 0x7F))
_STRAY_CONTROLS = 4
_LONE_RETURN = regex(r"\r(?!\n)")
_NOT_PLAIN_ASCII = regex(r"[^\t\x20-\x7e]")
_UNSEEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"})
# Letters, marks and symbols by category, yet drawn as nothing: fillers and variation selectors.
_BLANK_GLYPHS = regex(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("skillgate-latin-1", _as_latin_1)


def encoding_of(content: bytes) -> str:
    """Return the codec that a file's byte order mark names, or UTF-8 if it has none."""
    codec = next((codec for mark, codec in _MARKS if content.startswith(mark)), "utf-8")
    # A shell runs a file whose first line has no NUL byte by byte, whatever mark it starts with.
    return "utf-8" if codec in ("utf-16", "utf-32") and _starts_as_a_script(content) else codec


def _starts_as_a_script(content: bytes) -> bool:
    first_line_end = content.find(b"\n")
    return first_line_end >= 0 and content.find(b"\0", 0, first_line_end) < 0


def decode(content: bytes) -> str | None:
    """Return the text of a file under review, line endings untouched, or None if it is binary.

    A byte that is not UTF-8 is read as Latin-1, and a few control bytes are tolerated: a shell
    runs such a file, so one stray byte must not take it out of the diff.
    """
    codec = encoding_of(content)
    if not codec.startswith("utf-8"):
        try:
            return content.decode(codec)
        except UnicodeDecodeError:
            codec = "utf-8"
    return None if _is_binary(content) else content.decode(codec, "skillgate-latin-1")


def unusual_characters(text: str) -> str:
    """Return a text without its plain ASCII, in which a rare character is quickly ruled out."""
    encoded = text.encode("utf-8", "surrogatepass")
    return encoded.translate(None, _PLAIN_ASCII).decode("utf-8", "surrogatepass")


def is_mixed(content: bytes) -> bool:
    """Return whether `decode` reads some of a file's bytes as Latin-1."""
    try:
        content.decode(encoding_of(content))
    except UnicodeDecodeError:
        return True
    return False


def _is_binary(content: bytes) -> bool:
    if b"\0" not in content or content.startswith(b"#!"):
        return False
    if _starts_as_a_script(content) and content.isascii():
        return False
    allowed = max(_STRAY_CONTROLS, len(content) * _BINARY_SHARE)
    # The start of a font or an image is nearly always enough to tell.
    parts = content[: len(content) // 8], content
    return any(len(part) - len(part.translate(None, _CONTROL_BYTES)) > allowed for part in parts)


def with_line_feeds(text: str) -> str:
    """Return the text with a line feed in place of each lone carriage return."""
    return _LONE_RETURN.sub("\n", text) if "\r" in text else text


def decode_name(name: bytes) -> str:
    """Return a file name as text, the same in every locale and with no byte lost."""
    return name.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    """Return the bytes of a name that `decode_name` gave."""
    return name.encode("utf-8", "surrogateescape")


def visible(text: str) -> str:
    """Return text on one line, with each control or invisible character spelt out as <U+XXXX>."""
    return _NOT_PLAIN_ASCII.sub(_spell, text)


def _spell(match: re.Match[str]) -> str:
    character = match.group()
    if unicodedata.category(character) in _UNSEEN_CATEGORIES or _BLANK_GLYPHS.match(character):
        return f"<U+{ord(character):04X}>"
    return character


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as '1 file' or '2 files'."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def some(names: Sequence[str], most: int = 3) -> str:
    """Return the first few names and a count of the rest, such as 'a, b, c and 4 more'."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def differing(one: list[str], other: list[str]) -> tuple[list[str], list[str]]:
    """Return two lists of words without the words that both start and end with."""
    start = shared_start(one, other)
    one, other = one[start:], other[start:]
    end = shared_start(one[::-1], other[::-1])
    return one[: len(one) - end], other[: len(other) - end]


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """Return how many words two lists, or characters two texts, have in common at their start."""
    for index, (word, other_word) in enumerate(zip(one, other, strict=False)):
        if word != other_word:
            return index
    return min(len(one), len(other))
