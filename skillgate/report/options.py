"""The settings that a format needs besides the report itself."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple


class Run(NamedTuple):
    """The operator and time of a check. An evidence sheet says "unknown" for either if absent."""

    operator: str = ""
    time: datetime | None = None  # with its zone


class Options(NamedTuple):
    colour: bool  # text: use terminal colours
    width: int | None  # text: the column to wrap at, or None not to wrap
    whole_report: str  # Markdown and evidence: an address or file that has the complete diff
    run: Run  # evidence
    fields: Mapping[str, object]  # JSON: more top-level fields
    # Text: a sentence on how to see everything. Without one, nothing is cut or left out.
    how_to_see_all: str = ""
