from pathlib import Path

import pytest


@pytest.fixture
def user():
    return Path.home()


@pytest.fixture(autouse=True)
def outside_this_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
