"""What a decision does to a repository, and to its remote."""

import os
import re
import shutil
import subprocess

import httpx
import pytest

from tests.support import BRIEF, Repo, skill
from tests.web.support import CAROL, Passkey, Visitor, offers_on


def test_a_checked_out_branch_gets_the_approval_and_its_files_are_left_alone(gated, serve, carol):
    repo = gated()
    repo.write({"unfinished.txt": "mine"})
    visitor, files = Visitor(serve(repo.top, "serve"), carol), sorted(repo.top.glob("[!.]*/**/*"))
    assert visitor.decide().json()["said"] == [
        f"Approved skills/brief as {CAROL}.",
        "It is committed to the branch change, and not pushed.",
    ]
    assert (repo.approvals(), sorted(repo.top.glob("[!.]*/**/*"))) == ([], files)
    assert repo.git("status", "--porcelain") == "?? unfinished.txt"
    assert repo.check().status == 0
    repo.commit()
    assert repo.check("--head", "change").status == 0
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "change")
    assert len(repo.approvals()) == 1


def test_a_rejection_on_a_checked_out_branch_is_lifted_as_the_manual_says(gated, serve, carol):
    Visitor(serve((repo := gated()).top, "serve"), carol).decide(decision="reject")
    repo.git("rm", "--sparse", *repo.git("show", "--name-only", "--format=").split())
    repo.commit()
    assert not repo.changes("--head", "change")["skills/brief"]["rejected"]


def test_a_server_that_is_killed_while_it_commits_loses_nothing(gated, serve, carol, tmp_path):
    repo = gated()
    repo.git("switch", "-q", "main")
    server, tip = serve(repo.top, "serve"), repo.git("rev-parse", "change")
    visitor = Visitor(server, carol)
    # Git starts this program in the middle of making the commit.
    (killer := tmp_path / "killer").write_text(f"#!/bin/sh\nkill -9 {server.process.pid}\nexit 1\n")
    killer.chmod(0o755)
    repo.git("config", "gpg.program", str(killer))
    repo.git("config", "commit.gpgSign", "true")
    with pytest.raises(httpx.TransportError):
        visitor.decide()
    assert (repo.git("rev-parse", "change"), repo.git("status", "--porcelain")) == (tip, "")
    repo.git("config", "commit.gpgSign", "false")
    server.restart()
    assert visitor.decide().is_success
    assert repo.check("--head", "change").status == 0


@pytest.fixture
def cloned(gated, tmp_path):
    def make(*others, **options):
        origin = gated(*others, **options)
        origin.git("switch", "-q", "main")
        subprocess.run(["git", "clone", "-q", origin.top, tmp_path / "clone"], check=True)
        return origin, Repo(tmp_path / "clone")

    return make


@pytest.mark.parametrize("options", [(), ("--push",)])
def test_two_reviewers_of_a_remote_branch(cloned, serve, carol, options):
    origin, clone = cloned(dan := Passkey("dan@example.com"), policy="[quorum]\ndefault = 2\n")
    server = serve(clone.top, "serve", *options)
    visitors = [Visitor(server, key) for key in (carol, dan)]
    for visitor, body in [(visitor, visitor.signed()) for visitor in visitors]:
        assert ("and pushed to origin" in visitor.post("/accept", **body).text) == bool(options)
    assert origin.check("--head", "change").status == (0 if options else 1)
    assert "1 change may land" in visitor.inbox()


def test_a_push_by_the_author_is_seen_though_a_local_branch_stands_still(cloned, serve, carol):
    origin, clone = cloned()
    clone.git("branch", "change", "origin/change")
    visitor = Visitor(server := serve(clone.top, "serve", "--push"), carol)
    body = visitor.signed()
    with origin.on("change"):
        origin.append(BRIEF, "More.\n")
    assert visitor.post("/accept", **body).status_code == 409
    server.kill()
    serve(clone.top, "serve")
    assert "<h2>change on origin" in visitor.inbox()


@pytest.mark.parametrize("options", [(), ("--base", "main")])
def test_a_reviewer_who_was_removed_on_the_remote_reads_nothing(cloned, serve, carol, options):
    origin, clone = cloned()
    visitor = Visitor(server := serve(clone.top, "serve", "--push", *options), carol)
    assert "skills/brief" in visitor.page()
    origin.run("reviewer", "remove", CAROL)
    origin.commit()
    server.restart()  # so that a fetch is due
    assert "skills/brief" not in visitor.page()


def test_an_address_opens_a_branch_that_was_not_fetched_yet(cloned, serve, carol):
    origin, clone = cloned()
    visitor = Visitor(server := serve(clone.top, "serve", "--push"), carol)
    visitor.page()
    origin.git("branch", "later", "change")
    server.restart()  # so that a fetch is due
    assert offers_on(visitor.page("later"))


