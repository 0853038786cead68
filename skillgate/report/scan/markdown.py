"""A scan in GitHub's Markdown."""

from collections.abc import Iterator

from skillgate.core.model import Severity
from skillgate.core.model.scan import Scanned
from skillgate.report.markdown.escaping import code, fence, prose, sentence
from skillgate.report.scan import words
from skillgate.report.scan.view import View

_ITEMS_A_UNIT = 3


def render(view: View) -> str:
    return "\n\n".join(_blocks(view)) + "\n"


def _blocks(view: View) -> Iterator[str]:
    yield f"## {prose(words.headline(view))}"
    yield from map(prose, words.context(view))
    if view.rows:
        yield "\n".join(line for unit in view.rows for line in _unit(view, unit))
    if view.scan.unread:
        yield f"### {words.UNREAD}"
        yield "\n".join(f"- {prose(unread.reason)}" for unread in view.scan.unread)
    yield from map(prose, filter(None, (*words.notices(view), words.CAVEAT, words.failure(view))))
    for step in view.steps:
        yield prose(step.purpose)
        yield fence(map(words.command_line, step.commands), "sh")


def _unit(view: View, unit: Scanned) -> Iterator[str]:
    facts = "; ".join((words.tally(unit), *words.facts(view, unit)))
    yield f"- **{unit.severity}** {code(unit.name)}: {prose(facts)}"
    items = words.items(view, unit)
    if not view.is_in_full:
        items = [item for item in items if item.severity >= Severity.MEDIUM][:_ITEMS_A_UNIT]
    yield f"  - In {', '.join(map(code, words.places(unit)))}"
    if view.is_in_full:
        yield from (f"  - {prose(line)}" for line in (unit.digest, *words.remarks(unit)) if line)
    for item in items:
        aside = f" ({prose(item.aside)})" if item.aside and view.is_in_full else ""
        where = f" ({code(words.spot(unit, item.locations[0]))})" if item.locations else ""
        yield f"  - **{item.severity}** {sentence(item.sentence)}{aside}{where}"
    for gap in unit.gaps:
        if view.is_in_full or not gap.inert:
            yield f"  - Not analysed: {code(words.within(unit, gap.path))}: {prose(gap.reason)}"
