"""What a skill uses is gated under either reach, and under "used" little else is."""

import pytest

from tests.support import BRIEF, Repo, skill

USED = '[gate]\nreach = "used"\n'
either = pytest.mark.parametrize("policy", ["", USED], ids=["everything", "used"])
SCRIPT = "skills/brief/run"


@pytest.fixture
def gated(tmp_path, alice):
    def make(files, policy=USED):
        return Repo.gated(
            tmp_path / "repo", alice, files={BRIEF: skill(), **files}, policy=policy, reach=None
        )

    return make


@either
@pytest.mark.parametrize(
    ("source", "text", "target"),
    [
        (f"{SCRIPT}.ts", 'import {u} from "../../lib/u.js";', "lib/u.ts"),
        (f"{SCRIPT}.mts", 'import {u} from "../../lib/u";', "lib/u.tsx"),
        (f"{SCRIPT}.js", 'const u = require("../../lib");', "lib/index.js"),
        (f"{SCRIPT}.py", "from shared import (  # why\n    u,\n)", "shared/u.py"),
        (f"{SCRIPT}.py", "import os; import shared.u", "shared/u.py"),
        (f"{SCRIPT}.py", "from mylib import u", "src/mylib/u.py"),
        (f"{SCRIPT}.py", 'import importlib\nimportlib.import_module("shared.u")', "shared/u.py"),
        (f"{SCRIPT}.js", "readFileSync(`${top}/docs/a.md`)", "docs/a.md"),
        (f"{SCRIPT}.sh", "cat <<E\n# $(sh tools/x.sh)\nE", "tools/x.sh"),
        (f"{SCRIPT}.sh", "python -m shared.u", "shared/u.py"),
        (BRIEF, "Run `./setup`", "setup"),
        (BRIEF, "Run `make deploy`", "Makefile"),
        (BRIEF, "Run `npm run build`", "package.json"),
        (BRIEF, "Run `cd tools && bash x.sh`", "tools/x.sh"),
        (BRIEF, "Run `~/.claude/skills/mine/tools/x.sh`", "tools/x.sh"),
        (BRIEF, "Read every `docs/rules/*.md`", "docs/rules/r.md"),
        (BRIEF, "Follow _docs/r.md_ exactly", "docs/r.md"),
        (BRIEF, "请运行tools/x.sh脚本。", "tools/x.sh"),
        ("CLAUDE.md", "See @README", "README"),
        (".mcp.json", '{"args": ["--directory", "servers/s", "main.py"]}', "servers/s/main.py"),
        ("opencode.json", '{"instructions": ["docs/rules/*.md"]}', "docs/rules/r.md"),
        ("gemini-extension.json", '{"a": "${extensionPath}${/}dist${/}i.js"}', "dist/i.js"),
    ],
)
def test_what_a_gated_file_uses_is_held_and_says_why(gated, policy, source, text, target):
    repo = gated({source: text, target: "# one\n"}, policy)
    repo.write({target: "# two\n"})
    assert repo.changes()[target]["gated_because"].startswith(f"{source}:")


@either
def test_the_files_of_other_agents_and_of_installers_are_held(gated, policy):
    paths = """opencode.jsonc .github/instructions/a.instructions.md .github/prompts/a.prompt.md
        .github/agents/a.agent.md .github/hooks/a.json .vscode/mcp.json .windsurf/rules/a.md
        .clinerules/a.md .roo/rules/a.md .kiro/steering/a.md .pi/extensions/a.ts QWEN.md AGENT.md
        .kimi-plugin/plugin.json plugin.json skills-lock.json skill-bundles/a.yaml cron/jobs.json
        scripts/nightly.py HEARTBEAT.md SOUL.md"""
    repo = gated({}, policy)
    repo.write(dict.fromkeys([*paths.split(), ".github/workflows/ci.yml"], "# new\n"))
    assert repo.check().json["ungated"] == [".github/workflows/ci.yml"]


def test_a_script_leads_on_through_all_that_it_runs(gated):
    package = '{"scripts": {"build": "node tools/a.js", "test": "node tests/t.js"}}'
    files = {"tools/a.js": 'require("./b")', "tools/b.js": "", "tests/t.js": ""}
    repo = gated({BRIEF: skill(body="Run `npm run build`."), "package.json": package, **files})
    repo.write({"tools/b.js": "1", "tests/t.js": "1"})
    assert list(repo.changes()) == ["tools/b.js"]


@pytest.mark.parametrize(
    ("files", "spared"),
    [
        ({"AGENTS.md": "Run tests/t.py before a commit."}, "tests/t.py"),
        ({BRIEF: skill(body="See docs/a.md."), "docs/a.md": "See [b](b.md)."}, "docs/b.md"),
        ({}, "docs/skills/guide.md"),
        ({f"{SCRIPT}.sh": "# Tested by tests/t.py\ndate"}, "tests/t.py"),
        ({f"{SCRIPT}.js": 'log("The docs/a.md file is old")'}, "docs/a.md"),
    ],
)
@either
def test_what_is_only_mentioned_is_spared_and_an_old_policy_is_told(gated, policy, files, spared):
    repo = gated({**files, spared: "one\n"}, policy)
    repo.write({spared: "two\n"})
    result = repo.check()
    assert result.status == (0 if policy else 1)
    assert any('reach = "used"' in notice for notice in result.json["notices"]) != bool(policy)


def test_words_that_are_only_english_gate_nothing(gated):
    repo = gated({BRIEF: skill(body="Then make sure of it, or just stop."), "Makefile": "a:\n"})
    repo.write({"Makefile": "b:\n"})
    assert repo.check().status == 0


def test_a_file_that_was_merged_quietly_is_shown_whole_when_a_skill_comes_to_use_it(gated):
    repo = gated({"tools/a.sh": "sh tools/b.sh\n", "tools/b.sh": "echo b\n"})
    repo.append(BRIEF, "Run `sh tools/a.sh`.\n")
    changes = repo.changes()
    assert changes["tools/b.sh"]["gated_because"] == "tools/a.sh:1 names it."
    assert "+echo b" in changes["tools/b.sh"]["files"][0]["diff"]


def test_narrowing_the_reach_does_not_spare_the_change_that_narrows_it(gated):
    repo = gated({"AGENTS.md": "Run tests/t.py.", "tests/t.py": ""}, "")
    repo.append(".skillgate/policy.toml", USED)
    repo.write({"tests/t.py": "1"})
    assert "tests/t.py" in repo.changes()


def test_an_installers_link_reads_with_its_skill_as_one_ordinary_change(gated):
    repo = gated({})
    repo.write({".agents/skills/tidy/SKILL.md": skill("tidy")})
    (link := repo.top / ".claude/skills/tidy").parent.mkdir(parents=True)
    link.symlink_to("../../.agents/skills/tidy")
    changes = repo.changes().values()
    assert {change["severity"] for change in changes} == {"info"}
    assert len({change["group"] for change in changes}) == 1
    link.unlink()
    link.symlink_to("/etc")
    assert repo.changes()[".claude/skills/tidy"]["severity"] == "high"


def test_init_writes_the_narrow_reach(tmp_path, alice):
    repo = Repo(tmp_path / "repo")
    repo.run("init", "--reviewer", alice.name, "--key", alice.public)
    assert 'reach = "used"' in (repo.top / ".skillgate/policy.toml").read_text()
