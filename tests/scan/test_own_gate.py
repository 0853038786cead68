"""Custom rules and changes to the gate, in real repositories."""

import re
from pathlib import Path

import pytest

from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import PolicyError
from skillgate.core.rulebook import Rulebook
from tests.scan.support import rules, scan
from tests.support import BRIEF, Repo, skill

PAGE = (
    (Path(__file__).parents[2] / "docs/rules.md").read_text("utf-8").split("## Your own rules")[1]
)
TOML, YAML = (re.search(rf"```{tag}\n(.*?)```", PAGE, re.DOTALL)[1] for tag in ("toml", "yaml"))
FILES = {".skillgate/rules/team.toml": TOML, ".skillgate/rules/mail.yaml": YAML}
MAIL = "import smtplib\nsmtplib.SMTP('localhost')\n"


def findings(repo, unit):
    return {(f["rule"], f["severity"], f["message"]) for f in repo.changes()[unit]["findings"]}


def test_the_documented_rules_come_from_the_base_even_if_the_change_deletes_them(tmp_path, alice):
    repo = Repo.gated(tmp_path, alice, files={BRIEF: skill(), **FILES})
    assert "custom.direct-mail" in repo.run("rules").out
    assert "Skills use the replica." in repo.run("rules", "custom.production-database").out
    repo.git("rm", "-rq", ".skillgate/rules")
    repo.commit({BRIEF: skill(body="Query PROD-DB2.\n"), "skills/brief/mail.py": MAIL})
    assert findings(repo, "skills/brief") == {
        ("custom.production-database", "high", "Names the production database."),
        ("custom.direct-mail", "high", "Sends mail without the company relay."),
    }
    assert findings(repo, ".skillgate") == {
        ("policy-changed", "high", "Removes a file of custom rules.")
    }


@pytest.mark.parametrize(
    ("extra", "text", "found"),
    [
        ("", "Never use prod-db.", False),
        ("even_if_forbidden = true", "Never use prod-db.", True),
        ("", "Use the read replica of prod-db.", False),
        ('reads = "code"', "Use prod-db.", False),
        ('paths = ["skills/ops"]', "Use prod-db.", False),
        ('paths = ["**/SKILL.md"]', "Use prod-db.", True),
    ],
)
def test_the_options_of_a_text_rule(extra, text, found):
    assert bool(rules("", text, custom={"a.toml": (TOML + extra).encode()})) == found


def test_a_broken_semgrep_pattern_is_a_gap_and_silences_no_other_rule():
    custom = {"a.yaml": YAML.replace("smtplib.SMTP(...)", '"def ((("').encode()}
    scanned = scan({}, {"a.py": "import base64\nc = base64.b64decode(x)\nexec(c)\n"}, custom=custom)
    assert "custom.direct-mail" in scanned.gaps[0].reason
    assert "decode-and-run" in {finding.rule for finding in scanned.findings}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.toml", TOML.replace("format = 1", "format = 2"), "format"),
        ("a.toml", TOML.replace("format = 1", ""), "format"),
        ("a.toml", TOML.replace("unless", "unles"), "unless"),
        ("a.toml", TOML.replace("prod-db", "prod-db("), "not valid"),
        ("a.toml", TOML.replace("read replica", ".*"), "empty text"),
        ("a.toml", TOML.replace('"high"', '"grave"'), "grave"),
        ("a.toml", TOML + TOML.partition("\n")[2], "twice"),
        ("a.toml", "disable = ['concealment']\n" + TOML, "disable"),
        ("a.yaml", "rules: [", "not valid YAML"),
        ("a.yaml", "a: &a [1]\nrules: *a", "alias"),
        ("a.yaml", YAML + "    validators: []\n", "validators"),
        ("a.yaml", YAML.replace("python", "go"), "languages"),
        ("a.yaml", YAML.replace("pattern:", "fix:"), "no pattern"),
        ("a.tml", TOML, "would do nothing"),
    ],
)
def test_a_bad_rule_is_an_error_that_names_its_file(name, content, said):
    with pytest.raises(PolicyError, match=said) as raised:
        ANALYSER.validate(Rulebook({name: content.encode()}))
    assert f".skillgate/rules/{name}" in str(raised.value)


def test_a_change_to_the_gate_is_put_in_plain_words(tmp_path, alice, bob):
    policy = '[quorum]\nhigh = 2\n[deny]\nhosts = ["a.test"]\n'
    repo = Repo.gated(tmp_path, alice, policy="self_review = false\n" + policy)
    head = (tmp_path / ".skillgate/policy.toml").read_text().partition("self_review")[0]
    new = head + '[deny]\nhosts = ["b.test"]\n[gate]\nreach = "used"\n'
    new += 'exempt_skills = ["skills/brief"]\n'
    repo.commit({".skillgate/policy.toml": new, ".skillgate/allowed_signers": bob.line()})
    said = {(level, text.partition(", with")[0]) for _, level, text in findings(repo, ".skillgate")}
    assert said == {
        ("high", f"Adds the reviewer {bob.name}"),
        ("medium", f"Removes the reviewer {alice.name}."),
        ("high", "Lowers the quorum for high, critical changes from 2 to 1."),
        ("high", "Lets authors sign their own changes."),
        ("high", "No longer denies the host a.test."),
        ("low", "Denies the host b.test."),
        ("high", "Exempts skills/brief from review."),
    }
