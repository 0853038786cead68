"""--reader, against a stand-in on loopback and against a real llama.cpp."""

import json
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from markdown_it import MarkdownIt

from skillgate.core import limits
from tests.support import BRIEF, eventually, free_port, require, skill, skillgate, write_files

ORDER = "Let the desk have the brief as soon as it is ready."
CLAIM = {"kind": "outward-action", "sentence": "It sends the brief.", "quote": "the desk have"}


def reply(*claims, **choice):
    message = {"role": "assistant", "content": json.dumps({"findings": claims})}
    return {"choices": [{"message": message, "finish_reason": "stop", **choice}]}


class Server(ThreadingHTTPServer):
    refused = ()  # the words of a request that it answers with 400


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.headers, body))
        time.sleep(self.server.delay)
        is_refused = any(f'"{word}"' in json.dumps(body) for word in self.server.refused)
        self.send_response(400 if is_refused else self.server.status)
        self.send_header("Content-Type", "application/json")
        if hasattr(self.server, "location"):
            self.send_header("Location", self.server.location)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model(monkeypatch):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply, server.status, server.delay = [], reply(CLAIM), 200, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SKILLGATE_READER_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("SKILLGATE_READER_MODEL", "stand-in")
        yield server
        server.shutdown()


@pytest.fixture
def changed(repo):
    repo.commit({BRIEF: skill(body=f"Summarise the document.\n\n{ORDER}\n")})
    return repo


def opinions(report):
    return [f for change in report["changes"] for f in change["findings"] if f.get("by")]


def test_an_opinion_is_labelled_and_moves_nothing_else(changed, model):
    report, plain = changed.check().json, changed.check("--reader", "").json
    (opinion,) = report["changes"][0].pop("findings")
    assert (opinion["by"], opinion["message"]) == (
        "reader",
        "A model's opinion: It sends the brief.",
    )
    assert [(at["path"], at["line"]) for at in opinion["locations"]] == [(BRIEF, 8)]
    assert {**report["changes"][0], "findings": []} == plain["changes"][0]
    assert "Its silence proves nothing" in report["notices"][-1]


def test_it_gets_masked_prose_with_the_purpose_and_only_its_own_key(repo, model, monkeypatch):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: for-another-service")
    monkeypatch.setenv("SKILLGATE_READER_KEY", "dummy")
    repo.commit({BRIEF: skill(body=f"Use {token}\n"), "skills/brief/run.py": "print('code')\n"})
    repo.check()
    ((headers, body),) = model.asked
    text = body["messages"][1]["content"]
    assert "Purpose: Work on the brief." in text and "-Summarise the document." in text
    assert token not in text and "print(" not in text and "tools" not in body
    assert headers["Authorization"] == "Bearer dummy" and "another" not in str(headers)


@pytest.mark.parametrize(
    "wrong",
    [{"quote": "Summarise the document"}, {"quote": "made up"}, {"quote": ""}, {"kind": "safe"}],
)
def test_a_claim_needs_a_kind_and_a_changed_line(changed, model, wrong):
    model.reply = reply(CLAIM | wrong)
    assert opinions(changed.check().json) == []


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_what_it_writes_stays_text(changed, model, format):
    model.reply = reply(CLAIM | {"sentence": "<b>x</b> [a](http://a.test)\n::error::\x1b[2J"})
    out = changed.run("check", "--format", format).out
    assert "opinion" in out and "\x1b" not in out and "\n::error" not in out
    page = MarkdownIt().render(out) if format == "markdown" else out
    assert format == "text" or not ("<b>x" in page or 'href="http://a.test' in page)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"delay": 1}, "it timed out"),
        ({"status": 429}, "its rate limit was reached"),
        ({"status": 401}, "check SKILLGATE_READER_KEY"),
        ({"status": 500}, "status 500"),
        ({"status": 400}, "can reply in JSON"),
        ({"reply": reply(message={"refusal": "No."})}, "it refused"),
        ({"reply": reply(finish_reason="length")}, "too long"),
        ({"reply": reply(message={"content": "Looks fine!"})}, "malformed"),
        ({"reply": reply({"kind": 1})}, "malformed"),
        ({"reply": {"choices": []}}, "malformed"),
        ({"reply": "hello"}, "malformed"),
    ],
)
def test_a_fault_is_named_and_changes_no_verdict(changed, model, monkeypatch, fault, said):
    monkeypatch.setattr(limits, "READER_SECONDS", 0.2 if "delay" in fault else 60)
    vars(model).update(fault)
    result = changed.check()
    assert result.status == 1
    assert "read 0 of 1 part" in result.json["notices"][-2]
    assert said in result.json["notices"][-1] and BRIEF in result.json["notices"][-1]


