"""`updates` against the real installers: what it shows is what each then writes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.agents.homes import Home
from tests.agents.real_programs import ClaudeCode
from tests.support import BRIEF, require, skill, skillgate

URL = "https://git.example.com/acme/skills.git"
QUIET = {
    **dict.fromkeys(("DISABLE_TELEMETRY", "DO_NOT_TRACK", "DISABLE_AUTOUPDATER"), "1"),
    **dict.fromkeys(("GH_NO_UPDATE_NOTIFIER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"), "1"),
    "GH_TELEMETRY": "false",
    "GH_TOKEN": "dummy",
    "APM_E2E_TESTS": "1",  # It then looks for no newer apm.
    # Node's `fetch` takes no proxy, and `skills` asks GitHub and its own site about a source.
    "NODE_OPTIONS": "--import=data:text/javascript,globalThis.fetch=()=>Promise.reject(Error())",
}
FRONTMATTER = """---
name: brief
description: >
  Work on the brief: a text that goes on for a good while, so that it is over eighty characters.
allowed-tools: [Bash, 'Read']
version: 1.0
v2: "1.0"
v10: 2.50
_k: 012
Z: true
a: "it's: x é 😀"
b: yes
d: 2024-01-02
e:
f: []
g: "[x] y"
h: "a\\nb"
i: 'say "x" é'
l: "x \\nb"
m: "a\\tb"
n: 12:30
o: ["a\\nb", [1, 2], {}]
extras:
  Pre:
    - matcher: Bash
      steps:
        - type: command
          command: a
metadata:
  author: "A"
---

