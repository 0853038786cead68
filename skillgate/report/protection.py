"""A branch's protection as text and as JSON."""

from skillgate.core.text import visible
from skillgate.repo.forges.protection import Protection
from skillgate.report import json


def render(protection: Protection, format: str) -> str:
    if format == "json":
        place = {"repository": protection.repository, "branch": protection.branch}
        settings = [setting._asdict() for setting in protection.settings]
        return json.dumps({**json.header(protection.passed), **place, "settings": settings})

    name = f"{protection.branch} of {protection.repository}"
    states = {setting.state for setting in protection.settings}
    if protection.passed:
        lines = [f"PASS  The check is binding on {name}."]
    elif "missing" in states:
        lines = [f"HOLD  A change could land on {name} without passing the check."]
    else:
        lines = [f"HOLD  Some of the protection of {name} could not be read."]
    for setting in protection.settings:
        lines.append(f"  {setting.state:<8} {setting.title}.")
        if setting.fix:
            lines.append(f"  {'':<8} {setting.fix}")
    return "".join(f"{visible(line)}\n" for line in lines)
