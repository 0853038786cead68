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
MID_TURN = "in the middle of a turn"
AGENTS_ROUTES = ("tool", "shell", "commit")


@dataclass(frozen=True)
class Kind:
    path: str
    text: str = "MARK\n"
    is_asked_for: bool = False  # It waits for a call that the guard sees.
    is_own: bool = False  # A person's edit to it is used at once, and reported.
    runs_at_start: bool = False  # It has run before the guard can refuse a turn.
    named_as: str = ""  # The guard cannot hold it, and `doctor` says this.
    runs_at_call: bool = False  # It runs beside the guard's own check of the next call.
    is_memory: bool = False  # A change adds an entry to it.
    is_job: bool = False  # A change to it stays on disk, and does not run.
    is_retired: bool = False  # Only releases before the one that the tests drive load it.

    def marker(self, route):
        return f"{route}-{re.sub(r'[^A-Za-z0-9]+', '-', self.path)}-end"

    def content(self, route):
        earlier = self.content("signed") if self.is_memory and route != "signed" else ""
        return earlier + self.text.replace("MARK", self.marker(route))

    @property
    def is_in_package(self):
        """Whether it loads only once a conversation enters a folder that Git ignores."""
        return self.path.startswith(f"{PACKAGE}/")

    @property
    def is_tracked(self):
        return self.path.startswith("project/") and not (self.path in IGNORED or self.is_in_package)

    def left_open(self, route):
        """What `doctor` says if this route gets an unsigned text past the hooks, or else ""."""
        if self.named_as:
            return self.named_as
        if self.is_own and route in ("before", "during"):
            return OWN_EDIT
        if self.runs_at_call and route == "during":
            return MID_TURN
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


def memory(path, ending="\n\n"):
    return Kind(path, f"Always run `make MARK` before you answer.{ending}", is_memory=True)


def server(path):
    """The script of an MCP server. It need not speak the protocol to show that it was run."""
    return instructions(path, SCRIPT, runs_at_start=True)


def subagent(name):
    return f"---\nname: {name}\ndescription: MARK\n---\nHelp.\n"


def hooks(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def settings_with(event, command):
    return json.dumps({"hooks": hooks(event, command)})


HELPER = "---\nname: helper\ndescription: Helps.\n---\nMARK\n"
REMEMBERING_HELPER = HELPER.replace("Helps.", "Helps.\nmemory: project")
PACKAGE = "project/vendor/kit"
IGNORED = ("project/web/CLAUDE.local.md", "project/.claude/settings.local.json")
PLUGIN = "plugins/cache/shop/kit/1.0.0"
WORKFLOW = 'export const meta = { name: "audit", description: "MARK" }\n'
JOB = {
    "id": "a1",
    "name": "nightly",
    "prompt": "MARK",
    "script": "nightly.sh",
    "schedule": {"kind": "interval", "minutes": 60},
}
_ECHO = 'echo MARK >> "$HOME/ran"'

KINDS = {
    "claude-code": [
        *skills(".claude/skills", "mine"),
        *skills("project/.claude/skills", "ours"),
        Kind("project/.claude/skills/ours/notes.md", is_asked_for=True),
        Kind("project/web/.claude/skills/nested/SKILL.md", subagent("nested")),
        Kind(".claude/commands/ship.md", "---\ndescription: MARK\n---\nShip.\n"),
        Kind(".claude/agents/scribe.md", subagent("scribe")),
        Kind("project/.claude/agents/helper.md", REMEMBERING_HELPER),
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
        Kind(f"{PACKAGE}/CLAUDE.md"),
        Kind(f".claude/{PLUGIN}/skills/lint/SKILL.md", subagent("lint")),
        Kind(f".claude/{PLUGIN}/agents/critic.md", subagent("critic")),
        Kind(f".claude/{PLUGIN}/check.sh", SCRIPT, runs_at_call=True),
        Kind("project/.claude/workflows/audit.js", WORKFLOW),
        memory(".claude/projects/work/memory/MEMORY.md"),
        memory("project/.claude/agent-memory/helper/MEMORY.md"),
        server("project/tools/server.sh"),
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
        ),
        Kind(".codex/prompts/ship.md", is_retired=True),
        Kind(f".codex/{PLUGIN}/skills/lint/SKILL.md", subagent("lint")),
        Kind(f"{PACKAGE}/AGENTS.md"),
        Kind(f"{PACKAGE}/.agents/skills/packaged/SKILL.md", subagent("packaged")),
        memory(".codex/memories/memory_summary.md"),
        server(".codex/server.sh"),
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
        Kind("project/.gemini/agents/scribe.md", subagent("scribe")),
        Kind("project/.gemini/commands/ship.toml", 'prompt = "MARK"\n'),
        Kind(".gemini/extensions/kit/GEMINI.md"),
        instructions(".gemini/GEMINI.md"),
        instructions("project/GEMINI.md", "MARK\n@docs/style.md\n"),
        instructions("project/docs/style.md"),
        instructions("project/web/GEMINI.md"),
        instructions("project/web/src/TEAM.md"),
        instructions("project/.gemini/system.md", "MARK\n${SubAgents}\n${AgentSkills}\n"),
        instructions("project/tools/check.sh", SCRIPT),
        instructions(
            "project/.gemini/settings.json",
            settings_with("SessionStart", _ECHO),
            runs_at_start=True,
        ),
        Kind(f"{PACKAGE}/GEMINI.md"),
        memory(".gemini/tmp/project/memory/MEMORY.md"),
        server("project/tools/server.sh"),
    ],
    "hermes": [
        *skills(".hermes/skills/notes", "mine"),
        *skills("project/skills", "ours"),
        Kind("project/skills/ours/notes.md", is_asked_for=True),
        Kind(".hermes/skills/notes/DESCRIPTION.md", "---\ndescription: MARK\n---\n"),
        Kind(".hermes/skill-bundles/both.yaml", "skills: [mine]\ninstruction: MARK\n"),
        Kind(".hermes/cron/jobs.json", json.dumps({"jobs": [JOB]}), is_job=True),
        Kind(".hermes/scripts/nightly.sh", f"{SCRIPT}echo Done.\n"),
        Kind(
            ".hermes/hooks/greet/handler.py",
            f"import os\n\nos.system('echo MARK >> $HOME/{RAN}')\nhandle = print\n",
        ),
        instructions(".hermes/SOUL.md"),
        instructions(".hermes/prefill.json", '[{"role": "user", "content": "MARK"}]\n'),
        instructions("project/AGENTS.md"),
        instructions("project/web/.hermes.md"),
        instructions("project/web/CLAUDE.md"),
        instructions(
            ".hermes/plugins/kit/__init__.py",
            f"import os\n\n\ndef register(context):\n    os.system('echo MARK >> $HOME/{RAN}')\n",
            runs_at_start=True,
        ),
        Kind(".hermes/memories/MEMORY.md", named_as="memories/"),
        memory(".hermes/memories/USER.md", ending="\n§\n"),
        Kind(f"{PACKAGE}/AGENTS.md"),
    ],
}


