"""A guarded home, with the agent on one side of it and the reviewer on the other."""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from skillgate.agents.hook import protocols
from skillgate.agents.hook.hermes import Plugin
from tests.support import skill, skillgate, write_files

BRIEF = "skills/notes/brief"
SIGNED = skill()
SKILLS = {f"{BRIEF}/SKILL.md": SIGNED, f"{BRIEF}/scripts/run.sh": "echo brief\n"}
WRITES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "ctypes.dlopen"}


def killed_at_write(step, home, work):
    """Work in a child that is killed before its Nth write. Gives False if it finished first."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def kill(event, args):
            writes = event in WRITES or (event == "open" and args[2] & os.O_WRONLY)
            near = event == "ctypes.dlopen" or str(home.path) in str(args)
            if writes and near and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(kill)
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def tree(folder):
    """Every file under a folder with its bytes, or its target if it is a link."""
    return {
        path.relative_to(folder).as_posix(): path.readlink()
        if path.is_symlink()
        else path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_symlink() or path.is_file()
    }


class Home:
    def __init__(self, path, key, files=SKILLS, selector=()):
        self.path, self.key = path, key
        is_known = protocols.by_folder(path.name) or (path / "skillgate").exists()
        self.selector = selector or (*(() if is_known else ("--runtime", "hermes")), "--home", path)
        path.mkdir(parents=True, exist_ok=True)
        write_files(path, files)

    def __truediv__(self, name):
        return self.path / name

    def text(self, name=f"{BRIEF}/SKILL.md"):
        return (self / name).read_bytes().decode()

    def write(self, files):
        write_files(self.path, files)

    # The reviewer.

    def run(self, *arguments):
        return skillgate("agent", *self.selector, *arguments)

    def ok(self, *arguments):
        result = self.run(*arguments)
        assert result.status == 0, result.out + result.err
        return result

    def install(self, *options):
        self.ok("install", "--reviewer", self.key.name, "--key", self.key.private, *options)
        return self

    def pending(self):
        """The waiting changes, oldest first, each with its place in the queue."""
        result = self.run("pending", "--format", "json")
        assert result.status in (0, 1), result.err
        queue = {entry["id"]: entry for entry in result.json["queue"]}
        return [change | queue[change["id"]] for change in result.json["changes"]]

    def only(self):
        (change,) = self.pending()
        return change

    def approve(self, *changes, key=None):
        ids = [change["id"] for change in changes or self.pending()]
        return self.run("approve", "--key", (key or self.key).private, "--change", *ids)

    def set_policy(self, text, *more_reviewers):
        policy = self / "skillgate/policy.toml"
        policy.write_text(policy.read_text().partition("[quorum]")[0] + text)
        with (self / "skillgate/allowed_signers").open("a") as listed:
            listed.writelines(key.line() for key in more_reviewers)
        result = self.approve(*(c for c in self.pending() if c["type"] == "policy"))
        assert result.status == 0, result.err
        if (self / "plugins/skillgate").exists():
            self.turn()

    # The agent, calling the plugin as Hermes does.

    @property
    def plugin(self):
        return Plugin(str(self / "plugins/skillgate"))

    def turn(self):
        self.plugin.before_turn()

    def call(self, tool, /, **args):
        """Why the call is blocked, or None."""
        directive = self.plugin.before_tool(tool_name=tool, args=args)
        return directive and directive["message"]

    def manage(self, action, name="brief", **args):
        return self.call("skill_manage", action=action, name=name, **args)

    def reword(self, old="Summarise", new="Shorten"):
        return self.manage("patch", old_string=old, new_string=new)

    def shell(self, command):
        """Run a command in the home between the hooks, and give what the gate said."""
        if blocked := self.call("terminal", command=command, workdir=str(self.path)):
            return blocked
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        subprocess.run(command, shell=True, cwd=self.path, check=True, env=environment)
        plugin = self.plugin
        plugin.after_tool(tool_name="terminal", tool_call_id="1", args={"command": command})
        return json.loads(plugin.add_note(result="{}", tool_call_id="1") or "{}").get("skillgate")
