"""Reading lock files, and finding them with their copies."""

import json

import pytest

from skillgate.core.installers import locks
from skillgate.core.installers.documents import LockError
from skillgate.repo.installed.finding import find
from tests.support import skill, write_files

COMMIT = "c" * 40
URL = "https://git.example.com/acme/skills.git"


def skills_lock(name="brief", **fields):
    entry = {"source": URL, "sourceType": "git", "skillPath": "skills/brief/SKILL.md", **fields}
    return json.dumps({"version": 1, "skills": {name: entry}})


def only(path, text):
    (entry,) = locks.read(path, text.encode())
    return entry


def test_a_shorthand_names_github_and_its_owner():
    entry = only(
        "a/skills-lock.json", skills_lock(source="Acme/kit", sourceType="github", ref="v1")
    )
    assert (entry.url, entry.owner) == ("https://github.com/Acme/kit.git", "github.com/acme")
    assert (entry.ref, entry.path, entry.is_pinned) == ("v1", "skills/brief", False)


def test_toolhive_gives_its_commit_and_its_signer():
    text = f"""version: 1
skills:
- name: brief
  source: git://git.example.com/acme/skills@main#skills/brief
  digest: {COMMIT}
  provenance: {{signerIdentity: ci@example.com}}
- name: other
  source: ghcr.example.com/acme/other:1
  digest: sha256:abc
"""
    brief, other = locks.read("toolhive.lock.yaml", text.encode())
    assert (brief.url, brief.ref, brief.commit) == (URL, "main", COMMIT)
    assert (brief.path, brief.signer) == ("skills/brief", "ci@example.com")
    assert not other.url and "'oci'" in other.obstacle


def test_a_marketplace_gives_each_kind_of_source():
    sources = [
        "./kit",
        {"source": "git-subdir", "url": URL, "path": "kit", "ref": "main", "sha": COMMIT},
        {"source": "npm", "package": "kit", "version": "1.0.0"},
    ]
    listing = {"plugins": [{"name": "kit", "source": source} for source in sources]}
    here, pinned, npm = locks.read(".claude-plugin/marketplace.json", json.dumps(listing).encode())
    assert (here.kind, here.path, here.url) == ("relative", "kit", "")
    assert (pinned.url, pinned.commit, pinned.path) == (URL, COMMIT, "kit")
    assert (npm.kind, npm.source, npm.ref, npm.url) == ("npm", "kit", "1.0.0", "")


@pytest.mark.parametrize(
    "fields",
    [
        {"source": "/srv/skills"},
        {"source": "../skills"},
        {"source": "file:///srv/skills"},
        {"source": "ext::true"},
        {"source": "git://git.example.com/acme/skills"},
        {"source": "--upload-pack=true"},
        {"source": "ssh://-oProxyCommand=true/acme/skills"},
        {"source": "git@git.example.com:-x"},
        {"source": f"{URL}\nx"},
        {"source": "https://git.example.com/acme/../other/skills"},
        {"sourceType": "local"},
        {"ref": "--upload-pack=true"},
        {"ref": "+refs/*:refs/*"},
        {"skillPath": "../SKILL.md"},
        {"skillPath": "/etc/SKILL.md"},
        {"skillPath": None},
    ],
)
def test_an_entry_that_git_must_not_be_given_has_no_address(fields):
    entry = only("skills-lock.json", skills_lock(**fields))
    assert entry.url == "" and entry.obstacle


def test_a_password_in_an_address_is_dropped():
    assert only("skills-lock.json", skills_lock(source=URL.replace("//", "//a:p@ss@"))).url == URL


@pytest.mark.parametrize("place", ["../../outside", "/outside", "a/../..", ""])
def test_a_copy_cannot_lie_outside_its_folder(place):
    fields = {"source": "github", "identifier": "acme/skills/brief", "install_path": place}
    entry = only("skills/.hub/lock.json", json.dumps({"installed": {"brief": fields}}))
    assert entry.copies == () and "leads out" in entry.obstacle


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("skills-lock.json", "<<<<<<< HEAD"),
        ("skills-lock.json", "[" * 100_000),
        ("skills-lock.json", '{"version": 9}'),
        ("skills-lock.json", '{"skills": []}'),
        ("apm.lock.yaml", "a: 2026-13-45"),
        ("apm.lock.yaml", "[" * 100_000),
        ("toolhive.lock.yaml", "just text"),
        ("toolhive.lock.yaml", "version: 0x" + "f" * 9000),
    ],
    ids=range(8),
)
def test_a_broken_lock_file_is_an_error_that_names_it(path, text):
    with pytest.raises(LockError, match=path):
        locks.read(path, text.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_file_may_start_with_a_byte_order_mark(encoding):
    assert locks.read("skills-lock.json", skills_lock().encode(encoding))[0].url == URL


def test_a_linked_skill_has_one_copy_and_one_origin(tmp_path):
    files = {"skills-lock.json": skills_lock(), ".agents/skills/brief/SKILL.md": skill()}
    write_files(tmp_path, {**files, ".claude/skills/own/SKILL.md": skill("own")})
    (tmp_path / ".claude/skills/brief").symlink_to("../../.agents/skills/brief")
    found = find([tmp_path])
    assert [each.copies for each in found.installed] == [(tmp_path / ".agents/skills/brief",)]
    assert found.origin_of(tmp_path / ".claude/skills/brief").entry.source == URL
    assert found.origin_of(tmp_path / ".claude/skills/own") is None


def test_no_link_is_followed_out_of_a_project(tmp_path):
    outside = write_files(tmp_path / "outside", {"SKILL.md": skill(), "lock": "version: 1"})
    project = write_files(tmp_path / "project", {"skills-lock.json": skills_lock()})
    (project / ".agents/skills").mkdir(parents=True)
    (project / ".agents/skills/brief").symlink_to(outside)
    (project / "toolhive.lock.yaml").symlink_to(outside / "lock")
    found = find([project])
    assert found.installed[0].copies == ()
    assert "is a link out of" in found.faults[0].cause


def test_a_users_lock_file_may_lie_in_the_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    files = {"state/skills/.skill-lock.json": skills_lock(), "agent/skills/brief/SKILL.md": skill()}
    write_files(tmp_path, files)
    (installed,) = find(user_homes=[tmp_path / "agent"]).installed
    assert installed.copies == (tmp_path / "agent/skills/brief",)
