"""Two conversations at once, a skill's own data, and a home on a second machine."""

import json
import re
import shutil
import subprocess

import pytest

from tests.agents.coding import Coder
from tests.support import skill

FILE = "skills/brief/SKILL.md"


@pytest.fixture
def coder(tmp_path, alice, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    coder = Coder(tmp_path, "claude-code", alice, tmp_path)
    coder.write({FILE: skill() + "\nOpening.\n\nMiddle.\n\nClosing.\n"})
    coder.write({"skills/brief/data/seen.json": "[1]", "skills/brief/scripts/run.py": "pass\n"})
    return coder


def edit(coder, old, new):
    return coder.call("Edit", file_path=str(coder / FILE), old_string=old, new_string=new)


def markers(change):
    return set(re.findall(r"FROM-\w+", str(change["files"])))


@pytest.mark.parametrize("route", ["file tool", "shell"])
def test_each_conversation_has_a_draft_of_its_own(coder, route):
    coder.install()
    first_copy = re.search(r"\S+-SKILL\.md", edit(coder, "Opening.", "FROM-first"))[0]
    coder.start("second")
    if route == "shell":
        coder.shell(f"echo FROM-second >> {coder / FILE}")
    else:
        edit(coder, "Closing.", "FROM-second")
    seen = coder.call("Read", file_path=str(coder / FILE))
    assert "FROM-second" in seen and "FROM-first" not in seen
    assert "another conversation" in coder.call("Read", file_path=first_copy)
    assert "another conversation" in coder.call("Bash", command=f"cat {first_copy}")

    coder.session = "first"
    assert coder.call("Read", file_path=first_copy) is None
    edit(coder, "Middle.", "FROM-again")
    assert list(map(markers, coder.pending())) == [{"FROM-second"}, {"FROM-first", "FROM-again"}]


def test_a_load_in_a_clean_home_does_not_read_the_ledger(coder, in_process):
    coder.install().start("first")
    in_process.clear()
    assert coder.call("Skill", skill="brief") is None
    assert in_process == []
    coder.write({FILE: skill() + "Unsigned.\n"})
    assert "not as it was signed" in coder.call("Skill", skill="brief")


def test_one_command_makes_held_data_state_and_gives_it_back(coder):
    brief = coder.install() / "skills/brief"
    coder.shell(f"cd {brief} && mkdir cache && echo page > cache/a && echo [2] > data/seen.json")
    edit(coder, "Opening.", "FROM-first")
    coder.ok("state", "skills/brief/cache", brief / "data", "--key", coder.key.private)
    assert (brief / "cache/a").read_text() == "page\n"
    assert (brief / "data/seen.json").read_text() == "[2]\n"
    assert len(coder.only()["files"]) == 1

    assert coder.shell(f"echo [3] > {brief}/data/seen.json") == {}
    assert coder.approve().status == 0
    assert "put back" in str(coder.shell(f"echo 1 > {brief}/scripts/run.py"))
    assert "put back" in str(coder.shell(f"rm {brief}/SKILL.md"))
    assert (brief / "data/seen.json").read_text() == "[3]\n"
    coder.ok("verify")


@pytest.mark.parametrize("path", ["skills/brief", "skills/brief/../other", "skills", "CLAUDE.md"])
def test_only_a_part_of_a_skill_can_be_made_state(coder, path):
    refused = coder.install().run("state", path, "--key", coder.key.private)
    assert "not inside a signed skill" in refused.err and coder.pending() == []


NOT_DATA = ["run.py", "notes.md", "prompt.txt", "package.json", "hooks.json", "requirements.txt"]


def test_what_the_agent_follows_or_runs_cannot_be_made_state(coder):
    coder.write({f"skills/brief/{name}.d/{name}": "{}" for name in NOT_DATA})
    coder.install()
    for path in (*(f"{name}.d" for name in NOT_DATA), "scr*"):
        refused = coder.run("state", f"skills/brief/{path}", "--key", coder.key.private)
        assert "may follow or run" in refused.err
    assert coder.pending() == []


def test_a_policy_frees_only_the_data_among_a_folders_signed_files(coder):
    coder.write({f"skills/brief/data/{name}": "{}" for name in (*NOT_DATA, "ids.txt")})
    paths = '["skills/brief/data", "skills/brief/data/ids.txt"]'
    coder.install().set_policy(f"[agent]\nstate_paths = {paths}\n")
    data = coder / "skills/brief/data"
    coder.shell(f'for file in {data}/*; do echo 2 > "$file"; done')
    changed = {file.name for file in data.iterdir() if file.read_text() == "2\n"}
    assert changed == {"seen.json", "ids.txt"}


def test_making_state_does_not_sign_another_edit_to_the_policy(coder):
    with (coder.install() / "skillgate/policy.toml").open("a") as policy:
        policy.write("# An edit\n")
    refused = coder.run("state", "skills/brief/cache", "--key", coder.key.private)
    assert "nobody has approved" in refused.err


def test_a_fifo_stays_unless_it_could_load(coder):
    brief = coder.install() / "skills/brief"
    coder.shell(f"cd {brief} && mkfifo jobs.fifo notes.md")
    assert (brief / "jobs.fifo").is_fifo() and not (brief / "notes.md").exists()
    assert coder.call("Skill", skill="brief") is None


def test_settings_that_git_shares_work_for_another_user(coder, tmp_path, alice, monkeypatch):
    subprocess.run(["git", "init", "-q", coder.path], check=True)
    shared = coder.install().text("settings.json")
    assert str(tmp_path) not in shared

    (other := tmp_path / "other user").mkdir()
    monkeypatch.setenv("HOME", str(other))
    monkeypatch.chdir(other)
    shutil.copytree(
        coder.path, other / ".claude", ignore=shutil.ignore_patterns("skillgate", ".git")
    )
    shutil.rmtree(coder.path)
    second = Coder(other, "claude-code", alice, other).install()
    assert second.text("settings.json") == shared
    second.ok("doctor")


def test_the_launcher_is_closed_to_the_agent_and_blocks_if_it_is_empty_or_gone(coder):
    subprocess.run(["git", "init", "-q", coder.path], check=True)
    launcher = coder.install() / "skillgate/python.sh"
    assert "blocked" in coder.call("Write", file_path=str(launcher), content="")
    assert "blocked" in coder.call("Bash", command=': > "$HOME"/.claude/skillgate/python.sh')
    (group,) = json.loads(coder.text("settings.json"))["hooks"]["PreToolUse"]
    for damage in (lambda: launcher.write_text(""), launcher.unlink):
        damage()
        done = subprocess.run(group["hooks"][0]["command"], shell=True, input=b"{}")
        assert done.returncode == 2
