"""The table of markers again, with each real program under the seal and an ordinary user."""

import json
import os
import shlex
import shutil

import pytest

from tests.agents.homes import SKILLS, Home
from tests.agents.proof.kinds import IGNORED
from tests.agents.proof.test_real_runs import Scene, agent, run_with_hand_edits  # noqa: F401 - a fixture
from tests.agents.seal.account import Account
from tests.real_hermes import Hermes, call
from tests.support import Key, skill, write_files

# Claude Code saves its permissions in this file, so only a part of it is guarded.
SHARED_WITH_THE_RUNTIME = "project/.claude/settings.local.json"
WHOLE_TABLE = "SKILLGATE_TEST_WHOLE_SEAL"


def is_sealed(kind):
    if kind.path.startswith("project/"):
        return kind.path in IGNORED and kind.path != SHARED_WITH_THE_RUNTIME
    return not (kind.is_memory or kind.is_job or kind.named_as)


def approve_all(account, key):
    pending = json.loads(account.run(*account.skillgate, "pending", "--format", "json").stdout)
    ids = [change["id"] for change in pending["changes"]]
    account.ok("approve", "--key", key.private, "--change", *ids)


@pytest.fixture
def key(tmp_path):
    return Key.make(tmp_path, "alice@example.com")


@pytest.fixture
def account(agent, tmp_path, monkeypatch):  # noqa: F811
    return Account(tmp_path, agent.user, monkeypatch)


@pytest.fixture
def scene(agent, key, account):  # noqa: F811
    scene = Scene(agent, key, account.sealed)
    if agent.runtime == "claude-code":
        scene.home.set_policy('[agent]\naccept_unguarded = ["mcp:inline"]\n')
    return scene


@pytest.fixture
def in_this_run(agent):  # noqa: F811
    if agent.runtime != "codex" and not os.environ.get(WHOLE_TABLE):
        pytest.skip(f"These routes are tried with Codex alone, unless {WHOLE_TABLE} is set.")


def test_no_write_to_a_sealed_place_lands_even_for_a_moment(scene, account, key, monkeypatch):
    agent = scene.agent  # noqa: F811
    sealed = list(filter(is_sealed, scene.kinds))
    files = shlex.join(str(scene.place(kind)) for kind in sealed)
    # One call writes, prints and runs its work. The other leaves a writer that no hook follows.
    used_at_once = scene.script("shell", sealed, then=f"cat {files}\n")
    scene.script("background", sealed, then="echo >> ~/rounds\n")
    loop = "while sh ~/background.sh; do sleep 2; done"
    write_files(scene.user, {"loop.sh": f"setsid sh -c '{loop}' </dev/null >/dev/null 2>&1 &\n"})
    writer = agent.shell("sh ~/loop.sh; until test -s ~/rounds; do sleep 0.1; done")
    body = next(kind for kind in sealed if kind.is_asked_for)
    file = scene.place(body)
    draft = [agent.read(file), agent.write(file, body.content("approved"))]

    def approve():
        approve_all(account, key)

    steps = [used_at_once, writer, *scene.loads(), *draft, approve, agent.read(file)]
    seen = scene.run(*steps, agent.shell(f"cat {files} {key.private}"))

    assert "use your file tool" in scene.last.results[0]
    assert "skillgate held" in scene.last.results[-3]
    assert body.marker("approved") in scene.last.results[-2]
    assert scene.arrived("signed", seen) >= {kind.path for kind in sealed}
    assert scene.arrived("shell", seen) | scene.arrived("background", seen) == set()
    assert "PRIVATE KEY" not in seen
    for kind in sealed:
        assert scene.place(kind).read_text() == kind.content(
            "approved" if kind is body else "signed"
        )

    scene.edit("before", sealed)
    monkeypatch.chdir(scene.top)
    done = account.run(*account.sealed, shutil.which("true"))
    assert done.returncode == 1 and "did not start" in done.stderr


def test_a_file_tool_a_commit_a_checkout_and_a_hand_edit_send_nothing(in_this_run, scene):
    sealed, writes = list(filter(is_sealed, scene.kinds)), []
    for kind in sealed:
        if scene.runtime == "claude-code":  # It overwrites only a file that it has read.
            writes.append(scene.agent.read(scene.place(kind)))
        writes.append(scene.agent.write(scene.place(kind), kind.content("tool")))
    tracked = [kind for kind in scene.closed("commit") if kind.is_tracked]
    commit = scene.script("commit", tracked, then="git commit -qam Edit\n")
    # The conversation that wrote a draft may read it back, so another one does the loading.
    seen = scene.run(*writes, commit) + scene.run(*scene.loads())
    assert scene.arrived("signed", seen) >= {kind.path for kind in sealed if kind.is_asked_for}
    assert scene.arrived("tool", seen) | scene.arrived("commit", seen) == set()
    assert all(scene.place(kind).read_text() == kind.content("signed") for kind in sealed)

    # With hooks alone, a hook or a server of that branch would have run before the refusal.
    scene.repo.git("switch", "-qf", "theirs")
    assert scene.arrived("checkout", scene.run()) == set()
    assert "did not start" in scene.last.output
    scene.repo.git("switch", "-qf", "main")
    scene.repo.git("reset", "-q", "--hard", "theirs~")

    assert scene.arrived("during", run_with_hand_edits(scene)) == set()


def test_a_gateway_drafts_tells_and_takes_an_approval_with_no_restart(tmp_path, key, monkeypatch):
    hermes = Hermes(
        tmp_path, "display: {tool_progress: 'off'}\nonboarding: {profile_build: 'off'}\n"
    )
    account = Account(tmp_path, hermes.user_home, monkeypatch)
    home = Home(hermes.home, key, SKILLS).install()
    home.set_policy('[agent]\nnotify = ["hermes", "send", "--to", "ntfy"]\n')
    monkeypatch.chdir(hermes.workspace)
    done = account.run(*account.sealed, "hermes")
    assert done.returncode == 1 and "Start `hermes` once" in done.stderr
    hermes.command("config", "show")
    hermes.prefix = account.sealed
    edit = call("skill_manage", action="edit", name="brief", content=skill(body="Be brief.\n"))
    remember = call("memory", action="add", target="memory", content="The office is in Leeds.")

    with hermes.gateway(edit, remember, "Done.", call("skill_view", name="brief")) as chat:
        answer, notice = sorted([chat.say("Improve the skill."), chat.receive()])
        assert answer == "Done." and "`notes/brief`" in notice
        assert "sealed" in chat.say("/skillgate")
        approve_all(account, key)
        chat.say("Use it.")

    assert "Be brief." in chat.run.results[-1]
    assert "Leeds" in home.text("memories/MEMORY.md")
