"""People and agents go on with their work beside the guard, and lose none of it."""

import json
import re

import pytest

from skillgate.agents.hook import claude_code
from skillgate.agents.hook.guard import Guard
from tests.agents.homes import BRIEF, SIGNED, Home, tree
from tests.support import Repo, skill, write_files

DEPLOY = ".claude/skills/deploy/SKILL.md"


class Claude(Home):
    """The agent's side speaks Claude Code's protocol."""

    def event(self, name, tool="", session="", **args):
        guard = Guard("claude-code", str(self.path), "python")
        guard.session = session
        event = {"hook_event_name": name, "tool_name": tool, "tool_input": args, "cwd": "/"}
        reply = claude_code.reply(guard, event) or {}
        said = reply.get("hookSpecificOutput", {})
        return said.get("permissionDecisionReason") or said.get("additionalContext")

    def call(self, tool, /, **args):
        return self.event("PreToolUse", tool, **args)

    def turn(self):
        self.event("UserPromptSubmit")

    def bash(self, work):
        assert self.call("Bash", command="true") is None
        work()
        return self.event("PostToolUse", "Bash", command="true")


@pytest.fixture
def project(tmp_path, alice, in_process):
    repo = Repo(tmp_path / "project")
    repo.commit({DEPLOY: skill("deploy"), "CLAUDE.md": "Use tabs.\n", "app.py": "1\n"})
    repo.home = Claude(repo.top / ".claude", alice, files={}).install()
    return repo


@pytest.mark.parametrize("change", ["edit", "add", "remove", "edit and append"])
def test_a_colleagues_branch_is_left_as_it_is_and_does_not_load(project, change):
    home, name = project.home, "theirs" if change == "add" else "deploy"
    project.git("switch", "-qc", "colleague")
    if change == "remove":
        project.git("rm", "-q", DEPLOY)
    else:
        project.write({f".claude/skills/{name}/SKILL.md": skill(name, "Unsigned.\n")})
    theirs = project.commit()
    project.git("switch", "-q", "main")

    def switch():
        project.git("switch", "-q", "colleague")
        project.append(DEPLOY, "More.\n") if change == "edit and append" else None

    home.bash(switch)
    assert change == "remove" or "not as it was signed" in home.call("Skill", skill=name)
    assert home.call("Bash", command=f"git diff {DEPLOY} && git add .claude/skills/deploy") is None
    if change != "remove":
        folder = home / f"skills/{name}"
        assert home.call("Bash", command=f"git diff {folder} && git add {folder}") is None
        for command in f"git diff <(sh {folder}/run.sh)", f"{'git add ' * 40}{folder} | cat":
            assert "not as it was signed" in home.call("Bash", command=command)
    project.write({"app.py": "2\n"})
    home.bash(lambda: project.git("commit", "-qam", "Work"))
    assert "\n-Unsigned." not in project.git("diff", theirs)
    assert change == "edit and append" or project.git("diff", "--name-only", theirs) == "app.py"
    home.bash(lambda: project.git("switch", "-q", "main"))
    assert home.call("Skill", skill="deploy") is None
    assert (project.git("status", "--porcelain"), home.pending()) == ("", [])


def test_rejecting_what_git_brought_does_not_touch_the_checkout(project):
    project.commit({DEPLOY: skill("deploy", "Unsigned.\n")})
    assert "still on disk" in project.home.ok("reject", "deploy").out
    assert "not as it was signed" in project.home.call("Skill", skill="deploy")
    assert project.git("status", "--porcelain") == ""


def test_an_edit_in_a_checkout_is_still_put_back_even_after_an_approval(project):
    for line in "One.\n", "Two.\n":
        before = (project.top / DEPLOY).read_text()
        assert "put back" in project.home.bash(lambda line=line: project.append(DEPLOY, line))
        assert (project.top / DEPLOY).read_text() == before
        assert project.home.approve().status == 0