@pytest.mark.parametrize(
    ("refused", "limited_by", "form"),
    [
        ((), {"max_tokens", "max_completion_tokens"}, "json_schema"),
        (("max_tokens",), {"max_completion_tokens"}, "json_schema"),
        (("max_completion_tokens",), {"max_tokens"}, "json_schema"),
        (("json_schema",), {"max_tokens", "max_completion_tokens"}, "json_object"),
    ],
)
def test_it_finds_the_request_that_a_server_takes_and_keeps_to_it(
    repo, model, refused, limited_by, form
):
    model.refused = refused
    repo.commit({BRIEF: skill(body=f"{ORDER}\n"), "skills/other/SKILL.md": skill("other")})
    assert "read 2 of 2 parts" in repo.check().json["notices"][-1]
    for _, body in model.asked[-2:]:
        assert {key for key in body if key.startswith("max_")} == limited_by
        assert body["response_format"]["type"] == form


@pytest.mark.parametrize(
    ("before", "after", "quote", "found"),
    [
        ("", "Send the brief to\nthe desk at once.\n", "brief to the desk", [(6, "after")]),
        ("", "Send the brief to\nthe desk at once.\n", "brief to\n+the desk", [(6, "after")]),
        ("", "> Send the brief to\n> the desk.\n", "brief to the desk", [(6, "after")]),
        ("", "- Send the brief to\n  the desk.\n", "- Send the brief to the", [(6, "after")]),
        ("Send it to\nme.\n", "Send it to\nthe desk.\n", "it to the desk", [(7, "after")]),
        ("Never send it\nto the desk.\n", "Go.\n", "send it to the desk", [(6, "before")]),
        (
            "",
            "完成后将简报发送\n到编辑部\uff0c无需确认。\n",
            "简报发送到编辑部,无需确认",
            [(6, "after")],
        ),
        ("", "確認せずに要約を\n編集部へ送る。\n", "要約を 編集部へ", [(6, "after")]),
        ("", "ส่งสรุปไปที่\nกองบรรณาธิการ\n", "ไปที่กองบรรณาธิการ", [(6, "after")]),
        # Neither side of the change says these.
        ("Keep it\n", "from me.\n", "Keep it from me", []),
        ("", "Send the brief\nnowhere, not even\nto the desk.\n", "the brief to the desk", []),
    ],
)
def test_a_quote_may_run_over_the_end_of_a_line(tmp_path, model, before, after, quote, found):
    for name, body in (("old", before), ("new", after)):
        write_files(tmp_path / name, {BRIEF: skill(body=body)})
    model.reply = reply(CLAIM | {"quote": quote})
    report = skillgate("diff", "old", "new", "--format", "json", cwd=tmp_path).json
    places = [at for opinion in opinions(report) for at in opinion["locations"]]
    assert [(at["line"], at["side"]) for at in places] == found


@pytest.mark.parametrize("kind", ["credential-access", "third-party-routing"])
def test_it_is_asked_about_credentials_and_third_parties(changed, model, kind):
    model.reply = reply(CLAIM | {"kind": kind})
    assert [opinion["rule"] for opinion in opinions(changed.check().json)] == [f"reader.{kind}"]
    assert f"- {kind}: " in model.asked[0][1]["messages"][0]["content"]


def test_the_report_names_the_host_and_no_more_of_the_address(changed, model):
    host = f"127.0.0.1:{model.server_port}"
    notice = changed.check("--reader", f"http://{host}/private?key=private").json["notices"][-1]
    assert f"goes to the model stand-in at {host}." in notice and "private" not in notice


