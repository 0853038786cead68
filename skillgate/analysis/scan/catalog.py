"""Every rule that a finding can name, with what it means."""

from functools import cache
from typing import NamedTuple

from skillgate.core.model import Severity
from skillgate.core.rulebook import builtin


class Rule(NamedTuple):
    id: str
    severity: Severity  # the usual one; a finding may carry another
    group: str
    finds: str
    why: str = ""
    check: str = ""  # what a reviewer should do about it
    example: str = ""


@cache
def builtin_rules() -> dict[str, Rule]:
    return {
        name: Rule(
            name,
            Severity[entry["severity"].upper()],
            **{key: " ".join(text.split()) for key, text in entry.items() if key != "severity"},
        )
        for name, entry in builtin("findings")["rules"].items()
    }


def explain(rule: str) -> Rule | None:
    """Find the built-in rule behind a finding. bandit's tests share one, as do a reader's kinds."""
    family = rule.partition(".")[0]
    return builtin_rules().get(family if family in ("bandit", "reader") else rule)


def memory_rules() -> dict[str, Rule]:
    """Return the rules of `skillgate memory`."""
    return {
        name: Rule(
            name,
            Severity[entry["severity"].upper()],
            "Memory",
            builtin("findings")["memory"].get(name, entry["advice"]),
            check=entry["advice"],
        )
        for name, entry in builtin("memory")["rules"].items()
    }
