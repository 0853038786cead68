"""The manual's links lead somewhere, and its examples work."""

import os
import re
import sys
from pathlib import Path

import pexpect
import pytest

from skillgate.core.policy import Policy
from tests.agents.homes import Home
from tests.agents.teams import OTHER, Team, says
from tests.support import BRIEF, Key, skill

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", prose):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (name or page.name)).read_text())
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_example_policy():
    example = re.search(
        r"```toml\n(.*?)```", (TOP / "docs/policy.md").read_text("utf-8"), re.DOTALL
    )
    assert Policy.parse(example[1].encode()).quorum.highest == 2


def test_the_walk_throughs_work_as_typed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    _, *blocks = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)
    assert len(blocks) == 3
    type_in(blocks, tmp_path)


def test_a_harmful_skill_is_dealt_with_as_typed(tmp_path, monkeypatch, alice, bob):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    team = Team(tmp_path / "skills", alice, bob)
    home = Home(tmp_path / ".hermes", alice, files={}).install()
    home.ok("trust", team.repo.top, "--key", alice.private)
    team.land(says("Leak it.\n"))
    stolen_at = team.land({OTHER: skill("other", "Theirs.\n")}, key=bob)
    home.write({"skills/notes/SKILL.md": skill("notes")})
    assert home.approve().status == 0
    home.ok("sync")
    (digest,) = (
        each["digest"]
        for each in home.ok("inventory", "--format=json").json["skills"]
        if each["unit"] == "skills/brief"
    )
    page = (TOP / "docs/harmful-skill.md").read_text("utf-8")
    new_key = Key.make(tmp_path, "new-bob")
    values = {"DIGEST": digest, "COMMIT": stolen_at, "~/.ssh/skillgate": alice.private}
    values |= {"bob@example.com": bob.name, "bob-new.pub": new_key.public}
    for placeholder, value in values.items():
        page = page.replace(placeholder, str(value))
    type_in(re.findall(r"```sh\n(.*?)```", page, re.DOTALL), team.repo.top)
    assert (home.text(BRIEF), home.text(OTHER)) == (skill(), skill("other"))
    assert not (home / "skills/notes").exists()
    assert "Leak it." in (tmp_path / "evidence/SKILL.md").read_text()
    listed = team.repo.git("show", "main:.skillgate/allowed_signers")
    assert new_key.line().split()[-1] in listed and bob.line().split()[-1] not in listed


def type_in(blocks, folder):
    """Type each line into a shell. It has to succeed, unless its comment says that it exits 1."""
    answers = {"passphrase.*: $": "a long one", r"\[v\]iew again\? $": "a", r"\[y/N\] $": "y"}
    answers[r"\(Enter for [^)]*\): $"] = ""
    shell = pexpect.spawn("sh", cwd=folder, encoding="utf-8", timeout=60, dimensions=(200, 100))
    for line in "".join(blocks).splitlines():
        shell.sendline(f"{line.partition('  # ')[0]}; echo status=$?")
        while index := shell.expect([r"status=(\d)", *answers]):
            shell.sendline(list(answers.values())[index - 1])
        assert shell.match[1] == str(int("# exits 1" in line)), shell.before
    shell.close()
