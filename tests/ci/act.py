"""The real runner `act`, on this host with no Docker, and with nothing to download."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from skillgate.repo.forges.actions.workflow import PLACEHOLDER
from tests.support import require, write_files

ROOT = Path(__file__).parents[2]
# What stands in for each action of a third party. Both keep to the inputs and outputs that we use.
STAND_INS = {
    "actions/setup-python": {
        "inputs": {"python-version": {}, "update-environment": {}},
        "outputs": {"python-path": {"value": "${{ steps.only.outputs.path }}"}},
        "run": 'echo "path=$TEST_PYTHON" >>"$GITHUB_OUTPUT"',
    },
    "actions/upload-artifact": {
        "inputs": {"name": {}, "path": {}, "overwrite": {}},
        "run": 'mkdir -p "$TEST_ARTIFACTS" && cp -r "${{ inputs.path }}"/* "$TEST_ARTIFACTS"',
    },
}


def local_actions(folder):
    """Copy our action as a forge would serve it. Return each `uses:` with its local folder."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    names = (n for n in listed.decode().splitlines() if not n.startswith(("tests/", "benchmarks/")))
    files = {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}
    actions = {PLACEHOLDER: write_files(folder / "skillgate", files)}
    for step in yaml.safe_load(files["action.yml"])["runs"]["steps"]:
        if name := step.get("uses", "").partition("@")[0]:
            action = dict(STAND_INS[name], name=name, description="A stand-in")
            only = {"id": "only", "shell": "bash", "run": action.pop("run")}
            action["runs"] = {"using": "composite", "steps": [only]}
            actions[step["uses"]] = write_files(folder / name, {"action.yml": yaml.dump(action)})
    return actions


class Act:
    """Runs a repository's workflows against the forge that the environment names."""

    def __init__(self, folder, actions):
        self.program = require(shutil.which("act"), "act")
        self.folder, self.actions, self.artifacts = folder, actions, folder / "artifacts"

    def run(self, repo, event, payload, workflow="skillgate.yml", secrets=(), **variables):
        """Run main's copy of a workflow. By default the runner has skillgate already."""
        (path,) = repo.git("ls-tree", "-r", "--name-only", "main", *self._paths(workflow)).split()
        files = {f"checkout/{path}": repo.git("show", f"main:{path}") + "\n"}
        write_files(self.folder, files | {"event.json": json.dumps(payload)})
        forge = ("GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_REPOSITORY")
        variables = {name: os.environ[name] for name in forge} | {
            "SKILLGATE_VENV": sys.prefix,
            "TEST_ARTIFACTS": self.artifacts,
            "TEST_PYTHON": sys.executable,
            **variables,
        }
        secrets = {"GITHUB_TOKEN": os.environ["SKILLGATE_TOKEN"], **dict(secrets)}
        server = variables["GITHUB_SERVER_URL"]  # where act would look for an action
        command = [
            *(self.program, event, "--eventpath", self.folder / "event.json", "--workflows", path),
            *("--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--action-offline-mode", "--action-cache-path", self.folder / "cache"),
            *("--no-cache-server", "--cache-server-addr", "127.0.0.1"),
            *("--artifact-server-addr", "127.0.0.1"),
            *(f"--local-repository={server}/{name}={at}" for name, at in self.actions.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
        ]
        ours = ("GITHUB_", "RUNNER_", "SKILLGATE_")  # These must come from the runner.
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {
            "ACT_DISABLE_VERSION_CHECK": "1",
            "DOCKER_HOST": f"unix://{self.folder}/no-docker",
        }
        return subprocess.run(
            command,
            cwd=self.folder / "checkout",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    @staticmethod
    def _paths(workflow):
        return (f".{forge}/workflows/{workflow}" for forge in ("github", "gitea"))
