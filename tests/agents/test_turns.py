"""A turn is refused while unsigned text would load, and who wrote it decides what else happens."""

import re
import shlex

import pytest

from skillgate.agents import worker
from tests.agents.coding import RUNTIMES, Coder
from tests.agents.homes import BRIEF, SIGNED
from tests.support import Repo, skill, skillgate

DEPLOY = ".claude/skills/deploy/SKILL.md"
SCRIBE = "---\nname: scribe\nskills: [deploy]\n---\nHelp.\n"


@pytest.fixture
def repo(tmp_path, in_process):
    repo = Repo(tmp_path / "project")
    repo.commit({DEPLOY: skill("deploy"), **dict.fromkeys(RUNTIMES.values(), "Use tabs.\n")})
    return repo


@pytest.fixture
def guarded(tmp_path, alice, repo):
    def guarded(runtime="claude-code"):
        return Coder(tmp_path, runtime, alice, repo.top).install("--project", repo.top)

    return guarded


def check_out(repo, files):
    repo.git("switch", "-qc", "theirs")
    repo.commit(files)
    repo.git("switch", "-q", "main")
    repo.git("switch", "-q", "theirs")


def commands(message):
    return [shlex.split(command)[1:] for command in re.findall("`(.*?)`", message)]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_gits_instructions_stop_the_turn_until_they_are_put_back(repo, guarded, runtime):
    agent, file = guarded(runtime), repo.top / RUNTIMES[runtime]
    check_out(repo, {file.name: "Unsigned.\n"})
    agent.start("second")
    assert str(file) in (refusal := agent.refusal())
    assert skillgate(*commands(refusal)[1]).status == 0
    assert file.read_text() == "Use tabs.\n"
    assert "Restart" in agent.refusal()
    agent.start("cleared", source="clear")
    assert "Restart" in agent.refusal()
    agent.start("third")
    assert agent.turn() == {}


def test_signing_what_was_refused_needs_no_restart(repo, guarded):
    agent = guarded()
    check_out(repo, {"CLAUDE.md": "Unsigned.\n"})
    agent.start("second")
    assert commands(agent.refusal())[0][-2:] == ["approve", agent.only()["id"]]
    agent.approve()
    assert agent.turn() == {}