def test_a_refused_push_leaves_the_change_waiting(cloned, serve, carol):
    origin, clone = cloned()
    origin.git("config", "receive.maxInputSize", "1")
    visitor = Visitor(serve(clone.top, "serve", "--push"), carol)
    assert "could not push" in visitor.decide().text
    origin.git("config", "--unset", "receive.maxInputSize")
    assert visitor.decide().is_success
    assert origin.check("--head", "change").status == 0


@pytest.mark.parametrize("options", [(), ("--head", "change")])
@pytest.mark.parametrize("removal", [("-f", "change", "change~"), ("-D", "change")])
def test_what_an_author_removed_is_not_pushed_back(cloned, serve, carol, removal, options):
    origin, clone = cloned()
    with origin.on("change"):
        origin.write({"private.txt": "Not to be published."})
    clone.git("fetch", "-q")
    clone.git("branch", "change", "origin/change")
    visitor = Visitor(serve(clone.top, "serve", "--push", *options), carol)
    page = visitor.page("selected" if options else "change")
    origin.git("branch", *removal)
    assert visitor.decide(page).is_success == ("-f" in removal and not options)
    assert origin.git("log", "--all", "--", "private.txt") == ""


def test_an_enrolment_is_pushed_and_the_next_joins_it(cloned, serve):
    origin, clone = cloned()
    server = serve(clone.top, "serve", "--push", "--invite", "a@a.test", "--invite", "b@a.test")
    for link in server.invitations:
        assert Visitor(server).enrol(link, Passkey()).is_success
    (branch,) = origin.git("branch", "--list", "skillgate-enrol/*").split()
    assert origin.git("show", f"{branch}:.skillgate/allowed_signers").count("@a.test") == 2


@pytest.mark.parametrize("ending", ["--continue", "--abort"])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_branch_that_is_being_rebased_is_left_alone(gated, serve, carol, ending, elsewhere):
    repo = gated()
    place = ()
    if elsewhere:
        repo.git("switch", "-q", "main")
        repo.git("worktree", "add", "-q", "../other", "change")
        place = "-C", "../other"
    repo.git(*place, "rebase", "--force-rebase", "--exec", "false", "main", check=False)
    visitor = Visitor(serve(repo.top, "serve"), carol)
    assert "is under way on change" in visitor.decide().text
    repo.git(*place, "rebase", ending)
    assert visitor.decide().is_success and repo.check("--head", "change").status == 0


def test_no_name_of_a_branch_or_a_skill_stops_a_page_or_a_decision(gated, serve, carol):
    repo, latin = gated(), os.fsdecode(b"caf\xe9")
    branches = {"pasted\xa0": BRIEF, latin: BRIEF, "a+b&c#'%41": f"skills/{latin}/SKILL.md"}
    for branch, path in branches.items():
        repo.git("switch", "-qc", branch, "main")
        repo.commit({path: skill(body="Trim the document.\n")})
    repo.git("switch", "-q", "main")
    visitor = Visitor(serve(repo.top, "serve"), carol)
    assert visitor.inbox().count('class="entry"') == 4
    for branch in branches:
        page = visitor.page(branch)
        assert offers_on(page)[0]["entry"] == branch
        assert visitor.decide(page).is_success
        assert repo.check("--head", branch).status == 0
    assert visitor.get("/history").text.count(">Approved<") == 3


def test_a_working_tree_that_was_deleted_is_not_taken_for_ours(gated, serve, carol, tmp_path):
    repo = gated()
    repo.git("switch", "-q", "main")
    repo.git("worktree", "add", "-q", str(tmp_path / "gone"), "change")
    shutil.rmtree(tmp_path / "gone")
    assert Visitor(serve(repo.top, "serve"), carol).decide().is_success
    assert repo.git("diff", "--cached", "--name-only") == ""


def test_an_edit_on_a_moved_base_is_folded_only_for_its_signer(gated, serve, carol, alice):
    repo = gated()
    repo.sign(alice)
    with repo.on("main"):
        repo.write({"skills/brief/first.md": "One.\n"})
    visitor = Visitor(serve(repo.top, "serve"), carol)

    def is_edit_open():
        step, _, whole = visitor.page().rpartition("The whole change")
        assert "What moved under the signed edit" in step
        return bool(re.search(r'<details class="card file"[^>]* open', whole))

    assert is_edit_open()
    assert visitor.decide().is_success
    with repo.on("main"):
        repo.write({"skills/brief/second.md": "Two.\n"})
    assert not is_edit_open()
    assert visitor.decide().is_success
    assert repo.check("--head", "change").status == 0
