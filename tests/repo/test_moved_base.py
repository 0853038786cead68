"""An edit that was signed before its base moved."""

import re

import pytest

from skillgate import api
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.inspection import Inspection, Request
from skillgate.repo.sources.git import Selector
from skillgate.repo.sources.repository import Repository
from skillgate.report import render, wording
from tests.support import BRIEF, Repo, skill

STEPS = "skills/brief/steps.md"
LINES = "".join(f"Step {number}.\n" for number in range(20))
OURS, THEIRS = LINES.replace("Step 1.", "Ours."), LINES.replace("Step 18.", "Theirs.")


def moved(top, signers, others=(), theirs=None, policy=""):
    """A signed edit on the branch `change`, and then another to the same skill on main."""
    files = {BRIEF: skill(), STEPS: LINES}
    repo = Repo.gated(top, *signers, *others, files=files, policy=policy)
    repo.commit({STEPS: OURS})
    for key in signers:
        repo.sign(key)
    with repo.on("main"):
        repo.write(theirs or {STEPS: THEIRS})
    return repo


def added(files):
    return [line for file in files for line in re.findall(r"(?m)^\+(.*)", file["diff"])]


@pytest.mark.parametrize("update", ["status", "merge main", "rebase main"])
@pytest.mark.parametrize(
    "theirs",
    [{STEPS: THEIRS}, {"skills/brief/new.md": "Theirs.\n"}],
    ids=["same file", "other file"],
)
def test_it_is_said_to_be_the_same_and_still_needs_a_signature(tmp_path, alice, update, theirs):
    repo = moved(tmp_path, [alice], theirs=theirs)
    repo.git(*update.split())
    change = repo.changes()["skills/brief"]
    assert (change["verdict"], change["edit_signed_by"]) == ("hold", [alice.name])
    assert added(change["since_approval"]["files"]) == ["Theirs."]
    assert added(change["files"]) == ["Ours."]
    repo.sign(alice)
    assert repo.check().status == 0


def test_only_what_moved_is_in_view_and_the_edit_is_a_step_away(tmp_path, alice):
    repo = moved(tmp_path, [alice])
    text = repo.run("check").out
    assert f"the same edit that {alice.name} already signed" in text
    assert "Theirs." in text and "Ours." not in text
    assert "Ours." in repo.run("check", "--whole").out
    for format in "markdown", "html":
        step, _, whole = render(api.check(repo.top), format).rpartition(wording.WHOLE_CHANGE)
        assert wording.WHAT_MOVED in step
        assert re.search("<details[^>]* open", step) and not re.search("<details[^>]* open", whole)
        assert "Ours" in whole


@pytest.mark.parametrize(
    "files",
    [{STEPS: OURS}, {"skills/brief/more.md": "More.\n"}],
    ids=["undoes the move", "edits more"],
)
def test_any_other_edit_is_not_called_the_same(tmp_path, alice, files):
    repo = moved(tmp_path, [alice])
    repo.git("merge", "main")
    repo.commit(files)
    change = repo.changes()["skills/brief"]
    assert (change["edit_signed_by"], change["since_approval"]) == ([], None)
    assert "Ours." in repo.run("check").out


def test_a_rejected_edit_or_a_former_reviewers_is_not_called_signed(tmp_path, alice, bob):
    rejected = Repo.gated(tmp_path / "rejected", alice, bob, files={BRIEF: skill(), STEPS: LINES})
    rejected.commit({STEPS: OURS})
    id = rejected.changes()["skills/brief"]["id"]
    rejected.sign(alice)
    assert rejected.run("sign", "--reject", "--key", bob.private, "--change", id).status == 0
    rejected.commit()
    with rejected.on("main"):
        rejected.write({STEPS: THEIRS})
    delisting = {STEPS: THEIRS, ".skillgate/allowed_signers": bob.line()}
    for repo in rejected, moved(tmp_path / "former", [alice], [bob], delisting):
        assert repo.changes()["skills/brief"]["edit_signed_by"] == []


def test_sign_spares_only_the_reviewer_who_signed_the_edit(tmp_path, alice, bob):
    repo = moved(tmp_path, [alice], [bob], policy="[quorum]\ndefault = 2\n")
    assert "Ours." in repo.run("check").out  # Someone has yet to read it.
    with Repository(repo.top) as repository:
        request = Request(Selector(None, None, False, None))
        desk = RepositoryDesk(Inspection(repository, request, api.advisers()))
        for key, sees_the_edit in (alice, False), (bob, True):
            (case,), report = desk.to_show(desk.cases(), key.name)
            assert ("Ours." in render(report, "text", how_to_see_all="Ask.")) == sees_the_edit
            assert case.id == desk.cases()[0].id


def test_an_edit_that_is_put_away_does_not_stand_for_an_unsigned_copy(tmp_path, alice):
    copy = "skills/other/steps.md"
    repo = moved(
        tmp_path,
        [alice],
        theirs={STEPS: THEIRS, copy: LINES, "skills/other/SKILL.md": skill("other")},
    )
    repo.git("merge", "main")
    repo.commit({copy: OURS})
    assert repo.run("check").out.count("+ Ours.") == 1


def test_an_edit_whose_signed_version_was_revoked_is_not_called_signed(tmp_path, alice):
    repo = Repo.gated(tmp_path, alice, files={BRIEF: skill(), STEPS: LINES})
    repo.commit({STEPS: OURS})
    repo.sign(alice)
    with repo.on("main"):
        revoking = "brief", "--at", "change", "--key", alice.private, "--yes", "--note", "Harmful."
        assert repo.run("revoke", *revoking).status == 0
        repo.write({STEPS: THEIRS})
    repo.git("merge", "main")
    assert repo.changes()["skills/brief"]["edit_signed_by"] == []
    assert "Ours." in repo.run("check").out


def test_an_edit_that_was_rejected_after_an_earlier_move_is_not_called_signed(tmp_path, alice):
    repo = moved(tmp_path, [alice])
    repo.git("merge", "main")
    id = repo.changes()["skills/brief"]["id"]
    assert repo.run("sign", "--reject", "--key", alice.private, "--change", id).status == 0
    repo.commit()
    with repo.on("main"):
        repo.write({"skills/brief/new.md": "More.\n"})
    repo.git("merge", "main")
    assert repo.changes()["skills/brief"]["edit_signed_by"] == []
    assert "Ours." in repo.run("check").out
