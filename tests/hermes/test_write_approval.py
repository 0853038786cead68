import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from skillgate.hermes import settings
from skillgate.hermes.diagnosis import diagnose
from skillgate.hermes.home import locate
from skillgate.hermes.write_approval import check

# Each `expected` is what hermes-agent 0.19.0 itself answered.
CASES = {
    case["id"]: case
    for case in json.loads(Path(__file__).with_name("write_approval_cases.json").read_bytes())
}


def run_case(name, root):
    case = CASES[name]
    (root / "home/.hermes").mkdir(parents=True)
    for path, text in case["files"].items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.replace("${ROOT}", str(root)).encode())
    environ = {"HOME": str(root / "home"), "HERMES_MANAGED_DIR": str(root / "unmanaged")}
    environ |= {key: value.replace("${ROOT}", str(root)) for key, value in case["env"].items()}
    return check(None, case["profile"], environ=environ)


def check_config(home, config, **environ):
    (home / "config.yaml").write_bytes(config if isinstance(config, bytes) else config.encode())
    return check(home, None, environ={"HERMES_MANAGED_DIR": str(home / "unmanaged"), **environ})


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_hermes(name, tmp_path):
    result = run_case(name, tmp_path)
    assert result.state == ("on" if CASES[name]["expected"] else "off")
    assert bool(result.fix) == (result.state == "off")


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("value-int-1", "config.yaml:2", "integer 1"),
        ("duplicate-section", "config.yaml:3", "second `skills:` block"),
        ("duplicate-leaf", "config.yaml:3", "last one wins"),
        ("broken-yaml-elsewhere", "config.yaml:3", "discards all of it"),
        ("legacy-write-mode", "config.yaml:3", "write_mode is the old name"),
        ("top-level-key", "config.yaml:2", "not nested"),
        ("skills-is-scalar", "config.yaml:1", "not a section"),
        ("managed-off", "managed/config.yaml:2", "managed layer"),
        ("managed-broken", ".hermes/config.yaml:2", "it is ignored"),
        ("var-unset", "config.yaml:2", "GATE, which is not set"),
        ("merge-key", "config.yaml:2", "is on"),
        ("dotenv-moves-home", "other/config.yaml:2", "moves HERMES_HOME"),
        ("no-config", "default", "the default is off"),
    ],
)
def test_names_the_trap_and_its_line(name, source, words, tmp_path):
    result = run_case(name, tmp_path)
    assert result.source.endswith(source)
    assert words in result.reason


def test_no_home_is_not_checked_and_loads_no_parser(tmp_path):
    script = (
        "import sys; from skillgate.hermes.write_approval import check;"
        f"result = check(None, None, environ={{'HOME': {str(tmp_path)!r}}});"
        "print(result.state, result.required, {'yaml', 'dotenv'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "not_checked False set()\n"


@pytest.mark.parametrize(("folder", "profile"), [("absent", None), (".", "absent"), (".", "../x")])
def test_a_named_home_that_is_missing_is_required(folder, profile, tmp_path):
    result = check(tmp_path / folder, profile, environ={})
    assert (result.state, result.required) == ("not_checked", True)
    assert result.fix


def test_a_fifo_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "config.yaml")
    assert "not a regular file" in check(tmp_path, None, environ={}).reason


@pytest.mark.parametrize(
    "extra",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "loop: &loop [*loop]\n",
        "deep: " + "[" * 50_000 + "]" * 50_000,
    ],
    ids=["aliases", "cycle", "depth"],
)
def test_yaml_without_end_is_never_on(extra, tmp_path):
    assert check_config(tmp_path, "skills: {write_approval: true}\n" + extra).state != "on"


def test_variables_without_end_are_not_checked(tmp_path):
    (tmp_path / ".env").write_text("A=xx\n" + "A=${A}${A}\n" * 60)
    assert check_config(tmp_path, "skills: {write_approval: true}").state == "not_checked"


@pytest.mark.parametrize("extra", [b"day: 2026-13-45", b"name: caf\xe9", b"agent: fast"])
def test_what_stops_hermes_loading_is_off(extra, tmp_path):
    assert check_config(tmp_path, b"skills: {write_approval: true}\n" + extra).state == "off"


@pytest.mark.parametrize(
    ("text", "codec", "state"),
    [
        ("GATE=true\r\n", "utf-8-sig", "off"),
        ("GATE=true", "utf-8-sig", "on"),
        ("# note\nGATE=true\n", "utf-8-sig", "on"),
        ("GATE=true\n", "utf-16", "on"),
        ("NAME=café\nGATE=true\n", "latin-1", "on"),
        ("GATE=true\n", "utf-32", "not_checked"),
    ],
)
def test_a_dotenv_is_decoded_as_hermes_decodes_it(text, codec, state, tmp_path):
    (tmp_path / ".env").write_bytes(text.encode(codec))
    assert check_config(tmp_path, "skills:\n  write_approval: ${GATE}\n").state == state


def test_a_variable_is_named_but_never_shown(tmp_path):
    result = check_config(tmp_path, "skills:\n  write_approval: ${TOKEN}\n", TOKEN="hunter2")
    assert "TOKEN" in result.reason
    assert "hunter2" not in repr(result)


def test_memory_resolves_on_its_own(tmp_path):
    assert check_config(tmp_path, "memory: {write_approval: true}").state == "off"
    assert diagnose(settings.load(locate(tmp_path, environ={})), "memory").state == "on"


def test_nothing_is_written(tmp_path):
    check_config(tmp_path, "skills: [")
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]
