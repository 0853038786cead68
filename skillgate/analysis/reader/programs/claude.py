"""Claude Code as the reader.

It runs in its own home, since its login may be in the system's keychain under that home's name.
It needs no rehearsal: `--tools` lists what is allowed, and an unknown flag stops it.
"""

import json
from pathlib import Path

from skillgate.analysis.reader.programs.program import PROMPT_FILE, Program

_OPTIONS = (
    "--print",
    "--output-format=json",
    "--safe-mode",  # no instructions, memory, skills, plugins, hooks or MCP servers
    "--setting-sources=user",  # for the login and the model
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-chrome",
    "--no-session-persistence",
    "--permission-mode=dontAsk",
)
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",  # It runs at the server, and --tools leaves it on.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
# The `env` of the user's settings outranks the process's, and this outranks both.
_SETTINGS = {"disableAllHooks": True, "language": "", "env": _SWITCHES}


class Claude(Program):
    command, title = "claude", "Claude Code"

    def answer(self, scratch: Path, text: str) -> str:
        options = [
            *_OPTIONS,
            f"--settings={json.dumps(_SETTINGS)}",
            f"--system-prompt-file={scratch / PROMPT_FILE}",
        ]
        if self.model:
            options.append(f"--model={self.model}")
        environment = self.environment | _SWITCHES
        # With this set, it may refuse to start inside another conversation.
        environment.pop("CLAUDECODE", None)
        printed = json.loads(self.run([self.path, *options], scratch, environment, text))
        # The user's `verbose` setting makes it print every message, and the result last.
        return str((printed[-1] if isinstance(printed, list) else printed)["result"])
