"""Layers 2 and 3: whatever reaches the disk is saved, and the signed bytes return."""

import os
import shutil
import sys

import pytest

from skillgate.agents.disk import landing
from skillgate.core import limits
from tests.agents.homes import BRIEF, SIGNED, tree
from tests.support import eventually, skill, write_files


@pytest.mark.parametrize(
    "command",
    [
        f"echo more >> {BRIEF}/SKILL.md",
        f"chmod +x {BRIEF}/scripts/run.sh",
        f"rm {BRIEF}/SKILL.md",
        f"rm {BRIEF}/SKILL.md && mkfifo {BRIEF}/SKILL.md",
        f"rm {BRIEF}/SKILL.md && mkdir -p {BRIEF}/SKILL.md/a && touch {BRIEF}/SKILL.md/b",
        f"rm -r {BRIEF}/scripts && ln -s ../../../elsewhere {BRIEF}/scripts",
        f"mv {BRIEF} moved && ln -s ../../moved {BRIEF}",
        "mv skills/notes moved && ln -s ../moved skills/notes",
        f"mv {BRIEF} skills/renamed",
        "rm -r skills",
        "mkdir skills/.hidden && echo x > skills/.hidden/SKILL.md",
        "echo x > skills/notes/SKILL.md",
        "echo x > skills/flat.md",
        f"printf x > \"{BRIEF}/$(printf 'odd\\n\\377')\"",
        f"cp -p {BRIEF}/SKILL.md t; sed s/Sum/Xum/ t > {BRIEF}/SKILL.md; touch -r t {BRIEF}/*",
    ],
)
def test_a_shell_change_is_undone_and_can_be_approved(home, command):
    signed = tree(home / "skills")
    assert "put back" in home.shell(command)
    assert tree(home / "skills") == signed
    assert {change["kind"] for change in home.pending()} == {"drift"}
    home.ok("verify")
    for change in sorted(home.pending(), key=lambda change: change["status"] != "removed"):
        assert home.approve(change).status == 0
    # What lies behind a link is looked at only once the link is signed.
    if "ln -s" in command and home.pending():
        assert "not as it was signed" in home.call("skill_view", name="brief")
        home.approve()
    assert home.pending() == []
    home.ok("verify")


def test_an_unrelated_call_does_not_start_the_worker(home, in_process, tmp_path):
    home.write({"skills/.usage.json": "{}"})
    home.turn()
    in_process.clear()
    home.write({"skills/.usage.json": "{ }"})
    assert home.shell("ls > listing") is None
    assert home.call("write_file", path=str(tmp_path / "a"), content="") is None
    assert home.call("skill_view", name="brief") is None
    assert in_process == []


def test_state_survives_a_revert_and_an_approval(home):
    home.set_policy('[agent]\nstate_paths = ["skills/notes/brief/logs", "**/*.sh"]\n')
    assert home.shell(f"mkdir {BRIEF}/logs && echo 1 > {BRIEF}/logs/a") is None
    with (home / BRIEF / "logs/a").open("a") as log:
        assert "put back" in home.shell(f"echo x | tee {BRIEF}/scripts/run.sh {BRIEF}/SKILL.md")
        assert home.text(f"{BRIEF}/scripts/run.sh") == "echo brief\n"
        home.approve()
        log.write("2\n")
    assert (home.text(), home.text(f"{BRIEF}/logs/a")) == ("x\n", "1\n2\n")
    assert "put back" in home.shell(f"echo x > {BRIEF}/logs/SKILL.md")


def test_bytecode_is_deleted_without_a_word(bare):
    bare.write({f"{BRIEF}/scripts/a.py": "import b", f"{BRIEF}/scripts/b.py": ""})
    home = bare.install()
    home.set_policy('[agent]\nstate_paths = ["**/scripts"]\n')
    assert home.shell(f"{sys.executable} {BRIEF}/scripts/a.py && ls {BRIEF}/*/__pycache__") is None
    assert not list((home / "skills").rglob("__pycache__"))
    assert home.pending() == []


def test_a_file_too_large_to_analyse_is_kept_whole(home):
    home.shell(f"head -c {limits.FILE_BYTES + 1} /dev/zero > {BRIEF}/big")
    assert home.only()["files"][0]["analysed"] is False
    home.approve()
    assert (home / BRIEF / "big").stat().st_size == limits.FILE_BYTES + 1


def test_a_draft_that_an_approval_makes_stale_is_carried_forward(home):
    home.reword()
    home.write({f"{BRIEF}/SKILL.md": SIGNED.replace("name: brief", "name: brief\nlicense: MIT")})
    draft, drift = sorted(home.pending(), key=lambda change: change["on_disk"])
    assert home.approve(draft, drift).status == 2
    assert home.approve(drift).status == 0
    refused = home.approve(draft)
    assert refused.status == 2 and "--carry-forward" in refused.err
    assert home.run("approve", "--carry-forward", "--change", draft["id"]).status == 1
    assert "Shorten" not in home.text()
    assert home.approve(home.only()).status == 0
    assert "Shorten" in home.text() and "MIT" in home.text()


