"""Whole reviews in real Chromium, with its virtual authenticator."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.agents.homes import Home
from tests.real_hermes import Hermes, call
from tests.report.browser import Browser
from tests.support import BRIEF, Repo, eventually, require, skill
from tests.web.support import CAROL


@pytest.fixture
def browser(tmp_path):
    browser = Browser(require(shutil.which("chromium"), "Chromium"), tmp_path / "profile")
    browser.authenticator = browser.add_authenticator()
    yield browser
    browser.close()


def enrol(browser, link):
    browser.open(link)
    browser.click("#enrol")
    browser.shows("Read this code")
    return browser.evaluate("document.querySelector('.code').textContent")


def open_entry(browser, address, name):
    browser.open(address, width=390)
    browser.click(f'.entry[href*="{name}"]')
    browser.shows("Your decision")
    eventually(lambda: browser.evaluate("document.getElementById('tally').textContent"))


def choose(browser, unit, value):
    browser.click(f'.choice[aria-label="{unit}"] [value="{value}"]')


def test_enrol_approve_reject_and_leave_out_under_a_quorum_of_two(
    tmp_path, serve, browser, alice, bob
):
    files = {f"skills/{name}/SKILL.md": skill(name) for name in ("brief", "mail", "notes")}
    repo = Repo.gated(tmp_path / "r", alice, bob, files=files, policy="[quorum]\ndefault = 2\n")
    repo.commit({path: f"{text}More on {path}\n" for path, text in files.items()})
    server = serve(repo.top, "serve", "--invite", CAROL)
    repo.git("switch", "-q", f"skillgate-enrol/{enrol(browser, *server.invitations)}")
    for key in alice, bob:
        repo.sign(key)
    repo.git("branch", "-f", "main")

    open_entry(browser, server.address, "change")
    choose(browser, "skills/mail", "reject")
    choose(browser, "skills/notes", "")
    browser.evaluate("document.getElementById('note').value = 'Too long.'")
    browser.call("WebAuthn.setUserVerified", **browser.authenticator, isUserVerified=False)
    browser.click("#confirm")
    browser.shows("nothing was signed")
    browser.call("WebAuthn.setUserVerified", **browser.authenticator, isUserVerified=True)
    browser.click("#confirm")
    browser.shows(f"Approved skills/brief as {CAROL}. Still to sign")
    assert browser.evaluate("document.documentElement.scrollWidth") == 390
    assert not [e for e in browser.seen("Log.entryAdded") if e["entry"]["source"] == "security"]

    repo.git("switch", "-q", "change")
    brief, mail, notes = map(repo.changes().get, ("skills/brief", "skills/mail", "skills/notes"))
    assert (mail["rejected"], mail["approvals"][0]["note"]) == (True, "Too long.")
    assert (brief["verdict"], notes["approvals"]) == ("hold", [])
    assert repo.run("sign", "--key", bob.private, "--change", brief["id"]).status == 0
    assert repo.changes()["skills/brief"]["verdict"] == "pass"


def test_what_moved_while_the_page_was_open_is_shown(repo, serve, browser, alice):
    repo.commit({BRIEF: skill(body="First.\n")})
    server = serve(repo.top, "serve", "--invite", CAROL)
    repo.git("switch", "-q", f"skillgate-enrol/{enrol(browser, *server.invitations)}")
    repo.sign(alice)
    repo.git("branch", "-f", "main")
    open_entry(browser, server.address, "change")
    with repo.on("change"):
        repo.append(BRIEF, "Second.\n")
    choose(browser, "skills/brief", "reject")
    browser.click("#confirm")
    browser.shows("NEW SINCE YOU OPENED THIS PAGE")
    added = "[...document.querySelectorAll('#c1-since-f0 .t.add')].map((t) => t.textContent)"
    assert browser.evaluate(added) == ["Second."]
    browser.shows("Reject skills/brief.")
    assert repo.check("--head", "change").status == 1


def test_the_real_hermes_loads_what_a_passkey_approved(tmp_path, serve, browser, alice):
    hermes = Hermes(tmp_path)
    files = {f"skills/{name}/SKILL.md": skill(name) for name in ("brief", "mail")}
    home = Home(hermes.home, alice, files).install()
    server = serve(tmp_path, "agent", "--home", home.path, "serve", "--invite", CAROL)
    assert enrol(browser, *server.invitations) in str(home.only()["findings"])
    assert home.approve().status == 0

    def patch(name, old="Summarise", new="Shorten"):
        return call("skill_manage", action="patch", name=name, old_string=old, new_string=new)

    def reject_one_and_open_the_other():
        open_entry(browser, server.address, "mail")
        choose(browser, "skills/mail", "reject")
        browser.click("#confirm")
        browser.shows("Rejected skills/mail")
        open_entry(browser, server.address, "brief")

    def approve():
        browser.click("#confirm")
        browser.shows("NEW SINCE YOU OPENED THIS PAGE")
        eventually(lambda: browser.evaluate("document.getElementById('tally')?.textContent"))
        browser.click("#confirm")
        browser.shows("The agent can use it now.")

    run = hermes.run(
        *(patch("brief"), patch("mail"), reject_one_and_open_the_other),
        *(patch("brief", "document", "report"), approve),
        *(call("skill_view", name=name) for name in ("brief", "mail")),
    )
    assert "Shorten the report" in run.results[-2] and "Summarise" in run.results[-1]
    home.ok("verify")


def test_the_demo_lets_a_newcomer_sign(browser, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    command = [sys.executable, "-m", "skillgate", "demo", "--serve"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as demo:
        try:
            address = next(line for line in demo.stdout if line.startswith("http")).strip()
            enrol(browser, next(demo.stdout).split()[-1])
            assert any("Now you can approve" in line for line in demo.stdout)
            open_entry(browser, address, "document-brief")
            browser.click("#confirm")
            browser.shows("Approved skills/document-brief as you@example.com.")
        finally:
            os.killpg(demo.pid, signal.SIGINT)
            demo.stdout.read()
    assert demo.returncode == 0
