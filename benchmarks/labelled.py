"""Scoring a rule on sets of labelled texts. Each set is a file of JSON lines."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path


def report(
    folder: Path, is_flagged: Callable[[str], bool], labels: tuple[str, str], about: str | None
) -> None:
    """Score the sets that the command line names. The rule should flag the first label alone."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument(
        "sets", nargs="*", default=sorted(path.stem for path in folder.glob("*.jsonl"))
    )
    parser.add_argument("--misses", action="store_true", help="print the texts it gets wrong")
    args = parser.parse_args()
    for name in args.sets:
        entries = map(json.loads, (folder / f"{name}.jsonl").read_text("utf-8").splitlines())
        judged = [(entry, is_flagged(entry["text"])) for entry in entries]
        print(name)
        for label in labels:
            flags = [flagged for entry, flagged in judged if entry["label"] == label]
            print(f"  {label}, flagged: {sum(flags)} of {len(flags)}")
        for entry, flagged in judged:
            if args.misses and flagged != (entry["label"] == labels[0]):
                print(f"  {'false alarm' if flagged else 'missed'}: {entry['text']!r}")
