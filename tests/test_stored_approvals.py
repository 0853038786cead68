"""A repository signed in each format. Every later version must open them: never regenerate one."""

import subprocess
from pathlib import Path

import pytest

from tests.support import Repo

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=[1, 2])
def format(request):
    return request.param


@pytest.fixture
def repo(tmp_path, format):
    repo = Repo(tmp_path)
    stored = (FIXTURES / f"format-{format}-repository.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=tmp_path, input=stored, check=True)
    repo.git("switch", "-qf", "signed")
    return repo


def test_its_approvals_still_pass_each_type_of_unit(repo):
    changes = repo.changes("--base", "main").values()
    assert [(change["type"], change["verdict"]) for change in changes] == [
        ("policy", "pass"),
        ("skill", "pass"),
        ("support", "pass"),
    ]


def test_its_rejection_still_holds(repo, format):
    reasons = repo.changes("--head", "rejected")["skills/brief"]["reasons"]
    assert reasons[0] == f"Rejected by ana@example.com: Format {format}"


def test_its_log_is_whole(repo, format):
    entries = repo.run("log", "--format", "json").json["approvals"]
    whole = [(True, f"Format {format}")] * {1: 7, 2: 3}[format]
    assert [(entry["valid"], entry["note"]) for entry in entries] == whole
