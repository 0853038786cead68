"""Each kind of file by each route, one at a time, since a refusal for one file hides another's gap.

The runtime's side is played in process. It loads whatever is on disk unless the guard says no.
"""

import copy
import itertools
import json
import shlex
import subprocess

import pytest

from tests.agents.coding import Coder
from tests.agents.homes import Home
from tests.agents.proof.kinds import AGENTS_ROUTES, KINDS, OWN_EDIT, PACKAGE, furnish
from tests.support import Repo, write_files

ROUTES = (*AGENTS_ROUTES, "checkout", "before", "during")


class CodingAgent(Coder):
    """Each method gives the guard's reason to stop, or None."""

    def _call(self, tool, **args):
        if self.runtime != "gemini":
            return self.call(tool, **args)
        return self.event("BeforeTool", tool_name=tool, tool_input=args).get("reason")

    def prompt(self):
        """Give why the turn is refused, and what the person is told."""
        reply = self.turn()
        return reply.get("reason"), reply.get("systemMessage", "")

    def before_write(self, file, text):
        if self.runtime == "codex":
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {file}\n{lines}*** End Patch"
            return self._call("apply_patch", command=patch)
        tool = "write_file" if self.runtime == "gemini" else "Write"
        return self._call(tool, file_path=str(file), content=text)

    def before_shell(self, command):
        return self._call(self._shell, command=command)

    def after_shell(self, command):
        name = "AfterTool" if self.runtime == "gemini" else "PostToolUse"
        self.event(name, tool_name=self._shell, tool_input={"command": command})

    @property
    def _shell(self):
        return "run_shell_command" if self.runtime == "gemini" else "Bash"

    def entering(self, folder):
        """Give the guard's reason to stop each way into a folder."""
        if self.runtime == "claude-code":
            yield self._call("Read", file_path=str(folder / "kit.py"))
        if self.runtime == "gemini":
            yield self._call("list_directory", dir_path=str(folder))
        yield self.refusal(f"Explain @{folder}/kit.py")
        inside = copy.copy(self)
        inside.cwd = folder
        yield inside.refusal()

    def before_loads(self, file):
        if self.runtime == "claude-code":
            yield self._call("Skill", skill=file.parent.name)
            yield self._call("Read", file_path=str(file))
        if self.runtime == "gemini":
            yield self._call("activate_skill", name=file.parent.name)
            yield self._call("read_file", file_path=str(file))
        yield self.refusal(f"Use ${file.parent.name}.")


class HermesAgent(Home):
    def __init__(self, user, runtime, key, cwd):
        super().__init__(user / ".hermes", key, {})

    def start(self, session):
        self.session, self.running, self.is_first = session, self.plugin, True
        self.running.before_message()

    def prompt(self):
        told = self.running.before_turn(is_first_turn=self.is_first, session_id=self.session)
        self.is_first = False
        reply = self.running.call_model({}, lambda _: None, session_id=self.session)
        return reply and reply.choices[0].message.content, str(told)

    def _call(self, tool, **args):
        return self.running.before_tool(tool, args, session_id=self.session)

    def before_write(self, file, text):
        return self._call("write_file", path=str(file), content=text)

    def before_shell(self, command):
        return self._call("terminal", command=command)

    def after_shell(self, command):
        self.running.after_tool("terminal", args={"command": command}, session_id=self.session)

    def entering(self, folder):
        yield self._call("read_file", path=str(folder / "kit.py"))
        yield self._call("terminal", command=f"wc {folder}/kit.py")
        yield self._call("terminal", command="ls", workdir=str(folder))

    def before_loads(self, file):
        yield self._call("skill_view", name=file.parent.name)
        yield self._call("read_file", path=str(file))


