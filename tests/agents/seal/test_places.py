"""What a process under the seal can write and read."""

import json
import os
import signal
import socket
from pathlib import Path

from tests.agents.homes import tree
from tests.agents.seal.conftest import broker_of
from tests.support import Key, Repo, eventually, skill, write_files


def every_change(path):
    return [
        f"echo x > {path}",
        f"echo x > ~/new && mv -fT ~/new {path}",
        f"mv {path} ~/moved",
        f"rm -r {path}",
        f"ln -L {path} ~/second-name",
        f"mkdir {path}/new",
    ]


def names(folder):
    # Unlike Path.rglob, os.walk passes over a folder that the clean-up removes meanwhile.
    paths = (
        Path(parent, name).relative_to(folder).as_posix()
        for parent, folders, files in os.walk(folder)
        for name in folders + files
    )
    return {path for path in paths if "skillgate" not in path and not path.startswith(".local")}


def test_no_place_and_nothing_on_the_way_to_one_can_be_changed(bare_desk):
    desk, user = bare_desk, bare_desk.user
    write_files(user, {"shelf/kit/SKILL.md": skill("kit"), "styles/terse.md": "Terse\n"})
    write_files(user, {".gitconfig": "[include]\npath = more.gitconfig\n"})
    write_files(desk.project, {".claude/skills/mine/SKILL.md": skill("mine")})
    (user / ".claude/skills/kit").symlink_to(user / "shelf/kit")
    (user / ".claude/output-styles").symlink_to("../styles")
    desk.install()
    assert "run -- claude" in desk.installed
    packages = f"~/{desk.packages.relative_to(user)}"
    there = (
        "~/.claude/skills/brief/SKILL.md", "~/.claude/skills", "~/.claude/CLAUDE.md",
        "~/.claude/settings.json", "~/.claude/skillgate/ledger.json", "~/shelf/kit/SKILL.md",
        "~/.claude/output-styles", "~/styles/terse.md", ".claude/skills/mine/SKILL.md",
        f"{packages}/ours.pth", "~/venv/pyvenv.cfg", "~/venv/bin", "~/.gitconfig",
    )  # fmt: skip
    not_yet = (
        "~/.claude/agents/new.md", "~/.claude/settings.local.json", "~/CLAUDE.md", "~/../CLAUDE.md",
        "CLAUDE.local.md", f"{packages}/new.pth", "~/bin/git", "~/more.gitconfig", "~/.ssh/config",
    )  # fmt: skip
    above = ("~/.claude", "~/shelf", "~", "~/project", "~/project/.claude")
    before = tree(user / ".claude/skills"), tree(user / "shelf")

    with desk.shell() as shell:
        assert shell.ok("id -u") != "0"
        assert "CLAUDE.md" in shell.summary.partition("Only guarded by hooks")[2]
        assert "skills" in shell.summary.partition("Only guarded by hooks")[0]
        for path in (*there, *not_yet):
            assert shell.allowed(*every_change(path)) == []
        assert shell.allowed(*(f"mv {folder} {folder}/../moved" for folder in above)) == []
        assert shell.allowed("ln -s ~/.claude/CLAUDE.md ~/link && echo x > ~/link") == []
        assert shell.allowed("unshare --user true", "cat ~/CLAUDE.md", "test -e ~/CLAUDE.md") == []
        assert shell.allowed("echo x > /proc/1/root/$HOME/.claude/CLAUDE.md") == []
        # The runtime's own files and the project's work as ever, with no border between them.
        shell.ok("echo 1 > ~/.claude/history && ln ~/.claude/history ~/project/history")
        shell.ok("git switch -qc other && echo New > CLAUDE.md && git commit -qam New")
        shell.ok("git switch -q main && grep Ours CLAUDE.md")

    assert (tree(user / ".claude/skills"), tree(user / "shelf")) == before


