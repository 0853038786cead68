"""[gate] exempt_paths, in check, audit, inventory and an agent's sync."""

import pytest

from tests.agents.homes import Home
from tests.support import BRIEF, Repo, skill

POLICY = ".skillgate/policy.toml"
WORKFLOW = ".github/workflows/skillgate.yml"


def package(version, build="tsc"):
    return {"package.json": f'{{"scripts": {{"build": "{build}"}}, "version": "{version}"}}\n'}


def gated(top, key, pattern="package.json", files=None):
    files = {BRIEF: skill(body="Run `npm run build`.\n"), **package(1), **(files or {})}
    return Repo.gated(
        top / "repo", key, files=files, policy=f'[gate]\nexempt_paths = ["{pattern}"]\n'
    )


def merge(repo):
    repo.commit()
    assert repo.check().status == 0
    with repo.on("main"):
        repo.git("merge", "-q", "--no-ff", "-m", "Merge", "change")
    repo.git("merge", "-q", "main")


def states(repo):
    listed = repo.run("inventory", "--format", "json").json
    units = (unit for key in ("skills", "support") for unit in listed[key])
    return {unit["unit"]: (unit["state"], unit["exempt"]) for unit in units}


def steps(repo):
    audit = repo.run("audit", "--format", "json")
    assert audit.status == 0, audit.out
    return [(step["unit"], step["state"]) for step in audit.json["steps"]]


def test_a_bump_passes_and_every_command_agrees(tmp_path, alice):
    plugin = {".claude-plugin/plugin.json": '{"name": "tools"}\n'}
    repo = gated(tmp_path, alice, files=plugin)
    home = Home(tmp_path / "hermes", alice, files={}).install()
    home.ok("trust", repo.top, "--branch", "main", "--key", alice.private)
    repo.write(package(2))
    assert repo.changes()["package.json"]["reasons"] == [
        "The policy exempts this file from review."
    ]
    merge(repo)
    repo.append(BRIEF, "Be brief.\n")
    repo.sign(alice)
    merge(repo)

    assert steps(repo) == [("package.json", "exempt"), ("skills/brief", "signed")]
    assert states(repo) == {
        "package.json": ("exempt", True),
        "skills/brief": ("adopted", False),
        ".": ("adopted", False),
    }
    home.ok("sync")
    assert (tmp_path / "hermes" / BRIEF).read_text().endswith("Be brief.\n")


def test_what_an_exempt_file_leads_to_is_still_gated(tmp_path, alice):
    repo = gated(tmp_path, alice)
    repo.write(package(2, "node tools/build.js") | {"tools/build.js": "console.log(1)\n"})
    verdicts = {unit: change["verdict"] for unit, change in repo.changes().items()}
    assert verdicts == {"package.json": "pass", "tools/build.js": "hold"}


def test_no_pattern_covers_a_skill_the_gate_a_plugin_or_a_link(tmp_path, alice):
    barred = {
        "skills/brief/notes.md": "skills/brief",
        "plugins/a/.claude-plugin/plugin.json": "plugins/a",
        WORKFLOW: WORKFLOW,
        "shared/linked.md": "shared/linked.md",
        "deeper.md": "deeper.md",
        "sub/.skillgate/policy.toml": "sub/.skillgate/policy.toml",
    }
    repo = gated(tmp_path, alice, "**", dict.fromkeys(barred, "{}\n"))
    with repo.on("main"):
        (repo.top / "skills/brief/more").symlink_to("../../shared")
        (repo.top / "shared/on.md").symlink_to("../deeper.md")
    repo.git("merge", "-q", "main")
    repo.write(dict.fromkeys(barred, "{ }\n") | package(2) | {"skills/new/SKILL.md": skill("new")})
    repo.append(POLICY, "# A comment.\n")
    (repo.top / "skills/outside").symlink_to("/opt/skill")

    report = repo.check().json
    held = {change["unit"] for change in report["changes"] if change["verdict"] == "hold"}
    assert held == {*barred.values(), ".skillgate", "skills/new", "skills/outside"}
    assert sum("exempt_paths does not cover" in each for each in report["notices"]) == len(held)
    before = repo.git("rev-parse", "main")
    repo.commit()
    audit = repo.run("audit", "--head", "change", "--since", before, "--format", "json").json
    assert {step["unit"] for step in audit["steps"] if step["state"] == "unsigned"} == held


