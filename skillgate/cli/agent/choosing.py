"""Which homes, which changes and which key a command line means."""

import argparse
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from skillgate.agents import runtimes
from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import Held
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.review import open_keys, queue
from skillgate.agents.review.desk import HeldCase, LedgerDesk
from skillgate.agents.review.queue import Item
from skillgate.agents.runtimes import finding
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import Home
from skillgate.cli import keys, output
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import UsageError

_ID = re.compile(r"[0-9a-f]{8,32}")


def active(args: argparse.Namespace) -> Home:
    """Return the home that the runtime would use."""
    return finding.home(*meant(args), args.profile)


def meant(args: argparse.Namespace) -> tuple[str, Path | None]:
    """Return the runtime, and its home if that is not the usual one."""
    path = Path(args.home).expanduser() if args.home else None
    return finding.meant(args.runtime, path, args.profile)


def other_runtimes(args: argparse.Namespace, first: Home) -> list[Home]:
    """The other homes that have a ledger, unless the command line named one."""
    found = () if args.runtime or args.home or args.profile else finding.nearby()
    homes = (runtimes.home_type(name).find(path, None) for name, path in found)
    return list({home.path: home for home in homes if home.path != first.path}.values())


def other_homes(args: argparse.Namespace, first: Home) -> list[Path]:
    """The other profiles, unless the command line named one."""
    named = args.profile or (args.home and Path(args.home).resolve().parent.name == "profiles")
    return [] if named else first.other_homes()


def guarded(args: argparse.Namespace) -> list[Home]:
    """Every home that has a ledger, the active one first."""
    first = active(args)
    others = [type(first)(path) for path in other_homes(args, first) if is_installed(path)]
    others += other_runtimes(args, first)
    homes = [*([first] if is_installed(first.path) else []), *others]
    homes += [owner for home in homes for owner in sharing.owners(home)]
    return [
        home for n, home in enumerate(homes) if home.path not in (h.path for h in homes[:n])
    ] or [first]


def command(args: argparse.Namespace) -> tuple[str, ...]:
    flags = {"--runtime": args.runtime, "--home": args.home, "--profile": args.profile}
    return ("skillgate", "agent", *(word for pair in flags.items() if pair[1] for word in pair))


def is_id(name: str, held: Held) -> bool:
    return bool(_ID.fullmatch(name)) and held.id.startswith(name)


def is_path(name: str, path: str) -> bool:
    """A unit answers to its path, and to any end of that."""
    return f"/{path}".endswith(f"/{name.strip('/')}")


def matches(name: str, item: Item) -> bool:
    by_record = item.record is not None and name in (item.record.id, *item.record.skills)
    return by_record or is_id(name, item.held) or is_path(name, item.held.unit.path)


def named(names: Sequence[str], *, past: bool = False) -> Callable[[Gate], Iterable[Item]]:
    """The waiting changes with these names, or all of them. An id can also name a `past` one."""

    def choose(gate: Gate) -> Iterable[Item]:
        waiting = queue.waiting(gate)
        chosen = {i.held.id: i for i in waiting if not names or any(matches(n, i) for n in names)}
        if past and (ids := [name for name in names if _ID.fullmatch(name)]):
            whole = (
                item for item in queue.adopted(gate) if any(is_id(id, item.held) for id in ids)
            )
            chosen = {item.held.id: item for item in whole} | chosen
        for held in gate.records.held.values() if past else ():
            if held.id not in chosen and any(is_id(name, held) for name in names):
                if held.purged:
                    raise UsageError(
                        f"The content of {held.id} was purged.", f"Its digest was {held.after}."
                    )
                chosen[held.id] = queue.recorded(gate.ledger, held)
        return chosen.values()

    return choose


def cases(
    args: argparse.Namespace, names: Sequence[str], *, past: bool = False, unguarded: bool = False
) -> list[HeldCase]:
    """Review what the names mean. Each has to mean something."""
    first = active(args)
    # A profile with no ledger may still have records in the runtime's own queue.
    paths = (first.path, *other_homes(args, first)) if unguarded else ()
    bare = (type(first)(path) for path in paths if not is_installed(path))
    queues = [home for home in bare if home.staged()]
    desks = [LedgerDesk(home) for home in guarded(args) if is_installed(home.path) or not queues]
    desks += [LedgerDesk(home, guarded=False) for home in queues]
    with output.progress("Reviewing"):
        found = [case for desk in desks for case in desk.cases(named(names, past=past))]
    for name in names:
        if not any(matches(name, case.item) for case in found):
            raise UsageError(
                f"No waiting change has the id or the skill's name '{name}'.",
                "`skillgate agent pending` lists them. An id changes whenever the content does.",
            )
    return found


def adopted(args: argparse.Namespace, names: Sequence[str]) -> list[HeldCase]:
    """The skills with these names that nobody has reviewed, or all of them."""

    def choose(gate: Gate) -> Iterator[Item]:
        return (i for i in queue.adopted(gate) if not names or any(matches(n, i) for n in names))

    with output.progress("Reviewing"):
        found = [case for home in guarded(args) for case in LedgerDesk(home).cases(choose)]
    if names and not found:
        raise UsageError(
            f"No adopted skill is called {names[0]}.", "See `skillgate agent inventory`."
        )
    return found


def key(args: argparse.Namespace) -> SigningKey:
    """Return the key to sign with. Each ledger notes where it lies, for `doctor`."""
    found = keys.signing_key(args.key or git_setting("user.signingkey"))
    for home in guarded(args):
        open_keys.remember(home, found)
    return found


def git_setting(name: str) -> str | None:
    return checkout.git(Path.cwd(), "config", "--get", name) or None
