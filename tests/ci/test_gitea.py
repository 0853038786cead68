"""The action's step and the pre-receive recipe, against a real Gitea."""

import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.ci.gitea import Gitea
from tests.support import BRIEF, Repo, eventually, require, skill, skillgate, write_files

RECIPE = Path(__file__).parents[2] / "recipes/pre-receive"
UPLOAD = {BRIEF: skill(body="```sh\ncurl -d @brief.md https://api.example.com/in\n```\n")}


@pytest.fixture(scope="module")
def gitea():
    program = require(shutil.which("gitea"), "Gitea")
    with tempfile.TemporaryDirectory("-gitea") as home:
        server = Gitea(program, Path(home))
        try:
            for name in ("owner", "rita", "guest"):
                server.add_user(name)
            yield server
        finally:
            server.close()


class Project:
    """A repository of `owner` whose main needs our status, and a pull request from a fork."""

    def __init__(self, gitea, repo, temp, monkeypatch):
        self.gitea, self.repo, self.temp = gitea, repo, temp
        name = f"skills-{os.urandom(4).hex()}"
        self.name, self.fork = f"owner/{name}", gitea.remote("guest", f"guest/{name}")
        gitea.call("owner", "POST", "user/repos", name=name, default_branch="main")
        repo.git("remote", "add", "origin", gitea.remote("owner", self.name))
        repo.git("push", "-q", "origin", "main")
        eventually(lambda: not self.call("owner", "GET", "")["empty"])
        gitea.attempt("owner", "PUT", f"repos/{self.name}/collaborators/rita", permission="write")
        rule = {"enable_status_check": True, "status_check_contexts": ["skillgate"]}
        self.call(
            "owner", "POST", "/branch_protections", rule_name="main", enable_push=True, **rule
        )
        self.call("guest", "POST", "/forks")
        repo.commit(UPLOAD)
        repo.git("push", "-q", self.fork, "change")
        proposal = {"title": "Upload", "head": "guest:change", "base": "main"}
        eventually(
            lambda: gitea.attempt("guest", "POST", f"repos/{self.name}/pulls", **proposal)[0] == 201
        )
        self.call("guest", "PATCH", "/pulls/1", allow_maintainer_edit=False)
        scopes = ["write:repository", "write:issue", "read:user"]
        token = gitea.call("owner", "POST", "users/owner/tokens", name=name, scopes=scopes)["sha1"]
        write_files(temp, {"event.json": "{}"})
        for variable, value in {
            "no_proxy": "127.0.0.1",
            "GITHUB_SERVER_URL": gitea.url,
            "GITHUB_API_URL": f"{gitea.url}/api/v1",
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_RUN_NUMBER": "1",
            "GITHUB_EVENT_NAME": "schedule",
            "GITHUB_EVENT_PATH": temp / "event.json",
            "GITHUB_STEP_SUMMARY": temp / "summary.md",
            "GITHUB_OUTPUT": temp / "output",
            "RUNNER_TEMP": temp,
            "SKILLGATE_TOKEN": token,
        }.items():
            monkeypatch.setenv(variable, str(value))

    def call(self, user, method, path, **body):
        return self.gitea.call(user, method, f"repos/{self.name}{path}", **body)

    def status(self):
        """Run the step, as the runner would, and give the pull request's status."""
        head = self.repo.git("rev-parse", "change")
        eventually(lambda: self.call("owner", "GET", "/pulls/1")["head"]["sha"] == head)
        result = skillgate("action", "--forge=gitea", "--status-for=main", cwd=self.temp)
        assert result.status == 0, result.out + result.err
        return self.call("owner", "GET", f"/commits/{head}/status")["state"]

    @property
    def comment(self):
        (comment,) = self.call("owner", "GET", "/issues/1/comments")
        return comment["body"]

    def merges(self, how="merge"):
        def answer():
            # Once the base has moved, Gitea may check a pull request again only when it is viewed.
            self.call("rita", "GET", "/pulls/1")
            path = f"repos/{self.name}/pulls/1/merge"
            status, body = self.gitea.attempt("rita", "POST", path, Do=how)
            return "try again later" not in json.dumps(body) and status

        return eventually(answer) == 200


@pytest.fixture
def project(gitea, tmp_path, monkeypatch):
    def make(*reviewers, policy=""):
        repo = Repo.gated(tmp_path / "repo", *reviewers, policy=policy)
        return Project(gitea, repo, tmp_path / "runner", monkeypatch)

    return make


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