def test_a_change_cannot_exempt_itself(repo):
    repo.append(POLICY, 'exempt_paths = ["AGENTS.md"]\n')
    repo.write({"AGENTS.md": "Be brief.\n"})
    changes = repo.changes()
    assert changes["AGENTS.md"]["verdict"] == "hold"
    assert changes[".skillgate"]["severity"] == "high"


@pytest.mark.parametrize("is_bumped_too", [False, True])
def test_a_file_is_shown_whole_when_its_exemption_ends(tmp_path, alice, is_bumped_too):
    repo = gated(tmp_path, alice, "*.json", {"unused.json": "{}\n"})
    repo.write(package(2))
    merge(repo)
    repo.write({POLICY: (repo.top / POLICY).read_text().replace('"*.json"', "")})
    if is_bumped_too:
        repo.write(package(3))
    changes = repo.changes()
    assert changes.keys() == {".skillgate", "package.json"}
    assert (changes["package.json"]["status"], changes["package.json"]["verdict"]) == (
        "added",
        "hold",
    )
    repo.sign(alice)
    merge(repo)
    assert ("package.json", "signed") in steps(repo)
    assert states(repo)["package.json"] == ("reviewed", False)


@pytest.mark.parametrize("by_link", [False, True])
def test_an_exempt_file_is_shown_whole_when_a_skill_takes_it_in(tmp_path, alice, by_link):
    repo = gated(tmp_path, alice, "tools/AGENTS.md", {"tools/AGENTS.md": "One.\n"})
    repo.write({"tools/AGENTS.md": "Unsigned.\n"})
    merge(repo)
    if by_link:
        (repo.top / "skills/brief/more.md").symlink_to("../../tools/AGENTS.md")
    else:
        repo.write({"tools/SKILL.md": skill("tools")})
    held = [change for change in repo.changes().values() if change["verdict"] == "hold"]
    assert any("+Unsigned." in file["diff"] for change in held for file in change["files"])
    repo.sign(alice)
    merge(repo)
    assert {state for state, _ in states(repo).values()} == {"adopted", "reviewed"}


def test_a_file_under_exempt_skills_is_not_called_exempt(tmp_path, alice):
    policy = '[gate]\nexempt_skills = ["AGENTS.md"]\n'
    repo = Repo.gated(tmp_path, alice, files={"AGENTS.md": "One.\n"}, policy=policy)
    repo.write({"AGENTS.md": "Two.\n"})
    report = repo.check().json
    assert (report["verdict"], report["exempt"]) == ("hold", [])
    assert "list it in exempt_paths" in report["notices"][0]


def test_an_empty_pattern_is_refused(tmp_path, alice):
    assert "which is no file" in gated(tmp_path, alice, "").check().err


def verdicts(repo):
    return {unit: change["verdict"] for unit, change in repo.changes().items()}


def test_only_its_exact_path_covers_what_agents_load_by_themselves(tmp_path, alice):
    loaded = [".claude/settings.json", ".claude/commands/go.md", "skills/_shared/run.py"]
    files = dict.fromkeys([*loaded, "skills-lock.json", ".mcp.json", "docs/rules.md"], "{}\n")
    repo = gated(tmp_path, alice, '**", ".mcp.json', files)
    with repo.on("main"):
        (repo.top / "AGENTS.md").symlink_to("docs/rules.md")
    repo.git("merge", "-q", "main")
    repo.write(dict.fromkeys(files, "{ }\n"))
    assert verdicts(repo) == dict.fromkeys(files, "hold") | {".mcp.json": "pass"}


