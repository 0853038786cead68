"""`scan` with no source: what the agents load, and what is guarded and signed."""

import json
import os
import shlex

import pytest

from skillgate.core import scratch
from tests.agents.homes import Home
from tests.publishers.signing import ACME, ROOT
from tests.scanning.looking import PIPES, POSTS, by_name, scan, stamps
from tests.support import Repo, skill, skillgate, write_files


def agent(user, folder, key, files=()):
    return Home(user / folder, key, dict(files))


def guards(found):
    return {(p["agent"], p["guarded"], p["state"]) for p in found["places"]}


@pytest.fixture
def linked(user):
    """As the `skills` installer leaves a skill for three agents."""
    entry = {"source": "acme/skills", "sourceType": "github", "ref": "v2"}
    entry |= {"sourceUrl": "https://github.com/acme/skills.git", "skillPath": "post/SKILL.md"}
    files = {
        ".agents/skills/post/SKILL.md": POSTS,
        ".agents/.skill-lock.json": json.dumps({"version": 3, "skills": {"post": entry}}),
        ".claude/skills/brief/SKILL.md": skill(),
    }
    write_files(user, files)
    (user / ".claude/skills/post").symlink_to("../../.agents/skills/post")
    for folder in ".codex", ".gemini":
        (user / folder).mkdir()


def test_a_machine_with_no_agent():
    out = scan().out
    assert out.startswith("No skill was found on this machine.\nNo agent")
    assert out.endswith("  skillgate scan SOURCE\n")


def test_a_linked_skill_is_listed_once_with_its_origin(user, linked):
    found = by_name()
    assert list(found) == ["post", "brief"]
    assert {(p["agent"], p["path"]) for p in found["post"]["places"]} == {
        ("claude-code", f"{user}/.claude/skills/post"),
        ("codex", f"{user}/.agents/skills/post"),
        ("gemini", f"{user}/.agents/skills/post"),
    }
    origin = {"installer": "skills", "source": "https://github.com/acme/skills.git", "ref": "v2"}
    assert (found["post"]["origin"], found["brief"]["origin"]) == (origin, None)
    assert not found["post"]["guarded"]


def test_the_step_that_it_ends_with_guards_the_agent(user, alice):
    write_files(user, {".claude/skills/post/SKILL.md": POSTS})
    *_, keygen, install = scan().out.splitlines()
    assert keygen == "  skillgate reviewer keygen"
    install = install.replace("~/.ssh/skillgate", str(alice.private))
    words = shlex.split(install.replace("YOUR_EMAIL", alice.name))
    assert skillgate(*map(os.path.expanduser, words[1:])).status == 0
    out = scan().out
    assert "guarded, adopted and never reviewed" in out and "not guarded" not in out
    assert out.endswith("approve --adopted skills/post\n")


def test_it_changes_nothing(user, linked, tmp_path, alice, monkeypatch):
    project = Repo(tmp_path / "project")
    project.commit({"CLAUDE.md": "Be brief.\n", ".claude/skills/setup/SKILL.md": PIPES})
    monkeypatch.chdir(project.top)
    claude = agent(user, ".claude", alice).install()
    agent(user, ".hermes", alice, {"skills/notes/SKILL.md": skill("notes")}).install()
    claude.write({"skills/brief/SKILL.md": skill(body="Drifted.\n")})
    before = stamps(user, tmp_path)
    assert len(by_name()) == 4
    after = stamps(user, tmp_path)
    # Scratch files come and go there, as they would in /tmp. Any that stayed would be listed.
    del before[scratch.hidden_parent()], after[scratch.hidden_parent()]
    assert after == before


def test_each_standing_is_the_ledgers(user, alice):
    home = agent(user, ".hermes", alice, {"skills/brief/SKILL.md": skill()}).install()
    assert guards(by_name()["brief"]) == {("hermes", True, "adopted")}
    home.write({"skills/post/SKILL.md": POSTS})
    assert guards(by_name()["post"]) == {("hermes", True, "unsigned")}
    assert scan().out.endswith(" pending\n")
    assert home.approve().status == 0
    listed = home.ok("inventory", "--format", "json").json["skills"]
    assert {(s["digest"], s["places"][0]["state"]) for s in by_name().values()} == {
        (each["digest"], each["state"]) for each in listed
    }
    assert guards(by_name()["post"]) == {("hermes", True, "reviewed")}
    for signature in (home / "skillgate/approvals").glob("*.sig"):
        signature.write_text("forged")
    assert guards(by_name()["post"]) == {("hermes", True, "unsigned")}


def test_a_skill_is_guarded_only_for_the_agent_that_has_a_guard(user, linked, alice):
    agent(user, ".claude", alice).install()
    post = by_name()["post"]
    assert not post["guarded"]
    assert guards(post) == {
        ("claude-code", True, "adopted"),
        ("codex", False, None),
        ("gemini", False, None),
    }
    assert "not guarded (Codex, Gemini CLI)" in scan().out
    agent(user, ".gemini", alice).install()  # It leaves the folder to Claude Code's ledger.
    assert ("gemini", True, "adopted") in guards(by_name()["post"])
    assert "so it runs no hook there" in scan().out


def test_a_new_link_is_unsigned(user, alice, tmp_path):
    home = agent(user, ".claude", alice, {"skills/brief/SKILL.md": skill()}).install()
    write_files(tmp_path, {"post/SKILL.md": POSTS})
    (home / "skills/post").symlink_to(tmp_path / "post")
    assert guards(by_name()["post"]) == {("claude-code", True, "unsigned")}


