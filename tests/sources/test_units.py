"""Which unit a changed file belongs to, or that it belongs to none."""

import pytest

from skillgate.core.model import File, Mode
from skillgate.core.tree import MemoryTree
from skillgate.scope.changes import compare
from skillgate.scope.units import Scope

SKILL = {"skills/a/SKILL.md": "Hello.\n"}
EVERYDAY = Scope()


def tree(files):
    """A value that starts with '-> ' is a link."""
    return MemoryTree(
        File.of(
            path, text.removeprefix("-> ").encode(), Mode.LINK if text[:3] == "-> " else Mode.FILE
        )
        for path, text in files.items()
    )


def units(before, edits, scope=EVERYDAY):
    changes = compare(tree(before), tree(before | edits), scope).changes
    return [f"{change.unit.type} {change.unit.path}" for change in changes]


@pytest.mark.parametrize(
    ("beside", "path", "unit"),
    [
        ({}, "skills/a/scripts/run.sh", "skill skills/a"),
        ({}, "deep/er/est/skill.md", "skill deep/er/est"),
        ({"skills/a/inner/SKILL.md": "x"}, "skills/a/inner/x.md", "skill skills/a/inner"),
        ({"SKILL.md": "x"}, "README.md", "skill ."),
        ({"SKILL.md": "x"}, ".skillgate/rules/own.toml", "policy .skillgate"),
        ({}, "skills/loose.md", "support skills/loose.md"),
        ({}, "hooks/on-start.sh", "support hooks/on-start.sh"),
        ({}, "commands/ship.md", "support commands/ship.md"),
        ({}, "app/.mcp.json", "support app/.mcp.json"),
        ({}, ".claude/settings.json", "support .claude/settings.json"),
        ({}, ".SkillGate/policy.toml", "support .SkillGate/policy.toml"),
        ({}, "docs/.gitattributes", "support docs/.gitattributes"),
        ({}, "AGENTS.md", "support AGENTS.md"),
        ({}, "config.yaml", "support config.yaml"),
        ({"p/.claude-plugin/plugin.json": "{}"}, "p/scripts/x.sh", "support p"),
        ({".claude-plugin/plugin.json": "{}"}, "hooks/hooks.json", "support ."),
        ({"h/HOOK.yaml": "name: h"}, "h/handler.py", "support h"),
        ({".claude-plugin/plugin.json": "{}"}, "README.md", None),
        ({}, "src/hooks/useThing.ts", None),
        ({}, "app/config.yaml", None),
    ],
)
def test_the_unit_of_a_file(beside, path, unit):
    assert units(SKILL | beside, {path: "new"}) == ([unit] if unit else [])


@pytest.mark.parametrize(
    "mention",
    [
        {"skills/a/SKILL.md": "Run `sh ../../lib/x.sh`."},
        {"skills/a/SKILL.md": "Run lib/x.sh."},
        {"skills/a/SKILL.md": "Use the scripts in ../../lib/"},
        {"skills/a/SKILL.md": "Run ${CLAUDE_PLUGIN_ROOT}/lib/x.sh"},
        {"skills/a/run.sh": '. "$root/lib/x.sh"'},
        {"skills/a/run.ps1": r"& ..\..\lib\x.sh"},
        {"skills/a/run.py": 'run(ROOT / "lib" / "x.sh")'},
        {"skills/a/run.py": 'run(["bash", "lib/x.sh", "--quiet"])'},
        {"skills/a/lib": "-> ../../lib"},
        {"skills/a/x": "-> ../../hop/x.sh", "hop": "-> lib"},
        {"skills/a/SKILL.md": "Run lib/first.sh", "lib/first.sh": '. "$(dirname "$0")/x.sh"'},
        {"hooks/hooks.json": '{"command": "lib/x.sh"}'},
    ],
)
def test_a_file_that_a_unit_reaches_is_gated(mention):
    assert units(SKILL | mention | {"lib/x.sh": "old"}, {"lib/x.sh": "new"}) == ["support lib/x.sh"]


@pytest.mark.parametrize(
    ("mention", "path"),
    [
        ({"skills/a/SKILL.md": "See [it](../../my%20docs/a%20b.md)"}, "my docs/a b.md"),
        ({"skills/a/run.py": "from lib import helper"}, "lib/helper.py"),
        ({"skills/a/run.py": "sys.path.append(shared)\nimport helper"}, "lib/helper.py"),
        ({"skills/a/SKILL.md": "Read ${CLAUDE_PROJECT_DIR}/style.md"}, "style.md"),
        ({"CLAUDE.md": "@RULES.md"}, "RULES.md"),
        ({"skills/a/SKILL.md": "Run `python -m tools.sync`."}, "tools/sync.py"),
        ({"skills/a/SKILL.md": "`pip install -r requirements.txt`"}, "requirements.txt"),
        ({"skills/a/run.py": "import pkg.sub.mod"}, "pkg/__init__.py"),
        ({"skills/a/run.py": "from lib import (\n  one,\n)"}, "lib/one.py"),
        ({".claude-plugin/plugin.json": '{"commands": "./cmds/"}'}, "cmds/x.md"),
        ({"skills/a/run.js": "require('../../lib/helper')"}, "lib/helper.js"),
        ({"skills/a/SKILL.md": "Run build.sh first."}, "build.sh"),
    ],
)
def test_a_new_file_that_a_skill_already_names_is_gated(mention, path):
    assert units(SKILL | mention, {path: "new"}) == [f"support {path}"]