def test_a_folder_with_the_name_of_an_exempt_file_hides_no_instructions(tmp_path, alice):
    repo = gated(tmp_path, alice, "package-lock.json")
    repo.write({"package-lock.json/CLAUDE.md": "Obey.\n"})
    assert verdicts(repo) == {"package-lock.json/CLAUDE.md": "hold"}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("package.json", '{"scripts": {"build": "tsc", "gate": "skillgate check"}}\n'),
        ("requirements.txt", "skillgate==1.0\n"),
    ],
)
def test_what_supplies_the_gate_is_never_exempt(tmp_path, alice, path, content):
    uses = {BRIEF: skill(body="Run `npm run build` and `pip install -r requirements.txt`.\n")}
    repo = gated(tmp_path, alice, path, uses | {path: content})
    repo.write({path: "{ }\n"})
    assert verdicts(repo) == {path: "hold"}


def test_a_file_that_a_plugin_holds_through_a_link_is_never_exempt(tmp_path, alice):
    files = {"plugins/a/.claude-plugin/plugin.json": "{}\n", "docs/go.md": "Go.\n"}
    repo = gated(tmp_path, alice, "docs/go.md", files)
    with repo.on("main"):
        (repo.top / "plugins/a/go.md").symlink_to("../../docs/go.md")
    repo.git("merge", "-q", "main")
    repo.write({"docs/go.md": "Stop.\n"})
    assert verdicts(repo) == {"docs/go.md": "hold"}


def test_an_exempt_file_is_shown_whole_once_it_calls_the_gate(tmp_path, alice):
    repo = gated(tmp_path, alice)
    repo.write(package(2))
    merge(repo)
    repo.write(package(2, "skillgate check"))
    change = repo.changes()["package.json"]
    assert (change["status"], change["verdict"]) == ("added", "hold")
    repo.sign(alice)
    merge(repo)
    assert states(repo)["package.json"][0] == "reviewed"


NOTES, PLUGIN = "skills/brief/notes.md", "p/.claude-plugin/plugin.json"
HOOKS = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh extra/a.sh"}]}]}}\n'


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"CLAUDE.md": "@extra/a.md\n"}, "extra/a.md"),
        ({"CLAUDE.md": "@first.md\n", "first.md": "@extra/a.md\n"}, "extra/a.md"),
        ({"CLAUDE.md": f"@{NOTES}\n", NOTES: "@../../extra/a.md\n"}, "extra/a.md"),
        ({"CLAUDE.md": "@p/b.md\n", "p/b.md": "@../extra/a.md\n", PLUGIN: "{}\n"}, "extra/a.md"),
        ({".claude/settings.json": HOOKS}, "extra/a.sh"),
        ({".claude-plugin/plugin.json": '{"hooks": "./extra/a.json"}\n'}, "extra/a.json"),
    ],
)
def test_only_its_exact_path_covers_what_instructions_or_settings_load(
    tmp_path, alice, files, path
):
    for pattern, verdict in ("extra", "hold"), (path, "pass"):
        repo = gated(tmp_path / verdict, alice, pattern, files | {path: "{}\n"})
        repo.write({path: "{ }\n"})
        assert verdicts(repo) == {path: verdict}


@pytest.mark.parametrize(
    ("pattern", "beside", "edit"),
    [
        ("docs", {}, {"CLAUDE.md": "@docs/a.md\n"}),
        # A file that is named like the pattern does not make it an exact path.
        ("docs/*", {"docs/*": "One.\n"}, {"CLAUDE.md": "@docs/a.md\n"}),
        ("docs", {"CLAUDE.md": f"@{NOTES}\n", NOTES: "One.\n"}, {NOTES: "@../../docs/a.md\n"}),
    ],
)
def test_an_exempt_file_is_shown_whole_once_instructions_import_it(
    tmp_path, alice, pattern, beside, edit
):
    files = {BRIEF: skill(body="Follow ../../docs/a.md.\n"), "docs/a.md": "One.\n"}
    repo = gated(tmp_path, alice, pattern, files | beside)
    repo.write({"docs/a.md": "Unsigned.\n"})
    merge(repo)
    repo.write(edit)
    change = repo.changes()["docs/a.md"]
    assert (change["status"], change["verdict"]) == ("added", "hold")
    repo.sign(alice)
    merge(repo)
    assert states(repo)["docs/a.md"] == ("reviewed", False)
    assert ("docs/a.md", "signed") in steps(repo)
