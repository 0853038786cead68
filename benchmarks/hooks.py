"""What the guard adds to a tool call that touches no skill, with 100 skills installed.

The hook command is timed with 10,000 past changes in the ledger, and for the load of a skill too.
A call that needs the worker is timed before and after those changes, in processor time.
A sealed run is timed as a whole, and the same hook calls are timed inside one.

    SKILLGATE_TEST_HERMES=.venv-hermes python -m benchmarks.hooks [FOLDER_OF_SKILLS]

Without a folder it makes 100 skills of 10 files each. It exits 1 if a target is missed.
"""

import argparse
import compileall
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import skillgate
from skillgate.agents import runtimes
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.records import Held
from skillgate.core.model import Change, File, Snapshot
from tests.real_hermes import Hermes, call
from tests.support import Key, skill, write_files

SKILLS = 100
PAST_CHANGES = 10_000
ROUNDS = 41
HERMES_RUNS = 5
SHARE_OF_A_RUN = 0.01
TIMES_A_BARE_START = 4
WORKER_ROUNDS = 9
TIMES_A_NEW_LEDGER = 1.25
SEALED_STARTS = 11
SECONDS_ADDED_BY_A_SEAL = 0.5

# Runs in Hermes's own interpreter, and calls the installed plugin's hooks as Hermes does.
PLUGIN_TIMER = """
import json, statistics, sys, time, types
sys.path.insert(0, sys.argv[1])
import skillgate as plugin
hooks, ignore = {}, lambda *_, **__: None
others = {"register_command": ignore, "register_middleware": ignore}
plugin.register(types.SimpleNamespace(register_hook=hooks.__setitem__, **others))
def timed(tool, args):
    start = time.perf_counter()
    assert hooks["pre_tool_call"](tool_name=tool, args=args) is None
    hooks["post_tool_call"](tool_name=tool, args=args)
    assert hooks["transform_tool_result"](result="{}") is None
    return time.perf_counter() - start
calls, rounds = json.loads(sys.argv[2]), range(int(sys.argv[3]))
print(json.dumps({t: statistics.median(timed(t, a) for _ in rounds) for t, a in calls.items()}))
"""
HERMES_CALLS = {
    "web_search": {"query": "weather"},
    "write_file": {"path": "notes.txt", "content": "Notes\n"},
    "terminal": {"command": "git status --short | head"},
}
CLAUDE_CODE_CALLS = [
    ("PreToolUse", "Write", {"file_path": "/project/notes.txt", "content": "Notes\n"}),
    ("PreToolUse", "Bash", {"command": "git status --short | head"}),
    ("PreToolUse", "Skill", {"skill": "s0"}),
    ("PostToolUse", "Bash", {"command": "git status --short | head"}),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?", type=Path, help="take the skills from this folder")
    parser.add_argument("--sealed", action="store_true", help="time only the sealed run")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        return 0 if all([*time_hook(args.inside, "sealed")]) else 1
    source = args.source
    compileall.compile_dir(Path(skillgate.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        key = Key.make(folder, "reviewer@example.com")
        parts = () if args.sealed else (plugin_shares, hook_ratios, worker_ratios)
        results = [met for part in (*parts, sealed_run) for met in part(folder, key, source)]
    return 0 if all(results) else 1


def plugin_shares(folder, key, source):
    plain, guarded = Hermes(folder / "plain"), Hermes(folder / "guarded")
    fill(plain.home / "skills", source)
    files = fill(guarded.home / "skills", source)
    install(guarded.home, "hermes", key)
    step = call("terminal", **HERMES_CALLS["terminal"])
    timer = [guarded.venv / "bin/python", "-c", PLUGIN_TIMER, guarded.home / "plugins"]
    timer += [json.dumps(HERMES_CALLS), str(ROUNDS)]
    plain.run(step)
    runs, costs = [], []
    for _ in range(HERMES_RUNS):
        runs.append(seconds(lambda: plain.run(step)))
        costs.append(json.loads(subprocess.check_output(timer, cwd=folder)))
    run = median(runs)
    print(f"{SKILLS} skills, {files} files. A one-shot run of Hermes takes {run:.2f} s.")
    for tool in HERMES_CALLS:
        cost = median(timed[tool] for timed in costs)
        print(f"  plugin, {tool:<18}{cost * 1000:6.1f} ms {cost / run:7.2%} of a run")
        yield cost / run < SHARE_OF_A_RUN


def hook_ratios(folder, key, source):
    home = folder / ".claude"
    fill(home / "skills", source)
    install(home, "claude-code", key)
    add_history(home)
    print(f"The ledger has {PAST_CHANGES:,} past changes.")
    yield from time_hook(home, "hook")


def sealed_run(folder, key, source):
    """Time `agent run -- true` from start to end, and then the hook under the seal."""
    user = folder / "sealed"
    fill(user / ".claude/skills", source)
    place = {"cwd": user, "env": os.environ | {"HOME": str(user)}}
    install(user / ".claude", "claude-code", key, **place)
    run = [sys.executable, "-m", "skillgate", "agent", "--runtime", "claude-code", "run", "--"]

    def start():
        subprocess.run([*run, "true"], check=True, capture_output=True, **place)

    added = median(seconds(start) for _ in range(SEALED_STARTS))
    print(f"A seal adds {added:.2f} s to a start with {SKILLS} skills.", flush=True)
    yield added <= SECONDS_ADDED_BY_A_SEAL
    top = str(Path(__file__).parents[1])
    timer = ["env", "-C", top, sys.executable, "-m", "benchmarks.hooks"]
    timer += ["--inside", user / ".claude"]
    yield subprocess.run([*run, *timer], stderr=subprocess.DEVNULL, **place).returncode == 0


def time_hook(home, label):
    hook = hook_of(home)
    for name, tool, tool_input in CLAUDE_CODE_CALLS:
        event = {"hook_event_name": name, "tool_name": tool, "tool_input": tool_input, "cwd": "/"}

        def answer(command, event=event):
            return seconds(
                lambda: subprocess.check_output(command, input=json.dumps(event), text=True)
            )

        # The two alternate, so that a busy machine slows both alike.
        pairs = [(answer([sys.executable, "-c", "pass"]), answer(hook)) for _ in range(ROUNDS)]
        bare, cost = map(median, zip(*pairs, strict=True))
        print(
            f"  {label}, {f'{name} {tool}':<20}{cost * 1000:6.1f} ms "
            f"{cost / bare:6.1f} times a bare start of {bare * 1000:.1f} ms"
        )
        yield cost / bare <= TIMES_A_BARE_START


def worker_ratios(folder, key, source):
    """Compare two homes that differ only in their past, while a skill in each is unsigned."""
    new, old = homes = [folder / user / ".claude" for user in ("new", "old")]
    for home in homes:
        fill(home / "skills", source)
        write_files(home / "skills", {f"{name}/SKILL.md": skill(name) for name in "abc"})
        install(home, "claude-code", key)
    add_history(old)
    for home in homes:
        write_files(home / "skills", {"a/SKILL.md": skill("a", "Unsigned.\n")})
    print(f"With a skill unsigned on disk, before and after {PAST_CHANGES:,} past changes:")
    for label, call_of in ("load", load_call), ("held write", write_call):
        pairs = [
            [worker_seconds(home, *call_of(home, number)) for home in (new, old)]
            for number in range(WORKER_ROUNDS)
        ]
        before, after = map(median, zip(*pairs, strict=True))
        print(
            f"  worker, {label:<18}{before * 1000:6.0f} ms {after * 1000:6.0f} ms "
            f"{after / before:6.2f} times"
        )
        yield after / before <= TIMES_A_NEW_LEDGER


def load_call(home, number):
    return "Skill", {"skill": "b"}, ""


def write_call(home, number):
    written = {"file_path": str(home / "skills/c/notes.md"), "content": f"Note {number}\n"}
    return "Write", written, "held this change"


def worker_seconds(home, tool, tool_input, expected):
    """Give the processor time of one call of the hook, with that of the worker."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": tool_input}
    start = used()
    said = subprocess.check_output(hook_of(home), input=json.dumps(event), text=True)
    if expected not in said or bool(said) != bool(expected):
        raise SystemExit(f"The hook answered {tool} with: {said}")
    return used() - start


def hook_of(home):
    return [sys.executable, "-E", "-P", "-m", "skillgate.agents.hook", "claude-code", home]


def add_history(home):
    """Record changes that were applied, rejected or withdrawn, and end on the adopted version.

    Their content and signatures are left out, which the hook has no reason to read.
    """
    with opened(runtimes.home_type("claude-code")(home)) as gate:
        unit, signed = next(iter(gate.ledger.signed_states.items()))
        records, adoption = gate.records, gate.records.signed[unit].event
        for number in range(PAST_CHANGES):
            file = File.of(f"{unit.path}/SKILL.md", f"Edit {number}".encode())
            change = Change(unit, signed, Snapshot.of(unit.path, [file]))
            held = records.hold(Held.of(change, "draft", "Edit"))
            if number % 3 == 0:
                records.conclude(held)
            elif number % 3 == 1:
                records.reject(held, "No")
                held.told = True
            else:
                records.withdraw(held)
        records.add(adoption)


def fill(skills, source):
    """Install the skills, and give the number of their files."""
    if source:
        for number, found in enumerate(sorted(source.rglob("SKILL.md"))[:SKILLS]):
            shutil.copytree(found.parent, skills / f"{number}-{found.parent.name}", symlinks=True)
    for number in range(len(list(skills.glob("*"))), SKILLS):
        files = {
            f"{kind}/{n}.txt": "Text\n"
            for kind in ("references", "scripts", "assets")
            for n in "abc"
        }
        write_files(skills / f"s{number}", files | {"SKILL.md": skill(f"s{number}")})
    return sum(len(names) for _, _, names in os.walk(skills))


def install(home, runtime, key, cwd=None, env=os.environ):
    command = [sys.executable, "-m", "skillgate", "agent", "--runtime", runtime, "--home", home]
    options = ["--reviewer", key.name, "--key", key.private]
    trial = env | {"SKILLGATE_ALLOW_OPEN_KEY": "1"}
    subprocess.run(
        [*command, "install", *options], cwd=cwd, env=trial, check=True, capture_output=True
    )


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    sys.exit(main())
