import shutil

import pytest

from tests.agents.homes import Home
from tests.report.browser import Browser
from tests.support import BRIEF, Repo, free_port, require, skill
from tests.web.firefox import Firefox
from tests.web.person import Person
from tests.web.proxy import Proxy
from tests.web.support import Passkey, Served


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def serve(port):
    def start(folder, *arguments):
        started.append(Served(folder, port, *arguments))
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


@pytest.fixture
def guarded(tmp_path, port, alice, carol):
    """Makes a home with these skills, in which carol has a passkey."""

    def make(*names, policy="", others=()):
        files = {f"skills/{name}/SKILL.md": skill(name) for name in names}
        home = Home(tmp_path / "hermes", alice, files).install()
        policy += f'[passkeys]\norigins = ["http://localhost:{port}"]\n'
        home.set_policy(policy, carol, *others)
        return home

    return make


@pytest.fixture
def proxy(tmp_path, port):
    yield (proxy := Proxy(tmp_path, port))
    proxy.close()


@pytest.fixture
def person(request, tmp_path, proxy):
    """A reviewer at Chromium, or at the browser that a test's parameter names."""
    profile = tmp_path / "profile"
    if getattr(request, "param", "chromium") == "firefox":
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        browser = Firefox(require(program, "Firefox"), profile)
    else:
        trust = f"--ignore-certificate-errors-spki-list={proxy.key_hash}"
        browser = Browser(require(shutil.which("chromium"), "Chromium"), profile, trust)
    try:
        browser.authenticator = browser.add_authenticator()
        yield Person(browser)
    finally:
        browser.close()


@pytest.fixture
def joined(serve, proxy, person, alice):
    """Starts a server behind the proxy. The person enrols as dan, alice admits him, he signs in."""

    def start(folder, *command, width=1280):
        server = serve(folder, *command, "serve", "--url", proxy.url, "--invite", "dan@example.com")
        person.join(server, alice, width)
        return server

    return start
