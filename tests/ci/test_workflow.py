import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from skillgate.errors import UsageError
from skillgate.forges.actions.workflow import PATH, PLACEHOLDER, write_github
from tests.support import Repo, require

ACTION = Path(__file__).parents[2] / "action.yml"
PINNED = "acme/skillgate@" + "a" * 40


def lint(repo):
    program = require(shutil.which("actionlint"), "actionlint")
    done = subprocess.run([program], cwd=repo.top, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_init_writes_a_workflow_that_actionlint_accepts(repo):
    assert repo.run("init", "--ci", "github").status == 0
    assert PLACEHOLDER in (repo.top / PATH).read_text()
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


def test_the_workflow_is_limited_to_the_gated_branch(tmp_path):
    repo = Repo(tmp_path / "repo", "-b", "c++")
    workflow = yaml.load(write_github(repo.top, PINNED).read_text(), yaml.BaseLoader)
    assert [trigger["branches"] for trigger in workflow["on"].values()] == [[r"c\+\+"]] * 2
    assert workflow["jobs"]["skillgate"]["steps"] == [{"uses": PINNED}]
    lint(repo)


def test_an_edited_workflow_is_not_overwritten(repo):
    path = write_github(repo.top, PINNED)
    with pytest.raises(UsageError, match="already exists"):
        write_github(repo.top)
    assert PINNED in path.read_text()


def test_a_tag_is_not_a_pin(repo):
    with pytest.raises(UsageError, match="does not pin"):
        write_github(repo.top, "acme/skillgate@v1")
