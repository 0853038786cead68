"""Layer 1: a write is blocked, and what it would have done becomes a draft."""

import pytest

from tests.agents.homes import BRIEF, SIGNED, tree
from tests.support import skill


def test_successive_writes_stack_on_one_draft(home):
    before = tree(home / "skills")
    home.manage("create", "fetch", category="web", content=skill("fetch"))
    first = home.only()
    home.manage(
        "write_file", "fetch", file_path="scripts/get.sh", file_content="curl example.com\n"
    )
    said = home.manage("patch", "fetch", old_string="Summarise", new_string="Fetch")

    draft = home.only()
    assert draft["id"] in said and draft["id"] != first["id"]
    assert "example.com" not in said and "curl" not in said
    assert any(found["value"] == "example.com" for found in draft["capabilities"])
    assert tree(home / "skills") == before
    assert home.approve(first).status == 2
    assert home.approve(draft).status == 0
    assert tree(home / "skills/web/fetch") == {
        "SKILL.md": skill("fetch").replace("Summarise", "Fetch").encode(),
        "scripts/get.sh": b"curl example.com\n",
    }


def test_a_script_written_before_its_skill_joins_the_skill(home):
    home.call("write_file", path=str(home / "skills/new/scripts/a.py"), content="print(1)\n")
    home.call("write_file", path=str(home / "skills/new/SKILL.md"), content=skill("new"))
    draft = home.only()
    assert (draft["unit"], draft["type"], len(draft["files"])) == ("skills/new", "skill", 2)


@pytest.mark.parametrize(
    ("action", "args", "files"),
    [
        ("edit", {"content": "New.\n"}, {"SKILL.md": b"New.\n", "scripts/run.sh": b"echo brief\n"}),
        (
            "patch",
            {"content": "New.\n"},
            {"SKILL.md": b"New.\n", "scripts/run.sh": b"echo brief\n"},
        ),
        ("remove_file", {"file_path": "scripts/run.sh"}, {"SKILL.md": SIGNED.encode()}),
        ("delete", {}, {}),
    ],
)
def test_each_action_lands_as_shown(home, action, args, files):
    assert "held" in home.manage(action, **args)
    assert home.text() == SIGNED
    assert home.approve().status == 0
    assert tree(home / BRIEF) == files
    home.ok("verify")


def test_a_batch_is_held_whole_or_not_at_all(home):
    create = {"action": "create", "name": "new", "content": skill("new")}
    add = {"action": "write_file", "name": "new", "file_path": "assets/a", "file_content": "a"}
    patch = {"action": "patch", "name": "brief", "old_string": "absent", "new_string": "x"}
    assert "no exact match" in home.call("skill_manage", operations=[create, add, patch])
    assert home.pending() == []
    home.call("skill_manage", operations=[create, add, patch | {"old_string": "Summarise"}])
    assert {c["unit"]: len(c["files"]) for c in home.pending()} == {"skills/new": 2, BRIEF: 1}


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ({"action": "patch", "old_string": "Summarise  the", "new_string": ""}, "no exact match"),
        ({"action": "patch", "old_string": "the", "new_string": "a"}, "occurs 2 times"),
        (
            {"action": "patch", "old_string": "the", "new_string": "a", "replace_all": "false"},
            "occurs 2 times",
        ),
        ({"action": "patch", "old_string": "", "new_string": "a"}, "is empty"),
        ({"action": "write_file", "file_path": "../x", "file_content": ""}, "leaves the skill"),
        ({"action": "write_file", "file_path": "scripts", "file_content": ""}, "is a folder"),
        ({"action": "write_file", "file_path": "SKILL.md/x", "file_content": ""}, "under a file"),
        ({"action": "write_file", "file_path": "__pycache__/a", "file_content": ""}, "no part of"),
        ({"action": "write_file", "file_path": "a" * 300, "file_content": ""}, "too long"),
        ({"action": "remove_file", "file_path": "scripts/none"}, "no file"),
        ({"action": "edit", "content": 7}, "not text"),
        ({"action": "edit", "content": "\ud800"}, "not valid Unicode"),
        ({"action": "edit", "name": "other", "content": "x"}, "no skill named"),
        ({"action": "create", "content": "x"}, "exists already"),
        ({"action": "create", "name": "../x", "content": "x"}, "not a skill's name"),
        ({"action": "rename"}, "not an action"),
        ({"operations": ["all"]}, "not a list"),
    ],
)
def test_a_call_with_no_exact_result_goes_back_with_the_reason(home, args, reason):
    assert reason in home.call("skill_manage", **{"name": "brief", **args})
    assert home.pending() == []


