"""Run this module to write the list of rules in docs/rules.md."""

import re
from itertools import groupby
from pathlib import Path

import pytest

from skillgate.analysis.scan.catalog import builtin_rules
from skillgate.analysis.scan.searcher import builtin_patterns
from tests.scan.support import adding
from tests.support import skillgate

TOP = Path(__file__).parents[2]
PAGE = TOP / "docs/rules.md"
RULES = builtin_rules()


def page():
    written, mark, _ = PAGE.read_text("utf-8").partition(" -->\n")
    parts = []
    for group, rules in groupby(RULES.values(), key=lambda rule: rule.group):
        parts.append(f"### {group}")
        parts.append("\n".join(f"- `{r.id}` ({r.severity}): {r.finds}" for r in rules))
    return written + mark + "".join(f"\n{part}\n" for part in parts)


def test_the_page_is_in_step_with_the_rules():
    assert PAGE.read_text("utf-8") == page(), "Run `python -m tests.scan.test_catalog`."


def test_each_rule_that_is_raised_is_explained_and_no_other():
    paths = [
        path
        for part in ("scan", "reader", "publishers")
        for path in TOP.glob(f"skillgate/analysis/{part}/**/*.py")
    ]
    source = "".join(path.read_text("utf-8") for path in paths)
    raised = {pattern.rule for pattern in builtin_patterns()}
    assert raised | set(re.findall(r'[Hh]it\(\s*"([a-z-]+)"', source)) <= RULES.keys()
    assert [rule for rule in RULES if rule not in raised and f'"{rule}' not in source] == []


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES.values() if rule.example], ids=lambda r: r.id
)
def test_an_example_raises_its_rule(rule):
    assert rule.id in adding(rule.example)


def test_the_command_lists_every_rule(tmp_path):
    listed = {
        rule["id"] for rule in skillgate("rules", "--format", "json", cwd=tmp_path).json["rules"]
    }
    assert listed > {*RULES, "memory-secret"}
    text = skillgate("rules", cwd=tmp_path).out
    assert all(f"  {rule} " in text for rule in listed)


def test_the_command_explains_one_rule():
    assert "Revoke it." in skillgate("rules", "committed-secret").out
    assert skillgate("rules", "bandit.B602", "--format", "json").json["rules"][0]["id"] == "bandit"
    result = skillgate("rules", "concealmnet")
    assert result.status == 2
    assert "Did you mean concealment?" in result.err


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
