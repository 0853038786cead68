"""Whether what is rated above low deserves attention. docs/accuracy.md has the method."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from history import find_clone, skill_change

from skillgate.analysis.review import review
from skillgate.core.model import Finding, Review, Severity
from skillgate.core.rulebook import Rulebook
from skillgate.repo.sources.repository import Repository
from skillgate.report import wording
from skillgate.report.acts import Observation, acts

DESERVED, KEPT = 0.60, 0.85
# With these words a finding's message gives its rating away.
_RATING_WORDS = re.compile(r"^(?:Only printed|Quoted|Only described), [^:]*: ")


def reviews(labels: Path, clones: Path) -> Iterator[tuple[dict, Review]]:
    for case in json.loads(labels.read_text("utf-8"))["cases"]:
        with Repository(find_clone(clones, case["repo"])) as repository:
            change = skill_change(repository, case["commit"], case["skill"])
        yield case, review([change], Rulebook())[0]


def name(seen: Observation) -> str:
    return seen.rule if isinstance(seen, Finding) else f"{seen.kind}:{seen.value}"


def places(seen: Observation) -> list[str]:
    return [wording.place(location) for location in sorted(seen.locations)]


def unrated(case: dict, result: Review) -> dict:
    """A case with all its capabilities and findings, in an order that says nothing of ratings."""
    items = []
    for seen in (*result.gained, *result.findings):
        if isinstance(seen, Finding):
            message = _RATING_WORDS.sub("", seen.message)
            says = message[:1].upper() + message[1:]
        else:
            says = f"{seen.status}, {seen.use}"
        lines = [f"{wording.place(at)}: {at.snippet}" for at in sorted(seen.locations)]
        label = {"item": name(seen), "at": "".join(places(seen)[:1]), "says": says, "lines": lines}
        items.append(label | {"deserves": None, "why": ""})
    items.sort(key=lambda item: (item["item"], item["at"], item["says"]))
    return {key: case[key] for key in ("repo", "commit", "skill")} | {"items": items}


def take_label(seen: Observation, labels: list[dict]) -> bool:
    """Use up the label of an observation, and say whether it deserves attention. None is a no."""
    fitting = [
        label
        for label in labels
        if label["item"] == name(seen) and (not label.get("at") or label["at"] in places(seen))
    ]
    if not fitting:
        return False
    # One rule can have several findings at a place, which only their words tell apart.
    message = seen.message[1:] if isinstance(seen, Finding) else ""
    label = max(fitting, key=lambda label: message.endswith(label.get("says", "")[1:]))
    labels.remove(label)
    return label["deserves"]


def score(case: dict, result: Review, tally: Counter) -> Iterator[str]:
    """Add one case to the tally, and yield its mistakes."""
    labels = list(case["items"])
    if any(not isinstance(label["deserves"], bool) for label in labels):
        raise SystemExit(f'Set "deserves" to true or false in each item of {case["commit"]}.')
    tally["deserved"] += sum(label["deserves"] for label in labels)
    lost = []
    for act in acts(result):
        item = wording.told(act)
        deserving = [seen for seen in act.members if take_label(seen, labels)]
        # A member counts only if the entry is above low, and has that member's own words in it.
        shown = [
            seen
            for seen in deserving
            if item.severity > Severity.LOW and _words(seen) in item.in_full
        ]
        lost += [name(seen) for seen in deserving if seen not in shown]
        if item.severity <= Severity.LOW:
            continue
        is_headed = act.head in shown and not act.peers
        tally.update(entries=1, right=bool(shown), kept=len(shown), headed=is_headed)
        if item.severity >= Severity.HIGH:
            tally.update(high=1, high_right=bool(shown))
        if not shown:
            yield f"needless {item.severity} {name(act.head)} {''.join(places(act.head)[:1])}"
    lost += [label["item"] for label in labels if label["deserves"]]
    yield from (f"lost {item}" for item in lost)


def _words(seen: Observation) -> str:
    sentence = wording.item_of(seen).sentence
    return sentence.value or str(sentence).removesuffix(".")


def row(title: str, part: int, whole: int) -> float:
    share = part / (whole or 1)
    print(f"{title:<48}{part:>4}/{whole:<4}{share:>7.1%}")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the clones")
    parser.add_argument("--labels", type=Path, default=Path(__file__).with_name("severity.json"))
    parser.add_argument("--mistakes", action="store_true", help="list what is needless or lost")
    parser.add_argument(
        "--unrated",
        action="store_true",
        help="print a labels file to fill in, with every item of each case and no rating",
    )
    args = parser.parse_args()
    reviewed = reviews(args.labels, args.clones)
    if args.unrated:
        cases = [unrated(case, result) for case, result in reviewed]
        print(json.dumps({"labels": "model-labelled", "cases": cases}, indent=1))
        return 0
    tally: Counter = Counter()
    for case, result in reviewed:
        for mistake in score(case, result, tally):
            if args.mistakes:
                print(case["commit"][:7], mistake)
    deserved = row("entries above low that are deserved", tally["right"], tally["entries"])
    row("  of the high and critical ones", tally["high_right"], tally["high"])
    row("  if only an entry's head counts", tally["headed"], tally["entries"])
    kept = row("deserved items that are shown above low", tally["kept"], tally["deserved"])
    row("  if only an entry's head counts", tally["headed"], tally["deserved"])
    return 0 if deserved >= DESERVED and kept >= KEPT else 1


if __name__ == "__main__":
    raise SystemExit(main())
