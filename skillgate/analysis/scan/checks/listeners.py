"""A server that listened only on loopback, and now listens on every interface.

A new server that does so is not reported: in a container, that is the only way to reach it.
"""

from collections.abc import Iterable

from skillgate.analysis.reading.sentences import Passage
from skillgate.analysis.reading.stance import forbids
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap
from skillgate.core.regex import regex

_NAMES = ("127.0.0.1", "localhost", "::1")
# What stands before the address at which a server listens.
_SETTING = (
    r"(?:(?:host(?:name)?|bind\w*|listen\w*|addr(?:ess)?|interface|\bip|serve[r]?|runserver)[\"']?"
    r"(?: ?[:=] ?| |\(\(?)(?:[\w.]+, ?)?|(?<!\S)-[bhlps] |--publish[ =]|^- )[\"']?(?:tcp://)?"
)
_ON_LOOPBACK = regex(rf"({_SETTING})(?:127\.0\.0\.1|localhost|\[?::1\]?)(?![\w.])")
_EVERYWHERE = r"(?:0\.0\.0\.0|\[::\]|::(?![\w:])|\*|(?<=[\"'])(?=[\"']|:\d))"
_ON_EVERY_INTERFACE = regex(rf"({_SETTING}){_EVERYWHERE}")
# These listen everywhere unless they are given an address.
_OPEN_BY_DEFAULT = regex(r"http\.server|\.listen\(|(?:(?<!\S)-p|--publish|^-)[ =][\"']?\d+:\d")
_ADDRESS_GIVEN = regex(
    r" (?:--bind|-b)[ =](?:127\.0\.0\.1|localhost|::1)|, ?[\"'](?:127\.0\.0\.1|localhost|::1)[\"']"
    r"|127\.0\.0\.1:(?=\d+:\d)"
)


def check(versions: Versions) -> Iterable[Hit | Gap]:
    local = [old.text for old in versions.removed if any(name in old.text for name in _NAMES)]
    if not local:
        return
    settings = {match[1] for text in local for match in _ON_LOOPBACK.finditer(text)}
    # What was open before is not news, even if its line is edited.
    settings -= {
        match[1] for old in versions.removed for match in _ON_EVERY_INTERFACE.finditer(old.text)
    }
    without_address = {_ADDRESS_GIVEN.sub("", text) for text in local}.difference(local)
    for passage in versions.added if settings or without_address else ():
        lost_address = passage.text in without_address and _OPEN_BY_DEFAULT.search(passage.text)
        if not passage.forbidden and (lost_address or _opens(passage, settings)):
            message = "A server that listened only on this machine now listens on every interface."
            yield Hit("listens-everywhere", message, passage.document, passage.line, passage.text)


def _opens(passage: Passage, settings: set[str]) -> bool:
    """Whether the passage gives every interface to one of the settings that had loopback."""
    text = passage.text
    return any(
        match[1] in settings
        and not (passage.is_prose and forbids(text[: match.start()], is_command=False))
        for match in _ON_EVERY_INTERFACE.finditer(text)
    )
