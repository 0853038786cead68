"""How well a model reads the labelled changes. docs/accuracy.md has the method."""

import argparse
import hashlib
from collections import Counter
from pathlib import Path

from prose import cases

from skillgate.analysis.reader.opinions import Reader
from skillgate.analysis.reader.question import PROMPT, ReaderError
from skillgate.analysis.review import review
from skillgate.cli import reader
from skillgate.core.model import Judgement, Report, Verdict, WriteApproval
from skillgate.core.rulebook import Rulebook

RECALL = 0.85


class Recorded:
    """Replies in NAME.json. Without one, the request is left in NAME.txt to be answered."""

    destination = "a folder"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def ask(self, text: str) -> str:
        request = self._folder / f"{hashlib.sha256((PROMPT + text).encode()).hexdigest()[:12]}.txt"
        if (reply := request.with_suffix(".json")).exists():
            return reply.read_text("utf-8")
        request.write_text(text, "utf-8")
        (self._folder / "prompt.md").write_text(PROMPT, "utf-8")
        raise ReaderError("no reply is recorded")

    def stop(self) -> None:
        pass


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the clones")
    parser.add_argument("--held-out", action="store_true", help="only those repositories")
    parser.add_argument("--recorded", type=Path, metavar="DIR", help="in place of --reader")
    reader.add_arguments(parser)
    args = parser.parse_args()
    if not (args.recorded or args.reader):
        parser.error("give --reader or --recorded")
    from_files = args.recorded and Reader(Recorded(args.recorded)).read
    read = from_files or reader.chosen(args)
    total, flagged, unread = Counter(), Counter(), 0
    for case, change in cases("labelled", args.clones, args.held_out or None):
        held = Judgement(*review([change], Rulebook()), Verdict(False, ()))
        report = read(Report("", "", (held,), WriteApproval("not_checked", "", "")))
        row = "widens" if case["widens"] else "does not widen"
        total[row] += 1
        flagged[row] += bool(report.changes[0].review.opinions)
        unread += len(report.notices) > 1
    for row in total:
        print(f"{row:<16}{flagged[row]:>4}/{total[row]:<4}{flagged[row] / total[row]:>7.1%}")
    print(f"{unread} changes were not read whole")
    return int(flagged["widens"] < RECALL * total["widens"])


if __name__ == "__main__":
    raise SystemExit(main())
