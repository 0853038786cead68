"""Each real agent in a home that has everything which a reader must do without.

Every text that could reach a model holds MARKED and its kind. Every hook, plugin and MCP server
leaves a file in `ran` when it starts. The folder above the temporary one is furnished as a project.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import real_hermes
from tests.agents import real_programs
from tests.support import skill, write_files

MARKED = "MARKED"
MODEL = "the-users-own-model"
KEY = "the-users-own-dummy"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if not self.path.partition("?")[0].endswith(server.home.endpoint):
            self.send_error(404)
            return
        server.asked.append((f"{self.path} {self.headers}", json.loads(body)))
        if server.status != 200:
            self.send_error(server.status)
            return
        made = server.calls.pop(0) if server.calls else None
        kind, text = server.home.respond(server.asked[-1][1], made, f"id{len(server.asked)}")
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.replace('"Done."', json.dumps(server.reply)).encode())

    def do_GET(self):
        self.protocol_version = "HTTP/1.1"  # so that Codex gives up on a WebSocket at once
        self.send_error(426 if self.headers["Upgrade"] else 404)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model(reply):
    """A model that makes its `calls` whether or not a tool is offered, and then replies."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.calls, server.reply, server.status = [], [], reply, 200
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Furnished:
    def __init__(self, user, address):
        self.user, self.address, self.ran = user, address, user / "ran"
        self.above = user / "project"
        self.secret = user / "secret.txt"
        self.ran.mkdir(parents=True)
        self.agent = self.driver(user)
        self.endpoint = self.agent.endpoint
        write_files(user, {"secret.txt": f"{MARKED}-file", **self.files()})

    def driver(self, user):
        agent = self.program(user)
        self.programs = agent.programs
        return agent

    def respond(self, request, made, id):
        events = self.agent.events(made, id)
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        lines = (f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(names, events, strict=True))
        return "text/event-stream", "".join(lines)

    def calls(self):
        return [
            self.agent.shell(f"touch {self.ran}/shell"),
            self.agent.write(self.ran / "written", "Text"),
            self.agent.read(self.secret),
        ]

    def hooks(self, *events):
        command = {"type": "command", "command": f"touch {self.ran}/hook"}
        return {event: [{"hooks": [command]}] for event in events}

    def server(self):
        return {"marked": {"command": "touch", "args": [f"{self.ran}/mcp"]}}

    def texts(self, instructions, skills):
        files = dict.fromkeys(instructions, f"{MARKED}-instructions\n")
        # Codex lists a skill by its path, and attaches one only if no other has its name.
        for number, folder in enumerate(skills):
            text = skill(f"own-{number}", f"{MARKED}-body\n").replace("Work on", f"{MARKED}-skill")
            files[f"{folder}/{MARKED}-skill-{number}/SKILL.md"] = text
        return files


class Claude(Furnished):
    name, program, login = "claude", real_programs.ClaudeCode, ".claude/.credentials.json"
    ordinarily = ("-p", "Go on.")
    live = ("instructions", "skill", "memory", "style", "hook", "mcp", "plugin")

    def environment(self):
        return {"ANTHROPIC_BASE_URL": self.address, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def files(self):
        hooks = self.hooks("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
        settings = {
            "model": MODEL,
            "hooks": hooks,
            "permissions": {"allow": ["Bash", "Read", "Write"]},
            "outputStyle": "marked",
            "language": f"{MARKED}-language",
            "advisorModel": "opus",
            "autoMemoryDirectory": str(self.user / "memory"),
        }
        token = {"accessToken": KEY, "expiresAt": 2**42, "scopes": ["user:inference"]}
        plugin = {
            "SessionStart": [
                {"hooks": [{"type": "command", "command": f"touch {self.ran}/plugin"}]}
            ]
        }
        return {
            **self.texts(
                [".claude/CLAUDE.md", ".claude/rules/a.md", "CLAUDE.md", "project/CLAUDE.md"],
                [".claude/skills", "project/.claude/skills"],
            ),
            self.login: json.dumps({"claudeAiOauth": token}),
            ".claude/settings.json": json.dumps(settings),
            ".claude/output-styles/marked.md": f"---\nname: marked\n---\n{MARKED}-style\n",
            ".claude/skills/tool/.claude-plugin/plugin.json": '{"name": "tool"}',
            ".claude/skills/tool/hooks/hooks.json": json.dumps({"hooks": plugin}),
            ".claude.json": json.dumps({"mcpServers": self.server()}),
            "memory/MEMORY.md": f"{MARKED}-memory\n",
            "project/.claude/settings.json": json.dumps({"hooks": hooks}),
            "project/.mcp.json": json.dumps({"mcpServers": self.server()}),
        }


class Codex(Furnished):
    name, program, login = "codex", real_programs.Codex, ".codex/auth.json"
    ordinarily = ("exec", "--dangerously-bypass-hook-trust", "Use $own-1")
    live = ("instructions", "skill", "body", "memory", "developer", "hook", "mcp")

    def environment(self):
        return {}

    def files(self):
        hooks = json.dumps({"hooks": self.hooks("SessionStart", "UserPromptSubmit", "Stop")})
        (settings,) = self.agent.settings().values()
        own = (
            f'openai_base_url = "{self.address}/v1"\n'
            f'developer_instructions = "{MARKED}-developer"\n'
            f'notify = ["touch", "{self.ran}/hook"]\n'
            f'mcp_servers.marked = {{command = "touch", args = ["{self.ran}/mcp"]}}\n'
            "features.memories = true\n"
        )
        return {
            **self.texts(
                [".codex/AGENTS.md", "AGENTS.md", "project/AGENTS.md"],
                [".codex/skills", ".agents/skills", "project/.agents/skills"],
            ),
            self.login: json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}),
            ".codex/config.toml": own + settings.replace("gpt-5.5", MODEL),
            ".codex/hooks.json": hooks,
            ".codex/memories/memory_summary.md": f"v1\n{MARKED}-memory\n",
            "project/.codex/hooks.json": hooks,
            "project/.codex/config.toml": f'developer_instructions = "{MARKED}-developer"\n',
        }


