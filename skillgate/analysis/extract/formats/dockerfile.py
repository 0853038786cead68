"""Dockerfiles: base images, downloads, and the commands that they run."""

import re
from contextlib import suppress

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.kinds import commands, hosts, packages
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.structured import UnreadableError, load_json, strings
from skillgate.core.regex import regex

_INSTRUCTION = regex(
    r"^[ \t]*(?:ONBUILD[ \t]+)?(FROM|RUN|CMD|ENTRYPOINT|ADD)[ \t]+(?:--\S+[ \t]+)*"
    r"(?:<<-?[\"']?(\w+)[\"']?[ \t]*(?=\n)((?s:.*?))(?:^\2$|\Z)|((?:.*\\\n(?:[ \t]*#.*\n)*)*.*))",
    re.MULTILINE | re.IGNORECASE,
)
_COMMENT = regex(r"(?m)^[ \t]*#.*")


def read(text: str, cursor: Cursor) -> None:
    stages = {"scratch"}
    for match, here in cursor.each(_INSTRUCTION, text):
        keyword = match[1].upper()
        body = match[3] or _COMMENT.sub(r"\\", match[4] or "")
        first, *rest = body.split() or [""]
        if keyword == "FROM":
            if first.lower() not in stages:
                packages.require("docker", first, Use.DECLARE, here)
            stages.update(name.lower() for name in rest[1:2])
        elif keyword == "ADD":
            if hosts.is_url(first):
                hosts.reach(first, Use.FETCH, here)
        elif first.startswith('["') or (first == "[" and body.rstrip().endswith('" ]')):
            with suppress(UnreadableError):
                commands.run(strings(load_json(body)), here)
        else:
            here.analyse("shell", body)
