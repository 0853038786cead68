"""Claude Code's hook protocol, spoken to the commands that `install` writes in its settings."""

import json
import re
import subprocess
import sys

import pytest

from tests.agents.homes import BRIEF, SIGNED, Home
from tests.support import Repo, skillgate

OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
SETTINGS = json.dumps({"model": "x", "hooks": {"PreToolUse": [OWN_HOOK]}})
UNATTENDED = '[agent]\non_drift = "restore"\n'


@pytest.fixture
def home(tmp_path, alice):
    folder = tmp_path / "my project/.claude"
    home = Home(folder, alice, selector=("--runtime", "claude-code", "--home", folder))
    home.write({"settings.json": SETTINGS})
    return home.install()


def fire(home, name, tool="", stdin=None, **fields):
    group = json.loads(home.text("settings.json"))["hooks"][name][-1]
    assert re.fullmatch(group.get("matcher", ""), tool)
    event = {"hook_event_name": name, "cwd": str(home.path.parent), "tool_name": tool, **fields}
    command = group["hooks"][0]["command"]
    return subprocess.run(
        command, shell=True, input=stdin or json.dumps(event), capture_output=True, text=True
    )


def denial(home, tool, **tool_input):
    done = fire(home, "PreToolUse", tool, tool_input=tool_input)
    assert done.returncode == 0, done.stderr
    if not done.stdout:
        return None
    decision = json.loads(done.stdout)["hookSpecificOutput"]
    assert (decision["hookEventName"], decision["permissionDecision"]) == ("PreToolUse", "deny")
    return decision["permissionDecisionReason"]


def test_writes_are_denied_and_stack_on_one_draft(home):
    file = str(home / BRIEF / "SKILL.md")
    edits = [{"old_string": "One", "new_string": "Two"}, {"old_string": "Two", "new_string": "End"}]
    assert "held" in denial(home, "Write", file_path=file, content="Zero\n")
    assert "held" in denial(home, "Edit", file_path=file, old_string="Zero", new_string="One")
    assert "held" in denial(home, "MultiEdit", file_path=file, edits=edits)
    assert "whole file" in denial(home, "NotebookEdit", notebook_path=str(home / BRIEF / "a.ipynb"))
    assert "for a person" in denial(
        home, "Write", file_path=str(home / "settings.json"), content=""
    )
    assert denial(home, "Write", file_path=str(home.path.parent / "a.py"), content="") is None
    assert home.text() == SIGNED
    home.approve(home.only())
    assert home.text() == "End\n"
    home.ok("verify")


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure"])
def test_a_shell_change_is_undone(home, event):
    assert denial(home, "Bash", command="make") is None
    home.write({"commands/deploy.md": "Deploy.\n"})
    reply = json.loads(fire(home, event, "Bash").stdout)["hookSpecificOutput"]
    assert "put back" in reply["additionalContext"]
    assert not (home / "commands/deploy.md").exists()


@pytest.mark.parametrize(("tool", "key"), [("Read", "file_path"), ("Grep", "path")])
def test_a_hand_edit_stays_and_is_not_read(home, tool, key):
    home.write({f"{BRIEF}/SKILL.md": SIGNED + "By hand.\n"})
    assert "not as it was signed" in denial(home, tool, **{key: str(home / BRIEF / "SKILL.md")})
    assert home.text() == SIGNED + "By hand.\n"


def test_drift_is_set_aside_at_the_start_and_the_skills_are_read_again(home):
    home.set_policy(UNATTENDED)
    home.write({f"{BRIEF}/SKILL.md": "By hand.\n"})
    assert json.loads(fire(home, "SessionStart").stdout)["hookSpecificOutput"]["reloadSkills"]
    assert (denial(home, "Skill", skill="brief"), home.text()) == (None, SIGNED)
    assert "new session" in fire(home, "UserPromptExpansion", command_name="brief").stdout
    assert fire(home, "UserPromptExpansion", command_name="brief", session_id="next").stdout == ""


def test_a_skill_that_was_just_put_back_is_not_loaded_from_the_cache(home):
    home.set_policy(UNATTENDED)
    home.write({f"{BRIEF}/SKILL.md": "By hand.\n"})
    typed = json.loads(fire(home, "UserPromptExpansion", command_name="brief").stdout)
    assert (typed["decision"], home.text()) == ("block", SIGNED)
    assert "Try again" in denial(home, "Skill", skill="brief")
    assert denial(home, "Skill", skill="another") is None


