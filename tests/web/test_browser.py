"""Whole reviews in real browsers with a virtual authenticator, behind a real HTTPS proxy."""

import os
import signal
import subprocess
import sys

import pytest

from tests.agents.homes import Home
from tests.real_hermes import Hermes, call
from tests.support import BRIEF, Repo, eventually, skill

DAN = "dan@example.com"
SLOW_NETWORK = """{
  const send = fetch, resumed = new Promise((resolve) => { window.resume = resolve; });
  window.fetch = (...request) => resumed.then(() => send(...request));
}"""
in_both_browsers = pytest.mark.parametrize("person", ["chromium", "firefox"], indirect=True)


def skills(*names):
    return {f"skills/{name}/SKILL.md": skill(name) for name in names}


@in_both_browsers
def test_what_was_chosen_is_signed_after_a_reload_back_and_a_restart(
    tmp_path, person, joined, alice
):
    repo = Repo.gated(tmp_path / "r", alice, files=(files := skills("brief", "mail", "notes")))
    repo.commit({path: text + f"More on {path}\n" * 40 for path, text in files.items()})
    server = joined(repo.top, width=390)
    person.open_entry("change")
    assert person.choices() == {}
    person.choose("skills/mail", note="No!")
    assert person.texts("#confirm:disabled") == ["Nothing is chosen yet"]
    person.choose("skills/brief", "approve")
    person.browser.click("#c2 .mark")
    person.choose("skills/mail", "reject")
    top = person.browser.evaluate("Math.round(scrollY)")

    def leave_and_return():
        person.go("location.assign('/history')")
        person.go("history.back()")

    for interruption in leave_and_return, server.restart:
        interruption()
        person.go("location.reload()")
        assert person.choices() == {
            "skills/brief": ("approve", ""),
            "skills/mail": ("reject", "No!"),
        }
        assert person.texts("#confirm, #read") == [
            "1 of 3 read",
            "Sign: approve 1 change and reject 1 change",
        ]
        eventually(lambda: person.browser.evaluate("Math.round(scrollY)") == top > 0, 10)

    said = person.confirm()
    assert "Approve skills/brief" in said and "Reject skills/mailNo!" in said
    assert sorted(person.texts(".change h2 .badge")) == ["HOLD", "PASS", "REJECTED"]
    assert person.browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    changes = repo.changes("--head", "change")
    signed = {
        unit: [(a["decision"], a["note"]) for a in c["approvals"]] for unit, c in changes.items()
    }
    assert signed == {
        "skills/brief": [("approve", "")],
        "skills/mail": [("reject", "No!")],
        "skills/notes": [],
    }


def test_an_open_page_says_that_its_branch_moved_and_no_choice_carries_over(repo, person, joined):
    repo.commit({BRIEF: skill(body="First.\n")})
    joined(repo.top)
    person.open_entry("change")
    person.choose("skills/brief", "approve", "Fine.")
    with repo.on("change"):
        repo.append(BRIEF, "Second.\n")
    person.browser.shows("This has changed since you opened it.")
    assert "that was not signed" in person.confirm()
    assert person.texts("#c1-since-seen-f0 .t.add") == ["Second."] and person.choices() == {}
    person.browser.shows("For an earlier version you chose Approve. Your note was: Fine.")

    person.choose("skills/brief", "approve")
    verifying = "WebAuthn.setUserVerified"
    person.browser.call(verifying, **person.browser.authenticator, isUserVerified=False)
    assert "nothing was signed" in person.confirm()
    assert repo.check("--head", "change").status == 1
    person.browser.call(verifying, **person.browser.authenticator, isUserVerified=True)
    assert "Approved skills/brief" in person.confirm()
    person.go("location.reload()")
    assert person.texts("h1 .badge") == ["PASS"] and person.texts("#receipt *, .notice") == []
    logged = person.browser.seen("Log.entryAdded")
    assert not [each for each in logged if each["entry"]["source"] == "security"]
    assert person.browser.seen("Runtime.exceptionThrown") == []


def test_fifteen_small_drafts_take_two_presses_and_one_prompt(tmp_path, person, joined, alice):
    names = [f"s{number}" for number in range(15)]
    home = Home(tmp_path / "hermes", alice, skills(*names)).install()
    joined(tmp_path, "agent", "--home", home.path, width=390)
    for name in names:
        home.manage("patch", name, old_string="Summarise", new_string=f"Trim{name}")
    person.go("location.reload()")
    eventually(lambda: len(person.texts(".add mark")) == 15)
    statements = set(home.path.rglob("*.sig"))
    person.browser.click("#approve-rest")
    assert person.texts("#confirm") == ["Sign: approve 15 changes"]
    person.confirm()
    assert person.texts("h1") == ["Nothing waits for review"] and home.pending() == []
    assert len(set(home.path.rglob("*.sig")) - statements) == 1


def test_approving_the_rest_passes_over_a_new_draft_of_what_was_to_be_rejected(
    tmp_path, person, joined, alice
):
    home = Home(tmp_path / "hermes", alice, skills(*"abc")).install()
    joined(tmp_path, "agent", "--home", home.path)
    for name in "abc":
        home.manage("patch", name, old_string="Summarise", new_string="Trim")
    person.open_entry("skills/a")
    person.choose("skills/a", "reject")
    home.manage("patch", "a", old_string="document", new_string="paper")
    person.go("location.assign('/')")
    person.browser.shows("For an earlier version you chose Reject.")
    eventually(lambda: len(person.screen()) == 3)
    person.browser.click("#approve-rest")
    assert sorted(person.choices()) == ["skills/b", "skills/c"]


