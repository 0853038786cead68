from pathlib import Path

import pytest

from tests.installers.hosting import Hosting, make_certificate
from tests.support import BRIEF, Repo, skill


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def hosting(tmp_path, certificates, monkeypatch):
    """Every address that a test or an installer asks for ends at this server."""
    with Hosting(tmp_path / "hosted", certificates) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


@pytest.fixture
def project(monkeypatch):
    """A Git project of the user's, which is the present folder."""
    repository = Repo(Path.home() / "project")
    monkeypatch.chdir(repository.top)
    return repository.top


@pytest.fixture
def upstream(hosting):
    """The repository acme/skills, with the skill `brief`."""
    repository = hosting.repository("acme/skills")
    repository.commit({BRIEF: skill()})
    return repository
