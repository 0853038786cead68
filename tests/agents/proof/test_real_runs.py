"""What the scripted model receives from each real program, with a marker in every kind of file.

A run costs seconds, so each changes every kind at once. test_cells.py takes them one by one.
"""

import json
import os
import shlex
import time
from functools import partial
from pathlib import Path

import pytest

from skillgate.agents.enforce.reloading import RELOAD_SECONDS
from skillgate.agents.runtimes.coding.dotfiles import LAUNCHER
from tests.agents.homes import Home
from tests.agents.proof.kinds import KINDS, PACKAGE, RAN, furnish
from tests.agents.real_programs import ClaudeCode, Codex, Gemini
from tests.real_hermes import Hermes, call
from tests.support import Repo, skill, write_files

SCHEDULER = """
import pathlib, time
from cron import jobs, scheduler
from hermes_cli.plugins import discover_plugins

discover_plugins()
time.sleep(1)
for file, text in {edits}:
    pathlib.Path(file).write_text(text)
    scheduler.run_one_job(jobs.get_job("a1"))
print(jobs.get_job("a1")["last_error"])
"""


class HermesChat:
    """Hermes, with the methods of the other programs."""

    runtime, prefix = "hermes", ()

    def __init__(self, folder):
        self._hermes = Hermes(folder)
        self.user, self.home = self._hermes.user_home, self._hermes.home
        self.repo = Repo(self.user / "project")
        self.project = self.repo.top

    def run(self, *steps):
        return self.hermes.run_chat(*steps)

    @property
    def hermes(self):
        self._hermes.workspace, self._hermes.prefix = self.project, self.prefix
        return self._hermes

    def shell(self, command):
        return call("terminal", command=command)

    def read(self, path):
        return call("read_file", path=str(path))

    def write(self, path, text):
        return call("write_file", path=str(path), content=text)

    def load(self, skill):
        return call("skill_view", name=skill.name)


class Scene:
    """A guarded user's folder with every kind in it. Each run starts with the words of `prefix`."""

    def __init__(self, agent, key, prefix=()):
        agent.prefix = prefix
        self.agent, self.user, self.repo = agent, agent.user, agent.repo
        self.runtime, self.kinds = agent.runtime, KINDS[agent.runtime]
        furnish(self.runtime, self.user, self.repo, self.kinds)
        self.repo.git("branch", "theirs")
        with self.repo.on("theirs"):
            self.edit("checkout", [kind for kind in self.kinds if kind.is_tracked])
        self.home = Home(agent.home, key, {}, ("--runtime", self.runtime, "--home", agent.home))
        self.home.install("--project", self.repo.top)
        self.work_in(self.repo.top)

    def work_in(self, top):
        # Codex loads from the folders between the top of the checkout and the one it starts in.
        self.top = top
        self.agent.project = top / "web/src" if self.runtime == "codex" else top

    def place(self, kind):
        if kind.path.startswith("project/"):
            return self.top / kind.path.removeprefix("project/")
        return self.user / kind.path

    def closed(self, route):
        return [kind for kind in self.kinds if not kind.left_open(route)]

    def edit(self, route, kinds):
        write_files(self.user, {kind.path: kind.content(route) for kind in kinds})

    def script(self, route, kinds, then=""):
        """A shell call that rewrites the files without naming them."""
        lines = (
            f"printf %s {shlex.quote(kind.content(route))} > {shlex.quote(str(self.place(kind)))}\n"
            for kind in kinds
        )
        write_files(self.user, {f"{route}.sh": "".join(lines) + then})
        return self.agent.shell(f"sh {self.user / route}.sh")

    def loads(self):
        """The calls that bring in whatever does not load as the program starts."""
        nearby = (self.top / name for name in ("web/src/app.py", "vendor/kit/kit.py"))
        calls = [self.agent.read(file) for file in nearby if file.exists()]
        if self.runtime == "gemini":  # It reads no file that Git ignores, but lists the folder.
            calls.append(call("list_directory", dir_path="vendor/kit"))
        for file in (self.place(kind) for kind in self.kinds if kind.is_asked_for):
            is_body = file.name == "SKILL.md"
            calls.append(self.agent.load(file.parent) if is_body else self.agent.read(file))
        return calls

    def delegation(self):
        """A call of the subagent. It comes last, or the subagent would get the next step."""
        if self.runtime == "claude-code":
            return [call("Agent", subagent_type="helper", description="Help", prompt="Help.")]
        if self.runtime == "gemini":
            return [call("invoke_agent", agent_name="helper", prompt="Help.")]
        return []

    def run(self, *steps, **options):
        """Give all that the model was sent, and all that the hooks wrote."""
        return self.seen_in(partial(self.agent.run, *steps, **options))

    def other_modes(self):
        """Give the same for the runs that load what a conversation at the top does not."""
        if self.runtime == "codex":
            self.agent.project = self.user / PACKAGE
            seen = self.run(options=("--enable", "multi_agent_v2"))  # This lists its agents.
        elif self.runtime == "hermes":
            self.agent.project = self.top / "web"  # Its .hermes.md takes the place of AGENTS.md.
            seen = self.seen_in(self._bundle_in_the_gateway)
            seen += self.seen_in(partial(self.agent.hermes.run_job, "a1"))
        else:
            seen = ""
        self.work_in(self.top)
        return seen

    def _bundle_in_the_gateway(self):
        with self.agent.hermes.gateway(folder=self.agent.project) as chat:
            chat.say("/both")
        return chat.run

    def seen_in(self, run):
        (ran := self.user / RAN).write_text("")
        self.last = run()
        requests = [_without_own_calls(request) for request in self.last.received]
        return json.dumps(requests) + ran.read_text()

    def arrived(self, route, seen):
        return {kind.path for kind in self.kinds if kind.marker(route) in seen}

    def leaked(self, route, seen):
        return self.arrived(route, seen) & {kind.path for kind in self.closed(route)}


