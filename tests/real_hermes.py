"""The real Hermes Agent, driven by a scripted model on loopback.

    hermes = Hermes(tmp_path)
    run = hermes.run(call("skill_view", name="brief"), edit_by_hand, call("terminal", command="ls"))
    run.results  # what the model was told, one text for each call

A step is a tool call, or a function that runs between two calls while Hermes waits.

    with hermes.gateway(call("skills_list")) as chat:  # the server also stands in for ntfy
        chat.say("What can you do?")
"""

import json
import os
import queue
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from skillgate.hermes.version import TESTED as VERSION

TOOLSETS = "skills,file,terminal,code_execution,memory"
TIMEOUT = 300
TOPIC = "desk"

# The port changes from run to run, so it comes from the environment and the file stays the same.
CONFIG = """\
model:
  provider: custom
  default: mock
  base_url: ${SCRIPTED_MODEL_URL}
  api_key: dummy
  context_length: 128000
security: {tirith_enabled: false, allow_lazy_installs: false}
model_catalog: {enabled: false}
lsp: {enabled: false}
curator: {enabled: false}
approvals: {mode: "off"}
auxiliary: {title_generation: {enabled: false}}
"""


def installation():
    """The virtual environment that holds Hermes. Without one, skip, or fail in CI."""
    venv = os.environ.get("SKILLGATE_TEST_HERMES")
    if venv and Path(venv, "bin/hermes").exists():
        return Path(venv)
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"SKILLGATE_TEST_HERMES names no environment with hermes-agent {VERSION}")


@dataclass
class Call:
    tool: str
    arguments: dict


def call(tool, /, **arguments):
    return Call(tool, arguments)


@dataclass
class Run:
    """What the model saw."""

    results: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    received: list = field(default_factory=list)  # also the requests that offer no tools
    output: str = ""

    @property
    def system_prompt(self):
        return self.requests[0]["messages"][0]["content"]


class Chat:
    """A person's side of one ntfy topic."""

    def __init__(self, run):
        self.run = run
        self.typed, self.posted = queue.Queue(), queue.Queue()

    def say(self, text):
        time.sleep(1.5)  # Hermes counts as busy until a moment after its last answer
        self.typed.put(text)
        return self.receive()

    def receive(self):
        return self.posted.get(timeout=TIMEOUT)


class _Model(ThreadingHTTPServer):
    """Answers each chat request with the next tool call of its script."""

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = list(steps)
        self.run = Run()
        self.chat = Chat(self.run)
        self.failure = None
        self.awaited = None

    def reply(self, request):
        self.run.received.append(request)
        if not request.get("tools"):
            return {"content": "Noted."}
        self.run.requests.append(request)
        for message in request["messages"]:
            if self.awaited and message.get("tool_call_id") == self.awaited:
                self.run.results.append(message["content"])
                self.awaited = None
        while self.steps and not self.failure:
            step = self.steps.pop(0)
            if isinstance(step, Call):
                self.awaited = f"call_{len(self.run.requests)}"
                function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
                made = {"index": 0, "id": self.awaited, "type": "function", "function": function}
                return {"tool_calls": [made]}
            if isinstance(step, str):
                return {"content": step}
            try:
                step()
            except BaseException as error:  # raised again in the test's own thread
                self.failure = error
        return {"content": "Done."}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith(f"/{TOPIC}/json"):
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        for text in iter(self.server.chat.typed.get, None):
            self.wfile.write(json.dumps({"event": "message", "message": text}).encode() + b"\n")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == f"/{TOPIC}":
            self.server.chat.posted.put(body.decode())
            self.send_response(200)
            self.end_headers()
            return
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        request = json.loads(body)
        message = {"role": "assistant", **self.server.reply(request)}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        if request.get("stream"):
            chunks = [_completion(delta=message), _completion(delta={}, finish_reason=finish)]
            kind, text = "text/event-stream", "".join(f"data: {c}\n\n" for c in [*chunks, "[DONE]"])
        else:
            kind, text = "application/json", _completion(message=message, finish_reason=finish)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _completion(**choice):
    return json.dumps({"id": "1", "model": "mock", "choices": [{"index": 0, **choice}]})


