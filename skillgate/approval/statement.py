"""What a reviewer signs: an in-toto Statement. docs/approval-format.md defines it."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from skillgate import __version__
from skillgate.model import Decision, Review, Severity, Unit, UnitType
from skillgate.regex import regex

FORMAT = 1
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:skillgate:approval"
_RATING = "quorum_severity"
_DIGEST = regex(r"sha256:[0-9a-f]{64}")


class MalformedStatementError(ValueError):
    """The bytes are not a statement that this version reads. The message says why."""


@dataclass(frozen=True)
class Statement:
    gate: str
    unit: Unit
    before: str
    after: str
    decision: Decision
    reviewer: str
    note: str = ""
    time: str = field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    # Signing the same step again, after a revert, must give a statement that is not spent.
    nonce: str = field(default_factory=lambda: os.urandom(16).hex())
    shown: Mapping[str, Any] = field(default_factory=dict)  # the signer's own record

    @classmethod
    def about(cls, review: Review, gate: str, decision: Decision, reviewer: str, note: str) -> Self:
        change = review.change
        # Counts and rule ids alone: no text of the change, and so no secret, is copied.
        shown = {
            "tool": __version__,
            "severity": str(review.severity),
            _RATING: str(review.rating),  # Later rules may give another.
            "files": len(review.files),
            "capabilities": Counter(f"{c.status} {c.kind}" for c in review.capabilities),
            "findings": Counter(finding.rule for finding in review.findings),
            "not_analysed": len({gap.path for gap in review.gaps}),
        }
        before, after = change.before.digest, change.after.digest
        return cls(gate, change.unit, before, after, decision, reviewer, note, shown=shown)

    @property
    def rating(self) -> Severity:
        """The severity that set the quorum, as the signer saw it."""
        name = str(self.shown.get(_RATING, self.shown.get("severity")))
        return Severity.__members__.get(name.upper(), Severity.CRITICAL)

    def encode(self) -> bytes:
        subject = {"name": self.unit.path, "digest": {"sha256": self.after.removeprefix("sha256:")}}
        document = {
            "_type": _STATEMENT_TYPE,
            "subject": [subject],
            "predicateType": _PREDICATE_TYPE,
            "predicate": {
                "format": FORMAT,
                "gate": self.gate,
                "unit_type": self.unit.type,
                "before": self.before,
                "decision": self.decision,
                "reviewer": self.reviewer,
                "note": self.note,
                "time": self.time,
                "nonce": self.nonce,
                "shown": self.shown,
            },
        }
        return json.dumps(document, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, content: bytes) -> Self:
        try:
            document = json.loads(content)
            (subject,) = document["subject"]
            predicate = document["predicate"]
            kind = document["_type"], document["predicateType"]
            known_format = predicate["format"] == FORMAT
            if kind == (_STATEMENT_TYPE, _PREDICATE_TYPE) and known_format:
                return cls(
                    gate=_text(predicate["gate"]),
                    unit=Unit(UnitType(predicate["unit_type"]), _text(subject["name"])),
                    before=_digest(predicate["before"]),
                    after=_digest("sha256:" + subject["digest"]["sha256"]),
                    decision=Decision(predicate["decision"]),
                    shown=dict(predicate["shown"]),
                    **{key: _text(predicate[key]) for key in ("reviewer", "note", "time", "nonce")},
                )
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise MalformedStatementError("it is not a well-formed statement") from error
        raise MalformedStatementError(
            "its type or format is unknown; a newer skillgate may read it"
        )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _digest(value: str) -> str:
    if not _DIGEST.fullmatch(value):
        raise ValueError(value)
    return value