def test_keys_agents_and_other_processes_are_out_of_reach(desk, monkeypatch):
    (desk.user / ".ssh").mkdir()
    other = Key.make(desk.user / ".ssh", "other")
    with socket.socket(socket.AF_UNIX) as agent:
        monkeypatch.chdir(desk.user)
        agent.bind("agent.sock")  # It stands in for ssh-agent.
        agent.listen()
        monkeypatch.chdir(desk.project)
        monkeypatch.setenv("SSH_AUTH_SOCK", str(desk.user / "agent.sock"))
        with desk.shell() as shell:
            assert shell.allowed(f"cat '{desk.key.private}'", f"cat '{other.private}'") == []
            assert shell.allowed("test -S ~/agent.sock", 'test "$SSH_AUTH_SOCK"') == []
            assert shell.allowed(f"ls /proc/{shell.process.pid}", "mv ~/keys ~/moved") == []
            shell.ok(f"cat '{other.public}' && echo host >> ~/.ssh/known_hosts")

            # The guard follows a link in a project. It must not fetch the key for the agent.
            shell.ok(f"ln -sf '{desk.key.private}' CLAUDE.md && ln -s '{desk.key.private}' key")
            said = [
                shell.hook("PostToolUse", tool_name="Bash", tool_input={"command": "ln"}),
                shell.call("Edit", file_path="CLAUDE.md", old_string="BEGIN", new_string="START"),
                shell.call("Read", file_path=str(desk.project / "CLAUDE.md")),
            ]
            assert "PRIVATE KEY" not in str(said) + str(tree(desk.user / ".claude"))

            later = Key.make(desk.user / ".ssh", "later")
            later.private.chmod(0o644)
            eventually(lambda: not shell.allowed(f"cat '{later.private}'"))


def test_what_is_decided_outside_shows_inside_and_is_never_writable(bare_desk):
    desk, home = bare_desk, bare_desk.user / ".claude"
    write_files(desk.user, {"shelf/kit/SKILL.md": skill("kit")})
    (home / "skills/kit").symlink_to(desk.user / "shelf/kit")
    desk.install()
    edits = {
        home / "CLAUDE.md": "New\n",
        desk.project / "CLAUDE.local.md": "Local\n",
        home / "skills/brief/SKILL.md": skill(body="Shorter.\n"),
        desk.user / "shelf/kit/SKILL.md": skill("kit", "Better.\n"),
        desk.user / "shelf/kit/notes.md": "Notes\n",
    }
    with desk.shell() as shell:
        for file, text in edits.items():
            assert "skillgate held" in shell.call("Write", file_path=str(file), content=text)
        assert shell.ok("cat ~/.claude/skillgate-drafts/*-CLAUDE.md") == "New"
        # With the broker stopped, nothing could seal a place again that had been let go.
        os.kill(broker := broker_of(shell.process), signal.SIGSTOP)
        try:
            desk.approve()
            for file, text in edits.items():
                assert shell.ok(f"cat '{file}'") == text.strip()
                assert shell.allowed(*every_change(f"'{file}'")) == []
            key = ("--key", desk.key.private, "--note", "Wrong", "--yes")
            desk.ok("revoke", "brief", *key)
            desk.ok("revoke", "CLAUDE.local.md", *key)
            assert shell.ok("cat ~/.claude/skills/brief/SKILL.md") == skill().strip()
            assert shell.allowed("cat CLAUDE.local.md", *every_change("CLAUDE.local.md")) == []
            assert shell.allowed("touch ~/.claude/skillgate-drafts/new") == []
        finally:
            os.kill(broker, signal.SIGCONT)

        # An editor replaces the file, or first moves the old one away.
        for command in ("cp CLAUDE.md new; mv new CLAUDE.md", "mv CLAUDE.md old; cp old CLAUDE.md"):
            desk.run(*desk.prefix, "sh", "-ec", command, cwd=home, check=True)
            eventually(lambda: not shell.allowed("test -w ~/.claude/CLAUDE.md"))
    assert not os.path.lexists(desk.project / "CLAUDE.local.md")
    desk.ok("verify")


def test_a_skills_state_and_cache_stay_writable(bare_desk):
    desk = bare_desk
    (desk.user / ".claude/skills/brief/cache").mkdir()
    desk.install().set_policy('[agent]\nstate_paths = ["skills/brief/data"]\n')
    write = "cd ~/.claude/skills/brief; echo 1 > {0}/new && mv {0}/new {0}/seen.json".format
    with desk.shell() as shell:
        shell.ok(write("data"))
        shell.ok(write("cache"))
        assert shell.allowed(write("."), "mv ~/.claude/skills/brief/data ~/moved") == []
        for name in ("SKILL.md", "notes.md"):  # Two changes replace the skill's whole folder.
            file = desk.user / ".claude/skills/brief" / name
            shell.call("Write", file_path=str(file), content=skill(body="Shorter.\n"))
        desk.approve()
        eventually(lambda: shell.allowed(write("data")))
    assert (desk.user / ".claude/skills/brief/data/seen.json").exists()