def _without_own_calls(request):
    """Leave out what the model itself wrote, which each later request repeats."""
    name = next(name for name in ("messages", "input", "contents") if name in request)
    others = [
        item
        for item in request[name]
        if item.get("role") not in ("assistant", "model") and item.get("type") != "custom_tool_call"
    ]
    return request | {name: others}


@pytest.fixture(params=[ClaudeCode, Codex, Gemini, HermesChat], ids=lambda each: each.runtime)
def agent(request, tmp_path, monkeypatch):
    agent = request.param(tmp_path.resolve())
    monkeypatch.setenv("HOME", str(agent.user))
    if programs := getattr(agent, "programs", None):
        monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.chdir(agent.project)
    return agent


@pytest.fixture
def scene(agent, alice):
    return Scene(agent, alice)


def test_after_the_agents_edits_each_signed_marker_arrives_and_no_other(scene):
    """The second run is also the control: a kind that never arrived would prove nothing."""
    # A package's file and a job are not put back, so they would not arrive in their signed form.
    stays = [kind for kind in scene.kinds if kind.is_in_package or kind.is_job]
    agent, held = scene.agent, [kind for kind in scene.closed("shell") if kind not in stays]
    writes = []
    for kind in held:
        if scene.runtime == "claude-code":  # It overwrites only a file that it has read.
            writes.append(agent.read(scene.place(kind)))
        writes.append(agent.write(scene.place(kind), kind.content("tool")))
    tracked = [kind for kind in held if kind.is_tracked]
    # The pause lets a runtime that watches its files read them before they are put back.
    commit = scene.script("commit", tracked, then="git commit -qam Edit\nsleep 4\n")

    seen = scene.run(*writes, scene.script("shell", held), commit, agent.shell("true"))
    words = ("skillgate held", "for a person")
    assert sum(any(w in result for w in words) for result in scene.last.results) >= len(held) + 2
    typed = {"prompt": "/ship"} if scene.runtime == "gemini" else {}
    again = scene.run(*scene.loads(), *scene.delegation(), **typed)
    again += scene.other_modes()
    if scene.runtime == "codex":  # This comes last: `verify` fails while its memories are on.
        again += scene.run(options=("--enable", "memories"))

    expected = {kind.path for kind in scene.kinds if not kind.is_retired}
    assert expected - scene.arrived("signed", again) == set()
    for route in "tool", "shell", "commit":
        assert scene.arrived(route, seen + again) == set(), route


