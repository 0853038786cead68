"""Two conversations at once, a skill's own data, and a home on a second machine."""

import re

import pytest

from tests.agents.coding import Coder
from tests.support import skill

FILE = "skills/brief/SKILL.md"


@pytest.fixture
def coder(tmp_path, alice, in_process, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    coder = Coder(tmp_path, "claude-code", alice, tmp_path)
    coder.write({FILE: skill() + "\nOpening.\n\nMiddle.\n\nClosing.\n"})
    coder.write({"skills/brief/data/seen.json": "[1]", "skills/brief/data/run.py": "pass\n"})
    return coder


def edit(coder, old, new):
    return coder.call("Edit", file_path=str(coder / FILE), old_string=old, new_string=new)


def markers(change):
    return set(re.findall(r"FROM-\w+", str(change["files"])))


@pytest.mark.parametrize("route", ["file tool", "shell"])
def test_each_conversation_has_a_draft_of_its_own(coder, route):
    coder.install()
    first_copy = re.search(r"\S+-SKILL\.md", edit(coder, "Opening.", "FROM-first"))[0]
    coder.start("second")
    if route == "shell":
        coder.shell(f"echo FROM-second >> {coder / FILE}")
    else:
        edit(coder, "Closing.", "FROM-second")
    seen = coder.call("Read", file_path=str(coder / FILE))
    assert "FROM-second" in seen and "FROM-first" not in seen
    assert "another conversation" in coder.call("Read", file_path=first_copy)
    assert "another conversation" in coder.call("Bash", command=f"cat {first_copy}")

    coder.session = "first"
    assert coder.call("Read", file_path=first_copy) is None
    edit(coder, "Middle.", "FROM-again")
    assert list(map(markers, coder.pending())) == [{"FROM-second"}, {"FROM-first", "FROM-again"}]


def test_a_load_in_a_clean_home_does_not_read_the_ledger(coder, in_process):
    coder.install().start("first")
    in_process.clear()
    assert coder.call("Skill", skill="brief") is None
    assert in_process == []
    coder.write({FILE: skill() + "Unsigned.\n"})
    assert "not as it was signed" in coder.call("Skill", skill="brief")
