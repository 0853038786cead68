"""The rows for the review server: from its start until its first page lists all that waits."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.request import HTTPCookieProcessor, Request, build_opener

from benchmarks.speed.rows import Bench, Result, within
from benchmarks.speed.workloads import REVIEWER, SKILLGATE, generated_skill

_FEW, _MANY = 3, 300


def inbox(bench: Bench) -> Iterator[Result]:
    for title, make in ("branches", _branches), ("changes of an agent", _drafts):
        starts = {size: make(bench, size) for size in (_FEW, _MANY)}
        turns = [[_seconds(size, *it) for size, it in starts.items()] for _ in range(bench.turns)]
        few, many = map(statistics.median, zip(*turns, strict=True))
        yield within(f"An inbox of {_MANY} {title}", many, f"of {_FEW}", few, 2)


def _branches(bench: Bench, size: int) -> tuple[Path, list[str]]:
    work = bench.workload(f"inbox-{size}")
    work.commit_base()
    for number in range(size):
        work.branch(f"change-{number}", generated_skill(number))
    return work.top, ["serve"]


def _drafts(bench: Bench, size: int) -> tuple[Path, list[str]]:
    """Both homes have the same skills, so that only what waits differs."""
    work = bench.workload(f"drafts-{size}")
    for number in range(_MANY):
        work.write({f"home/{path}": text for path, text in generated_skill(number).items()})
    agent = ["agent", "--runtime", "hermes", "--home", str(work.top / "home")]
    work.skillgate(*agent, "install", "--reviewer", REVIEWER, "--key", work.key)
    for number in range(size):
        work.append(f"home/skills/skill-{number}/SKILL.md", "One more step.\n")
    work.skillgate(*agent, "restore")
    return work.top, [*agent, "serve"]


def _seconds(size: int, folder: Path, arguments: list[str]) -> float:
    started = time.perf_counter()
    command = [SKILLGATE, *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=PIPE, stderr=DEVNULL) as server:
        page = _first_page(server.stdout.readline().decode().strip())
        seconds = time.perf_counter() - started
        server.kill()
    if page.count(b'class="entry"') != size:
        sys.exit(f"The inbox in {folder.name} did not list its {size} entries.")
    return seconds


def _first_page(link: str) -> bytes:
    """Follow the server's first link as a browser does, and return the inbox."""
    origin, _, secret = link.partition("/#link=")
    browser = build_opener(HTTPCookieProcessor())
    body = json.dumps({"secret": secret}).encode()
    browser.open(Request(f"{origin}/link", body, {"Origin": origin})).read()
    return browser.open(origin).read()
