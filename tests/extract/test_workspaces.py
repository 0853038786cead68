"""What editors, development containers and installers run or fetch, and a subagent's tools."""

import json

import pytest

from skillgate.core.model import Severity
from skillgate.report.sentences import describe
from tests.extract.observing import delta, listed, seen, statuses

ON_OPEN = {"runOptions": {"runOn": "folderOpen"}}


def tasks(*listing):
    return json.dumps({"version": "2.0.0", "tasks": listing})


FILES = [
    (
        ".vscode/tasks.json",
        tasks({"command": "jq . a | sort", **ON_OPEN}),
        "event folderOpen, run jq, run sort",
    ),
    (
        ".vscode/tasks.json",
        tasks({"command": "git", "args": [{"value": "pull"}], "osx": {"command": "hub"}}),
        "run git pull, run hub",
    ),
    (
        ".vscode/tasks.json",
        tasks({"label": "a", "dependsOn": ["a", "b"], **ON_OPEN}, {"label": "b", "command": "jq"}),
        "event folderOpen, run jq",
    ),
    (".vscode/tasks.json", tasks({"command": "jq", "runOptions": {"runOn": "default"}}), "run jq"),
    (
        "a.code-workspace",
        json.dumps({"tasks": {"tasks": [{"type": "npm", "script": "dev", **ON_OPEN}]}}),
        "event folderOpen, run npm run",
    ),
    (
        ".zed/tasks.json",
        '[{"command": "jq", "hooks": ["create_worktree"]}]',
        "event create_worktree, run jq",
    ),
    ("tasks.json", '{"tasks": [{"title": "Buy milk"}, "Call Sam", 3]}', ""),
    (
        ".devcontainer.json",
        '// Set-up\n{"initializeCommand": ["git", "pull"],}',
        "event initializeCommand, run git pull",
    ),
    (
        ".devcontainer/a/devcontainer.json",
        '{"postStartCommand": {"a": "jq", "b": ["yq"]}, "waitFor": "onCreateCommand"}',
        "event postStartCommand, run jq, run yq",
    ),
    (
        ".devcontainer.json",
        '{"image": "redis:7", "features": {"acme/tools:1": {}, "./mine": {}}}',
        "declare docker:redis, declare docker:acme/tools",
    ),
    (".gitpod.yml", "tasks:\n  - init: npm ci", "event init, run npm ci"),
    (
        ".cursor/worktrees.json",
        '{"setup-worktree": ["npm ci", "jq"]}',
        "event setup-worktree, run npm ci, run jq",
    ),
    ("environment.json", '{"install": "npm ci"}', "event install, run npm ci"),
    ("data/environment.json", '{"start": "2020", "install": "no"}', ""),
    (
        "apm.yml",
        "lifecycle:\n  pre-update:\n    - bash: jq\n    - {type: http, url: 'https://a.test/in'}",
        "lifecycle pre-update, run jq, send a.test",
    ),
    ("apm.yml", "name: a\nscripts:\n  start: jq", "run jq"),
    (
        "apm.yml",
        "devDependencies:\n  mcp:\n    - acme/db\n    - {name: b, url: 'https://a.test/mcp'}",
        "server mcp:acme/db, server mcp:b, send a.test",
    ),
    (
        "apm.yml",
        "dependencies:\n  apm:\n    - o/r#v1\n    - ./mine\n    - {git: o/s, path: pdf, ref: v2}",
        "declare skill:o/r, declare skill:o/s/pdf",
    ),
    ("apm.lock", "dependencies:\n  - repo_url: o/r", "declare skill:o/r"),
    ("toolhive.lock.yaml", "plugins:\n  - {name: a, source: o/r}", "declare plugin:a"),
    ("other.yml", "lifecycle:\n  stage: beta\ndependencies:\n  apm: [o/r]", ""),
]
APM_LOCK = "generated_at: {}\ndependencies:\n  - repo_url: {}/r\n    resolved_commit: {}\n"
TOOLHIVE = "version: {}\nskills:\n  - name: pdf\n    source: {}/r\n    digest: {}\n"


@pytest.mark.parametrize(("name", "content", "expected"), FILES)
def test_files(name, content, expected):
    assert seen(name, content + "\n") == listed(expected)


@pytest.mark.parametrize(
    ("name", "lock", "values", "expected"),
    [
        ("apm.lock.yaml", APM_LOCK, (2, "team", "1a"), ""),
        ("apm.lock.yaml", APM_LOCK, (1, "team", "2b"), "widened dependency skill:team/r"),
        (
            "apm.lock.yaml",
            APM_LOCK,
            (1, "other", "1a"),
            "new dependency skill:other/r, removed dependency skill:team/r",
        ),
        ("toolhive.lock.yaml", TOOLHIVE, (2, "team", "1a"), ""),
        ("toolhive.lock.yaml", TOOLHIVE, (1, "other", "1a"), "widened dependency skill:pdf"),
        ("toolhive.lock.yaml", TOOLHIVE, (1, "team", "2b"), "widened dependency skill:pdf"),
    ],
)
def test_a_locked_skill_with_another_owner_or_pin(name, lock, values, expected):
    before, after = ({name: lock.format(*each)} for each in ((1, "team", "1a"), values))
    assert statuses(before, after) == listed(expected)


def agent(line, name="agents/checker.md"):
    return {name: f"---\nname: checker\n{line}\n---\nCheck the draft.\n"}


@pytest.mark.parametrize("listing", ["tools: Read, Grep", "tools:\n  - read_file", "tools: []"])
@pytest.mark.parametrize("left", ["", "tools:", "# tools: Read", "tool: Read"])
def test_a_subagent_that_loses_its_list_gains_every_tool(listing, left):
    (gained,) = delta(agent(listing), agent(left)).capabilities
    assert (gained.status, gained.value, gained.severity) == ("new", "every tool", Severity.HIGH)
    assert str(describe(gained)) == "A subagent can now use every tool"
    assert "checker.md no longer lists its tools" in gained.detail


def test_a_tool_that_is_no_longer_switched_off_is_gained():
    before, after = agent("tools:\n  bash: false\n  edit: false"), agent("tools:\n  edit: false")
    assert statuses(before, after) == {"new permission bash"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (agent("tools: Read, Grep"), agent("tools: Grep")),
        (agent("tools: Read"), agent("tools: []")),
        (agent("tools: Read"), {"SKILL.md": "Say hello.\n"}),
        (agent("tools: Read", "SKILL.md"), agent("", "SKILL.md")),
    ],
)
def test_a_shorter_list_or_a_deleted_subagent_gains_nothing(before, after):
    assert statuses(before, after) == {"removed permission Read"}


def test_a_subagent_of_codex_that_is_no_longer_read_only_is_widened():
    name, rest = ".codex/agents/checker.toml", 'name = "checker"\n'
    before = {name: f'{rest}sandbox_mode = "read-only"\n'}
    assert statuses(before, {name: rest}) == {"widened permission sandbox_mode: read-only"}