def test_instructions_are_held_against_the_agent_and_reported_for_a_person(project):
    home, file = project.home, project.top / "CLAUDE.md"
    project.append("CLAUDE.md", "By hand.\n")
    assert home.call("Read", file_path=str(file)) is None
    assert "put back" in home.bash(lambda: project.append("CLAUDE.md", "By the agent.\n"))
    assert file.read_text() == "Use tabs.\nBy hand.\n"
    assert home.run("verify").status == 1
    (draft,) = (change for change in home.pending() if not change["on_disk"])
    file.write_text("Use spaces.\nBy hand.\n")
    assert "changed during the review" in home.approve(draft).err
    (draft,) = (change for change in home.pending() if not change["on_disk"])
    assert home.approve(draft).status == 0
    assert (file.read_text(), home.pending()) == ("Use spaces.\nBy hand.\nBy the agent.\n", [])


def test_one_shell_call_that_edits_all_that_steers_claude_code_is_undone(
    tmp_path, alice, in_process
):
    paths = ["agents/a.md", "rules/r.md", "CLAUDE.md", "commands/c.md", "skills/s/SKILL.md"]
    paths += ["hooks/h.sh", "output-styles/o.md", "../bin/check.py"]
    hooks = {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "python ~/bin/check.py"}]}]}
    }
    files = dict.fromkeys(paths, "Signed.\n") | {
        "settings.json": json.dumps(hooks),
        "../.claude.json": "",
    }
    home = Claude(tmp_path / ".claude", alice, files).install()
    home.bash(lambda: home.write(dict.fromkeys(paths, "Unsigned.\n")))
    assert {home.text(path) for path in paths} == {"Signed.\n"}
    assert len(home.pending()) == len(paths)


def test_edits_by_every_route_stack_on_one_draft(home):
    home.shell(f"echo One. >> {BRIEF}/SKILL.md")
    home.shell(f"echo Two. >> {BRIEF}/SKILL.md")
    home.reword()
    home.shell(f"echo a >> {BRIEF}/new.md")
    home.shell(f"echo b >> {BRIEF}/new.md; sed -i s/brief/long/ {BRIEF}/scripts/run.sh")
    home.write({f"{BRIEF}/SKILL.md": SIGNED.replace("Work on", "By hand:")})
    home.turn()
    assert home.text() == SIGNED
    assert home.approve(home.only()).status == 0
    text = SIGNED.replace("Summarise", "Shorten").replace("Work on", "By hand:") + "One.\nTwo.\n"
    expected = {"SKILL.md": text.encode(), "new.md": b"a\nb\n", "scripts/run.sh": b"echo long\n"}
    assert tree(home / BRIEF) == expected


def test_a_new_skill_that_a_shell_builds_in_steps_is_one_draft(home):
    home.shell("mkdir skills/new && echo Text > skills/new/SKILL.md")
    home.shell("mkdir -p skills/new/scripts && echo date > skills/new/scripts/a.sh")
    assert home.approve(home.only()).status == 0
    assert tree(home / "skills/new") == {"SKILL.md": b"Text\n", "scripts/a.sh": b"date\n"}


def test_only_the_conversation_that_wrote_a_draft_reads_it_back(project):
    home, file = project.home, str(project.top / DEPLOY)
    said = home.call(
        "Edit", file_path=file, old_string="Summarise", new_string="Draft", session="1"
    )
    assert "Draft the document." in home.call("Read", file_path=file, session="1")
    assert home.call("Read", file_path=file, session="2") is None
    copy = re.search(r"tools on (\S+)\.$", said)[1]
    again = {"file_path": copy, "old_string": "Draft", "new_string": "Twice"}
    assert "for a person" in home.call("Edit", **again, session="2")
    assert "held" in home.call("Edit", **again, session="1")
    assert "for a person" in home.call("Bash", command=f"echo lost >> {copy}")
    assert project.git("status", "--porcelain") == ""
    assert home.approve(home.only()).status == 0
    assert (project.top / DEPLOY).read_text().endswith("Twice the document.\n")
    assert not (home / "skillgate-drafts").exists()


