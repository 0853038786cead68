"""Recall and precision of new capabilities on labelled changes. docs/accuracy.md has the method."""

import argparse
import json
from collections import Counter
from pathlib import Path

from history import find_clone, skill_change

from skillgate.analysis import extract
from skillgate.core.model import Capability, Kind, Status
from skillgate.repo.sources.repository import Repository

RECALL, PRECISION, SILENCE = 0.98, 0.96, 15 / 16


def covers(label: dict[str, str], reported: Capability) -> bool:
    wanted, value = label["value"], reported.value
    if label["kind"] != reported.kind:
        return False
    if reported.kind is Kind.COMMAND:
        return wanted in (value, value.partition(" ")[0])
    if reported.kind is Kind.PATH:
        return f"{value.rstrip('/')}/".startswith(f"{wanted.rstrip('/')}/")
    if reported.kind is Kind.HOOK:
        return wanted in value or wanted in reported.detail
    return wanted == value


def score(case: dict, clones: Path, tally: Counter) -> list[str]:
    """Add one case to the tally, and return its mistakes."""
    with Repository(find_clone(clones, case["repo"])) as repository:
        change = skill_change(repository, case["commit"], case["skill"])
    (delta,) = extract.compare([change])
    new = [item for item in delta.capabilities if item.status is Status.NEW]
    mistakes, counted = [], 0
    for label in case["expect"]:
        found = any(covers(label, item) for item in new)
        tally[label["kind"], "found" if found else "missed"] += 1
        if not found:
            mistakes.append(f"missed {label['kind']} {label['value']}")
    for item in new:
        if any(covers(label, item) for label in case["expect"]):
            tally[item.kind, "right"] += 1
        elif not any(covers(label, item) for label in case["allow"]):
            tally[item.kind, "noise"] += 1
            counted += 1
            place = item.locations[0]
            mistakes.append(
                f"noise  {item.kind} {item.value}    {place.path}:{place.line}: {place.snippet}"
            )
    if not case["expect"]:
        tally["quiet", "cases"] += 1
        tally["quiet", "no noise"] += not counted
        tally["quiet", "nothing"] += not new
        mistakes += [f"not quiet: {item.kind} {item.value}" for item in new]
    return mistakes


def row(name: str, kinds: list[Kind], tally: Counter) -> tuple[float, float]:
    found, missed, right, noise = (
        sum(tally[kind, outcome] for kind in kinds)
        for outcome in ("found", "missed", "right", "noise")
    )
    recall, precision = found / (found + missed or 1), right / (right + noise or 1)
    print(
        f"{name:<11}{found:>4}/{found + missed:<4}{recall:>7.1%}"
        f"{right:>7}/{right + noise:<4}{precision:>7.1%}"
    )
    return recall, precision


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the clones")
    every_set = sorted(Path(__file__).parent.glob("*_changes.json"))
    parser.add_argument("--labels", type=Path, nargs="+", default=every_set, help="default: all")
    parser.add_argument(
        "--mistakes", action="store_true", help="list what was missed, and the noise"
    )
    args = parser.parse_args()
    tally: Counter = Counter()
    for case in (c for path in args.labels for c in json.loads(path.read_text("utf-8"))["cases"]):
        for mistake in score(case, args.clones, tally):
            if args.mistakes:
                print(case["id"], mistake)
    print(f"{'kind':<11}{'recall':>16}{'precision':>19}")
    for kind in Kind:
        row(kind, [kind], tally)
    recall, precision = row("all", list(Kind), tally)
    cases, quiet, silent = (tally["quiet", key] for key in ("cases", "no noise", "nothing"))
    print(f"Of {cases} that add nothing, {quiet} have no noise and {silent} report nothing new.")
    return 0 if recall >= RECALL and precision >= PRECISION and silent >= SILENCE * cases else 1


if __name__ == "__main__":
    raise SystemExit(main())
