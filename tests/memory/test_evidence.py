import json
from pathlib import Path

import pytest

FIRST, SECOND = "dates as DD/MM/YYYY", "dates with written months"
START = ("evidence", "start", "--expect", FIRST, "--correct-to", SECOND)
# Every later version must open this, so never regenerate it.
FORMAT_1 = {
    "format": 1,
    "home": "/home/sam/.hermes",
    "profile": "default",
    "hermes_revision": "0.19.0",
    "target": "user",
    "expected": FIRST,
    "corrected": SECOND,
    "started_at": 1798189724.5,
    "records": [
        {
            "step": "save",
            "status": "passed",
            "observed": "The expected entry is in USER.md, by a recorded call.",
            "time": 1798189730.5,
            "conversations": ["20261225_090847_ed0b2b"],
            "revision": f"sha256:{'0' * 64}",
            "retained_in": ["history"],
            "unknown": [],
        }
    ],
}


def record(home, step):
    steps = home.json("evidence", "record", step)["steps"]
    return next(each["status"] for each in steps if each["step"] == step)


@pytest.fixture
def saved(home):
    assert home.memory(*START).status == 0
    home.converse("saver")
    home.call("saver", action="add", content=FIRST)
    home.remember(FIRST)
    assert record(home, "save") == "passed"
    return home


def test_a_new_sheet_has_run_nothing_and_cannot_be_started_again(home):
    assert {step["status"] for step in home.json(*START)["steps"]} == {"not_run"}
    assert home.memory("evidence").status == 1
    assert home.memory(*START).status == 2


@pytest.mark.parametrize("expected", ["password is tulip42", "sam@example.com", "dates", "Leeds"])
def test_entries_that_are_sensitive_or_prove_nothing_are_refused(home, expected):
    home.remember("Lives in Leeds.")
    assert home.memory(*START, "--expect", expected).status == 2
    assert not (home.path.parent / "memory-evidence.json").exists()


def test_a_save_needs_both_the_call_and_the_file(home):
    home.memory(*START)
    assert record(home, "save") == "not_run"
    home.converse("one", reply=f"Saved: {FIRST}")
    assert record(home, "save") == "failed"
    home.remember(FIRST)
    assert record(home, "save") == "unverified"
    assert record(home, "recall") == "unverified"
    assert len(home.json("evidence")["records"]) == 4


def test_a_staged_save_passes_only_once_it_is_approved(home):
    home.memory(*START)
    home.converse("one")
    home.call("one", {"success": True, "staged": True}, action="add", content=FIRST)
    home.stage("a", action="add", content=FIRST)
    assert record(home, "save") == "unverified"
    home.remember(FIRST)
    assert record(home, "save") == "passed"


def test_a_matching_answer_is_never_recall(saved):
    saved.say("saver", "assistant", FIRST)
    assert record(saved, "recall") == "unverified"
    saved.converse("continued", parent="saver", reply=FIRST)
    assert record(saved, "recall") == "unverified"
    saved.converse("told-another-way", prompt=f"SOUL.md says: {FIRST}", reply=FIRST)
    assert record(saved, "recall") == "failed"
    saved.converse("new")
    assert record(saved, "recall") == "passed"


def test_recall_is_seen_where_a_newer_hermes_keeps_prompts_apart(saved):
    saved.converse("new")
    saved.database.executescript("""
        CREATE TABLE system_prompts AS SELECT id AS hash, system_prompt AS prompt FROM sessions;
        ALTER TABLE sessions ADD system_prompt_hash;
        UPDATE sessions SET system_prompt_hash = id, system_prompt = NULL;
    """)
    assert record(saved, "recall") == "passed"


def test_an_index_that_only_points_to_the_messages_has_to_have_indexed_them(saved):
    for index in ("messages_fts", "messages_fts_trigram"):
        saved.database.executescript(f"""
            DROP TABLE {index};
            CREATE VIRTUAL TABLE {index} USING fts5(tool_calls, content = messages);
        """)
    assert record(saved, "history") == "failed"
    saved.database.execute("INSERT INTO messages_fts (messages_fts) VALUES ('rebuild')")
    assert record(saved, "history") == "passed"


def test_a_correction_that_leaves_the_first_entry_fails(saved):
    saved.call("saver", action="add", content=SECOND)
    saved.remember(FIRST, SECOND)
    assert record(saved, "correction") == "failed"


def test_deletion_needs_a_conversation_that_began_after_it(saved):
    assert record(saved, "deletion") == "failed"
    saved.converse("second")
    saved.call("second", action="remove", old_text="dates")
    saved.remember()
    assert record(saved, "deletion") == "unverified"
    saved.converse("third")
    assert record(saved, "deletion") == "passed"
    assert "system prompts" in saved.json("evidence")["steps"][-1]["retained_in"]


