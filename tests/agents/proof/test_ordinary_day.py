"""One day in a real checkout, with no skill edited. The guard asks nothing and changes nothing."""

import subprocess

import pytest

from tests.agents.coding import RUNTIMES, Coder
from tests.agents.homes import tree
from tests.agents.teams import Team
from tests.support import skill

FOLDERS = {"claude-code": ".claude", "codex": ".agents", "gemini": ".gemini"}
FETCH = 'cd "$(dirname "$0")" && mkdir -p cache && echo page >> cache/feed.txt\n'
DAY = """\
sh {feed}/fetch.sh
git switch -qc feature && echo 2 > app.py && git commit -qam Feature
echo 3 > app.py && git stash -q
git switch -q main && git pull -q
grep -rn Fetch . --include=*.md && cat {feed}/*.md
git switch -q feature
git rebase -q main && git stash pop -q
git worktree add -q ../hotfix -b hotfix main
cd ../hotfix
sh {feed}/fetch.sh
echo fixed > README.md && git commit -qam Fix
cd ../work
git commit -qam More && git switch -q main
git merge -q --no-edit feature && git merge -q --no-edit hotfix
git worktree remove ../hotfix
git switch -q --detach HEAD~3
git switch -q main
sh {feed}/fetch.sh
"""


def spend(day, folder, around):
    """Run each line. `around` gets the folder and the line, and a function that runs it."""
    for line in day.splitlines():
        if line.startswith("cd "):
            folder = (folder / line.removeprefix("cd ")).resolve()
            continue
        around(folder, line, lambda: subprocess.run(line, shell=True, cwd=folder, check=True))  # noqa: B023


def files_in(checkout):
    return {name: data for name, data in tree(checkout).items() if not name.startswith(".git/")}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_ordinary_day(tmp_path, alice, bob, in_process, monkeypatch, runtime):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("skillgate.agents.runtimes.coding.program.find", lambda _: None)
    feed, instructions = f"{FOLDERS[runtime]}/skills/feed", RUNTIMES[runtime]
    team = Team(tmp_path / "team", bob)
    files = {f"{feed}/SKILL.md": skill("feed", "Fetch it.\n"), f"{feed}/fetch.sh": FETCH}
    team.land(files | {instructions: "Use tabs.\n", "app.py": "1\n", ".gitignore": "cache/\n"})
    work, unguarded = tmp_path / "guarded/work", tmp_path / "unguarded/work"
    for checkout in work, unguarded:
        team.repo.git("clone", "-q", ".", checkout)
    agent = Coder(tmp_path, runtime, alice, work).install("--project", work)
    agent.ok("trust", team.repo.top, "--key", alice.private)
    team.land({f"{feed}/SKILL.md": skill("feed", "Fetch it twice.\n"), instructions: "Spaces.\n"})
    said = []

    def between_hooks(folder, line, run):
        is_gemini = runtime == "gemini"
        before, after = ("BeforeTool", "AfterTool") if is_gemini else ("PreToolUse", "PostToolUse")
        tool = "run_shell_command" if is_gemini else "Bash"
        agent.cwd, call = folder, {"tool_name": tool, "tool_input": {"command": line}}
        said.extend((line, reply) for reply in (agent.turn(), agent.event(before, **call)) if reply)
        run()
        said.extend((line, reply) for reply in [agent.event(after, **call)] if reply)

    agent.start("morning")
    spend(DAY.format(feed=feed), work, between_hooks)
    spend(DAY.format(feed=feed), unguarded, lambda folder, line, run: run())

    assert said == [] and agent.pending() == []
    assert files_in(work) == files_in(unguarded)
    assert "twice" in (work / feed / "SKILL.md").read_text()
    monkeypatch.chdir(work)
    agent.ok("verify")
