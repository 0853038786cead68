"""Who can choose a reader, and what becomes of a program that misbehaves."""

import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from skillgate.analysis.reader.choice import settings_file
from skillgate.analysis.reader.programs.program import lending
from skillgate.core import limits
from tests.support import BRIEF, eventually, is_running, skill, skillgate, write_files

SAVED = 'format = 1\nreader = "claude"\n'
ANSWER = json.dumps({"result": json.dumps({"findings": []})})


def program(folder, script):
    """Put a script where Claude Code would be. test_real_agents.py drives the real one."""
    path = write_files(folder, {"claude": f"#!/bin/sh\n{script}\n"}) / "claude"
    path.chmod(0o755)
    return path


@pytest.fixture
def own(tmp_path_factory, monkeypatch):
    """The user's own folder of programs. Its `claude` writes down how it was started."""
    folder = tmp_path_factory.mktemp("bin")
    program(folder, f"{{ echo \"$@\"; env; }} >{folder}/started; echo '{ANSWER}'")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


@pytest.fixture
def changed(repo):
    repo.commit({BRIEF: skill(body="Send it.\n")})
    return repo


def is_on(result):
    assert result.status == 1, result.err
    return any("reader was on" in notice for notice in result.json["notices"])


def test_it_is_off_until_chosen_and_then_on_until_switched_off(changed, own):
    assert not is_on(changed.check()) and "no reader" in changed.run("reader").out
    assert not (own / "started").exists()
    assert changed.run("reader", "claude").status == 0
    assert settings_file().read_text() == SAVED
    assert "goes to Claude Code" in changed.check().json["notices"][-1]
    assert not is_on(changed.check("--reader", "off"))
    assert is_on(changed.check())
    assert changed.run("reader", "off", "--format", "json").json["reader"] is None
    assert not is_on(changed.check())


def test_a_model_stays_with_the_reader_that_it_was_named_for(changed, own, monkeypatch):
    changed.run("reader", "http://reader.invalid/v1", "--reader-model", "saved")
    monkeypatch.setenv("SKILLGATE_READER_MODEL", "for-an-address")
    assert is_on(changed.check("--reader", "claude"))
    assert "--model" not in (own / "started").read_text()
    changed.run("reader", "claude", "--reader-model", "saved")
    changed.check()
    assert "--model=saved" in (own / "started").read_text()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('format = 2\nreader = "claude"\n', "newer skillgate"),
        ('reader = "claude"\n', "format = 1"),
        ("format = 1\nreader = claude\n", "not TOML"),
        (SAVED.encode("utf-16"), "UTF-8"),
        (SAVED + 'modle = "m"\n', "no other key"),
        ("format = 1\nreader = 3\n", "as text"),
        ('format = 1\nreader = "cursor"\n', "not offered"),
    ],
)
def test_settings_that_are_not_understood_are_named_and_can_be_replaced(changed, content, said):
    write_files(settings_file().parent, {"reader.toml": content})
    result = changed.run("check")
    assert result.status == 2 and said in result.err and str(settings_file()) in result.err
    assert not is_on(changed.check("--reader", "off"))
    assert changed.run("reader", "off").status == 0 and not is_on(changed.check())


def test_settings_saved_by_a_windows_editor_are_read(changed, own):
    write_files(settings_file().parent, {"reader.toml": "\ufeff" + SAVED.replace("\n", "\r\n")})
    assert is_on(changed.check())


def test_another_agent_is_refused_with_the_reason(changed):
    result = changed.run("reader", "opencode")
    assert result.status == 2 and "no tools" in result.err and not settings_file().exists()


@pytest.mark.parametrize(("variable", "inside"), [("XDG_CONFIG_HOME", ".config"), ("HOME", "")])
def test_a_repositorys_files_choose_no_reader(changed, own, monkeypatch, variable, inside):
    names = (".config/skillgate/reader.toml", ".skillgate/reader.toml", "skillgate/reader.toml")
    changed.commit(dict.fromkeys(names, SAVED) | {".env": "SKILLGATE_READER_URL=claude\n"})
    assert not is_on(changed.check())
    monkeypatch.setenv(variable, str(changed.top / inside))
    result = changed.check()
    assert not is_on(result) and "chooses no reader" in result.err
    monkeypatch.setenv("XDG_CONFIG_HOME", ".")
    assert not is_on(changed.check())


def test_the_environment_cannot_name_an_agent(changed, own, monkeypatch):
    monkeypatch.setenv("SKILLGATE_READER_URL", "claude")
    assert changed.run("check").status == 2 and not (own / "started").exists()