def test_a_conflict_is_not_carried_forward(home):
    home.reword()
    home.write({f"{BRIEF}/SKILL.md": SIGNED.replace("Summarise", "Other")})
    home.approve(*(change for change in home.pending() if change["on_disk"]))
    result = home.run("approve", "--carry-forward")
    assert result.status == 2 and "same place" in result.err
    assert home.only()["stale"]


def test_policy_can_leave_drift_in_place_and_refuse_it(home):
    home.set_policy('[agent]\non_drift = "refuse"\n')
    for text in ("one\n", "two\n"):
        home.write({f"{BRIEF}/SKILL.md": skill("alias", text)})
        for name in ("brief", "alias", "notes/brief", "notes:brief"):
            assert "not as it was signed" in home.call("skill_view", name=name)
    assert "not as it was signed" in home.call("read_file", path=str(home / BRIEF / "SKILL.md"))
    assert "not as it was signed" in home.shell(f"sh {BRIEF}/scripts/run.sh")
    assert "put back" in home.shell("echo x > skills/flat.md")
    assert home.text() == skill("alias", "two\n")
    assert home.approve(*(c for c in home.pending() if c["unit"] == BRIEF)).status == 0
    assert home.call("skill_view", name="alias") is None


def test_a_folder_added_to_the_settings_is_refused_but_not_emptied(home, tmp_path):
    write_files(tmp_path / "team", {"a/SKILL.md": skill("a"), "b/SKILL.md": skill("b")})
    config = home.text("config.yaml").replace("skills:", "skills:\n  external_dirs: [../team]")
    home.write({"config.yaml": config})
    assert "not as it was signed" in home.call("skill_view", name="a")
    assert home.run("restore").status == 1
    assert len(tree(tmp_path / "team")) == 2
    home.install("--adopt")
    assert home.call("skill_view", name="a") is None
    assert home.pending() == []
    shutil.rmtree(tmp_path / "team")
    assert home.run("verify").status == 1


def test_a_folder_that_holds_the_ledger_is_never_swept(home, tmp_path):
    config = home.text("config.yaml").replace("skills:", "skills:\n  external_dirs: [..]")
    home.write({"config.yaml": config, "../other/SKILL.md": skill("other")})
    assert "no signed skill" in home.call("skill_view", name="other")
    assert "cannot be guarded" in home.run("verify").out
    assert (tmp_path / "other/SKILL.md").exists()


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every file")
def test_an_unreadable_skill_is_refused_and_left(home):
    (home / BRIEF / "scripts/run.sh").chmod(0)
    assert "not as it was signed" in home.call("skill_view", name="brief")
    assert "cannot be read" in home.run("verify").out
    assert home.approve().status == 2


def test_notify_runs_once_for_each_new_change(home, tmp_path):
    log = tmp_path / "notified"
    home.set_policy(f'[agent]\nnotify = ["sh", "-c", "echo $SKILLGATE_CHANGE >> {log}"]\n')
    home.reword()
    for _ in range(2):
        home.shell("echo x > skills/flat.md")
    ids = [change["id"] for change in home.pending()]
    home.write({"pending/skills/0123abcd.json": "{}"})
    home.turn()
    home.turn()
    eventually(lambda: log.exists() and len(log.read_text().split()) == len(ids) + 1)
    assert sorted(log.read_text().split()) == sorted([*ids, "0123abcd"])


def test_a_notify_command_that_fails_blocks_nothing_and_is_reported(home):
    home.set_policy('[agent]\nnotify = ["/no/such/program"]\n')
    assert "held" in home.reword()
    assert eventually(lambda: "The command failed" in home.run("doctor").out)


@pytest.mark.parametrize("tool", ["skills_list", "search_files"])
def test_a_hand_edit_is_set_aside_before_a_listing_or_a_search(home, tool):
    home.write({f"{BRIEF}/SKILL.md": skill(body="By hand.\n")})
    assert home.call(tool, path=str(home / "skills")) is None
    assert home.text() == SIGNED


@pytest.mark.parametrize("verb", ["restore", "approve"])
def test_a_save_just_before_the_files_are_replaced_is_not_lost(home, monkeypatch, verb):
    land = landing.land

    def save_then_land(*arguments):
        monkeypatch.setattr(landing, "land", land)
        home.write({f"{BRIEF}/SKILL.md": "Second save.\n"})
        land(*arguments)

    monkeypatch.setattr(landing, "land", save_then_land)
    if verb == "approve":
        home.reword()
        home.approve()
    else:
        home.write({f"{BRIEF}/SKILL.md": "First save.\n"})
    home.turn()
    assert home.text() == SIGNED
    assert any("+Second save." in change["files"][0]["diff"] for change in home.pending())
