import os

import pytest
from hypothesis import settings

from tests.support import Key, Repo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("long", deadline=None, database=None, max_examples=20_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's Git settings, keys or agents."""
    agents = ("HERMES_", "CLAUDE_", "CODEX_", "GEMINI_")
    for name in list(os.environ):
        if name.startswith(("GIT_", "SSH_", "GITHUB_", "XDG_", "SKILLGATE_READER", *agents)):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("SKILLGATE_DEBUG", "1")
    monkeypatch.setenv("SKILLGATE_ALLOW_OPEN_KEY", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Author")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "author@example.com")


@pytest.fixture(scope="session")
def alice(tmp_path_factory):
    return Key.make(tmp_path_factory.mktemp("keys"), "alice@example.com")


@pytest.fixture(scope="session")
def bob(tmp_path_factory):
    return Key.make(tmp_path_factory.mktemp("keys"), "bob@example.com")


@pytest.fixture(scope="session")
def mallory(tmp_path_factory):
    """Never listed on the base."""
    return Key.make(tmp_path_factory.mktemp("keys"), "mallory@example.com")


@pytest.fixture
def repo(tmp_path, alice):
    """On the branch `change`. Main has skills/brief and a gate whose one reviewer is alice."""
    return Repo.gated(tmp_path / "repo", alice)
