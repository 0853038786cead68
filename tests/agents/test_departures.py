"""A version whose signatures no longer count fails `verify`, and does not load either."""

import json
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.agents.coding import Coder
from tests.agents.homes import BRIEF, SIGNED
from tests.agents.teams import loads
from tests.agents.test_coverage import JOB
from tests.agents.test_revoke import words
from tests.support import skill

LIST = "skillgate/allowed_signers"


@pytest.fixture
def bobs(home, bob):
    """Bob alone has signed skills/new."""
    home.set_policy("", bob)
    home.manage("create", "new", content=skill("new"))
    assert home.approve(key=bob).status == 0
    assert loads(home, "new")
    return home


def stop(home):
    """Why a turn is not sent to the model, or None."""
    plugin = home.plugin
    plugin.before_turn(session_id="1")
    reply = plugin.call_model("request", lambda _: None, session_id="1")
    return reply and str(reply)


def test_what_only_a_former_reviewer_signed_stops_until_it_is_signed_again(bobs, alice):
    bobs.write({LIST: alice.line()})
    foreseen = words(bobs.run("show", "skillgate"))
    assert "skills/new will stop loading" in foreseen and BRIEF not in foreseen
    assert loads(bobs, "new")

    said = words(bobs.approve())
    assert "skills/new has stopped loading" in said and "approve skills/new" in said
    assert bobs.run("verify").status == 1
    assert "is not a listed reviewer" in bobs.call("skill_view", name="new")
    assert "approve skills/new" in stop(bobs)
    assert loads(bobs) and bobs.text("skills/new/SKILL.md") == skill("new")

    assert bobs.approve().status == 0
    assert loads(bobs, "new") and stop(bobs) is None
    bobs.ok("verify")


def test_a_former_reviewers_jobs_are_paused_until_they_are_signed_again(home, alice, bob):
    def enabled():
        return [job["enabled"] for job in json.loads(home.text("cron/jobs.json"))["jobs"]]

    home.set_policy("", bob)
    jobs = [JOB | {"enabled": True}, JOB | {"id": "b2", "name": "Rested", "enabled": False}]
    home.write({"cron/jobs.json": json.dumps({"jobs": jobs})})
    assert home.approve(key=bob).status == 0 and enabled() == [True, False]

    home.write({LIST: alice.line()})
    assert home.approve().status == 0
    assert enabled() == [False, False]  # No turn has to come first.
    assert "did not run" in home.call("cronjob", action="run", job_id=JOB["id"])
    assert home.run("verify").status == 1

    assert home.approve().status == 0 and enabled() == [True, False]
    assert home.call("cronjob", action="run", job_id=JOB["id"]) is None
    home.ok("verify")


def test_a_policy_that_undoes_no_signature_names_nothing(bobs):
    with (bobs / "skillgate/policy.toml").open("a") as policy:
        policy.write("[quorum]\ndefault = 2\n")
    assert "loading" not in words(bobs.run("show", "skillgate")) + words(bobs.approve())
    assert loads(bobs, "new")


def test_a_list_that_is_kept_elsewhere_counts_at_once(bare, alice, bob, tmp_path):
    (listed := tmp_path / "reviewers").write_text(alice.line() + bob.line())
    home = bare.install("--reviewers", listed)
    assert loads(home)
    listed.write_text(bob.line())
    assert not loads(home) and home.run("verify").status == 1
    listed.write_text(alice.line() + bob.line())
    assert loads(home)


def test_a_key_that_expires_takes_its_skills_along(bare, alice, tmp_path):
    (listed := tmp_path / "reviewers").write_text(alice.line())
    home = bare.install("--reviewers", listed)
    end = datetime.now(UTC) + timedelta(seconds=4)
    key = " ".join(alice.private.with_name(f"{alice.private.name}.pub").read_text().split()[:2])
    listed.write_text(f'{alice.name} valid-before="{end:%Y%m%d%H%M%S}Z" {key}\n')
    assert loads(home) or datetime.now(UTC) > end - timedelta(seconds=1)
    time.sleep(max(0, end.timestamp() + 1.1 - time.time()))
    assert "expired" in home.call("skill_view", name="brief")


def test_what_a_source_vouched_for_stops_with_the_trust_in_it(synced):
    policy = synced / "skillgate/policy.toml"
    policy.write_text(policy.read_text().partition("[[trusted]]")[0])
    assert "will stop loading" in words(synced.run("show", "skillgate"))
    assert synced.approve().status == 0
    assert not loads(synced) and synced.run("verify").status == 1


def test_a_checkout_does_not_load_a_former_reviewers_version(
    tmp_path, alice, bob, in_process, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    file = tmp_path / "work/.claude/skills/brief/SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text(SIGNED)
    subprocess.run(["git", "init", "-q", tmp_path / "work"], check=True)
    coder = Coder(tmp_path, "claude-code", alice, tmp_path / "work")
    coder.install("--project", coder.cwd).set_policy("", bob)
    for body, key in ("Bob's.\n", bob), ("Alice's.\n", alice):
        file.write_text(skill(body=body))
        coder.approve(key=key)
    coder.write({LIST: alice.line()})
    coder.approve()
    assert coder.refusal() is None
    file.write_text(skill(body="Bob's.\n"))
    assert "check out another" in coder.refusal()
    assert coder.call("Skill", skill="brief") and "Bob's" in file.read_text()
