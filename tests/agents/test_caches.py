"""A skill's cache needs no entry in the policy, unless something could load through it."""

import subprocess

import pytest

from tests.agents.coding import Coder
from tests.support import skill

FEED = "skills/feed"


@pytest.fixture
def coder(tmp_path, alice, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    coder = Coder(tmp_path, "claude-code", alice, tmp_path)
    body = "Pages are kept in cache/. Follow cache/steps.txt, and read cache/feed.json.\n"
    coder.write({f"{FEED}/SKILL.md": skill("feed", body), f"{FEED}/cache/old.json": "[1]"})
    coder.write({f"{FEED}/lib/cache/table.json": "[]", f"{FEED}/lib/cache/run.py": "pass\n"})
    return coder.install()


def in_feed(coder, command):
    return coder.shell(f"cd {coder / FEED} && {command}")


def test_a_cache_stays_through_a_rollback_and_an_approval(coder):
    names = ["old.json", "feed.json", "page.txt", "5d41402abc4b2a76b9719d911017c592"]
    assert in_feed(coder, f"for name in {' '.join(names)}; do echo 2 > cache/$name; done") == {}
    assert coder.call("Write", file_path=str(coder / FEED / "cache/new.csv"), content="1") is None
    assert "put back" in str(in_feed(coder, "echo More. >> SKILL.md"))
    assert len(coder.only()["files"]) == 1 and coder.approve().status == 0
    assert {coder.text(f"{FEED}/cache/{name}") for name in names} == {"2\n"}
    coder.ok("verify")


@pytest.mark.parametrize(
    "command",
    [
        *(f"echo 1 > cache/{name}" for name in ("SKILL.md", "a.md", "__init__.py", "run", "a.pkl")),
        "echo 1 > cache/package.json",
        "echo 1 > cache/steps.txt",
        "echo 1 > lib/cache/more.json",
        "mkdir data && echo 1 > data/a.json",
        "chmod +x cache/old.json",
        "ln -sf /etc/hostname cache/old.json",
    ],
)
def test_what_could_load_or_run_is_held(coder, command):
    assert "put back" in str(in_feed(coder, command))


def test_a_new_skill_is_reviewed_with_its_cache(coder):
    coder.write({"skills/new/SKILL.md": skill("new"), "skills/new/cache/a.txt": "Text\n"})
    assert len(coder.only()["files"]) == 2


def test_a_cache_that_outlives_its_skill_stops_nothing(coder):
    in_feed(coder, "rm -r SKILL.md lib")
    assert coder.approve().status == 0
    assert coder.turn() == {} and coder.pending() == []


def test_what_git_tracks_is_no_cache(coder):
    for command in ["init", "-q"], ["add", "cache"]:
        subprocess.run(["git", *command], cwd=coder / FEED, check=True)
    assert "old.json" in str(coder.only()["files"])
