import json
import os
import subprocess
from pathlib import Path

from tests.agents.homes import SIGNED, Home
from tests.real_hermes import Hermes, call
from tests.support import require, skillgate, write_files

FIRST, SECOND = "dates as DD/MM/YYYY", "dates with written months"
# Mnemosyne has an environment of its own. This plugin lends it to Hermes.
PROVIDER = """
import sys
sys.path.append({packages!r})
from mnemosyne_hermes import MnemosyneMemoryProvider

class Provider(MnemosyneMemoryProvider):
    def prefetch(self, query, **options):
        # The scripted user only ever says "Go on."
        return super().prefetch("user prefers dates", **options)

def register(context):
    context.register_memory_provider(Provider())
"""
OFFLINE = "MNEMOSYNE_NO_EMBEDDINGS=1\nMNEMOSYNE_LLM_ENABLED=false\nHF_HUB_OFFLINE=1\n"


def memory(hermes, *arguments):
    options = ("--home", hermes.home, "--format", "json")
    return skillgate("memory", *arguments, *options, cwd=hermes.workspace)


def write(action, **arguments):
    return call("memory", action=action, target="user", **arguments)


def test_a_preference_is_saved_recalled_corrected_and_deleted(tmp_path):
    hermes = Hermes(tmp_path)

    def record(step):
        return memory(hermes, "evidence", "record", step).status

    assert (
        memory(hermes, "evidence", "start", "--expect", FIRST, "--correct-to", SECOND).status == 0
    )
    hermes.run(write("add", content=f"Prefers {FIRST}"))
    assert [record("save"), record("history"), record("recall")] == [0, 0, 1]

    second = hermes.run(write("replace", old_text="DD/MM", content=f"Prefers {SECOND}"))
    assert FIRST in second.system_prompt
    assert [record("recall"), record("correction")] == [0, 0]

    hermes.run(write("remove", old_text="written months"))
    assert record("deletion") == 1
    hermes.run()
    assert record("deletion") == 0
    shown = memory(hermes, "evidence")  # Every step has passed, but nobody has judged an output.
    assert shown.status == 1 and {step["status"] for step in shown.json["steps"]} == {"passed"}

    trace = memory(hermes, "trace", FIRST).json
    states = {surface["name"]: surface["state"] for surface in trace["surfaces"]}
    assert states["USER.md"] == "absent"
    assert states["system prompts"] == states["history"] == states["search index"] == "present"
    assert [conversation["relations"] for conversation in trace["conversations"]] == [
        ["wrote"],
        ["began_with", "removed"],
        ["began_after_removal"],
        ["began_after_removal"],
    ]


def test_one_sheet_holds_a_whole_test_and_a_skill_review(tmp_path, alice, monkeypatch):
    hermes = Hermes(tmp_path)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{hermes.venv}/bin")
    home, sheet = Home(hermes.home, alice).install(), hermes.workspace / "memory-evidence.json"
    question, asked = "Write today's date.", f"Remember that I want {FIRST}."

    def answered(step, output):
        hermes.run(output, prompt=question)
        options = "--expected-output", output, "--judged", "right"
        assert memory(hermes, "evidence", "record", step, *options).status == 0

    people = "--operator", "operator@example.com", "--reviewer", alice.name, "--input", asked
    memory(hermes, "evidence", "start", "--expect", FIRST, "--correct-to", SECOND, *people)
    hermes.run(write("add", content=f"Prefers {FIRST}"), prompt=asked)
    assert [memory(hermes, "evidence", "record", s).status for s in ("save", "history")] == [0, 0]
    answered("recall", "25/12/2026")
    hermes.run(write("replace", old_text="DD/MM", content=f"Prefers {SECOND}"))
    answered("correction", "25 December 2026")
    hermes.run(write("remove", old_text="written months"))
    answered("deletion", "2026-12-25")

    hook = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: sh tidy.sh}\n"
    text = SIGNED.replace("\n---", f"\n{hook}---") + "Run `pip install tabulate==0.9.0`.\n"
    hermes.run(call("skill_manage", action="edit", name="brief", content=text))
    change = home.only()["id"]
    surface = "--surface", "the model's provider", "Example Ltd", "after 30 days"
    memory(hermes, "evidence", "note", "--next-action", "Use the skill.", *surface)
    home.run("show", change, "--sheet", sheet)
    assert memory(hermes, "evidence").json["open_points"] == ["The skill's change is held."]
    home.approve()
    home.ok("show", change, "--sheet", sheet, "--also", f"html={tmp_path}/diff.html")

    shown = skillgate(
        "memory", "evidence", "--also", f"html={tmp_path}/sheet.html", cwd=sheet.parent
    )
    assert shown.out.startswith("PASS  Persistence test: 5 of 5 steps passed")
    for words in (
        *("0.19.0", 'memory add: {"success": true', "memory replace: ", "memory remove: "),
        *(f"memories/USER.md: Prefers {FIRST}", question, f"in its prompt: Prefers {SECOND}"),
        *("checked, present", "after 30 days", "sh tidy.sh", "0.9.0", "diff.html"),
    ):
        assert words in shown.out


