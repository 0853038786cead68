import json

import pytest

from skillgate.agents import worker
from skillgate.agents.hook.guard import Guard
from tests.agents.homes import Home


@pytest.fixture
def in_process(monkeypatch):
    """The real worker, without the cost of starting Python for each question."""

    def ask(guard, event, **details):
        asked.append(event)
        return worker.answer(json.loads(json.dumps(guard.request(event, details))))

    asked = []
    monkeypatch.setattr(Guard, "ask", ask)
    return asked


@pytest.fixture
def bare(tmp_path, alice, in_process):
    """A Hermes home with the skill notes/brief, and no guard yet."""
    return Home(tmp_path / "hermes", alice)


@pytest.fixture
def home(bare):
    return bare.install()
