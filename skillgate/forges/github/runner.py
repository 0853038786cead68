"""What a GitHub Actions runner tells a step, and the files through which the step answers."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from skillgate.atomic import write_file
from skillgate.errors import StorageError, UsageError
from skillgate.forges.github.api import GitHub


@dataclass(frozen=True)
class Runner:
    event_name: str
    event_path: Path
    repository_url: str
    run_id: str
    temp: Path
    summary_path: Path
    output_path: Path
    github: GitHub = field(repr=False)

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> Self:
        def value(name: str) -> str:
            if not environ.get(name):
                raise UsageError(
                    f"{name} is not set, so this is not a step of the GitHub Action.",
                    "Everywhere else, use `skillgate check`.",
                )
            return environ[name]

        repository = value("GITHUB_REPOSITORY")
        return cls(
            event_name=value("GITHUB_EVENT_NAME"),
            event_path=Path(value("GITHUB_EVENT_PATH")),
            repository_url=f"{value('GITHUB_SERVER_URL')}/{repository}",
            run_id=value("GITHUB_RUN_ID"),
            temp=Path(value("RUNNER_TEMP")),
            summary_path=Path(value("GITHUB_STEP_SUMMARY")),
            output_path=Path(value("GITHUB_OUTPUT")),
            github=GitHub(value("GITHUB_API_URL"), repository, value("SKILLGATE_TOKEN")),
        )

    @property
    def run_url(self) -> str:
        return f"{self.repository_url}/actions/runs/{self.run_id}"

    def summarise(self, markdown: str) -> None:
        _append(self.summary_path, markdown)

    def set_output(self, name: str, line: str) -> None:
        _append(self.output_path, f"{name}={line}\n")

    def keep(self, files: Mapping[str, str]) -> Path:
        """Write files to a new folder that lasts until the job ends."""
        folder = Path(tempfile.mkdtemp(prefix="skillgate-reports-", dir=self.temp))
        for name, text in files.items():
            write_file(folder / name, text.encode())
        return folder


def _append(path: Path, text: str) -> None:
    try:
        with path.open("ab") as file:
            file.write(text.encode())
    except OSError as error:
        raise StorageError(
            f"Could not write {path}: {error.strerror}.", "Check the runner's free space."
        ) from error
