"""A stand-in for GitHub's API on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

BOT = {"login": "github-actions[bot]", "type": "Bot"}


def at(minute):
    return f"2026-01-01T{minute // 60:02}:{minute % 60:02}:00Z"


class Api(HTTPServer):
    """Pull request 7 of acme/skills. `failures` maps a method and a path's end to a status."""

    token = "stand-in-token"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pull_request = None
        self.authorization = None  # of the latest request
        self.proxy_authorization = None  # likewise
        self.tls = None  # an SSLContext, to serve HTTPS
        self.user = None  # a workflow's token has none
        self.reviews, self.comments, self.requests, self.failures = [], [], [], {}
        self.others, self.statuses, self.headers = [], {}, {"Location": "https://api.example.com/"}
        self.events = [{"event": "labeled", "created_at": at(600)}]

    def get_request(self):
        connection, client = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, client

    def review(self, login, state, commit, minute=None):
        minute = len(self.reviews) if minute is None else minute
        review = {"user": login and {"login": login}, "state": state, "commit_id": commit}
        self.reviews.append(review if state == "PENDING" else review | {"submitted_at": at(minute)})

    def event(self, name, minute):
        self.events.append({"event": name, "created_at": at(minute)})

    def comment(self, user, body):
        self.comments.append({"id": len(self.comments), "user": user, "body": body})
        return self.comments[-1]

    def answer(self, method, path, query, body):
        size, page = int(query.get("per_page", [30])[0]), int(query.get("page", [1])[0])
        window = slice(size * (page - 1), size * page)
        match method, *re.sub("^/repos/acme/skills", "", path).split("/")[1:]:
            case "GET", "user":
                return (200, self.user) if self.user else (403, {})
            case "GET", "pulls":
                return 200, [*self.others, self.pull_request][window]
            case "GET", "commits", commit, "status":
                return 200, {"statuses": [self.statuses[commit]] if commit in self.statuses else []}
            case "POST", "statuses", commit:
                self.statuses[commit] = body
                return 201, body
            case "GET", "pulls", "8":
                return 200, self.others[0]
            case "GET", "pulls", "7":
                return 200, self.pull_request
            case "GET", "pulls", "7" | "8", "reviews":
                return 200, self.reviews[window]
            case "GET", "issues", "7" | "8", "events":
                return 200, self.events[window]
            case "GET", "issues", "7", "comments":
                return 200, self.comments[window]
            case "POST", "issues", "7", "comments":
                return 201, self.comment(self.user or BOT, body["body"])
            case "PATCH", "issues", "comments", number:
                self.comments[int(number)].update(body)
                return 200, self.comments[int(number)]
        return 404, {}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        api, url = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api.requests.append((self.command, url.path))
        status, answer = api.failures.get((self.command, url.path.rpartition("/")[2])), {}
        api.authorization = self.headers["Authorization"]
        api.proxy_authorization = self.headers["Proxy-Authorization"]
        if status == "hang up":
            return
        if api.authorization != f"Bearer {api.token}":
            status = 401
        if status is None:
            body = json.loads(content or "null")
            status, answer = api.answer(self.command, url.path, parse_qs(url.query), body)
        self.send_response(status)
        for header in api.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = respond  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Api() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
