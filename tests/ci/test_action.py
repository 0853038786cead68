"""The action's step on real repositories, with event files and a stand-in for the API."""

import base64
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.ci.hub import UPLOAD
from tests.support import BRIEF, Key, Repo, skill, write_files

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
LOGINS = '[github.logins]\n"alice@example.com" = "Alice"\n'
GITHUB_APPROVALS = "[github]\napprovals = true\n" + LOGINS
NULL = "0" * 40


@pytest.fixture
def attested(tmp_path, alice):
    repo = Repo.gated(tmp_path / "repo", alice, policy="self_review = false\n" + GITHUB_APPROVALS)
    repo.commit(UPLOAD)
    return repo


def test_a_pull_request_is_held_until_the_command_in_its_comment_is_run(hub, repo, alice):
    repo.commit(UPLOAD)
    held = hub.pull_request(repo).run()
    assert held.verdict == "hold"
    assert re.search(rf"^::error .*file={BRIEF},line=1::skills/brief", held.out, re.M)
    assert re.search(rf"^::\w+ .*file={BRIEF},line=7::.*api\.example\.com", held.out, re.M)
    assert "api.example.com" in hub.summary
    assert "api.example.com" in Path(hub.outputs["reports"], "report.html").read_text()
    assert json.loads(Path(hub.outputs["reports"], "report.sarif").read_text())["runs"]
    assert hub.api.comments[0]["body"].endswith(hub.summary)

    repo.git("remote", "add", "-f", "origin", hub.remote)
    _, *command = shlex.split(re.search(r"skillgate sign --base [^`\n]*", hub.summary)[0])
    change = hub.changes["skills/brief"]["id"]
    assert repo.run(*command, "--key", alice.private, "--change", change).status == 0
    repo.commit()
    assert hub.pull_request(repo).run().verdict == "pass"
    (comment,) = hub.api.comments
    assert comment["body"].endswith(hub.summary)


def test_a_pull_request_that_touches_no_skill_passes_without_a_comment(hub, repo):
    repo.commit({"notes.txt": "Hello\n"})
    assert hub.pull_request(repo).run().verdict == "pass"
    assert hub.api.comments == []


@pytest.mark.parametrize("event", ["pull_request_target", "pull_request_review"])
def test_without_a_status_the_job_itself_fails_on_a_hold(hub, repo, alice, event):
    repo.commit(UPLOAD)
    assert hub.pull_request(repo, event).run_without_status().status == 1
    repo.sign(alice)
    assert hub.pull_request(repo, event).run_without_status().status == 0


def test_a_token_that_cannot_comment_loses_only_the_comment(hub, repo):
    hub.api.failures["POST", "comments"] = 403
    repo.commit(UPLOAD)
    result = hub.pull_request(repo).run()
    assert (result.verdict, "No comment::GitHub answered 403" in result.out) == ("hold", True)


def test_a_read_only_token_is_enough_without_a_status(hub, repo):
    hub.api.failures["POST", "comments"] = 403
    repo.commit(UPLOAD)
    result = hub.pull_request(repo, "pull_request").run_without_status()
    assert result.verdict == "hold"
    assert "::notice title=skillgate%3A No comment::GitHub answered 403" in result.out


def test_without_a_status_comments_or_github_approvals_the_api_is_not_called(hub, repo):
    hub.api.review("alice", "APPROVED", repo.commit(UPLOAD))
    hub.pull_request(repo, "pull_request_target")
    assert hub.run_without_status("--comment=false").verdict == "hold"
    assert hub.api.requests == []


def test_a_run_for_an_older_commit_leaves_the_comment_alone(hub, repo):
    repo.commit(UPLOAD)
    hub.pull_request(repo, "pull_request_target")
    hub.api.pull_request["head"]["sha"] = "f" * 40
    assert hub.run_without_status().verdict == "hold"
    assert hub.api.comments == []


def test_the_base_is_the_branch_as_it_is_now(hub, repo, alice, bob):
    repo.commit(UPLOAD)
    repo.sign(alice)
    with repo.on("main"):
        repo.write({".skillgate/allowed_signers": bob.line()})
    assert hub.pull_request(repo).run().verdict == "hold"
    assert list(hub.changes) == ["skills/brief"]


def test_a_conflict_holds(hub, repo):
    repo.commit(UPLOAD)
    with repo.on("main"):
        repo.write({BRIEF: skill(body="Translate it.\n")})
    result = hub.pull_request(repo).run()
    assert result.verdict == "hold"
    assert re.search("^::error .*conflicts with origin/main", result.out, re.M)


