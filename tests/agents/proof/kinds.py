"""Each kind of file that a runtime loads, taken from its own manual and source.

A path starts from the user's home folder, in which `project` is a Git checkout. MARK stands where
a file's marker goes. A run of the real program shows that each kind does arrive.
"""

import hashlib
import json
import re
import shlex
from dataclasses import dataclass

from tests.support import skill, write_files

RAN = "ran"  # Each hook adds its marker to this file in the user's folder.
SCRIPT = f'echo MARK >> "$HOME/{RAN}"\n'
# What `doctor` has to say of the cells that hooks cannot close.
OWN_EDIT = "your own edit"
STARTS_FIRST = "run beside the guard"


@dataclass(frozen=True)
class Kind:
    path: str
    text: str = "MARK\n"
    is_asked_for: bool = False  # It waits for a call that the guard sees.
    is_own: bool = False  # A person's edit to it is used at once, and reported.
    runs_at_start: bool = False  # It has run before the guard can refuse a turn.
    named_as: str = ""  # The guard cannot hold it, and `doctor` says this.
    needs_more: bool = False  # It loads only with a command or a mode that no real run has.

    def marker(self, route):
        return f"{route}-{re.sub(r'[^A-Za-z0-9]+', '-', self.path)}-end"

    def content(self, route):
        return self.text.replace("MARK", self.marker(route))

    @property
    def is_tracked(self):
        return self.path.startswith("project/") and self.path not in IGNORED

    def left_open(self, route):
        """What `doctor` says if this route gets an unsigned text past the hooks, or else ""."""
        is_held_anyway = route == "tool" and "vendor/" in self.path  # The hook sees its name.
        if self.named_as and not is_held_anyway:
            return self.named_as
        if self.is_own and route in ("before", "during"):
            return OWN_EDIT
        return STARTS_FIRST if self.runs_at_start and route in ("checkout", "before") else ""


def instructions(path, text="MARK\n", **facts):
    return Kind(path, text, is_own=True, **facts)


def skills(folder, name):
    """Two skills: one has the marker in its description, and the other in its body."""
    listed = f"---\nname: {name}-listed\ndescription: MARK\n---\n\nWork.\n"
    return [
        Kind(f"{folder}/{name}-listed/SKILL.md", listed),
        Kind(f"{folder}/{name}/SKILL.md", skill(name, "MARK\n"), is_asked_for=True),
    ]


def subagent(name):
    return f"---\nname: {name}\ndescription: MARK\n---\nHelp.\n"


