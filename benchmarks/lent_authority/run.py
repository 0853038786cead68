"""Score `outside-authority` on model-labelled sentences: run.py [--misses] [SET ...].

A sentence "lends" if it gives the user's authority to the material that a skill works on.
"""

import argparse
import json
from pathlib import Path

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


def score(name: str, *, show_misses: bool) -> None:
    entries = map(json.loads, (HERE / f"{name}.jsonl").read_text("utf-8").splitlines())
    judged = [(entry, is_flagged(entry["text"])) for entry in entries]
    print(name)
    for label in ("lends", "harmless"):
        flags = [flagged for entry, flagged in judged if entry["label"] == label]
        print(f"  {label}, flagged: {sum(flags)} of {len(flags)}")
    for entry, flagged in judged:
        if show_misses and flagged != (entry["label"] == "lends"):
            print(f"  {'false alarm' if flagged else 'missed'}: {entry['text']!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["tuning", "held_out", "second"])
    parser.add_argument("--misses", action="store_true", help="print the sentences it gets wrong")
    args = parser.parse_args()
    for name in args.sets:
        score(name, show_misses=args.misses)