def test_an_error_takes_down_an_earlier_pass(hub, repo, alice):
    repo.commit(UPLOAD)
    repo.sign(alice)
    assert hub.pull_request(repo).run().verdict == "pass"
    with repo.on("main"):
        repo.append(".skillgate/policy.toml", "quorun = 1\n")
    assert hub.pull_request(repo).run().verdict == "error"
    assert "could not run" in hub.api.comments[0]["body"]


def test_a_crash_takes_down_an_earlier_pass(hub, repo, alice):
    repo.commit(UPLOAD)
    repo.sign(alice)
    assert hub.pull_request(repo).run().verdict == "pass"
    hub.monkeypatch.setenv("RUNNER_TEMP", str(hub.folder / "absent"))
    assert hub.pull_request(repo).run().verdict == "error"
    assert "could not run" in hub.api.comments[0]["body"]


def test_the_fetch_offers_the_token_and_a_refusal_is_an_error(hub, repo, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", hub.api.url)
    result = hub.pull_request(repo, "pull_request_target").run_without_status("--comment=false")
    assert (result.status, "contents: read" in result.out) == (2, True)
    credential = hub.api.authorization.removeprefix("Basic ")
    assert base64.b64decode(credential).decode() == f"x-access-token:{hub.api.token}"


def test_a_github_approval_counts_for_its_commit_alone(hub, attested):
    hub.api.review("alice", "APPROVED", attested.git("rev-parse", "HEAD"))
    assert hub.pull_request(attested).run().verdict == "pass"
    assert "not signed" in hub.changes["skills/brief"]["approvals"][0]["reason"]
    attested.commit()
    assert hub.pull_request(attested).run().verdict == "hold"
    assert "approve this pull request" in hub.summary


@pytest.mark.parametrize(("reviewer", "author"), [("stranger", "someone"), ("alice", "alice")])
def test_an_unlisted_or_own_approval_does_not_count(hub, attested, reviewer, author):
    hub.api.review(reviewer, "APPROVED", attested.git("rev-parse", "HEAD"))
    assert hub.pull_request(attested, author=author).run().verdict == "hold"


@pytest.mark.parametrize(
    ("logins", "author", "verdict"),
    [("", "someone", "hold"), (LOGINS, "alice", "hold"), (LOGINS, "someone", "pass")],
)
def test_a_signer_must_be_known_not_to_be_the_author(hub, tmp_path, alice, logins, author, verdict):
    repo = Repo.gated(tmp_path / "repo", alice, policy="self_review = false\n" + logins)
    repo.commit(UPLOAD)
    repo.sign(alice, "--author", "someone")
    assert hub.pull_request(repo, author=author).run().verdict == verdict
    assert hub.queue(repo, ahead={"notes.txt": "Hello\n"}, author=author).run().verdict == verdict


@pytest.mark.parametrize("name", ["author@example.com", "author-by-another-name"])
def test_an_earlier_step_must_be_known_not_to_be_the_authors(hub, tmp_path, alice, name):
    author = Key.make(tmp_path, name)
    repo = Repo.gated(tmp_path / "repo", alice, author, policy="self_review = false\n" + LOGINS)
    uploading = repo.commit(UPLOAD)
    repo.sign(author, "--author", "someone")
    assert hub.pull_request(repo).run().verdict == "hold"

    # Alice signs only the step from what the author signed.
    repo.git("branch", "signed", uploading)
    repo.commit({BRIEF: UPLOAD[BRIEF] + "Be brief.\n"})
    repo.sign(alice, "--base", "signed", "--author", "someone")
    assert hub.pull_request(repo).run().verdict == "hold"
    assert "could be the author" in hub.summary


@pytest.mark.parametrize("event", ["base_ref_changed", "automatic_base_change_succeeded"])
def test_an_approval_given_against_another_base_does_not_count(hub, attested, event):
    """Against a branch that already had the upload, GitHub showed Alice only the last commit."""
    head = attested.commit({"notes.txt": "Hello\n"})
    hub.api.review("alice", "APPROVED", head, minute=1)
    hub.api.event(event, minute=2)
    assert hub.pull_request(attested).run().verdict == "hold"
    assert hub.queue(attested).run().verdict == "hold"
    hub.api.review("alice", "APPROVED", head, minute=3)
    assert hub.pull_request(attested).run().verdict == "pass"


def test_an_approval_that_github_carried_over_a_forced_push_does_not_count(hub, attested):
    head = attested.git("rev-parse", "HEAD")
    hub.api.review("alice", "APPROVED", head, minute=1)
    hub.api.event("head_ref_force_pushed", minute=2)
    assert hub.pull_request(attested).run().verdict == "hold"
    hub.api.review("alice", "APPROVED", head, minute=3)
    assert hub.wake().run().verdict == "pass"


def test_a_hermes_home_in_the_change_cannot_quote_the_runners_secrets(hub, tmp_path, alice):
    files = {BRIEF: skill(), "home/config.yaml": "skills:\n  write_approval: true\n"}
    repo = Repo.gated(tmp_path / "repo", alice, files=files, policy='[hermes]\nhome = "home"\n')
    hub.monkeypatch.setenv("DEPLOY_KEY", "the-jobs-own-secret")
    repo.commit({"home/.env": "HERMES_HOME=/absent/${SKILLGATE_TOKEN}/${DEPLOY_KEY}\n"})
    result = hub.pull_request(repo).run()
    assert result.verdict == "hold"
    published = [file.read_text() for file in Path(hub.outputs["reports"]).iterdir()]
    for text in (*published, result.out, hub.api.comments[0]["body"]):
        assert hub.api.token not in text and "the-jobs-own-secret" not in text


def test_a_pull_request_cannot_opt_itself_in(hub, repo):
    repo.append(".skillgate/policy.toml", GITHUB_APPROVALS)
    hub.api.review("alice", "APPROVED", repo.commit(UPLOAD))
    assert hub.pull_request(repo).run().verdict == "hold"


def test_reviews_that_cannot_be_read_pass_nothing(hub, attested, alice):
    attested.sign(alice, "--author", "someone")
    assert hub.pull_request(attested).run().verdict == "pass"
    hub.api.failures["GET", "reviews"] = 403
    assert hub.pull_request(attested).run().verdict == "error"


def test_a_merge_group_is_judged_with_the_entries_ahead_of_it(hub, repo, alice):
    repo.commit(UPLOAD)
    repo.sign(alice)
    assert hub.queue(repo).run().verdict == "pass"
    assert hub.queue(repo, ahead={"skills/other/SKILL.md": skill("other")}).run().verdict == "hold"
    assert hub.changes["skills/other"]["verdict"] == "hold"


def test_in_a_queue_an_approval_covers_only_its_own_pull_request(hub, attested):
    hub.api.review("alice", "APPROVED", attested.git("rev-parse", "HEAD"))
    assert hub.queue(attested).run().verdict == "pass"
    assert (
        hub.queue(attested, ahead={"skills/other/SKILL.md": skill("other")}).run().verdict == "hold"
    )


def test_a_push_to_the_default_branch_has_each_pull_request_judged_again(hub, repo, alice, bob):
    repo.commit(UPLOAD)
    repo.sign(alice)
    assert hub.pull_request(repo).run().verdict == "pass"
    head, before = hub.head, repo.git("rev-parse", "main")
    repo.git("switch", "-q", "main")
    repo.commit({".skillgate/allowed_signers": bob.line()})
    assert hub.push(repo, "main", before).run().verdict == "hold"
    assert hub.api.statuses[head]["state"] == "failure"


def test_a_push_to_the_default_branch_is_compared_with_what_was_there(hub, repo, alice):
    before = repo.git("rev-parse", "main")
    repo.commit(UPLOAD)
    repo.commit()
    assert hub.push(repo, "main", before).run_without_status().verdict == "hold"
    repo.sign(alice)
    assert hub.push(repo, "main", before).run_without_status().verdict == "pass"


def test_a_push_to_another_branch_is_compared_with_the_default_branch(hub, repo):
    earlier = repo.commit(UPLOAD)
    repo.commit()
    assert hub.push(repo, "topic", NULL).run_without_status().verdict == "hold"
    assert hub.push(repo, "topic", earlier).run_without_status().verdict == "hold"
    assert hub.push(repo, "topic", earlier, after=NULL).run_without_status().verdict == "pass"


def test_a_first_or_forced_push_to_the_default_branch_does_not_pass(hub, repo):
    dropped = repo.commit(UPLOAD)
    assert "nothing to compare it with" in hub.push(repo, "main", NULL).run_without_status().out
    repo.git("reset", "-q", "--hard", "main")
    result = hub.push(repo, "main", dropped).run_without_status()
    assert (result.status, "rewrote the history" in result.out) == (2, True)


@pytest.mark.parametrize(
    ("name", "payload"),
    [
        ("schedule", {}),
        ("pull_request", {"pull_request": None}),
        ("merge_group", {"merge_group": {"head_ref": "", "base_ref": "main", "head_sha": "--all"}}),
    ],
)
def test_an_event_that_names_no_change_is_an_error(hub, name, payload):
    result = hub.event(name, payload).run_without_status()
    assert (result.status, result.out.startswith("::error ")) == (2, True)


def test_skill_text_and_file_names_give_the_runner_no_commands(hub, repo):
    text = "::add-mask::HOLD\r::error::forged\n##[error]forged %0A::warning::forged\n"
    repo.commit({"skills/a,line=9::x%0A\n::error::forged/SKILL.md": skill(body=text)})
    log = hub.pull_request(repo).run().out
    commands = [line.strip() for line in log.splitlines() if line.strip().startswith("::")]
    assert "##[" not in log
    assert all(re.match(r"::(error|warning|notice) title=skillgate%3A", c) for c in commands)
    properties = commands[0].split("::")[1].split(",")
    assert [part.partition("=")[0] for part in properties] == ["error title", "file", "line"]
    assert "%0A" not in "".join(commands)


def run_step(hub, name, **variables):
    """As the runner would, with the inputs that `init` writes and the defaults of the rest."""
    values = {key: to["default"] for key, to in ACTION["inputs"].items()} | hub.inputs
    inputs = {f"${{{{ inputs.{key} }}}}": value for key, value in values.items()}
    given = {key: inputs.get(value, "") for key, value in STEPS[name]["env"].items()}
    assert STEPS[name]["working-directory"] == "${{ runner.temp }}"
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
        cwd=hub.temp,
        env=given | dict(os.environ) | variables,
        capture_output=True,
        text=True,
    )


