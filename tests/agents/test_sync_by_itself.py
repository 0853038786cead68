"""An agent syncs by itself, and no source makes its hook slow."""

import json
import socket
import time

import pytest

from skillgate.agents.enforce import accepting
from skillgate.agents.hook import background
from skillgate.agents.ledger.records import timestamp
from skillgate.repo.trust import mirror
from tests.agents.teams import loads, says
from tests.support import BRIEF, eventually, skill


def age(home, seconds):
    """Make the last sync that old."""
    ledger = json.loads(home.text("skillgate/ledger.json"))
    ledger["synced"] = dict.fromkeys(ledger["synced"], timestamp(time.time() - seconds))
    home.write({"skillgate/ledger.json": json.dumps(ledger)})
    background.schedule_sync(str(home.path), background.SYNC_INTERVAL_SECONDS - seconds)


@pytest.fixture
def jobs(monkeypatch):
    started, start = [], background.start
    monkeypatch.setattr(background, "start", lambda *job: started.append(job[1]) or start(*job))
    return started


def test_a_turn_syncs_only_once_the_last_sync_is_over_an_hour_old(synced, team, jobs):
    team.land(says("One.\n"))
    age(synced, 3000)
    synced.turn()
    assert jobs == [] and "was 50 minutes ago" in " ".join(synced.ok("verify").out.split())
    age(synced, 7300)
    assert "was 2 hours ago" in " ".join(synced.run("doctor").out.split())
    synced.turn()
    eventually(lambda: "One." in synced.text(BRIEF))
    assert "less than a minute ago" in " ".join(synced.ok("verify").out.split())
    synced.turn()
    assert jobs == ["sync"]


def test_a_server_that_never_answers_delays_no_turn(synced, team, jobs):
    with socket.create_server(("127.0.0.1", 0)) as server:
        policy = synced / "skillgate/policy.toml"
        address = f"http://127.0.0.1:{server.getsockname()[1]}/skills.git"
        policy.write_text(policy.read_text().replace(str(team.repo.top), address))
        assert synced.approve().status == 0
        age(synced, 7300)
        began = time.monotonic()
        background.sync_if_due(synced.plugin._config()[0], "hermes", str(synced.path))
        assert time.monotonic() - began < 1
        server.settimeout(60)
        with server.accept()[0]:  # Git is waiting, and the agent is not.
            synced.turn()
            assert loads(synced) and jobs == ["sync"]
    assert "was 2 hours ago" in " ".join(synced.ok("verify").out.split())


def test_the_hook_reads_no_history_for_an_ordinary_edit(synced, team, jobs, monkeypatch):
    monkeypatch.delattr(mirror, "compile_catalogue")
    team.land({"notes.txt": "The source has moved on.\n"}, key=None)
    synced.write(says("Unsigned.\n"))
    assert loads(synced) and synced.text(BRIEF) == skill() and jobs == []


def test_a_pull_is_refused_while_a_long_audit_runs_and_accepted_after_it(cloned, team, monkeypatch):
    monkeypatch.setattr(accepting, "_AUDIT_WAIT_SECONDS", 0)
    team.land(says("One.\n"))
    cloned.git("pull", "-q")
    assert not loads(cloned)
    monkeypatch.setattr(accepting, "_AUDIT_WAIT_SECONDS", 60)
    assert loads(cloned) and cloned.pending() == []
