"""skillgate agent restore, export, purge, log"""

import argparse
from dataclasses import asdict
from pathlib import Path

from skillgate.agents.review import log as ledger_log
from skillgate.agents.review import upkeep
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import agrees, on_terminal, say, say_json, warn
from skillgate.cli.status import Done, Result
from skillgate.core.errors import UsageError
from skillgate.core.text import count


def restore_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL", help="only these")


def restore(args: argparse.Namespace) -> Result:
    restored, left = 0, 0
    for home in choosing.guarded(args):
        result = upkeep.restore(home, args.names)
        for held in result.restored:
            say(f"Restored {held.unit.path}. What was there is kept as {held.id}.")
        for held in result.entries:
            say(f"Took an instruction out of the memory. It is kept as {held.id}.")
        warn(*result.failures)
        for change in result.left:
            warn(f"{change.unit.path} is still not as signed. To set it aside, name it.")
        restored += len(result.restored) + len(result.entries)
        left += len(result.left)
    if not (restored or left):
        say(f"Nothing to restore{' by that name' if args.names else ''}.")
    return Done(not left)


def export_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="SKILL_OR_ID", help="an id, a digest, or a skill as it is signed"
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new folder")


def export(args: argparse.Namespace) -> None:
    written = upkeep.export(choosing.guarded(args), args.name, args.folder)
    say(f"Wrote {count(len(written.files), 'file')} to {args.folder}.")


def purge_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL_OR_ID")
    parser.add_argument("--change", metavar="ID", nargs="+", action="extend", default=[])
    parser.add_argument("--rejected", action="store_true", help="every rejected change")
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def purge(args: argparse.Namespace) -> None:
    names, total = [*args.names, *args.change], 0
    if not (names or args.rejected):
        raise UsageError("Purging cannot be undone.", "Name a skill or an id, or give --rejected.")
    if on_terminal() and not args.yes:
        named = " and ".join([*names, *(["every rejected change"] if args.rejected else [])])
        if not agrees(f"This deletes what is held for {named}, which may be the only copy. Go on?"):
            say("Nothing was purged.")
            return
    for home in choosing.guarded(args):
        purged, shared = upkeep.purge(home, names, rejected=args.rejected)
        say(*(f"Purged {held.id} to {held.unit.path}. Its hash stays." for held in purged))
        warn(*(f"{file.path} stays: another held change has the same content." for file in shared))
        warn(
            *(f"{held.unit.path} is still on disk: restore it." for held in purged if held.in_place)
        )
        total += len(purged)
    if names and not total:
        raise UsageError(
            f"The ledger holds nothing to purge for {', '.join(names)}.",
            "Signed content is never purged. Reject a record of Hermes's queue first.",
        )


def log_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="SKILL_OR_ID", help="only this one")
    options.add_text_or_json(parser)


def log(args: argparse.Namespace) -> Result:
    homes = choosing.guarded(args)
    entries = [
        {"profile": home.profile, **asdict(entry)}
        for home in homes
        for entry in ledger_log.of_home(home, args.name)
    ]
    entries.sort(key=lambda entry: entry["time"])
    if args.format == "json":
        say_json(events=entries)
        return Done()
    for entry in entries:
        unit = f"{entry['profile']}:{entry['unit']}" if len(homes) > 1 else entry["unit"]
        details = (unit, entry["change"], entry["by"], entry["note"] and f"({entry['note']})")
        say(f"{entry['time'][:19]}Z  {entry['event']:<13}{'  '.join(filter(None, details))}")
    if not entries:
        say(f"The ledger has nothing about {args.name}.")
    return Done()