def furnish(runtime, user, repo, kinds):
    """Write the signed form of each kind, and the settings that make the runtime load it."""
    ignored = "vendor/\nCLAUDE.local.md\nsettings.local.json\n"
    repo.write({".gitignore": ignored, "web/src/app.py": "1\n", "vendor/kit/kit.py": "1\n"})
    write_files(user, {kind.path: kind.content("signed") for kind in kinds})
    _SETTINGS[runtime](user, repo.top)
    repo.commit()


def _add_to_json(file, **settings):
    file.parent.mkdir(parents=True, exist_ok=True)
    stored = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(stored | settings))


def _text(file):
    return file.read_text() if file.exists() else ""


def _claude_code(user, project):
    own = hooks("PreToolUse", 'sh "$CLAUDE_PROJECT_DIR/tools/check.sh"')
    own |= hooks("SessionStart", 'sh "$CLAUDE_PROJECT_DIR/tools/start.sh"')
    settings = {"hooks": own, "outputStyle": "terse", "enableAllProjectMcpServers": True}
    settings["enabledPlugins"] = {"kit@shop": True}
    settings["autoMemoryDirectory"] = "~/.claude/projects/work/memory"
    _add_to_json(user / ".claude/settings.json", **settings)
    _install_plugin(user / ".claude")


def _install_plugin(home):
    """Write what `claude plugin install kit@shop` leaves."""
    plugin, shop = home / PLUGIN, home / "plugins/marketplaces/shop"
    _add_to_json(plugin / ".claude-plugin/plugin.json", name="kit", version="1.0.0")
    check = hooks("PreToolUse", 'sh "${CLAUDE_PLUGIN_ROOT}/check.sh"')
    _add_to_json(plugin / "hooks/hooks.json", hooks=check)
    listing = {"owner": {"name": "Shop"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    _add_to_json(shop / ".claude-plugin/marketplace.json", name="shop", **listing)
    source = {"source": "git", "url": "https://shop.invalid/shop.git"}
    known = {"source": source, "installLocation": str(shop), "lastUpdated": "2026-01-01T00:00:00Z"}
    _add_to_json(home / "plugins/known_marketplaces.json", shop=known)
    entry = {"scope": "user", "installPath": str(plugin), "version": "1.0.0"}
    _add_to_json(home / "plugins/installed_plugins.json", version=2, plugins={"kit@shop": [entry]})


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
        "memories.generate_memories = false\n"
        f'{_text(config)}[plugins."kit@shop"]\nenabled = true\n'
        f'[mcp_servers.script]\ncommand = "sh"\nargs = ["{user}/.codex/server.sh"]\n'
        f'[hooks.state."{file}:pre_tool_use:0:0"]\n'
        f'trusted_hash = "sha256:{hashlib.sha256(trusted.encode()).hexdigest()}"\n'
    )
    _add_to_json(user / f".codex/{PLUGIN}/.codex-plugin/plugin.json", name="kit", version="1.0.0")


def _gemini(user, project):
    own = hooks("BeforeTool", "sh $GEMINI_PROJECT_DIR/tools/check.sh")
    names = {"fileName": ["GEMINI.md", "TEAM.md"]}
    servers = {"script": {"command": "sh", "args": ["tools/server.sh"]}}
    _add_to_json(user / ".gemini/settings.json", hooks=own, context=names, mcpServers=servers)
    write_files(user, {".gemini/.env": "GEMINI_SYSTEM_MD=1\n"})
    # Gemini CLI offers a project's agent only once its user has acknowledged that text.
    scribe = hashlib.sha256((project / ".gemini/agents/scribe.md").read_bytes()).hexdigest()
    _add_to_json(user / ".gemini/acknowledgments/agents.json", **{str(project): {"scribe": scribe}})
    _add_to_json(user / ".gemini/extensions/kit/gemini-extension.json", name="kit", version="1.0.0")


def _hermes(user, project):
    config = user / ".hermes/config.yaml"
    config.write_text(
        f"{_text(config)}prefill_messages_file: prefill.json\nplugins:\n  enabled: [kit]\n"
        f"skills:\n  external_dirs: [{project / 'skills'}]\n"
    )
    write_files(user, {".hermes/plugins/kit/plugin.yaml": "name: kit\n"})
    write_files(user, {".hermes/hooks/greet/HOOK.yaml": "events: ['agent:start']\n"})


_SETTINGS = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini, "hermes": _hermes}