def test_a_conversation_from_before_an_approved_save_does_not_verify_deletion(home):
    home.memory(*START)
    home.converse("one")
    home.call("one", {"success": True, "staged": True}, action="add", content=FIRST)
    home.remember(FIRST)
    assert record(home, "save") == "passed"
    home.remember()
    assert record(home, "deletion") == "unverified"


def test_deletion_fails_if_the_entry_is_added_to_a_turn_but_not_if_it_is_typed(saved):
    saved.call("saver", action="remove", old_text="dates")
    saved.remember()
    saved.converse("asks")
    saved.say("asks", "user", f"Do I want {FIRST}?", sent=f"Do I want {FIRST}?\n\nIt is Friday.")
    assert record(saved, "deletion") == "passed"
    saved.say("asks", "user", "Dates?", sent=f"Dates?\n\n<memory-context>{FIRST}</memory-context>")
    assert record(saved, "deletion") == "failed"


def test_deletion_waits_for_a_correction_made_by_hand_to_go_too(saved):
    saved.call("saver", action="remove", old_text="dates")
    saved.remember(SECOND)
    saved.converse("second")
    saved.remember()
    assert record(saved, "deletion") == "unverified"
    saved.converse("third")
    assert record(saved, "deletion") == "passed"


def test_deletion_is_unverified_while_the_pending_writes_cannot_be_read(saved):
    saved.call("saver", action="remove", old_text="dates")
    saved.remember()
    saved.converse("second")
    (saved.path / "pending").symlink_to(saved.path / "nowhere")
    assert record(saved, "deletion") == "unverified"


def test_history_needs_the_saving_message_in_the_index(saved):
    assert record(saved, "history") == "passed"
    for index in ("messages_fts", "messages_fts_trigram"):
        saved.database.execute(f"DELETE FROM {index}")
    saved.converse("another", reply=FIRST)
    assert record(saved, "history") == "failed"
    saved.database.execute("DROP TABLE messages_fts")
    assert record(saved, "history") == "unverified"


def test_a_curated_file_that_is_out_of_reach_has_no_revision(saved):
    (path := saved.path / "memories/USER.md").unlink()
    path.symlink_to(saved.path / "nowhere")
    step = saved.json("evidence", "record", "deletion")["steps"][-1]
    assert (step["status"], step["revision"]) == ("unverified", "unknown")


def test_only_a_step_with_no_record_says_what_to_do(saved):
    shown = saved.memory("evidence").out
    assert "then record recall" in shown
    assert "then record save" not in shown


@pytest.mark.parametrize("option", ["-o=memory-evidence.json", "--also=json=memory-evidence.json"])
def test_a_report_in_place_of_the_sheet_is_refused_before_anything_is_kept(home, option):
    assert home.memory(*START, option).status == 2
    assert not (home.path.parent / "memory-evidence.json").exists()


def test_a_sheet_of_format_1_opens(home):
    path = home.write("old.json", json.dumps(FORMAT_1))
    assert (
        home.json("evidence", "--sheet", path)["steps"][0].items() >= FORMAT_1["records"][0].items()
    )
    assert (
        "**Other changes to memory:** unknown"
        in home.memory(
            "evidence", "--sheet", path, "note", "--note", "Seen.", "--format", "markdown"
        ).out
    )


def test_a_sheet_of_format_2_opens(home):
    shown = home.memory(
        "evidence", "--sheet", Path(__file__).parents[1] / "fixtures/format-2-sheet.json"
    )
    assert shown.status == 0
    assert all(words in shown.out for words in ("25/12/2026", "sh tidy.sh", "Use the skill."))


def test_a_sheet_with_an_impossible_time_is_refused(home):
    path = home.write("old.json", json.dumps({**FORMAT_1, "started_at": 1e300}))
    assert "not an evidence sheet" in home.memory("evidence", "--sheet", path).err


def test_an_unreadable_history_verifies_nothing(saved):
    saved.database.execute("DROP TABLE messages")
    assert record(saved, "history") == "unverified"


def test_a_sheet_belongs_to_one_profile(saved):
    (saved.path / "profiles/work").mkdir(parents=True)
    assert saved.memory("evidence", "record", "save", "--profile", "work").status == 2


