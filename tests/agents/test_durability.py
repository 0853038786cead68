"""Races, kills and full disks lose nothing."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skillgate.agents.disk import landing
from tests.agents.homes import BRIEF, SIGNED, SKILLS, Home, killed_at_write, tree


def test_20_concurrent_proposals_lose_none(tmp_path, alice):
    home = Home(tmp_path / "hermes", alice).install()

    def propose(n):
        return home.manage("write_file", file_path=f"references/{n}.md", file_content=f"{n}\n")

    with ThreadPoolExecutor(20) as pool:
        assert all("held" in said for said in pool.map(propose, range(20)))
    home.approve(home.only())
    assert tree(home / BRIEF / "references") == {f"{n}.md": b"%d\n" % n for n in range(20)}


def test_killing_approve_at_any_step_leaves_the_old_skill_or_the_new(home, tmp_path):
    home.reword()
    home.manage("remove_file", file_path="scripts/run.sh")
    home.manage("write_file", file_path="references/a.md", file_content="A\n")
    change, old = home.only(), tree(home / "skills")
    shutil.copytree(home.path, tmp_path / "start")
    home.approve(change)
    new, outcomes = tree(home / "skills"), []

    for step in itertools.count():
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "start", home.path)
        if not killed_at_write(step, home, lambda: home.approve(change)):
            break
        found = tree(home / "skills")
        assert found in (old, new), step
        outcomes.append(found == new)
        home.ok("verify")
        home.turn()
        assert tree(home / "skills") == found
        if found == old:
            assert home.approve(change).status == 0
        assert tree(home / "skills") == new and home.pending() == []
    assert set(outcomes) == {False, True}


def test_a_file_system_that_cannot_swap_folders(home, monkeypatch):
    monkeypatch.setattr(landing, "_swap", lambda *_: False)
    home.reword()
    home.manage("remove_file", file_path="scripts/run.sh")
    home.approve()
    assert list(tree(home / BRIEF)) == ["SKILL.md"] and "Shorten" in home.text()


def on_a_small_disk(scenario, key):
    """Run a function of this module with a 1 MiB file system, mounted for it alone."""
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    with tempfile.TemporaryDirectory() as disk:
        mount = f"mount -t tmpfs -o size=1m small {disk}"
        if not shutil.which("unshare") or subprocess.run([*namespace, mount]).returncode:
            pytest.skip("this user cannot mount a file system")
        run_scenario([*namespace, f'{mount} && exec "$0" "$@"'], scenario, disk, key)


def run_scenario(prefix, scenario, folder, key):
    code = (
        f"from tests.agents.test_durability import *; from tests.support import Key; "
        f"{scenario.__name__}(Path({str(folder)!r}), Key({key.name!r}, Path({str(key.private)!r})))"
    )
    command = [*prefix, sys.executable, "-c", code]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def fill_and_free(disk, key):
    home = Home(disk / "hermes", key).install()
    home.reword()
    home.manage("write_file", file_path="assets/big", file_content="x\n" * 8000)
    draft, ballast = home.only(), disk / "ballast"
    subprocess.run(f"cat /dev/zero > {ballast}", shell=True, capture_output=True)

    assert "No space left" in home.reword("Shorten", "Other")
    with (home / BRIEF / "SKILL.md").open("a") as file:
        file.write("By hand.\n")
    assert "No space left" in home.call("skill_view", name="brief")
    assert home.text() == SIGNED + "By hand.\n"
    # With a little more room each time, the writes of `approve` fail in turn.
    pages = itertools.count(1)
    while (result := home.approve(draft)).status and "already" not in result.err:
        assert "No space left" in result.err and "unexpected" not in result.err, result.err
        assert ("Shorten" in home.text()) == (home / BRIEF / "assets/big").exists()
        os.truncate(ballast, ballast.stat().st_size - 4096 * next(pages))
    ballast.unlink()
    assert "Shorten" in home.text() and "+By hand." in home.only()["files"][0]["diff"]
    home.ok("verify")


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(alice):
    on_a_small_disk(fill_and_free, alice)


def skills_on_another_disk(disk, key):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), key, {"config.yaml": f"skills: {{external_dirs: [{disk}]}}\n"})
        home.write({disk / "a/SKILL.md": SIGNED, disk / "a/b": "b", disk / "flat.md": "flat"})
        signed = tree(disk)
        assert "put back" in home.install().shell(
            f"rm -r {disk}/a/b {disk}/flat.md; : > {disk}/a/c"
        )
        assert tree(disk) == signed
        assert home.approve().status == 0
        assert sorted(path.name for path in disk.rglob("*")) == ["SKILL.md", "a", "c"]


def test_skills_on_another_file_system_than_the_ledger(alice):
    on_a_small_disk(skills_on_another_disk, alice)


def read_only_folders(folder, key):
    home = Home(folder / "hermes", key, {**SKILLS, f"{BRIEF}/ref/a.md": "A\n"})
    (home / BRIEF / "ref").chmod(0o555)
    signed = tree(home.install() / "skills")
    edit = f"cd {BRIEF}; chmod u+w ref; echo B | tee ref/a.md ref/b.md SKILL.md; chmod u-w ref"
    assert "The signed files are put back" in home.shell(edit)
    assert tree(home / "skills") == signed
    assert home.approve().status == 0 and home.text(f"{BRIEF}/ref/b.md") == "B\n"
    assert (home / BRIEF / "ref").stat().st_mode & 0o777 == 0o555
    assert not (home / "skillgate/staging").exists()
    assert "The signed files are put back" in home.shell("echo x > skills/flat.md")


def test_a_read_only_folder_is_restored_and_jams_nothing(tmp_path, alice):
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    run_scenario(as_a_user if os.geteuid() == 0 else [], read_only_folders, tmp_path, alice)


@pytest.mark.parametrize("verb", ["restore", "approve"])
def test_what_is_written_while_files_are_replaced_stays(home, monkeypatch, verb):
    home.set_policy(f'[agent]\nstate_paths = ["{BRIEF}/cache"]\n')
    home.write({f"{BRIEF}/{name}": "1" for name in ("cache/old", "a.md", "b.md")})
    if verb == "approve":
        home.turn()
    rewrite = landing._rewrite

    def rewrite_and_write(*arguments):
        rewrite(*arguments)
        home.write({f"{BRIEF}/cache/new/a": "2", f"{BRIEF}/cache/next": "2"})
        (home / BRIEF / "cache/next").replace(home / BRIEF / "cache/old")

    monkeypatch.setattr(landing, "_rewrite", rewrite_and_write)
    assert (home.approve() if verb == "approve" else home.run("restore")).status == 0
    assert tree(home / BRIEF / "cache") == {"old": b"2", "new/a": b"2"}
    assert (home / BRIEF / "a.md").exists() == (verb == "approve")


@pytest.mark.parametrize("damage", [b"ech", b"echo other\n", None])
def test_a_damaged_signed_copy_fails_verify_and_install_mends_it(home, damage):
    copy = next(
        p for p in (home / "skillgate/objects").iterdir() if b"echo brief" in p.read_bytes()
    )
    copy.write_bytes(damage) if damage else copy.unlink()
    for command in ("verify", "doctor"):
        result = home.run(command)
        assert result.status == 1 and "run.sh is damaged" in result.out
    home.ok("install")
    assert "The signed files are put back" in home.shell(f"rm -r {BRIEF}")
    home.ok("verify")


@pytest.mark.parametrize("command", ["rm -r skills", f"rm -r {BRIEF}/*; echo x > {BRIEF}/key"])
def test_what_was_private_comes_back_private(bare, command, tmp_path):
    modes = {"key": 0o600, "scripts": 0o700, "scripts/run.sh": 0o750}
    bare.write({f"{BRIEF}/key": "K=1\n"})
    for name, mode in modes.items():
        (bare / BRIEF / name).chmod(mode)
    assert "put back" in bare.install().shell(command)
    bare.ok("export", "brief", tmp_path / "out")
    for folder in (bare / BRIEF, tmp_path / "out"):
        assert {name: (folder / name).stat().st_mode & 0o777 for name in modes} == modes


@pytest.mark.parametrize("name", ["notes.txt", "notes.pyc", "deep/a.py"])
def test_only_bytecode_is_deleted_with_no_copy(home, name):
    home.write({f"{BRIEF}/__pycache__/{name}": "My notes.\n"})
    home.turn()
    assert not (home / BRIEF / "__pycache__").exists()
    assert "+My notes." in home.only()["files"][0]["diff"]


def edit_ledger(home, edit):
    stored = json.loads(home.text("skillgate/ledger.json"))
    edit(stored)
    home.write({"skillgate/ledger.json": json.dumps(stored)})


@pytest.mark.parametrize(
    "edit",
    [
        lambda ledger: ledger.update(roots=None),
        lambda ledger: ledger.pop("roots"),
        lambda ledger: ledger.update(roots=["../.."]),
        lambda ledger: ledger.update(landing=["0" * 32]),
        lambda ledger: ledger.update(runtime="unheard-of"),
        lambda ledger: ledger.update(events=[]),
        lambda ledger: ledger.update(private={"a": "600"}),
        lambda ledger: ledger["events"][0].update(digest="sha256:../x"),
        lambda ledger: ledger["events"][0].update(statement=["abc"]),
        lambda ledger: ledger["held"][0].update(status="done"),
        lambda ledger: ledger["held"][0].update(replaces=["0" * 32]),
        lambda ledger: ledger["held"][0].update(time="2026-01-01"),
    ],
)
def test_a_ledger_with_a_wrong_value_is_called_damaged(home, edit):
    home.reword()
    edit_ledger(home, edit)
    result = home.run("verify")
    assert result.status == 2 and "it is damaged" in result.err and "backup" in result.err
    assert "could not check" in home.reword("Shorten", "Other")


def test_fields_of_a_later_version_survive_a_write(home):
    def entries(ledger):
        return ledger, ledger["held"][0], ledger["events"][0]

    home.reword()
    edit_ledger(home, lambda ledger: [entry.update(new=[1]) for entry in entries(ledger)])
    assert "held" in home.reword("Shorten", "Other")
    stored = json.loads(home.text("skillgate/ledger.json"))
    assert len(stored["held"]) == 2 and all(entry["new"] == [1] for entry in entries(stored))
