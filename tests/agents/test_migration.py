"""Ledgers of format 1, as commits 2237bfd and 1f9fa28 wrote them. Never regenerate the fixtures.

Each archive has a Hermes home, and inside it a Claude Code home whose skills both agents load. The
Hermes ledger has approvals, an edit that was undone and made again, a removal, a draft, and a
signed and an unsigned rejection. The later one also trusts a repository. shown.json is what
`pending` and `log` gave under the release that wrote it.
"""

import itertools
import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from tests.agents.homes import Home, killed_at_write, tree

FIXTURES = Path(__file__).parents[1] / "fixtures"
LEDGER = "skillgate/ledger.json"
RELEASES = ["2237bfd", "1f9fa28"]
either = pytest.mark.parametrize("release", RELEASES)


def relocate(folder):
    """The fixtures were written for /home/user, by a skillgate in /opt."""
    for file in folder.rglob("*.json"):
        text = file.read_text().replace("/opt/skillgate/bin/python", sys.executable)
        file.write_text(text.replace("/home/user", str(folder)))


@pytest.fixture
def unpack(tmp_path, alice, in_process):
    def unpack(release):
        with tarfile.open(FIXTURES / f"homes-{release}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        relocate(tmp_path)
        home = Home(tmp_path / ".hermes", alice, files={})
        home.shown = json.loads((tmp_path / "shown.json").read_text())
        return home

    return unpack


def log(home):
    keys = "time", "event", "unit", "change", "by", "note"
    events = home.ok("log", "--format", "json").json["events"]
    return [[event[key] for key in keys] for event in events]


def stored_format(home):
    return json.loads(home.text(LEDGER))["format"]


def backups(home):
    return [path.read_text() for path in (home / "skillgate/backups").glob("ledger-format-1-*")]


def list_our_key(home):
    """The fixtures' private key was thrown away, so the tests' own key joins it on the list."""
    listed = home.path.with_name("reviewers")
    listed.write_text(home.text("skillgate/allowed_signers") + home.key.line())
    home.write(
        {LEDGER: json.dumps(json.loads(home.text(LEDGER)) | {"reviewers_file": str(listed)})}
    )


@either
def test_it_shows_what_its_own_release_showed_and_reading_writes_nothing(unpack, release):
    home = unpack(release)
    before = tree(home.path)
    assert sorted(change["id"] for change in home.pending()) == home.shown["pending"]
    assert log(home) == home.shown["log"]
    assert tree(home.path) == before


@either
def test_the_first_write_keeps_a_backup_and_loses_nothing(unpack, release):
    home = unpack(release)
    original, skills = home.text(LEDGER), tree(home / "skills")
    assert home.run("doctor").status == 1
    home.ok("install")
    assert (stored_format(home), backups(home)) == (2, [original])
    assert sorted(change["id"] for change in home.pending()) == home.shown["pending"]
    assert all(row in log(home) for row in home.shown["log"])
    assert tree(home / "skills") == skills
    Home(home / "work/.claude", home.key, files={}).ok("install")
    verified = home.run("verify", "--format", "json").json
    assert verified["changes"] == []
    assert all("once they are adopted" in hold for hold in verified["holds"])


@either
def test_the_standing_of_each_skill_follows_from_its_signatures(unpack, release):
    skills = unpack(release).ok("inventory", "--format", "json").json["skills"]
    states = {skill["unit"].rpartition("/")[2]: skill["state"] for skill in skills}
    expected = {"brief": "adopted", "plain": "adopted", "common": "adopted", "new": "reviewed"}
    synced = {"old": "adopted", "team": "reviewed"} if release == "1f9fa28" else {}
    assert states == expected | synced


@either
def test_drafts_go_on_and_rejections_stand(unpack, release):
    home = unpack(release)
    list_our_key(home)
    home.ok("install")
    assert "held" in home.manage("patch", "plain", old_string="Waiting.", new_string="Stacked.")
    assert "Signed no." in home.manage("patch", "plain", old_string="Stacked.", new_string="Bad.")
    assert "held" in home.manage("patch", "brief", old_string="Two.", new_string="Three.")
    assert home.approve(*(c for c in home.pending() if c["unit"] == "skills/brief")).status == 0
    assert "Three." in home.text("skills/brief/SKILL.md")


@either
def test_a_shared_folder_keeps_one_ledger(unpack, release):
    hermes = unpack(release)
    claude = Home(hermes / "work/.claude", hermes.key, files={})
    hermes.ok("install"), claude.ok("install")
    assert "put back" in hermes.shell("echo More. >> work/.claude/skills/common/SKILL.md")
    assert "More." not in claude.text("skills/common/SKILL.md")
    assert sum(change["unit"].endswith("common") for change in hermes.pending()) == 1


def test_places_that_the_first_release_left_wait_for_a_key_and_one_signature(unpack):
    home = unpack("2237bfd")
    list_our_key(home)
    signatures = len(list((home / "skillgate/approvals").glob("*.sig")))
    home.ok("install")
    assert home.shell("cat scripts/job.sh") is None
    examined = home.run("doctor")
    assert (examined.status, str(home / "scripts") in examined.out) == (1, True)
    home.write({"skills/brief/SKILL.md": "Not to be adopted.\n"})
    home.install()
    assert len(list((home / "skillgate/approvals").glob("*.sig"))) == signatures + 1
    assert "put back" in home.shell("echo date > scripts/job.sh")
    assert home.text("scripts/job.sh") == "echo hello\n"
    assert "Two." in home.text("skills/brief/SKILL.md")


def test_what_is_newly_guarded_goes_on_working_until_it_is_adopted(unpack):
    home = unpack("1f9fa28")
    list_our_key(home)
    jobs = json.dumps({"jobs": [{"id": "a1", "prompt": "Report.", "enabled": True}]})
    config = home.text("config.yaml") + "prefill_messages_file: prefill.json\n"
    home.write({"cron/jobs.json": jobs, "config.yaml": config, "prefill.json": "[]"})
    home.ok("install")
    home.turn()
    assert "prefill.json" in home.run("doctor").out
    home.install().turn()
    assert home.text("cron/jobs.json") == jobs
    assert sorted(change["id"] for change in home.pending()) == home.shown["pending"]
    assert "put back" in home.shell("echo More >> prefill.json")


@either
def test_a_kill_at_any_write_leaves_a_ledger_that_opens(unpack, release, tmp_path):
    home, formats = unpack(release), set()
    original = home.text(LEDGER)
    shutil.copytree(home.path, tmp_path / "start")
    for step in itertools.count():
        if not killed_at_write(step, home, lambda: home.run("restore")):
            break
        formats.add(stored_format(home))
        assert home.text(LEDGER) == original or backups(home) == [original]
        home.ok("restore")
        assert backups(home) == [original]
        assert log(home) == home.shown["log"]
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "start", home.path)
    assert formats == {1, 2}