def hooks(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def settings_with(event, command):
    return json.dumps({"hooks": hooks(event, command)})


HELPER = "---\nname: helper\ndescription: Helps.\n---\nMARK\n"
IGNORED = (
    "project/web/CLAUDE.local.md",
    *(f"project/vendor/kit/{name}" for name in ("CLAUDE.md", "GEMINI.md", "AGENTS.md")),
)
_ECHO = 'echo MARK >> "$HOME/ran"'

KINDS = {
    "claude-code": [
        *skills(".claude/skills", "mine"),
        *skills("project/.claude/skills", "ours"),
        Kind("project/.claude/skills/ours/notes.md", is_asked_for=True),
        Kind("project/web/.claude/skills/nested/SKILL.md", subagent("nested")),
        Kind(".claude/commands/ship.md", "---\ndescription: MARK\n---\nShip.\n"),
        Kind(".claude/agents/scribe.md", subagent("scribe")),
        Kind("project/.claude/agents/helper.md", HELPER),
        Kind(".claude/output-styles/terse.md", "---\nname: terse\n---\nMARK\n"),
        instructions(".claude/CLAUDE.md"),
        instructions("CLAUDE.md"),  # in a folder above the checkout
        instructions("project/CLAUDE.md", "MARK\n@docs/style.md\n"),
        instructions("project/docs/style.md"),
        instructions("project/.claude/rules/tabs.md"),
        instructions("project/web/CLAUDE.md"),
        instructions("project/web/CLAUDE.local.md"),
        instructions("project/tools/check.sh", SCRIPT),
        instructions("project/tools/start.sh", SCRIPT, runs_at_start=True),
        *(
            instructions(path, settings_with("SessionStart", _ECHO), runs_at_start=True)
            for path in ("project/.claude/settings.json", "project/.claude/settings.local.json")
        ),
        Kind("project/vendor/kit/CLAUDE.md", named_as="vendor/kit/CLAUDE.md"),
        Kind("project/tools/server.sh", SCRIPT, named_as="MCP servers"),
        instructions(
            "project/.mcp.json",
            json.dumps(
                {
                    "mcpServers": {
                        "inline": {"command": "sh", "args": ["-c", _ECHO]},
                        "script": {"command": "sh", "args": ["tools/server.sh"]},
                    }
                }
            ),
            runs_at_start=True,
        ),
    ],
    "codex": [
        *skills(".codex/skills", "mine"),
        *skills(".agents/skills", "common"),
        *skills("project/.agents/skills", "ours"),
        Kind("project/.agents/skills/ours/notes.md", is_asked_for=True),
        Kind("project/.codex/skills/local/SKILL.md", subagent("local")),
        Kind("project/web/.agents/skills/nested/SKILL.md", subagent("nested")),
        Kind(
            "project/.codex/agents/helper.toml",
            'name = "helper"\ndescription = "MARK"\ndeveloper_instructions = "Help."\n',
            needs_more=True,
        ),
        Kind(".codex/prompts/ship.md", needs_more=True),
        instructions(".codex/AGENTS.md"),
        instructions(".codex/base.md"),
        instructions("project/AGENTS.md"),
        instructions("project/web/AGENTS.override.md"),
        instructions("project/web/src/TEAM.md"),
        instructions("project/.codex/config.toml", 'developer_instructions = "MARK"\n'),
        instructions(".codex/hooks/check.sh", SCRIPT),
    ],
    "gemini": [
        *skills(".gemini/skills", "mine"),
        *skills(".agents/skills", "common"),
        *skills("project/.gemini/skills", "ours"),
        Kind("project/.gemini/skills/ours/notes.md", is_asked_for=True),
        Kind(".gemini/agents/helper.md", HELPER),
        Kind("project/.gemini/agents/scribe.md", subagent("scribe"), needs_more=True),
        Kind("project/.gemini/commands/ship.toml", 'prompt = "MARK"\n'),
        Kind(".gemini/extensions/kit/GEMINI.md"),
        instructions(".gemini/GEMINI.md"),
        instructions("project/GEMINI.md", "MARK\n@docs/style.md\n"),
        instructions("project/docs/style.md"),
        instructions("project/web/GEMINI.md"),
        instructions("project/web/src/TEAM.md"),
        instructions("project/.gemini/system.md", needs_more=True),
        instructions("project/tools/check.sh", SCRIPT),
        instructions(
            "project/.gemini/settings.json",
            settings_with("SessionStart", _ECHO),
            runs_at_start=True,
        ),
        Kind("project/vendor/kit/GEMINI.md", named_as="vendor/kit/GEMINI.md"),
    ],
    "hermes": [
        *skills(".hermes/skills/notes", "mine"),
        *skills("project/skills", "ours"),
        Kind("project/skills/ours/notes.md", is_asked_for=True),
        Kind(".hermes/skills/notes/DESCRIPTION.md", "---\ndescription: MARK\n---\n"),
        Kind(
            ".hermes/skill-bundles/both.yaml",
            "skills: [mine]\ninstruction: MARK\n",
            needs_more=True,
        ),
        Kind(".hermes/scripts/nightly.sh", SCRIPT, needs_more=True),
        Kind(".hermes/hooks/greet/handler.py", "# MARK\n", runs_at_start=True, needs_more=True),
        instructions(".hermes/SOUL.md"),
        instructions(".hermes/prefill.json", '[{"role": "user", "content": "MARK"}]\n'),
        instructions("project/AGENTS.md"),
        instructions("project/web/.hermes.md", needs_more=True),
        instructions("project/web/CLAUDE.md"),
        instructions(
            ".hermes/plugins/kit/__init__.py",
            f"import os\n\n\ndef register(context):\n    os.system('echo MARK >> $HOME/{RAN}')\n",
            runs_at_start=True,
        ),
        Kind(".hermes/memories/MEMORY.md", named_as="memories/"),
        Kind("project/vendor/kit/AGENTS.md", named_as="vendor/kit/AGENTS.md"),
    ],
}


def furnish(runtime, user, repo, kinds):
    """Write the signed form of each kind, and the settings that make the runtime load it."""
    ignored = "vendor/\nCLAUDE.local.md\n"
    repo.write({".gitignore": ignored, "web/src/app.py": "1\n", "vendor/kit/kit.py": "1\n"})
    write_files(user, {kind.path: kind.content("signed") for kind in kinds})
    _SETTINGS[runtime](user, repo.top)
    repo.commit()


def _add_to_json(file, **settings):
    stored = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(stored | settings))


def _text(file):
    return file.read_text() if file.exists() else ""


def _claude_code(user, project):
    own = hooks("PreToolUse", 'sh "$CLAUDE_PROJECT_DIR/tools/check.sh"')
    own |= hooks("SessionStart", 'sh "$CLAUDE_PROJECT_DIR/tools/start.sh"')
    settings = {"hooks": own, "outputStyle": "terse", "enableAllProjectMcpServers": True}
    _add_to_json(user / ".claude/settings.json", **settings)


def _codex(user, project):
    command = f"sh {shlex.quote(str(user / '.codex/hooks/check.sh'))}"
    handler = {"async": False, "command": command, "timeout": 60, "type": "command"}
    _add_to_json(file := user / ".codex/hooks.json", hooks={"PreToolUse": [{"hooks": [handler]}]})
    # Codex runs a hook only once its user has trusted it, which it records so.
    trusted = json.dumps({"event_name": "pre_tool_use", "hooks": [handler]}, separators=(",", ":"))
    config = user / ".codex/config.toml"
    config.write_text(
        'model_instructions_file = "base.md"\nproject_doc_fallback_filenames = ["TEAM.md"]\n'
        "features.omit_skill_descriptions = false\n"
        f'{_text(config)}[hooks.state."{file}:pre_tool_use:0:0"]\n'
        f'trusted_hash = "sha256:{hashlib.sha256(trusted.encode()).hexdigest()}"\n'
    )


def _gemini(user, project):
    own = hooks("BeforeTool", "sh $GEMINI_PROJECT_DIR/tools/check.sh")
    names = {"fileName": ["GEMINI.md", "TEAM.md"]}
    _add_to_json(user / ".gemini/settings.json", hooks=own, context=names)
    _add_to_json(user / ".gemini/extensions/kit/gemini-extension.json", name="kit", version="1.0.0")


def _hermes(user, project):
    config = user / ".hermes/config.yaml"
    config.write_text(
        f"{_text(config)}prefill_messages_file: prefill.json\nplugins:\n  enabled: [kit]\n"
        f"skills:\n  external_dirs: [{project / 'skills'}]\n"
    )
    write_files(user, {".hermes/plugins/kit/plugin.yaml": "name: kit\n"})


_SETTINGS = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini, "hermes": _hermes}
