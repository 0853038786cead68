"""Run this module to write docs/commands.md."""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

from skillgate.cli import COMMANDS, parser_for
from skillgate.cli.completion import every_parser
from tests.support import skillgate

PAGE = Path(__file__).parents[2] / "docs/commands.md"
HEAD = """# Commands

<!-- Made from the parsers by `python -m tests.cli.test_reference`. -->

The exit status is 0 for a pass, 1 for a hold, and 2 if the command could not run. For completion,
put `source <(skillgate completion bash)` in `~/.bashrc`. Options that many commands take are
explained once, [at the end](#shared-options).
"""


def options(parser):
    for action in parser._actions:
        if action.dest != "help" and not isinstance(action, argparse._SubParsersAction):
            value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
            value = " ".join(value) if isinstance(value, tuple) else value
            words = *action.option_strings[-1:], *[value] * (action.nargs != 0)
            yield " ".join(words), (action.help or "") % vars(action)


def page():
    _, *parsers = every_parser(parser_for(COMMANDS))
    summaries = {
        action.choices[choice.dest].prog: choice.help
        for parser in parsers
        for action in parser._actions
        for choice in getattr(action, "_choices_actions", ())
    }
    uses = Counter(option for parser in parsers for option in options(parser))
    meanings = Counter(name.split()[0] for name, words in uses if words)
    shared, inherited, parts = {}, {}, [HEAD]
    for parser in parsers:
        own = list(options(parser))
        above = inherited.get(parser.prog.rpartition(" ")[0], [])
        inherited[parser.prog] = own + above
        own = [option for option in own if option not in above]
        summary = parser.description or summaries[parser.prog]
        # An option is explained where it stands, unless it always means the same.
        brief = [o for o in own if not o[1] or uses[o] > 1 == meanings[o[0].split()[0]]]
        shared |= dict.fromkeys(option for option in brief if option[1])
        names = " ".join(f"`{name.split()[0] if words else name}`" for name, words in brief)
        name = parser.prog.removeprefix("skillgate ")
        lines = [f"- `{name}`: {words}\n" for name, words in own if (name, words) not in brief]
        sentence = f"{summary[0].upper()}{summary[1:]}. {names}".strip()
        parts += [f"{'##' + '#' * (' ' in name)} {name}\n", f"{sentence}\n", "".join(lines)]
    parts += ["## Shared options\n", "".join(f"- `{n}`: {words}\n" for n, words in sorted(shared))]
    return "\n".join(filter(None, parts))


def test_the_reference_is_in_step_with_the_parsers():
    assert PAGE.read_text("utf-8") == page(), "Run `python -m tests.cli.test_reference`."


def test_bash_completes_a_verb_and_its_options():
    def completed(line):
        words = f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}"
        ask = f'{words}; $(complete -p skillgate | grep -o "_shtab\\w*"); echo "${{COMPREPLY[*]}}"'
        return subprocess.check_output(["bash"], input=f"{script}\n{ask}", text=True).strip()

    script = skillgate("completion", "bash").out
    assert completed("skillgate agent app") == "approve"
    assert completed("skillgate agent approve --carry") == "--carry-forward"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
