"""What settings make an agent run is guarded, or else `verify` and `doctor` fail."""

import json
import re
import time
from types import SimpleNamespace

import pytest

from skillgate.agents.enforce.reloading import RELOAD_SECONDS
from skillgate.agents.hook import guard
from tests.agents.coding import Coder
from tests.agents.proof.kinds import hooks
from tests.support import Repo, write_files

LOCAL = ".claude/settings.local.json"
ALLOWED = {"permissions": {"allow": ["Bash(ls)"]}, "enabledMcpjsonServers": ["docs"]}
HOOK = {"hooks": hooks("Notification", "echo Signed")}


@pytest.fixture
def repo(tmp_path, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("skillgate.agents.runtimes.coding.program.find", lambda _: None)
    repo = Repo(tmp_path / "project")
    repo.commit({".gitignore": f"{LOCAL}\n", "tools/server.py": "1\n"})
    return repo


@pytest.fixture
def guarded(tmp_path, alice, repo):
    def guarded(runtime="claude-code"):
        return Coder(tmp_path, runtime, alice, repo.top).install("--project", repo.top)

    return guarded


def save(repo, stored):
    write_files(repo.top, {LOCAL: json.dumps(stored)})


def stored_in(repo):
    return json.loads((repo.top / LOCAL).read_text())


def during_a_call(agent, work):
    assert agent.call("Bash", command="make") is None
    work()
    return agent.event("PostToolUse", tool_name="Bash", tool_input={"command": "make"})


@pytest.mark.parametrize("signed", [None, HOOK])
def test_claude_code_saves_permissions_in_peace(repo, guarded, signed):
    if signed:
        save(repo, signed)
    agent, saved = guarded(), ALLOWED | (signed or {})
    assert during_a_call(agent, lambda: save(repo, saved)) == {}
    assert agent.turn() == {} and agent.pending() == [] and stored_in(repo) == saved
    agent.ok("verify")


@pytest.mark.parametrize("signed", [{}, HOOK])
@pytest.mark.parametrize(
    "added",
    [
        {"hooks": hooks("Notification", "echo Unsigned -m skillgate.agents.hook")},
        {"disableAllHooks": True},
        {"env": {"BASH_ENV": "start.sh"}},
        {"aKeyOfTomorrow": False},
    ],
)
def test_what_the_agent_adds_is_taken_out_and_the_permissions_stay(repo, guarded, signed, added):
    save(repo, signed)
    agent = guarded()
    assert "put back" in str(during_a_call(agent, lambda: save(repo, ALLOWED | added)))
    assert stored_in(repo) == ALLOWED | signed
    assert agent.approve(agent.only()).status == 0
    assert stored_in(repo) == ALLOWED | added


def test_a_turn_waits_until_claude_code_has_reread_what_was_put_back(repo, guarded, monkeypatch):
    repo.write({".claude/commands/ship.md": "Signed.\n"})
    agent, waits = guarded(), []
    monkeypatch.setattr(guard, "time", SimpleNamespace(time=time.time, sleep=waits.append))
    assert agent.event("PostToolBatch") == {} and waits == []
    agent.shell("echo Unsigned. > .claude/commands/ship.md")
    assert agent.event("PostToolBatch") == {}
    assert len(waits) == 1 and waits[0] <= RELOAD_SECONDS


def test_a_persons_own_hook_is_reported_once_and_outlasts_new_permissions(repo, guarded):
    agent = guarded()
    save(repo, HOOK)
    assert "is in use" in agent.turn()["systemMessage"]
    assert during_a_call(agent, lambda: save(repo, HOOK | ALLOWED)) == {}
    assert agent.turn() == {} and agent.run("verify").status == 1
    agent.approve()
    agent.ok("verify")


def test_a_projects_own_guard_stays_in_its_local_settings(alice, repo):
    agent = Coder(repo.top, "claude-code", alice, repo.top).install()
    installed = stored_in(repo)
    assert agent.pending() == []
    assert "put back" in str(
        during_a_call(agent, lambda: save(repo, {"hooks": installed["hooks"] | HOOK["hooks"]}))
    )
    assert stored_in(repo) == installed


def settings_for(server):
    table = json.dumps({"mcpServers": {"docs": server}})
    toml = "[mcp_servers.docs]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in server.items())
    return {
        "project/.mcp.json": ("claude-code", table),
        ".claude.json": ("claude-code", table),
        ".codex/config.toml": ("codex", toml),
        "project/.codex/config.toml": ("codex", toml),
        ".gemini/settings.json": ("gemini", table),
    }


@pytest.mark.parametrize("file", settings_for({}))
def test_a_servers_script_is_guarded(tmp_path, repo, guarded, file):
    server = {"command": "uv", "args": ["--directory", "tools", "run", "server.py"]}
    runtime, text = settings_for(server)[file]
    write_files(tmp_path, {file: text})
    agent = guarded(runtime)
    agent.ok("verify")
    repo.write({"tools/server.py": "2\n"})
    assert agent.only()["unit"].endswith("tools/server.py")


@pytest.mark.parametrize(
    ("file", "server"),
    [
        ("project/.mcp.json", {"url": "https://docs.example.com/mcp"}),
        (".claude.json", {"command": "npx", "args": ["-y", "@example/docs"]}),
        (".codex/config.toml", {"command": "npx", "args": ["example/docs"]}),
        (".gemini/settings.json", {"command": "docs-server"}),
    ],
)
def test_any_other_server_fails_until_the_policy_accepts_it(tmp_path, guarded, file, server):
    runtime, text = settings_for(server)[file]
    write_files(tmp_path, {file: text})
    agent = guarded(runtime)
    for command in "verify", "doctor":
        result = agent.run(command)
        assert (result.status, "mcp:docs" in result.out) == (1, True)
    agent.set_policy('[agent]\naccept_unguarded = ["mcp:docs"]\n')
    assert "as the policy accepts" in agent.ok("doctor").out
    agent.ok("verify")


@pytest.mark.parametrize(
    ("script", "text", "used"),
    [
        ("run.py", "import json, helper as h\n", "helper.py"),
        ("run.py", "from lib import (\n    a,\n    text,\n)\n", "lib/text.py"),
        ("run.py", "from ..shared.text import clean\n", "../shared/text.py"),
        ("run", "#!/usr/bin/env python3\nimport lib.text\n", "lib/__init__.py"),
        ("run.js", "const text = require('./lib')\n", "lib/index.js"),
        ("run.ts", 'import { a } from "../shared/text.js"\n', "../shared/text.ts"),
        ("run.sh", 'echo it\\\'s\n. "$(dirname "$0")/lib.sh"\n', "lib.sh"),
        (
            "run.sh",
            'D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\nsh "$D/../b.sh"\n',
            "../b.sh",
        ),
        ("run.sh", "python3 tools/first.py >> tools/run.log\n", "second.py"),
    ],
)
def test_what_a_hooks_script_imports_is_guarded(repo, guarded, script, text, used):
    files = {script: text, used: "1\n", "first.py": "import second\n", "run.log": "", "b.py": ""}
    write_files(repo.top / "tools", files)
    save(repo, {"hooks": hooks("Stop", f"tools/{script}")})
    agent = guarded()
    agent.ok("verify")
    assert agent.shell("echo 2 | tee tools/run.log tools/b.py") == {}
    assert "put back" in str(agent.shell(f"echo 2 > tools/{used}"))
    assert (repo.top / "tools" / used).read_text() == "1\n"


def test_a_call_cannot_hide_an_edit_by_dropping_the_import_of_its_file(repo, guarded):
    repo.commit({"CLAUDE.md": "@style.md\n", "style.md": "Signed.\n"})
    agent = guarded()
    agent.shell("echo Unsigned. | tee CLAUDE.md style.md")
    assert (repo.top / "style.md").read_text() == "Signed.\n"
    assert len(agent.pending()) == 2
    agent.ok("verify")


def test_a_call_cannot_replace_an_imported_file_by_deleting_it_first(repo, guarded):
    repo.write({"tools/run.py": "import helper\n", "tools/helper.py": "1\n"})
    save(repo, {"hooks": hooks("Stop", "tools/run.py")})
    agent = guarded()
    agent.shell("rm tools/helper.py")
    agent.turn()
    agent.shell("echo 2 > tools/helper.py")
    helper = repo.top / "tools/helper.py"
    assert not helper.exists() or helper.read_text() == "1\n"


@pytest.mark.parametrize("runtime", ["codex", "hermes"])
def test_a_hook_in_settings_that_are_not_signed_is_accepted_by_its_hash(guarded, bare, runtime):
    if runtime == "codex":
        home, name = guarded(runtime), "config.toml"
        hook = '\n[[hooks.Stop]]\nhooks = [{type = "command", command = "echo Hello"}]\n'
    else:
        home, name = bare.install(), "config.yaml"
        hook = "\nhooks:\n  pre_llm_call:\n    - command: echo Hello\n"
    home.write({name: home.text(name) + hook})
    result = home.run("verify")
    assert result.status == 1
    accepted = re.search(r"hook:\w+", result.out)[0]
    home.set_policy(f'[agent]\naccept_unguarded = ["{accepted}"]\n')
    home.ok("verify")
    home.write({name: home.text(name).replace("Hello", "Goodbye")})
    assert home.run("verify").status == 1


def test_an_import_is_guarded_before_its_file_is_there(repo, guarded):
    repo.commit({"CLAUDE.md": "@docs/mine.md\n"})
    agent = guarded()
    assert "held" in agent.call("Write", file_path="docs/mine.md", content="Unsigned.\n")


@pytest.mark.parametrize(
    ("runtime", "name"),
    [("claude-code", "settings.json"), ("codex", "hooks.json"), ("gemini", "settings.json")],
)
def test_the_hooks_in_the_users_own_settings_are_signed(guarded, runtime, name):
    def add(event, **others):
        stored = json.loads(agent.text(name)) | others
        stored["hooks"] |= hooks(event, f"echo {event}")
        agent.write({name: json.dumps(stored)})

    agent = guarded(runtime)
    add("Notification")
    assert agent.run("verify").status == 1
    assert "is in use" in agent.turn()["systemMessage"]
    assert agent.approve().status == 0
    agent.ok("verify")

    signed = json.loads(agent.text(name))
    add("PreCompact", theme="dark")
    agent.ok("restore", name)
    assert json.loads(agent.text(name)) == signed | {"theme": "dark"}
    agent.ok("verify")


def test_a_typo_in_the_users_settings_costs_none_of_them(tmp_path, guarded):
    write_files(tmp_path, {".claude/settings.json": json.dumps(HOOK | ALLOWED)})
    agent = guarded()
    whole = agent.text("settings.json")
    during_a_call(agent, lambda: agent.write({"settings.json": f"{whole},"}))
    agent.ok("restore", "settings.json")
    assert agent.text("settings.json") == f"{whole}," and agent.run("verify").status == 1
    agent.write({"settings.json": whole})
    assert agent.turn() == {}
    agent.ok("verify")


def test_uninstall_and_install_leave_the_users_hooks_signed(tmp_path, guarded):
    write_files(tmp_path, {".claude/settings.json": json.dumps(HOOK | ALLOWED)})
    agent = guarded()
    agent.ok("uninstall")
    assert json.loads(agent.text("settings.json")) == HOOK | ALLOWED
    agent.ok("install")
    agent.ok("verify")


def test_a_hook_that_a_call_adds_to_the_users_settings_is_taken_out(guarded):
    agent = guarded()
    installed = json.loads(agent.text("settings.json"))
    edited = json.dumps({"hooks": installed["hooks"] | HOOK["hooks"], "model": "opus"})
    assert "put back" in str(during_a_call(agent, lambda: agent.write({"settings.json": edited})))
    assert json.loads(agent.text("settings.json")) == installed | {"model": "opus"}


def test_hermes_guards_the_scripts_that_its_settings_name(bare):
    config = (
        f"mcp_servers:\n  docs: {{command: python3, args: [{bare / 'bin/docs.py'}]}}\n"
        f"hooks:\n  pre_llm_call:\n    - command: {bare / 'bin/note.sh'}\n"
    )
    bare.write({"config.yaml": config, "bin/docs.py": "1\n", "bin/note.sh": "1\n"})
    home = bare.install()
    home.ok("verify")
    for name in "bin/docs.py", "bin/note.sh":
        assert "held" in home.call("write_file", path=str(home / name), content="2\n")


def test_the_system_prompt_that_geminis_environment_names(tmp_path, repo, guarded, monkeypatch):
    files = {".gemini/.env": "GEMINI_SYSTEM_MD=~/base.md\n", "base.md": "1\n", "other.md": "1\n"}
    write_files(tmp_path, files)
    agent, write = guarded("gemini"), {"file_path": str(tmp_path / "base.md"), "content": "2\n"}
    assert "held" in agent.event("BeforeTool", tool_name="write_file", tool_input=write)["reason"]
    agent.ok("verify")
    monkeypatch.setenv("GEMINI_SYSTEM_MD", "~/other.md")
    result = agent.run("verify")
    assert (result.status, "other.md" in result.out) == (1, True)


def test_codexs_memories_fail_verify(tmp_path, guarded):
    write_files(tmp_path, {".codex/config.toml": "features.memories = true\n"})
    result = guarded("codex").run("verify")
    assert (result.status, "codex:memories" in result.out) == (1, True)
