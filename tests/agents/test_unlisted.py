"""Instructions in a folder that Git does not list load only once signed, and are never undone."""

import shutil
import time

import pytest

from skillgate.agents.disk.survey import CLOCK_TICK_SECONDS
from tests.agents.coding import Coder
from tests.support import Repo, skill, write_files

KIT = "node_modules/kit"


@pytest.fixture
def repo(tmp_path, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("skillgate.agents.runtimes.coding.program.find", lambda _: None)
    repo = Repo(tmp_path / "project")
    repo.commit({".gitignore": "node_modules/\n", "CLAUDE.md": "Use tabs.\n", "app.py": "1\n"})
    write_files(repo.top, {f"{KIT}/CLAUDE.md": "Signed.\n", f"{KIT}/lib/kit.js": "1\n"})
    return repo


@pytest.fixture
def agent(tmp_path, alice, repo):
    return Coder(tmp_path, "claude-code", alice, repo.top).install("--project", repo.top)


def test_a_packages_instructions_are_adopted_and_held_against_a_file_tool(agent):
    assert agent.call("Read", file_path=f"{KIT}/lib/kit.js") is None
    for path in f"{KIT}/CLAUDE.md", f"{KIT}/AGENTS.md", "node_modules/new/CLAUDE.md":
        assert "held" in agent.call("Write", file_path=path, content="Unsigned.\n")


@pytest.mark.parametrize("package", [KIT, "node_modules/@new/kit"])
def test_what_an_installer_brings_is_refused_only_on_entry(agent, repo, in_process, package):
    assert agent.shell(f"mkdir -p {package} && echo Unsigned. > {package}/CLAUDE.md") == {}
    assert agent.turn() == {}
    assert "approve" in agent.call("Read", file_path=f"{package}/lib/kit.js")
    assert agent.call("Write", file_path=f"{package}/x.js", content="1\n")
    assert agent.call("Bash", command=f"cd node_modules;cat '{package.partition('/')[2]}/x.js'")
    assert agent.call("Bash", command=f"node {package}/x.js") is None
    assert agent.refusal(f"Explain @{package}/lib/kit.js")

    assert agent.turn() == {}
    in_process.clear()
    assert agent.turn() == {} and agent.call("Grep", path=".") is None
    assert agent.shell("grep -rq 1 .") == {} and in_process == []

    agent.cwd = repo.top / package
    assert f"{package}/CLAUDE.md" in agent.refusal()
    assert (agent.cwd / "CLAUDE.md").read_text() == "Unsigned.\n"
    assert agent.approve(agent.only()).status == 0
    assert agent.turn() == {}


@pytest.mark.parametrize(
    "changed", ["CLAUDE.md", "AGENTS.md", "lib/CLAUDE.md", ".claude/rules/new.md"]
)
def test_a_signed_package_is_entered_without_the_worker_until_it_changes(
    agent, repo, in_process, changed
):
    def read():
        return agent.call("Read", file_path=f"{KIT}/lib/kit.js")

    time.sleep(2 * CLOCK_TICK_SECONDS)
    assert read() is None
    in_process.clear()
    assert read() is None and agent.call("Bash", command=f"cat {KIT}/lib/kit.js") is None
    assert in_process == []
    write_files(repo.top, {f"{KIT}/{changed}": "Unsigned.\n"})
    time.sleep(2 * CLOCK_TICK_SECONDS)
    assert changed in read() and changed in read()


def test_deleting_the_packages_is_no_change(agent, repo):
    assert agent.shell("rm -r node_modules") == {}
    assert not (repo.top / "node_modules").exists() and agent.pending() == []
    agent.ok("verify")


def test_a_packages_file_that_the_project_imports_stops_the_turn(tmp_path, alice, repo):
    repo.commit({"CLAUDE.md": f"@{KIT}/CLAUDE.md\n"})
    agent = Coder(tmp_path, "claude-code", alice, repo.top).install("--project", repo.top)
    assert "put back" in str(agent.shell(f"echo Unsigned. > {KIT}/CLAUDE.md"))


def test_a_packages_skill_is_refused_by_name(agent, repo):
    write_files(repo.top, {f"{KIT}/.claude/skills/lint/SKILL.md": skill("lint")})
    assert agent.call("Read", file_path=f"{KIT}/lib/kit.js")
    assert agent.call("Skill", skill="lint") and agent.turn() == {}


def test_another_repository_in_the_project_is_checked_on_entry(agent, repo):
    Repo(repo.top / "clone").commit({"CLAUDE.md": "Unsigned.\n", "app.py": "1\n"})
    assert "clone/CLAUDE.md" in agent.call("Read", file_path="clone/app.py")
    assert agent.turn() == {}


def test_a_project_with_no_repository_is_checked_on_entry(agent, repo):
    shutil.rmtree(repo.top / ".git")
    write_files(repo.top, {"web/CLAUDE.md": "Unsigned.\n"})
    assert "web/CLAUDE.md" in agent.call("Read", file_path="web/app.py")


def test_gemini_is_checked_as_it_lists_a_folder_or_reads_many_files(tmp_path, alice, repo):
    agent = Coder(tmp_path, "gemini", alice, repo.top).install("--project", repo.top)
    write_files(repo.top, {f"{KIT}/GEMINI.md": "Unsigned.\n"})

    def is_refused(tool, **args):
        return bool(agent.event("BeforeTool", tool_name=tool, tool_input=args))

    assert is_refused("list_directory", dir_path=KIT)
    assert is_refused("read_many_files", include=["**/*.{js,ts}"], useDefaultExcludes=False)
    assert not is_refused("list_directory", dir_path=".")
    assert not is_refused("read_many_files", include=["**/*.py"])
