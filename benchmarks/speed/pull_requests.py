"""The rows for real work: commits in a row of one repository, each tried as a pull request."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.rows import Bench, Result, check_of, within
from benchmarks.speed.timing import Command, median_seconds
from benchmarks.speed.workloads import SKILLGATE, Workload, generated_skill
from skillgate.core.layout import APPROVALS

_FIRST, _LAST = "15ab6f76", "925b4ef7"  # of EveryInc/compound-engineering-plugin
_MOVED = 30
_BASE = "--base=main"


def pull_requests(bench: Bench) -> Iterator[Result]:
    work, typo = bench.workload("pull-requests"), bench.workload("typo")
    typo.write(generated_skill(0))
    typo.commit_base()
    typo.append("skills/skill-0/SKILL.md", "A typo.\n")
    proposals = list(work.replay(bench.everyinc, _FIRST, _LAST))
    checks = [
        Command([SKILLGATE, "check", *selectors], work.top, lambda status, _: status in (0, 1))
        for selectors in proposals
    ]
    small, *seconds = median_seconds([check_of(typo, 1, runs=5), *checks], bench.turns)
    title = f"{len(proposals)} real pull requests"
    yield within(f"{title}, the median", statistics.median(seconds), "a typo", small, 3)
    yield within(f"{title}, the slowest", max(seconds), "a typo", small, 10)

    yield from _reviewed(work, proposals, title, bench.scratch / "comment.md")
    yield _at_most(f"{_MOVED} moved skills: groups to read", _groups_of_a_move(bench), 1)


def _reviewed(
    work: Workload, proposals: list[tuple[str, ...]], title: str, markdown: Path
) -> Iterator[Result]:
    """Check, sign and merge each pull request in turn, and audit the history that results."""
    groups = aside = cut = held = 0
    work.start_at(proposals[0][1])
    for *_, head in proposals:
        work.propose(head)
        output = work.skillgate("check", _BASE, "--format=json", f"--also=markdown={markdown}")
        changes = json.loads(output)["changes"]
        groups += len({change["group"] for change in changes})
        files = [file["path"] for change in changes for file in change["files"]]
        aside += sum(path.startswith(("tests/", "docs/")) for path in files)
        cut += "Incomplete: do not sign" in markdown.read_text("utf-8")
        held += len(changes)
        if changes:
            work.skillgate("sign", _BASE, "--key", work.key, "--change", *_ids(changes))
            work.commit()
        work.merge()
    steps = json.loads(work.skillgate("audit", "--head=main", "--format=json"))["steps"]
    signed = sum(step["state"] == "signed" for step in steps)
    signatures = len(list((work.top / APPROVALS).rglob("*.sig")))
    yield _at_most(f"{title}: signatures", signatures, 14)
    yield _at_most(f"{title}: groups to read", groups, 70)
    yield _at_most(f"{title}: held files under tests/ or docs/", aside, 15)
    yield _at_most(f"{title}: comments that lack a flagged item", cut, 0)
    yield _at_most(f"{title}: changes that the audit finds unsigned", len(steps) - signed, 0)
    yield _at_most(f"{title}: signed changes that the audit misses", max(held - signed, 0), 0)


def _ids(changes: list[dict[str, str]]) -> list[str]:
    return [change["id"] for change in changes]


def _groups_of_a_move(bench: Bench) -> int:
    work = bench.workload("move")
    for number in range(_MOVED):
        work.write(generated_skill(number))
    work.commit_base()
    (work.top / "skills").rename(work.top / "library")
    changes = json.loads(work.skillgate("check", "--format=json"))["changes"]
    return len({change["group"] for change in changes})


def _at_most(work: str, number: int, target: int) -> Result:
    return Result(work, str(number), "", "", f"at most {target}", number <= target)