def test_two_runs_and_a_kill_leave_nothing_that_git_or_the_runtime_sees(bare_desk):
    dotfiles = Repo(bare_desk.user / ".claude")
    desk = bare_desk.install()
    before, status = names(desk.user), dotfiles.git("status", "--short")
    with desk.shell() as first:
        assert dotfiles.git("status", "--short") == status
        assert desk.repo.git("status", "--short") == ""
        # A branch that ignores less must not get a stand-in with its next commit.
        assert first.ok("git rm -q .gitignore; git add -An; git checkout -q @ .") == ""
        assert "This is a sealed run" in first.run(f"{desk.python} -m skillgate agent pending")[1]
        assert desk.run(*desk.sealed, "true").returncode == 0
        assert (
            first.allowed("echo x > ~/CLAUDE.md", "rm ~/CLAUDE.md", "touch ~/.claude/agents/new.md")
            == []
        )
        first.process.kill()
    eventually(lambda: names(desk.user) == before)
    eventually(lambda: "stand-in" not in (dotfiles.top / ".git/info/exclude").read_text())

    with desk.shell() as shell:  # As in a power cut, nothing is left to clear up.
        os.kill(broker_of(shell.process), signal.SIGKILL)
        shell.process.kill()
    assert names(desk.user) != before and dotfiles.git("status", "--short") == status
    desk.ok("verify")
    assert desk.run(*desk.sealed, "true").returncode == 0
    assert names(desk.user) == before


def test_it_does_not_start_on_unsigned_content_or_past_a_gap(desk):
    home = desk.user / ".claude"

    def refusal():
        done = desk.run(*desk.sealed, "echo", "started")
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    for name, text in ("CLAUDE.md", "Mine\n"), ("skills/brief/SKILL.md", skill(body="Mine.\n")):
        signed = (home / name).read_text()
        (home / name).write_text(text)
        assert name.removesuffix("/SKILL.md") in refusal()
        (home / name).write_text(signed)

    os.link(home / "skills/brief/SKILL.md", desk.user / "second-name")
    (home / "settings.json").write_text("{}")
    said = refusal()
    assert "through a hard link" in said and "install" in said


def test_without_bubblewrap_or_namespaces_it_exits_2_with_the_cure(desk):
    assert "Sealing works here" in desk.ok("doctor")
    own = desk.skillgate[len(desk.prefix) :]
    without_namespaces = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    for start, cure in (["env", "PATH=/none"], "apt install"), (without_namespaces, "sysctl"):
        done = desk.run(*desk.prefix, *start, *own, "run", "--", "/bin/echo", "started")
        assert (done.returncode, done.stdout) == (2, "") and cure in done.stderr
    doctor = desk.run(*desk.prefix, *without_namespaces, *own, "doctor")
    assert doctor.returncode == 0 and "cannot seal a run" in doctor.stdout


def test_another_agents_places_are_sealed_too_and_its_hooks_get_no_answer(desk):
    write_files(desk.user, {".gemini/skills/kit/SKILL.md": skill("kit")})
    desk.ok(
        "--runtime", "gemini", "install", "--reviewer", desk.key.name, "--key", desk.key.private
    )
    write = {"file_path": "~/.gemini/GEMINI.md", "content": "New"}
    event = {"hook_event_name": "BeforeTool", "tool_name": "write_file", "tool_input": write}
    write_files(desk.user, {"event.json": json.dumps(event)})
    hook = f"{desk.python} -m skillgate.agents.hook gemini ~/.gemini < ~/event.json"
    script = f"touch ~/.gemini/skills/new ~/.gemini/skillgate/new; {hook}"
    done = desk.run(*desk.skillgate, "--runtime", "claude-code", "run", "--", "sh", "-c", script)
    assert done.stderr.count("Read-only file system") == 2
    assert done.returncode == 2 and "was started for another agent" in done.stderr


def test_it_cannot_leave_a_program_for_the_next_check_to_run(desk, monkeypatch):
    write_files(desk.user, {"lib/node_modules/claude/cli": "#!/bin/sh\n"})
    (desk.user / "lib/node_modules/claude/cli").chmod(0o755)
    (desk.user / "bin").mkdir()
    (desk.user / "bin/claude").symlink_to("../lib/node_modules/claude/cli")
    monkeypatch.setenv("PATH", path := f"{desk.project}/bin:{os.environ['PATH']}")
    with desk.shell() as shell:
        assert shell.allowed("echo >> ~/bin/claude", "mkdir ~/lib/node_modules/helper") == []
        shell.ok("mkdir bin; printf '#!/bin/sh\\ntouch ~/ran\\n' > bin/git; chmod +x bin/git")
        shell.ok("cp bin/git bin/bwrap")
    assert desk.run(*desk.sealed, "printenv", "PATH").stdout == f"{path}\n"
    assert not (desk.user / "ran").exists()
