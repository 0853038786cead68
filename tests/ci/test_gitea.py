"""The action's step and the pre-receive recipe, against a real Gitea."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from skillgate.repo.forges.api import Api
from tests.ci.hub import UPLOAD
from tests.support import BRIEF, write_files

RECIPE = Path(__file__).parents[2] / "recipes/pre-receive"


def test_a_review_opens_the_merge_button_and_its_dismissal_closes_it(project):
    made = project(policy='[gitea]\nreviewers = ["rita"]')
    assert (made.status(), made.merges()) == ("failure", False)
    assert "api.example.com" in made.comment
    assert "approve this pull request" in made.comment.splitlines()[-1]
    review = made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    assert made.status() == "success"
    made.call("owner", "POST", f"/pulls/1/reviews/{review['id']}/dismissals", message="No")
    assert (made.status(), made.merges()) == ("failure", False)
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    made.repo.commit({BRIEF: UPLOAD[BRIEF] + "Twice.\n"})
    made.repo.git("push", "-q", made.fork, "change")
    assert made.status() == "failure"
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    assert (made.status(), made.merges()) == ("success", True)
    assert "PASS" in made.comment


def test_a_page_of_other_peoples_drafts_hides_no_rejection(project, gitea):
    made = project(policy='[gitea]\nreviewers = ["rita", "owner"]')
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    for number in range(9):  # The server gives five to a page, and shows no drafts.
        gitea.add_user(name := f"drafter{number}")
        made.call(name, "POST", "/pulls/1/reviews", event="PENDING", body="A draft.")
    assert made.status() == "success"
    made.call("owner", "POST", "/pulls/1/reviews", event="REQUEST_CHANGES", body="No.")
    assert made.status() == "failure"


def test_an_approval_against_another_base_does_not_count(project):
    made = project(policy='[gitea]\nreviewers = ["rita"]')
    made.call("owner", "POST", "/branches", new_branch_name="other", old_ref_name="main")
    made.call("guest", "PATCH", "/pulls/1", base="other")
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    made.call("guest", "PATCH", "/pulls/1", base="main")
    assert made.status() == "failure"


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_reviewer_who_cannot_push_to_the_fork_follows_the_comment(project, alice, how):
    made = project(alice)
    repo = made.repo
    assert made.status() == "failure"
    repo.git("switch", "-q", "main")
    repo.git(*re.search(r"`git (fetch origin \w+)`", made.comment)[1].split())
    _, *command = shlex.split(re.search(r"skillgate sign .*--ahead --change \w+", made.comment)[0])
    assert repo.run(*command, "--key", alice.private, "--push").status == 0
    assert (made.status(), made.merges(how)) == ("success", True)
    repo.git("pull", "-q", "--ff-only", "origin", "main")
    (step,) = repo.run("audit", "--format", "json").json["steps"]
    assert (step["state"], step["reviewers"]) == ("signed", [alice.name])


def test_the_pre_receive_recipe_runs_beside_the_servers_own_hook(project, gitea, alice):
    """The server's user may not reach this checkout, so a script stands where skillgate would."""
    made = project(alice)
    bare = gitea.home / f"repositories/{made.name}.git"
    program = write_files(gitea.home, {"holds": '#!/bin/sh\necho "asked: $1"; exit 1\n'}) / "holds"
    program.chmod(0o755)
    shutil.copy(RECIPE, bare / "hooks/pre-receive.d/skillgate")
    gitea.shell("git", "config", "skillgate.program", program, cwd=bare)
    made.repo.git("push", "-q", "origin", "change:main", check=False)
    made.repo.git("push", "-q", "origin", "change")
    tips = made.repo.git("ls-remote", "--heads", "origin").split()[::2]
    assert tips == made.repo.git("rev-parse", "change", "main").split()


def test_the_schedule_leaves_a_status_alone_until_its_grounds_change(project, alice):
    made = project(alice, policy='[gitea]\nreviewers = ["rita"]')
    made.call("guest", "PATCH", "/pulls/1", allow_maintainer_edit=True)
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")

    def history():
        listed = made.call("owner", "GET", f"/statuses/{made.repo.git('rev-parse', 'change')}")
        return [status["status"] for status in sorted(listed, key=lambda status: status["id"])]

    assert [made.status(), made.status()] == ["success", "success"]
    assert history() == ["pending", "success"]
    with made.repo.on("main"):
        made.repo.write({".skillgate/policy.toml": 'format = 1\nid = "no-logins"\n'})
    made.repo.git("push", "-q", "origin", "main")
    assert made.status() == "failure"
    assert history() == ["pending", "success", "pending", "failure"]
    assert "skillgate sign" in made.comment and "--ahead" not in made.comment


@pytest.mark.parametrize(
    ("policy", "state", "idle", "after_a_push"),
    [("", "failure", 1, 2), ('[gitea]\nreviewers = ["rita"]', "success", 6, 8)],
)
def test_what_a_pull_request_costs_in_requests(
    project, alice, monkeypatch, policy, state, idle, after_a_push
):
    made, paths, send = project(alice, policy=policy), [], Api._send
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    assert made.status() == state

    def counted(api, method, url, *rest, **options):
        paths.append(url)
        return send(api, method, url, *rest, **options)

    monkeypatch.setattr(Api, "_send", counted)
    for event, cost in ("schedule", idle), ("push", after_a_push):
        monkeypatch.setenv("GITHUB_EVENT_NAME", event)
        paths.clear()
        assert made.status() == state
        assert len([path for path in paths if "/pulls?" not in path]) == cost, paths
        made.repo.git("switch", "-q", "main")
        made.repo.commit({"notes.txt": event})
        made.repo.git("push", "-q", "origin", "main")
