"""Reading the arguments of a writing tool, whichever runtime's it is."""

from collections.abc import Mapping
from dataclasses import replace

from skillgate.agents.runtimes.edits import Delete, Edit, EditError, Move, Replace
from skillgate.agents.runtimes.interface import Skills

Args = Mapping[str, object]


def located(edit: Edit, cwd: str, skills: Skills) -> Edit:
    if isinstance(edit, Move):
        return Move(*(skills.locate(path, cwd, follow=False) for path in (edit.path, edit.to)))
    return replace(edit, path=skills.locate(edit.path, cwd, follow=type(edit) is not Delete))


def replacement(path: str, args: Args) -> Replace:
    # Arguments reach a hook before Hermes coerces them, so a boolean may be a string.
    everywhere = str(args.get("replace_all")).strip().lower() == "true"
    return Replace(path, text(args, "old_string"), text(args, "new_string"), everywhere)


def text(args: Args, key: str, default: object = None) -> str:
    value = default if args.get(key) is None else args[key]
    if not isinstance(value, str):
        raise EditError(f"{key} is missing or is not text.")
    return value


def objects(args: Args, key: str) -> list[Args]:
    value = args.get(key)
    if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
        raise EditError(f"{key} is not a list of objects.")
    return value
