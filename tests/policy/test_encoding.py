"""The gate's own files are UTF-8, and those that were stored otherwise still open."""

import pytest

from skillgate.core.approval.reviewers import Reviewers
from skillgate.core.errors import PolicyError
from skillgate.core.layout import POLICY, REVIEWERS
from skillgate.core.policy import Policy
from tests.support import BRIEF, Repo, skill

COMMENT = "# Geprüft\n"
OLD_ENCODINGS = pytest.mark.parametrize("codec", ["utf-16", "latin-1"])


def save_as(repo, path, codec):
    repo.write({path: (COMMENT + (repo.top / path).read_text("utf-8")).encode(codec)})


@OLD_ENCODINGS
@pytest.mark.parametrize("parse", [Policy.parse, Reviewers.parse])
def test_another_encoding_is_an_error_that_names_the_file_and_the_cure(parse, codec):
    with pytest.raises(PolicyError, match=r"^the-file, line 1: .* Save the file again as UTF-8"):
        parse(COMMENT.encode(codec), "the-file")


@pytest.mark.parametrize(("path", "codec"), [(POLICY, "latin-1"), (REVIEWERS, "utf-16")])
def test_a_proposed_file_in_another_encoding_cannot_be_signed(repo, alice, path, codec):
    save_as(repo, path, codec)
    (change,) = repo.changes().values()
    refused = repo.run("sign", "--key", alice.private, "--change", change["id"])
    assert refused.status == 2
    assert f"{path}, line 1: this is not UTF-8" in refused.err


@OLD_ENCODINGS
def test_a_gate_that_was_stored_otherwise_works_and_is_edited_into_utf_8(
    tmp_path, alice, bob, codec
):
    repo = Repo(tmp_path / "old")
    repo.run("init", "--reviewer", alice.name, "--key", alice.public)
    for path in POLICY, REVIEWERS:
        save_as(repo, path, codec)
    repo.commit()
    repo.git("switch", "-qc", "change")

    def sign_and_merge():
        repo.commit()
        repo.sign(alice)
        assert repo.check().status == 0
        repo.git("branch", "-f", "main")

    repo.write({BRIEF: skill()})
    sign_and_merge()
    # Each edit converts its own file, and the other may stay as it is.
    for path, who in (REVIEWERS, [bob.name, "--key", bob.public]), (POLICY, ["--login", "rita"]):
        assert repo.run("reviewer", "add", *who).status == 0
        assert (repo.top / path).read_text("utf-8").startswith(COMMENT)
        assert ("rita" if path == POLICY else bob.name) in repo.run("check").out
        sign_and_merge()
    assert repo.run("audit").status == 0


@pytest.mark.parametrize(("codec", "status"), [("utf-8-sig", 0), ("utf-16", 2)])
def test_a_key_file_is_utf_8(repo, bob, tmp_path, codec, status):
    (copy := tmp_path / "copy.pub").write_bytes(bob.public.read_text().encode(codec))
    result = repo.run("reviewer", "add", bob.name, "--key", copy)
    assert result.status == status
    assert (f"{copy} is not UTF-8" in result.err) == bool(status)
