import pytest

from tests.installers.hosting import Hosting, make_certificate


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
