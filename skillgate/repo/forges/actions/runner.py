"""What a runner tells a step, and the files through which the step answers."""

import os
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from skillgate.core.atomic import write_file
from skillgate.core.errors import StorageError, UsageError
from skillgate.repo.forges.locating import KINDS


class Runner:
    """The job that the step runs in. Every forge's runner describes it in GitHub's variables."""

    def __init__(self, forge: str) -> None:
        kind, repository = KINDS[forge], _variable("GITHUB_REPOSITORY")
        self.event_name = _variable("GITHUB_EVENT_NAME")
        self.event_path = Path(_variable("GITHUB_EVENT_PATH"))
        self.repository_url = f"{_variable('GITHUB_SERVER_URL').rstrip('/')}/{repository}"
        self.run_url = f"{self.repository_url}/actions/runs/{_variable(kind.run_variable)}"
        self.temp = Path(_variable("RUNNER_TEMP"))
        self._summary = Path(_variable("GITHUB_STEP_SUMMARY"))
        self._output = Path(_variable("GITHUB_OUTPUT"))
        self.forge = kind(_variable("GITHUB_API_URL"), repository, _variable("SKILLGATE_TOKEN"))

    def summarise(self, markdown: str) -> None:
        _append(self._summary, markdown)

    def set_output(self, name: str, line: str) -> None:
        _append(self._output, f"{name}={line}\n")

    def keep(self, files: Mapping[str, str]) -> None:
        """Write files to the folder that the output `reports` names. It lasts for the job."""
        for name, text in files.items():
            write_file(self._reports / name, text.encode())

    @cached_property
    def _reports(self) -> Path:
        folder = tempfile.mkdtemp(prefix="skillgate-reports-", dir=self.temp)
        self.set_output("reports", folder)
        return Path(folder)


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise UsageError(
            f"{name} is not set, so this is not a step of a workflow.",
            "Everywhere else, use `skillgate check`.",
        )
    return value


def _append(path: Path, text: str) -> None:
    try:
        with path.open("ab") as file:
            file.write(text.encode())
    except OSError as error:
        raise StorageError(
            f"Could not write {path}: {error.strerror}.", "Check the runner's free space."
        ) from error
