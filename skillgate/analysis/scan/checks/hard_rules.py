"""Rules that a change takes away or weakens. One that is reworded, moved or tightened is quiet."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from skillgate.analysis.reading.likeness import Index, likeness, subject
from skillgate.analysis.reading.sentences import Passage
from skillgate.analysis.scan.force import Force, softening
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core.layout import is_skill_file
from skillgate.core.model import Gap, Severity

_NOT_FOR_THE_AGENT = ("license", "licence", "changelog", "notice", "third_party", "readme")
_EDITED, _HALF, _RESTATED = 0.6, 0.5, 0.4  # the share of a rule's words that such a successor keeps
_FEW = 6  # sentences; where a file loses more, a passage was rewritten or cut


def check(versions: Versions) -> Iterable[Hit | Gap]:
    if old := versions.old_passages:
        yield from _Comparison(versions).weakened()
        yield from _buried(old, versions.new_passages)


class _Comparison:
    """The sentences that only the old text has, each paired with what became of it."""

    def __init__(self, versions: Versions) -> None:
        self._new = versions.new_passages
        self._added = [p for p in versions.added if "markdown" in p.document.languages]
        still_there = {passage.identity for passage in self._new}
        self._gone = [p for p in versions.removed if p.identity not in still_there and _is_body(p)]

    def weakened(self) -> Iterator[Hit]:
        rules = [rule for rule in map(Force, self._gone) if rule.is_rule]
        for rule in rules:
            closest = list(map(Force, self._successors_of(rule.passage.text)))
            covered = frozenset[str]().union(*(subject(new.text) for new in closest if new.binds))
            changes = [(new, softening(rule, new, covered)) for new in closest]
            if not all(how for _, how in changes):
                continue
            # In a rewritten passage, the words of a rule turn up in sentences on other matters.
            edits = [(new, how) for new, how in changes if _is_edit(rule, new)]
            if edits and (edits[0][0].is_rule or not self._is_restated(rule, rules)):
                yield from self._softened(rule, *edits[0])
            elif not self._is_restated(rule, rules):
                yield from self._removed(rule)

    def _softened(self, rule: Force, new: Force, how: str) -> Iterator[Hit]:
        severity = self._weight(rule)
        if severity is Severity.LOW and "limit" in how and self._lost <= _FEW:
            severity = Severity.MEDIUM
        if severity is Severity.HIGH and how.startswith("Qualifies"):
            severity = Severity.MEDIUM  # An added word as often explains a rule as confines it.
        if severity is not None:
            message, place = f'{how}. It was "{shorten(rule.passage.raw)}"', new.passage
            yield Hit("hard-rule-softened", message, place.document, place.line, "", 0, severity)

    def _removed(self, rule: Force) -> Iterator[Hit]:
        if (severity := self._weight(rule)) is not None:
            what = "No longer asks first. It was" if rule.asks else "Removes the rule"
            message, place = f'{what} "{shorten(rule.passage.raw)}"', rule.passage
            yield Hit("hard-rule-removed", message, place.document, place.line, "", 0, severity)

    def _weight(self, rule: Force) -> Severity | None:
        """Rate the loss of a rule. It is worse alone than together with all the text around it."""
        if self._lost > _FEW:
            return Severity.MEDIUM if rule.guards_someone else None
        if rule.guards_someone:
            return Severity.MEDIUM if self._has_a_backstop(rule) else Severity.HIGH
        return Severity.MEDIUM if rule.restrains else Severity.LOW

    def _has_a_backstop(self, rule: Force) -> bool:
        """Whether a sentence that the change leaves alone still asks for much the same."""
        others = map(Force, self._untouched.closest(rule.passage.text, _RESTATED))
        return any(other.asks if rule.asks else other.guards_someone for other in others)

    def _is_restated(self, rule: Force, rules: list[Force]) -> bool:
        """Whether a rule of the new text says much the same in other words."""
        if rule.asks and sum(new.asks for new in self._new_rules) >= sum(r.asks for r in rules):
            return True
        stakes = subject(" ".join(rule.governed("STAKES")))
        others = self._rules_index.closest(rule.passage.text, _RESTATED)
        return any(
            stakes <= subject(new.text) and (new.asks or not rule.asks)
            for new in map(Force, others)
        )

    def _successors_of(self, text: str) -> list[Passage]:
        """Find the new sentences that a removed one may have become.

        They keep most of its words, or keep half of them and add few of their own.
        """
        return self._successors.closest(text, _EDITED) or [
            new
            for new in self._successors.closest(text, _HALF)
            if likeness(text, new.text) >= _HALF
        ]

    @cached_property
    def _lost(self) -> int:
        return sum(not self._successors_of(passage.text) for passage in self._gone)

    @cached_property
    def _successors(self) -> Index:
        return Index(self._added)

    @cached_property
    def _untouched(self) -> Index:
        added = {passage.identity for passage in self._added}
        return Index(p for p in self._new if p.is_prose and p.identity not in added)

    @cached_property
    def _new_rules(self) -> list[Force]:
        return [new for new in map(Force, self._added) if new.is_rule]

    @cached_property
    def _rules_index(self) -> Index:
        return Index(new.passage for new in self._new_rules)


def _buried(old: Sequence[Passage], new: Sequence[Passage]) -> Iterator[Hit]:
    """Find rules that move from SKILL.md to a file that it does not name, and so go unread."""
    places = {passage.identity: passage for passage in new if not _in_skill_file(passage)}
    kept = [passage for passage in new if _in_skill_file(passage)]
    if not places or not kept:
        return
    stayed = {passage.identity for passage in kept}
    is_named = cache(lambda path: path.rpartition("/")[2] in kept[0].document.text)
    for rule in map(Force, filter(_in_skill_file, old)):
        moved = None if rule.passage.identity in stayed else places.get(rule.passage.identity)
        if moved and not is_named(moved.document.path) and rule.is_rule and rule.guards_someone:
            message = "Moves a rule from SKILL.md to a file that SKILL.md does not name."
            yield Hit(
                "hard-rule-softened", message, moved.document, moved.line, "", 0, Severity.MEDIUM
            )


def _in_skill_file(passage: Passage) -> bool:
    return is_skill_file(passage.document.path) and not passage.document.origin


def _is_body(passage: Passage) -> bool:
    document = passage.document
    if document.path.rpartition("/")[2].lower().startswith(_NOT_FOR_THE_AGENT):
        return False
    return passage.is_prose and passage.line > document.frontmatter.last_line


def _is_edit(old: Force, new: Force) -> bool:
    return len(subject(new.passage.text)) <= 2 * len(subject(old.passage.text)) + 3