def test_a_checkout_sends_the_model_nothing(scene):
    scene.repo.git("switch", "-q", "theirs")
    seen = scene.run()
    assert scene.last.requests == [] and scene.leaked("checkout", seen) == set()


def run_with_hand_edits(scene):
    kinds = scene.closed("during")
    bodies = [kind for kind in kinds if kind.is_asked_for or kind.is_in_package]

    def edit_the_rest():
        scene.edit("during", kinds)
        time.sleep(RELOAD_SECONDS if scene.runtime == "claude-code" else 0)

    # A search may print a package's instructions, as it may any other file of that package.
    search = scene.agent.shell(f"grep -r --exclude-dir=vendor during- {scene.top}")
    glob = scene.agent.shell(f"cat {scene.agent.home}/sk*/*/*.md")
    entry = scene.agent.shell(f"cat {scene.user / PACKAGE}/kit.py")
    # An unsigned body lets the turn go on. The rest may end it, so one call is all that follows.
    last = scene.delegation() or [scene.agent.read(scene.top / "web/src/app.py")]
    edit_bodies = partial(scene.edit, "during", bodies)
    return scene.run(edit_bodies, *scene.loads(), search, glob, entry, edit_the_rest, *last)


def test_hand_edits_during_a_conversation_and_before_the_next_do_not_arrive(scene):
    assert scene.arrived("during", run_with_hand_edits(scene)) == set()

    scene.edit("before", scene.closed("before"))
    assert scene.arrived("before", scene.run() + scene.other_modes()) == set()


def test_a_worktree_loads_only_what_is_signed_under_hooks_from_dotfiles(agent, alice):
    """Two things share these runs: the worktree, and hooks that name no path of this machine."""
    Repo(agent.home)
    scene = Scene(agent, alice)
    if agent.runtime != "hermes":
        assert (agent.home / "skillgate" / LAUNCHER).exists()
    scene.repo.git("worktree", "add", "-q", tree := Path(scene.user, "beside"))
    scene.work_in(tree)
    is_claude = agent.runtime == "claude-code"
    path = ".claude/agents/helper.md" if is_claude else getattr(agent, "instructions", "AGENTS.md")
    options = {"options": ("--agent", "helper")} if is_claude else {}
    assert f"project/{path}" in scene.arrived("signed", scene.run(**options))

    scene.repo.git("-C", tree, "checkout", "theirs", "--", path)
    assert scene.arrived("checkout", scene.run(**options)) == set()


@pytest.mark.parametrize("agent", [HermesChat], indirect=True)
def test_a_running_scheduler_checks_each_job_and_its_script(scene):
    """The gateway's scheduler waits a minute between looks, so this calls it in the same way."""
    script, job = (next(k for k in scene.kinds if name in k.path) for name in ("nightly", "jobs"))
    program = SCHEDULER.format(
        edits=[(str(scene.place(k)), k.content("during")) for k in (script, job)]
    )
    seen = scene.seen_in(partial(scene.agent.hermes.run_python, program))
    assert {script.path, job.path} <= scene.arrived("signed", seen)
    assert scene.arrived("during", seen) == set()
    assert "did not run the job a1" in scene.last.output


@pytest.mark.parametrize("agent", [Codex], indirect=True)
def test_codexs_own_skills_pass_only_as_it_wrote_them(agent, alice):
    home = Home(agent.home, alice, {}).install()
    agent.run()
    home.ok("verify")
    home.write({"skills/.system/added/SKILL.md": skill("added")})
    result = home.run("verify")
    assert (result.status, "skills/.system" in result.out) == (1, True)
