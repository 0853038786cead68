"""The hooks and the plugin that skillgate 0.1.0 installed, calling today's package.

The fixture is what that release wrote, but for the two paths below. Never regenerate it.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.homes import SIGNED, Home

FIXTURE = Path(__file__).parents[1] / "fixtures/release-0.1.0-homes"
USER, PYTHON = "/home/user", "/opt/skillgate/bin/python"
SKILL = "skills/brief/SKILL.md"

# Loads the plugin as Hermes does, with nothing of today's package on the path.
CALL_PLUGIN = """
import json, sys, types
sys.path.insert(0, sys.argv[1])
import skillgate as plugin
hooks = {}
plugin.register(types.SimpleNamespace(register_hook=hooks.__setitem__))
call = json.loads(sys.argv[2])
if not (reply := hooks["pre_tool_call"](**call)):
    if command := call["args"].get("command"):
        __import__("os").system(command)
    hooks["post_tool_call"](**call)
    reply = hooks["transform_tool_result"](result="{}")
print(reply or "", end="")
"""


@pytest.fixture
def released(tmp_path):
    def copy(name):
        home = Path(shutil.copytree(FIXTURE / name, tmp_path / name))
        for file in (path for path in home.rglob("*.json") if b'"/' in path.read_bytes()):
            file.write_text(
                file.read_text().replace(PYTHON, sys.executable).replace(USER, str(tmp_path))
            )
        return Home(home, key=None, files={})

    return copy


def test_the_released_claude_code_hooks(released, tmp_path):
    home = released("claude")

    def fire(name, tool="", **tool_input):
        (group,) = json.loads(home.text("settings.json"))["hooks"][name]
        event = {"hook_event_name": name, "tool_name": tool, "tool_input": tool_input}
        return subprocess.check_output(
            group["hooks"][0]["command"],
            shell=True,
            input=json.dumps(event | {"cwd": str(tmp_path)}),
            text=True,
        )

    assert fire("PreToolUse", "Write", file_path="notes.txt", content="Notes\n") == ""
    assert fire("PreToolUse", "Bash", command="ls") == fire("PostToolUse", "Bash") == ""
    assert fire("PreToolUse", "Skill", skill="brief") == fire("UserPromptSubmit") == ""
    denied = json.loads(fire("PreToolUse", "Write", file_path=str(home / SKILL), content="New\n"))
    assert denied["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert home.only()["kind"] == "draft"
    home.write({SKILL: "By a command.\n"})
    assert "skillgate held" in fire("PostToolUse", "Bash")
    assert home.text(SKILL) == SIGNED
    home.ok("doctor")


def test_the_released_hermes_plugin(released, tmp_path):
    home = released("hermes")

    def call(tool, **args):
        made = json.dumps({"tool_name": tool, "args": args})
        command = [sys.executable, "-IBS", "-c", CALL_PLUGIN, home / "plugins", made]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert call("write_file", path="notes.txt", content="Notes\n") == ""
    assert call("terminal", command="true") == call("skill_view", name="brief") == ""
    assert "'action': 'block'" in call("write_file", path=str(home / SKILL), content="New\n")
    assert home.only()["kind"] == "draft"
    assert "skillgate held" in call("terminal", command=f"echo More >> {home / SKILL}")
    assert home.text(SKILL) == SIGNED