@pytest.mark.parametrize("folder", ["node_modules", ".venv"])
def test_installed_packages_stay_and_are_offered_as_state(home, folder):
    assert (
        home.shell(f"mkdir -p {BRIEF}/{folder}/a && echo 1 > {BRIEF}/{folder}/a/SKILL.md") is None
    )
    assert home.call("skill_view", name="brief") is None
    assert home.run("verify").status == 1
    line = re.search(r"`(state_paths = .*?)`", home.ok("pending").out)[1]
    assert line in home.ok("install").out
    home.set_policy(f"[agent]\n{line}\n")
    home.ok("verify")
    assert home.text(f"{BRIEF}/{folder}/a/SKILL.md") == "1\n"
    assert "put back" in home.shell(f"mkdir skills/{folder} && echo 1 > skills/{folder}/SKILL.md")


@pytest.mark.parametrize(
    ("command", "is_blocked"),
    [
        ("cp config.yaml config.yaml.bak", False),
        ("cp -p config.yaml .. && rm ../config.yaml", False),
        ("grep -E 'a|b' config.yaml | head -3; rm -f notes", False),
        ("cp other config.yaml", True),
        ("cp ../config.yaml .", True),
        ("cp -s config.yaml link", True),
        ("ls config.yaml | xargs rm -f", True),
    ],
)
def test_copying_or_searching_the_settings_is_no_tampering(home, command, is_blocked):
    assert bool(home.call("terminal", command=command, workdir=str(home.path))) == is_blocked


def test_an_exempt_skills_edit_lands(home):
    home.set_policy('[gate]\nexempt_skills = ["brief"]\n')
    home.shell(f"echo More. >> {BRIEF}/SKILL.md")
    assert "has written the change" in home.reword()
    assert home.text() == SIGNED.replace("Summarise", "Shorten") + "More.\n"
    assert home.pending() == []


@pytest.fixture
def pair(tmp_path, alice, in_process):
    """Hermes and Claude Code, each with a link to one skill."""
    shared = write_files(tmp_path / ".agents/skills/brief", {"SKILL.md": SIGNED})
    homes = Home(tmp_path / "hermes", alice, {}), Claude(tmp_path / ".claude", alice, {})
    for home in homes:
        (home / "skills").mkdir()
        (home / "skills/brief").symlink_to(shared)
    return *homes, shared / "SKILL.md"


@pytest.mark.parametrize("order", [1, -1])
def test_two_runtimes_share_one_ledger_and_one_draft(pair, order):
    hermes, claude, file = pair
    for home in (hermes, claude)[::order]:
        home.install()
    assert "held" in hermes.reword()
    edit = {"old_string": "document", "new_string": "page"}
    assert "held" in claude.call("Edit", file_path=str(claude / "skills/brief/SKILL.md"), **edit)
    assert "put back" in hermes.shell("echo More. >> skills/brief/SKILL.md")
    second = claude if order == 1 else hermes
    assert second.approve(second.only()).status == 0
    for home in hermes, claude, hermes:
        home.turn()
        home.ok("verify")
        assert file.read_text().endswith("Shorten the page.\nMore.\n")
    assert hermes.call("skill_view", name="brief") is None
    assert hermes.pending() == claude.pending() == []


def test_two_ledgers_that_fought_over_a_folder_keep_the_last_review(pair, monkeypatch):
    hermes, claude, file = pair
    with monkeypatch.context() as released:
        released.setattr("skillgate.agents.enforce.sharing.neighbours", lambda _: [])
        hermes.install(), claude.install()
        hermes.reword()
        hermes.approve()
        claude.turn()
        claude.call("Write", file_path=str(file.with_name("notes.md")), content="Waiting.\n")
    for home in claude, hermes:
        home.ok("install")
        home.turn()
    assert "Shorten" in file.read_text()
    hermes.ok("verify"), claude.ok("verify")
    assert any("+Waiting." in f["diff"] for change in claude.pending() for f in change["files"])
