"""skillgate rules"""

import argparse
import difflib
import textwrap
from itertools import groupby
from pathlib import Path

from skillgate.analysis.scan import catalog, custom
from skillgate.analysis.scan.catalog import Rule
from skillgate.cli import options
from skillgate.cli.messages import say, say_json
from skillgate.core.errors import UsageError
from skillgate.core.layout import CUSTOM_RULES
from skillgate.core.rulebook import Rulebook
from skillgate.repo.sources.folder import FolderTree

_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the rule that a finding names")
    options.add_text_or_json(parser)


def run(args: argparse.Namespace) -> None:
    rules = catalog.builtin_rules() | catalog.memory_rules()
    if args.id is None or args.id.startswith("custom."):
        rules |= custom.load(_nearest_rulebook()).rules
    chosen = [_find(args.id, rules)] if args.id else list(rules.values())
    if args.format == "json":
        say_json(rules=[rule._asdict() | {"severity": str(rule.severity)} for rule in chosen])
    else:
        say(*(_explanation(chosen[0]) if args.id else _listing(chosen)))


def _nearest_rulebook() -> Rulebook:
    """Read the custom rules from disk, so that their author can try them before merging."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / CUSTOM_RULES).is_dir():
            tree = FolderTree(folder / CUSTOM_RULES)
            files = filter(None, map(tree.read, tree.walk()))
            return Rulebook({file.path: file.content or b"" for file in files})
        if (folder / ".git").exists():
            break
    return Rulebook()


def _find(name: str, rules: dict[str, Rule]) -> Rule:
    if rule := rules.get(name) or catalog.explain(name):
        return rule
    nearest = difflib.get_close_matches(name, rules, n=1)
    cure = f"Did you mean {nearest[0]}?" if nearest else "`skillgate rules` lists them all."
    raise UsageError(f"There is no rule '{name}'.", cure)


def _listing(rules: list[Rule]) -> list[str]:
    lines, column = [], max(len(rule.id) for rule in rules)
    for group, members in groupby(rules, key=lambda rule: rule.group):
        lines.append(group)
        for rule in members:
            start = f"  {rule.id:{column}}  {rule.severity:8}  "
            lines += _wrap(start, rule.finds.partition(". ")[0].rstrip(".") + ".")
        lines.append("")
    return [*lines, "`skillgate rules ID` explains one."]


def _explanation(rule: Rule) -> list[str]:
    parts = {"Finds": rule.finds, "Why": rule.why, "Do": rule.check, "Example": rule.example}
    wrapped = (line for label, text in parts.items() for line in _wrap(f"  {label:9}", text))
    return [f"{rule.id} ({rule.severity})", "", *wrapped]


def _wrap(start: str, text: str) -> list[str]:
    margin = " " * len(start)
    return textwrap.wrap(
        text, _WIDTH, initial_indent=start, subsequent_indent=margin, break_on_hyphens=False
    )
