"""skillgate's own analyser. It loads its parsers and scanners only when it is first asked."""

from collections.abc import Sequence
from importlib import import_module

from skillgate.core.analyser import Analyser, Neighbours
from skillgate.core.model import Change, Review
from skillgate.core.rulebook import Rulebook

_NEEDED_BY_MOST = (
    "skillgate.analysis.review",
    "skillgate.analysis.extract.formats.markdown",
    "skillgate.analysis.extract.languages.shell",
    "yaml",
)


class _BuiltIn:
    def review(
        self, changes: Sequence[Change], rules: Rulebook, neighbours: Neighbours
    ) -> list[Review]:
        from skillgate.analysis.review import review

        return review(changes, rules, neighbours)

    def capabilities(self, changes: Sequence[Change]) -> list[Review]:
        from skillgate.analysis.review import capabilities

        return capabilities(changes)

    def validate(self, rules: Rulebook) -> None:
        if rules.custom:
            from skillgate.analysis.scan import custom

            custom.load(rules)

    def load(self) -> None:
        for module in _NEEDED_BY_MOST:
            import_module(module)


ANALYSER: Analyser = _BuiltIn()