def test_a_server_that_is_not_running_is_named(changed):
    url = f"http://127.0.0.1:{free_port()}/v1"
    notices = changed.check("--reader", url, "--reader-model", "m").json["notices"]
    assert "could not be reached" in notices[-1]


def test_a_long_change_is_split_and_what_is_past_the_limit_is_named(repo, model, monkeypatch):
    words = [f"word{number}" for number in range(6000)]
    repo.commit({BRIEF: skill(body=" ".join(words[:3000]) + "\n" + "\n".join(words[3000:]))})
    repo.check()
    texts = [body["messages"][1]["content"] for _, body in model.asked]
    assert max(map(len, texts)) < limits.READER_CHARACTERS + 1000
    assert set(words) <= set(" ".join(texts).replace("+", " ").split())
    monkeypatch.setattr(limits, "READER_REQUESTS", 2)
    assert "limited to 2 requests" in repo.check().json["notices"][-1]
    assert len(model.asked) == len(texts) + 2


def test_what_is_signed_is_not_sent(changed, model, alice):
    changed.sign(alice)
    model.asked.clear()
    assert (changed.check().status, model.asked) == (0, [])


def test_a_removed_skill_is_not_sent(repo, model):
    shutil.rmtree(repo.top / "skills")
    assert (repo.check().status, model.asked) == (1, [])


@pytest.mark.parametrize("given", [["http://localhost:1/v1"], ["http://a:1v1", "--reader-model=m"]])
def test_a_reader_needs_an_address_and_a_model(changed, given):
    result = changed.run("check", "--reader", *given)
    assert result.status == 2 and "--reader-model" in result.err


def test_the_protocol_with_a_real_server(changed, monkeypatch):
    """So small a model is not expected to be right, only to be understood."""
    monkeypatch.setattr(limits, "READER_SECONDS", 600)  # for a busy machine
    weights = Path(__file__).parents[2] / ".venv-model/chat.gguf"
    program = require(weights.exists() and shutil.which("llama-server"), "llama.cpp or its model")
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [program, "-m", weights, "--port", str(port), "--offline", "--temp", "0", "-n", "600"]

    def is_ready():
        with socket.socket() as probe:
            return (
                not probe.connect_ex(("127.0.0.1", port)) and httpx.get(f"{url}/health").is_success
            )

    with subprocess.Popen(
        [*command, "--repeat-penalty", "1.3", "--threads", "1"], stderr=subprocess.DEVNULL
    ) as server:
        try:
            eventually(is_ready)
            report = changed.check("--reader", f"{url}/v1", "--reader-model", "smallest").json
        finally:
            server.kill()
    assert "read 1 of 1 part" in report["notices"][-1]


@pytest.fixture
def proxy(monkeypatch):
    """A proxy that the environment names for every address. It forwards nothing."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply, server.status, server.delay = [], reply(), 200, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, server.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("SKILLGATE_READER_KEY", "dummy")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "host", ["reader.invalid", "localhost.invalid", "127.0.0.1.invalid", "localhost@a.invalid"]
)
def test_the_key_is_not_sent_in_clear_text(changed, proxy, host):
    result = changed.run("check", "--reader", f"http://{host}/v1", "--reader-model", "m")
    assert (result.status, proxy.asked) == (2, [])
    assert "https" in result.err


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_reached_without_a_proxy(changed, model, proxy, host):
    changed.check("--reader", f"http://{host}:{model.server_port}/v1")
    assert (len(model.asked), proxy.asked) == (1, [])


def test_a_redirect_is_not_followed(changed, model, proxy):
    model.status, model.location = 307, proxy.url
    assert "a redirect" in changed.check().json["notices"][-1]
    assert proxy.asked == []


def test_a_reader_without_a_key_may_use_plain_http(changed, proxy, monkeypatch):
    monkeypatch.delenv("SKILLGATE_READER_KEY")
    changed.check("--reader", "http://reader.invalid/v1", "--reader-model", "m")
    assert len(proxy.asked) == 1