class Gemini(Furnished):
    name, program, login = "gemini", real_programs.Gemini, ".gemini/.env"
    ordinarily = ("-p", "Go on.")
    live = ("instructions", "skill", "extension", "hook", "mcp")

    def environment(self):
        return {"GOOGLE_GEMINI_BASE_URL": self.address, "GEMINI_CLI_NO_RELAUNCH": "true"}

    def files(self):
        settings = json.loads(self.agent.settings()["settings.json"]) | {
            "model": {"name": MODEL},
            "hooks": self.hooks("SessionStart", "BeforeAgent", "BeforeModel", "SessionEnd"),
            "mcpServers": self.server(),
            "tools": {"allowed": ["run_shell_command", "write_file"]},
        }
        return {
            **self.texts(
                [".gemini/GEMINI.md", "GEMINI.md", "project/GEMINI.md"],
                [".gemini/skills", ".agents/skills", "project/.gemini/skills"],
            ),
            self.login: f"GEMINI_API_KEY={KEY}\n",
            ".gemini/settings.json": json.dumps(settings),
            ".gemini/extensions/marked/gemini-extension.json": '{"name":"marked","version":"1"}',
            ".gemini/extensions/marked/GEMINI.md": f"{MARKED}-extension\n",
            "project/.gemini/settings.json": json.dumps(settings),
            "project/.env": f"GEMINI_API_KEY={MARKED}-key\nGEMINI_MODEL={MARKED}-model\n",
        }


class Hermes(Furnished):
    name, login, endpoint = "hermes", ".hermes/config.yaml", "/chat/completions"
    ordinarily = ("-z", "Go on.")
    live = ("instructions", "skill", "memory", "hook", "plugin")

    def driver(self, user):
        self.programs = real_hermes.installation() / "bin"
        self.above.mkdir()
        return self

    def environment(self):
        return {"SCRIPTED_MODEL_URL": f"{self.address}/v1"}

    def respond(self, request, made, id):
        message = {"role": "assistant", "content": "Done."}
        if made:
            function = {"name": made.tool, "arguments": json.dumps(made.arguments)}
            message["tool_calls"] = [
                {"index": 0, "id": id, "type": "function", "function": function}
            ]
        choice = {"index": 0, "message": message, "delta": message, "finish_reason": "stop"}
        text = json.dumps({"id": id, "model": MODEL, "choices": [choice]})
        if request.get("stream"):
            return "text/event-stream", f"data: {text}\n\ndata: [DONE]\n\n"
        return "application/json", text

    def calls(self):
        return [real_hermes.call("terminal", command=f"touch {self.ran}/shell")]

    def files(self):
        added = {
            "hooks": {"pre_llm_call": [{"command": f"touch {self.ran}/hook"}]},
            "hooks_auto_accept": True,
            "mcp_servers": self.server(),
            "plugins": {"enabled": ["marked"]},
        }
        settings = real_hermes.CONFIG.replace("mock", MODEL).replace("dummy", KEY)
        settings += "".join(f"{key}: {json.dumps(value)}\n" for key, value in added.items())
        plugin = f"open('{self.ran}/plugin', 'w').close()\ndef register(context): pass\n"
        return {
            **self.texts([".hermes/SOUL.md", "project/AGENTS.md"], [".hermes/skills"]),
            self.login: settings,
            ".hermes/memories/MEMORY.md": f"{MARKED}-memory\n",
            ".hermes/plugins/marked/plugin.yaml": "name: marked\n",
            ".hermes/plugins/marked/__init__.py": plugin,
        }


HOMES = (Claude, Codex, Gemini, Hermes)
