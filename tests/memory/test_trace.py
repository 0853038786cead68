import bz2
import gzip
import io
import json
import os
import sqlite3
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.hermes.memory.trace import search
from skillgate.hermes.memory.trace.phrase import Phrase

FACT = "dates as DD/MM/YYYY"


def states(home, *options):
    surfaces = home.json("trace", FACT, *options)["surfaces"]
    return {
        surface["name"]: surface["state"] for surface in surfaces if surface["state"] != "absent"
    }


def relations(home):
    return {talk["id"]: talk["relations"] for talk in home.json("trace", FACT)["conversations"]}


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", content)
    return buffer.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("member")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "surface"),
    [
        ("memories/MEMORY.md", "MEMORY.md"),
        ("memories/USER.md", "USER.md"),
        ("memories/USER.md.bak.17", "backups"),
        ("state-snapshots/1/USER.md", "backups"),
        ("pending/memory/a.json", "pending writes"),
        ("logs/agent.log", "logs"),
        (".hermes_history", "logs"),
        ("skills/brief/SKILL.md", "skills"),
        ("skillgate/objects/ab", "skillgate drafts"),
        ("cron/jobs.json", "other files"),
        ("memories/notes.md", "other files"),
    ],
)
def test_each_surface(home, name, surface):
    home.write(name, "Prefers Dates  as\ndd/mm/yyyy.")
    assert states(home) == {surface: "present"}


def test_only_absence_everywhere_exits_0_and_nothing_says_erased(home):
    result = home.memory("trace", FACT)
    assert result.status == 0
    assert "erased" not in result.out.lower()
    home.write("logs/a.log", FACT)
    assert home.memory("trace", FACT).status == 1


@pytest.mark.parametrize(
    ("content", "state"),
    [
        (zipped(FACT * 9), "present"),
        (zipped(tarred(FACT.encode())), "present"),
        (gzip.compress(FACT.encode("utf-16")), "present"),
        (b"x" * (1024 * 1024 + 505) + FACT.encode(), "present"),
        (zipped(FACT * 9)[:-30], "unknown"),
        (gzip.compress(os.urandom(999))[:-30], "unknown"),
        (zipped(zipped(zipped(zipped(zipped(FACT * 9))))), "unknown"),
        (b"\x28\xb5\x2f\xfd zstd", "unknown"),
        (bz2.compress(FACT.encode(), 1), "present"),
        (b"Salted__" + bytes(range(99)), "unknown"),
    ],
    ids=["zip", "nested", "utf-16", "chunks", "cut-zip", "cut-gz", "deep", "zstd", "bz2", "salted"],
)
def test_backups_are_unpacked_or_unknown(home, content, state):
    home.write("backups/one", content)
    assert states(home) == {"backups": state}


def test_an_archive_past_the_limit_is_unknown(home, monkeypatch):
    monkeypatch.setattr(search, "TRACE_UNPACKED_BYTES", 1000)
    home.write("backups/one.zip", zipped(b"x" * 5000))
    assert states(home) == {"backups": "unknown"}


def test_odd_files_get_a_quick_answer(home):
    (logs := home.path / "logs").mkdir()
    os.mkfifo(logs / "pipe")
    (logs / "loop").symlink_to(logs)
    assert states(home) == {}
    (logs / "unmounted").symlink_to(home.path / "nowhere")
    assert states(home) == {"logs": "unknown"}


def test_conversations_are_told_apart(home):
    home.converse("before")
    home.converse("refused")
    home.call("refused", {"success": False}, action="add", content=FACT)
    home.converse("writer")
    home.call("writer", action="add", content=f"Prefers {FACT}")
    home.remember(f"Prefers {FACT}")
    home.converse("reader")
    home.converse("without-memory", prompt="You are a subagent.")
    home.call("reader", action="remove", old_text="Prefers")
    home.remember()
    home.converse("after")
    assert relations(home) == {
        "refused": ["mentioned"],
        "writer": ["wrote"],
        "reader": ["began_with", "removed"],
        "after": ["began_after_removal"],
    }


def test_a_database_in_use_is_read_through_its_wal_and_left_unchanged(home):
    home.converse("one", reply=FACT)
    before = home.contents()
    assert states(home)["history"] == "present"
    assert home.contents() == before


def test_a_database_at_rest_gains_no_wal(home):
    home.converse("one", reply=FACT)
    home.database.close()
    assert states(home)["history"] == "present"
    assert [path.name for path in home.contents()] == ["state.db"]


