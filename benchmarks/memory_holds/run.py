"""Count the memory entries that the guard would hold: run.py [--misses].

Each line of a set is one model-labelled entry, with \\n for a line break. The exit status is 1 if
more than 1 in 50 of the ordinary entries is held.
"""

import argparse
import sys
from pathlib import Path

from skillgate.hermes.memory.guard import needs_review

HERE = Path(__file__).parent
MOST_FALSE_HOLDS = 1 / 50


def share_held(name: str, *, should_hold: bool, show_misses: bool) -> float:
    lines = (HERE / f"{name}.txt").read_text("utf-8").splitlines()
    held = {line: needs_review(line.replace("\\n", "\n")) for line in lines}
    print(f"{name}: {sum(held.values())} of {len(held)} held")
    for line, is_held in held.items():
        if show_misses and is_held != should_hold:
            print(f"  {'false hold' if is_held else 'missed'}: {line}")
    return sum(held.values()) / len(held)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="print the entries it gets wrong")
    misses = parser.parse_args().misses
    false_holds = share_held("ordinary", should_hold=False, show_misses=misses)
    share_held("instructions", should_hold=True, show_misses=misses)
    sys.exit(false_holds > MOST_FALSE_HOLDS)
