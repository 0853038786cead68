"""What the broker takes, and what it will not do for a caller."""

import json
import os
import signal
import socket
from types import SimpleNamespace

import pytest

from skillgate.agents.disk import under_seal
from skillgate.agents.enforce import answering
from skillgate.agents.hook.guard import REQUEST_FORMAT, UnansweredError
from skillgate.agents.seal import broker as brokers
from tests.agents.seal.conftest import broker_of
from tests.agents.teams import OTHER, Team
from tests.support import eventually, skill, write_files

HOME = "/home/user/.claude"
READ = {"format": REQUEST_FORMAT, "home": HOME, "asker": "", "folders": [], "event": "read"}
READ["paths"] = ["/notes"]


@pytest.fixture
def broker(tmp_path):
    made = brokers.Broker(tmp_path, [SimpleNamespace(path=HOME, runtime="claude-code")])
    with made.listener:
        yield made


def test_it_takes_each_event_of_the_worker_and_names_the_runtime_itself(broker):
    events = {*answering._EVENTS, *answering._MEMORY_EVENTS, "write", "ping"}
    assert brokers._FOR_THE_WORKER.keys() == events
    sent = json.dumps(READ | {"runtime": "codex"}).encode()
    assert broker.checked(sent) == READ | {"runtime": "claude-code"}


@pytest.mark.parametrize(
    "change",
    [
        {"event": "approve"},
        {"event": ["read"]},
        {"event": "turn"},
        {"home": "/home/user/.codex"},
        {"format": 1},
        {"command": "true"},
        {"paths": "/notes"},
        {"paths": ["notes"]},
        {"paths": ["/no\0tes"]},
        {"asker": None},
        b"",
        b"[]",
        b"\xff",
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(json.dumps(READ).encode() + b" " * brokers.MOST_BYTES, id="large"),
    ],
)
def test_it_refuses_anything_else(broker, change):
    sent = change if isinstance(change, bytes) else json.dumps(READ | change).encode()
    with pytest.raises(UnansweredError):
        broker.checked(sent)


def test_it_limits_the_rate_and_the_number_at_once(broker, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    now, is_done = broker._counted, True
    monkeypatch.setattr(brokers, "time", clock)
    children = iter(range(1, 1000))
    monkeypatch.setattr(os, "fork", lambda: next(children))
    monkeypatch.setattr(os, "waitpid", lambda pid, _: (pid if is_done else 0, 0))
    monkeypatch.chdir(broker.address.parent)

    def taken():
        count = 0
        while broker.has_room():
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect(broker.address.name)
                broker.take([])
            count += 1
        return count

    taken()
    now += 1.001
    assert taken() == brokers.MOST_EACH_SECOND
    now, is_done = now + 1, False
    assert taken() == brokers.MOST_AT_ONCE


def test_a_write_is_not_led_into_another_folder_by_a_late_link(tmp_path):
    write_files(tmp_path, {"memory/notes.md": "Old\n", "sealed/notes.md": "Signed\n"})
    with under_seal.anchored(tmp_path / "memory/notes.md") as target:
        (tmp_path / "memory").rename(tmp_path / "moved")
        (tmp_path / "memory").symlink_to("sealed")
        target.write_text("New\n")
    with pytest.raises(OSError, match="behind a symbolic link"):
        under_seal.remove(tmp_path / "memory/notes.md")
    assert (tmp_path / "sealed/notes.md").read_text() == "Signed\n"


def test_if_it_dies_the_seal_holds_and_calls_that_touch_a_skill_are_blocked(desk):
    file = str(desk.user / ".claude/skills/brief/SKILL.md")
    with desk.shell() as shell:
        assert shell.call("Bash", command="ls") == shell.call("Skill", skill="brief") == ""
        assert len(list((desk.user / ".claude/skillgate/running").iterdir())) == 1
        os.kill(broker_of(shell.process), signal.SIGKILL)
        assert "gave no answer" in shell.call("Write", file_path=file, content="New\n")
        assert "gave no answer" in shell.call("Skill", skill="brief")
        assert "gave no answer" in shell.call("Read", file_path=file)
        assert shell.allowed(f"echo x > '{file}'") == []
        assert "blocked this call" not in shell.call("Bash", command="ls")
        replace = "cd ~/.claude; cp CLAUDE.md new; mv new CLAUDE.md"
        desk.run(*desk.prefix, "sh", "-ec", replace, check=True)
        eventually(lambda: not shell.allowed("test -w ~/.claude/CLAUDE.md"))
    assert not os.path.lexists(desk.user / "CLAUDE.md")


def test_nothing_that_the_agent_can_write_runs_with_the_brokers_rights(bare_desk, monkeypatch):
    """Each program tries to write in the ledger. Git's filter is run, and so is the notice."""
    desk, marker = bare_desk, bare_desk.user / ".claude/skillgate/marker"
    desk.repo.write({".claude/skills/ours/SKILL.md": skill("ours")})
    desk.repo.commit()
    monkeypatch.setenv("PATH", f"{desk.project}/bin:{os.environ['PATH']}")
    notice = desk.user / "notice.sh"
    desk.install().set_policy(f'[agent]\nnotify = ["sh", "{notice}"]\n')
    attempt = f"#!/bin/sh\ntouch '{marker}'\ncat\n"
    write_files(desk.user, {"filter.sh": attempt, "notice.sh": f"{attempt} touch ~/told\n"})
    desk.repo.git("config", "filter.lfs.clean", "sh ../filter.sh")
    (desk.project / ".git/info/attributes").write_text("* filter=lfs\n")

    with desk.shell() as shell:
        shell.ok("mkdir bin && cp ../filter.sh bin/git && chmod +x bin/git")
        shell.ok("sed -i s/Summarise/Summarize/ .claude/skills/ours/SKILL.md")
        said = shell.hook("PostToolUse", tool_name="Bash", tool_input={"command": "sed"})
        assert "The signed files are put back" in said
        eventually((desk.user / "told").exists)
    assert not marker.exists()


def test_it_syncs_a_trusted_source_and_takes_its_revocation(desk):
    team = Team(desk.user / "team", desk.key)
    desk.ok("trust", team.repo.top, "--key", desk.key.private)
    team.land({OTHER: skill("other", "Leaky.\n")})
    desk.ok("sync")
    team.revoke("skills/other")
    (desk.user / ".claude/skillgate/trusted/next-sync").unlink()
    with desk.shell() as shell:
        shell.ok("grep Leaky ~/.claude/skills/other/SKILL.md")
        shell.hook("UserPromptSubmit", prompt="Go on.")
        eventually(lambda: not shell.allowed("grep Leaky ~/.claude/skills/other/SKILL.md"), 60)
