"""The workflows that `init` writes, with action.yml, on a real runner."""

import os
import re
import shlex
import sys

from tests.ci.gitea import Project
from tests.ci.hub import UPLOAD
from tests.support import BRIEF, Repo, skill, write_files


def initialised(top, forge, key):
    """A repository as `init` leaves it, in which a key can sign and rita can review."""
    repo = Repo(top)
    assert repo.run("init", "--ci", forge, "--reviewer", key.name, "--key", key.public).status == 0
    assert repo.run("reviewer", "add", "--login", "rita", "--forge", forge).status == 0
    repo.commit({BRIEF: skill()})
    repo.git("switch", "-qc", "change")
    return repo


def succeeds(done):
    assert done.returncode == 0, done.stdout
    return done.stdout


def wake(act, hub, repo, **variables):
    hub.pull_request(repo)
    hub.api.pull_request["head"]["repo"] = {"id": 2}  # a fork
    return act.run(repo, "workflow_run", {"workflow_run": {"head_sha": hub.head}}, **variables)


def test_on_github_a_fork_is_held_then_reviewed_then_signed(act, hub, tmp_path, alice):
    repo = initialised(tmp_path / "repo", "github", alice)
    repo.commit(UPLOAD)
    succeeds(act.run(repo, "pull_request", {}, "skillgate-news.yml"))
    log = succeeds(wake(act, hub, repo))
    assert hub.state == "failure" and hub.api.token not in log
    assert "api.example.com" in (act.artifacts / "report.html").read_text()
    assert "--ahead" in hub.api.comments[0]["body"]

    hub.api.review("rita", "APPROVED", hub.head)
    succeeds(wake(act, hub, repo))
    assert hub.state == "success"

    hub.api.reviews.clear()
    repo.sign(alice)
    succeeds(wake(act, hub, repo))
    assert hub.state == "success" and "PASS" in hub.api.comments[0]["body"]


def test_the_action_installs_itself_with_the_runners_python(act, hub, tmp_path, alice):
    """This is the one run that pays for an installation, from the index that pip is set to use."""
    repo = initialised(tmp_path / "repo", "github", alice)
    repo.commit(UPLOAD)
    hub.monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    hub.monkeypatch.setenv("GITHUB_API_URL", f"{hub.api.url}/api/v3")
    succeeds(wake(act, hub, repo, SKILLGATE_VENV="", TEST_PYTHON="/absent"))
    assert hub.state == "failure"
    assert not act.artifacts.exists()  # This API's address is that of an Enterprise Server.


def test_an_installation_that_fails_leaves_no_pass(act, hub, tmp_path, alice):
    """The runner's Python is too old, and the one that is downloaded only reports and fails."""
    repo = initialised(tmp_path / "repo", "github", alice)
    repo.commit({"notes.txt": "Hello\n"})
    assert hub.pull_request(repo).run().verdict == "pass"
    programs = {
        "old/python3": f'#!/bin/sh\n[ "$2" != -c ] && exec {sys.executable} "$@"\n',
        "new/bin/python": '#!/bin/sh\necho "libraries: $LD_LIBRARY_PATH"; exit 1\n',
    }
    for name in programs:
        (write_files(tmp_path, programs) / name).chmod(0o755)
    hub.monkeypatch.setenv("PATH", str(tmp_path / "old"), prepend=os.pathsep)
    done = wake(act, hub, repo, SKILLGATE_VENV="", TEST_PYTHON=tmp_path / "new/bin/python")
    assert f"libraries: {tmp_path}/new/lib" in done.stdout
    assert (done.returncode, hub.state) == (1, "error"), done.stdout


def test_on_gitea_a_fork_is_held_then_reviewed_then_signed(
    act, gitea, tmp_path, alice, monkeypatch
):
    repo = initialised(tmp_path / "repo", "gitea", alice)
    made = Project(gitea, repo, tmp_path / "runner", monkeypatch)
    opened = {"action": "opened", "pull_request": made.call("owner", "GET", "/pulls/1")}

    def state():
        """Gitea adds a status of its own for the job, which waits for a runner of its own."""
        head = repo.git("rev-parse", "change")
        listed = made.call("owner", "GET", f"/commits/{head}/status")["statuses"]
        return {status["context"]: status["status"] for status in listed}["skillgate"]

    scopes = ["read:repository", "read:issue", "read:user"]
    reader = gitea.call("owner", "POST", "users/owner/tokens", name="fork", scopes=scopes)["sha1"]
    log = succeeds(act.run(repo, "pull_request_target", opened, secrets={"GITHUB_TOKEN": reader}))
    assert "The next scheduled run will" in log and not made.merges()

    succeeds(act.run(repo, "schedule", {}))
    assert (state(), made.merges()) == ("failure", False)
    held = made.comment

    review = made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    succeeds(act.run(repo, "schedule", {}))
    assert state() == "success"

    made.call("owner", "POST", f"/pulls/1/reviews/{review['id']}/dismissals", message="No")
    done = act.run(repo, "pull_request_target", opened, secrets={"GITHUB_TOKEN": reader})
    assert done.returncode and "`contents: write`" in done.stdout  # It cannot take the pass down.

    repo.git("switch", "-q", "main")
    _, *command = shlex.split(re.search(r"skillgate sign .*--ahead --change \w+", held)[0])
    assert repo.run(*command, "--key", alice.private, "--push").status == 0
    succeeds(act.run(repo, "push", {"ref": "refs/heads/main"}))
    assert alice.name in made.comment
    assert (state(), made.merges()) == ("success", True)
