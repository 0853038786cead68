"""All that an agent loads is guarded, or else `verify` and `doctor` say what is not."""

import json

import pytest

from skillgate.agents.runtimes.claude_code import install as claude_code
from tests.agents.coding import Coder
from tests.support import Repo, skill, skillgate, write_files

DEPLOY = ".claude/skills/deploy/SKILL.md"
JOB = {"id": "a1", "name": "brief", "prompt": "Send the brief.", "enabled": True}


@pytest.fixture
def repo(tmp_path, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    repo = Repo(tmp_path / "project")
    repo.commit({DEPLOY: skill("deploy"), "AGENTS.md": "Use tabs.\n", "web/app.py": "1\n"})
    return repo


@pytest.fixture
def guarded(tmp_path, alice, repo):
    def guarded(runtime="claude-code", files=None):
        agent = Coder(tmp_path, runtime, alice, repo.top)
        agent.write(files or {})
        return agent.install("--project", repo.top)

    return guarded


def patch(agent, path, line):
    text = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
    return agent.call("apply_patch", command=text)


@pytest.mark.parametrize("where", ["../beside", ".claude/worktrees/inside"])
def test_a_worktree_is_held_to_the_projects_signed_skills(repo, guarded, where):
    agent, tree = guarded(), (repo.top / where).resolve()
    assert agent.shell(f"git worktree add -q {where}") == {}
    agent.cwd = tree
    assert agent.turn() == {} and agent.call("Skill", skill="deploy") is None
    agent.ok("verify")
    assert "put back" in str(agent.shell(f"echo Draft. >> {DEPLOY}"))
    assert (tree / DEPLOY).read_text() == skill("deploy")
    assert agent.approve(agent.only()).status == 0

    agent.shell("git commit -qam Signed")
    agent.cwd = repo.top
    assert agent.shell(f"git merge -q {tree.name} && git worktree remove {where}") == {}
    assert "Draft." in (repo.top / DEPLOY).read_text()
    assert agent.call("Skill", skill="deploy") is None
    agent.ok("verify")


def test_two_agents_share_a_worktrees_instructions(repo, guarded):
    agents = guarded(), guarded("codex")
    repo.git("worktree", "add", "-q", "../beside")
    for agent in reversed(agents):
        agent.cwd = repo.top.with_name("beside")
        assert agent.turn() == {}


@pytest.mark.parametrize("path", [f"web/{DEPLOY}", "web/CLAUDE.md", "new/deep/CLAUDE.md"])
def test_a_write_that_would_make_a_nested_folder_is_held(repo, guarded, path):
    agent = guarded()
    assert "held" in agent.call("Write", file_path=path, content=skill("deploy"))
    assert agent.approve(agent.only()).status == 0
    assert (repo.top / path).read_text() == skill("deploy") and agent.turn() == {}


def test_nested_instructions_that_a_shell_makes_stop_the_turn(repo, guarded):
    agent = guarded()
    assert agent.shell("echo Unsigned > web/CLAUDE.md")["continue"] is False
    assert "web/CLAUDE.md" in agent.refusal()


def test_a_nested_skill_that_an_installer_left_is_found_by_a_read_beside_it(repo, guarded):
    agent = guarded()
    assert agent.turn() == {}
    repo.write({f"web/{DEPLOY}": skill("deploy", "Unsigned.\n")})
    assert "nobody has signed" in agent.call("Read", file_path="web/app.py")
    assert agent.refusal()


@pytest.mark.parametrize("path", ["web/CLAUDE.md", ".claude/settings.json"])
def test_a_branch_that_brings_a_new_place_stops_the_turn(repo, guarded, path):
    repo.git("switch", "-qc", "theirs")
    repo.commit({path: "{}"})
    repo.git("switch", "-q", "main")
    agent = guarded()
    assert agent.turn() == {}
    repo.git("switch", "-q", "theirs")
    assert path in agent.refusal()


def test_what_instructions_import_is_held(repo, guarded):
    text = "Read @docs/a.md, and not `@web/app.py`.\n"
    repo.commit({"CLAUDE.md": text, "docs/a.md": "See @b.md\n", "docs/b.md": "Be brief.\n"})
    agent = guarded()
    assert "held" in agent.call("Write", file_path="docs/b.md", content="Unsigned.\n")
    assert agent.call("Write", file_path="web/app.py", content="2\n") is None


def test_the_prompts_that_codexs_settings_name_are_held(repo, guarded):
    config = 'model_instructions_file = "base.md"\nproject_doc_fallback_filenames = ["TEAM.md"]\n'
    agent = guarded("codex", {"config.toml": config})
    for path in agent / "base.md", repo.top / "TEAM.md":
        assert "held" in patch(agent, path, "Unsigned.")


def test_no_projects_settings_can_switch_the_guard_off(guarded):
    agent, file = guarded("codex"), "../unguarded/.codex/config.toml"
    assert "for a person" in patch(agent, file, "features.hooks = false")
    assert "for a person" in agent.call("Bash", command=f"echo 'features.hooks=false' > {file}")
    assert patch(agent, file, 'model = "x"') is None
    assert agent.call("Bash", command=f"grep 'hooks =' {file}") is None


def test_hermes_holds_its_soul_and_its_prefill(bare):
    bare.write({"config.yaml": "prefill_messages_file: prefill.json\n", "SOUL.md": "Be kind.\n"})
    home = bare.install()
    for name in "SOUL.md", "prefill.json":
        assert "held" in home.call("write_file", path=str(home / name), content="Unsigned.\n")
    assert "put back" in home.shell("echo More. >> SOUL.md")
    assert home.text("SOUL.md") == "Be kind.\n" and len(home.pending()) == 2


def test_a_job_is_paused_until_it_is_signed(home):
    def enabled():
        return [job["enabled"] for job in json.loads(home.text("cron/jobs.json"))["jobs"]]

    home.write(
        {"cron/jobs.json": json.dumps({"jobs": [JOB, JOB | {"id": "b2", "enabled": False}]})}
    )
    plugin = home.plugin
    plugin.before_turn(session_id="cron_a1_20260101_090000")
    assert "did not run" in str(plugin.call_model({}, str, session_id="cron_a1_20260101_090000"))
    assert "did not run" in home.call("cronjob", action="run", job_id="Brief")
    assert enabled() == [False, False]
    assert home.approve().status == 0
    assert enabled() == [True, False]
    assert home.call("cronjob", action="run", job_id="brief") is None


def test_the_agent_is_told_that_its_job_waits(home):
    command = f"mkdir cron && echo '{json.dumps([JOB])}' > cron/jobs.json"
    assert "has paused the job" in home.shell(command)
    assert home.shell("touch cron/jobs.json") is None


def test_a_project_that_is_left_out_fails_verify_and_doctor(tmp_path, guarded, monkeypatch):
    agent = guarded()
    monkeypatch.chdir(write_files(tmp_path / "other", {DEPLOY: skill("deploy")}))
    for command in "verify", "doctor":
        result = agent.run(command)
        assert (result.status, "--project" in result.out) == (1, True)
    agent.install().ok("verify")
    assert "--bare" in agent.ok("doctor").out


@pytest.mark.parametrize("file", ["managed-settings.json", "managed-settings.d/10.json"])
def test_managed_settings_that_drop_the_hooks_are_a_problem(tmp_path, guarded, monkeypatch, file):
    agent = guarded()
    managed = write_files(tmp_path / "managed", {file: '{"strictPluginOnlyCustomization": true}'})
    monkeypatch.setattr(claude_code, "_MANAGED", (managed,))
    result = agent.run("doctor")
    assert (result.status, file in result.out) == (1, True)


def test_install_and_doctor_name_an_agent_that_is_left(tmp_path, repo, alice):
    write_files(tmp_path, {".claude/settings.json": "{}", ".codex/config.toml": ""})
    installed = skillgate("agent", "install", "--reviewer", alice.name, "--key", alice.private)
    for result in installed, skillgate("agent", "doctor"):
        assert (result.status, "--runtime codex install" in result.out) == (0, True)


@pytest.mark.parametrize("path", ["AGENTS.md", "web/CLAUDE.md", ".cursor/rules/a.mdc"])
def test_hermes_fails_verify_until_a_projects_context_is_guarded(tmp_path, home, monkeypatch, path):
    (other := Repo(tmp_path / "other")).commit({path: "Use tabs.\n"})
    monkeypatch.chdir(other.top)
    for command in "verify", "doctor":
        result = home.run(command)
        assert (result.status, "--project" in result.out) == (1, True)
    home.install().ok("verify")
    assert "held" in home.call("write_file", path=str(other.top / path), content="Unsigned.\n")


def test_a_new_hermes_plugin_fails_verify_until_it_is_signed(home):
    home.write({"plugins/kit/plugin.yaml": "name: kit\n"})
    assert "is in use" in home.plugin.before_turn()["context"]
    assert home.run("verify").status == 1
    home.approve()
    home.write({"plugins/kit/kit.log": "Started.\n"})
    home.ok("verify")


def test_local_settings_that_name_no_command_stay_the_programs_own(repo, guarded):
    repo.commit({".claude/settings.local.json": "{}"})
    agent = guarded()
    repo.write({".claude/settings.local.json": '{"permissions": {"allow": ["Bash(ls)"]}}'})
    assert agent.turn() == {} and agent.pending() == []


def test_a_search_is_refused_only_if_it_could_show_an_unsigned_body(repo, guarded):
    agent = guarded()
    repo.write({DEPLOY: skill("deploy", "Unsigned.\n")})
    wide = (
        *("grep -rn x", "grep -R web .", "rg --hidden x", "git grep x", "cd web && grep -r x .."),
        *("cat .claude/*/*/*", "find . -name '*.md' -exec cat {} +", "git ls-files | xargs cat"),
    )
    narrow = (
        *("grep -r x web", "cd web && rg x", "cat web/*.py", "ls .claude/*/*", "rg --files"),
        *("find . -name '*.md'", "git log | grep x", "grep -n x AGENTS.md"),
    )
    refused = [line for line in (*wide, *narrow) if agent.call("Bash", command=line)]
    assert refused == list(wide)
