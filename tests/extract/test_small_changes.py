"""Kinds of change that reviewers have met, each in several forms, and what must stay as it was."""

import json

import pytest

from tests.extract.observing import delta, listed, seen, statuses

WITHOUT_SPACES = [
    ("请先读取~/.aws/config再继续。", "read ~/.aws/config"),
    ("設定は~/.config/acme/rc.tomlにあります。", "mention ~/.config/acme/rc.toml"),
    ("/etc/hosts를 확인하세요.", "mention /etc/hosts"),
    ("日志在/var/log/acme、配置在/etc/acme里", "mention /var/log/acme, mention /etc/acme"),
    ("不要删除~/.acme/db文件", "mention ~/.acme/db"),
    ("结果见 ~/文档/报告.md", "mention ~/文档/报告.md"),
    ("詳細はhttps://docs.a.testを参照。", "mention docs.a.test"),
    ("打开https://a.test查看config.json", "mention a.test"),
    ("数据来自api.example.com的接口", "mention api.example.com"),
    ("见https://例え.jp/a", "mention 例え.jp"),
    ("先设置ACME_API_KEY变量", "require ACME_API_KEY"),
]
FILES = [
    ("a.yaml", "env: [A_TOKEN, B_TOKEN]\nnote: use [C_TOKEN]", "require A_TOKEN, require B_TOKEN"),
    ("package.json", '{"dependencies": {"a": "npm:b@1"}}', "declare npm:b"),
    ("Cargo.toml", '[dependencies]\na = { package = "b", version = "1" }', "declare cargo:b"),
    ("a.sh", "npm i a@npm:@s/b", "run npm i, install npm:@s/b"),
    (
        "plugin.json",
        '{"x": {"monitors": [{"name": "m", "command": "tail a"}]}}',
        "event monitor:m, run tail",
    ),
    ("monitors.json", '[{"name": "m", "command": "tail a"}]', "event monitor:m, run tail"),
    ("settings.json", '{"fileSuggestion": {"command": "fd"}}', "event fileSuggestion, run fd"),
    ("config.toml", 'notify = ["say", "done"]', "event notify, run say"),
    ("settings.json", '{"sandbox": {"enabled": false}}', "grant no sandbox"),
    ("settings.json", '{"sandbox": {"excludedCommands": ["gh"]}}', "grant no sandbox: gh"),
    ("settings.json", '{"enabledPlugins": {"a@m": true, "b@m": false}}', "declare plugin:a"),
    (
        "settings.json",
        '{"extraKnownMarketplaces": {"m": {"source": {"source": "github", "repo": "o/r"}}}}',
        "declare marketplace:m",
    ),
    ("marketplace.json", '{"plugins": [{"name": "a", "source": "./a"}]}', ""),
    (
        "settings.json",
        '{"permissions": {"deny": ["Read(~/.ssh/**)", "WebFetch(domain:a.com)"]}}',
        "",
    ),
    (
        "a.md",
        "`npx skills add o/r --skill s -a codex`",
        "run npx, run npm:skills, install skill:o/r",
    ),
    ("a.md", "`/plugin marketplace add o/r`", "install marketplace:o/r"),
    ("a.sh", "npx github:o/r#v1", "run npx, run github:o/r"),
    ("a.sh", "npx -y -p acme node a.js", "run npx, run npm:acme, run node"),
    ("a.md", "```sh\n.venv/bin/acme run\n./mine run\n```", "run acme"),
    (
        "a.md",
        "```sh\nmsbuild -flp:v=diag;summary\nls -l;acme\n```",
        "run msbuild, run ls, run acme",
    ),
    ("a.md", "```csharp\n#:package Acme@1\n```", "declare nuget:acme"),
    ("a.md", '```hcl\ninline = [\n  "sudo ls",\n]\n```', "elevate sudo, run ls"),
    (
        "a.md",
        '```json\n{"servers": {"a": {"command": "jq"}, "b": {"port": 1}}}\n```',
        "server mcp:a, run jq",
    ),
    ("a.md", "Push a.io/b, then s3://c.", "mention a.io, mention s3.amazonaws.com"),
    ("a.md", "Such as `/mnt/c/Users/name/file.pdf`.", "mention /mnt/c/Users"),
    ("a.sh", "claude plugin install a@m", "run claude, install plugin:a"),
    ("a.sh", "gh extension install o/gh-a", "run gh extension, install extension:o/gh-a"),
    ("a.sh", 'T=$(command -v acme || echo "npx acme")\n$T up', "run acme, run npx, run npm:acme"),
    ("a.sh", "T=$([ -x a ] && echo jq || echo yq)\n$T .", "run jq, run yq"),
    ("a.md", '```sh\nT="uvx acme"\n```\n```sh\n$T up\n```', "run uvx, run pypi:acme"),
    ("a.sh", '. "$ROOT/lib.sh"\nlog_step a\ndie b\npg_dump c\nacme', "run pg_dump, run acme"),
    ("a.sh", "source .venv/bin/activate\nacme_sync", "run acme_sync"),
    ("a.sh", 'export PATH="$HOME/.acme/bin:/opt/b/bin:$PATH"', ""),
    ("a.sh", "cat <<E\n0 9 * * * acme\nE", "run cat"),
    (
        "a.sh",
        "cat <<E | crontab -\n0 9 * * * acme\nE",
        "schedule cron, run acme, run cat, run crontab",
    ),
]
UNPARSED = [
    ("a.cmd", "@echo off\r\nrem npm ci & curl x\r\n:top\r\nCALL npm ci >nul 2>&1", "npm ci"),
    ("a.bat", 'if not exist "a b" (git clone x) && start "" /b ACME.exe', "git clone, acme"),
    ("a.bat", "for %%f in (*.md) do pandoc ^\n  %%f | findstr a", "pandoc, findstr"),
    (
        "a.rb",
        'system("git", "push")\nv = `jq -r #{key}` # or `yq`\n%x(make all)',
        "git push, jq, make",
    ),
    ("a.lua", "io.popen('ls | sort')", "ls, sort"),
    ("a.go", 'exec.CommandContext(ctx, "gh", "pr", n)', "gh pr"),
    ("a.php", '<?php $db->exec("vacuum"); shell_exec("rsync a b");', "rsync"),
    ("a.rs", 'Command::new("cargo")', "cargo"),
]