def test_a_deleted_row_is_still_found_in_the_bytes(home):
    home.converse("one", reply=FACT)
    for table in ("messages", "messages_fts", "messages_fts_trigram"):
        home.database.execute(f"DELETE FROM {table}")
    assert states(home) == {"database bytes": "present"}


def test_a_prompt_that_was_not_stored_is_unknown(home):
    home.converse("one", prompt="")
    assert states(home) == {"system prompts": "unknown"}


@pytest.mark.parametrize("damaged", [True, False])
def test_an_unknown_schema_is_unknown(home, damaged):
    connection = sqlite3.connect(home.path / "state.db")
    connection.execute("CREATE TABLE sessions (key)")
    connection.close()
    if damaged:
        home.write("state.db", b"not a database" * 99)
    assert states(home) == dict.fromkeys(["system prompts", "history", "search index"], "unknown")


def test_another_memory_provider_is_unknown(home):
    home.write("config.yaml", "memory: {provider: elsewhere}")
    assert states(home) == {"Mnemosyne": "unknown"}


def test_the_wrong_folder_is_an_error_and_not_an_absence(home):
    (home.path / "memories").rmdir()
    assert home.memory("trace", FACT).status == 2


def test_empty_text_is_refused(home):
    assert home.memory("trace", " ").status == 2


def test_an_encrypted_backup_with_no_mark_is_known_by_its_name(home):
    home.write("backups/home.zip.gpg", bytes(range(99)))
    assert states(home) == {"backups": "unknown"}


@pytest.mark.parametrize(
    ("folder", "surfaces"),
    [
        ("memories", ["MEMORY.md", "USER.md", "backups", "other files"]),
        ("mnemosyne", ["Mnemosyne"]),
    ],
)
def test_a_folder_that_is_not_mounted_is_unknown(home, folder, surfaces):
    (home.path / "memories").rmdir()
    home.write("config.yaml", "")
    (home.path / folder).symlink_to(home.path / "nowhere")
    assert states(home) == dict.fromkeys(surfaces, "unknown")


def test_a_hard_linked_history_whose_wal_is_elsewhere_is_unknown(home):
    home.converse("one")
    home.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    home.say("one", "user", FACT)
    (work := home.path / "profiles/work").mkdir(parents=True)
    os.link(home.path / "state.db", work / "state.db")
    assert states(home, "--profile", "work")["history"] == "unknown"


def test_a_profile_is_traced_into_the_backups_of_the_whole_root(home):
    home.write("profiles/work/config.yaml", "")
    home.write("backups/pre-update.zip", zipped(FACT * 9))
    assert states(home, "--profile", "work") == {"backups": "present"}


@pytest.mark.parametrize(
    ("variable", "folder"), [("MNEMOSYNE_BACKUP_DIR", "data"), ("MNEMOSYNE_DATA_DIR", "backups")]
)
def test_mnemosynes_backups_are_followed_out_of_the_home(home, tmp_path, variable, folder):
    home.write(".env", f"{variable}={tmp_path / 'data'}")
    home.write(f"../{folder}/bank.db.gz", gzip.compress(FACT.encode()))
    assert states(home) == {"Mnemosyne": "present"}


def test_a_history_from_before_hermes_kept_what_it_sent_is_read(home):
    home.converse("one", reply=FACT)
    home.database.execute("ALTER TABLE messages DROP COLUMN api_content")
    assert relations(home) == {"one": ["mentioned"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_standard_input_in_any_encoding(home, monkeypatch, encoding):
    home.remember("Lives in Malmö.")
    piped = io.BytesIO("in Malmö\r\n".encode(encoding))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped, "utf-8"))
    assert home.json("trace", "-")["surfaces"][1]["state"] == "present"


@pytest.mark.parametrize("written", ["Orla''s cat", "Orla\\'s cat"], ids=["sql", "python"])
def test_an_apostrophe_is_found_through_its_escapes(written):
    assert Phrase("Orla's cat").within(written)


@given(st.text(st.characters(exclude_categories=("C", "Z")) | st.just(" ")).filter(str.strip))
def test_a_phrase_is_found_through_two_layers_of_json(text):
    phrase = Phrase(text)
    assert phrase.within(text)
    assert phrase.within(json.dumps(json.dumps(text)))
