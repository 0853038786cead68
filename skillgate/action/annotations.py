"""A report as workflow commands, which GitHub pins to the lines of a pull request."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from skillgate.core.model import Judgement, Location, Report, Severity
from skillgate.core.text import visible
from skillgate.report import wording
from skillgate.report.safe import for_logs

Level = Literal["error", "warning", "notice"]

# GitHub keeps this many of each level from a step. The action needs one of each for itself.
_KEPT = 10
_MESSAGE_CHARACTERS = 1000


def annotations(report: Report) -> Iterator[str]:
    """Give an error for each reason to hold, then the most severe things in held changes."""
    held = [j for j in report.in_reading_order if not j.verdict.passed]
    errors = [command("error", reason, "Held") for reason in report.holds] + list(map(_hold, held))
    yield from errors[: _KEPT - 1]

    observed = [wording.observed(judgement.review) for judgement in held]
    items = [item for seen in observed for item in (*seen.gained, *seen.findings)]
    items.sort(key=lambda item: -item.severity)
    warnings = (_item("warning", item) for item in items if item.severity >= Severity.HIGH)
    notices = (_item("notice", item) for item in items if item.severity < Severity.HIGH)
    yield from islice(warnings, _KEPT - 1)
    yield from islice(notices, _KEPT - 1)


def command(level: Level, message: str, title: str, place: Location | None = None) -> str:
    """Return a workflow command, escaped so that no argument can alter it or begin another."""
    properties = {"title": f"skillgate: {title}"}
    if place:
        properties |= {"file": place.path, "line": str(place.line)}
    listed = ",".join(
        f"{key}={_escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{level} {listed}::{_escape(message[:_MESSAGE_CHARACTERS])}"


def _escape(text: str) -> str:
    return for_logs(visible(text)).replace("%", "%25")


def _hold(judgement: Judgement) -> str:
    review = judgement.review
    kept = (Location(diff.path, 1) for diff in review.files if diff.pair.new)
    message = f"{review.change.unit.path}: {' '.join(judgement.verdict.reasons)}"
    return command("error", message, "Held", next(kept, None))


def _item(level: Level, item: wording.Item) -> str:
    # A line of the before tree has no place in the files that GitHub annotates.
    place = next((place for place in item.locations if place.side == "after"), None)
    return command(level, item.in_full, str(item.severity), place)
