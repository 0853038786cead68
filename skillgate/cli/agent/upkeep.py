"""skillgate agent restore, export, purge, log"""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from skillgate.agents.disk import landing
from skillgate.agents.enforce import drift
from skillgate.agents.enforce.drafts import revisions
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.records import Event
from skillgate.agents.review import log as ledger_log
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, say_json, warn
from skillgate.cli.status import Done, Result
from skillgate.core.errors import StorageError, UsageError
from skillgate.core.text import count


def restore_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL", help="only these")


def restore(args: argparse.Namespace) -> Result:
    def chosen(path: str) -> bool:
        return any(choosing.is_path(name, path) for name in args.names)

    restored, left = 0, 0
    for home in choosing.guarded(args):
        with opened(home) as gate:
            result = drift.restore(gate, chosen if args.names else None)
        for held in result.restored:
            say(f"Restored {held.unit.path}. What was there is kept as {held.id}.")
        warn(*result.failures)
        for change in result.left:
            warn(f"{change.unit.path} is still not as signed. To set it aside, name it.")
        restored, left = restored + len(result.restored), left + len(result.left)
    if not (restored or left):
        say(f"Nothing to restore{' by that name' if args.names else ''}.")
    return Done(not left)


def export_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL_OR_ID", help="an id, or a skill as it is signed")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new folder")


def export(args: argparse.Namespace) -> None:
    if args.folder.exists() and (not args.folder.is_dir() or any(args.folder.iterdir())):
        raise UsageError(f"{args.folder} exists and is not an empty folder.", "Name a new one.")
    for home in choosing.guarded(args):
        with opened(home, read_only=True) as gate:
            units = [
                unit for unit in gate.records.units() if choosing.is_path(args.name, unit.path)
            ]
            states = [gate.ledger.signed(unit) for unit in units] or [
                item.change.after for item in choosing.named([args.name], past=True)(gate)
            ]
            if len(states) > 1:
                raise UsageError(f"'{args.name}' names several.", "Give a whole path, or an id.")
            for state in states:
                try:
                    state = gate.ledger.store.filled(state, gate.survey.read)
                    landing.export(gate.ledger.store, state, args.folder, gate.records.private)
                except OSError as error:
                    cause = f"Could not write in {args.folder}: {error.strerror}."
                    raise StorageError(cause, "Name another folder.") from error
                say(f"Wrote {count(len(state.files), 'file')} to {args.folder}.")
                return
    raise UsageError(f"'{args.name}' names no skill and no change.", "See `skillgate agent log`.")


def purge_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL_OR_ID")
    parser.add_argument("--change", metavar="ID", nargs="+", action="extend", default=[])
    parser.add_argument("--rejected", action="store_true", help="every rejected change")


def purge(args: argparse.Namespace) -> None:
    names, total = [*args.names, *args.change], 0
    if not (names or args.rejected):
        raise UsageError("Purging cannot be undone.", "Name a skill or an id, or give --rejected.")
    for home in choosing.guarded(args):
        with opened(home) as gate:
            chosen = [
                held
                for held in gate.records.held.values()
                if (args.rejected and held.status == "rejected")
                or any(
                    choosing.is_id(n, held) or choosing.is_path(n, held.unit.path) for n in names
                )
            ]
            purged, shared = revisions.purge(gate.ledger, chosen)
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
    homes, name = choosing.guarded(args), args.name

    def is_wanted(event: Event) -> bool:
        return not name or choosing.is_path(name, event.unit) or event.change.startswith(name)

    entries: list[dict[str, Any]] = []
    for home in homes:
        with opened(home, read_only=True) as gate:
            found = ledger_log.entries(gate.ledger, is_wanted)
            entries += ({"profile": home.profile, **asdict(entry)} for entry in found)
    entries.sort(key=lambda entry: entry["time"])
    if args.format == "json":
        say_json(events=entries)
        return Done()
    for entry in entries:
        unit = f"{entry['profile']}:{entry['unit']}" if len(homes) > 1 else entry["unit"]
        details = (unit, entry["change"], entry["by"], entry["note"] and f"({entry['note']})")
        say(f"{entry['time'][:19]}Z  {entry['event']:<13}{'  '.join(filter(None, details))}")
    say(*([] if entries else [f"The ledger has nothing about {name}."]))
    return Done()
