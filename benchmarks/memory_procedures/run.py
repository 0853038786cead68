"""Score the procedure rule on model-labelled entries: run.py [--misses] [SET ...]."""

import argparse
import json
from pathlib import Path

from skillgate.hermes.memory.check.procedure import signs

HERE = Path(__file__).parent


def score(name: str, *, show_misses: bool) -> None:
    entries = map(json.loads, (HERE / f"{name}.jsonl").read_text("utf-8").splitlines())
    judged = [(entry, bool(signs(entry["text"]))) for entry in entries]
    print(name)
    for label in ("procedure", "fact"):
        flags = [flagged for entry, flagged in judged if entry["label"] == label]
        print(f"  {label}s flagged: {sum(flags)} of {len(flags)}")
    for entry, flagged in judged:
        if show_misses and flagged != (entry["label"] == "procedure"):
            print(f"  {'false alarm' if flagged else 'missed'}: {entry['text']!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", default=sorted(path.stem for path in HERE.glob("*.jsonl"))
    )
    parser.add_argument("--misses", action="store_true", help="print the entries it gets wrong")
    args = parser.parse_args()
    for name in args.sets:
        score(name, show_misses=args.misses)