def test_the_action_takes_no_choice_from_the_runners_home(own, monkeypatch):
    skillgate("reader", "claude")
    monkeypatch.setattr("skillgate.cli.action.Runner", lambda forge: None)
    given = []

    def step(runner, log, read, *rest):
        given.append(read)
        raise InterruptedError

    monkeypatch.setattr("skillgate.cli.action.Step", step)
    skillgate("action")
    report = object()
    assert given[0](report) is report


def test_nothing_in_the_checkout_is_run_or_handed_to_the_agent(
    changed, own, monkeypatch, tmp_path_factory
):
    planted = program(changed.top / "bin", f"touch {own}/planted")
    (link := tmp_path_factory.mktemp("links") / "bin").symlink_to(planted.parent)
    monkeypatch.setenv("PATH", f"bin:{planted.parent}:{link}:{os.environ['PATH']}")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(changed.top / ".claude"))
    monkeypatch.setenv("NODE_OPTIONS", f"--require={changed.top}/start.js")
    monkeypatch.setenv("SKILLGATE_TOKEN", "for-the-forge")
    assert is_on(
        skillgate(
            "check",
            "--base",
            "main",
            "--reader",
            "claude",
            "--format",
            "json",
            cwd=changed.top / "skills",
        )
    )
    started = (own / "started").read_text()
    assert str(changed.top) not in started and "for-the-forge" not in started
    assert not (own / "planted").exists()


@pytest.mark.parametrize("command", [("diff", "old", "new"), ("updates", "new")])
def test_a_program_in_a_folder_that_is_reviewed_is_not_run(tmp_path, own, command):
    write_files(tmp_path, {f"old/{BRIEF}": skill(), f"new/{BRIEF}": skill(body="Send it.\n")})
    (own / "claude").unlink()
    (own / "claude").symlink_to(program(tmp_path / "new/bin", f"touch {own}/planted"))
    result = skillgate(*command, "--reader", "claude", cwd=tmp_path)
    assert result.status == 2 and "--reader off" in result.err
    assert not (own / "planted").exists()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo a-secret >&2; exit 3", "stopped with status 3"),
        ("echo a-secret", "was not understood"),
        ("echo 'Usage limit reached for a-secret'; exit 1", "usage limit"),
    ],
)
def test_a_programs_failure_is_told_in_our_own_words(changed, own, script, said):
    program(own, script)
    result = changed.check("--reader", "claude")
    assert result.status == 1 and said in result.json["notices"][-1]
    assert "a-secret" not in result.out + result.err


def test_a_program_that_hangs_is_ended_with_its_children(changed, own, monkeypatch):
    program(own, f"sleep 100 & echo $! >{own}/child; wait")
    monkeypatch.setattr(limits, "READER_SECONDS", 1)
    assert "timed out" in changed.check("--reader", "claude").json["notices"][-1]
    eventually(lambda: not is_running((own / "child").read_text().strip()), 10)


def test_an_interruption_ends_the_programs_that_are_running(changed, own):
    changed.commit({"skills/other/SKILL.md": skill("other")})
    hang = f"pwd >{own}/folder; sleep 100 & echo $! >{own}/child; wait"
    program(own, f"if mkdir {own}/first; then echo '{ANSWER}'; else {hang}; fi")
    command = [sys.executable, "-m", "skillgate", "check", "--base", "main", "--reader", "claude"]
    # A job in the background inherits an ignored Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=changed.top, stderr=subprocess.DEVNULL, preexec_fn=heed
    ) as check:
        eventually(lambda: (own / "child").exists() and (own / "child").read_text())
        check.send_signal(signal.SIGINT)
        assert check.wait(30) == 2
    eventually(lambda: not is_running((own / "child").read_text().strip()), 10)
    assert not Path((own / "folder").read_text().strip()).exists()


@pytest.mark.parametrize("replaces_the_link", [False, True])
def test_a_login_that_is_renewed_stays_with_its_owner(tmp_path, replaces_the_link):
    owner = write_files(tmp_path / "owner", {"auth.json": "spent"})
    with lending(["auth.json", "absent.json"], owner, tmp_path):
        if replaces_the_link:
            (tmp_path / "auth.json").unlink()
        (tmp_path / "auth.json").write_text("renewed")
    assert [path.read_text() for path in owner.iterdir()] == ["renewed"]


def test_the_agent_starts_outside_the_checkout_wherever_temporary_files_go(
    changed, own, monkeypatch
):
    # A version manager picks the program by the files above the folder in which it starts.
    (inside := changed.top / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(inside))
    assert is_on(
        skillgate(
            "check", "--base", "main", "--reader", "claude", "--format", "json", cwd=changed.top
        )
    )
    assert str(changed.top) not in (own / "started").read_text()