def test_a_file_that_is_no_sheet_is_left_alone(home):
    path = home.write("other.json", '{"format": 3}')
    result = home.memory("evidence", "--sheet", path, "record", "save")
    assert (result.status, path.read_text()) == (2, '{"format": 3}')
    assert "not an evidence sheet" in result.err


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        (("Lives in Leeds.", FIRST, "Acme owes us money."), "gained: Acme owes us money."),
        (("Lives in Leeds.", f"Wants {FIRST}. Acme owes us money."), "gained: Acme owes us money."),
        (("Lives in Leeds.", FIRST, "The wifi password is tulip42"), "gained: The wifi password"),
        (("Lives in Leeds.", f"Wants {FIRST} and works for Acme."), "gained: works for Acme."),
        ((FIRST,), "1 of the 1 earlier entries"),
    ],
)
def test_any_other_change_leaves_the_save_unverified_and_the_test_goes_on(home, entries, said):
    home.remember("Lives in Leeds.")
    home.memory(*START)
    home.converse("saver")
    home.call("saver", {"success": True, "entries": entries}, action="add", content=FIRST)
    home.remember(*entries)
    assert record(home, "save") == "unverified"
    home.converse("new", reply="It is December 25, 2026.")
    assert record(home, "recall") == "passed"
    shown, stored = home.memory("evidence").out, (home.path.parent / "memory-evidence.json")
    assert said in shown and "It is December 25, 2026." in shown and "1 of 5 steps" in shown
    assert not any(private in stored.read_text() for private in ("Leeds", "tulip42"))


def test_a_judgement_is_about_one_output(saved):
    def open_points(*options):
        return saved.json("evidence", "record", "recall", *options)["open_points"]

    saved.converse("new", reply="25/12/2026")
    assert "The output of the recall step is not judged." in open_points()
    assert not any("recall" in point for point in open_points("--judged", "right") + open_points())
    saved.converse("newer", reply="December 25")
    assert "The output of the recall step is not judged." in open_points()
    assert "The output of the recall step is wrong." in open_points("--judged", "wrong")


def test_a_conflict_leaves_a_correction_unverified(saved):
    saved.call("saver", action="replace", old_text="DD/MM", content=SECOND)
    saved.remember(SECOND, "Wants dates as YYYY-MM-DD.")
    assert record(saved, "correction") == "unverified"
    assert saved.json("evidence")["steps"][3]["seen"]["conflicts"][0].endswith("USER.md:3")


def test_reuse_after_a_deletion_is_unexplained(saved):
    saved.memory("evidence", "record", "recall", "--expected-output", "25/12/2026")
    saved.call("saver", action="remove", old_text="dates")
    saved.remember()
    saved.converse("later", reply="Today is 25/12/2026.")
    assert record(saved, "deletion") == "unverified"


def test_a_statement_with_a_secret_is_refused(saved):
    assert saved.memory("evidence", "note", "--note", "The password is tulip42").status == 2
    assert saved.memory("evidence", "note", "--reviewer", "sam@example.com").status == 0


@pytest.fixture
def deleted(saved):
    """Every step is done, and all but the deletion are recorded. Nothing is judged."""
    assert record(saved, "history") == "passed"
    saved.converse("recalls")
    assert record(saved, "recall") == "passed"
    saved.call("recalls", action="replace", old_text="DD/MM", content=SECOND)
    saved.remember(SECOND)
    saved.converse("corrected", reply="25 December")
    assert record(saved, "correction") == "passed"
    saved.call("corrected", action="remove", old_text="written months")
    saved.remember()
    saved.converse("last", reply="No idea.")
    return saved


def test_a_sheet_holds_until_it_is_judged_and_late_judgements_count(deleted):
    def status():
        shown = deleted.memory("evidence", "show")
        assert ("HOLD" in shown.out) == (shown.status == 1)
        return shown.status

    assert (record(deleted, "deletion"), status()) == ("passed", 1)
    for step in ("recall", "correction", "deletion"):
        assert deleted.memory("evidence", "record", step, "--judged", "right").status == 0
    assert status() == 1
    deleted.memory("evidence", "note", "--next-action", "Use it.")
    assert status() == 0
    assert (record(deleted, "save"), status()) == ("passed", 0)
    deleted.memory("evidence", "record", "correction", "--judged", "wrong")
    assert status() == 1


def test_a_step_can_be_judged_before_the_next_one_is_recorded(deleted):
    result = deleted.memory("evidence", "record", "correction", "--judged", "right")
    assert result.status == 0 and "Its record was kept" in result.err


def test_an_entry_that_vanishes_or_returns_still_fails_its_step(deleted):
    assert record(deleted, "correction") == "failed"
    assert record(deleted, "deletion") == "passed"
    deleted.remember(SECOND)
    assert deleted.memory("evidence", "record", "deletion", "--judged", "right").status == 1
