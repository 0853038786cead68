"""The pre-commit hooks, the pre-receive recipe and the GitLab job, each run as its host would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import BRIEF, Repo, skill

ROOT = Path(__file__).parents[2]
GITLAB = yaml.safe_load((ROOT / "recipes/gitlab-ci.yml").read_text())
GITLAB_JOB = GITLAB["skillgate"]
EDIT = {BRIEF: skill(body="Summarise it in French.\n")}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("SKIP", "PRE_COMMIT_HOME"):
        monkeypatch.delenv(name, raising=False)


def attempt(repo, *command, **options):
    done = subprocess.run(command, cwd=repo.top, capture_output=True, text=True, **options)
    return done.returncode == 0, done.stdout + done.stderr


def use_hook(repo, hook):
    """The real manifest, with the skillgate that is already installed in place of a download."""
    source, manifest = Repo(repo.top.with_name("hooks")), ".pre-commit-hooks.yaml"
    revision = source.commit({manifest: (ROOT / manifest).read_text()})
    entry = {
        "repo": str(source.top),
        "rev": revision,
        "hooks": [{"id": hook, "language": "system"}],
    }
    repo.commit({".pre-commit-config.yaml": yaml.safe_dump({"repos": [entry]})})
    assert attempt(repo, "pre-commit", "install")[0]


def test_the_reporting_hook_shows_the_hold_and_lets_the_commit_through(repo):
    use_hook(repo, "skillgate")
    repo.write(EDIT)
    committed, output = attempt(repo, "git", "commit", "-am", "Edit")
    assert committed
    assert "HOLD" in output and "in French" in output


@pytest.mark.parametrize("how", [("-a",), ("--", BRIEF)])
@pytest.mark.parametrize("deleted", [False, True])
def test_the_holding_hook_sees_what_the_commit_would_hold(repo, how, deleted):
    use_hook(repo, "skillgate-hold")
    repo.write(EDIT)
    if deleted:
        (repo.top / BRIEF).unlink()
    committed, output = attempt(repo, "git", "commit", "-m", "Edit", *how)
    assert not committed and "HOLD" in output


def test_the_holding_hook_passes_unstaged_edits_by_and_signed_ones_through(repo, alice):
    use_hook(repo, "skillgate-hold")
    repo.write(EDIT | {"notes.txt": "Hello\n"})
    repo.git("add", "notes.txt")
    assert attempt(repo, "git", "commit", "-m", "Notes")[0]
    repo.git("add", BRIEF)
    repo.sign(alice, "--staged")
    assert "in French" in repo.git("show", f"HEAD:{BRIEF}")


def test_this_repositorys_own_configuration_is_valid(repo):
    assert attempt(repo, "pre-commit", "validate-config", ROOT / ".pre-commit-config.yaml")[0]


@pytest.fixture
def server(repo):
    bare = Repo(repo.top.with_name("server:1.git"), "--bare")
    repo.git("remote", "add", "origin", bare.top)
    repo.git("push", "-q", "origin", "main")
    shutil.copy(ROOT / "recipes/pre-receive", bare.top / "hooks")
    return bare


def push(repo, *refspecs):
    return attempt(repo, "git", "push", "origin", *refspecs)


def test_a_push_lands_only_once_it_is_signed(repo, server, alice):
    repo.commit(EDIT)
    assert push(repo, "change")[0]
    repo.commit({"skills/other/SKILL.md": skill("other")})
    pushed, output = push(repo, "change:main", "change:other")
    assert not pushed and "HOLD" in output and "in French" in output
    assert server.git("rev-parse", "main") == repo.git("rev-parse", "main")
    repo.sign(alice)
    assert push(repo, "change:main")[0]
    assert server.git("rev-parse", "main") == repo.git("rev-parse", "change")


@pytest.mark.parametrize(
    ("refspec", "why"), [("+main", "only moves forward"), (":main", "deleted")]
)
def test_a_gated_branch_is_not_rewound_or_deleted(repo, server, alice, refspec, why):
    repo.commit(EDIT)
    repo.sign(alice)
    assert push(repo, "change:main")[0]
    pushed, output = push(repo, refspec)
    assert not pushed and why in output


def test_every_name_of_a_gated_branch_is_gated(repo, server):
    assert push(repo, "main:release")[0]
    server.git("config", "--add", "skillgate.ref", "refs/heads/main")
    server.git("config", "--add", "skillgate.ref", "refs/heads/release")
    server.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    repo.commit(EDIT)
    for branch in ("release", "master"):
        pushed, output = push(repo, f"change:{branch}")
        assert not pushed and "HOLD" in output


@pytest.mark.parametrize("setting", [("program", "/missing/skillgate"), ("ref", "refs/heads/mian")])
def test_a_wrong_setting_lets_nothing_through(repo, server, setting):
    server.git("config", f"skillgate.{setting[0]}", setting[1])
    repo.commit(EDIT)
    pushed, output = push(repo, "change:main")
    assert not pushed and setting[1] in output


def run_gitlab_job(repo, server):
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")  # as a fork's own main could be
    variables = GITLAB_JOB["variables"] | {
        "CI_MERGE_REQUEST_PROJECT_URL": server.top.as_uri().removesuffix(".git"),
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_COMMIT_SHA": repo.git("rev-parse", "HEAD"),
    }
    return attempt(repo, "sh", "-ec", "\n".join(GITLAB_JOB["script"]), env=os.environ | variables)


def test_the_gitlab_job_takes_its_base_from_the_target_project(repo, server, alice):
    repo.commit(EDIT)
    passed, output = run_gitlab_job(repo, server)
    assert not passed and "HOLD" in output
    assert "French" in (repo.top / GITLAB_JOB["artifacts"]["paths"][0]).read_text()
    repo.sign(alice)
    assert run_gitlab_job(repo, server)[0]


def test_a_hermes_home_in_the_change_cannot_quote_the_hosts_secrets(repo, server, monkeypatch):
    with repo.on("main"):
        repo.append(".skillgate/policy.toml", '[hermes]\nhome = "home"\n')
    server.git("fetch", "-q", repo.top, "main:main")
    repo.git("merge", "-q", "main")
    repo.commit({"home/.env": "HERMES_HOME=/absent/${DEPLOY_KEY}\n"})
    monkeypatch.setenv("DEPLOY_KEY", "the-hosts-own-secret")
    for passed, output in (run_gitlab_job(repo, server), push(repo, "change:main")):
        assert not passed and "HOLD" in output
        assert "the-hosts-own-secret" not in output


def test_the_gitlab_recipe_puts_every_job_in_the_merge_requests_pipeline():
    """GitLab adds a job with no rules to that pipeline only if `workflow` names it."""
    first, duplicate, rest = GITLAB["workflow"]["rules"]
    assert [first] == GITLAB_JOB["rules"]
    assert "$CI_OPEN_MERGE_REQUESTS" in duplicate["if"] and duplicate["when"] == "never"
    assert rest == {"when": "always"}
