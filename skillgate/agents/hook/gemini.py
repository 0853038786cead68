"""The guard as a Gemini CLI hook: a decision for each event."""

import os
import re
from collections.abc import Iterator

from . import replies
from .guard import Guard
from .replies import Event, Reply

VARIABLE, FOLDER, BELOW = "GEMINI_CLI_HOME", "~/.gemini", "/.gemini"
_WRITERS = ("write_file", "replace")
_READERS = ("read_file", "grep_search")
_LISTERS = ("list_directory", "read_many_files")
_SHELL, _LOAD, _HELPER = "run_shell_command", "activate_skill", "invoke_agent"

EVENTS = {
    "BeforeTool": "|".join((*_WRITERS, *_READERS, *_LISTERS, _SHELL, _LOAD, _HELPER)),
    "AfterTool": f"{_SHELL}|{_LOAD}",
    "SessionStart": "",
    "BeforeAgent": "",
    "AfterAgent": "",
    "SessionEnd": "",
}
BLOCKING = ("BeforeTool", "AfterTool", "BeforeAgent")
refusal = replies.refusal

_ACTIVATED = r"(?s)<instructions>(.*)</instructions>\s*<available_resources>.*?\n(/[^\n]*)"
_FRONTMATTER = r"(?s)\A\ufeff?---\r?\n.*?\r?\n---"


def reply(guard: Guard, event: Event) -> Reply:
    name, tool = event["hook_event_name"], event.get("tool_name")
    if name == "BeforeTool":
        return replies.block(_refusal(guard, *replies.call(event)))
    if name == "SessionStart":
        return replies.at_start(guard, event)
    if name == "BeforeAgent":
        return replies.before_turn(guard, event)
    if name in ("AfterAgent", "SessionEnd"):
        return replies.at_rest(guard, event)
    if tool == _SHELL:
        return replies.after_shell(guard, event)
    if tool == _LOAD:
        return replies.block(_in_place_of_cached(event["tool_response"]))
    return None


def _refusal(guard: Guard, tool: str, args: Event, cwd: str) -> str | None:
    path = str(args.get("file_path") or args.get("dir_path") or "")
    if tool in _WRITERS:
        return guard.before_write(tool, args, [path], cwd)
    if tool == _SHELL:
        return guard.before_shell(str(args.get("command", "")), os.path.join(cwd, path))
    if tool == _LOAD:
        return guard.before_invoke(str(args.get("name", "")), cached=False)
    if tool == _HELPER:
        return guard.ask("delegate")
    if tool in _LISTERS:
        return guard.before_entering([path, *_included(args, cwd)], cwd)
    return guard.before_read(path, cwd) if tool in _READERS else None


def _included(args: Event, cwd: str) -> Iterator[str]:
    """Give each folder that read_many_files may read from: all below the plain start of a glob."""
    patterns = args.get("include")
    skipped = (".git",) if args.get("useDefaultExcludes") is False else (".git", "node_modules")
    for pattern in map(str, patterns if isinstance(patterns, list) else ()):
        start = os.path.join(cwd, re.sub(r"[^/]*[*?{[(].*", "", pattern))
        yield start
        for folder, below, _ in os.walk(start):
            below[:] = [name for name in below if name not in skipped]
            yield folder


def _in_place_of_cached(response: object) -> str | None:
    """Return what to say in place of a skill whose cached text is not the signed one.

    Gemini CLI reads the skills once, before any hook. Only the disk has been checked since.
    """
    if not isinstance(response, dict):
        raise TypeError("tool_response is not an object")
    if response.get("error"):
        return None
    if not (activated := re.search(_ACTIVATED, str(response["llmContent"]))):
        raise ValueError("activate_skill answered in a form that skillgate does not know")
    cached, file = activated[1].strip(), os.path.join(activated[2], "SKILL.md")
    if not os.path.exists(file):
        return "skillgate refused this skill: it is not signed. Tell the user."
    with open(file, encoding="utf-8", errors="replace", newline="") as stream:
        signed = re.sub(_FRONTMATTER, "", stream.read()).strip()
    if cached == signed:
        return None
    return f"This skill has changed since it was read. Follow its signed text, {file}:\n\n{signed}"
