"""Two forges on loopback: a stand-in for GitHub's API, and a real Gitea."""

import json
import re
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.ci.act import Act, local_actions
from tests.ci.gitea import Gitea, Project
from tests.ci.hub import Hub
from tests.support import Repo, require

BOT = {"login": "github-actions[bot]", "type": "Bot"}


def at(minute):
    return f"2026-01-01T{minute // 60:02}:{minute % 60:02}:00Z"


def actor(user):
    """GraphQL names an app without the [bot] that REST adds."""
    if user is None:
        return None
    login = user["login"].removesuffix("[bot]")
    return {"__typename": "User" if login == user["login"] else "Bot", "login": login}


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
        self.documents = {}  # other answers, by their path below the repository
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

    def surveyed(self, record):
        """A pull request as the GraphQL query gets it."""
        head, status = record["head"]["sha"], self.statuses.get(record["head"]["sha"])
        ours = status and {"state": status["state"].upper(), "description": status["description"]}
        reviews = [
            {
                "state": review["state"],
                "submittedAt": review["submitted_at"],
                "commit": review["commit_id"] and {"oid": review["commit_id"]},
                "author": actor(review["user"]),
            }
            for review in self.reviews_of(record["number"])
            if review["state"] in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        ]
        asked = (e for e in self.events if f"{e['event'].upper()}_EVENT" in self.query)
        return {
            "number": record["number"],
            "updatedAt": record.get("updated_at", at(0)),
            "headRefOid": head,
            "baseRefName": record["base"]["ref"],
            "isCrossRepository": record["head"].get("repo") != record["base"].get("repo"),
            "maintainerCanModify": record.get("maintainer_can_modify", False),
            "author": actor(record["user"]),
            "commits": {"nodes": [{"commit": {"oid": head, "status": ours and {"context": ours}}}]},
            "reviews": {"pageInfo": {"hasNextPage": len(reviews) > 100}, "nodes": reviews[:100]},
            "timelineItems": {"nodes": [{"createdAt": e["created_at"]} for e in asked][-1:]},
        }

    def survey(self, body):
        if ("GET", "reviews") in self.failures:
            return {"data": None, "errors": [{"type": "FORBIDDEN"}]}
        self.query, start = body["query"], int(body["variables"]["after"] or 0)
        every = self.listed("open")
        page = {
            "pageInfo": {"hasNextPage": start + 50 < len(every), "endCursor": str(start + 50)},
            "nodes": list(map(self.surveyed, every[start : start + 50])),
        }
        return {"data": {"repository": {"pullRequests": page}}}

    def listed(self, state):
        return [each for each in (*self.others, self.pull_request) if each["state"] == state]

    def reviews_of(self, number):
        return [review for review in self.reviews if review.get("of", number) == number]

    def answer(self, method, path, query, body):
        size, page = int(query.get("per_page", [30])[0]), int(query.get("page", [1])[0])
        window = slice(size * (page - 1), size * page)
        match method, *re.sub("^(/api(/v3)?)?(/repos/acme/skills)?", "", path).split("/")[1:]:
            case "POST", "graphql":
                return 200, self.survey(body)
            case "GET", "user":
                return (200, self.user) if self.user else (403, {})
            case "GET", "pulls":
                return 200, self.listed(query.get("state", ["open"])[0])[window]
            case "GET", "commits", commit, "status":
                return 200, {"statuses": [self.statuses[commit]] if commit in self.statuses else []}
            case "POST", "statuses", commit:
                self.statuses[commit] = body
                return 201, body
            case "GET", "pulls", number:
                every = (*self.others, self.pull_request)
                return next(((200, p) for p in every if p["number"] == int(number)), (404, {}))
            case "GET", "pulls", number, "reviews":
                return 200, self.reviews_of(int(number))[window]
            case "GET", "issues", _, "events":
                return 200, self.events[window]
            case "GET", "issues", "7", "comments":
                return 200, self.comments[window]
            case "POST", "issues", "7", "comments":
                return 201, self.comment(self.user or BOT, body["body"])
            case "PATCH", "issues", "comments", number:
                self.comments[int(number)].update(body)
                return 200, self.comments[int(number)]
        document = self.documents.get(path.partition("/repos/acme/skills/")[2])
        return (404, {}) if document is None else (200, document)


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
        if api.token and api.authorization != f"Bearer {api.token}":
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


@pytest.fixture
def hub(tmp_path, api, monkeypatch):
    return Hub(tmp_path / "hub", api, monkeypatch)


@pytest.fixture(scope="session")
def actions(tmp_path_factory):
    return local_actions(tmp_path_factory.mktemp("actions"))


@pytest.fixture
def act(tmp_path, actions):
    return Act(tmp_path / "act", actions)


@pytest.fixture(scope="session")
def gitea():
    program = require(shutil.which("gitea"), "Gitea")
    with tempfile.TemporaryDirectory("-gitea") as home:
        server = Gitea(program, Path(home))
        try:
            for name in ("owner", "rita", "guest"):
                server.add_user(name)
            yield server
        finally:
            server.close()


@pytest.fixture
def project(gitea, tmp_path, monkeypatch):
    def make(*reviewers, policy=""):
        repo = Repo.gated(tmp_path / "repo", *reviewers, policy=policy)
        return Project(gitea, repo, tmp_path / "runner", monkeypatch)

    return make
