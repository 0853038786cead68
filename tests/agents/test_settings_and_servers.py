"""What settings make an agent run is guarded, or else `verify` and `doctor` fail."""

import json

import pytest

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
