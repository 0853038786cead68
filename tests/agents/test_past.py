"""What is over is filed away. The hook does not read it, and decides as if it did."""

import itertools
import json
import shutil
import subprocess

import pytest

from skillgate.agents.ledger import past
from tests.agents.coding import Coder
from tests.agents.homes import BRIEF, SIGNED, killed_at_write, tree
from tests.agents.test_revoke import revoke, sign
from tests.support import skill

FILE = f"{BRIEF}/SKILL.md"
LEDGER = "skillgate/ledger.json"
PAST = "skillgate/past"


@pytest.fixture(autouse=True)
def files_at_once(monkeypatch):
    monkeypatch.setattr(past, "_EVENTS_KEPT", 1)
    monkeypatch.setattr(past, "_SECONDS_KEPT", -1)


def in_ledger(home):
    stored = json.loads(home.text(LEDGER))
    return [held["id"] for held in stored["held"]], len(stored["events"])


def make_history(home, *numbers):
    for number in numbers:
        home.manage("edit", content=skill(body=f"Draft {number}.\n"))
        home.manage("edit", content=skill(body=f"Version {number}.\n"))
        assert home.approve().status == 0


def test_what_a_load_and_a_held_write_read_does_not_grow(home, monkeypatch):
    make_history(home, 1)
    changes, events = in_ledger(home)
    make_history(home, 2, 3, 4)
    assert (len(in_ledger(home)[0]), in_ledger(home)[1]) == (len(changes), events)
    logged = [e["event"] for e in home.ok("log", "--format", "json").json["events"]]
    assert logged[-16:] == ["held draft", "held draft", "approved", "applied"] * 4
    home.ok("verify")

    shelves, read_shelf = set(), past.read_shelf
    monkeypatch.setattr(past, "read_shelf", lambda *at: shelves.add(at) or read_shelf(*at))
    assert home.call("skill_view", name="brief") is None
    assert shelves == set()
    assert "held" in home.reword("Version", "Other")
    assert len(shelves) <= 1


def test_a_rejection_that_was_filed_still_stands(home):
    home.reword()
    rejected = home.only()["id"]
    home.ok("reject", rejected, "--note", "Too curt", "--key", home.key.private)
    assert "Too curt" in home.reword("document", "page")
    assert rejected not in in_ledger(home)[0]
    home.ok("purge", home.only()["id"])
    assert "rejected before" in home.reword()
    assert home.approve({"id": rejected}).status != 0


def test_a_checkout_loads_a_version_that_was_filed(tmp_path, alice, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file = tmp_path / "work/.claude/skills/brief/SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text(SIGNED)
    subprocess.run(["git", "init", "-q", tmp_path / "work"], check=True)
    coder = Coder(tmp_path, "claude-code", alice, tmp_path / "work")
    coder.install("--project", coder.cwd)
    signed = []
    for body in "One.\n", "Two.\n":
        file.write_text(skill(body=body))
        signed.append(coder.only())
        coder.approve()
    assert signed[0]["id"] not in in_ledger(coder)[0]
    file.write_text(skill(body="One.\n"))
    assert coder.call("Skill", skill="brief") is None and coder.pending() == []


def test_a_revocation_falls_back_to_a_version_that_was_filed(home):
    for text in "One.\n", "Two.\n", "Three.\n":
        sign(home, SIGNED + text)
    revoke(home, "brief")
    home.write({FILE: SIGNED + "Three.\n"})
    home.turn()
    assert home.text() == SIGNED + "Two.\n"
    home.ok("verify")


@pytest.mark.parametrize("damage", ["edited", "deleted"])
def test_a_damaged_past_is_reported(home, damage):
    make_history(home, 1, 2)
    file = next((home / PAST).iterdir())
    if damage == "edited":
        file.write_text(file.read_text() + " ")
    else:
        file.unlink()
    result = home.run("verify")
    assert result.status == 2 and file.name in result.err and "backup" in result.err


def test_the_hook_cannot_be_shown_an_earlier_version_than_verify_is(home):
    make_history(home, 1, 2)
    stored = json.loads(home.text(LEDGER))
    stored["events"] = [event for event in stored["events"] if event["event"] != "applied"]
    home.write({LEDGER: json.dumps(stored)})
    assert "contradicts" in home.run("verify").err


def test_an_older_copy_of_the_ledger_opens_and_harms_no_later_one(home):
    make_history(home, 1)
    older = home.text(LEDGER)
    make_history(home, 2)
    latest = home.text(LEDGER)
    home.write({LEDGER: older})
    home.turn()
    assert "no record of a signed decision" in " ".join(home.run("verify").out.split())
    home.write({LEDGER: latest})
    home.turn()
    home.ok("verify")


def test_a_kill_between_a_shelf_and_the_ledger_loses_nothing(home, tmp_path):
    make_history(home, 1)
    home.manage("edit", content=skill(body="Unwanted.\n"))
    earlier = home.only()["id"]
    shutil.copytree(home.path, tmp_path / "start")

    def supersede():
        return home.manage("edit", content=skill(body="Wanted.\n"))

    left_a_shelf = False
    for step in itertools.count():
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "start", home.path)
        if not killed_at_write(step, home, supersede):
            break
        if home.text(LEDGER) == (tmp_path / "start" / LEDGER).read_text():
            left_a_shelf |= tree(home / PAST) != tree(tmp_path / "start" / PAST)
        assert "held" in supersede()
        assert earlier in home.ok("log", "--format", "json").out
    assert left_a_shelf
    home.ok("verify")
