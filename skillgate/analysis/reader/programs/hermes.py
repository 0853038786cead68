"""Hermes as the reader.

Its one-shot commands take the text as an argument, which other users can see, and they store the
conversation. So its own Python runs `inside_hermes.py`, which asks its model and starts no agent.
"""

import json
from pathlib import Path

from skillgate.analysis.reader.programs import inside_hermes
from skillgate.analysis.reader.programs.program import Program
from skillgate.analysis.reader.question import PROMPT, ReaderError

_FAILURES = {
    inside_hermes.UNKNOWN_VERSION: (
        "this version of Hermes cannot be asked without starting its agent, so nothing was sent: "
        "update skillgate, or choose another reader"
    ),
    inside_hermes.NO_LOGIN: "Hermes is not logged in, or has no model: run `hermes model`",
    inside_hermes.NOT_A_MODEL: (
        "Hermes is set to ask other agents, whose tools cannot be switched off, so nothing was "
        "sent: choose another reader"
    ),
}


class Hermes(Program):
    command, title = "hermes", "Hermes"

    def answer(self, scratch: Path, text: str) -> str:
        reply = scratch / "reply.txt"
        request = {"model": self.model, "prompt": PROMPT, "text": text, "reply": str(reply)}
        command: list[str | Path] = [self._python(), "-I", inside_hermes.__file__]
        self.run(command, scratch, self.environment, json.dumps(request))
        return reply.read_text("utf-8")

    def failure(self, status: int, said: str) -> ReaderError:
        if status in _FAILURES:
            return ReaderError(_FAILURES[status], is_lasting=True)
        return super().failure(status, said)

    def _python(self) -> Path:
        """Find Hermes's Python: beside its command, or where its installer puts it."""
        installed = self.user_home / ".hermes/hermes-agent/venv"
        for environment in (self.path.resolve().parent.parent, installed):
            if (environment / "pyvenv.cfg").is_file():
                return environment / "bin/python"
        raise ReaderError(
            "the virtual environment of Hermes was not found: put its bin folder first on PATH",
            is_lasting=True,
        )
