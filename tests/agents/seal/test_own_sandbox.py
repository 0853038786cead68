"""An agent's own sandbox cannot start under the seal, so the user is told when it is on."""

from pathlib import Path

import pytest

from skillgate.agents import runtimes
from tests.support import write_files

OFF = 'sandbox_mode = "danger-full-access"\n'
ENABLED = '{"sandbox": {"enabled": true}}'
DISABLED = ENABLED.replace("true", "false")


@pytest.mark.parametrize(
    ("runtime", "files", "arguments", "is_on"),
    [
        ("codex", {}, [], True),
        ("codex", {}, ["exec", "--sandbox", "danger-full-access"], False),
        ("codex", {}, ["--yolo"], False),
        ("codex", {}, ["-c", 'sandbox_mode="danger-full-access"'], False),
        ("codex", {"config.toml": OFF}, [], False),
        ("codex", {"config.toml": OFF}, ["-sread-only"], True),
        ("codex", {"open.config.toml": OFF}, ["--profile=open"], False),
        ("claude-code", {}, [], False),
        ("claude-code", {"settings.json": ENABLED}, [], True),
        ("claude-code", {"settings.json": ENABLED}, ["--settings", DISABLED], False),
    ],
)
def test_the_settings_and_the_command_line_decide(runtime, files, arguments, is_on):
    write_files(folder := Path.home() / "agent", files)
    assert bool(runtimes.home_type(runtime)(folder).sandbox_cure(arguments)) == is_on


def test_the_user_is_told_and_the_command_is_left_as_typed(bare_desk):
    files = {".claude/settings.json": ENABLED, "bin/claude": '#!/bin/sh\necho "$@"\n'}
    write_files(bare_desk.user, files)
    (bare_desk.user / "bin/claude").chmod(0o755)
    done = bare_desk.install().run(*bare_desk.sealed, "claude", "-p", "Hello")
    assert done.stdout == "-p Hello\n"
    assert "own sandbox is on" in done.stderr and DISABLED in done.stderr
