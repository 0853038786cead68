import os

import pytest

from skillgate.core import limits
from skillgate.core.resources import SAMPLE_SKILLS
from tests.support import skill, skillgate, write_files


@pytest.fixture
def old(tmp_path):
    return write_files(tmp_path / "old", {"SKILL.md": skill()})


@pytest.fixture
def new(tmp_path):
    return write_files(tmp_path / "new", {"SKILL.md": skill()})


def test_equal_folders_pass(old, new):
    assert skillgate("diff", old, new).status == 0


@pytest.mark.parametrize("name", ["notes.txt", ".skillgate/approvals/a/b.json", "sub/.git/x"])
def test_any_difference_holds_even_outside_a_skill(tmp_path, name):
    old = write_files(tmp_path / "old", {".gitignore": "*\n"})
    new = write_files(tmp_path / "new", {".gitignore": "*\n", name: "x"})
    assert skillgate("diff", old, new).status == 1


def test_a_link_is_recorded_and_not_followed(old, new, tmp_path):
    write_files(tmp_path, {"outside": "private words"})
    (new / "link").symlink_to(tmp_path / "outside")
    (new / "loop").symlink_to("loop")
    result = skillgate("diff", old, new)
    assert result.status == 1
    assert "private words" not in result.out


def test_a_fifo_is_refused_without_waiting(old, new):
    os.mkfifo(new / "pipe")
    result = skillgate("diff", old, new)
    assert result.status == 2
    assert "FIFO" in result.err


def test_folders_past_the_depth_limit_are_refused(old, new):
    write_files(new, {"d/" * (limits.FOLDER_DEPTH + 2) + "file": ""})
    assert "folders deep" in skillgate("diff", old, new).err


@pytest.mark.parametrize(("unit", "limit"), [("x", limits.FILE_BYTES), ("\n", limits.FILE_LINES)])
def test_a_file_past_a_limit_is_hashed_and_the_rest_analysed(old, new, unit, limit):
    write_files(new, {"huge.md": unit * (limit + 1), "a.md": "https://a.example.com\n"})
    (change,) = skillgate("diff", old, new, "--format", "json").json["changes"]
    assert {f["path"]: f["analysed"] for f in change["files"]} == {"a.md": True, "huge.md": False}
    assert [c["value"] for c in change["capabilities"]] == ["a.example.com"]


def test_a_missing_folder_is_an_error(old, tmp_path):
    assert skillgate("diff", old, tmp_path / "absent").status == 2


def test_the_samples_show_what_their_readme_says():
    sides = SAMPLE_SKILLS / "current", SAMPLE_SKILLS / "proposed"
    changes = {c["unit"]: c for c in skillgate("diff", *sides, "--format", "json").json["changes"]}
    gained = {
        (c["kind"], c["value"]) for change in changes.values() for c in change["capabilities"]
    }
    assert gained >= {
        ("network", "api.example.com"),
        ("command", "git push"),
        ("permission", "Bash(git push *)"),
        ("hook", "Stop"),
        ("dependency", "pypi:tabulate"),
        ("path", "~/.cache/csv-profile.txt"),
    }
    assert any(
        "Never send the brief" in f["message"] for f in changes["document-brief"]["findings"]
    )
    assert len(changes["weekly-backlog"]["findings"]) == 2
    assert changes["commit-message"]["capabilities"] == changes["commit-message"]["findings"] == []
