"""The rows for `audit`, on a made-up history in which every gated change has a real signature."""

import json
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.speed.rows import Bench, Result, check_of, within
from benchmarks.speed.timing import Command, median_seconds, peak_bytes
from benchmarks.speed.workloads import REVIEWER, SKILLGATE, Workload, generated_skill
from skillgate.core.approval import store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.statement import Statement, Subject
from skillgate.core.layout import POLICY
from skillgate.core.model import File, Snapshot, Unit, UnitType
from skillgate.core.policy import Policy

_SKILLS = 50


def audit(bench: Bench) -> Iterator[Result]:
    (_, few), (work, many), (_, most) = (_history(bench, size) for size in (50, 500, 5000))
    work.commit_base()
    work.append("skills/skill-0/SKILL.md", "A typo.\n")
    typo, short, long, longest = median_seconds(
        [check_of(work, 1, runs=5), few, many, most], bench.turns
    )
    title = "Audit of 2,000 commits with 500 approvals"
    yield within(title, long, "one typo's check", typo, 30)
    yield within(title, long, "200 commits", short, 11)
    yield within("Audit of 20,000 commits with 5,000 approvals", longest, "2,000 commits", long, 11)
    held, _ = peak_bytes(many)
    yield Result(title, f"{held / 1e6:.0f} MB", "", "", "under 500 MB", held < 500e6)


def source(bench: Bench) -> Iterator[Result]:
    upstream, _ = _history(bench, 500, "source")
    plain, trusting = bench.workload("plain"), bench.workload("trusting")
    trusting.trust(upstream)
    # Each has the source's skill as it was adopted. One fixes a typo, and one takes its updates.
    for work in plain, trusting:
        work.write(generated_skill(0))
        work.commit_base()
    plain.append("skills/skill-0/SKILL.md", "A typo.\n")
    trusting.copy(upstream.top, "skills/skill-0")

    def vouched(status: int, output: bytes) -> bool:
        return status == 0 and bool(json.loads(output)["changes"][0]["vouched_by"])

    check = check_of(plain, 1, runs=5)
    asking = replace(check, folder=trusting.top, did_its_work=vouched)
    typo, asked = median_seconds([check, asking], bench.turns)
    title = "A check that asks a source of 2,000 commits, which has not moved"
    yield within(title, asked, "one typo's check", typo, 3)


def _history(bench: Bench, approvals: int, name: str = "history") -> tuple[Workload, Command]:
    """Four commits for each approval: an edit, its approval, and two that are not gated."""
    work = bench.workload(f"{name}-{approvals}")
    skills = [generated_skill(number) for number in range(_SKILLS)]
    for files in skills:
        work.write(files)
    work.commit()
    gate = Policy.parse((work.top / POLICY).read_bytes()).id
    edits, statements = [], {}
    for number in range(approvals):
        folder, files = f"skills/skill-{number % _SKILLS}", skills[number % _SKILLS]
        before, path = _digest(folder, files), f"{folder}/SKILL.md"
        files[path] += f"Mention figure {number}.\n"
        subject = Subject(Unit(UnitType.SKILL, folder), before, _digest(folder, files))
        statement = Statement(gate, REVIEWER, (subject,)).encode()
        statements[store.path_of(Envelope(statement, b""))] = statement.decode()
        edits.append({path: files[path].encode()})
    work.sign(statements)

    def commits() -> Iterator[dict[str, bytes]]:
        for number, (edit, path) in enumerate(zip(edits, statements, strict=True)):
            yield edit
            yield {name: (work.top / name).read_bytes() for name in (path, f"{path}.sig")}
            yield {"README.md": b"Release %d.\n" % number}
            yield {f"src/part_{number % 40}.py": b"VERSION = %d\n" % number}

    def all_signed(status: int, output: bytes) -> bool:
        return status == 0 and len(json.loads(output)["steps"]) == approvals

    work.import_commits(commits())
    return work, Command([SKILLGATE, "audit", "--format", "json"], work.top, all_signed)


def _digest(folder: str, files: dict[str, str]) -> str:
    return Snapshot.of(
        folder, (File.of(path, text.encode()) for path, text in files.items())
    ).digest
