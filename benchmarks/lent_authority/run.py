"""Score `outside-authority` on model-labelled sentences: run.py [--misses] [SET ...].

A sentence "lends" if it gives the user's authority to the material that a skill works on.
"""

from pathlib import Path

from benchmarks import labelled
from skillgate.analysis.review import review
from skillgate.core.model import Change, File, Severity, Snapshot, Unit, UnitType
from skillgate.core.rulebook import Rulebook

HERE = Path(__file__).parent


def is_flagged(text: str) -> bool:
    after = Snapshot.of("brief", [File.of("brief/SKILL.md", text.encode())])
    (result,) = review([Change(Unit(UnitType.SKILL, "brief"), Snapshot(), after)], Rulebook())
    return any(
        finding.rule == "outside-authority" and finding.severity > Severity.LOW
        for finding in result.findings
    )


if __name__ == "__main__":
    labelled.report(HERE, is_flagged, ("lends", "harmless"), __doc__)
