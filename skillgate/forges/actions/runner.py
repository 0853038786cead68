"""What a GitHub Actions runner tells a step, and the files through which the step answers."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from skillgate.atomic import write_file
from skillgate.errors import StorageError, UsageError
from skillgate.forges.github import GitHub


class Runner:
    def __init__(self) -> None:
        repository = _variable("GITHUB_REPOSITORY")
        self.event_name = _variable("GITHUB_EVENT_NAME")
        self.event_path = Path(_variable("GITHUB_EVENT_PATH"))
        self.repository_url = f"{_variable('GITHUB_SERVER_URL')}/{repository}"
        self.run_url = f"{self.repository_url}/actions/runs/{_variable('GITHUB_RUN_ID')}"
        self.temp = Path(_variable("RUNNER_TEMP"))
        self._summary = Path(_variable("GITHUB_STEP_SUMMARY"))
        self._output = Path(_variable("GITHUB_OUTPUT"))
        self.github = GitHub(_variable("GITHUB_API_URL"), repository, _variable("SKILLGATE_TOKEN"))

    def summarise(self, markdown: str) -> None:
        _append(self._summary, markdown)

    def set_output(self, name: str, line: str) -> None:
        _append(self._output, f"{name}={line}\n")

    def keep(self, files: Mapping[str, str]) -> Path:
        """Write files to a new folder that lasts until the job ends."""
        folder = Path(tempfile.mkdtemp(prefix="skillgate-reports-", dir=self.temp))
        for name, text in files.items():
            write_file(folder / name, text.encode())
        return folder


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise UsageError(
            f"{name} is not set, so this is not a step of the GitHub Action.",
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
