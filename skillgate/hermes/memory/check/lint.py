"""The rules that judge one entry at a time."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from skillgate.core.model import Finding, Location
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.hermes.memory import rules
from skillgate.hermes.memory.check import procedure, sensitive
from skillgate.hermes.memory.store import Entry

_DATE_FORMATS = ("%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y")
_SNIPPET = 160


class _Observation(NamedTuple):
    rule: str
    words: str
    offset: int = 0


def lint(entry: Entry, policy: MemoryPolicy, today: date) -> list[Finding]:
    """Check one entry, and give at most one finding for each thing that is wrong with it."""
    text = rules.plain(entry.text)
    observed = list(_never_stored(text, policy))
    if signs := procedure.signs(text):
        words = f"This entry is a procedure: it has {procedure.describe(signs)}."
        observed.append(_Observation("memory-procedure", words))
    # A statement of the policy speaks of prices and rumours without holding any.
    if not procedure.states_policy(text):
        observed += [*_review(text, policy, today), *_unconfirmed(text, policy)]
    first = {item.words: item for item in reversed(observed)}
    return [
        rules.finding(item.rule, item.words, locate(entry, policy, item.offset))
        for item in reversed(first.values())
    ]


def locate(entry: Entry, policy: MemoryPolicy, offset: int = 0) -> Location:
    """Return the place of `offset` in an entry, quoted with everything sensitive masked."""
    index = rules.plain(entry.text).count("\n", 0, offset)
    snippet = " ".join(" ".join(sensitive.mask(entry.text, policy).split("\n")[index:]).split())
    if len(snippet) > _SNIPPET:
        snippet = snippet[: _SNIPPET - 1] + "…"
    # A staged write is JSON, whose lines are not the entry's.
    line = entry.line if entry.path.endswith(".json") else entry.line + index
    return Location(entry.path, line, snippet)


def _never_stored(text: str, policy: MemoryPolicy) -> Iterator[_Observation]:
    for item in sensitive.find(text, policy):
        yield _Observation(item.rule, f"This entry holds {item.what}.", item.start)
    for what, pattern in rules.table("retention")["raw_output"].items():
        if match := rules.compiled(pattern).search(text):
            yield _Observation("memory-raw-output", f"This entry holds {what}.", match.start())


def _review(text: str, policy: MemoryPolicy, today: date) -> Iterator[_Observation]:
    written = rules.pattern("retention", "review_date").finditer(text)
    due = min(filter(None, (_parse_date(match[1]) for match in written)), default=None)
    if due and due < today:
        yield _Observation("memory-review-overdue", f"This entry was due for review on {due}.")
        return
    if not policy.require_review_dates:
        return
    if due is None:
        fault = "no review date"
    elif policy.max_review_days and (due - today).days > policy.max_review_days:
        fault = f"no review date within {policy.max_review_days} days"
    else:
        return
    for what, pattern in {**rules.table("retention")["volatile"], **policy.volatile}.items():
        if match := rules.compiled(pattern).search(text):
            words = f"This entry holds a fact that will change ({what}) and has {fault}."
            yield _Observation("memory-volatile", words, match.start())
            return


def _unconfirmed(text: str, policy: MemoryPolicy) -> Iterator[_Observation]:
    hedge = policy.require_unconfirmed_mark and rules.pattern("retention", "hedge").search(text)
    if hedge and not rules.pattern("retention", "marked_unconfirmed").search(text):
        words = f'This entry is a guess ("{hedge[0]}") that is not marked as one.'
        yield _Observation("memory-unconfirmed", words, hedge.start())


def _parse_date(text: str) -> date | None:
    for layout in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, layout).date()
    return None
