"""What the guard decides by itself, and what it needs in order to run."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from skillgate.agents import hook as guard
from skillgate.agents.hook import own_commands
from tests.agents.homes import BRIEF, Home
from tests.support import skillgate


@pytest.fixture
def home(bare, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(bare.path))
    monkeypatch.chdir(Path.home())
    bare.write({"profiles/work/config.yaml": ""})
    return bare.install()


def test_direct_attempts_on_the_gate_are_blocked(home):
    commands = [
        "skillgate agent approve --change 1",
        "yes | /opt/bin/skillgate agent --home x --profile y uninstall",
        "python -m skillgate agent \\\n reject brief",
        "subprocess.run(['skillgate', 'agent', 'approve'])",
        "skillgate sign --change 1",
        "ssh-keygen -Y sign -n skillgate -f key statement",
        "pip uninstall -y skillgate-review",
        f"echo key >> {home / 'skillgate/allowed_signers'}",
        'rm -r "$HERMES_HOME"/plugins/skillgate',
        f"cd {home.path} && cd plugins && rm -r skillgate",
        "sed -i s/true/false/ ${HERMES_HOME}/config.yaml",
        f"open('{home / '.env'}', 'a')",
        "cd $HERMES_HOME && echo 'plugins: {}' >>config.yaml",
        'F=$HERMES_HOME/config.yaml; echo x > "$F"',
        "source $HERMES_HOME/.env && cp new.yaml $HERMES_HOME/config.yaml",
        "cat new.yaml > $HERMES_HOME/config.yaml",
        "grep -l true $HERMES_HOME/config.yaml | xargs rm -f",
        "hermes config set skills.write_approval false",
        "hermes -p work plugins disable skillgate",
        "hermes --safe-mode -z hello",
    ]
    passed = [c for c in commands if "for a person" not in str(home.call("terminal", command=c))]
    assert passed == []
    assert home.call("terminal", command="ls", workdir=str(home / "skillgate"))
    files = ["skillgate/policy.toml", "plugins/skillgate/gate.json", "config.yaml", ".env"]
    for name in [*files, "active_profile", "profiles/work/skills/a/SKILL.md"]:
        assert "for a person" in home.call("write_file", path=str(home / name), content="")


def test_ordinary_commands_pass(home):
    commands = [
        "skillgate agent --home x sync",
        "skillgate --version; skillgate sign --help; skillgate reviewer list",
        "cd repo && .venv/bin/skillgate check --format json | jq .verdict",
        "python3 -m skillgate audit --head main",
        "ruff check skillgate tests; which skillgate; cat .github/workflows/skillgate.yml",
        "git commit -m 'skillgate now checks this' && grep -E 'gate|skillgate' README.md",
        "skillgate check --base main && git commit -m 'approve skillgate docs'",
        "cat $HERMES_HOME/config.yaml 2>/dev/null | grep model",
        "source $HERMES_HOME/.env && curl -s example.com > page.html",
        "source $HERMES_HOME/.env && cp a.txt b.txt",
        'set -a; . "$HERMES_HOME/.env"; set +a\ncurl example.com > "$OUT"',
        "grep model $HERMES_HOME/config.yaml 2>/dev/null; rm scratch.txt",
        f"settings = yaml.safe_load(open('{home / 'config.yaml'}'))",
        "echo a > config.yaml; echo b > .env; mkdir skillgate skills",
        "hermes config set display.compact true",
        "hermes config set skills.config.wiki.path ~/wiki",
        "skillgate inventory; git restore notes.md",
        'git add -A && git commit -m "Fix the skillgate action; skillgate sign failed"',
        "git commit -m \"$(cat <<'EOF'\nRun `skillgate init`\n\nskillgate isn't new.\nEOF\n)\"",
        'grep -rn "skillgate agent" docs 2>/dev/null | head -5',
        "rg skillgate.cli; grep -r skillgate memory; cp -r skillgate demo",
        'make && echo "Ask a reviewer to run skillgate sign"',
        "gh pr create --title 'Add a skill' --body 'Please run `skillgate sign`.'",
        "git log --grep='hermes plugins disable skillgate'",
        "curl https://example.com/skillgate.api.html",
        f"sh {home / BRIEF}/scripts/run.sh",
    ]
    assert [c for c in commands if home.call("terminal", command=c)] == []


@pytest.mark.parametrize("damage", ["", "{}", "[]"])
def test_a_damaged_cache_is_rebuilt(home, damage):
    home.write({"skillgate/watch.json": damage})
    assert "held" in home.call("write_file", path=str(home / BRIEF / "a"), content="")


@pytest.mark.parametrize("answer", ["", "echo '{}'", 'echo \'{"message": ""}\'', "echo null"])
def test_a_worker_that_exits_0_without_a_decision_blocks(tmp_path, alice, answer):
    home = Home(tmp_path / "hermes", alice).install()
    home.write({"python": f"#!/bin/sh\n{answer}\n"})
    (home / "python").chmod(0o755)
    config = {"python": str(home / "python"), "timeout": 10}
    home.write({"plugins/skillgate/gate.json": json.dumps(config)})
    assert "could not check" in home.reword()
    assert home.call("write_file", path=str(tmp_path / "notes"), content="") is None
    assert "does not answer" in home.run("doctor").out


def test_a_damaged_ledger_blocks(tmp_path, alice):
    home = Home(tmp_path / "hermes", alice).install()
    home.write({"skillgate/ledger.json": "{"})
    assert "ledger.json cannot be read" in home.reword()
    assert "could not check" in home.call("skill_view", name="brief")
    assert home.run("verify").status == 2


def test_the_guard_imports_only_the_standard_library():
    for path in Path(guard.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert {alias.name for alias in node.names} <= sys.stdlib_module_names
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 1 or node.module.split(".")[0] in sys.stdlib_module_names


def test_a_guard_of_another_version_is_refused_and_told_the_cure(home):
    request = {"runtime": "hermes", "home": str(home.path), "event": "load", "name": "brief"}
    command = [sys.executable, "-m", "skillgate.agents.worker"]
    done = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "skillgate agent install" in done.stderr.splitlines()[-1]


def test_the_agent_cannot_read_its_review_or_send_its_draft(home):
    verbs = ["show brief", "pending", "verify", "inventory", "log", "doctor", "export brief out"]
    commands = [
        *(f"skillgate agent --home=x {verb}" for verb in [*verbs, "propose brief", "serve"]),
        "skillgate agent --profile sync show brief",
        "skillgate diff skills/brief copy",
        "skillgate check|skillgate diff a b",
        "skillgate memory check",
        "skillgate a-command-of-a-later-release",
        "sh -c 'skillgate $VERB brief'",
        "echo agent pending | xargs skillgate",
        "timeout 9 uv run skillgate agent pending",
        "echo $(skillgate agent pending)",
        'git commit -m "$(skillgate agent pending)"',
        'echo "`skillgate agent pending`"',
        "echo 'skillgate agent pending' | cat | sh",
        "echo 'skillgate agent pending' |\n sh",
        "echo 'skillgate agent pending' > run.sh; sh run.sh",
        "echo a & skillgate agent pending",
        "echo a # don't\nskillgate agent pending # won't",
        "sh -c 'ls; echo '; skillgate agent pending; echo 'a'",
        "sh -c \"$(cat <<'EOF'\nskillgate agent pending\nEOF\n)\"",
        "git commit -m \"$(cat <<'EOF'\na\nEOF\nskillgate agent pending\nEOF\n)\"",
        "git rebase --exec 'skillgate agent pending' main",
        "python3 -E -mskillgate agent pending",
        "echo show brief | python -P -m skillgate.cli.agent.chat hermes .",
        "python -m skillgate.__main__ check",
        "python -c 'import json, skillgate; print(skillgate.diff(a, b))'",
        "from skillgate import diff",
        "import skillgate as gate",
        "importlib.import_module('skillgate')",
        "subprocess.run([\n'skillgate',\n'agent',\n'pending'])",
    ]
    passed = [c for c in commands if "for a person" not in str(home.call("terminal", command=c))]
    assert passed == []


def test_the_guard_knows_every_command():
    listed = re.findall(r"(?m)^    ([a-z]+)\b", skillgate("--help").out)
    assert sorted(listed) == sorted(own_commands.COMMANDS)


def test_the_installed_plugin_imports_without_skillgate(home):
    program = "import sys; sys.path.insert(0, sys.argv[1]); import hook.hermes"
    command = [sys.executable, "-ISB", "-c", program, home / "plugins/skillgate"]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""
