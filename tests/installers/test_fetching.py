"""Fetching an entry from a server that nobody has vouched for."""

import threading
from pathlib import Path

import pytest

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.installers.entry import Entry, Installer
from skillgate.repo.installed.fetching import Fetcher
from tests.support import BRIEF, skill

URL = "https://git.example.com/acme/skills.git"


def fetch(source=URL, installer=Installer.SKILLS, **fields):
    with Fetcher() as fetcher:
        return fetcher.fetch(Entry(installer, "brief", source, path="skills/brief", **fields))


def text(fetched, name="SKILL.md"):
    return fetched.tree.read(name).text


def sent(hosting):
    return {authorization for _, _, authorization in hosting.requests} - {None}


def test_a_commit_comes_before_a_ref_and_a_ref_before_the_default_branch(upstream):
    first = upstream.git("rev-parse", "HEAD")
    upstream.commit({BRIEF: "Second.\n"})
    upstream.git("tag", "-am", "Two", "v2")
    upstream.commit({BRIEF: "Third.\n"})
    assert text(fetch()) == "Third.\n"
    assert text(fetch(ref="v2")) == "Second.\n"
    assert (fetch(ref="v2", commit=first).commit, text(fetch(commit=first))) == (first, skill())


def test_a_hooks_variables_do_not_turn_it_to_another_repository(upstream, repo, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(repo.top / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.top))
    assert text(fetch()) == skill()


def test_content_is_compared_with_the_locked_hash(upstream):
    assert fetch(hash=upstream.git("rev-parse", "HEAD:skills/brief")).has_locked_hash is True
    assert fetch(hash="0" * 64).has_locked_hash is False
    assert fetch().has_locked_hash is None


def test_a_redirect_is_not_followed(upstream, hosting):
    upstream.git("config", "--global", f"http.{URL}.followRedirects", "true")
    elsewhere = "https://other.example.com/acme/skills.git/info/refs?service=git-upload-pack"
    hosting.answers["/acme"] = 302, {"Location": elsewhere}
    with pytest.raises(SourceError, match="302"):
        fetch()
    assert {host for host, _, _ in hosting.requests} == {"git.example.com"}


def test_nothing_is_sent_that_the_user_has_for_any_host_or_another(upstream, hosting, monkeypatch):
    hosting.answers["/"] = 401, {"WWW-Authenticate": 'Basic realm="x"'}
    upstream.git("config", "--global", "http.extraHeader", "Authorization: Bearer any")
    upstream.git("config", "--global", "http.https://github.com/.extraHeader", "Authorization: a")
    upstream.git("config", "--global", "credential.helper", "!echo username=a; echo password=b; :")
    upstream.git(
        "config", "--global", "url.https://a:b@git.example.insteadOf", "https://git.example"
    )
    (Path.home() / ".netrc").write_text("default login a password b\n")
    monkeypatch.setenv("GIT_ASKPASS", "echo")
    monkeypatch.setenv("SSH_ASKPASS", "echo")
    monkeypatch.setenv("SKILLGATE_SOURCE_TOKENS", "https://github.com/acme/skills.git=secret")
    with pytest.raises(SourceError, match="SKILLGATE_SOURCE_TOKENS"):
        fetch()
    assert hosting.requests and sent(hosting) == set()


@pytest.mark.parametrize("how", ["variable", "store"])
def test_a_private_source_gets_its_own_token(upstream, hosting, monkeypatch, how):
    refusal = 401, {"WWW-Authenticate": 'Basic realm="x"'}
    hosting.answers["/"] = lambda request: None if request.headers["Authorization"] else refusal
    if how == "variable":
        monkeypatch.setenv("SKILLGATE_SOURCE_TOKENS", f"{URL}=secret")
    else:
        upstream.git("config", "--global", "credential.helper", "store")
        (Path.home() / ".git-credentials").write_text("https://a:b@git.example.com\n")
    assert text(fetch()) == skill() and len(sent(hosting)) == 1


def test_the_users_mirror_is_used_unless_it_is_a_local_path(upstream, hosting):
    upstream.git("config", "--global", f"url.{hosting.address}/.insteadOf", "https://a.test/")
    upstream.git("config", "--global", f"url.{hosting.top}/.insteadOf", "https://b.test/")
    assert text(fetch("https://a.test/acme/skills")) == skill()
    with pytest.raises(SourceError, match="not allowed"):
        fetch("https://b.test/acme/skills")


def test_ssh_is_told_to_ask_only_known_servers_and_to_lend_nothing(upstream, tmp_path, monkeypatch):
    stand_in, asked = tmp_path / "ssh", tmp_path / "asked"
    stand_in.write_text(f'#!/bin/sh\necho "$@" >{asked}\nexec git upload-pack {upstream.top}\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(stand_in))
    assert text(fetch("git@git.example.com:acme/skills.git")) == skill()
    assert {"StrictHostKeyChecking=yes", "ForwardAgent=no"} <= {*asked.read_text().split()}


def test_a_silent_server_is_given_up(hosting, monkeypatch):
    over = threading.Event()
    hosting.answers["/"] = lambda _: over.wait(60) and (500,)
    monkeypatch.setattr(limits, "FETCH_SECONDS", 0.3)
    with pytest.raises(SourceError, match="did not answer"):
        fetch()
    over.set()


@pytest.mark.parametrize("limit", ["FETCH_BYTES", "ARCHIVE_EXPANDED_BYTES", "ARCHIVE_MEMBERS"])
def test_a_source_that_is_too_large_is_refused(upstream, monkeypatch, limit):
    upstream.commit({f"skills/brief/{number}": f"{number}" * 9 for number in range(30)})
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(SourceError, match="more than"):
        fetch()


@pytest.mark.parametrize("target", ["/srv/notes", "../../../notes", "."])
def test_a_link_that_skills_would_follow_out_of_the_repository_is_refused(upstream, target):
    (upstream.top / "skills/brief/notes").symlink_to(target)
    upstream.commit()
    with pytest.raises(SourceError, match="leaves its repository or goes in a circle"):
        fetch()