@pytest.mark.parametrize("how", ["uninstalled", "switched off", "damaged"])
def test_a_guard_that_would_not_run_guards_nothing(user, alice, how):
    home = agent(user, ".claude", alice, {"skills/post/SKILL.md": POSTS}).install()
    if how == "uninstalled":
        home.ok("uninstall")
    elif how == "switched off":
        settings = json.loads(home.text("settings.json")) | {"disableAllHooks": True}
        home.write({"settings.json": json.dumps(settings)})
    else:
        home.write({"skillgate/ledger.json": "{"})
    status = 2 if how == "damaged" else 0
    assert not by_name(status=status)["post"]["guarded"]
    assert scan(status=status).out.endswith(" doctor\n")


def test_a_project_that_the_guard_leaves_out(user, alice, tmp_path, monkeypatch):
    agent(user, ".claude", alice, {"skills/brief/SKILL.md": skill()}).install()
    project = Repo(tmp_path / "project")
    project.commit({".claude/skills/post/SKILL.md": POSTS})
    monkeypatch.chdir(project.top)
    assert {name: s["guarded"] for name, s in by_name().items()} == {"post": False, "brief": True}
    step = scan().out.splitlines()[-1].replace("~/.ssh/skillgate", str(alice.private))
    assert skillgate(*map(os.path.expanduser, shlex.split(step)[1:])).status == 0
    assert by_name()["post"]["guarded"]


def test_a_plugin_is_found_by_the_digest_of_a_skill_in_it(user, tmp_path):
    folder = user / ".claude/plugins/cache/market/tools/1.0.0"
    write_files(folder, {".claude-plugin/plugin.json": "{}", "skills/post/SKILL.md": POSTS})
    installed = {"version": 2, "plugins": {"tools@market": [{"installPath": str(folder)}]}}
    write_files(user, {".claude/plugins/installed_plugins.json": json.dumps(installed)})
    digest = by_name(write_files(tmp_path / "post", {"SKILL.md": POSTS}))["post"]["digest"]
    plugin = by_name("--digest", digest)["tools@market"]
    assert (plugin["kind"], plugin["severity"]) == ("plugin", "high")
    assert plugin["places"][0]["path"] == str(folder)


def test_what_no_guard_can_hold_is_listed_and_not_called_guarded(user, alice):
    files = {
        "skills/.system/setup/SKILL.md": PIPES,
        "plugins/cache/market/tools/1/skills/post/SKILL.md": POSTS,
        "skills/brief/SKILL.md": skill(),
    }
    agent(user, ".codex", alice, files).install()
    guarded = {name: found["guarded"] for name, found in by_name().items()}
    assert guarded == {"setup": False, "tools": True, "brief": True}


def test_the_skills_of_other_agents_are_listed(user):
    entry = {"source": "acme/skills", "sourceType": "github", "skillPath": "post/SKILL.md"}
    files = {
        ".agents/skills/brief/SKILL.md": skill(),
        ".cursor/skills/post/SKILL.md": POSTS,
        ".agents/.skill-lock.json": json.dumps({"version": 3, "skills": {"post": entry}}),
    }
    write_files(user, files)
    found = by_name()
    assert list(found) == ["post", "brief"]
    assert [len(each["places"]) for each in found.values()] == [1, 1]
    assert guards(found["brief"]) == {(None, False, None)}


def test_what_is_broken_is_named_and_the_rest_is_listed(user, linked):
    files = {
        ".agents/.skill-lock.json": "{",
        ".hermes/active_profile": "gone",
        ".claude/skills/brief/node_modules/left/index.js": "",
    }
    write_files(user, files)
    (user / ".claude/skills/dangling").symlink_to("nowhere")
    (user / ".claude/skills/loop").symlink_to("loop")
    result = scan("--format", "json", status=2).json
    assert [each["name"] for each in result["unread"]] == [f"{user}/.hermes"]
    for said in "dangling is a link that leads nowhere", "loop is a link", ".skill-lock.json":
        assert said in " ".join(result["notices"])
    post, brief = result["skills"]
    assert post["analysed"] and brief["gaps"][0]["reason"] == "installed packages are not read"


def test_the_skills_of_an_agent_that_has_no_guard_are_listed(user, monkeypatch):
    files = {
        ".cursor/skills/post/SKILL.md": POSTS,
        ".config/opencode/skills/a/SKILL.md": skill("a"),
    }
    write_files(user, files | {"project/.github/skills/setup/SKILL.md": PIPES})
    monkeypatch.chdir(user / "project")
    found = {name: guards(each) for name, each in by_name().items()}
    assert found == {name: {(None, False, None)} for name in ("setup", "post", "a")}
    assert "(~/.config/opencode/skills/a)" in scan().out


def test_a_publisher_is_verified_against_the_roots_of_the_guards_policy(user, alice):
    signed = ACME.signed({"SKILL.md": skill()})
    write_files(user / ".claude/skills/brief", signed)
    home = agent(user, ".claude", alice).install()
    assert by_name()["brief"]["publisher"]["state"] == "unverified"
    home.set_policy(f'[publishers]\nroots = ["""\n{ROOT.pem}"""]\n')
    assert by_name()["brief"]["publisher"]["state"] == "verified"