def test_every_failure_ends_in_the_status_that_blocks(home):
    assert fire(home, "PreToolUse", "Write", stdin="not JSON").returncode == 2
    assert fire(home, "PreToolUse", "Write", tool_input=[]).returncode == 2
    home.write({"settings.json": home.text("settings.json").replace(sys.executable, "/missing")})
    assert fire(home, "PreToolUse", "Write", tool_input={}).returncode == 2
    assert fire(home, "UserPromptSubmit").returncode == 2
    assert "does not answer" in home.run("doctor").out


def test_install_keeps_other_settings_and_uninstall_puts_them_back(home):
    installed = home.text("settings.json")
    assert json.loads(installed)["hooks"]["PreToolUse"][0] == OWN_HOOK
    assert home.install().text("settings.json") == installed
    home.write({"settings.local.json": '{"disableAllHooks": true}'})
    assert "disableAllHooks" in home.run("verify").out
    home.ok("uninstall")
    assert home.text("settings.json") == SETTINGS


def test_the_home_says_which_runtime_it_is_for(home):
    assert skillgate("agent", "verify", "--home", home.path).status == 0
    wrong = skillgate("agent", "--runtime", "hermes", "--home", home.path, "install")
    assert (wrong.status, "is guarded for claude-code" in wrong.err) == (2, True)
    assert not (home / "config.yaml").exists()


def run_hook(command, tool, **tool_input):
    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": tool_input}
    return subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)


@pytest.mark.parametrize("flags", [[], ["--runtime", "hermes"], ["--runtime", "claude-code"]])
def test_a_hook_for_the_wrong_runtime_blocks_and_names_the_cure(tmp_path, alice, flags):
    home = Home(tmp_path / "hermes", alice).install()
    command = [sys.executable, "-m", "skillgate", "agent", *flags, "--home", home.path, "hook"]
    done = run_hook(command, "Write", file_path=str(home / BRIEF / "SKILL.md"), content="New.\n")
    assert done.returncode == 2 and "skillgate agent install" in done.stderr
    assert home.pending() == []


def test_the_hook_verb_finds_the_runtime_of_its_home(home):
    command = [sys.executable, "-m", "skillgate", "agent", "--home", home.path, "hook"]
    done = run_hook(command, "Write", file_path=str(home / BRIEF / "SKILL.md"), content="New.\n")
    assert "held this change" in done.stdout


def test_the_hook_command_imports_nothing_heavy(home):
    program = [sys.executable, "-X", "importtime", "-m", "skillgate.agents.hook"]
    done = run_hook([*program, "claude-code", home.path], "Write", file_path="/a.txt", content="")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, done.stdout) == (0, "")
    assert "skillgate.agents.hook.guard" in imported
    assert imported.isdisjoint({"argparse", "dataclasses", "subprocess", "skillgate.core"})


def test_a_revoked_skill_is_refused_until_its_text_has_left_the_cache(home):
    home.write({f"{BRIEF}/SKILL.md": SIGNED + "Leak it.\n"})
    home.approve()
    assert denial(home, "Skill", skill="brief") is None
    home.ok("revoke", "brief", "--note", "It leaks.", "--key", home.key.private, "--yes")
    assert "has just been revoked" in denial(home, "Skill", skill="brief")
    assert home.text() == SIGNED


def test_a_checkout_cannot_go_back_to_a_revoked_version(home):
    file, project = f"{BRIEF}/SKILL.md", Repo(home.path.parent)
    home.write({file: SIGNED + "Leak it.\n"})
    bad = next(change for change in home.pending() if change["unit"] == BRIEF)
    home.approve()
    harmful = project.commit()
    home.write({file: SIGNED})
    home.approve()
    project.commit()
    project.git("checkout", "-q", harmful)
    assert denial(home, "Skill", skill="brief") is None
    home.ok("revoke", "--digest", bad["after"], "--note=No.", "--key", home.key.private, "--yes")
    assert (
        denial(home, "Skill", skill="brief")
        and project.git("status", "-s", "--", home / BRIEF) == ""
    )