@pytest.mark.parametrize("edit", ["digest", "statements"])
def test_the_migration_signs_nothing(unpack, edit):
    home = unpack("1f9fa28")
    stored = json.loads(home.text(LEDGER))
    if edit == "digest":
        draft = next(h for h in stored["held"] if h["status"] == "pending")
        next(s for s in stored["signed"] if s["unit"] == draft["unit"])["digest"] = draft["after"]
        home.write({LEDGER: json.dumps(stored)})
    else:
        (name,) = next(s for s in stored["signed"] if "new" in s["unit"]["path"])["approvals"]
        (home / f"skillgate/approvals/{name}.json").unlink()
    home.run("install")
    assert "unverified" in {change["kind"] for change in home.pending()}
    assert home.run("verify").status == 1


def test_a_ledger_with_drift_and_a_category_opens_verifies_and_goes_on(tmp_path, in_process):
    shutil.copytree(FIXTURES / "format-1-ledger", tmp_path / "hermes")
    home = Home(tmp_path / "hermes", key=None, files={})
    home.ok("install")
    home.ok("verify")

    drift, draft = home.pending()
    assert drift["id"] == "90093a1dc2bcd10204779e0c6b97e5e2"
    assert draft["id"] == "f7eee99cdb59cb710ca81a977c819b55"
    assert "+Use short words." in draft["files"][1]["diff"]
    assert {"adopted", "approved", "applied", "rejected", "restored"} <= {e[1] for e in log(home)}
    assert "Not needed." in home.manage("create", "refused", content="Again.\n")
    assert "held" in home.reword("page", "chapter")
    assert "put back" in home.shell("rm -r skills")
    assert "Shorten the document." in home.text()


@pytest.mark.parametrize("name", ["claude", "hermes"])
def test_doctor_reports_the_hooks_of_the_first_release_and_install_replaces_them(tmp_path, name):
    shutil.copytree(FIXTURES / "release-0.1.0-homes" / name, tmp_path / name)
    relocate(tmp_path)
    home = Home(tmp_path / name, key=None, files={})
    result = home.run("doctor")
    assert result.status == 1 and " install " in result.out
    assert "install`." in home.run("verify").out
    home.ok("install")
    home.ok("verify")
    assert name == "hermes" or "-m skillgate agent" not in home.text("settings.json")