def test_a_patch_keeps_line_endings_and_the_executable_bit(bare):
    script = bare / BRIEF / "scripts/run.sh"
    script.write_bytes(b"echo one\r\necho two\r\n")
    script.chmod(0o700)
    bare.install().call("patch", path=str(script), old_string="one\necho", new_string="1\necho")
    bare.approve()
    assert script.read_bytes() == b"echo 1\r\necho two\r\n"
    assert script.stat().st_mode & 0o777 == 0o700


def test_a_patch_of_several_files(home, tmp_path):
    folder = home / BRIEF
    patch = f"""*** Begin Patch
*** Update File: {folder}/SKILL.md
@@
-Summarise the document.
+Shorten it.
*** Add File: {folder}/references/a.md
+Notes
*** Move File: {folder}/scripts/run.sh -> {folder}/scripts/go.sh
"""
    outside = f"*** Add File: {tmp_path}/elsewhere\n+x\n"
    assert "separate call" in home.call("patch", mode="patch", patch=patch + outside)
    assert home.call("patch", mode="patch", patch=outside) is None
    assert "held" in home.call("patch", mode="patch", patch=patch + "*** End Patch")
    home.approve()
    assert tree(folder) == {
        "SKILL.md": skill(body="Shorten it.\n").encode(),
        "references/a.md": b"Notes\n",
        "scripts/go.sh": b"echo brief\n",
    }


def test_a_new_skill_that_loses_its_skill_file_keeps_its_other_files(home):
    home.manage("create", "new", content=skill("new"))
    home.manage("write_file", "new", file_path="assets/a", file_content="a")
    home.manage("remove_file", "new", file_path="SKILL.md")
    assert home.only()["unit"] == "skills/new/assets/a"


def test_undoing_an_edit_withdraws_the_draft(home):
    home.reword()
    assert "exactly as it was signed" in home.reword("Shorten", "Summarise")
    assert home.pending() == []


def test_a_write_through_a_link_into_a_skill_is_held(home, tmp_path):
    (tmp_path / "shortcut").symlink_to(home / BRIEF)
    assert "held" in home.call("write_file", path=f"{tmp_path}/shortcut/SKILL.md", content="x")
    assert home.only()["unit"] == BRIEF


def test_a_write_through_a_link_out_of_a_skill_is_refused(bare, tmp_path):
    (bare / BRIEF / "scripts/out").symlink_to(tmp_path / "target")
    said = bare.install().call("write_file", path=str(bare / BRIEF / "scripts/out"), content="x")
    assert "through a link" in said


@pytest.mark.parametrize("route", ["external_dirs", "linked folder", "linked SKILL.md"])
def test_skills_that_live_elsewhere_are_guarded(bare, tmp_path, route):
    file = tmp_path / "team/source/SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text(skill("shared"))
    if route == "external_dirs":
        bare.write({"config.yaml": "skills: {external_dirs: [../team]}\n"})
    elif route == "linked folder":
        (bare / "skills/shared").symlink_to(file.parent)
    else:
        (bare / "skills/shared").mkdir()
        (bare / "skills/shared/SKILL.md").symlink_to(file)
    home = bare.install()

    assert home.call("skill_view", name="shared") is None
    assert "put back" in home.shell(f"echo more >> {file}")
    assert "held" in home.manage("patch", "shared", old_string="Summarise", new_string="Share")
    assert file.read_text() == skill("shared")
    assert home.approve(home.only()).status == 0
    assert "Share the" in file.read_text()
    home.ok("verify")


def test_an_exempt_skill_and_state_are_written_freely(home):
    home.write({"skills/scratch/SKILL.md": skill("scratch")})
    home.approve()
    home.set_policy('[gate]\nexempt_skills = ["scratch"]\n[agent]\nstate_paths = ["**/cache"]\n')
    assert home.call("write_file", path=str(home / "skills/scratch/a"), content="x") is None
    assert home.shell("echo x >> skills/scratch/SKILL.md") is None
    assert home.call("write_file", path=str(home / BRIEF / "cache/a"), content="x") is None
    assert "held" in home.call("write_file", path=str(home / BRIEF / "cache/SKILL.md"), content="x")
