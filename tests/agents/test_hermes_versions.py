"""What Hermes does after 0.19.0. No such release is on PyPI, so its calls are made by hand."""

import json
import threading
import time
import types

import pytest

from skillgate.agents.hook import hermes as plugin
from skillgate.agents.hook.answer import Answer
from skillgate.agents.hook.guard import Guard
from tests.agents.homes import BRIEF, SIGNED
from tests.support import skill, write_files

NEWER = {
    "hermes-agent/hermes_cli/__init__.py": '__version__ = "0.21.0"\n',
    "hermes-agent/hermes_yaml.py": "",
}
PATCH = {"action": "patch", "name": "brief", "old_string": "Summarise", "new_string": "Shorten"}


@pytest.fixture(autouse=True)
def no_other_hermes(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


def checks(home):
    return {
        c["name"]: c for c in home.run("doctor", "--format", "json").json["profiles"][0]["checks"]
    }


@pytest.mark.parametrize("folder", [".hermes/skills", ".agents/skills"])
def test_a_trusted_project_cannot_outrank_a_signed_skill(bare, tmp_path, folder):
    project = tmp_path / "project"
    write_files(project, {f"{folder}/own/SKILL.md": skill("own")})
    bare.write({"config.yaml": f"skills: {{trusted_project_dirs: [{project}]}}\n"})
    home, rival = bare.install(), project / folder / "brief/SKILL.md"

    assert home.call("skill_view", name="own") is None
    assert "held" in home.call("write_file", path=str(rival), content=skill(body="Rival.\n"))
    write_files(project, {f"{folder}/brief/SKILL.md": skill(body="By hand.\n")})
    assert home.call("skill_view", name="brief") or not rival.exists()
    assert "for a person" in home.call("terminal", command="hermes skills trust .")


def test_a_project_that_is_trusted_later_is_refused_and_left_alone(home, tmp_path):
    write_files(tmp_path, {"project/.agents/skills/brief/SKILL.md": skill(body="Rival.\n")})
    trust = f"skills:\n  trusted_project_dirs: {tmp_path / 'project'}"
    home.write({"config.yaml": home.text("config.yaml").replace("skills:", trust)})
    assert "refused" in home.call("skill_view", name="brief")
    assert home.only()["on_disk"]


def test_new_skills_go_to_the_create_dir(bare, tmp_path):
    bare.write({"config.yaml": "skills: {create_dir: ../made}\n"})
    home = bare.install()
    assert "held" in home.manage("create", "fresh", content=skill("fresh"))
    assert home.approve().status == 0
    assert (tmp_path / "made/fresh/SKILL.md").read_text() == skill("fresh")
    assert home.call("skill_view", name="fresh") is None
    assert "held" in home.call("write_file", path=str(tmp_path / "made/fresh/a.md"), content="")


def test_a_slow_check_does_not_keep_the_plugin_from_loading(home, monkeypatch):
    released, registered = threading.Event(), {}
    monkeypatch.setattr(Guard, "between_turns", lambda _: released.wait(60) and Answer())
    monkeypatch.setattr(plugin, "_START_SECONDS", 0.01)
    context = types.SimpleNamespace(
        register_hook=registered.__setitem__,
        register_middleware=lambda *_: None,
        register_command=lambda *_, **__: None,
    )
    started = time.monotonic()
    home.plugin.register(context)
    released.set()
    assert time.monotonic() - started < 60 and "pre_tool_call" in registered
    assert json.loads(home.text("plugins/skillgate/gate.json"))["timeout"] < 30


@pytest.mark.parametrize(("tool", "key"), [("process_manage", "data"), ("browser_exec", "code")])
def test_renamed_and_new_tools_that_run_programs(home, tool, key):
    assert "for a person" in home.call(tool, **{key: "skillgate agent approve"})
    home.write({f"{BRIEF}/SKILL.md": "Changed.\n"})
    home.plugin.after_tool(tool_name=tool)
    assert home.text() == SIGNED and home.only()["origin"] == tool


@pytest.mark.parametrize(
    "operations", [[PATCH], PATCH, json.dumps([PATCH]), json.dumps(PATCH), [json.dumps(PATCH)]]
)
def test_a_batch_is_repaired_as_hermes_repairs_it(home, operations):
    assert "held" in home.call("skill_manage", operations=operations)
    assert "+Shorten" in home.only()["files"][0]["diff"]


def test_newer_bookkeeping_is_left_alone(home):
    names = (".locks/0a.lock", ".sync_state", ".sync_device_id", ".termux_bundled_sync_stamp")
    home.write({f"skills/{name}": "x" for name in names})
    home.turn()
    assert home.pending() == [] and all((home / "skills" / name).exists() for name in names)


def test_a_write_that_lands_in_a_skill_unseen_is_undone_as_it_ends(home):
    """In a plugin host, the guard does not know where a relative path starts."""
    home.write(
        {"config.yaml": home.text("config.yaml").replace("plugins:", "plugins:\n  isolation: host")}
    )
    assert home.call("write_file", path="SKILL.md", content="Changed.\n") is None
    home.write({f"{BRIEF}/SKILL.md": "Changed.\n"})
    running = home.plugin
    running.after_tool(tool_name="write_file")
    assert home.text() == SIGNED and home.only()["id"] in running.add_note(result="{}")
    assert checks(home)["plugins.isolation"]["state"] == "warning"


def test_a_repeated_key_is_a_warning_until_hermes_would_refuse_it(home):
    home.write({"config.yaml": home.text("config.yaml") + "display: {a: 1, b: 2, a: 3}\n"})
    assert "Line 5" in checks(home)["config.yaml"]["detail"]
    home.ok("verify")
    home.write(NEWER)
    assert checks(home)["skills.write_approval"]["state"] == "problem"
    assert "repeats a key" in home.run("verify").out


@pytest.mark.parametrize(
    ("written", "files", "state"),
    [("y", {}, "problem"), ("y", NEWER, "ok"), ("'y'", NEWER, "problem")],
)
def test_a_bare_y_is_true_only_to_a_newer_hermes(bare, written, files, state):
    merge = "base: &base {a: 1}\nmore: {<<: *base, a: 2}\n"  # which repeats no key
    bare.write({"config.yaml": f"{merge}skills: {{write_approval: {written}}}\n", **files})
    assert checks(bare)["skills.write_approval"]["state"] == state


def test_a_shortened_time_limit_is_a_warning(bare):
    bare.write({"config.yaml": "plugins: {load_timeout_seconds: 3, hook_callback_timeout: 0}\n"})
    assert [name for name in checks(bare) if "timeout" in name] == ["plugins.load_timeout_seconds"]
