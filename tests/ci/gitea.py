"""A real Gitea on loopback, and a project on it."""

import base64
import json
import os
import pwd
import shutil
import subprocess
from contextlib import suppress
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

from tests.ci.hub import UPLOAD
from tests.support import eventually, free_port, skillgate, write_files

PASSWORD = "for-tests-only"
SETTINGS = """\
WORK_PATH = {home}
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[repository]
ROOT = {home}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$32
[api]
MAX_RESPONSE_ITEMS = 5
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, program, home):
        """It refuses to run as root, and `nobody` may not be able to reach the checkout."""
        self.home = home
        self.account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = SETTINGS.format(home=home, user=self.account.pw_name, port=port, url=self.url)
        (home / "app.ini").write_text(settings)
        shutil.copy(program, home / "gitea")
        for path in home, home / "app.ini":
            os.chown(path, self.account.pw_uid, self.account.pw_gid)
        self.command("migrate")
        self.command(
            *("admin", "user", "create", "--admin", "--username", "root", "--password", PASSWORD),
            *("--email", "root@example.com", "--must-change-password=false"),
        )
        with (home / "log").open("w") as log:
            self.process = self.spawn(home / "gitea", "--config", "app.ini", "web", stdout=log)
        eventually(self.is_up)

    def spawn(self, *command, **options):
        other = {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        return subprocess.Popen(
            command,
            env={"HOME": str(self.home), "USER": self.account.pw_name, "PATH": os.defpath},
            stderr=subprocess.STDOUT,
            text=True,
            **{"cwd": self.home, "stdout": subprocess.PIPE} | options,
            **(other if os.geteuid() == 0 else {}),
        )

    def shell(self, *command, **options):
        """Run a command as the server's user."""
        process = self.spawn(*command, **options)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    def command(self, *arguments):
        return self.shell(self.home / "gitea", "--config", "app.ini", *arguments)

    def is_up(self):
        assert self.process.poll() is None, (self.home / "log").read_text()
        with suppress(URLError, ConnectionError):
            return self.request("GET", "api/v1/version")[0] == 200

    def close(self):
        self.process.kill()
        self.process.wait()

    def request(self, method, path, body=None, headers=()):
        content = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **dict(headers)}
        request = Request(f"{self.url}/{path}", content, headers, method=method)
        try:
            response = build_opener(ProxyHandler({})).open(request, timeout=120)
        except HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read() or "null")

    def attempt(self, user, method, path, **body):
        credential = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {credential}"}
        return self.request(method, f"api/v1/{path}", None if method == "GET" else body, headers)

    def call(self, user, method, path, **body):
        status, answer = self.attempt(user, method, path, **body)
        assert status < 300, answer
        return answer

    def add_user(self, name):
        account = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        self.call("root", "POST", "admin/users", must_change_password=False, **account)

    def remote(self, user, repository):
        return f"{self.url.replace('//', f'//{user}:{PASSWORD}@')}/{repository}.git"


class Project:
    """A repository of `owner` whose main needs our status, and a pull request from a fork."""

    def __init__(self, gitea, repo, temp, monkeypatch):
        self.gitea, self.repo, self.temp = gitea, repo, temp
        name = f"skills-{os.urandom(4).hex()}"
        self.name, self.fork = f"owner/{name}", gitea.remote("guest", f"guest/{name}")
        gitea.call("owner", "POST", "user/repos", name=name, default_branch="main")
        repo.git("remote", "add", "origin", gitea.remote("owner", self.name))
        repo.git("push", "-q", "origin", "main")
        eventually(lambda: not self.call("owner", "GET", "")["empty"])
        gitea.attempt("owner", "PUT", f"repos/{self.name}/collaborators/rita", permission="write")
        rule = {"enable_status_check": True, "status_check_contexts": ["skillgate"]}
        self.call(
            "owner", "POST", "/branch_protections", rule_name="main", enable_push=True, **rule
        )
        self.call("guest", "POST", "/forks")
        repo.commit(UPLOAD)
        repo.git("push", "-q", self.fork, "change")
        proposal = {"title": "Upload", "head": "guest:change", "base": "main"}
        eventually(
            lambda: gitea.attempt("guest", "POST", f"repos/{self.name}/pulls", **proposal)[0] == 201
        )
        self.call("guest", "PATCH", "/pulls/1", allow_maintainer_edit=False)
        scopes = ["write:repository", "write:issue", "read:user"]
        token = gitea.call("owner", "POST", "users/owner/tokens", name=name, scopes=scopes)["sha1"]
        write_files(temp, {"event.json": "{}"})
        for variable, value in {
            "no_proxy": "127.0.0.1",
            "GITHUB_SERVER_URL": gitea.url,
            "GITHUB_API_URL": f"{gitea.url}/api/v1",
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_RUN_NUMBER": "1",
            "GITHUB_EVENT_NAME": "schedule",
            "GITHUB_EVENT_PATH": temp / "event.json",
            "GITHUB_STEP_SUMMARY": temp / "summary.md",
            "GITHUB_OUTPUT": temp / "output",
            "RUNNER_TEMP": temp,
            "SKILLGATE_TOKEN": token,
        }.items():
            monkeypatch.setenv(variable, str(value))

    def call(self, user, method, path, **body):
        return self.gitea.call(user, method, f"repos/{self.name}{path}", **body)

    def status(self):
        """Run the step, as the runner would, and give the pull request's status."""
        head = self.repo.git("rev-parse", "change")
        eventually(lambda: self.call("owner", "GET", "/pulls/1")["head"]["sha"] == head)
        result = skillgate("action", "--forge=gitea", "--status-for=main", cwd=self.temp)
        assert result.status == 0, result.out + result.err
        return self.call("owner", "GET", f"/commits/{head}/status")["state"]

    @property
    def comment(self):
        (comment,) = self.call("owner", "GET", "/issues/1/comments")
        return comment["body"]

    def merges(self, how="merge"):
        def answer():
            # Once the base has moved, Gitea may check a pull request again only when it is viewed.
            self.call("rita", "GET", "/pulls/1")
            path = f"repos/{self.name}/pulls/1/merge"
            status, body = self.gitea.attempt("rita", "POST", path, Do=how)
            return "try again later" not in json.dumps(body) and status

        return eventually(answer) == 200
