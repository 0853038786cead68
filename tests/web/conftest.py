import pytest

from tests.support import BRIEF, Repo, free_port, skill
from tests.web.support import Passkey, Served


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def serve(port):
    def start(folder, *arguments):
        started.append(Served(folder, *arguments, "--port", port))
        return started[-1]

    started = []
    yield start
    for server in started:
        server.kill()


@pytest.fixture
def carol():
    return Passkey()


@pytest.fixture
def gated(tmp_path, port, alice, carol):
    """Makes a repository in which carol has a passkey, and whose branch `change` edits a skill."""

    def make(*others, policy=""):
        policy += f'[passkeys]\norigins = ["http://localhost:{port}"]\n'
        repo = Repo.gated(tmp_path / "repo", alice, carol, *others, policy=policy)
        repo.git("config", "user.name", "Server")
        repo.commit({BRIEF: skill(body="Shorten the document.\n")})
        return repo

    return make
