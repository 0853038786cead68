"""What a reviewer signs: an in-toto Statement. docs/approval-format.md defines it."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from skillgate import __version__
from skillgate.core.model import Decision, FetchedPin, Review, Severity, Unit, UnitType
from skillgate.core.regex import regex

FORMAT = 2
WHOLE = "whole"
UNKNOWN_FORMAT = "its type or format is unknown; a newer skillgate may read it"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:skillgate:approval"
_COMMON = ("gate", "reviewer", "note", "time", "nonce")
_RATING = "quorum_severity"
COMMIT = regex(r"|[0-9a-f]{40}|[0-9a-f]{64}")
DIGEST = regex(r"sha256:[0-9a-f]{64}")


def now() -> str:
    """Return the present time, as a statement records it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class MalformedStatementError(ValueError):
    """The bytes are not a statement that this version reads. The message says why."""


@dataclass(frozen=True)
class Subject:
    """A decision on one unit, for the step between two digests. It counts by itself."""

    unit: Unit
    before: str
    after: str
    decision: Decision = Decision.APPROVE
    note: str = ""
    shown: Mapping[str, Any] = field(default_factory=dict)  # the signer's own record
    landed: str = ""  # for what is on the branch already: the commit that brought it, or WHOLE
    fetched: tuple[FetchedPin, ...] = ()

    @classmethod
    def about(cls, review: Review, decision: Decision, note: str, landed: str = "") -> Self:
        # Counts and rule ids alone: no text of the change, and so no secret, is copied.
        shown = {
            "severity": str(review.severity),
            _RATING: str(review.rating),  # Later rules may give another.
            "files": len(review.files),
            "capabilities": Counter(f"{c.status} {c.kind}" for c in review.capabilities),
            "findings": Counter(finding.rule for finding in review.findings),
            "not_analysed": len({gap.path for gap in review.gaps}),
        }
        change = review.change
        if review == Review.skipped(change):
            shown = {}
        step = change.unit, change.before.digest, change.after.digest
        return cls(*step, decision, note, shown, landed, change.fetched)

    @property
    def rating(self) -> Severity:
        """The severity that set the quorum, as the signer saw it."""
        name = str(self.shown.get(_RATING, self.shown.get("severity")))
        return Severity.__members__.get(name.upper(), Severity.CRITICAL)


@dataclass(frozen=True)
class Origin:
    """The commits of the proposal that was signed. Only the audit reads this."""

    # The digests that those commits gave each unit, by the unit's path.
    drafts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_exact: bool = False  # no way of merging the proposal gives a version that is not listed
    authors: Mapping[str, str] = field(default_factory=dict)  # who first changed each unit


@dataclass(frozen=True)
class Statement:
    """The decisions that one reviewer signs in one act."""

    gate: str
    reviewer: str
    subjects: tuple[Subject, ...]
    note: str = ""  # for each subject that has none of its own
    time: str = field(default_factory=now)
    # Signing the same step again, after a revert, must give a statement that is not spent.
    nonce: str = field(default_factory=lambda: os.urandom(16).hex())
    format: int = FORMAT
    ahead_of: str = ""  # the base's commit, if this is to land there before its changes do
    origin: Origin = field(default_factory=Origin)

    @cached_property
    def by_unit(self) -> dict[Unit, Subject]:
        return {subject.unit: subject for subject in self.subjects}

    def encode(self) -> bytes:
        """Return the bytes that are signed and stored."""
        predicate: dict[str, Any] = {"format": FORMAT, "tool": __version__}
        predicate |= {key: getattr(self, key) for key in _COMMON}
        if self.ahead_of:
            predicate["ahead_of"] = self.ahead_of
        if self.origin != Origin():
            predicate["origin"] = {
                "drafts": self.origin.drafts,
                "exact": self.origin.is_exact,
                "authors": self.origin.authors,
            }
        return in_toto(_PREDICATE_TYPE, [_encoded(subject) for subject in self.subjects], predicate)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Read a statement of format 1 or 2. Raises MalformedStatementError."""
        try:
            document = json.loads(content)
            predicate, entries = document["predicate"], document["subject"]
            kind, format = (document["_type"], document["predicateType"]), predicate["format"]
            if kind == (STATEMENT_TYPE, _PREDICATE_TYPE) and format in (1, FORMAT):
                # Format 1 has one subject, and keeps its details in the predicate.
                details = [predicate] if format == 1 else [e["annotations"] for e in entries]
                subjects = tuple(_subject(*pair) for pair in zip(entries, details, strict=True))
                texts = {key: text(predicate[key]) for key in _COMMON}
                ahead_of = matching(COMMIT, predicate.get("ahead_of", ""))
                origin = _origin(predicate["origin"]) if "origin" in predicate else Origin()
                said = cls(
                    subjects=subjects, format=format, ahead_of=ahead_of, origin=origin, **texts
                )
                if not 0 < len(said.by_unit) == len(subjects):
                    raise ValueError("a unit is named twice, or none is")
                return said
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise MalformedStatementError("it is not a well-formed statement") from error
        raise MalformedStatementError(UNKNOWN_FORMAT)


def in_toto(predicate_type: str, subjects: list[Any], predicate: dict[str, Any]) -> bytes:
    """Return the bytes of an in-toto Statement. Every kind of thing that is signed is one."""
    document = {
        "_type": STATEMENT_TYPE,
        "subject": subjects,
        "predicateType": predicate_type,
        "predicate": predicate,
    }
    return json.dumps(document, indent=2).encode() + b"\n"


def in_toto_subject(unit: Unit, digest: str, **annotations: object) -> dict[str, Any]:
    """Return the entry by which a statement names one version of a unit."""
    return {
        "name": unit.path,
        "digest": {"sha256": digest.removeprefix("sha256:")},
        "annotations": {"unit_type": unit.type, **annotations},
    }


def _encoded(subject: Subject) -> dict[str, Any]:
    annotations: dict[str, object] = {
        "before": subject.before,
        "decision": subject.decision,
        "note": subject.note,
        "shown": subject.shown,
    }
    if subject.landed:
        annotations["landed"] = subject.landed
    if subject.fetched:
        annotations["fetched"] = [each._asdict() for each in subject.fetched]
    return in_toto_subject(subject.unit, subject.after, **annotations)


def _subject(entry: Any, details: Any) -> Subject:
    return Subject(
        Unit(UnitType(details["unit_type"]), text(entry["name"])),
        matching(DIGEST, details["before"]),
        matching(DIGEST, "sha256:" + entry["digest"]["sha256"]),
        Decision(details["decision"]),
        text(details["note"]),
        dict(details["shown"]),
        text(details.get("landed", "")),
        tuple(map(_fetched_pin, details.get("fetched", ()))),
    )


def _fetched_pin(entry: Any) -> FetchedPin:
    digests = matching(DIGEST, entry["digest"]), matching(DIGEST, entry["before"])
    return FetchedPin(text(entry["pin"]), *digests, entry["has_pins"] is not False)


def _origin(entry: Any) -> Origin:
    drafts = {
        path: [matching(DIGEST, digest) for digest in digests]
        for path, digests in dict(entry["drafts"]).items()
    }
    authors = {path: text(author) for path, author in dict(entry["authors"]).items()}
    return Origin(drafts, entry["exact"] is True, authors)


def text(value: object) -> str:
    """Return a field that must be a string. Raises TypeError."""
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def matching(form: re.Pattern[str], value: str) -> str:
    """Return a field that must have a form. Raises ValueError or TypeError."""
    if not form.fullmatch(value):
        raise ValueError(value)
    return value