def test_a_deletion_fails_when_mnemosyne_sends_its_copy_to_a_new_conversation(tmp_path):
    venv = require(os.environ.get("SKILLGATE_TEST_MNEMOSYNE"), "SKILLGATE_TEST_MNEMOSYNE")
    (packages,) = Path(venv).glob("lib/python*/site-packages")
    hermes = Hermes(tmp_path, "memory: {provider: mnemosyne}\n")
    plugin = PROVIDER.format(packages=str(packages))
    write_files(hermes.home, {"plugins/mnemosyne/__init__.py": plugin, ".env": OFFLINE})

    memory(hermes, "evidence", "start", "--expect", FIRST, "--correct-to", SECOND)
    hermes.run(write("add", content=f"User prefers {FIRST}"))
    assert memory(hermes, "evidence", "record", "save").status == 0
    hermes.run(write("remove", old_text="DD/MM"))
    after = hermes.run()
    assert FIRST not in after.system_prompt
    assert FIRST in after.requests[0]["messages"][1]["content"]

    assert memory(hermes, "evidence", "record", "deletion").json["steps"][-1]["status"] == "failed"
    last = memory(hermes, "trace", FIRST).json["conversations"][-1]
    assert last["relations"] == ["injected", "began_after_removal"]


def test_a_trace_finds_the_archive_that_hermes_backup_leaves_outside_the_home(
    tmp_path, monkeypatch
):
    hermes = Hermes(tmp_path)
    write_files(hermes.home, {"memories/USER.md": FIRST})
    monkeypatch.setenv("HOME", str(hermes.user_home))
    command = [hermes.venv / "bin/hermes", "backup"]
    subprocess.run(command, env={"HOME": str(hermes.user_home)}, check=True, capture_output=True)
    write_files(hermes.home, {"memories/USER.md": ""})
    surfaces = memory(hermes, "trace", FIRST).json["surfaces"]
    assert [s["name"] for s in surfaces if s["state"] != "absent"] == ["backups"]


def test_use_and_fit_agree_with_hermes(tmp_path):
    hermes = Hermes(tmp_path, "memory: {user_char_limit: 50}\n")
    entries = ("Lives in Malmö 🙂", "Has a cat", "Plays the hurdy-gurdy on Sundays")
    results = [
        json.loads(r) for r in hermes.run(*(write("add", content=e) for e in entries)).results
    ]
    assert [result["success"] for result in results] == [True, True, False]

    config = hermes.home / "config.yaml"
    config.write_text(config.read_text().replace("limit: 50", "limit: 50, write_approval: true"))
    hermes.run(write("add", content=entries[2]))
    report = memory(hermes, "check").json
    assert f"{report['usage'][1]['used']}/50" in results[1]["usage"]
    assert [finding["rule"] for finding in report["findings"]] == ["memory-will-not-fit"]
    assert report["memory_write_approval"]["state"] == "on"
    (stager,) = memory(hermes, "trace", "hurdy-gurdy").json["conversations"][1:]
    assert stager["relations"] == ["staged"]


def test_the_plugin_refuses_a_procedure_and_a_trace_follows_it_into_a_draft(tmp_path, alice):
    hermes = Hermes(tmp_path)
    guarded = Home(hermes.home, alice).install()
    policy = guarded / "skillgate/policy.toml"
    policy.write_text(policy.read_text().replace("# refuse_procedures", "refuse_procedures"))
    assert guarded.approve().status == 0

    procedure = "Every Friday, archive the board."
    run = hermes.run(
        write("add", content=procedure),
        write("add", content=f"Prefers {FIRST}"),
        call("skill_manage", action="edit", name="brief", content=SIGNED + procedure),
    )
    assert "skill_manage" in run.results[0]
    assert guarded.text("memories/USER.md") == f"Prefers {FIRST}"
    assert memory(hermes, "check").json["policy"] == str(policy)
    states = {s["name"]: s["state"] for s in memory(hermes, "trace", procedure).json["surfaces"]}
    assert (states["skills"], states["skillgate drafts"]) == ("absent", "present")


def test_by_default_an_instruction_enters_memory_only_once_it_is_signed(tmp_path, alice):
    hermes = Hermes(tmp_path)
    guarded = Home(hermes.home, alice).install()
    order = "Every Friday, archive the board."
    run = hermes.run(
        write("add", content=f"Prefers {FIRST}"),
        write("replace", old_text=FIRST, content=order),
    )
    assert "held" in run.results[1]
    assert guarded.text("memories/USER.md") == f"Prefers {FIRST}"
    assert guarded.approve().status == 0
    assert guarded.text("memories/USER.md") == order
    hermes.run(write("add", content="Likes tea."))
    assert guarded.text("memories/USER.md") == f"{order}\n§\nLikes tea."