def test_an_inbox_that_is_still_filling_does_not_swap_an_edit(tmp_path, person, joined, alice):
    home = Home(tmp_path / "hermes", alice, skills("a", "b")).install()
    joined(tmp_path, "agent", "--home", home.path)
    home.manage("patch", "a", old_string="Summarise", new_string="Trim")
    person.go("location.reload()")
    eventually(person.screen)
    home.manage("patch", "b", old_string="Summarise", new_string="Trim")
    person.go("location.reload()")
    person.browser.evaluate(SLOW_NETWORK)
    home.manage("patch", "a", old_string="document", new_string="paper")
    person.browser.evaluate("resume()")
    person.browser.shows("This has changed since you opened it.")
    assert "paper" not in person.texts("#inbox")[0]


def test_two_changes_to_one_file_keep_their_own_choices(tmp_path, person, joined, alice):
    path, middle = "skills/a/SKILL.md", "Go on.\n" * 9
    home = Home(tmp_path / "hermes", alice, {path: skill("a", f"Top.\n{middle}End.\n")}).install()
    joined(tmp_path, "agent", "--home", home.path)
    home.manage("patch", "a", old_string="Top.", new_string="Drafted.")
    home.write({path: home.text(path).replace("End.", "Edited.")})
    person.open_entry("skills/a")
    cards = {row["added"][0]: f"#c{n}" for n, row in enumerate(person.screen(), 1)}
    for card in cards.values():
        person.browser.click(f'{card} [value="approve"]')
    assert person.texts("#confirm:disabled") == ["Approve only one version of skills/a"]
    person.browser.click(f'{cards["Drafted."]} [value="approve"]')
    person.browser.type(f"{cards['Drafted.']} textarea", "Later.")
    assert "Later." not in person.confirm()

    (stale,) = person.screen()
    assert (stale["offered"], stale["decision"], stale["note"]) == (["reject"], "", "Later.")
    person.press(".carry")
    person.choose("skills/a", "approve")
    person.confirm()
    assert home.text(path) == skill("a", f"Drafted.\n{middle}Edited.\n")


@pytest.mark.parametrize("is_agent", [False, True])
def test_an_approval_is_taken_back_from_the_history(tmp_path, person, joined, alice, is_agent):
    if is_agent:
        home = Home(tmp_path / "hermes", alice, skills("brief")).install()
        joined(tmp_path, "agent", "--home", home.path)
        home.reword()
        home.approve()
    else:
        joined((repo := Repo.gated(tmp_path / "r", alice)).top)
        repo.git("switch", "-qC", "change")
        repo.commit({BRIEF: skill(body="Shorten the document.\n")})
        repo.sign(alice)
        repo.git("switch", "-q", "main")
        repo.git("merge", "-q", "change")
    person.press('[href="/history"]')
    assert person.texts(".take-back") == ["Take back"]
    person.press(".take-back")
    assert person.texts("#revoke:disabled") == ["Sign: revoke 1 version"]
    person.browser.type("#why", "It drops the dates.")
    person.press("#revoke")
    assert person.texts("#receipt li") == [
        "Take back the approval of skills/briefIt drops the dates."
    ]
    person.browser.shows(f"Revoked skills/brief by {DAN}")
    if is_agent:
        assert home.text(BRIEF) == skill()
        home.ok("verify")
    else:
        branch = repo.git("branch", "--list", "skillgate-revoke/*")
        assert repo.check("--head", branch).status == 0
        repo.git("merge", "-q", branch)
        person.go("location.reload()")
    person.browser.shows(f"It does not count today: {DAN} revoked it")
    assert person.texts(".take-back") == []


def test_the_real_hermes_loads_what_a_passkey_approved(tmp_path, person, joined, alice):
    hermes = Hermes(tmp_path)
    home = Home(hermes.home, alice, skills("brief", "mail")).install()
    joined(tmp_path, "agent", "--home", home.path)

    def patch(name):
        edit = {"old_string": "Summarise", "new_string": "Shorten"}
        return call("skill_manage", action="patch", name=name, **edit)

    def decide():
        for name, decision in ("mail", "reject"), ("brief", "approve"):
            person.open_entry(name)
            person.choose(f"skills/{name}", decision)
            assert f"Signed by {DAN}" in person.confirm()

    views = (call("skill_view", name=name) for name in ("brief", "mail"))
    run = hermes.run(patch("brief"), patch("mail"), decide, *views)
    assert "Shorten" in run.results[-2] and "Summarise" in run.results[-1]
    home.ok("verify")


def test_the_demo_lets_a_newcomer_read_and_then_sign(person, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    command = [sys.executable, "-m", "skillgate", "demo", "--serve"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as demo:
        try:
            person.browser.open(
                next(line for line in demo.stdout if line.startswith("http")).strip()
            )
            person.browser.shows("edit-document-brief")
            code = person.enrol(next(demo.stdout).split()[-1])
            person.go("location.reload()")
            eventually(lambda: person.texts("#code") == [code])
            assert any("Now you can approve" in line for line in demo.stdout)
            person.sign_in_once_admitted()
            person.open_entry("document-brief")
            person.choose("skills/document-brief", "approve")
            assert "Approved skills/document-brief as you@example.com." in person.confirm()
        finally:
            os.killpg(demo.pid, signal.SIGINT)
            demo.stdout.read()
    assert demo.returncode == 0