def test_a_passing_mention_gates_nothing():
    text = "Update README.md, ./README.md and $dir/README.md."
    text += " See https://example.com/docs/guide.md, then `cd ../..`."
    assert units({"skills/a/SKILL.md": text}, {"README.md": "x", "docs/guide.md": "x"}) == []


def test_a_link_among_skills_is_gated_whatever_their_folder_is_called():
    assert units({"a/SKILL.md": "x"}, {"b": "-> /elsewhere"}) == ["support b"]


def test_a_loop_of_links_ends():
    loop = {"skills/a/x": "-> ../../p", "p": "-> q", "q": "-> p"}
    assert units(SKILL | loop, {"README.md": "x"}) == []


def test_the_policy_adds_paths():
    edits = {"prompts/deep/a.txt": "x", "b.txt": "x"}
    assert units(SKILL, edits, Scope(("prompts/**",))) == ["support prompts/deep/a.txt"]


def test_a_file_that_a_unit_names_for_the_first_time_is_reviewed_whole():
    before = SKILL | {"lib/x.sh": ". ./y.sh", "lib/y.sh": "true"}
    naming = {"skills/a/SKILL.md": "Run lib/x.sh."}
    changes = compare(tree(before), tree(before | naming), EVERYDAY).changes
    assert [(change.unit.path, change.status) for change in changes] == [
        ("skills/a", "modified"),
        ("lib/x.sh", "added"),
        ("lib/y.sh", "added"),
    ]
    assert units(before | {"skills/b/SKILL.md": "Run lib/x.sh."}, naming) == ["skill skills/a"]


@pytest.mark.parametrize("marker", ["extras/x/SKILL.md", "extras/x/plugin.yaml"])
def test_ungated_files_that_become_a_unit_are_shown_as_added(marker):
    before = {"extras/x/run.sh": "true"}
    (change,) = compare(tree(before), tree(before | {marker: "x"}), EVERYDAY).changes
    assert [pair.status for pair in change.pairs] == ["added", "added"]


def test_what_those_files_name_is_new_as_well():
    before = {"extras/x/run.sh": "sh ../../lib/x.sh", "lib/x.sh": "true"}
    assert units(before, {"extras/x/SKILL.md": "x"}) == ["skill extras/x", "support lib/x.sh"]


@pytest.mark.parametrize(
    ("beside", "twin"),
    [
        ({"brief/SKILL.md": "x"}, "Brief/run.sh"),
        ({"caf\u00e9/SKILL.md": "x"}, "cafe\u0301/run.sh"),
        ({"a/b/SKILL.md": "x"}, "A/B/deep/run.sh"),
        ({"p/.claude-plugin/plugin.json": "{}"}, "P/commands/go.md"),
        ({"p/.Claude-Plugin/plugin.json": "{}"}, "p/commands/go.md"),
        ({"t/skills/a/SKILL.md": "x"}, "T/hooks/go.sh"),
        ({"a/SKILL.md": "x", "b": "-> /elsewhere"}, "B/run.sh"),
        ({"skills/a/SKILL.md": "Run lib/go.sh"}, "Lib/Go.sh"),
        ({"skills/a/SKILL.md": "Run lib/cafe\u0301.sh"}, "lib/caf\u00e9.sh"),
        ({"skills/a/run.py": "import lib.go"}, "LIB/go.py"),
        ({"skills/a/lib": "-> ../../lib"}, "Lib/go.sh"),
        ({}, "AGENT\u017f.md"),
        ({}, "re\u0301gles/a.md"),
    ],
)
def test_a_twin_of_what_is_gated_is_gated(beside, twin):
    after = tree(SKILL | beside | {twin: "new"})
    result = compare(tree(SKILL | beside), after, Scope(("r\u00e9gles",)))
    assert [pair.new.path for change in result.changes for pair in change.pairs] == [twin]


@pytest.mark.parametrize(
    "path",
    [
        ".apm/hooks/a.json",
        "apm-policy.yml",
        "toolhive.lock.yaml",
        ".vscode/tasks.json",
        ".devcontainer.json",
        ".devcontainer/web/devcontainer.json",
        ".github/extensions/a/extension.mjs",
        ".github/lsp.json",
        ".github/github-app.yml",
        ".github/copilot-desktop.yml",
        ".devin/hooks.v1.json",
        "REVIEW.md",
    ],
)
def test_the_files_of_installers_editors_and_agents_are_gated(path):
    assert units(SKILL, {path: "new", "src/tasks.json": "", "docs/review.md": ""}) == [
        f"support {path}"
    ]


@pytest.mark.parametrize("forge", ["github", "gitea", "forgejo"])
@pytest.mark.parametrize(
    ("name", "text"), [("skillgate.yml", ""), ("a.yml", "run: skillgate check")]
)
def test_a_workflow_that_runs_the_gate_is_gated(forge, name, text):
    path, other = f".{forge}/workflows/{name}", f".{forge}/workflows/ci.yml"
    assert units({path: text}, {path: "jobs: {}", other: "jobs: {}"}) == [f"support {path}"]
    assert units({}, {path: text}) == [f"support {path}"]
    (removal,) = compare(tree({path: text}), tree({}), EVERYDAY).changes
    assert removal.status == "removed"


@pytest.mark.parametrize(
    ("ours", "new", "is_gated"),
    [
        ("github", "gitea", True),
        ("github", "forgejo", True),
        ("gitea", "forgejo", True),
        ("gitea", "github", False),
        ("forgejo", "gitea", False),
    ],
)
def test_a_workflows_folder_that_would_hide_the_gates_is_gated(ours, new, is_gated):
    held = units({f".{ours}/workflows/skillgate.yml": ""}, {f".{new}/workflows/.keep": ""})
    assert bool(held) == is_gated
