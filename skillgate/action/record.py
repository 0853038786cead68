"""The run of the action that follows a merge, and records its reviews."""

import os
import tempfile
from pathlib import Path

from skillgate.analysis.analyser import ANALYSER
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.atomic import write_file
from skillgate.core.errors import UsageError
from skillgate.repo.forges.actions.runner import Runner
from skillgate.repo.forges.recording import record_reviews

_EVENTS = ("push", "workflow_dispatch", "schedule")


def record(runner: Runner, branch: str) -> str:
    """Record what was merged into a branch, and return a sentence or two on what was done."""
    if runner.event_name not in _EVENTS:
        raise UsageError(
            f"A {runner.event_name} event may be a pull request's, which must not get the key.",
            "Record in a workflow of its own, as `skillgate init --recorder` writes it.",
        )
    if not (secret := os.environ.pop("SKILLGATE_RECORD_KEY", "").strip()):
        raise UsageError(
            "The input record-key is empty.",
            'Put the private key in the environment "skillgate-record", as SKILLGATE_RECORD_KEY.',
        )
    with tempfile.TemporaryDirectory("-skillgate", dir=runner.temp) as folder:
        file = Path(folder, "record-key")
        # A secret that was pasted may have lost its last newline, or gained carriage returns.
        write_file(file, "".join(f"{line}\n" for line in secret.splitlines()).encode(), 0o600)
        key = SigningKey.find(str(file))
        recorded = record_reviews(runner.forge, runner.repository_url, branch, key, ANALYSER)
    return " ".join(recorded.sentences())