@pytest.mark.parametrize(
    "files",
    [
        {DEPLOY: skill("deploy").replace("Work on", "Unsigned")},
        {".claude/skills/new/SKILL.md": skill("new")},
        {".claude/skills/deploy/.claude-plugin/plugin.json": "{}"},
        {".claude/agents/helper.md": "Help.\n"},
        {".claude/commands/ship.md": "Ship.\n"},
        {".mcp.json": "{}"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_what_loads_unasked_stops_the_turn_and_a_subagent(repo, guarded, files):
    agent = guarded()
    check_out(repo, files)
    assert next(iter(files)) in agent.refusal()
    assert "nobody has signed" in agent.call("Agent", subagent_type="any")
    assert agent.event("PostToolBatch")["continue"] is False
    repo.git("switch", "-q", "main")
    assert agent.turn() == agent.event("PostToolBatch") == {}


def test_a_body_is_refused_only_where_it_would_load(repo, guarded):
    agent = guarded()
    check_out(repo, {DEPLOY: skill("deploy", "Unsigned.\n")})
    assert "cannot use" in agent.turn()["systemMessage"]
    assert all(map(agent.refusal, ["/deploy", "Use $deploy.", f"Read @{DEPLOY}"]))
    assert agent.call("Skill", skill="deploy") and agent.call("Grep", pattern="x")
    assert agent.call("Grep", path="src") is agent.call("Agent") is None


def test_a_body_that_a_subagent_preloads_stops_the_turn_at_the_checkout(repo, guarded):
    repo.commit({".claude/agents/scribe.md": SCRIBE})
    check_out(repo, {DEPLOY: skill("deploy", "Unsigned.\n")})
    repo.git("switch", "-q", "main")
    assert guarded().shell("git switch -q theirs")["continue"] is False
    assert repo.git("status", "--porcelain") == ""


def test_an_error_stops_the_turn(repo, guarded, monkeypatch):
    agent = guarded()
    repo.append("CLAUDE.md", "More.\n")
    monkeypatch.setattr(worker, "answer", lambda _: 1 / 0)
    assert "could not check" in agent.refusal()


@pytest.mark.parametrize("file", [DEPLOY, "CLAUDE.md"])
@pytest.mark.parametrize(
    "git", ["git add -A", "git commit -qam A && git commit -qm B --allow-empty"]
)
def test_an_agents_edit_is_a_draft_though_git_has_it(repo, guarded, file, git):
    agent, signed = guarded(), (repo.top / file).read_text()
    assert "held this change" in str(agent.shell(f"echo Unsigned >> {file} && {git}"))
    assert (repo.top / file).read_text() == signed and agent.turn() == {}
    repo.git("checkout", "--", file)
    assert "Unsigned" in (repo.top / file).read_text()
    assert agent.refusal("/deploy")


def test_a_squashed_branch_is_still_gits(repo, guarded):
    agent = guarded()
    check_out(repo, {"CLAUDE.md": "Unsigned.\n"})
    repo.git("switch", "-q", "main")
    assert agent.shell("git merge -q --squash theirs && git commit -qm S")["continue"] is False
    assert repo.git("status", "--porcelain") == ""


def test_a_persons_instructions_are_used_through_a_stash_and_a_commit(repo, guarded):
    agent = guarded()
    repo.append("CLAUDE.md", "Mine.\n")
    assert "is in use" in agent.turn()["systemMessage"]
    for command in "git stash -q", "git stash pop -q", "git commit -qam Mine":
        assert agent.shell(command) == {}
    assert agent.refusal() is None and "Mine." in (repo.top / "CLAUDE.md").read_text()
    agent.ok("reject", "CLAUDE.md")
    assert agent.refusal()


def test_a_conversation_that_began_on_an_edit_ends_with_its_rejection(repo, guarded):
    agent = guarded()
    repo.append("CLAUDE.md", "Mine.\n")
    assert agent.refusal() is None
    agent.start("second")
    agent.ok("reject", "CLAUDE.md")
    assert (repo.top / "CLAUDE.md").read_text() == "Use tabs.\n" and "Restart" in agent.refusal()


def test_an_edit_on_top_of_gits_instructions_is_not_the_persons_own(repo, guarded):
    agent = guarded()
    check_out(repo, {"CLAUDE.md": "Unsigned.\n"})
    assert agent.refusal()
    repo.append("CLAUDE.md", "Mine.\n")
    assert agent.refusal()


def test_a_persons_edit_and_their_editors_files_stay(guarded):
    agent = guarded()
    agent.write({f"{BRIEF}/SKILL.md": SIGNED})
    agent.approve()
    own = {f"{BRIEF}/.SKILL.md.swp": "swap", f"{BRIEF}/SKILL.md~": SIGNED}
    agent.write(own)
    assert (agent.turn(), agent.pending()) == ({}, [])
    for typed in "Che", "Check.":
        agent.write({f"{BRIEF}/SKILL.md": SIGNED + typed})
        told = agent.turn()["systemMessage"]
        assert agent.only()["id"] in told
    assert agent.text() == SIGNED + "Check."
    assert agent.approve().status == 0 and all(map(agent.text, own))


def test_an_unattended_agent_keeps_the_last_save_as_the_draft(home):
    for typed in "Che", "Check.":
        home.write({f"{BRIEF}/SKILL.md": SIGNED + typed})
        assert "set aside" in home.plugin.before_turn()["context"]
    home.approve(home.only())
    assert home.text() == SIGNED + "Check."


def test_hermes_answers_in_the_models_place(home):
    home.set_policy('[agent]\non_drift = "refuse"\n')
    home.write({f"{BRIEF}/SKILL.md": SIGNED + "Unsigned.\n"})
    plugin, sent = home.plugin, []
    plugin.before_turn(session_id="s")
    reply = plugin.call_model("request", sent.append, session_id="s")
    assert "nobody has signed" in reply.choices[0].message.content and not sent


def test_any_signed_version_loads_in_a_checkout_and_edits_start_from_it(repo, guarded):
    agent = guarded()
    repo.git("branch", "old")
    repo.commit({DEPLOY: skill("deploy", "Newer.\n")})
    agent.approve()
    assert agent.shell("git switch -q old") == agent.turn() == {}
    assert agent.call("Skill", skill="deploy") is None and agent.pending() == []
    assert "put back" in str(agent.shell(f"echo More >> {DEPLOY}"))
    assert repo.git("status", "--porcelain") == ""


def test_the_users_own_folder_does_not_go_back_to_an_older_version(guarded):
    agent = guarded()
    for text in SIGNED, SIGNED + "Newer.\n":
        agent.write({f"{BRIEF}/SKILL.md": text})
        agent.approve()
    agent.write({f"{BRIEF}/SKILL.md": SIGNED})
    assert agent.call("Skill", skill="brief")


def test_a_refusal_stays_in_its_project(tmp_path, repo, guarded):
    agent, other = guarded(), Repo(tmp_path / "other")
    other.commit({DEPLOY: skill("deploy", "Other.\n")})
    agent.install("--project", other.top)
    check_out(other, {DEPLOY: "Unsigned.\n"})
    assert agent.turn() == {} and agent.call("Skill", skill="deploy") is None
    assert agent.call("Bash", command=f"cat {DEPLOY}") is None
    assert agent.call("Bash", command=f"cat ../other/{DEPLOY}")
    assert "nobody has signed" in agent.call("Read", file_path="../other/app.py")
    assert agent.call("Read", file_path="app.py") is None


@pytest.mark.parametrize(("answer", "waiting"), [("n", 1), ("y", 0)])
def test_purge_asks_first(home, monkeypatch, answer, waiting):
    home.reword()
    monkeypatch.setattr("skillgate.cli.agent.upkeep.on_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: answer)
    home.ok("purge", "brief")
    assert len(home.pending()) == waiting