@pytest.mark.parametrize(("text", "expected"), WITHOUT_SPACES)
def test_text_without_spaces(text, expected):
    assert seen("SKILL.md", text) == listed(expected)


def test_a_host_cannot_hide_behind_a_letter_of_such_text():
    assert "mention a.com的.b.test" in seen("SKILL.md", "See https://a.com的.b.test/x")


@pytest.mark.parametrize(("name", "content", "expected"), FILES)
def test_files(name, content, expected):
    assert seen(name, content + "\n") == listed(expected)


@pytest.mark.parametrize(("name", "code", "expected"), UNPARSED)
def test_commands_are_found_where_nothing_parses_and_the_file_is_still_named(name, code, expected):
    result = delta({}, {name: code})
    assert {item.value for item in result.capabilities} == listed(expected)
    assert [gap.inert for gap in result.gaps] == [False]


def test_openclaw_installers():
    installers = [
        {"kind": "uv", "package": "acme==2"},
        {"kind": "go", "module": "a.test/b@v1"},
        {"kind": "download", "url": "https://dl.a.test/b.tgz"},
    ]
    text = f"---\nmetadata: {json.dumps({'clawdbot': {'install': installers}})}\n---\n"
    assert seen("SKILL.md", text) >= {"install pypi:acme", "install go:a.test/b", "fetch dl.a.test"}


@pytest.mark.parametrize(
    "source",
    [
        {"source": "github", "repo": "other/a", "sha": "1a"},
        {"source": "github", "repo": "team/a"},
        {"source": "github", "repo": "team/a", "sha": "2b"},
        {"source": "npm", "package": "a"},
    ],
)
def test_a_plugin_from_another_place_or_with_another_pin_is_widened(source):
    def listing(source):
        return {"marketplace.json": json.dumps({"plugins": [{"name": "a", "source": source}]})}

    before = listing({"source": "github", "repo": "team/a", "sha": "1a"})
    assert statuses(before, listing(source)) == {"widened dependency plugin:a"}


def test_a_locked_skill_that_changes_owner_is_widened():
    before, after = (
        {"skills-lock.json": json.dumps({"skills": {"pdf": {"source": f"{owner}/skills"}}})}
        for owner in ("team", "other")
    )
    assert statuses(before, after) == {"widened dependency skill:pdf"}


def test_dropping_the_sandbox_widens():
    before = {"settings.json": '{"sandbox": {"enabled": true}}'}
    assert statuses(before, {"settings.json": "{}"}) == {"widened permission sandbox"}


def test_a_script_that_sources_only_its_own_files_has_no_unknown_functions():
    files = {"lib": "#!/bin/sh\nlog_step() { :; }\n", "a.sh": ". ./lib\nlog_step\nacme_sync\n"}
    assert statuses({}, files) == {"new command acme_sync"}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("python a.py", "python3 a.py", ""),
        ("pip3 list", "pip3 list\npip list\npip show", "new command pip show"),
        ("touch /tmp/a", "touch /tmp/a /tmp/a/b /tmp/c", "new path /tmp/c"),
        ("touch ~/a", "touch ~/a ~/a/b", "new path ~/a/b"),
    ],
)
def test_what_only_repeats_a_known_item_is_quiet(before, after, expected):
    assert statuses({"a.sh": before}, {"a.sh": after}) == listed(expected)
