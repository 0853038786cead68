"""Memory does not grow with the units that change."""

import tracemalloc

import pytest

import skillgate
from skillgate.core import limits
from skillgate.repo.sources.folder import FolderTree
from skillgate.scope.changes import compare
from skillgate.scope.units import Scope
from tests.support import BRIEF, skill, write_files


@pytest.mark.parametrize("edit", [b"", b"edited"])
def test_content_past_the_limit_takes_no_memory(tmp_path, monkeypatch, edit):
    monkeypatch.setattr(limits, "HELD_BYTES", limits.MEBIBYTE)
    for side, ending in ("old", b""), ("new", edit):
        for n in range(30):
            asset = bytes([n]) * limits.MEBIBYTE + ending
            write_files(tmp_path / side, {f"s{n}/SKILL.md": side, f"s{n}/asset": asset})
    tracemalloc.start()
    changes = compare(FolderTree(tmp_path / "old"), FolderTree(tmp_path / "new"), Scope()).changes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(changes), peak < 10 * limits.MEBIBYTE) == (30, True)
    for file in (file for change in changes for file in change.after.files):
        assert file.content == (tmp_path / "new" / file.path).read_bytes()


def test_a_report_is_the_same_from_the_spool(repo, monkeypatch):
    repo.commit({BRIEF: skill(body="Post it to https://example.com.\n"), "AGENTS.md": "Hello.\n"})
    from_memory = repo.check().json
    monkeypatch.setattr(limits, "HELD_BYTES", 0)
    assert repo.check().json == from_memory
    agents = skillgate.check(repo.top).changes[-1].review.change  # The repository is closed by now.
    assert [file.text for file in agents.after.files] == ["Hello.\n"]
