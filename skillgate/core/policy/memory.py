"""The [memory] section: what an agent's memory may keep."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from skillgate.core.policy.schema import InvalidValueError

Identifier = Literal["email", "phone", "card", "iban", "national_id", "birth_date"]


@dataclass(frozen=True)
class MemoryPolicy:
    """The `[memory]` section, which says what an agent may remember."""

    refuse_procedures: bool = False  # at write time, through the agent gate's plugin
    require_review_dates: bool = True
    max_review_days: int | None = None  # how far ahead a review date may lie
    require_unconfirmed_mark: bool = True
    allow_identifiers: tuple[Identifier, ...] = ()
    never_store: Mapping[str, str] = field(default_factory=dict)  # patterns, by their label
    volatile: Mapping[str, str] = field(default_factory=dict)  # beside prices and status

    def __post_init__(self) -> None:
        if self.max_review_days is not None and self.max_review_days < 1:
            raise InvalidValueError("max_review_days", "is less than 1", "Give a number of days.")
        for key, patterns in (("never_store", self.never_store), ("volatile", self.volatile)):
            for label, pattern in patterns.items():
                _validate(key, label, pattern)


def _validate(key: str, label: str, pattern: str) -> None:
    cure = "Give a regular expression in single quotes, such as '\\b(Acme|Globex)\\b'."
    try:
        matches_empty_text = re.compile(pattern).search("")
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidValueError(key, f"has a bad pattern for '{label}': {error}", cure) from None
    if matches_empty_text:
        raise InvalidValueError(key, f"has a pattern for '{label}' that matches any entry", cure)
    if "\b" in pattern:
        # In double quotes TOML turns \b into a backspace, and the pattern would never match.
        raise InvalidValueError(key, f"has a backspace in the pattern for '{label}'", cure)