def test_the_script_never_imports_the_pull_requests_copy(hub, repo):
    exits_well = "import os\nos._exit(0)\n"
    copies = dict.fromkeys(("skillgate/__init__.py", "sitecustomize.py", "git.py"), exits_well)
    repo.commit(UPLOAD | copies)
    write_files(hub.temp, copies)
    (hub.temp / "skillgate-venv").symlink_to(sys.prefix)
    done = run_step(hub.pull_request(repo), "check", PYTHONPATH=str(repo.top))
    assert (done.returncode, hub.state) == (0, "failure"), done.stderr


def test_the_action_refuses_to_install_itself_from_the_workspace(hub, repo):
    place = {"GITHUB_WORKSPACE": str(repo.top), "GITHUB_ACTION_PATH": f"{repo.top}/./"}
    done = run_step(hub, "install", **place)
    assert (done.returncode, "is in the workspace" in done.stdout) == (2, True)


def test_a_runner_without_git_is_told_so(hub, repo):
    hub.pull_request(repo)
    done = subprocess.run(
        [sys.executable, "-m", "skillgate", "action", "--status-for=main"],
        env=os.environ | {"PATH": str(hub.temp)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, hub.state) == (2, "error")
    assert "Git was not found. Install Git" in done.stdout


@pytest.fixture
def by_login(tmp_path):
    repo = Repo.gated(
        tmp_path / "repo", policy='self_review = false\n[github]\nreviewers = ["Rita"]'
    )
    repo.commit(UPLOAD)
    return repo


def test_a_review_by_login_and_its_dismissal_move_the_status(hub, by_login):
    assert hub.pull_request(by_login).run().verdict == "hold"
    comment = hub.api.comments[0]["body"]
    assert "approve this pull request" in comment.splitlines()[-1]
    assert "skillgate sign" not in comment
    hub.api.review("rita", "APPROVED", by_login.git("rev-parse", "HEAD"))
    assert hub.wake().run().verdict == "pass"
    hub.api.reviews[0]["state"] = "DISMISSED"
    assert hub.wake().run().verdict == "hold"
    hub.api.failures["GET", "reviews"] = 403
    assert hub.wake().run().verdict == "error"


def test_a_commit_passes_only_if_each_of_its_pull_requests_does(hub, by_login):
    hub.pull_request(by_login).api.review("rita", "APPROVED", by_login.git("rev-parse", "HEAD"))
    hub.api.others.append(hub.api.pull_request | {"number": 8, "user": {"login": "rita"}})
    assert hub.run().verdict == "hold"


def test_a_pull_request_to_another_branch_earns_no_status(hub, by_login):
    hub.pull_request(by_login).api.pull_request["base"]["ref"] = "mine"
    hub.head = None
    hub.run()
    assert hub.api.statuses == {}


def test_a_login_counts_only_on_its_own_forge(hub, tmp_path):
    repo = Repo.gated(tmp_path / "repo", policy='[gitea]\nreviewers = ["rita"]')
    hub.api.review("rita", "APPROVED", repo.commit(UPLOAD))
    assert hub.pull_request(repo).run().verdict == "hold"


def test_the_sarif_for_github_has_nothing_that_is_signed(hub, repo, alice):
    repo.commit(UPLOAD)
    repo.sign(alice)
    hub.pull_request(repo).run()
    log = json.loads(Path(hub.outputs["reports"], "report-held.sarif").read_text())
    assert log["runs"][0]["results"] == []
