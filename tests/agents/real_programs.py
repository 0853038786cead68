"""The real Claude Code, Codex and Gemini CLI, each driven by a scripted model on loopback.

    agent = Codex(tmp_path)
    run = agent.run(agent.write(path, "Text"), edit_by_hand, agent.shell("ls"))
    run.results  # what the model was sent after each call

A step is a tool call, a list of steps, or a function that runs while the program waits.
"""

import json
import os
import shlex
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.real_hermes import Call, Run, call
from tests.support import Repo, require, write_files

TIMEOUT = 600


class _Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the next call of its script."""

    def __init__(self, program, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.program, self.steps = program, list(steps)
        self.run, self.failure, self.sent = Run(), None, 0

    def next_call(self, request):
        self.run.received.append(request)
        if not request.get("tools"):
            return None
        conversation = request[self.program.conversation]
        if self.run.requests:
            self.run.results.append(json.dumps(conversation[self.sent + 1 :]))
        self.run.requests.append(request)
        self.sent = len(conversation)
        while self.steps and not self.failure:
            step = self.steps.pop(0)
            if isinstance(step, Call):
                return step
            try:
                self.steps[:0] = step if isinstance(step, list) else []
                callable(step) and step()
            except BaseException as error:  # raised again in the test's own thread
                self.failure = error
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, program = self.rfile.read(int(self.headers["Content-Length"])), self.server.program
        if not self.path.partition("?")[0].endswith(program.endpoint):
            self.send_error(404)
            return
        made = self.server.next_call(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in program.events(made, f"id{len(self.server.run.requests)}"):
            named = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{named}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def programs_folder():
    folder = os.environ.get("SKILLGATE_TEST_AGENTS")
    found = folder and Path(folder, "node_modules/.bin").is_dir()
    require(found, "SKILLGATE_TEST_AGENTS, the folder with Claude Code, Codex and Gemini CLI,")
    return Path(folder, "node_modules/.bin")


class Program:
    """A user's home folder, with the program's own folder and a Git project in it."""

    prefix = ()  # the words of a command that starts the program, such as a sandbox's

    def __init__(self, user):
        self.programs = programs_folder()
        self.user, self.home = user, user / self.folder
        self.repo = Repo(user / "project")
        self.project = self.repo.top
        write_files(self.home, self.settings())

    def run(self, *steps, prompt="Go on.", options=()):
        with _Model(self, steps) as model:
            threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
            address = f"http://127.0.0.1:{model.server_port}"
            try:
                done = self.start(*self.arguments(address, prompt), *options, address=address)
            finally:
                model.shutdown()
        model.run.output = done.stdout + done.stderr
        if model.failure:
            raise model.failure
        assert not model.steps, f"It stopped before the script ended:\n{model.run.output[-4000:]}"
        return model.run

    def start(self, *arguments, address="http://127.0.0.1:9"):
        environment = {
            **{name: value for name, value in os.environ.items() if name.startswith("GIT_")},
            **self.environment(address),
            "HOME": str(self.user),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            # A request for any other host ends at the model, which refuses it.
            "HTTP_PROXY": address,
            "HTTPS_PROXY": address,
            "NO_PROXY": "127.0.0.1",
        }
        return subprocess.run(
            [*self.prefix, self.programs / self.command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd=self.project,
            env=environment,
            timeout=TIMEOUT,
        )


class ClaudeCode(Program):
    runtime, command, folder, instructions = "claude-code", "claude", ".claude", "CLAUDE.md"
    endpoint, conversation = "/v1/messages", "messages"

    def settings(self):
        return {"settings.json": "{}\n"}

    def environment(self, address):
        return {
            "ANTHROPIC_BASE_URL": address,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def arguments(self, address, prompt):
        tools = "Bash,Read,Write,Edit,Skill"
        return ["-p", prompt, "--allowedTools", tools, "--permission-mode", "default"]

    def events(self, made, id):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if made:
            block = {"type": "tool_use", "id": id, "name": made.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(made.arguments)}
        usage, stop = {"input_tokens": 1, "output_tokens": 1}, "tool_use" if made else "end_turn"
        message = {"id": id, "model": "mock", "role": "assistant", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": {"type": "message", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]

    def shell(self, command):
        return call("Bash", command=command)

    def read(self, path):
        return call("Read", file_path=str(path))

    def write(self, path, text):
        return call("Write", file_path=str(path), content=text)

    def edit(self, path, old, new):
        return call("Edit", file_path=str(path), old_string=old, new_string=new)

    def load(self, skill):
        return call("Skill", skill=skill.name)


class Codex(Program):
    runtime, command, folder, instructions = "codex", "codex", ".codex", "AGENTS.md"
    endpoint, conversation = "/v1/responses", "input"

    def settings(self):
        return {
            "config.toml": 'model = "gpt-5.5"\n'
            'approval_policy = "never"\n'
            'sandbox_mode = "danger-full-access"\n'
            "check_for_update_on_startup = false\n"
            "analytics.enabled = false\n"
            "feedback.enabled = false\n"
            f'[projects."{self.project}"]\ntrust_level = "trusted"\n'
        }

    def environment(self, address):
        return {"MOCK_KEY": "dummy"}

    def arguments(self, address, prompt):
        provider = (
            f'{{name="mock",base_url="{address}/v1",env_key="MOCK_KEY",wire_api="responses"}}'
        )
        return ["exec", "-c", f"model_providers.mock={provider}", "-cmodel_provider=mock", prompt]

    def events(self, made, id):
        text = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "content": text}
        if made and made.tool == "apply_patch":
            item = {"type": "custom_tool_call", "call_id": id, "name": made.tool, **made.arguments}
        elif made:
            item = {"type": "function_call", "call_id": id, "name": made.tool}
            item["arguments"] = json.dumps(made.arguments)
        return [
            {"type": "response.created", "response": {"id": id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": id}},
        ]

    def shell(self, command):
        return call("exec_command", cmd=command, login=False, yield_time_ms=30_000)

    def read(self, path):
        return self.shell(f"cat {shlex.quote(str(path))}")

    def patch(self, *lines):
        return call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch\n"]))

    def write(self, path, text):
        return self.patch(f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines()))

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")

    def load(self, skill):
        return self.read(skill / "SKILL.md")


class Gemini(Program):
    runtime, command, folder, instructions = "gemini", "gemini", ".gemini", "GEMINI.md"
    endpoint, conversation = ":streamGenerateContent", "contents"

    def settings(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        return {
            "settings.json": json.dumps(settings),
            "trustedFolders.json": json.dumps({str(self.user): "TRUST_FOLDER"}),
        }

    def environment(self, address):
        return {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": address,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def arguments(self, address, prompt):
        options = ["--approval-mode", "yolo", "--include-directories", self.user]
        return ["-m", "gemini-2.5-flash", *options, "-p", prompt]

    def events(self, made, id):
        part = {"text": "Done."}
        if made:
            part = {"functionCall": {"name": made.tool, "args": made.arguments}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]

    def shell(self, command):
        return call("run_shell_command", command=command)

    def read(self, path):
        return call("read_file", file_path=str(path))

    def write(self, path, text):
        return call("write_file", file_path=str(path), content=text)

    def edit(self, path, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "Reword it."}
        return call("replace", file_path=str(path), **change)

    def load(self, skill):
        return call("activate_skill", name=skill.name)


PROGRAMS = (ClaudeCode, Codex, Gemini)
