"""Findings: whatever else a change introduces that is worth a look.

Each scanner gives hits for the old and the new version of the changed files, and only a hit that
the old version cannot account for is reported.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

from skillgate.model import Change, Finding, Gap
from skillgate.parallel import Job
from skillgate.reading.document import Document
from skillgate.rulebook import Rulebook
from skillgate.scan import custom
from skillgate.scan.checks import files, identity, patterns
from skillgate.scan.checks.identity import Names
from skillgate.scan.findings import summarise
from skillgate.scan.hits import Hit
from skillgate.scan.secrets.detection import Secret, find_secrets
from skillgate.scan.secrets.redaction import redact_review
from skillgate.scan.versions import Inspection, Outcome

if TYPE_CHECKING:
    from skillgate.scan.tools import Programs

__all__ = ["Names", "Scan", "Scanned", "redact_review", "validate"]


@dataclass(frozen=True)
class Scanned:
    findings: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()
    secrets: tuple[Secret, ...] = ()  # on either side, to be masked wherever they are quoted


class Scan:
    """One run of the scanners. Entering starts those that are programs; leaving stops them."""

    def __init__(self, changes: Sequence[Change], rules: Rulebook, names: Names) -> None:
        self._names = names
        self._custom = custom.load(rules)
        self._inspections = [Inspection(change) for change in changes]
        self._searcher = patterns.Searcher((*patterns.builtin_patterns(), *self._custom.patterns))
        self._secrets_in = cache(find_secrets)
        self._programs: Programs | None = None
        self._texts = {
            each: Job(partial(self._read, each), each.change.text_bytes)
            for each in self._inspections
        }
        self._bandits = {
            each: Job(partial(self._bandit, each), each.python_characters)
            for each in self._inspections
        }

    def __enter__(self) -> Self:
        scripts = [s for each in self._inspections for s in (*each.new_scripts, *each.old_scripts)]
        if scripts:
            from skillgate.scan.tools import Programs

            self._programs = Programs(scripts, self._custom.semgrep)
        return self

    def __exit__(self, *_: object) -> None:
        if self._programs:
            self._programs.close()
        # The jobs refer back to this, which would keep every document until the next collection.
        self._texts.clear()
        self._bandits.clear()

    @property
    def jobs(self) -> list[Job[Any]]:
        """The work of `results` that can be done elsewhere: each kind together, largest last."""
        kinds: list[Iterable[Job[Any]]] = [self._texts.values(), self._bandits.values()]
        return [job for jobs in kinds for job in sorted(jobs, key=lambda job: job.size)]

    @property
    def documents(self) -> Iterator[Document]:
        """What the results of `jobs` refer to."""
        return (document for each in self._inspections for document in each.documents)

    def results(self) -> list[Scanned]:
        """One result for each change, in order."""
        return [self._result(inspection) for inspection in self._inspections]

    def _read(self, inspection: Inspection) -> tuple[Outcome, list[Secret]]:
        outcome = inspection.read_text(self._searcher, self._secrets_in)
        outcome.extend(inspection.read_packed())
        changed = (
            file for pair in inspection.change.pairs for file in (pair.old, pair.new) if file
        )
        return outcome, [secret for file in changed for secret in self._secrets_in(file.text or "")]

    def _bandit(self, inspection: Inspection) -> Outcome:
        return inspection.run(self._programs.bandit) if self._programs else Outcome()

    def _result(self, inspection: Inspection) -> Scanned:
        change = inspection.change
        # Names are read from Git, through pipes that only this process may use.
        hits: list[Hit] = [*files.inspect(change), *identity.inspect(change, self._names)]
        outcome = Outcome(hits)
        text, secrets = self._texts[inspection].result
        outcome.extend(text)
        outcome.extend(self._bandits[inspection].result)
        if self._programs:
            outcome.extend(inspection.run(self._programs.semgrep))
        findings = summarise(outcome.hits, self._custom.rules)
        return Scanned(tuple(findings), tuple(outcome.gaps), tuple(secrets))


def validate(rules: Rulebook) -> None:
    """Raise PolicyError if a repository's own rules cannot be used."""
    custom.load(rules)
