"""Setting aside the commands that only mention a program, as a commit message or a search does."""

import re

# These treat their arguments as text or as paths, and never run them.
_RUNS_NOTHING = (
    r"\s*(?:cat|cd|cp|diff|echo|e?grep|head|ls|mkdir|mv|rg|tail|wc"
    r"|git (?:-C \S+ )?(?:add|commit|diff|grep|log|show|tag)"
    r"|gh (?:issue|pr) (?:comment|create|edit))(?:\s|$)"
)
# One command and what ends it. The shell runs nothing inside any of these pieces.
_PLAIN_COMMAND = r"""(?xs)
    (?: 2>/dev/null | 2>&1
      | [^;&|<>`()\\'"\n\#$] | \$(?!') | \\.
      | '[^']*'
      | "\$\(cat\ <<\ ?'(?P<mark>\w+)'(?>.*?\n(?P=mark)\n)\s*\)"  # a message of several lines
      | "(?: [^"`$\\] | \\. | \$(?!\() )*+"
    )*+
    (?P<end> ; | && | \|\| | \| | \n | \Z )
"""


def without_mentions(text: str) -> str:
    """Return a shell line less each pipeline in which no command could run its arguments.

    The line is read from its start. From the first thing that is not plain, such as a substitution
    or a redirection, all of it is kept.
    """
    plain_command = re.compile(_PLAIN_COMMAND)
    kept: list[str] = []
    pipeline: list[str] = []
    position = 0
    while position < len(text) and (command := plain_command.match(text, position)):
        pipeline.append(command[0])
        position = command.end()
        if command["end"] != "|":
            if not all(re.match(_RUNS_NOTHING, stage) for stage in pipeline):
                kept += pipeline
            pipeline = []
    return "".join([*kept, *pipeline, text[position:]])
