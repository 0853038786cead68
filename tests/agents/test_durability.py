"""Races, kills and full disks lose nothing."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skillgate.agents.disk import landing
from tests.agents.homes import BRIEF, SIGNED, Home, tree

WRITES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "ctypes.dlopen"}


def test_20_concurrent_proposals_lose_none(tmp_path, alice):
    home = Home(tmp_path / "hermes", alice).install()

    def propose(n):
        return home.manage("write_file", file_path=f"references/{n}.md", file_content=f"{n}\n")

    with ThreadPoolExecutor(20) as pool:
        assert all("held" in said for said in pool.map(propose, range(20)))
    home.approve(home.only())
    assert tree(home / BRIEF / "references") == {f"{n}.md": b"%d\n" % n for n in range(20)}


def approve_until(step, home, change):
    """Approve in a child that is killed before its Nth write. Gives whether it finished first."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def kill(event, args):
            writes = event in WRITES or (event == "open" and args[2] & os.O_WRONLY)
            near = event == "ctypes.dlopen" or str(home.path) in str(args)
            if writes and near and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(kill)
            home.approve(change)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] == 0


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
        if approve_until(step, home, change):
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
        code = (
            f"from tests.agents.test_durability import *; from tests.support import Key; "
            f"{scenario.__name__}(Path({disk!r}), Key({key.name!r}, Path({str(key.private)!r})))"
        )
        done = subprocess.run(
            [*namespace, f'{mount} && exec "$0" -c "$1"', sys.executable, code],
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
        )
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
