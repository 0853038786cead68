import os

import pytest
import yaml

from tests.agents.homes import BRIEF, Home, tree
from tests.support import skillgate

CONFIGS = {
    "empty": "",
    "comments": "# Mine\nmodel: x  # why\nskills:\n    # for now\n    write_approval: no # hm\n",
    "lists": "plugins:\n  enabled:\n  # first\n  - a\n  disabled:\n  - skillgate\nz: 1",
    "other disabled": "plugins:\n  disabled:\n    - a\n    - skillgate # for now\n",
    "flow": "skills: {guard_agent_created: yes}\nplugins: {enabled: [a], disabled: []}\n",
    "all flow": "{model: x}\n",
    "nulls": "skills:\nplugins:\n  enabled:\nmodel: x\n",
    "windows": "\ufeff# caf\u00e9\r\nskills:\r\n  write_approval: 1\r\n",
    "second block": "skills:\n  write_approval: true\nskills:\n  inline_shell: false\n",
    "merge key": "base: &base {write_approval: false}\nskills:\n  <<: *base\n",
}


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_install_keeps_the_rest_of_the_config_and_uninstall_puts_it_back(bare, config):
    bare.write({"config.yaml": config})
    edited = bare.install().text("config.yaml")
    old, new = yaml.safe_load(config) or {}, yaml.safe_load(edited)
    assert new.pop("skills") == {**(old.pop("skills", None) or {}), "write_approval": True}
    assert "skillgate" in new.pop("plugins")["enabled"]
    old.pop("plugins", None)
    assert new == old
    for line in config.splitlines():
        assert "skillgate" in line or "#" not in line or line[line.index("#") :] in edited
    bare.ok("uninstall")
    assert bare.text("config.yaml") == config


@pytest.mark.parametrize("config", ["a: [", "- a\n", "a: &s {x: 1}\nskills: *s\n"])
def test_a_config_that_cannot_be_edited_stops_install_before_any_write(bare, alice, config):
    bare.write({"config.yaml": config})
    before = tree(bare.path)
    result = bare.run("install", "--reviewer", alice.name, "--key", alice.private)
    assert result.status == 2 and "left as it is" in result.err
    assert tree(bare.path) == before


def test_install_is_idempotent_private_and_adopts_without_review(home, mallory):
    before = tree(home.path)
    after = tree(home.install().path)
    assert {name for name in after if after[name] != before.get(name)} <= {"skillgate/watch.json"}
    assert (home / "skillgate").stat().st_mode & 0o077 == 0
    assert "not reviewed" in home.ok("log", "brief").out
    assert home.run("install", "--reviewer", mallory.name, "--key", mallory.private).status == 2
    home.write({f"{BRIEF}/SKILL.md": "By hand.\n"})
    assert home.install().only()["kind"] == "drift"


def test_uninstall_keeps_drafts_and_later_settings(home):
    home.reword()
    home.write({"config.yaml": home.text("config.yaml") + "model: later\n"})
    home.ok("uninstall")
    config = yaml.safe_load(home.text("config.yaml"))
    assert config == {
        "plugins": {"enabled": []},
        "skills": {"write_approval": False},
        "model": "later",
    }
    assert not (home / "plugins/skillgate").exists()
    assert home.run("verify").status == 1
    home.ok("install")
    assert home.approve(home.only()).status == 0


def test_a_linked_config_stays_a_link(bare, tmp_path):
    (tmp_path / "dotfile").write_text("model: x\n")
    (tmp_path / "dotfile").chmod(0o640)
    (bare / "config.yaml").symlink_to(tmp_path / "dotfile")
    assert (bare.install() / "config.yaml").is_symlink()
    assert (tmp_path / "dotfile").stat().st_mode & 0o777 == 0o640


def checks(home):
    profiles = home.run("doctor", "--format", "json").json["profiles"]
    return {(p["profile"], check["name"]): check for p in profiles for check in p["checks"]}


def test_doctor_names_the_traps_with_nothing_installed(bare):
    bare.write(
        {
            "config.yaml": 'skills: {write_approval: 1, inline_shell: "false"}\n',
            "profiles/work/config.yaml": "skills: {write_approval: true}\nskills: {}\n",
        }
    )
    before, found = tree(bare.path), checks(bare)
    assert "integer 1" in found["default", "skills.write_approval"]["detail"]
    assert "second `skills:` block" in found["work", "skills.write_approval"]["detail"]
    assert 'even "false"' in found["default", "skills.inline_shell"]["detail"]
    assert all(check["fix"] for check in found.values() if check["state"] != "ok")
    assert bare.run("doctor", "--format", "json").json["write_approval"]["state"] == "off"
    assert tree(bare.path) == before


def test_doctor_without_hermes():
    result = skillgate("agent", "doctor", "--format", "json")
    assert (result.status, result.json["write_approval"]["state"]) == (1, "not_checked")


def test_doctor_sees_an_edited_plugin(home):
    home.ok("doctor")
    home.write({"plugins/skillgate/__init__.py": ""})
    assert "was edited" in checks(home)["default", "guard"]["detail"]


def test_a_reviewer_list_kept_elsewhere_is_the_one_that_counts(bare, alice, bob, tmp_path):
    listed = tmp_path / "reviewers"
    listed.write_text(alice.line() + bob.line())
    home = bare.install("--reviewers", listed)
    assert "for a person" in home.call("write_file", path=str(listed), content="")
    assert checks(home)["default", "reviewers"]["state"] == "warning"
    if os.geteuid() == 0:
        os.chown(home.path, 12345, 12345)
        assert checks(home)["default", "reviewers"]["state"] == "ok"
    home.reword()
    assert home.approve(key=bob).status == 0
    listed.write_text(alice.line())
    assert "not a listed reviewer" in home.run("verify").out


def test_two_profiles_ask_one_ledger_about_a_folder(home, alice):
    work = Home(home / "profiles/work", alice, {}, ("--home", home.path, "--profile", "work"))
    work.write({"config.yaml": f"skills:\n  external_dirs: [{home / 'skills'}]\n"})
    work.install()
    assert str(home.path) in checks(home)["work", "shared"]["detail"]
    assert "held" in work.manage("patch", "brief", old_string="Summarise", new_string="Cut")
    assert home.only()["profile"] == "default"


@pytest.mark.parametrize("folder", ["", "profiles/work/"])
def test_verify_holds_and_says_once_why_write_approval_is_off(home, alice, folder):
    Home(home / "profiles/work", alice).install()
    home.ok("verify")
    home.write({f"{folder}config.yaml": "plugins: {enabled: [skillgate]}\n"})
    result = home.run("verify")
    assert (result.status, " ".join(result.out.split()).count("the default is off")) == (1, 1)


def test_log_outside_a_repository_points_to_the_ledger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = skillgate("log")
    assert (result.status, "skillgate agent log" in result.err) == (2, True)