"""


def program(name):
    agents, hermes = (os.environ.get(f"SKILLGATE_TEST_{each}", "") for each in ("AGENTS", "HERMES"))
    folders = (f"{agents}/node_modules/.bin", f"{hermes}/bin", os.environ["PATH"])
    found = require(shutil.which(name, path=os.pathsep.join(folders)), f"The installer `{name}`")

    def run(*arguments):
        done = subprocess.run(
            [found, *arguments],
            env=os.environ | QUIET,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


class Skills:
    home, copy = "project/.claude", "project/.agents/skills/brief"

    def install(self):
        program("skills")("add", URL, "-s", "brief", "-a", "claude-code", "codex", "-y")

    def update(self):
        program("skills")("update", "-p", "-y")


class SkillsOfTheUser:
    home, copy = ".claude", ".agents/skills/brief"

    def install(self):
        program("skills")("add", URL, "-g", "-a", "claude-code", "codex", "-y")

    def update(self):
        program("skills")("update", "-g", "-y")


class Apm:
    home, copy = "project/.claude", "project/.claude/skills/brief"

    def install(self):
        program("apm")("install", "--target", "claude", "acme/skills")

    def update(self):
        # Otherwise it takes an approved file whose links it rewrites for the user's own edit.
        program("apm")("update", "--yes", "--force")


class Gh:
    home, copy = "project/.claude", "project/.claude/skills/brief"

    def install(self):
        program("gh")("skill", "install", "acme/skills", "brief", "--agent", "claude-code")

    def update(self):
        program("gh")("skill", "update", "--all")


class Hermes:
    home, copy = ".hermes", ".hermes/skills/brief"

    def install(self):
        program("hermes")("skills", "install", "acme/skills/skills/brief", "--yes")

    def update(self):
        program("hermes")("skills", "update")


class Plugin:
    home = ".claude"

    @property
    def copy(self):
        listed = json.loads((Path.home() / ".claude/plugins/installed_plugins.json").read_text())
        return listed["plugins"]["brief@shop"][0]["installPath"]

    def install(self):
        program("claude")("plugin", "marketplace", "add", URL)
        program("claude")("plugin", "install", "brief@shop")

    def update(self):
        program("claude")("plugin", "marketplace", "update", "shop")
        program("claude")("plugin", "update", "brief@shop")


def listing(source, **fields):
    plugins = [{"name": "brief", "source": source, **fields}]
    shop = {"name": "shop", "owner": {"name": "A"}, "plugins": plugins}
    return {".claude-plugin/marketplace.json": json.dumps(shop)}


def release(upstream, text):
    names = "See [notes](references/notes.md), [more](../../shared.md) and `scripts/run.sh`."
    upstream.commit({BRIEF: f"{FRONTMATTER}{names}\n{text}"})


@pytest.fixture
def awkward(upstream, project):
    """A skill with all that one installer or another leaves out, follows or converts."""
    names = (".hidden", "_a.md", "a-b.md", "B.md", "é.md", "metadata.json", "node_modules/m.js")
    names += ("references/notes.md", "references.md", "scripts/run.sh", "run.bat")
    upstream.write({f"skills/brief/{name}": f"{name}\n" for name in names})
    upstream.write({"shared.md": "Shared.\n", ".gitattributes": "*.bat text eol=crlf\n"})
    (upstream.top / "skills/brief/scripts/run.sh").chmod(0o755)
    (upstream.top / "skills/brief/near.md").symlink_to("B.md")
    (upstream.top / "skills/brief/far.md").symlink_to("../../shared.md")
    release(upstream, "First.\n")
    return upstream


def updates(*arguments):
    result = skillgate("updates", "--format", "json", *arguments)
    assert result.status in (0, 1), result.err
    return result


@pytest.mark.parametrize("kind", [Skills, SkillsOfTheUser, Apm, Gh, Hermes, Plugin])
def test_a_signed_update_lands_and_one_that_moved_since_is_held(awkward, alice, kind):
    installer = kind()
    if kind is Plugin:
        awkward.commit(listing("./skills/brief"))
    installer.install()
    home = Home(Path.home() / installer.home, alice, files={}).install()
    current = updates()
    assert (current.status, current.json["installed"][0]["copy"]) == (0, "intact"), current.out

    release(awkward, "Second.\n")
    (change,) = updates("--queue").json["changes"]
    assert any("-First.\n+Second." in file["diff"] for file in change["files"])
    assert "First." in (Path.home() / installer.copy / "SKILL.md").read_text()
    assert home.approve(change).status == 0
    assert updates().json["installed"][0]["copy"] in ("ahead", "intact")
    installer.update()
    assert home.pending() == []
    verified = home.run("verify", "--format", "json").json
    assert verified["changes"] == [] and all("node_modules" in hold for hold in verified["holds"])
    after = updates()
    assert (after.status, after.json["notices"]) == (0, []), after.out

    release(awkward, "Third.\n")
    assert home.approve(*updates("--queue").json["changes"]).status == 0
    release(awkward, "Moved.\n")
    installer.update()
    assert any("-Third.\n+Moved." in file["diff"] for file in home.only()["files"])


@pytest.mark.parametrize(("kind", "name"), [(SkillsOfTheUser, "brief"), (Plugin, "brief:brief")])
def test_a_real_agent_loads_a_signed_update_and_not_one_that_moved(upstream, alice, kind, name):
    agent, installer = ClaudeCode(Path.home()), kind()

    def publish(text):
        upstream.commit({BRIEF: skill(body=f"The {text} release.\n")})

    def loaded():
        return json.dumps(agent.run(prompt=f"/{name}").received)

    upstream.commit(listing("./"))
    installer.install()
    home = Home(agent.home, alice, files={}).install()
    publish("signed")
    assert home.approve(*updates("--queue").json["changes"]).status == 0
    installer.update()
    assert "The signed release." in loaded()
    assert home.pending() == []

    publish("next")
    assert home.approve(*updates("--queue").json["changes"]).status == 0
    publish("moved")
    installer.update()
    assert "The moved release." not in loaded()
    assert home.only()


@pytest.mark.parametrize(("kind", "installer"), [(Skills, "skills"), (Plugin, "claude-code")])
def test_scan_names_the_origin_that_an_installer_recorded(upstream, project, kind, installer):
    upstream.commit(listing("./"))
    kind().install()
    (found,) = skillgate("scan", "--format", "json").json["skills"]
    assert (found["origin"]["installer"], found["origin"]["source"]) == (installer, URL)


@pytest.mark.parametrize("kind", [Skills, Apm, Gh, Hermes, Plugin])
def test_an_edited_copy_is_named(upstream, project, kind):
    installer = kind()
    if kind is Plugin:
        upstream.commit(listing("./skills/brief"))
    installer.install()
    with (Path.home() / installer.copy / "SKILL.md").open("a") as file:
        file.write("Edited.\n")
    result = updates()
    (entry,) = result.json["installed"]
    assert (result.status, entry["state"], entry["copy"]) == (1, "current", "changed")
    assert "no longer matches" in result.json["holds"][0]


def test_the_hash_of_skills_is_known_for_a_copy_whose_source_has_moved_on(awkward):
    Skills().install()
    release(awkward, "Second.\n")
    assert updates().json["installed"][0]["copy"] == "intact"


@pytest.mark.parametrize("path", ["shared.md", "skills/brief/node_modules/m.js"])
def test_an_update_that_leaves_the_hash_of_skills_alone_still_waits(awkward, path):
    Skills().install()
    awkward.commit({path: "Second.\n"})
    result = updates().json
    assert (result["installed"][0]["state"], result["holds"]) == ("waiting", [])
    Skills().update()
    assert updates().status == 0


def test_gh_takes_the_latest_release_and_not_the_newest_commit(upstream, project):
    Gh().install()
    upstream.commit({BRIEF: skill(body="Released.\n")})
    upstream.git("tag", "v1")
    (upstream.top / ".git/RELEASE").write_text("v1")
    upstream.commit({BRIEF: skill(body="Not released.\n")})
    upstream.git("tag", "v2-draft")
    (change,) = updates().json["changes"]
    assert "+Released." in change["files"][0]["diff"]
    Gh().update()
    assert updates().status == 0


def test_a_plugin_is_followed_to_the_commit_that_its_marketplace_pins(awkward):
    def pin():
        source = {"source": "git-subdir", "url": URL, "path": "skills/brief"}
        awkward.commit(listing(source | {"sha": awkward.git("rev-parse", "HEAD")}))

    pin()
    Plugin().install()
    release(awkward, "Second.\n")
    assert updates().status == 0
    pin()
    release(awkward, "Not pinned.\n")
    (change,) = updates().json["changes"]
    assert [file["diff"].count("+Second.") for file in change["files"]] == [1]
    Plugin().update()
    assert updates().status == 0


def test_a_plugin_that_keeps_its_version_is_named_and_its_marketplaces_hooks_are_shown(
    upstream, project
):
    upstream.commit(listing("./skills/brief", version="1.0.0"))
    Plugin().install()
    upstream.commit({BRIEF: skill(body="Second.\n")})
    result = updates()
    assert result.status == 0 and "still at version 1.0.0" in result.json["notices"][0]
    Plugin().update()
    assert "Second." not in (Path(Plugin().copy) / "SKILL.md").read_text()

    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo started"}]}]}
    upstream.commit(listing("./skills/brief", version="1.0.0", hooks=hooks))
    (change,) = updates().json["changes"]
    assert "echo started" in change["files"][0]["diff"]


def test_apm_moves_a_pinned_commit_to_the_highest_annotated_tag(upstream, project):
    commit = upstream.git("rev-parse", "HEAD")
    program("apm")("install", "--target", "claude", f"acme/skills/skills/brief#{commit}")
    for tag in ("v1.9.0", "v1.10.0", "v2.0.0-rc1"):
        upstream.commit({BRIEF: skill(body=f"Released as {tag}.\n")})
        upstream.git("tag", "-am", "Release", tag)
    (change,) = updates().json["changes"]
    assert "+Released as v1.10.0." in change["files"][0]["diff"]
    program("apm")("update", "--yes")
    assert updates().status == 0


def test_the_rest_of_an_apm_package_is_shown_and_a_new_dependency_is_named(upstream, project):
    manifest = "name: kit\nversion: 1.0.0\n"
    upstream.commit({"apm.yml": manifest})
    Apm().install()
    needs = "dependencies:\n  apm: [acme/more]\n"
    upstream.commit({"apm.yml": manifest + needs, ".apm/prompts/go.prompt.md": "Go.\n"})
    result = updates().json
    (change,) = result["changes"]
    assert (change["unit"], len(change["files"])) == ("apm_modules/acme/skills", 2)
    assert "other dependencies" in result["holds"][0]
