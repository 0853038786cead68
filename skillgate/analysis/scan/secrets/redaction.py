"""Masking secrets, and nothing around them.

An author chooses what looks like a secret. So text that is also used as a host, command, path or
package is never masked, and the policy is applied to values as they were before masking.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from skillgate.analysis.scan.secrets.detection import PLAIN_PASSWORD, Secret, find_secrets, is_name
from skillgate.core.model import Capability, FileDiff, Hunk, Kind, Location, Review
from skillgate.core.regex import regex

MASK = "[redacted]"

# A shorter value could also be a command or a variable, so it is masked only where it is assigned.
_DISTINCTIVE = 16
_STEM = 8
_FEW_STEMS = 100  # searching a line for each of these is quicker than trying each position
_WORD = regex(rf"[\w+/=.:!@#%^*~-]{{{_STEM},}}", re.ASCII)
_CUT_MARKS = ". …"
_NAMED = (Kind.NETWORK, Kind.COMMAND, Kind.PATH, Kind.DEPENDENCY)
_PUNCTUATION = regex(r"[\W_]+")
_PIECE = regex(r"[^/@=:#$ ]+")


def redact(text: str) -> str:
    """Mask each secret in a text. Do so before shortening the text, never after."""
    return _mask(text, ((secret.start, secret.end) for secret in find_secrets(text)))


def _mask(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join((*parts, text[position:]))


class Redactor:
    """Masks known secrets where they are quoted without the context that gave them away."""

    def __init__(self, secrets: Iterable[Secret], uses: Iterable[Capability] = ()) -> None:
        self._names = {_plain(_name_of(use)) for use in uses if use.kind in _NAMED} - {""}
        self._all_names = " ".join(self._names)
        unused = [secret for secret in secrets if not self._is_used(secret.value)]
        self._passwords = {secret.value for secret in unused if secret.kind == PLAIN_PASSWORD}
        # Plain words are masked only beside their name. Anywhere else they may be prose or code.
        self._values = {secret.value for secret in unused if secret.kind != PLAIN_PASSWORD}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._by_stem: dict[str, str] = {}
        self._lowered = {value.lower() for value in self._values if len(value) >= _DISTINCTIVE}
        for value in self._lowered:
            self._lengths[value[:_STEM]].add(len(value))
            self._by_stem[value[:_STEM]] = value

    def line(self, text: str) -> str:
        """Mask a whole line of a file."""
        # Only the whole file shows whether a plain word is a password or a variable.
        found = (
            s for s in find_secrets(text) if s.kind != PLAIN_PASSWORD or s.value in self._passwords
        )
        return _mask(text, self._spans(text, found))

    def quotation(self, text: str) -> str:
        """Mask a text that may have been cut in the middle of a secret."""
        return _mask(text, (*self._spans(text, find_secrets(text)), *self._cut_spans(text)))

    def _is_used(self, value: str) -> bool:
        """Whether a value is part of a host, command, path or package in use, or holds one."""
        pieces = map(_plain, _PIECE.findall(value))
        return _plain(value) in self._all_names or not self._names.isdisjoint(pieces)

    def _spans(self, text: str, found: Iterable[Secret]) -> Iterator[tuple[int, int]]:
        yield from ((each.start, each.end) for each in found if not self._is_used(each.value))
        if not self._values:
            return
        # The short last line of a private key has no context of its own.
        if (alone := text.strip(" \t\r\"',")) in self._values and len(alone) % 4 == 0:
            yield text.index(alone), text.index(alone) + len(alone)
        if len(self._lengths) < _FEW_STEMS and not any(
            map(text.lower().__contains__, self._lengths)
        ):
            return
        for match in _WORD.finditer(text):
            word = match[0].lower()
            for index in range(len(word) - _DISTINCTIVE + 1):
                for length in self._lengths.get(word[index : index + _STEM], ()):
                    start, end = match.start() + index, match.start() + index + length
                    if word[index : index + length] in self._lowered and not is_name(text, end):
                        yield start, end

    def _cut_spans(self, text: str) -> Iterator[tuple[int, int]]:
        if not self._lowered:
            return
        end = len(text.rstrip(_CUT_MARKS))
        for start in range(max(0, end - 400), end - _STEM + 1):
            known = self._by_stem.get(text[start : start + _STEM].lower(), "")
            if known and known.startswith(text[start:end].lower()):
                yield start, end
        start = len(text) - len(text.lstrip(_CUT_MARKS))
        if start and (first := _WORD.match(text, start)):
            tail = first[0].lower()
            if any(value.endswith(tail) for value in self._lowered):
                yield first.span()


def _name_of(use: Capability) -> str:
    """Return a capability's name, without a package's registry or a program's subcommand."""
    if use.kind is Kind.DEPENDENCY:
        return use.value.partition(":")[2]
    return use.value.partition(" ")[0] if use.kind is Kind.COMMAND else use.value


def _plain(name: str) -> str:
    """Drop a name's case and punctuation, since extraction may have changed them."""
    return _PUNCTUATION.sub("", name).lower()


def redact_review(review: Review, secrets: Sequence[Secret], uses: Iterable[Capability]) -> Review:
    """Mask the secrets in a review's diff, and in everything that quotes a file."""
    redactor = Redactor(secrets, (*uses, *review.capabilities))
    mask = cache(redactor.quotation)

    def places(locations: tuple[Location, ...]) -> tuple[Location, ...]:
        return tuple(replace(place, snippet=mask(place.snippet)) for place in locations)

    return replace(
        review,
        files=tuple(_diff(diff, redactor) for diff in review.files) if secrets else review.files,
        capabilities=tuple(
            replace(
                c,
                value=mask(c.value),
                unmasked=c.value,
                detail=mask(c.detail),
                locations=places(c.locations),
            )
            for c in review.capabilities
        ),
        findings=tuple(
            replace(f, message=mask(f.message), locations=places(f.locations))
            for f in review.findings
        ),
        gaps=tuple(replace(gap, reason=mask(gap.reason)) for gap in review.gaps),
    )


def _diff(diff: FileDiff, redactor: Redactor) -> FileDiff:
    def masked(hunk: Hunk) -> Hunk:
        texts = [line.text for line in hunk.lines]
        if (shown := list(map(redactor.line, texts))) == texts:
            return hunk
        return Hunk(tuple(x._replace(text=text) for x, text in zip(hunk.lines, shown, strict=True)))

    def whole() -> list[str]:
        return list(map(redactor.line, diff.whole()))

    return replace(diff, hunks=tuple(map(masked, diff.hunks)), whole=whole)
