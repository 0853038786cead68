"""A repository's own rules. Their ids get a prefix, so none can replace a built-in rule."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from skillgate.analysis.scan.catalog import Rule
from skillgate.analysis.scan.searcher import Pattern
from skillgate.core.errors import PolicyError
from skillgate.core.layout import CUSTOM_RULES
from skillgate.core.model import Severity
from skillgate.core.policy import schema
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.policy.schema import InvalidValueError
from skillgate.core.regex import regex
from skillgate.core.rulebook import Rulebook
from skillgate.core.text import decode

FORMAT = 1

_GROUP = "This repository"
_ID = regex(r"[a-z0-9]+(?:[-_.][a-z0-9]+)*")
_SEVERITIES = {str(severity): severity for severity in Severity}
_SEMGREP_SEVERITIES = _SEVERITIES | {"warning": Severity.MEDIUM, "error": Severity.HIGH}
_SEMGREP_LANGUAGES = (
    "python",
    "javascript",
    "typescript",
    "bash",
    "js",
    "ts",
    "py",
    "sh",
    "generic",
    "regex",
)
_SEMGREP_MATCHERS = {"pattern", "patterns", "pattern-either", "pattern-regex", "pattern-sinks"}
# Others would reach the network (validators, join) or depend on file names, which the copies lack.
_SEMGREP_KEYS = _SEMGREP_MATCHERS | {
    *("id", "message", "severity", "languages", "metadata", "options", "mode", "fix"),
    *("pattern-sources", "pattern-sanitizers", "pattern-propagators"),
}


@dataclass(frozen=True)
class _TextRule:
    """One `[[rule]]` of a TOML file."""

    id: str
    message: str
    pattern: str
    severity: str = "medium"
    unless: str = ""
    reads: str = "all"
    paths: tuple[str, ...] = ()
    even_if_forbidden: bool = False
    why: str = ""

    def __post_init__(self) -> None:
        if not _ID.fullmatch(self.id):
            raise InvalidValueError(
                "id", f"is '{self.id}'", "Use small letters, digits and dashes."
            )
        for key, choices in (("severity", _SEVERITIES), ("reads", ("all", "prose", "code"))):
            if (value := getattr(self, key)) not in choices:
                raise InvalidValueError(key, f"is '{value}'", f"Use one of {', '.join(choices)}.")
        for key in ("pattern", "unless") if self.unless else ("pattern",):
            try:
                matches_anything = re.search(getattr(self, key), "", re.IGNORECASE)
            except (re.error, OverflowError, RecursionError) as error:
                cure = "Write a Python regular expression, in single quotes."
                raise InvalidValueError(key, f"is not valid ({error})", cure) from None
            if matches_anything:
                raise InvalidValueError(key, "matches empty text", "Make it require something.")


@dataclass(frozen=True)
class _TextRules:
    """A TOML file of rules."""

    format: int
    rule: tuple[_TextRule, ...] = ()

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            cure = f"This skillgate reads format {FORMAT}. Upgrade it."
            raise InvalidValueError("format", f"is {self.format}", cure)


@dataclass
class CustomRules:
    """The rules of all of a repository's files together."""

    rules: dict[str, Rule] = field(default_factory=dict)
    patterns: list[Pattern] = field(default_factory=list)
    semgrep: list[dict[str, Any]] = field(default_factory=list)

    def _add(self, rule: Rule, source: str) -> None:
        if rule.id in self.rules:
            raise PolicyError(f"{source}: the rule {rule.id} is defined twice.", "Rename one.")
        self.rules[rule.id] = rule

    def read_text_rules(self, content: bytes, source: str) -> None:
        for entry in schema.load(_TextRules, migrate_to_utf_8(content), source).rule:
            name, severity = f"custom.{entry.id}", _SEVERITIES[entry.severity]
            self._add(Rule(name, severity, _GROUP, entry.message, entry.why), source)
            self.patterns.append(
                Pattern(
                    name,
                    entry.message,
                    f"(?i){entry.pattern}",
                    entry.unless and f"(?i){entry.unless}",
                    entry.reads,
                    paths=entry.paths,
                    is_command=True,
                    even_if_forbidden=entry.even_if_forbidden,
                )
            )

    def read_semgrep_rules(self, content: bytes, source: str) -> None:
        for number, entry in enumerate(_load_yaml(content, source), 1):
            if problem := _semgrep_problem(entry):
                raise PolicyError(f"{source}: rule {number} {problem}.", "See docs/rules.md.")
            name, message = f"custom.{entry['id']}", " ".join(entry["message"].split())
            severity = _SEMGREP_SEVERITIES[entry["severity"].lower()]
            self._add(Rule(name, severity, _GROUP, message), source)
            fixed = {"id": f"{name}.semgrep", "message": message, "severity": "WARNING"}
            self.semgrep.append(entry | fixed)


def load(rules: Rulebook) -> CustomRules:
    """Load a repository's own rules. Raises PolicyError, naming the file at fault."""
    custom = CustomRules()
    for name, content in sorted(rules.custom.items()):
        source = f"{CUSTOM_RULES}/{name}"
        if name.lower().endswith(".toml"):
            custom.read_text_rules(content, source)
        elif name.lower().endswith((".yaml", ".yml")):
            custom.read_semgrep_rules(content, source)
        elif not name.lower().endswith(".md") and not name.rpartition("/")[2].startswith("."):
            raise PolicyError(
                f"{source} is not a file of rules, so it would do nothing.",
                "Name text rules *.toml and semgrep rules *.yaml, or move it.",
            )
    return custom


def _load_yaml(content: bytes, source: str) -> list[Any]:
    import yaml

    cure = "Write it as semgrep does: a list under `rules:`, without aliases."
    text = decode(content) or ""
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
            raise PolicyError(f"{source} uses a YAML alias.", cure)
        document = json.loads(json.dumps(yaml.safe_load(text), default=str))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        problem = " ".join(str(error).split())[:200]
        raise PolicyError(f"{source} is not valid YAML: {problem}.", cure) from None
    if not isinstance(document, dict) or not isinstance(document.get("rules"), list):
        raise PolicyError(f"{source} has no list of rules.", cure)
    if document.get("format", FORMAT) != FORMAT:
        raise PolicyError(f"{source} is not in format {FORMAT}.", "Upgrade skillgate.")
    return list(document["rules"])


def _semgrep_problem(entry: Any) -> str:
    needed = ("id", "message", "severity")
    if not isinstance(entry, dict) or not all(isinstance(entry.get(key), str) for key in needed):
        return "needs an id, a message and a severity"
    languages = entry.get("languages")
    if not _ID.fullmatch(entry["id"]):
        return "needs an id of small letters, digits and dashes"
    if entry["severity"].lower() not in _SEMGREP_SEVERITIES:
        return f"needs a severity from {', '.join(_SEMGREP_SEVERITIES)}"
    if not (isinstance(languages, list) and languages) or any(
        language not in _SEMGREP_LANGUAGES for language in languages
    ):
        return f"needs a list of languages from {', '.join(_SEMGREP_LANGUAGES)}"
    if unknown := entry.keys() - _SEMGREP_KEYS:
        return f"has the key '{min(unknown)}', which skillgate does not support"
    if entry.get("mode", "search") not in ("search", "taint"):
        return "has a mode other than search or taint"
    return "has no pattern" if _SEMGREP_MATCHERS.isdisjoint(entry) else ""