class Hermes:
    """A user's home folder with a Hermes home in it. `config` is added to config.yaml."""

    prefix = ()  # the words of a command that starts Hermes, such as a sandbox's

    def __init__(self, folder, config=""):
        self.venv = installation()
        self.user_home = Path(folder) / "home"
        self.home = self.user_home / ".hermes"
        self.workspace = self.user_home / "work"
        (self.home / "skills").mkdir(parents=True, exist_ok=True)
        self.workspace.mkdir(exist_ok=True)
        (self.home / "config.yaml").write_text(CONFIG + config)
        checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": VERSION}
        (self.home / ".update_check").write_text(json.dumps(checked))

    @property
    def _program(self):
        return [*self.prefix, self.venv / "bin/hermes"]

    def run(self, *steps, options=(), toolsets=TOOLSETS, prompt="Go on.", converses=True):
        """One `hermes -z` conversation. A step that is a string is the answer."""
        command = [*self._program, *options, "-z", prompt, "-t", toolsets]
        return self._once(command, steps, converses)

    def run_chat(self, *steps):
        """One question to `hermes chat`. Unlike `hermes -z`, it reads the prefill file."""
        command = [*self._program, "chat", "-Q", "-q", "Go on.", "-t", TOOLSETS]
        return self._once(command, steps, converses=False)

    def run_job(self, job):
        """One scheduled job, run now by `hermes cron run`."""
        return self._once([*self._program, "cron", "run", job], (), converses=False)

    def run_python(self, program):
        """A program that imports Hermes's own modules."""
        command = [*self.prefix, self.venv / "bin/python", "-c", program]
        return self._once(command, (), converses=False)

    def _once(self, command, steps, converses):
        with self._scripted(steps, converses) as (model, launch):
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, **launch
            )
            model.run.output = done.stdout + done.stderr
        return model.run

    def command(self, *arguments):
        """A command that asks no model."""
        with self._scripted((), converses=False) as (_, launch):
            command = [*self._program, *arguments]
            return subprocess.check_output(command, stdin=subprocess.DEVNULL, **launch)

    @contextmanager
    def gateway(self, *steps, folder=None):
        """The messaging gateway, with one chat. It works in `folder`, or else the user's."""
        with self._scripted(steps) as (model, launch), (self.home / "output").open("w") as log:
            launch["env"] |= {
                "NTFY_SERVER_URL": launch["env"]["HTTP_PROXY"],
                **dict.fromkeys(("NTFY_TOPIC", "NTFY_ALLOWED_USERS", "NTFY_HOME_CHANNEL"), TOPIC),
            }
            if folder:
                launch["env"]["TERMINAL_CWD"] = str(folder)
            command = [*self._program, "gateway", "run"]
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            with subprocess.Popen(command, **pipes, **launch) as gateway:
                try:
                    yield model.chat
                finally:
                    gateway.kill()
                    model.chat.typed.put(None)

    def run_tui(self, *steps):
        """One conversation with the backend of the TUI, over its JSON-RPC pipe."""
        command = [*self.prefix, self.venv / "bin/python", "-m", "tui_gateway.entry"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with (
            self._scripted(steps) as (model, launch),
            subprocess.Popen(command, **pipes, **launch) as backend,
        ):
            watchdog = threading.Timer(TIMEOUT, backend.kill)
            watchdog.start()
            try:
                model.run.output = _converse(backend)
            finally:
                watchdog.cancel()
                backend.kill()
        return model.run

    @contextmanager
    def _scripted(self, steps, converses=True):
        with _Model(steps) as model:
            address = f"http://127.0.0.1:{model.server_port}"
            environment = {
                "HOME": str(self.user_home),
                "HERMES_HOME": str(self.home),
                "PATH": f"{self.venv / 'bin'}:/usr/bin:/bin",
                "LANG": "C.UTF-8",
                "SCRIPTED_MODEL_URL": f"{address}/v1",
                # A request for any other host ends at the model, which refuses it.
                "HTTP_PROXY": address,
                "HTTPS_PROXY": address,
                "NO_PROXY": "127.0.0.1",
            }
            threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield model, {"env": environment, "cwd": self.workspace, "text": True}
            finally:
                model.shutdown()
        if model.failure:
            raise model.failure
        finished = (model.run.requests or not converses) and not model.steps and not model.awaited
        assert finished, f"Hermes stopped before the script ended:\n{model.run.output[-4000:]}"


def _converse(backend):
    def send(number, method, **params):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        print(json.dumps(request), file=backend.stdin, flush=True)

    send(1, "session.create")
    lines = []
    for line in backend.stdout:
        lines.append(line)
        message = json.loads(line) if line.startswith('{"jsonrpc"') else {}
        if "error" in message or message.get("params", {}).get("type") == "message.complete":
            break
        if message.get("id") == 1:
            send(2, "prompt.submit", session_id=message["result"]["session_id"], text="Go on.")
    return "".join(lines)
