import json

import pytest

from skillgate.agents import worker
from skillgate.agents.hook.guard import Guard
from tests.agents.homes import Home
from tests.agents.teams import Team


@pytest.fixture(autouse=True)
def outside_this_checkout(tmp_path_factory, monkeypatch):
    """`install` guards the project that it is run from, which must never be skillgate's own."""
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture
def in_process(monkeypatch):
    """The real worker, without the cost of starting Python for each question."""

    def consult(guard, event, **details):
        asked.append(event)
        return worker.answer(json.loads(json.dumps(guard.request(event, details))))

    asked = []
    monkeypatch.setattr(Guard, "consult", consult)
    return asked


@pytest.fixture
def bare(tmp_path, alice, in_process):
    """A Hermes home with the skill notes/brief, and no guard yet."""
    return Home(tmp_path / "hermes", alice)


@pytest.fixture
def home(bare):
    return bare.install()


@pytest.fixture
def team(tmp_path, bob):
    return Team(tmp_path / "team", bob)


@pytest.fixture
def synced(tmp_path, team, alice, in_process):
    """Its reviewer is not the repository's."""
    home = Home(tmp_path / "hermes", alice, files={}).install()
    home.ok("trust", team.repo.top, "--key", alice.private)
    home.ok("sync")
    return home


@pytest.fixture
def cloned(tmp_path, team, alice, in_process):
    home = Home(tmp_path / "hermes", alice, files={})
    team.repo.git("clone", "-q", ".", home / "skills/team")
    home.install().ok("trust", team.repo.top, "--key", alice.private)
    home.git = lambda *arguments: team.repo.git("-C", home / "skills/team", *arguments)
    return home