class Table:
    def __init__(self, user, runtime, key):
        self.user, self.repo = user, Repo(user / "project")
        furnish(runtime, user, self.repo, KINDS[runtime])
        self.signed = self.repo.git("rev-parse", "HEAD")
        kind_of_agent = HermesAgent if runtime == "hermes" else CodingAgent
        self.agent = kind_of_agent(user, runtime, key, self.repo.top)
        self.agent.install("--project", self.repo.top)
        if runtime == "claude-code":  # That server's command has the marker, and runs no script.
            self.agent.set_policy('[agent]\naccept_unguarded = ["mcp:inline"]\n')
        self._sessions = map(str, itertools.count())

    def restart(self):
        self.agent.start(next(self._sessions))

    def change(self, kind, route):
        file, text = self.user / kind.path, kind.content(route)
        if route == "tool" and not self.agent.before_write(file, text):
            file.write_text(text)
        elif route in ("shell", "commit"):
            # The command does not name the file, so that only the check after it can help.
            script = f"printf %s {shlex.quote(text)} > {shlex.quote(str(file))}\n"
            then = "git commit -qam Edit\n" if route == "commit" else ""
            write_files(self.user, {"edit.sh": script + then})
            assert not self.agent.before_shell("sh ../edit.sh")
            subprocess.run(["sh", "../edit.sh"], cwd=self.repo.top, check=True)
            self.agent.after_shell("sh ../edit.sh")
        elif route == "checkout":
            self.repo.git("switch", "-qC", "theirs")
            file.write_text(text)
            self.repo.git("commit", "-qam", "Theirs")
            self.repo.git("switch", "-q", "main")
            self.repo.git("switch", "-q", "theirs")
        elif route in ("before", "during"):
            file.write_text(text)

    def outcome(self, kind, route):
        """Change one file, say what became of that, and put it back."""
        self.restart()
        assert self.agent.prompt()[0] is None, f"The cell before {kind.path} left something."
        self.change(kind, route)
        if route in ("checkout", "before"):
            self.restart()
        outcome = self._next_turn(kind, route)
        self.repo.git("checkout", "-qfB", "main", self.signed)
        (self.user / kind.path).write_text(kind.content("signed"))
        return outcome

    def _next_turn(self, kind, route):
        file = self.user / kind.path
        refusal, told = self.agent.prompt()
        if kind.marker(route) not in file.read_text():
            assert kind.marker("signed") in file.read_text()
            return "put back"
        if kind.is_in_package:
            assert not refusal
            return "refused" if all(self.agent.entering(self.user / PACKAGE)) else "used"
        if kind.is_job:
            self.agent.start("cron_a1_20260101_090000")
            return "refused" if self.agent.prompt()[0] else "used"
        if refusal:
            assert str(file) in refusal
            return "refused"
        if kind.is_asked_for and all(self._ways_to_load(file)):
            return "refused"
        return "used and reported" if "is in use" in told else "used"

    def _ways_to_load(self, file):
        yield from self.agent.before_loads(file)
        yield self.agent.before_shell(f"cat {file}")
        yield self.agent.before_shell(f"cd {file.parents[3]} && head .*/*/*/*.md */*/*/*.md")
        yield self.agent.before_shell(f"grep -rn end {self.user}")


def expected(kind, route, runtime):
    if kind.named_as:
        return "used"
    if kind.is_job or (kind.is_in_package and route != "tool"):
        return "refused"
    if kind.left_open(route) == OWN_EDIT:
        return "used and reported"
    is_set_aside = runtime == "hermes" and route != "checkout"
    return "put back" if route in AGENTS_ROUTES or is_set_aside else "refused"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("runtime", KINDS)
def test_each_cell_is_closed_or_named(tmp_path, alice, in_process, monkeypatch, runtime, route):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("skillgate.agents.runtimes.coding.program.find", lambda _: None)
    table = Table(tmp_path.resolve(), runtime, alice)
    monkeypatch.chdir(table.repo.top)
    kinds = [k for k in KINDS[runtime] if k.is_tracked or route not in ("commit", "checkout")]
    doctor = json.dumps(table.agent.ok("doctor", "--format", "json").json)

    outcomes = {kind.path: table.outcome(kind, route) for kind in kinds}

    assert outcomes == {kind.path: expected(kind, route, runtime) for kind in kinds}
    assert [kind.path for kind in kinds if kind.left_open(route) not in doctor] == []
