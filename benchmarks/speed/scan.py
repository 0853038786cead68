"""The rows for `scan`, on real skills."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.rows import Bench, Result, within
from benchmarks.speed.timing import Command, median_seconds, peak_bytes
from benchmarks.speed.workloads import SKILLGATE

SKILLS = 100
_TIMES = 10


def against_the_peer(bench: Bench, skills: int = SKILLS) -> Iterator[Result]:
    folder = _collection(bench, skills, copies=1)
    commands = _scan_of(folder), bench.scan("scan-all", folder, "--recursive")
    ours, peer = median_seconds(commands, bench.turns)
    yield within(f"Scan of {skills} of NVIDIA/skills", ours, "peer", peer, 0.25)


def growth(bench: Bench, skills: int = SKILLS) -> Iterator[Result]:
    few, many = (_scan_of(_collection(bench, skills, copies)) for copies in (1, _TIMES))
    title = f"Scan of {skills * _TIMES:,} skills"
    short, long = median_seconds((few, many), bench.turns)
    yield within(title, long, f"{skills} skills", short, 11)
    held, seconds = peak_bytes(many)
    measured = f"{held / 1e6:.0f} MB in {seconds:.0f} s"
    yield Result(title, measured, "", "", "under 500 MB", held < 500e6)


def _collection(bench: Bench, skills: int, copies: int) -> Path:
    """Copy skills that are spread evenly over the alphabet, so that no one family fills the set."""
    top = bench.scratch / f"scan-{skills}-{copies}"
    if top.exists():
        return top
    found = sorted(file.parent for file in bench.nvidia.glob("skills/*/SKILL.md"))
    if len(found) < skills:
        sys.exit(f"{bench.nvidia} has {len(found)} skills, and this row needs {skills}.")
    for copy in range(copies):
        for number in range(skills):
            skill = found[number * len(found) // skills]
            target = shutil.copytree(skill, top / f"{skill.name}-{copy}", symlinks=True)
            _make_distinct(target, copy)
    return top


def _make_distinct(skill: Path, copy: int) -> None:
    """End each text file with its own run of blank lines, since equal content is analysed once."""
    for file in skill.rglob("*"):
        if file.is_file() and not file.is_symlink() and b"\0" not in (content := file.read_bytes()):
            file.write_bytes(content + b"\n" * copy)


def _scan_of(folder: Path) -> Command:
    expected = len(list(folder.glob("*/SKILL.md")))

    def listed_them_all(status: int, output: bytes) -> bool:
        skills = json.loads(output)["skills"] if status == 0 else []
        failed = (gap for s in skills for gap in s["gaps"] if "analysis failed" in gap["reason"])
        return sum("/" not in skill["unit"] for skill in skills) == expected and not any(failed)

    return Command([str(SKILLGATE), "scan", ".", "--format", "json"], folder, listed_them_all)
