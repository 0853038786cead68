import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from skillgate.core.errors import UsageError
from skillgate.repo.forges.actions.workflow import PLACEHOLDER, write, write_recorder
from tests.support import Repo, require, write_files

ACTION = Path(__file__).parents[2] / "action.yml"
PATH = ".github/workflows/skillgate.yml"
PINNED = "acme/skillgate@" + "a" * 40


def lint(repo):
    program = require(shutil.which("actionlint"), "actionlint")
    done = subprocess.run([program], cwd=repo.top, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_init_writes_a_workflow_that_actionlint_accepts(repo):
    assert repo.run("init", "--ci", "github").status == 0
    assert PLACEHOLDER in (repo.top / PATH).read_text()
    lint(repo)


def test_actionlint_accepts_the_workflow_that_records(repo):
    write_recorder(repo.top, PINNED)
    lint(repo)


def test_actionlint_accepts_the_action_and_its_steps(repo):
    """actionlint reads an action's metadata when it is used, and steps only in a workflow."""
    action = yaml.safe_load(ACTION.read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": [*action["runs"]["steps"], {"uses": "./"}]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    repo.write({"action.yml": ACTION.read_text(), PATH: yaml.safe_dump(workflow)})
    lint(repo)


def test_the_action_pins_what_it_uses_and_puts_no_expression_in_a_script():
    for step in yaml.safe_load(ACTION.read_text())["runs"]["steps"]:
        assert (
            "${{" not in step["run"] if "run" in step else re.search("@[0-9a-f]{40}$", step["uses"])
        )


def test_the_action_installs_the_pinned_build_backend():
    project = tomllib.loads(ACTION.with_name("pyproject.toml").read_text())
    (backend,) = (re.match(r"[\w-]+", entry)[0] for entry in project["build-system"]["requires"])
    assert f"pinned {backend}\n" in ACTION.read_text()
    assert f"\n{backend}==" in ACTION.with_name("constraints.txt").read_text()


def test_the_workflow_is_limited_to_the_gated_branch_and_needs_no_blocked_trigger(tmp_path):
    repo = Repo(tmp_path / "repo", "-b", "c++")
    files = write(repo.top, "github", PINNED)
    judge, news = (yaml.load(path.read_text(), yaml.BaseLoader) for path in files)
    assert judge["on"]["push"]["branches"] == [r"c\+\+"]
    assert judge["on"]["workflow_run"]["workflows"] == [news["name"]]
    assert "pull_request_target" not in {*judge["on"], *news["on"]}
    assert judge["jobs"]["judge"]["steps"] == [{"uses": PINNED, "with": {"status-for": "c++"}}]
    lint(repo)


def test_an_edited_workflow_is_not_overwritten(repo):
    path, _ = write(repo.top, "github", PINNED)
    with pytest.raises(UsageError, match="already exists"):
        write(repo.top, "github", PLACEHOLDER)
    assert PINNED in path.read_text()


@pytest.mark.parametrize(
    ("url", "forge", "action"),
    [
        ("https://github.com/acme/skillgate.git", "github", PINNED),
        ("ssh://git@github.com/acme/skillgate", "github", PINNED),
        ("https://git.example.com/acme/skillgate", "github", PLACEHOLDER),
        (
            "https://a:b@git.example.com/acme/skillgate",
            "gitea",
            f"https://git.example.com/{PINNED}",
        ),
        ("file:///home/acme/skillgate", "forgejo", PLACEHOLDER),
    ],
)
def test_init_names_the_commit_that_pip_installed(repo, tmp_path, monkeypatch, url, forge, action):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "a" * 40}})
    site = write_files(tmp_path / "site", {"skillgate_review-1.dist-info/direct_url.json": origin})
    monkeypatch.syspath_prepend(site)
    assert repo.run("init", "--ci", forge).status == 0
    assert f"uses: {action}\n" in (repo.top / f".{forge}/workflows/skillgate.yml").read_text()


def test_reviewers_by_login_are_added_listed_and_removed(tmp_path):
    repo = Repo(tmp_path / "repo")
    assert repo.run("init", "--login", "rita", "--ci", "github").status == 0
    assert repo.run("reviewer", "remove", "--login", "rita").status == 2
    assert repo.run("reviewer", "add", "--login", "sam").status == 0
    assert "one login to two" in repo.run("reviewer", "add", "--login", "Sam").err
    assert repo.run("reviewer", "remove", "--login", "rita").status == 0
    assert repo.run("reviewer", "list").out == "sam  approves as sam on GitHub\n"
    assert "# skillgate's policy" in (repo.top / ".skillgate/policy.toml").read_text()


@pytest.mark.parametrize(
    ("forge", "existing", "chosen"),
    [
        ("gitea", [".github"], ".github"),
        ("gitea", [".github", ".gitea"], ".gitea"),
        ("gitea", [".forgejo"], ".gitea"),
        ("forgejo", [".github"], ".github"),
        ("forgejo", [".github", ".gitea"], ".gitea"),
        ("forgejo", [".github", ".forgejo"], ".forgejo"),
        ("github", [".gitea"], ".github"),
    ],
)
def test_the_workflow_joins_those_that_the_forge_reads(repo, forge, existing, chosen):
    repo.commit({f"{folder}/workflows/tests.yml": "on: push\n" for folder in existing})
    (repo.top / f".{forge}/workflows").mkdir(parents=True, exist_ok=True)  # Git keeps no such one.
    assert repo.run("init", "--ci", forge).status == 0
    assert list(repo.top.glob("*/*/skillgate.yml")) == [
        repo.top / chosen / "workflows/skillgate.yml"
    ]


def test_init_names_an_earlier_workflow_that_hides_the_projects_own(repo):
    ours = ".gitea/workflows/skillgate.yml"
    repo.commit({ours: "on: push\n", ".github/workflows/tests.yml": "on: push\n"})
    assert f"git rm {ours}" in repo.run("init", "--ci", "gitea").err
    repo.git("rm", "-q", ours)
    assert repo.run("init", "--ci", "gitea").status == 0
    assert (repo.top / PATH).exists()


@pytest.mark.parametrize("forge", ["github", "gitea", "forgejo"])
def test_each_workflow_that_init_writes_is_gated(repo, forge):
    with repo.on("main"):
        files = write(repo.top, forge, PINNED)
    repo.git("merge", "-q", "main")
    for path in files:
        path.write_text("on: push\n")
    assert set(repo.changes()) == {path.relative_to(repo.top).as_posix() for path in files}


def test_an_openpgp_key_in_gits_settings_is_not_taken_for_a_file(repo, tmp_path, alice):
    new = Repo(tmp_path / "new")
    repo.commit({"skills/brief/notes.md": "Hello\n"})
    change = repo.changes()["skills/brief"]["id"]
    commands = {new: ("init", "--reviewer", alice.name), repo: ("sign", "--change", change)}
    for each, command in commands.items():
        each.git("config", "user.signingkey", "3AA5C34371567BD2")
        refused = each.run(*command).err
        assert "OpenPGP" in refused and "--key FILE" in refused
        each.git("config", "user.signingkey", alice.private)
        assert each.run(*command).status == 0
