"""A coding agent's side of a guarded home: events go to its protocol, and replies come back."""

import subprocess

from skillgate.agents.hook import protocols
from skillgate.agents.hook.guard import Guard
from tests.agents.homes import Home

RUNTIMES = {"claude-code": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md"}


class Coder(Home):
    def __init__(self, user, runtime, key, cwd):
        folder = user / protocols.protocol(runtime).FOLDER.removeprefix("~/")
        super().__init__(folder, key, {}, ("--runtime", runtime, "--home", folder))
        self.runtime, self.cwd, self.session = runtime, cwd, "first"

    def event(self, name, **fields):
        guard = Guard(self.runtime, str(self.path), "python")
        guard.session, guard.folders = self.session, [str(self.cwd)]
        guard.subagent = fields.get("agent_id", "")
        event = {"hook_event_name": name, "cwd": str(self.cwd), **fields}
        return protocols.protocol(self.runtime).reply(guard, event) or {}

    def start(self, session, source="startup"):
        self.session = session
        return self.event("SessionStart", source=source)

    def turn(self, prompt="Go on."):
        name = "BeforeAgent" if self.runtime == "gemini" else "UserPromptSubmit"
        return self.event(name, prompt=prompt)

    def refusal(self, prompt="Go on."):
        """Why the turn is refused, or None."""
        return self.turn(prompt).get("reason")

    def call(self, tool, /, **args):
        """Why Claude Code's or Codex's call is denied, or None."""
        reply = self.event("PreToolUse", tool_name=tool, tool_input=args)
        return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")

    def shell(self, command):
        """Run a command between the hooks, and give the reply to its end."""
        assert self.call("Bash", command=command) is None
        subprocess.run(command, shell=True, cwd=self.cwd, check=True)
        return self.event("PostToolUse", tool_name="Bash", tool_input={"command": command})
