"""Run with `python -m benchmarks.speed`. Prints a Markdown table; exits 1 if a target is missed."""

import argparse
import compileall
import os
import platform
import sys
import sysconfig
import tempfile
from pathlib import Path

import skillgate
from benchmarks.speed import history, inbox, pull_requests, revocations, rows, scan

# Each row, with the options that it needs.
_ROWS = {
    "pull-requests": (pull_requests.pull_requests, ("everyinc",)),
    "prose": (rows.prose, ("peer", "anthropics")),
    "script": (rows.script, ("peer", "anthropics")),
    "collection": (rows.collection, ("peer", "anthropics")),
    "crowd": (rows.crowd, ()),
    "count": (rows.count, ()),
    "size": (rows.size, ()),
    "audit": (history.audit, ()),
    "source": (history.source, ()),
    "revocations": (revocations.revocations, ()),
    "inbox": (inbox.inbox, ()),
    "scan": (scan.against_the_peer, ("peer", "nvidia")),
    "scan-growth": (scan.growth, ("nvidia",)),
    "memory": (rows.memory, ("nvidia",)),
}


def main() -> int:
    args = _parse_arguments()
    # An editable install, or one made by uv, may have no bytecode yet.
    for folder in (Path(skillgate.__file__).parent, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)
    print(
        f"skillgate {skillgate.__version__}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f} at the start, medians of {args.turns} turns.\n"
    )
    print("| work | skillgate | against | ratio | target | result |\n|---|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory("-speed") as scratch:
        clones = args.anthropics, args.nvidia, args.everyinc
        bench = rows.Bench(Path(scratch), args.turns, args.peer, *clones)
        for name in dict.fromkeys(args.row or _ROWS):
            for *cells, met in _ROWS[name][0](bench):
                print(f"| {' | '.join(cells)} | {'met' if met else '**missed**'} |", flush=True)
                missed |= not met
    return int(missed)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--row", action="append", choices=_ROWS, help="repeatable; default: all")
    parser.add_argument("--turns", type=int, default=3, help="timed turns a row (default: 3)")
    parser.add_argument("--peer", type=_existing, help="the peer's skill-scanner program")
    parser.add_argument("--anthropics", type=_existing, help="a clone of anthropics/skills")
    parser.add_argument("--nvidia", type=_existing, help="a clone of NVIDIA/skills")
    parser.add_argument(
        "--everyinc", type=_existing, help="a clone of EveryInc/compound-engineering-plugin"
    )
    args = parser.parse_args()
    if args.turns < 1:
        parser.error("--turns must be at least 1")
    for name in args.row or _ROWS:
        for option in _ROWS[name][1]:
            if getattr(args, option) is None:
                parser.error(f"the {name} row needs --{option}")
    return args


def _existing(name: str) -> Path:
    if not Path(name).exists():
        raise argparse.ArgumentTypeError(f"{name} does not exist")
    return Path(name).absolute()


if __name__ == "__main__":
    sys.exit(main())
